//! An iterator that skips tables.

use std::ffi::c_char;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use librocksdb_sys as ffi;
use rocksdb::{AsColumnFamilyRef, AsRawPtr, DB, Direction};

use crate::bridge;
use crate::error::Error;

/// The keys and values in a range, as they stood when the scan was made. It does not read the
/// tables whose [scan filter](crate::set_scan_filter) rules the range out.
///
/// It stands in for the `rocksdb` crate's iterators, whose `ReadOptions` have no table filter.
///
/// ```
/// use cribble_rocksdb::{Scan, set_scan_filter};
/// use rocksdb::{DB, Direction, Options};
///
/// # let path = tempfile::tempdir()?;
/// // Four bytes name the sensor, and eight give the time.
/// let key = |time: u64| [&b"roof"[..], &time.to_be_bytes()].concat();
/// let mut options = Options::default();
/// options.create_if_missing(true);
/// set_scan_filter(&mut options, "scan:bits=17,span=32,stem=4".parse()?)?;
///
/// let db = DB::open(&options, &path)?;
/// db.put(key(1000), "21.5")?;
/// for row in Scan::new(&db, key(990)..key(1020), Direction::Forward)? {
///     let (_key, value) = row?;
///     assert_eq!(&*value, b"21.5");
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Scan<'db> {
    cursor: *mut ffi::rocksdb_iterator_t,
    forward: bool,
    state: State,
    db: PhantomData<&'db DB>,
}

#[derive(Clone, Copy, Debug)]
enum State {
    Fresh,
    OnRow,
    Ended,
}

impl<'db> Scan<'db> {
    /// Scans the default column family.
    ///
    /// # Errors
    ///
    /// If the RocksDB that is linked is not 11.8.1.
    pub fn new(
        db: &'db DB,
        keys: Range<impl AsRef<[u8]>>,
        direction: Direction,
    ) -> Result<Self, Error> {
        // SAFETY: the database and the options are live.
        let open = |read| unsafe { ffi::rocksdb_create_iterator(db.as_raw_ptr(), read) };
        Self::open(keys, direction, open)
    }

    /// Scans a column family of `db`.
    ///
    /// # Errors
    ///
    /// As [`new`](Self::new).
    pub fn new_cf(
        db: &'db DB,
        family: &impl AsColumnFamilyRef,
        keys: Range<impl AsRef<[u8]>>,
        direction: Direction,
    ) -> Result<Self, Error> {
        let family = family.inner();
        // SAFETY: the database, the family and the options are live.
        let open = |read| unsafe { ffi::rocksdb_create_iterator_cf(db.as_raw_ptr(), read, family) };
        Self::open(keys, direction, open)
    }

    fn open(
        keys: Range<impl AsRef<[u8]>>,
        direction: Direction,
        open: impl FnOnce(*const ffi::rocksdb_readoptions_t) -> *mut ffi::rocksdb_iterator_t,
    ) -> Result<Self, Error> {
        let [(lower, lower_len), (upper, upper_len)] =
            [keys.start.as_ref(), keys.end.as_ref()].map(|key| (key.as_ptr(), key.len()));
        // SAFETY: the bounds are copied into the options, and an iterator keeps a copy of those.
        let cursor = unsafe {
            let read = ffi::rocksdb_readoptions_create();
            let cursor = Error::check(|error| {
                bridge::cribble_rocksdb_set_range(read, lower, lower_len, upper, upper_len, error);
            })
            .map(|()| open(read));
            ffi::rocksdb_readoptions_destroy(read);
            cursor
        }?;
        let forward = matches!(direction, Direction::Forward);
        Ok(Self { cursor, forward, state: State::Fresh, db: PhantomData })
    }

    /// # Safety
    ///
    /// The cursor is on a row, and `part` gives its key or its value.
    unsafe fn copy(
        &self,
        part: unsafe extern "C" fn(*const ffi::rocksdb_iterator_t, *mut usize) -> *const c_char,
    ) -> Box<[u8]> {
        let mut len = 0;
        // SAFETY: the bytes stay until the cursor moves. Only an empty part may be null.
        unsafe {
            let start = part(self.cursor, &raw mut len);
            if len == 0 { Box::default() } else { slice::from_raw_parts(start.cast(), len).into() }
        }
    }
}

impl Iterator for Scan<'_> {
    /// A key and its value. An error ends the scan.
    type Item = Result<(Box<[u8]>, Box<[u8]>), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let step = match (self.state, self.forward) {
            (State::Fresh, true) => ffi::rocksdb_iter_seek_to_first,
            (State::Fresh, false) => ffi::rocksdb_iter_seek_to_last,
            (State::OnRow, true) => ffi::rocksdb_iter_next,
            (State::OnRow, false) => ffi::rocksdb_iter_prev,
            (State::Ended, _) => return None,
        };
        // SAFETY: the cursor is live, and it is stepped from a row and read only when on one.
        unsafe {
            step(self.cursor);
            if ffi::rocksdb_iter_valid(self.cursor) == 0 {
                self.state = State::Ended;
                let status = Error::check(|error| ffi::rocksdb_iter_get_error(self.cursor, error));
                return status.err().map(Err);
            }
            self.state = State::OnRow;
            Some(Ok((self.copy(ffi::rocksdb_iter_key), self.copy(ffi::rocksdb_iter_value))))
        }
    }
}

impl FusedIterator for Scan<'_> {}

impl Drop for Scan<'_> {
    fn drop(&mut self) {
        // SAFETY: the cursor is ours, and its database is still borrowed.
        unsafe { ffi::rocksdb_iter_destroy(self.cursor) };
    }
}

// SAFETY: RocksDB lets an iterator be used from any thread, by one at a time.
unsafe impl Send for Scan<'_> {}
