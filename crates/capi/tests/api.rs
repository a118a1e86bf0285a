//! The exported functions, called as C calls them.

#![allow(unsafe_code, reason = "the functions under test take raw pointers")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "pointers are to live locals, or refused")]

mod common;

use std::ffi::CString;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use common::{get, key, last_error, out, refused};
use cribble::{AnyFilter, Filter as _, HashFilter as _, KeyHash};
use cribble_capi::Status::*;
use cribble_capi::*;

const SPECS: [&str; 8] = [
    "blocked:bits=10",
    "ribbon:fpr=0.01",
    "blocked-xor:fpr=1%",
    "blocked-xor:bits=8,partition=4096",
    "ribbon-compact:fpr=0.1%",
    "classic:bits=9.5",
    "ribbon:fpr=0.01,partition=4096",
    "none",
];

fn parse(text: impl Into<Vec<u8>>) -> Result<Box<Spec>, Status> {
    let text = CString::new(text).unwrap();
    get(|out| unsafe { cribble_spec_parse(text.as_ptr(), out) }).map(Option::unwrap)
}

fn builder(spec: &str) -> Box<Builder> {
    get(|out| cribble_builder_new(Some(&parse(spec).unwrap()), out)).unwrap().unwrap()
}

fn add(builder: &mut Builder, key: &[u8]) {
    let status = unsafe { cribble_builder_add(Some(builder), key.as_ptr().cast(), key.len()) };
    assert_eq!(status, CribbleOk);
}

fn finish_into(builder: &mut Builder, buffer: &mut [u8]) -> (Status, usize) {
    let mut len = MaybeUninit::new(usize::MAX);
    let start = buffer.as_mut_ptr().cast();
    unsafe {
        (
            cribble_builder_finish(Some(builder), start, buffer.len(), Some(&mut len)),
            len.assume_init(),
        )
    }
}

fn finish(builder: &mut Builder) -> Vec<u8> {
    let (status, len) = finish_into(builder, &mut []);
    assert_eq!(status, CribbleBufferTooSmall);
    let mut bytes = vec![0; len];
    assert_eq!(finish_into(builder, &mut bytes), (CribbleOk, len));
    bytes
}

fn open(bytes: &[u8]) -> Result<Box<Filter>, Status> {
    get(|out| unsafe { cribble_filter_open(bytes.as_ptr().cast(), bytes.len(), out) })
        .map(Option::unwrap)
}

fn keys(count: usize) -> Vec<Vec<u8>> {
    (0..count).map(|i| if i == 0 { Vec::new() } else { format!("key {i}").into() }).collect()
}

fn hashes(keys: &[Vec<u8>]) -> Vec<KeyHash> {
    keys.iter().map(|key| KeyHash::of(key)).collect()
}

fn in_rust(spec: &str, keys: &[Vec<u8>]) -> AnyFilter {
    spec.parse::<cribble::Spec>().unwrap().build(&hashes(keys)).unwrap()
}

#[test]
fn builds_the_bytes_that_rust_builds() {
    for spec in SPECS {
        let mut builder = builder(spec);
        for keys in [keys(5000), keys(0), keys(1)] {
            keys.iter().for_each(|key| add(&mut builder, key));
            assert_eq!(finish(&mut builder), in_rust(spec, &keys).as_bytes());

            let hash = |key: &Vec<u8>| {
                get(|out| unsafe { cribble_hash(key.as_ptr().cast(), key.len(), out) }).unwrap()
            };
            let raw: Vec<u64> = keys.iter().map(hash).collect();
            unsafe { cribble_builder_add_hashes(Some(&mut builder), raw.as_ptr(), raw.len()) };
            assert_eq!(finish(&mut builder), in_rust(spec, &keys).as_bytes());
        }
    }
}

