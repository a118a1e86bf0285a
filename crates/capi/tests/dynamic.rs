//! The exported functions of the dynamic filter, called as C calls them.

#![allow(unsafe_code, reason = "the functions under test take raw pointers")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "pointers are to live locals, or refused")]

#[allow(dead_code, reason = "no batch here is of keys")]
mod common;

use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use common::{get, last_error, out, refused};
use cribble::{DynamicFilter, KeyHash};
use cribble_capi::Status::*;
use cribble_capi::*;

fn new(capacity: u64, tag: u8) -> Box<Dynamic> {
    get(|out| cribble_dynamic_new(1e-6, capacity, tag, out)).unwrap().unwrap()
}

fn save(filter: &Dynamic) -> Vec<u8> {
    let mut len = MaybeUninit::uninit();
    unsafe {
        let status = cribble_dynamic_save(Some(filter), null_mut(), 0, Some(&mut len));
        assert_eq!(status, CribbleBufferTooSmall);
        let mut bytes = vec![0; len.assume_init()];
        let (start, room) = (bytes.as_mut_ptr().cast(), bytes.len());
        assert_eq!(get(|len| cribble_dynamic_save(Some(filter), start, room, len)), Ok(room));
        bytes
    }
}

fn open(bytes: &[u8], tag: u8) -> Result<Box<Dynamic>, Status> {
    let (start, len) = (bytes.as_ptr().cast(), bytes.len());
    get(|out| unsafe { cribble_dynamic_open(start, len, tag, out) }).map(Option::unwrap)
}

#[test]
fn batches_give_the_bytes_and_the_answers_of_rust() {
    let hashes: Vec<_> = (0..3000).map(KeyHash::of_u64).collect();
    let (mut filter, start, mut answers) = (new(500, 0), hashes.as_ptr().cast(), [false; 3000]);
    let mut in_rust = DynamicFilter::with_capacity(1e-6, 500).unwrap();
    in_rust.insert_hashes(&hashes).unwrap();
    unsafe {
        assert_eq!(cribble_dynamic_insert_hashes(Some(&mut filter), start, 1000), CribbleOk);
        let status =
            cribble_dynamic_insert_new_hashes(Some(&mut filter), start, 3000, answers.as_mut_ptr());
        assert!(status == CribbleOk && (0..).zip(answers).all(|(at, new)| new == (at >= 1000)));
        assert!(save(&filter) == *in_rust.to_bytes().unwrap());

        let mut filter = open(&save(&filter), 0).unwrap();
        let found = get(|out| cribble_dynamic_remove_hashes(Some(&mut filter), start, 2900, out));
        assert_eq!(found, Ok(2900));
        let memory = |filter: &Dynamic| get(|out| cribble_dynamic_memory(Some(filter), out));
        let before = memory(&filter).unwrap();
        assert_eq!(cribble_dynamic_shrink_to_fit(Some(&mut filter)), CribbleOk);
        assert!(memory(&filter).unwrap() < before / 4);
        cribble_dynamic_contains_hashes(Some(&filter), start, 3000, answers.as_mut_ptr());
        assert!((0..).zip(answers).all(|(at, maybe)| maybe == (at >= 2900)));
        assert_eq!(get(|out| cribble_dynamic_key_count(Some(&filter), out)), Ok(100));
        assert_eq!(cribble_dynamic_clear(Some(&mut filter)), CribbleOk);
        assert_eq!(get(|out| cribble_dynamic_expected_fpr(Some(&filter), out)), Ok(0.0));
        cribble_dynamic_free(Some(filter));
    }
}

#[test]
fn a_key_and_its_hash_are_one() {
    let (mut filter, key, hash) =
        (new(0, 0), c"pear".as_ptr().cast(), KeyHash::of(b"pear").to_raw());
    unsafe {
        assert_eq!(cribble_dynamic_insert_new(Some(&mut filter), key, 4), 1);
        assert_eq!(cribble_dynamic_insert_new(Some(&mut filter), key, 4), 0);
        assert_eq!(cribble_dynamic_insert(Some(&mut filter), key, 4), CribbleOk);
        assert_eq!(cribble_dynamic_insert_hash(Some(&mut filter), hash), CribbleOk);
        assert_eq!(cribble_dynamic_remove_hash(Some(&mut filter), hash), 1);
        assert_eq!(cribble_dynamic_remove(Some(&mut filter), key, 4), 1);
        assert_eq!(cribble_dynamic_contains(Some(&filter), key, 4), 1);
        assert_eq!(cribble_dynamic_remove(Some(&mut filter), key, 4), 1);
        assert_eq!(cribble_dynamic_contains_hash(Some(&filter), hash), 0);
        assert_eq!(cribble_dynamic_remove(Some(&mut filter), key, 4), 0);
    }
}

#[test]
fn bad_arguments_are_refused() {
    assert_eq!(out(|out| cribble_dynamic_new(0.0, 0, 0, out)), CribbleInvalidSpec);
    assert_eq!(out(|out| cribble_dynamic_new(0.01, u64::MAX, 0, out)), CribbleTooLarge);
    let (mut tagged, key) = (new(0, 3), c"pear".as_ptr().cast());
    let stored = save(&tagged);
    assert_eq!(open(&stored, 0).unwrap_err(), CribbleInvalidArgument);
    assert!(last_error().contains("hash tag") && open(&stored, 3).is_ok());
    assert_eq!(open(&stored[1..], 3).unwrap_err(), CribbleDamaged);
    unsafe {
        assert_eq!(cribble_dynamic_insert(Some(&mut tagged), key, 4), CribbleInvalidSpec);
        assert_eq!(cribble_dynamic_contains(Some(&tagged), key, 4), 1);
        refused(cribble_dynamic_insert(None, key, 4), "filter");
        refused(cribble_dynamic_insert(Some(&mut tagged), null(), 4), "key");
        refused(cribble_dynamic_insert_hashes(Some(&mut tagged), null(), 4), "hashes");
        refused(cribble_dynamic_insert_new_hashes(Some(&mut tagged), &1, 1, null_mut()), "out");
        refused(out(|len| cribble_dynamic_save(Some(&tagged), null_mut(), 999, len)), "buffer");
        assert_eq!(cribble_dynamic_remove_hash(None, 1), CribbleInvalidArgument as i32);
    }
    assert_eq!(save(&tagged), stored);
}
