//! Giving a column family its filters.

use std::ffi::CString;

use cribble::{ScanSpec, Spec};
use rocksdb::{AsRawPtr, Options};

use crate::bridge::{self, Setter};
use crate::error::Error;

/// Gives each new table a filter of this spec, for gets and prefix seeks, in place of any other.
/// Tables that have RocksDB's own filters stay filtered.
///
/// The other table options are kept. A later `set_block_based_table_factory` replaces them all, so
/// call that first.
///
/// # Errors
///
/// If the spec has a hash tag or a prefix rule (use `set_prefix_extractor`), the tables are not
/// block-based, or the RocksDB that is linked is not 11.8.1. `options` is then unchanged.
pub fn set_filter(options: &mut Options, spec: Spec) -> Result<(), Error> {
    set(options, spec.to_string(), bridge::cribble_rocksdb_set_filter)
}

/// Gives each new table a scan filter of this spec, by which a [`Scan`](crate::Scan) skips it.
/// Gets do not use it.
///
/// # Errors
///
/// If a comparator has been set, or the RocksDB that is linked is not 11.8.1. `options` is then
/// unchanged.
pub fn set_scan_filter(options: &mut Options, spec: ScanSpec) -> Result<(), Error> {
    set(options, spec.to_string(), bridge::cribble_rocksdb_set_scan_filter)
}

/// Lets RocksDB make both kinds of filter from text. Call it before `Options::load_latest`, or
/// `get_options_from_string` with a string that names cribble. The two setters call it too.
///
/// ```
/// cribble_rocksdb::register();
/// let options = rocksdb::Options::default().get_options_from_string(
///     "block_based_table_factory={filter_policy={id=cribble;spec=fpr=0.1%;bloom_before_level=2}}",
/// )?;
/// # Ok::<(), rocksdb::Error>(())
/// ```
pub fn register() {
    bridge::cribble_rocksdb_register();
}

fn set(options: &mut Options, spec: String, setter: Setter) -> Result<(), Error> {
    register();
    let spec = CString::new(spec).expect("a spec is written in printable letters");
    // SAFETY: the handle is live and ours alone, and a setter reports as `check` needs.
    unsafe { Error::check(|error| setter(options.as_raw_ptr(), spec.as_ptr(), error)) }
}
