//! The exported functions of locators, called as C calls them.

#![allow(unsafe_code, reason = "the functions under test take raw pointers")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "pointers are to live locals, or refused")]

mod common;

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use common::{get, key, last_error, out, refused};
use cribble::{Filter as _, KeyHash};
use cribble_capi::Status::*;
use cribble_capi::*;

const FPR: f64 = 0.01;
const CAPACITY: u64 = 50_000;

fn hash(id: u64) -> u64 {
    KeyHash::of(&id.to_be_bytes()).to_raw()
}

/// Each id is in two of 40 places, but 0 is in all of them.
fn ids(place: u32) -> impl Iterator<Item = u64> {
    (u64::from(place) * 200..).take(400).chain([0])
}

fn in_rust(places: impl Iterator<Item = u32>, tag: u8) -> cribble::Locator {
    let mut builder = cribble::LocatorBuilder::with_capacity(FPR, CAPACITY).unwrap();
    builder.set_hash_tag(tag);
    for place in places {
        builder.add_hashes(place, &Vec::from_iter(ids(place).map(hash).map(KeyHash::from_raw)));
    }
    builder.finish().unwrap()
}

/// Calls a function that fills an array: once to learn its length, and once more.
fn listed<T>(
    mut call: impl FnMut(*mut T, usize, Option<&mut MaybeUninit<usize>>) -> Status,
) -> Result<Vec<T>, Status> {
    let mut len = MaybeUninit::uninit();
    let (status, len) = (call(null_mut(), 0, Some(&mut len)), unsafe { len.assume_init() });
    if len == 0 {
        return if status == CribbleOk { Ok(vec![]) } else { Err(status) };
    }
    assert_eq!(status, CribbleBufferTooSmall);
    let mut items = Vec::with_capacity(len);
    assert_eq!(out(|found| call(items.as_mut_ptr(), len - 1, found)), CribbleBufferTooSmall);
    assert_eq!(get(|found| call(items.as_mut_ptr(), len, found)), Ok(len));
    unsafe { items.set_len(len) };
    Ok(items)
}

fn finish(builder: &mut LocatorBuilder) -> Result<Vec<u8>, Status> {
    listed(|start: *mut u8, room, len| unsafe {
        cribble_locator_builder_finish(Some(builder), start.cast(), room, len)
    })
}

fn open_index(bytes: &[u8]) -> Result<Box<LocatorIndex>, Status> {
    get(|out| unsafe { cribble_locator_index_open(key(bytes).data, bytes.len(), out) })
        .map(Option::unwrap)
}

#[test]
fn builds_the_bytes_that_rust_builds_and_loses_no_key_unnoticed() {
    let new = |fpr, tag| get(|out| cribble_locator_builder_new(fpr, CAPACITY, tag, out));
    let add = |builder: &mut LocatorBuilder, place, id: u64| unsafe {
        cribble_locator_builder_add(Some(builder), place, key(&id.to_be_bytes()).data, 8)
    };
    assert_eq!(new(2.0, 0).unwrap_err(), CribbleInvalidSpec);

    let (mut plain, mut tagged) = (new(FPR, 0).unwrap().unwrap(), new(FPR, 7).unwrap().unwrap());
    for count in [40, 0, 1] {
        for place in 0..count {
            assert!(ids(place).all(|id| add(&mut plain, place, id) == CribbleOk));
            let hashes = Vec::from_iter(ids(place).map(hash));
            unsafe {
                cribble_locator_builder_add_hashes(Some(&mut tagged), place, hashes.as_ptr(), 401)
            };
        }
        assert_eq!(finish(&mut plain).unwrap(), in_rust(0..count, 0).as_bytes());
        assert_eq!(finish(&mut tagged).unwrap(), in_rust(0..count, 7).as_bytes());
    }

    add(&mut tagged, 0, 1);
    assert_eq!(finish(&mut tagged), Err(CribbleInvalidSpec));

    add(&mut plain, 0, 1);
    out(|len| unsafe { cribble_locator_builder_finish(Some(&mut plain), null_mut(), 0, len) });
    assert_eq!(add(&mut plain, 0, 2), CribbleInvalidArgument);
    assert_eq!(finish(&mut plain), Err(CribbleInvalidArgument));
    assert_eq!(cribble_locator_builder_clear(Some(&mut plain)), CribbleOk);
    assert_eq!(finish(&mut plain).unwrap(), in_rust(0..0, 0).as_bytes());
    cribble_locator_builder_free(Some(plain));
}

