//! Compiles the C++ peers for this CPU, and records the compilers for the report.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=cpp");
    if !(Path::new("../../.cache/rocksdb").is_dir() && Path::new("../../.cache/boost").is_dir()) {
        println!("cargo::error=the C++ peers are missing: run peers/setup");
        return;
    }

    let mut build = cc::Build::new();
    build
        .cpp(true)
        .std("c++20")
        .flags(["-march=native", "-fvisibility=hidden"])
        .flags(["-isystem", "../../.cache/rocksdb", "-isystem", "../../.cache/rocksdb/include"])
        .flags(["-isystem", "../../.cache/boost"])
        .define("BLOOM_BITS", &*subject::BLOOM_BITS.to_string())
        .define("RIBBON_ONE_IN", &*subject::RIBBON_ONE_IN.to_string())
        .define("NDEBUG", None)
        .define("ROCKSDB_PLATFORM_POSIX", None)
        // RocksDB's own build detects this. Without it the ribbon emulates 128-bit integers.
        .define("HAVE_UINT128_EXTENSION", None)
        .files(["cpp/boost.cc", "cpp/rocksdb.cc", "../../.cache/rocksdb/util/ribbon_config.cc"])
        .compile("peers");

    let rustc = Command::new(env::var_os("RUSTC").expect("Cargo sets RUSTC"));
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().replace('\x1f', " ");
    let (rustc, cxx) = (version(rustc), version(Command::new(build.get_compiler().path())));
    println!("cargo::rustc-env=RIVALS_COMPILERS={rustc}, {flags}; {cxx}, -O3 -march=native");
}

fn version(mut compiler: Command) -> String {
    let output = compiler.arg("--version").output().expect("the compiler runs");
    String::from_utf8_lossy(&output.stdout).lines().next().unwrap_or_default().to_owned()
}
