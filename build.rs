//! Sets `cfg(unoptimised)`, which the compiler has no name for.
//!
//! Without the optimiser, each local of each inlined call has its own place on the stack. The largest
//! kernels would then overflow a thread's, so in such a build they stay out of line.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(unoptimised)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimised");
    }
}