#[test]
fn every_probe_agrees_with_rust() {
    let keys = keys(1500);
    let batch: Vec<Key> = keys.iter().map(|bytes| key(bytes)).collect();
    let raw: Vec<u64> = hashes(&keys).iter().map(|hash| hash.to_raw()).collect();
    for spec in SPECS.into_iter().chain(["ribbon:fpr=0.01,hash=7"]) {
        let rust = in_rust(spec, &keys[..700]);
        let by_key: Vec<bool> = keys.iter().map(|key| rust.contains(key)).collect();
        let by_hash: Vec<bool> = hashes(&keys).iter().map(|&h| rust.contains_hash(h)).collect();
        let bytes = rust.as_bytes();
        for open in [cribble_filter_open, cribble_filter_open_unverified] {
            let handle =
                get(|out| unsafe { open(bytes.as_ptr().cast(), bytes.len(), out) }).unwrap();
            let filter = handle.as_deref();
            for (i, key) in batch.iter().enumerate() {
                assert_eq!(cribble_filter_prefetch(filter, raw[i]), CribbleOk);
                let answer = unsafe { cribble_filter_contains(filter, key.data, key.len) };
                assert_eq!(answer, by_key[i].into());
                assert_eq!(cribble_filter_contains_hash(filter, raw[i]), by_hash[i].into());
            }
            for n in [0, 1, 4, 5, 16, 17, 383, 384, 385, 1500] {
                let mut out = vec![false; n];
                unsafe {
                    cribble_filter_contains_batch(filter, batch.as_ptr(), n, out.as_mut_ptr())
                };
                assert_eq!(out, by_key[..n]);
                unsafe {
                    cribble_filter_contains_hashes(filter, raw.as_ptr(), n, out.as_mut_ptr())
                };
                assert_eq!(out, by_hash[..n]);
            }
            assert_eq!(get(|out| cribble_filter_key_count(filter, out)), Ok(rust.key_count()));
            assert_eq!(get(|out| cribble_filter_hash_tag(filter, out)), Ok(rust.hash_tag()));
            assert_eq!(
                get(|out| cribble_filter_expected_fpr(filter, out)),
                Ok(rust.expected_fpr())
            );
            cribble_filter_free(handle);
        }
    }
}

#[test]
fn a_prefix_of_a_key_is_never_denied() {
    let keys = ["t/1/a", "t/123/a", "u/7/b/c", "v"];
    // Whether each rule rules out "t/2/x" and "t/2".
    let rules = [
        ("", [false, false]),
        (",prefix=3", [true, true]),
        (",until=/", [false, false]),
        (",until=/,nth=2", [true, false]),
        (",until=/,nth=every,partition=4096", [true, false]),
    ];
    for (rule, ruled_out) in rules {
        let spec = format!("fpr=0.0001%{rule}");
        let has_prefixes = get(|out| cribble_spec_has_prefixes(Some(&parse(&*spec).unwrap()), out));
        assert_eq!(has_prefixes, Ok(!rule.is_empty()));

        let mut builder = builder(&spec);
        keys.iter().for_each(|key| add(&mut builder, key.as_bytes()));
        let bytes = finish(&mut builder);
        let filter = open(&bytes).unwrap();
        let ask = |prefix: &str| unsafe {
            cribble_filter_contains_prefix(Some(&filter), prefix.as_ptr().cast(), prefix.len())
        };
        assert!(keys.iter().all(|key| (0..=key.len()).all(|len| ask(&key[..len]) == 1)), "{spec}");
        assert_eq!(["t/2/x", "t/2"].map(|prefix| ask(prefix) == 0), ruled_out, "{spec}");

        // A hash has no prefixes to add.
        unsafe { cribble_builder_add_hashes(Some(&mut builder), &7, 1) };
        let refused = finish_into(&mut builder, &mut []).0 == CribbleInvalidSpec;
        assert_eq!(refused, !rule.is_empty(), "{spec}");
    }
}

