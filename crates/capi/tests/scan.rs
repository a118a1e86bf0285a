//! The exported functions of scan filters, called as C calls them.

#![allow(unsafe_code, reason = "the functions under test take raw pointers")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "pointers are to live locals, or refused")]

mod common;

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;
use std::ops::Bound::{Excluded, Included};
use std::ptr::{null, null_mut};

use common::{get, key, last_error, out, refused};
use cribble::Filter as _;
use cribble_capi::Status::*;
use cribble_capi::*;

const SPEC: &CStr = c"scan:bits=17,stem=2";

fn parse(text: &CStr) -> Result<Box<ScanSpec>, Status> {
    get(|out| unsafe { cribble_scan_spec_parse(text.as_ptr(), out) }).map(Option::unwrap)
}

fn builder() -> Box<ScanBuilder> {
    get(|out| cribble_scan_builder_new(Some(&parse(SPEC).unwrap()), out)).unwrap().unwrap()
}

fn finish(builder: &mut ScanBuilder) -> Result<Vec<u8>, Status> {
    let mut len = MaybeUninit::uninit();
    unsafe {
        match cribble_scan_builder_finish(Some(builder), null_mut(), 0, Some(&mut len)) {
            CribbleBufferTooSmall => {}
            status => return Err(status),
        }
        let mut bytes = vec![0; len.assume_init()];
        let (start, room) = (bytes.as_mut_ptr().cast(), bytes.len());
        assert_eq!(
            get(|len| cribble_scan_builder_finish(Some(builder), start, room, len)),
            Ok(room)
        );
        Ok(bytes)
    }
}

fn reading(sensor: u16, time: u64) -> Vec<u8> {
    [&sensor.to_be_bytes()[..], &time.to_be_bytes()].concat()
}

/// Every hundredth time, of the even sensors.
fn readings() -> impl Iterator<Item = Vec<u8>> {
    (0..1000).map(|i| reading(i % 10 * 2, u64::from(i / 10) * 100))
}

fn rust_spec() -> cribble::ScanSpec {
    SPEC.to_str().unwrap().parse().unwrap()
}

fn in_rust(keys: impl Iterator<Item = Vec<u8>>) -> cribble::ScanFilter {
    let mut builder = rust_spec().builder();
    keys.for_each(|key| builder.add(&key));
    builder.finish().unwrap()
}

#[test]
fn builds_the_bytes_that_rust_builds() {
    let mut builder = builder();
    for count in [1000, 0, 1] {
        for bytes in readings().take(count) {
            unsafe { cribble_scan_builder_add(Some(&mut builder), key(&bytes).data, bytes.len()) };
        }
        assert_eq!(finish(&mut builder).unwrap(), in_rust(readings().take(count)).as_bytes());
    }

    let (spec, rust) = (parse(SPEC).unwrap(), rust_spec());
    let bytes = get(|out| cribble_scan_spec_estimate_bytes(Some(&spec), 9999, 70, out));
    let fpr = get(|out| cribble_scan_spec_estimate_fpr(Some(&spec), 9999, 70, out));
    assert_eq!(bytes, Ok(rust.estimate_bytes(9999, 70).unwrap()));
    assert_eq!(fpr, Ok(rust.estimate_fpr(9999, 70).unwrap()));
}

#[test]
fn the_text_of_any_spec_is_whole_and_plain() {
    for byte in 0..=u8::MAX {
        let (fpr, most) = (2.345_678_901_234_567_8e-10, u64::MAX);
        let given = format!("scan:fpr={fpr},span=60000,until={byte:#x},step={most}");
        let spec = parse(&CString::new(&*given).unwrap()).unwrap();
        let text = get(|out| cribble_scan_spec_text(Some(&spec), out)).unwrap();
        let text = unsafe { CStr::from_ptr(text) }.to_str().unwrap();
        assert_eq!(text.parse::<cribble::ScanSpec>().unwrap(), given.parse().unwrap());
        assert!(text.bytes().all(|c| c.is_ascii_graphic() && !b";{}\\#".contains(&c)), "{text}");
    }
}

