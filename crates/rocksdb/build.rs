//! Compiles the C++ plug-ins against the headers that `librocksdb-sys` carries.

use std::env;
use std::path::PathBuf;

fn main() {
    let folder = |name| PathBuf::from(env::var_os(name).expect("a dependency names its folder"));
    let rocksdb = folder("DEP_ROCKSDB_CARGO_MANIFEST_DIR").join("rocksdb");
    let capi = folder("DEP_CRIBBLE_ROOT");
    let (plug_ins, header) = (capi.join("rocksdb"), capi.join("include"));
    for source in [&plug_ins, &header, &"src/bridge.cc".into()] {
        println!("cargo::rerun-if-changed={}", source.display());
    }
    cc::Build::new()
        .cpp(true)
        .std("c++20")
        .define("NDEBUG", None)
        // RocksDB's headers raise many. The plug-ins are held to `-Werror` where they are tested.
        .warnings(false)
        .includes([&header, &plug_ins, &rocksdb.join("include"), &rocksdb])
        .files(["cribble_rocksdb.cc", "cribble_rocksdb_scan.cc"].map(|name| plug_ins.join(name)))
        .file("src/bridge.cc")
        .compile("cribble_plug_ins");
}
