//! Tells a dependent's build script, as `DEP_CRIBBLE_ROOT`, where `include/` and `rocksdb/` lie.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let root = std::env::var("CARGO_MANIFEST_DIR").expect("cargo names the crate's folder");
    println!("cargo::metadata=root={root}");
}
