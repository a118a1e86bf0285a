//! A filter knows what went into it, so the same value is never answered no.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::*;
use arrow_schema::{DataType, Field};
use cribble::{AnyFilter, Filter, KeyHash, Kinds, MutableBloom, ScanSpec, Spec};
use cribble_arrow::{Error, Keys, contains};

fn spec() -> Spec {
    "fpr=1e-7".parse().unwrap()
}

fn build(keys: &Keys) -> AnyFilter {
    let mut builder = spec().builder();
    keys.add_to(&mut builder).unwrap();
    builder.finish().unwrap()
}

fn of(array: &dyn Array) -> AnyFilter {
    cribble_arrow::build(spec(), array).unwrap()
}

fn kinds(filter: &dyn Filter) -> Vec<Kinds> {
    filter.key_columns().map(|column| column.kinds).collect()
}

fn texts(texts: &[&str]) -> StringArray {
    texts.to_vec().into()
}

fn answers(mask: Result<BooleanArray, Error>) -> Vec<Option<bool>> {
    mask.unwrap().iter().collect()
}

fn extension(name: &str, metadata: &str, array: ArrayRef) -> Result<Keys, Error> {
    let metadata = [("name", name), ("metadata", metadata)]
        .map(|(key, value)| (format!("ARROW:extension:{key}"), value.to_owned()));
    let field = Field::new("", array.data_type().clone(), true);
    Keys::with_field(&field.with_metadata(HashMap::from(metadata)), &array)
}

fn sixteen(bytes: [u8; 16]) -> ArrayRef {
    Arc::new(FixedSizeBinaryArray::try_from_iter([bytes].into_iter()).unwrap())
}

const FOUND: [Option<bool>; 2] = [Some(true), Some(false)];

#[test]
fn text_is_read_as_the_kind_that_went_in() {
    let uuid = extension("arrow.uuid", "", sixteen([0xAB; 16])).unwrap();
    let uuids = ["ABABABAB-ABAB-ABAB-ABAB-ABABABABABAB", "00000000-0000-0000-0000-000000000000"];
    for (filter, asked) in [
        (of(&Int32Array::from(vec![1001])), ["1.001e3", "1002"]),
        (of(&Float32Array::from(vec![0.1])), ["0.1", "0.2"]),
        (of(&Float64Array::from(vec![0.1])), ["0.1", "7"]),
        (of(&Date32Array::from(vec![1])), ["1970-01-02", "1970-01-03"]),
        (of(&TimestampSecondArray::from(vec![0])), ["1970-01-01 02:00:00+02", "1970-01-02"]),
        (of(&Time32SecondArray::from(vec![60])), ["00:01:00", "00:02:00"]),
        (build(&uuid), uuids),
    ] {
        assert_eq!(answers(contains(&filter, &texts(&asked))), FOUND, "{asked:?}");
        let long: DictionaryArray<types::Int8Type> = asked.repeat(2500).into_iter().collect();
        assert_eq!(answers(contains(&filter, &long)), FOUND.repeat(2500));
        let error = contains(&filter, &texts(&["pear"])).unwrap_err();
        assert!(error.to_string().contains("\"pear\""), "{error}");
    }
}

#[test]
fn another_kind_is_an_error_or_maybe_and_never_no() {
    let (numbers, times) = (Int64Array::from(vec![5]), TimestampSecondArray::from(vec![5]));
    for filter in [of(&texts(&["5"])), of(&times)] {
        assert!(matches!(contains(&filter, &numbers), Err(Error::OtherKeys(_))));
        assert!(Keys::new(&numbers).unwrap().probe(&filter).value(0));
        assert_eq!(answers(contains(&filter, &Int64Array::new_null(1))), [None]);
    }
    let mut growing = MutableBloom::new("blocked:fpr=1e-6".parse().unwrap(), 10).unwrap();
    Keys::new(&times).unwrap().insert_into(&mut growing).unwrap();
    assert_eq!(answers(contains(&growing, &numbers)), [Some(false)]);
    Keys::new(&numbers).unwrap().insert_into(&mut growing).unwrap();
    assert_eq!(kinds(&growing), [Kinds::NUMBER | Kinds::INSTANT]);
}

#[test]
fn nulls_and_nans_match_each_other_if_either_went_in() {
    let asked = Float64Array::from(vec![None, Some(f64::NAN), Some(1.0), Some(2.0)]);
    let [no, maybe] = [Some(false), Some(true)];
    for (other, expected) in [
        (None, [maybe, maybe, maybe, no]),
        (Some(f64::NAN), [maybe, maybe, maybe, no]),
        (Some(1.0), [None, no, maybe, no]),
    ] {
        let filter = of(&Float64Array::from(vec![Some(1.0), other]));
        assert_eq!(answers(contains(&filter, &asked)), expected);
        let encoded =
            DictionaryArray::new(Int8Array::from(vec![0, 1, 2, 3]), Arc::new(asked.clone()));
        assert_eq!(answers(contains(&filter, &encoded)), expected);
    }
}