#[test]
fn every_lookup_agrees_with_rust() {
    let rust = in_rust(0..40, 7);
    let (bytes, hashes) = (rust.as_bytes(), Vec::from_iter((0..9000).step_by(9).map(hash)));
    let places = |hash| Vec::from_iter(rust.places(KeyHash::from_raw(hash)));
    let matches = hashes
        .iter()
        .enumerate()
        .flat_map(|(key, &hash)| places(hash).into_iter().map(move |place| Match { key, place }));
    let (keys, pairs) = (rust.key_count(), rust.pair_count());
    let facts = Ok(LocatorFacts { keys, pairs, fpr: rust.expected_fpr(), hash_tag: 7 });

    for open in [cribble_locator_open, cribble_locator_open_unverified] {
        let handle = get(|out| unsafe { open(key(bytes).data, bytes.len(), out) }).unwrap();
        let locator = handle.as_deref();
        for &hash in &hashes {
            let found = listed(|a, b, c| unsafe { cribble_locator_places(locator, hash, a, b, c) });
            assert_eq!(found, Ok(places(hash)));
        }
        let batch = listed(|a, b, c| unsafe {
            cribble_locator_places_batch(locator, hashes.as_ptr(), hashes.len(), a, b, c)
        });
        assert_eq!(batch, Ok(matches.clone().collect()));
        assert_eq!(get(|out| cribble_locator_describe(locator, out)), facts);
        cribble_locator_free(handle);
    }

    let fetch = |at: Extent| key(&bytes[at.offset as usize..][..at.len as usize]);
    let tail = key(&bytes[bytes.len() - CRIBBLE_LOCATOR_TAIL_LEN..]);
    let len = bytes.len() as u64;
    let at = get(|out| unsafe { cribble_locator_index_locate(tail.data, tail.len, len, out) });
    let handle = open_index(&bytes[at.unwrap().offset as usize..]).unwrap();
    let index = Some(&*handle);
    assert_eq!(get(|out| cribble_locator_index_describe(index, out)), facts);
    let cold = |hash, read: Extent| {
        let Key { data, len } = fetch(read);
        listed(|a, b, c| unsafe {
            cribble_locator_index_places(index, hash, read.offset, data, len, a, b, c)
        })
    };
    let plan = |hashes: &[u64], gap| {
        let (start, count) = (hashes.as_ptr(), hashes.len());
        listed(|a, b, c| unsafe {
            cribble_locator_index_plan_reads(index, start, count, gap, a, b, c)
        })
        .unwrap()
    };
    let [all] = plan(&hashes, 0)[..] else { panic!("neighbouring pages are one read") };
    // The last two lie before and after every key.
    for &hash in hashes.iter().chain(&[0, u64::MAX]) {
        let page = get(|out| cribble_locator_index_extent(index, hash, out)).unwrap();
        assert!(page.len <= 4096);
        assert_eq!((cold(hash, page), cold(hash, all)), (Ok(places(hash)), Ok(places(hash))));
    }
    let far_apart = [1 << 58, u64::MAX];
    assert_eq!([0, len].map(|gap| plan(&far_apart, gap).len()), [2, 1]);
    assert_eq!(cold(far_apart[1], plan(&far_apart, 0)[0]), Err(CribbleInvalidArgument));
    assert!(last_error().starts_with("the lookup needs bytes"));
    cribble_locator_index_free(Some(handle));
}