#[test]
fn sizes_agree_with_rust() {
    let text = "ribbon:fpr=0.01,hash=7";
    let (rust, handle) = (text.parse::<cribble::Spec>().unwrap(), parse(text).unwrap());
    let spec = Some(&*handle);
    let bytes = |keys| get(|out| cribble_spec_estimate_bytes(spec, keys, out));
    assert_eq!(bytes(9999).ok(), rust.estimate_bytes(9999).ok());
    assert_eq!(bytes(u64::MAX), Err(CribbleTooLarge));
    assert_eq!(
        get(|out| cribble_spec_estimate_keys(spec, 9999, out)),
        Ok(rust.estimate_keys(9999))
    );
    assert_eq!(
        get(|out| cribble_spec_estimate_fpr(spec, 99, out)).ok(),
        rust.estimate_fpr(99).ok()
    );
    assert_eq!(get(|out| cribble_spec_hash_tag(spec, out)), Ok(7));
}

#[test]
fn a_short_buffer_gives_the_size_and_keeps_the_keys() {
    let (spec, keys) = (SPECS[1], keys(2000));
    let mut builder = builder(spec);
    keys[..1000].iter().for_each(|key| add(&mut builder, key));
    let needed = in_rust(spec, &keys[..1000]).size_in_bytes();
    let mut short = vec![0xAA; needed - 1];
    assert_eq!(finish_into(&mut builder, &mut short), (CribbleBufferTooSmall, needed));
    assert!(last_error().contains(&needed.to_string()));
    assert!(short.iter().all(|&byte| byte == 0xAA));

    // Keys added since must reach the filter, and spare room must stay untouched.
    keys[1000..].iter().for_each(|key| add(&mut builder, key));
    let mut long = vec![0xAA; 3 * needed];
    let (status, len) = finish_into(&mut builder, &mut long);
    assert_eq!((status, &long[..len]), (CribbleOk, in_rust(spec, &keys).as_bytes()));
    assert!(long[len..].iter().all(|&byte| byte == 0xAA));
}

#[test]
fn a_refused_key_spoils_the_builder_until_it_is_cleared() {
    let mut builder = builder(SPECS[0]);
    add(&mut builder, b"early");
    assert_eq!(
        unsafe { cribble_builder_add(Some(&mut builder), null(), 3) },
        CribbleInvalidArgument
    );
    add(&mut builder, b"late");
    for _ in 0..2 {
        assert_eq!(finish_into(&mut builder, &mut [0; 999]), (CribbleInvalidArgument, 0));
    }
    assert_eq!(cribble_builder_clear(Some(&mut builder)), CribbleOk);
    assert_eq!(finish(&mut builder), in_rust(SPECS[0], &[]).as_bytes());
}

#[test]
fn bad_specs_and_bytes_say_what_is_wrong() {
    assert_eq!(parse(b"ribbon\xff").unwrap_err(), CribbleInvalidSpec);
    assert_eq!(parse("ribon:fpr=0.01").unwrap_err(), CribbleInvalidSpec);
    assert_eq!(last_error(), "ribon:fpr=0.01".parse::<cribble::Spec>().unwrap_err().to_string());

    assert_eq!(open(&[]).unwrap_err(), CribbleNotAFilter);
    assert_eq!(open(&[7; 100]).unwrap_err(), CribbleNotAFilter);
    let mut bytes = in_rust(SPECS[0], &keys(100)).as_bytes().to_vec();
    bytes[0] ^= 1;
    assert_eq!(open(&bytes).unwrap_err(), CribbleDamaged);

    // A failure overwrites the handle, so that freeing it is always right.
    let mut out = MaybeUninit::<Option<Box<Filter>>>::uninit();
    unsafe {
        out.as_mut_ptr().cast::<usize>().write(64);
        cribble_filter_open(null(), 0, Some(&mut out));
        assert_eq!(out.as_ptr().cast::<usize>().read(), 0);
    }
}

