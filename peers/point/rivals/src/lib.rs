//! The peers. They are a shared library so that they can be compiled for the native CPU, down to the
//! last dependency, and still be timed in one process with a cribble that has the default flags.

mod crates;

use std::ffi::{CStr, c_char};

use subject::Exports;

unsafe extern "C" {
    safe static PEER_BOOST_BLOOM: Exports;
    safe static PEER_ROCKSDB_BLOOM: Exports;
    safe static PEER_ROCKSDB_RIBBON: Exports;
}

/// The peer of this name.
///
/// # Safety
///
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn rival(name: *const c_char) -> Option<&'static Exports> {
    // SAFETY: the caller's promise.
    Some(match unsafe { CStr::from_ptr(name) }.to_bytes() {
        b"boost" => &PEER_BOOST_BLOOM,
        b"rocksdb-bloom" => &PEER_ROCKSDB_BLOOM,
        b"rocksdb-ribbon" => &PEER_ROCKSDB_RIBBON,
        b"fastbloom" => &const { Exports::of::<crates::FastBloom>() },
        b"parquet" => &const { Exports::of::<crates::Parquet>() },
        b"pleat" => &const { Exports::of::<crates::Pleat<true>>() },
        b"pleat-arrival" => &const { Exports::of::<crates::Pleat<false>>() },
        b"sbbf-rs" => &const { Exports::of::<crates::SbbfRs>() },
        b"sux" => &const { Exports::of::<crates::Sux>() },
        b"sux-sharded" => &const { Exports::of::<crates::SuxSharded>() },
        b"xorf" => &const { Exports::of::<crates::Xorf>() },
        _ => return None,
    })
}

/// The compilers and their flags, as a C string.
#[unsafe(no_mangle)]
pub extern "C" fn compilers() -> *const c_char {
    concat!(env!("RIVALS_COMPILERS"), "\0").as_ptr().cast()
}