#[test]
fn a_failed_lookup_is_not_an_empty_answer() {
    let mut bytes = in_rust(0..1, 0).as_bytes().to_vec();
    let open = |bytes: &[u8]| {
        out(|out| unsafe { cribble_locator_open(key(bytes).data, bytes.len(), out) })
    };
    assert_eq!(open(cribble::Spec::NONE.build(&[]).unwrap().as_bytes()), CribbleNotAFilter);
    bytes[20] ^= 1;
    assert_eq!(open(&bytes), CribbleDamaged);
    let (index, Key { data, len }) = (open_index(&bytes).unwrap(), key(&bytes));
    unsafe {
        let cold = |a, b, c: Option<&mut _>| {
            cribble_locator_index_places(Some(&index), hash(0), 0, data, len, a, b, c)
        };
        assert_eq!(listed(cold), Err(CribbleDamaged));
        refused(out(|found| cold(null_mut(), 1, found)), "out");
        refused(cold(null_mut(), 0, None), "found");
        refused(out(|found| cribble_locator_places(None, 0, null_mut(), 0, found)), "locator");
    }
}

/// A merge's context.
#[derive(Default)]
struct Files {
    inputs: Vec<Vec<u8>>,
    result: Vec<u8>,
    failing: &'static str,
}

unsafe extern "C" fn read(files: *mut c_void, input: usize, at: Extent) -> *const c_void {
    let files = unsafe { &*files.cast::<Files>() };
    let bytes = &files.inputs[input][at.offset as usize..][..at.len as usize];
    if files.failing == "read" { null() } else { key(bytes).data }
}

unsafe extern "C" fn write(files: *mut c_void, data: *const c_void, len: usize) -> bool {
    let files = unsafe { &mut *files.cast::<Files>() };
    files.result.extend(unsafe { std::slice::from_raw_parts(data.cast::<u8>(), len) });
    files.failing != "write"
}

fn new_place(input: usize, place: u32) -> Option<u32> {
    (place != 3).then_some(100 * input as u32 + place)
}

unsafe extern "C" fn renumber(_: *mut c_void, input: usize, place: *mut u32) -> bool {
    unsafe { new_place(input, *place).map(|new| *place = new).is_some() }
}

#[test]
fn merges_agree_with_rust_and_report_failures() {
    let merge = |inputs: &[cribble::Locator], renumber, failing| {
        let indexes = Vec::from_iter(inputs.iter().map(|one| open_index(one.as_bytes()).unwrap()));
        let indexes = Vec::from_iter(indexes.iter().map(|index| Some(&**index)));
        let inputs = inputs.iter().map(|one| one.as_bytes().to_vec()).collect();
        let mut files = Files { inputs, failing, ..Files::default() };
        let context = (&raw mut files).cast();
        let calls = MergeCalls { context, read: Some(read), write: Some(write), renumber };
        match unsafe { cribble_locator_merge(indexes.as_ptr(), indexes.len(), Some(&calls)) } {
            CribbleOk => Ok(files.result),
            status => Err(status),
        }
    };
    let halves = [in_rust(0..20, 0), in_rust(20..40, 0)];
    assert_eq!(merge(&halves, None, "").unwrap(), in_rust(0..40, 0).as_bytes());
    let renumbered = cribble::Locator::merge(&halves, new_place).unwrap();
    assert_eq!(merge(&halves, Some(renumber), "").unwrap(), renumbered.as_bytes());

    for failing in ["read", "write"] {
        assert_eq!(merge(&halves, None, failing), Err(CribbleCallFailed));
        assert!(last_error().contains(failing));
    }
    assert_eq!(merge(&[in_rust(0..1, 0), in_rust(0..1, 7)], None, ""), Err(CribbleInvalidArgument));
    assert!(last_error().contains("hash tag"));

    let mut calls =
        MergeCalls { context: null_mut(), read: None, write: Some(write), renumber: None };
    refused(unsafe { cribble_locator_merge(null(), 0, Some(&calls)) }, "calls->read");
    calls.read = Some(read);
    refused(unsafe { cribble_locator_merge(&None, 1, Some(&calls)) }, "inputs[i]");
}
