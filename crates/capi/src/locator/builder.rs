//! Keys and their places in, a locator's bytes out.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use cribble::{Buffer, Error};

use crate::draft::{Draft, Drafting, change, clear, finish};
use crate::hash::key_hashes;
use crate::raw::{bytes, create};
use crate::status::{Status, fail, report};

/// Collects keys with their places, at 12 bytes a pair, and builds locators from them. One thread
/// may use it at a time.
#[derive(Debug)]
pub struct LocatorBuilder(Draft<Pairs>);

#[derive(Debug)]
pub(crate) struct Pairs {
    /// A build uses it up, and the next starts when the locator has been copied out.
    builder: Option<cribble::LocatorBuilder>,
    fpr: f64,
    capacity: u64,
    hash_tag: u8,
}

impl Pairs {
    fn start(&mut self) -> Result<(), Error> {
        let builder = cribble::LocatorBuilder::with_capacity(self.fpr, self.capacity)?;
        self.builder.insert(builder).set_hash_tag(self.hash_tag);
        Ok(())
    }

    fn open(&mut self) -> Result<&mut cribble::LocatorBuilder, Status> {
        let why = "a key came between the two calls that finish a locator";
        self.builder.as_mut().ok_or_else(|| fail(Status::CribbleInvalidArgument, why))
    }
}

impl Drafting for LocatorBuilder {
    type Keys = Pairs;

    fn draft(&mut self) -> &mut Draft<Pairs> {
        &mut self.0
    }

    fn build(pairs: &mut Pairs) -> Result<Buffer, Error> {
        let built = pairs.builder.as_mut().expect("a draft keeps what it has built").finish()?;
        pairs.builder = None;
        Ok(built.into_bytes())
    }

    fn clear(pairs: &mut Pairs) {
        pairs.start().expect("these settings started the first builder");
    }
}

/// Makes an empty builder of locators in which an absent key gets any place with a chance of at most
/// `fpr`. `hash_tag` is 0 for the hash of `cribble_hash`, or a number for one of the caller's own.
///
/// `capacity` may be 0 if they will not be merged. Locators of one capacity keep the rate between
/// them until they hold that many distinct keys in all. Each doubling of it costs a bit a key.
///
/// Ownership: the caller frees `*out` with `cribble_locator_builder_free`. It is null after a failure.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_locator_builder_new(
    fpr: f64,
    capacity: u64,
    hash_tag: u8,
    out: Option<&mut MaybeUninit<Option<Box<LocatorBuilder>>>>,
) -> Status {
    let mut pairs = Pairs { builder: None, fpr, capacity, hash_tag };
    create(out, || pairs.start().map(|()| LocatorBuilder(Draft::new(pairs))).map_err(report))
}

/// As `cribble_builder_free`.
///
/// Ownership: as there.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_locator_builder_free(builder: Option<Box<LocatorBuilder>>) {
    drop(builder);
}

/// As `cribble_builder_add`, for a key that `place` holds. Places may come in any order, and again.
/// A pair takes as many bits as the highest place does, so number them densely from 0.
///
/// Ownership: as there.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_builder_add(
    builder: Option<&mut LocatorBuilder>,
    place: u32,
    key: *const c_void,
    len: usize,
) -> Status {
    change(builder, |pairs| {
        // SAFETY: the caller's promise.
        pairs.open()?.add(place, unsafe { bytes(key, len, "key") }?);
        Ok(())
    })
}

/// As `cribble_builder_add_hashes`, for keys that `place` holds.
///
/// Ownership: as there.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_builder_add_hashes(
    builder: Option<&mut LocatorBuilder>,
    place: u32,
    hashes: *const u64,
    count: usize,
) -> Status {
    change(builder, |pairs| {
        // SAFETY: the caller's promise.
        pairs.open()?.add_hashes(place, unsafe { key_hashes(hashes, count) }?);
        Ok(())
    })
}

/// As `cribble_builder_finish`, except that adding a key after `CRIBBLE_BUFFER_TOO_SMALL`, and
/// before the locator is copied out, is a failure.
///
/// Ownership: as there.
///
/// # Safety
///
/// As there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cribble_locator_builder_finish(
    builder: Option<&mut LocatorBuilder>,
    buffer: *mut c_void,
    capacity: usize,
    len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    // SAFETY: the caller's promise.
    unsafe { finish(builder, buffer, capacity, len) }
}

/// Drops the builder's keys and forgets its failures.
///
/// Ownership: `builder` stays the caller's.
#[unsafe(no_mangle)]
pub extern "C" fn cribble_locator_builder_clear(builder: Option<&mut LocatorBuilder>) -> Status {
    clear(builder)
}