#[test]
fn every_probe_agrees_with_rust() {
    let rust = in_rust(readings());
    let ends: Vec<_> =
        (0..600).map(|i| [0, 30].map(|on| reading(i % 7, u64::from(i) * 10 + on))).collect();
    let batch: Vec<_> = ends.iter().map(|[a, b]| Range { first: key(a), last: key(b) }).collect();
    let expected: Vec<_> = ends.iter().map(|[a, b]| rust.overlaps(a, b)).collect();
    assert!(expected.contains(&true) && expected.contains(&false));

    for open in [cribble_scan_filter_open, cribble_scan_filter_open_unverified] {
        let Key { data, len } = key(rust.as_bytes());
        let handle = get(|out| unsafe { open(data, len, out) }).unwrap();
        let filter = handle.as_deref();
        for ([a, b], Range { first, last }) in ends.iter().zip(&batch) {
            let answers = unsafe {
                [
                    cribble_scan_filter_overlaps(filter, first.data, 10, last.data, 10),
                    cribble_scan_filter_overlaps_half_open(filter, first.data, 10, last.data, 10),
                    cribble_scan_filter_overlaps_prefix(filter, first.data, 2),
                    cribble_scan_filter_contains(filter, first.data, 10),
                ]
            };
            let right = [
                rust.overlaps(a, b),
                rust.overlaps_bounds(Included(a), Excluded(b)),
                rust.overlaps_prefix(&a[..2]),
                rust.contains(a),
            ];
            assert_eq!(answers, right.map(i32::from));
        }
        for n in [0, 1, 255, 256, 257, 600] {
            let mut out = vec![false; n];
            unsafe {
                cribble_scan_filter_overlaps_batch(filter, batch.as_ptr(), n, out.as_mut_ptr())
            };
            assert_eq!(out, expected[..n]);
        }
        assert_eq!(get(|out| cribble_scan_filter_key_count(filter, out)), Ok(1000));
        let rate = get(|out| cribble_scan_filter_expected_range_fpr(filter, 9, out));
        assert_eq!(rate, Ok(rust.expected_range_fpr(9)));
        cribble_scan_filter_free(handle);
    }
}

#[test]
fn the_wrong_kind_of_spec_or_bytes_is_refused() {
    for text in [c"ribbon:bits=10", c"scan:bits=17,span=0", c"scan"] {
        assert_eq!(parse(text).unwrap_err(), CribbleInvalidSpec);
        let why = text.to_str().unwrap().parse::<cribble::ScanSpec>().unwrap_err();
        assert_eq!(last_error(), why.to_string());
    }
    assert_eq!(out(|out| unsafe { cribble_spec_parse(SPEC.as_ptr(), out) }), CribbleInvalidSpec);

    let open = |bytes: &[u8]| {
        out(|out| unsafe { cribble_scan_filter_open(key(bytes).data, bytes.len(), out) })
    };
    assert_eq!(open(cribble::Spec::NONE.build(&[]).unwrap().as_bytes()), CribbleNotAFilter);
    let mut bytes = in_rust(readings()).as_bytes().to_vec();
    let as_point_filter =
        out(|out| unsafe { cribble_filter_open(key(&bytes).data, bytes.len(), out) });
    assert_eq!(as_point_filter, CribbleNotAFilter);
    bytes[0] ^= 1;
    assert_eq!(open(&bytes), CribbleDamaged);
}

#[test]
fn a_failure_loses_no_key() {
    let mut builder = builder();
    refused(unsafe { cribble_scan_builder_add(Some(&mut builder), null(), 3) }, "key");
    assert_eq!(finish(&mut builder), Err(CribbleInvalidArgument));
    assert_eq!(cribble_scan_builder_clear(Some(&mut builder)), CribbleOk);

    let empty = finish(&mut builder).unwrap();
    let handle = get(|out| unsafe { cribble_scan_filter_open(key(&empty).data, empty.len(), out) });
    let (handle, absent) = (handle.unwrap(), reading(1, 1));
    let (filter, absent) = (handle.as_deref(), key(&absent));
    let mut batch = [Range { first: absent, last: absent }; 300];
    let mut answers = [true; 300];
    unsafe {
        let failures = [
            cribble_scan_filter_overlaps(filter, null(), 1, absent.data, 10),
            cribble_scan_filter_overlaps_half_open(filter, absent.data, 10, null(), 1),
            cribble_scan_filter_overlaps_prefix(filter, null(), 1),
            cribble_scan_filter_contains(None, absent.data, 10),
        ];
        assert_eq!(failures, [CribbleInvalidArgument as i32; 4]);

        cribble_scan_filter_overlaps_batch(filter, batch.as_ptr(), 300, answers.as_mut_ptr());
        assert_eq!(answers, [false; 300]);
        // The bad range comes after a whole chunk has been answered.
        batch[299].last.data = null();
        let status =
            cribble_scan_filter_overlaps_batch(filter, batch.as_ptr(), 300, answers.as_mut_ptr());
        refused(status, "ranges[i].last.data");
        assert_eq!(answers, [true; 300]);
    }
    cribble_scan_spec_free(None);
    cribble_scan_builder_free(None);
    cribble_scan_filter_free(None);
}
