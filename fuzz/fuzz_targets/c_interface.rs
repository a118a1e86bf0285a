//! Any order of calls to the C interface, with null pointers and short buffers, against the Rust
//! library. A panic that it would report as `CRIBBLE_INTERNAL` aborts under the fuzzer.

#![no_main]

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use cribble::{AnyFilter, Filter as _, HashFilter, KeyHash};
use cribble_capi::Status::{CribbleBufferTooSmall, CribbleInvalidArgument, CribbleOk};
use cribble_capi::*;
use cribble_fuzz::{Edit, edited, reseal};
use libfuzzer_sys::arbitrary::{self, Arbitrary};

const SPECS: [&str; 10] = [
    "none",
    "blocked:bits=10",
    "blocked-xor:fpr=1%",
    "ribbon:fpr=1%",
    "ribbon-compact:bits=20",
    "classic:bits=5",
    "ribbon:fpr=0.1%,partition=256",
    "blocked:bits=6,hash=7",
    "fpr=1%,prefix=2",
    "ribbon:fpr=1%,partition=256,until=0x00,nth=every",
];

#[derive(Arbitrary, Debug)]
enum Call<'a> {
    Add(&'a [u8]),
    AddHashes(Vec<u64>),
    AddCounters(u8),
    AddNull(u8),
    Clear,
    Estimate(u64),
    Finish { capacity: u16, verify: bool, resealed: bool, edits: Vec<Edit> },
}

/// The value that a call stores, if it succeeds. If not, it must say why.
fn stored<T>(call: impl FnOnce(Option<&mut MaybeUninit<T>>) -> Status) -> Option<T> {
    let mut out = MaybeUninit::uninit();
    if call(Some(&mut out)) == CribbleOk {
        // SAFETY: success means that it was written.
        return Some(unsafe { out.assume_init() });
    }
    // SAFETY: the message is terminated, and lasts until the next failure.
    assert!(!unsafe { CStr::from_ptr(cribble_last_error()) }.to_str().unwrap().is_empty());
    None
}

libfuzzer_sys::fuzz_target!(|input: (Result<u8, CString>, Vec<Call>)| {
    let known = |which: u8| CString::new(SPECS[usize::from(which) % SPECS.len()]).unwrap();
    let text = input.0.map_or_else(|text| text, known);
    // SAFETY: the text is terminated.
    let spec = stored(|out| unsafe { cribble_spec_parse(text.as_ptr(), out) }).flatten();
    let model = text.to_str().ok().and_then(|text| text.parse::<cribble::Spec>().ok());
    let mut builder = stored(|out| cribble_builder_new(spec.as_deref(), out)).flatten();
    assert_eq!(builder.is_some(), model.is_some());
    let Some(model) = model else { return };
    assert_eq!(stored(|out| cribble_spec_hash_tag(spec.as_deref(), out)), Some(model.hash_tag()));

    // The same calls in Rust, the hashes to probe for, and whether a call has been refused.
    let (mut twin, mut hashes, mut is_spoilt) = (model.builder(), Vec::new(), false);
    for call in input.1.into_iter().take(32) {
        let (spec, mut builder) = (spec.as_deref(), builder.as_deref_mut());
        let mut add_hashes = |new: Vec<u64>| {
            let builder = builder.as_deref_mut();
            // SAFETY: the pointer and the length are a vector's.
            let status = unsafe { cribble_builder_add_hashes(builder, new.as_ptr(), new.len()) };
            assert_eq!(status, CribbleOk);
            twin.extend(new.iter().copied().map(KeyHash::from_raw));
            hashes.extend(new.into_iter().map(KeyHash::from_raw));
        };
        match call {
            Call::AddHashes(new) => add_hashes(new),
            Call::AddCounters(count) => {
                add_hashes((0..count.into()).map(|i| KeyHash::of_u64(i).to_raw()).collect());
            }
            Call::Add(key) => {
                let (data, len) = (key.as_ptr().cast(), key.len());
                // SAFETY: the pointer and the length are a slice's.
                let hash = unsafe {
                    cribble_builder_add(builder, data, len);
                    stored(|out| cribble_hash(data, len, out)).unwrap()
                };
                twin.add(key);
                hashes.push(KeyHash::from_raw(hash));
            }
            Call::AddNull(len) => {
                // SAFETY: null is always refused.
                let status = unsafe { cribble_builder_add(builder, null(), usize::from(len) + 1) };
                assert_eq!(status, CribbleInvalidArgument);
                is_spoilt = true;
            }
            Call::Clear => {
                assert_eq!(cribble_builder_clear(builder), CribbleOk);
                twin.clear();
                (hashes, is_spoilt) = (Vec::new(), false);
            }
            Call::Estimate(n) => {
                let bytes = stored(|out| cribble_spec_estimate_bytes(spec, n, out));
                let fpr = stored(|out| cribble_spec_estimate_fpr(spec, n, out));
                let keys = stored(|out| cribble_spec_estimate_keys(spec, n, out));
                assert_eq!(
                    (bytes, fpr),
                    (model.estimate_bytes(n).ok(), model.estimate_fpr(n).ok())
                );
                assert_eq!(keys, Some(model.estimate_keys(n)));
            }
            Call::Finish { capacity, verify, resealed, edits } => {
                let (mut buffer, mut len) = (vec![0u8; capacity.into()], MaybeUninit::uninit());
                let start = if capacity == 0 { null_mut() } else { buffer.as_mut_ptr().cast() };
                // SAFETY: the buffer has that room, and every outcome writes `len`.
                let (status, len) = unsafe {
                    let status =
                        cribble_builder_finish(builder, start, buffer.len(), Some(&mut len));
                    (status, len.assume_init())
                };
                let Some(expected) = twin.build().ok().filter(|_| !is_spoilt) else {
                    assert!(status != CribbleOk && len == 0);
                    continue;
                };
                assert_eq!(len, expected.size_in_bytes());
                if len > buffer.len() {
                    assert!(status == CribbleBufferTooSmall && buffer.iter().all(|&b| b == 0));
                    continue;
                }
                assert!(status == CribbleOk && buffer[..len] == *expected.as_bytes());
                let mut bytes = edited(&buffer[..len], &edits);
                if resealed {
                    reseal(&mut bytes);
                }
                twin.clear();
                probe(&bytes, verify, &std::mem::take(&mut hashes));
            }
        }
    }
    cribble_builder_free(builder);
    cribble_spec_free(spec);
});