#[test]
fn columns_are_matched_by_name_at_any_depth() {
    let batch = record_batch!(("a", Int8, [1]), ("b", Utf8, ["x"]), ("c", Float64, [0.5])).unwrap();
    let nested = |outer: [usize; 2], inner: [usize; 2]| {
        let inner: ArrayRef = Arc::new(StructArray::from(batch.project(&inner).unwrap()));
        let columns = [("a", batch.column(0).clone()), ("s", inner)];
        Keys::from_batch(&RecordBatch::try_from_iter(outer.map(|at| columns[at].clone())).unwrap())
    };
    let filter = build(&nested([0, 1], [1, 2]).unwrap());
    assert!(filter.key_columns().map(|column| column.name).eq(["a", "s.b", "s.c"]));
    assert!(nested([1, 0], [2, 1]).unwrap().try_probe(&filter).unwrap().value(0));

    let flat = |order: &[usize]| Keys::from_batch(&batch.project(order).unwrap()).unwrap();
    let mut builder = spec().builder();
    flat(&[0, 1, 2]).add_to(&mut builder).unwrap();
    flat(&[2, 0, 1]).add_to(&mut builder).unwrap();
    assert!(matches!(flat(&[0, 1]).add_to(&mut builder), Err(Error::OtherKeys(_))));
    let filter = builder.finish().unwrap();
    assert_eq!(filter.key_count(), 1);
    assert!(flat(&[1, 2, 0]).try_probe(&filter).unwrap().value(0));
    assert!(matches!(flat(&[0]).try_probe(&filter), Err(Error::OtherKeys(_))));

    let as_text = ["1.0", "x", "0.5"].map(|text| Arc::new(texts(&[text])) as ArrayRef);
    assert!(Keys::from_columns(&as_text).unwrap().try_probe(&filter).unwrap().value(0));
}

#[test]
fn an_extension_type_has_its_true_value_or_is_named() {
    let duckdb = |name| format!(r#"{{"type_name":"{name}","vendor_name":"DuckDB"}}"#);
    let opaque = |name, array| extension("arrow.opaque", &duckdb(name), array);
    let bignum = |bytes: &[u8]| opaque("bignum", Arc::new(BinaryArray::from(vec![bytes])));
    for (keys, number) in [
        (opaque("hugeint", sixteen((-5i128).to_le_bytes())), -5),
        (opaque("uhugeint", sixteen(5u128.to_le_bytes())), 5),
        (bignum(&[0x80, 0, 2, 1, 0]), 256),
        (bignum(&[0x7F, 0xFF, 0xFD, 0xFE, 0xFF]), -256),
        (extension("arrow.bool8", "", Arc::new(Int8Array::from(vec![7]))), 1),
    ] {
        assert_eq!(
            build(&keys.unwrap()).as_bytes(),
            of(&Int64Array::from(vec![number])).as_bytes()
        );
    }
    for (keys, name) in [
        (opaque("time_tz", sixteen([0; 16])), "time_tz"),
        (bignum(&[0x80; 40]), "bignum"),
        (extension("pandas.period", "", Arc::new(Int64Array::from(vec![7]))), "pandas.period"),
    ] {
        assert!(keys.unwrap_err().to_string().contains(name));
    }
    let other = Field::new_struct("", vec![Field::new("", DataType::Int8, true)], true);
    assert!(matches!(Keys::with_field(&other, &sixteen([0; 16])), Err(Error::WrongField(..))));

    // Format version 1 has such a value under its stored bytes.
    let stored = spec().build(&[KeyHash::of(&5u128.to_le_bytes())]).unwrap();
    assert!(opaque("hugeint", sixteen(5u128.to_le_bytes())).unwrap().probe(&stored).value(0));
}

#[test]
fn keys_that_nobody_described_stay_so() {
    let mut builder = spec().builder();
    builder.add(b"7");
    Keys::new(&Int8Array::from(vec![1])).unwrap().add_to(&mut builder).unwrap();
    let filter = builder.finish().unwrap();
    assert_eq!(kinds(&filter), []);
    assert_eq!(answers(contains(&filter, &texts(&["7", "1"]))), FOUND);
}

#[test]
fn prefixes_and_scan_filters_take_the_values_themselves() {
    let with_prefixes = "fpr=1e-7,until=/".parse().unwrap();
    let filter = cribble_arrow::build(with_prefixes, &texts(&["acme/7"])).unwrap();
    assert!(filter.contains_prefix(b"acme/") && !filter.contains_prefix(b"zenith/"));
    let numbers = Int8Array::from(vec![Some(-7), None]);
    assert!(matches!(cribble_arrow::build(with_prefixes, &numbers), Err(Error::Unordered(_))));

    let mut builder = ScanSpec::with_fpr(1e-6).unwrap().builder();
    Keys::new(&numbers).unwrap().add_to_scan(&mut builder).unwrap();
    let floats = Keys::new(&Float32Array::from(vec![0.5])).unwrap();
    assert!(matches!(floats.add_to_scan(&mut builder), Err(Error::Unordered(_))));
    let scan = builder.finish().unwrap();
    let asked = |array: &dyn Array| Keys::new(array).unwrap().try_probe_scan(&scan);
    assert_eq!(answers(asked(&numbers)), [Some(true); 2]);
    assert_eq!(answers(asked(&texts(&["-7.0", "-7.5"]))), FOUND);
    assert!(matches!(asked(&Date32Array::from(vec![0])), Err(Error::OtherKeys(_))));
}