#[test]
fn null_and_impossible_arguments_are_errors() {
    let (spec, mut builder) = (parse(SPECS[0]).unwrap(), builder(SPECS[0]));
    let words = [0u64; 2];
    let (good, odd) = (words.as_ptr(), words.as_ptr().wrapping_byte_add(1));
    unsafe {
        refused(out(|out| cribble_hash(null(), 1, out)), "key");
        refused(out(|out| cribble_hash(good.cast(), usize::MAX, out)), "key");
        refused(cribble_hash(null(), 0, None), "out");
        assert_eq!(get(|out| cribble_hash(null(), 0, out)), Ok(KeyHash::of(b"").to_raw()));

        refused(out(|out| cribble_spec_parse(null(), out)), "text");
        refused(cribble_spec_parse(c"none".as_ptr(), None), "out");
        refused(out(|out| cribble_spec_text(None, out)), "spec");
        refused(out(|out| cribble_spec_hash_tag(None, out)), "spec");
        refused(out(|out| cribble_spec_estimate_bytes(None, 1, out)), "spec");
        refused(out(|out| cribble_spec_estimate_keys(None, 1, out)), "spec");
        refused(out(|out| cribble_spec_estimate_fpr(None, 1, out)), "spec");

        refused(out(|out| cribble_builder_new(None, out)), "spec");
        refused(cribble_builder_new(Some(&spec), None), "out");
        refused(cribble_builder_add(None, null(), 0), "builder");
        refused(cribble_builder_clear(None), "builder");
        refused(out(|len| cribble_builder_finish(None, null_mut(), 0, len)), "builder");
        refused(
            out(|len| cribble_builder_finish(Some(&mut builder), null_mut(), 999, len)),
            "buffer",
        );
        refused(cribble_builder_finish(Some(&mut builder), null_mut(), 0, None), "len");
        for (hashes, count) in [(null(), 1), (odd, 1), (good, usize::MAX / 8)] {
            refused(cribble_builder_add_hashes(Some(&mut builder), hashes, count), "hashes");
        }

        refused(out(|out| cribble_filter_open(null(), 1, out)), "data");
        refused(out(|out| cribble_filter_open_unverified(null(), 1, out)), "data");
        refused(cribble_filter_prefetch(None, 0), "filter");
        refused(out(|out| cribble_filter_key_count(None, out)), "filter");
        refused(out(|out| cribble_filter_hash_tag(None, out)), "filter");
        refused(out(|out| cribble_filter_expected_fpr(None, out)), "filter");
        refused(cribble_filter_contains_hashes(None, good, 1, null_mut()), "out");
    }
    cribble_spec_free(None);
    cribble_builder_free(None);
    cribble_filter_free(None);
}

#[test]
fn a_failed_probe_counts_as_maybe() {
    let empty = in_rust(SPECS[0], &[]);
    let filter = open(empty.as_bytes()).unwrap();
    let error = CribbleInvalidArgument as i32;
    assert_eq!(unsafe { cribble_filter_contains(Some(&filter), null(), 0) }, 0);
    assert_eq!(unsafe { cribble_filter_contains(Some(&filter), null(), 1) }, error);
    assert_eq!(unsafe { cribble_filter_contains(None, null(), 0) }, error);
    assert_eq!(cribble_filter_contains_hash(None, 0), error);
    assert_eq!(unsafe { cribble_filter_contains_prefix(Some(&filter), null(), 1) }, error);

    // The bad key comes after a whole chunk has been answered.
    let mut batch = [key(b"absent"); 600];
    batch[599].data = null();
    for (filter, keys) in
        [(Some(&*filter), batch.as_ptr()), (Some(&*filter), null()), (None, null())]
    {
        let mut out = [false; 600];
        let status = unsafe { cribble_filter_contains_batch(filter, keys, 600, out.as_mut_ptr()) };
        assert_eq!((status, out), (CribbleInvalidArgument, [true; 600]));
    }
}