fn probe(bytes: &[u8], verify: bool, hashes: &[KeyHash]) {
    let open = if verify { cribble_filter_open } else { cribble_filter_open_unverified };
    // SAFETY: the bytes outlive the view.
    let view = stored(|out| unsafe { open(bytes.as_ptr().cast(), bytes.len(), out) }).flatten();
    let model = if verify { AnyFilter::open(bytes) } else { AnyFilter::open_unverified(bytes) };
    let (filter, model) = (view.as_deref(), model.as_ref().ok());
    assert_eq!(stored(|out| cribble_filter_key_count(filter, out)), model.map(|m| m.key_count()));
    assert_eq!(stored(|out| cribble_filter_hash_tag(filter, out)), model.map(|m| m.hash_tag()));
    assert_eq!(
        stored(|out| cribble_filter_expected_fpr(filter, out)),
        model.map(|m| m.expected_fpr())
    );

    // Without a filter every call fails, and its answer reads as "maybe".
    let raw: Vec<u64> = hashes.iter().map(|hash| hash.to_raw()).collect();
    let owned: Vec<_> =
        raw.iter().map(|&hash| hash.to_le_bytes()[..hash as usize % 9].to_vec()).collect();
    let keys: Vec<_> =
        owned.iter().map(|key| Key { data: key.as_ptr().cast(), len: key.len() }).collect();
    let (mut by_hash, mut by_key) = (vec![false; raw.len()], vec![false; raw.len()]);
    // SAFETY: all four arrays have that length, and each key has its bytes.
    let statuses = unsafe {
        [
            cribble_filter_contains_hashes(filter, raw.as_ptr(), raw.len(), by_hash.as_mut_ptr()),
            cribble_filter_contains_batch(filter, keys.as_ptr(), raw.len(), by_key.as_mut_ptr()),
            cribble_filter_prefetch(filter, 0),
        ]
    };
    assert_eq!(statuses, [if model.is_some() { CribbleOk } else { CribbleInvalidArgument }; 3]);
    for i in 0..raw.len() {
        assert_eq!(by_hash[i], model.is_none_or(|model| model.contains_hash(hashes[i])));
        assert_eq!(by_hash[i], cribble_filter_contains_hash(filter, raw[i]) != 0);
        assert_eq!(by_key[i], model.is_none_or(|model| model.contains(&owned[i])));
        // SAFETY: the key has its bytes.
        assert_eq!(
            by_key[i],
            unsafe { cribble_filter_contains(filter, keys[i].data, keys[i].len) } != 0
        );
        // SAFETY: the same.
        let prefix = unsafe { cribble_filter_contains_prefix(filter, keys[i].data, keys[i].len) };
        assert_eq!(prefix != 0, model.is_none_or(|model| model.contains_prefix(&owned[i])));
    }
    cribble_filter_free(view);
}
