"""MinIO on loopback, behind a relay that notes each request. The benchmark uses it too."""

import os
import re
import socket
import socketserver
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from urllib.parse import unquote

from pyarrow.fs import S3FileSystem

HOST, USER, PASSWORD, REGION = "127.0.0.1", "cribble-test", "cribble-test", "us-east-1"
_REQUEST = re.compile(rb"((?:GET|HEAD|PUT|POST|DELETE) /\S*) HTTP/1\.1\r\n")


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, minio_port: int) -> None:
        super().__init__((HOST, 0), _Relay)
        self.minio_port, self.endpoint = minio_port, f"{HOST}:{self.server_address[1]}"
        self.requests: list[str] = []
        self.filesystem = S3FileSystem(
            access_key=USER,
            secret_key=PASSWORD,
            region=REGION,
            scheme="http",
            endpoint_override=self.endpoint,
            allow_bucket_creation=True,
        )

    def uri(self, path: str) -> str:
        options = f"region={REGION}&scheme=http&endpoint_override={self.endpoint}"
        return f"s3://{USER}:{PASSWORD}@{path}?{options}"

    def take(self, containing: str) -> list[str]:
        """The requests since the last call that have this in their address."""
        all, self.requests = self.requests, []
        return [request for request in all if containing in request]


class _Relay(socketserver.BaseRequestHandler):
    server: Server

    def handle(self) -> None:
        with socket.create_connection((HOST, self.server.minio_port)) as minio:
            for end in minio, self.request:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._answer, args=[minio], daemon=True).start()
            with suppress(OSError):
                while data := self.request.recv(1 << 16):
                    self.server.requests += [unquote(line) for line in _REQUEST.findall(data)]
                    minio.sendall(data)

    def _answer(self, minio: socket.socket) -> None:
        with suppress(OSError):
            while data := minio.recv(1 << 16):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)


@contextmanager
def serve() -> Iterator[Server]:
    """Needs `minio` on the PATH, from conda-forge's minio-server."""
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    settings = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD}
    settings |= dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    with tempfile.TemporaryDirectory() as home:
        command = ["minio", "server", "--quiet", "--address", f"{HOST}:{port}", f"{home}/data"]
        environment = {"PATH": os.environ["PATH"], "HOME": home, **settings}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as minio:
            try:
                while not _is_ready(port):
                    if minio.poll() is not None:
                        raise RuntimeError(f"minio ended with status {minio.returncode}")
                    time.sleep(0.1)
                with Server(port) as server:
                    threading.Thread(target=server.serve_forever, daemon=True).start()
                    try:
                        yield server
                    finally:
                        server.shutdown()
            finally:
                minio.kill()


def _is_ready(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=10)
    try:
        connection.request("GET", "/minio/health/cluster")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
