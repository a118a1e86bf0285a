//! Every type and layout against the bytes that `cribble_keys::hash` documents.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, i256};
use arrow_schema::{ArrowError, DataType, Field};
use cribble::{Filter, HashFilter, KeyColumn, KeyHash, Kinds, MutableBloom, Spec};
use cribble_arrow::{Error, Keys, build, contains, key};

/// More than two chunks, and no multiple of 8.
const ROWS: usize = 4999;

fn spec(text: &str) -> Spec {
    text.parse().unwrap()
}

fn hashes(array: &dyn Array) -> Vec<KeyHash> {
    let mut all = Vec::new();
    Keys::new(array).unwrap().for_each_batch(|hashes| all.extend(hashes));
    all
}

/// The array, and slices of it, must have these keys, and answer as single probes of them do.
#[track_caller]
fn check(array: &dyn Array, expected: &[Option<KeyHash>]) {
    let (name, len) = (array.data_type(), expected.len());
    let members: Vec<_> = expected.iter().step_by(2).flatten().copied().collect();
    let filter = spec("blocked:fpr=1%").build(&members).unwrap();
    for rows in [0..len, len / 3..len, len / 2..(len / 2 + 3).min(len), len..len] {
        let (array, expected) = (array.slice(rows.start, rows.len()), &expected[rows]);
        assert!(hashes(&array).iter().eq(expected.iter().flatten()), "{name}");
        let answers = expected.iter().map(|hash| hash.map(|hash| filter.contains_hash(hash)));
        let mask = contains(&filter, &array).unwrap();
        assert!(mask.iter().eq(answers.clone()), "{name}");
        assert!(mask.values().iter().eq(answers.map(Option::unwrap_or_default)), "{name}");
    }
}

/// Numbers below 101, with a null now and then.
fn rows() -> impl Iterator<Item = Option<i64>> + Clone {
    (0..ROWS as i64).map(|row| (row % 11 != 3).then_some(row * 7 % 101))
}

fn column<T: ArrowPrimitiveType>(value: impl Fn(i64) -> T::Native) -> PrimitiveArray<T> {
    rows().map(|row| row.map(&value)).collect()
}

fn integers(value: impl Fn(i64) -> i64) -> Vec<Option<KeyHash>> {
    rows().map(|row| row.map(|row| KeyHash::of(&value(row).to_le_bytes()))).collect()
}

fn decimals<T: DecimalType>(scale: i8, value: impl Fn(i64) -> T::Native) -> PrimitiveArray<T> {
    column::<T>(value).with_precision_and_scale(T::MAX_PRECISION, scale).unwrap()
}

#[test]
fn a_whole_number_is_one_key_in_every_type() {
    let signed = integers(|n| n - 50);
    let half = <Float16Type as ArrowPrimitiveType>::Native::from_f64;
    for array in [
        &column::<Int8Type>(|n| n as i8 - 50) as &dyn Array,
        &column::<Int16Type>(|n| n as i16 - 50),
        &column::<Int32Type>(|n| n as i32 - 50),
        &column::<Int64Type>(|n| n - 50),
        &column::<Float16Type>(|n| half(n as f64 - 50.0)),
        &column::<Float32Type>(|n| n as f32 - 50.0),
        &column::<Float64Type>(|n| -(50.0 - n as f64)),
        &decimals::<Decimal32Type>(0, |n| n as i32 - 50),
        &decimals::<Decimal64Type>(2, |n| (n - 50) * 100),
        &decimals::<Decimal128Type>(30, |n| i128::from(n - 50) * 10i128.pow(30)),
        &decimals::<Decimal256Type>(70, |n| i256::from(n - 50) * i256::from(10).wrapping_pow(70)),
    ] {
        check(array, &signed);
    }
    check(&decimals::<Decimal32Type>(-3, |n| n as i32), &integers(|n| n * 1000));
    check(&column::<UInt8Type>(|n| !(n as u8)), &integers(|n| 0xFF - n));
    check(&column::<UInt16Type>(|n| !(n as u16)), &integers(|n| 0xFFFF - n));
    check(&column::<UInt32Type>(|n| !(n as u32)), &integers(|n| 0xFFFF_FFFF - n));
    check(&column::<UInt64Type>(|n| !(n as u64)), &integers(|n| !n));
    let odd: BooleanArray = rows().map(|row| row.map(|n| n % 2 == 1)).collect();
    check(&odd, &integers(|n| n % 2));
}

#[test]
fn other_numbers_have_the_documented_bytes() {
    let bits = |value: f64| KeyHash::of(&value.to_le_bytes());
    for value in [0.1, -2.5, 1e300, 5e-324, f64::INFINITY, 2f64.powi(64), -(2f64.powi(63)) * 1.5] {
        assert_eq!(key::float(value), bits(value));
    }
    for nan in [f64::NAN, -f64::NAN, f64::from_bits(u64::MAX)] {
        assert_eq!(key::float(nan), KeyHash::of(&[0, 0, 0, 0, 0, 0, 0xF8, 0x7F]));
    }
    assert_eq!(key::float(2f64.powi(63)), KeyHash::of_u64(1 << 63));
    assert_eq!(key::float(-(2f64.powi(63))), KeyHash::of_u64(1 << 63));
    assert_eq!(key::float(2f64.powi(64) - 2048.0), KeyHash::of_u64(u64::MAX - 2047));

    let written = |c: i256, e: i64| KeyHash::of(&[&c.to_le_bytes()[..], &e.to_le_bytes()].concat());
    let number = |text: &str| text.parse::<i256>().unwrap();
    for (coefficient, scale, expected) in [
        ("18446744073709551615", 0, KeyHash::of_u64(u64::MAX)),
        ("18446744073709551616", 0, bits(2f64.powi(64))),
        ("18446744073709551617", 0, written(number("18446744073709551617"), 0)),
        ("-9223372036854775809", 0, written(number("-9223372036854775809"), 0)),
        ("-375", 3, bits(-0.375)),
        ("1", -22, bits(1e22)),
        ("1", -23, written(1.into(), 23)),
        ("-1990", 2, written((-199).into(), -1)),
        ("1000000000000000055511151231257827021181583404541015625", 55, bits(0.1)),
        ("5", i32::MAX, written(5.into(), -i64::from(i32::MAX))),
        ("50", i32::MIN, written(5.into(), (1 << 31) + 1)),
        ("0", 9, KeyHash::of_u64(0)),
    ] {
        assert_eq!(key::decimal(number(coefficient), scale), expected, "{coefficient}, {scale}");
    }
    assert_eq!(key::decimal(i256::MIN, 0), bits(-(2f64.powi(255))));
    assert_eq!(key::decimal(i256::MAX, 0), written(i256::MAX, 0));

    let cents = hashes(&decimals::<Decimal32Type>(2, |n| n as i32));
    let wide = |n| i128::from(n) * 10i128.pow(30);
    assert_eq!(hashes(&decimals::<Decimal128Type>(32, wide)), cents);
}

#[test]
fn a_time_is_one_key_in_every_unit() {
    const DAY: i64 = 86_400;
    let days = integers(|n| (n - 50) * DAY * 1_000_000_000);
    for array in [
        &column::<Date32Type>(|n| n as i32 - 50) as &dyn Array,
        &column::<Date64Type>(|n| (n - 50) * DAY * 1000),
        &column::<TimestampSecondType>(|n| (n - 50) * DAY).with_timezone("+02:00"),
        &column::<TimestampMillisecondType>(|n| (n - 50) * DAY * 1000),
        &column::<TimestampMicrosecondType>(|n| (n - 50) * DAY * 1_000_000),
        &column::<TimestampNanosecondType>(|n| (n - 50) * DAY * 1_000_000_000),
        &column::<DurationMillisecondType>(|n| (n - 50) * DAY * 1000),
    ] {
        check(array, &days);
    }
    let seconds = integers(|n| n * 1_000_000_000);
    check(&column::<Time32SecondType>(|n| n as i32), &seconds);
    check(&column::<Time32MillisecondType>(|n| n as i32 * 1000), &seconds);
    check(&column::<Time64MicrosecondType>(|n| n * 1_000_000), &seconds);

    // Around the years 2300, 9999 and 1, whose nanoseconds no i64 holds.
    for day in [120_000, 2_932_800, -719_162] {
        let far: Vec<_> =
            rows().map(|row| row.map(|n| key::decimal(((day + n) * DAY).into(), -9))).collect();
        check(&column::<Date32Type>(|n| (day + n) as i32), &far);
        check(&column::<TimestampMicrosecondType>(|n| (day + n) * DAY * 1_000_000), &far);
    }
}

#[test]
fn a_string_is_its_bytes_in_every_layout() {
    // Views hold up to 12 bytes inline.
    let owned: Vec<_> = rows().map(|row| row.map(|n| "é".repeat(n as usize))).collect();
    let texts = || owned.iter().map(Option::as_deref);
    let expected: Vec<_> = texts().map(|text| text.map(|t| KeyHash::of(t.as_bytes()))).collect();
    for array in [
        &StringArray::from_iter(texts()) as &dyn Array,
        &LargeStringArray::from_iter(texts()),
        &StringViewArray::from_iter(texts()),
        &BinaryArray::from_iter(texts()),
        &LargeBinaryArray::from_iter(texts()),
        &BinaryViewArray::from_iter(texts()),
        &DictionaryArray::<Int8Type>::from_iter(texts()),
        &DictionaryArray::<UInt64Type>::from_iter(texts()),
        &RunArray::<Int16Type>::from_iter(texts()),
    ] {
        check(array, &expected);
    }
    let eights = rows().map(|row| row.map(i64::to_le_bytes));
    check(
        &FixedSizeBinaryArray::try_from_sparse_iter_with_size(eights, 8).unwrap(),
        &integers(|n| n),
    );
}

#[test]
fn encodings_take_their_keys_and_nulls_from_their_values() {
    let (values, keys) = (Arc::new(column::<Int64Type>(|n| n)), integers(|n| n));
    // Under a null, an index may point nowhere.
    let valid = |row: usize| !row.is_multiple_of(5);
    let indices = (0..ROWS).map(|row| if valid(row) { row as i32 / 2 } else { -1 }).collect();
    let indices = Int32Array::new(indices, Some((0..ROWS).map(valid).collect()));
    let expected: Vec<_> = (0..ROWS).map(|row| keys[row / 2].filter(|_| valid(row))).collect();
    check(&DictionaryArray::new(indices, values.clone()), &expected);

    let ends = Int64Array::from_iter_values((1..=ROWS as i64).map(|run| 3 * run));
    let expected: Vec<_> = (0..3 * ROWS).map(|row| keys[row / 3]).collect();
    check(&RunArray::try_new(&ends, &*values).unwrap(), &expected);

    let nothing = DictionaryArray::new(Int8Array::new_null(9), new_empty_array(&DataType::Utf8));
    check(&nothing, &[None; 9]);
    check(&NullArray::new(9), &[None; 9]);
}

#[test]
fn several_columns_are_one_key() {
    let nullable = |array: &ArrayRef| Field::new("", array.data_type().clone(), true);
    let record = |columns: Vec<ArrayRef>, nulls| {
        StructArray::new(columns.iter().map(nullable).collect(), columns, nulls)
    };
    let numbers: ArrayRef = Arc::new(column::<Int16Type>(|n| n as i16));
    let names = (0..ROWS).map(|row| (row % 7 != 0).then(|| row.to_string()));
    let columns = vec![numbers.clone(), Arc::new(StringArray::from_iter(names.clone())), numbers];
    let pair = |a: KeyHash, b: KeyHash| {
        KeyHash::of(&[a.to_raw().to_le_bytes(), b.to_raw().to_le_bytes()].concat())
    };
    let mut expected: Vec<_> = (integers(|n| n).into_iter().zip(names))
        .map(|(number, name)| Some(pair(pair(number?, KeyHash::of(name?.as_bytes())), number?)))
        .collect();

    let mut found = Vec::<KeyHash>::new();
    Keys::from_columns(&columns).unwrap().for_each_batch(|hashes| found.extend(hashes));
    assert!(found.iter().eq(expected.iter().flatten()));
    check(&record(columns[..1].to_vec(), None), &integers(|n| n));

    expected[1] = None;
    let whole = record(columns, Some(NullBuffer::from_iter((0..ROWS).map(|row| row != 1))));
    check(&whole, &expected);
    let each = |first| Int32Array::from_iter_values((first..).take(ROWS));
    check(&RunArray::try_new(&each(1), &whole).unwrap(), &expected);
    check(&DictionaryArray::new(each(0), Arc::new(whole)), &expected);
}

#[test]
fn filters_are_those_that_the_library_builds() {
    let array = column::<Int64Type>(|n| n);
    let members: Vec<_> = integers(|n| n).into_iter().flatten().collect();
    let described = [KeyColumn::new("", Kinds::NUMBER | Kinds::NULL)];
    for spec in ["blocked:fpr=1%", "ribbon:fpr=1%,partition=256"].map(spec) {
        let mut builder = spec.builder();
        builder.extend(members.iter().copied());
        builder.describe(&described).unwrap();
        assert_eq!(build(spec, &array).unwrap().as_bytes(), builder.finish().unwrap().as_bytes());
    }
    let mut direct = MutableBloom::new(spec("blocked:fpr=1%"), 200).unwrap();
    let mut filter = direct.clone();
    direct.insert_hashes(&members);
    direct.describe(&described).unwrap();
    Keys::new(&array).unwrap().insert_into(&mut filter).unwrap();
    assert_eq!(filter.freeze().as_bytes(), direct.freeze().as_bytes());

    let empty = build(spec("ribbon:fpr=0.01%"), &Int64Array::new_null(9)).unwrap();
    assert!(empty.key_count() == 0 && !empty.contains(&[0; 8]));
}

#[test]
fn a_filter_of_another_hash_takes_no_keys_and_rules_none_out() {
    let (tagged, array) = (spec("blocked:fpr=1%,hash=7"), Int8Array::from(vec![Some(1), None]));
    let mut mutable = MutableBloom::new(tagged, 10).unwrap();
    assert_eq!(build(tagged, &array).err(), Some(Error::HashTag(7)));
    assert_eq!(Keys::new(&array).unwrap().insert_into(&mut mutable), Err(Error::HashTag(7)));
    for filter in [&tagged.build(&[]).unwrap() as &dyn HashFilter, &mutable] {
        assert_eq!(contains(filter, &array).unwrap(), BooleanArray::from(vec![Some(true), None]));
    }
}

#[test]
fn what_cannot_be_a_key_is_named() {
    let list = DataType::new_list(DataType::Int8, true);
    let encoded = DataType::Dictionary(DataType::Int8.into(), list.clone().into());
    for data_type in [&list, &encoded] {
        let error = Keys::new(&new_null_array(data_type, 3)).unwrap_err();
        assert_eq!(error, Error::UnsupportedType(list.clone()));
        assert!(ArrowError::from(error).to_string().contains("List(Int8)"));
    }
    let columns = [2, 3].map(|len| new_null_array(&DataType::Int8, len));
    assert_eq!(Keys::from_columns(&columns).err(), Some(Error::UnequalLengths(2, 3)));
    assert_eq!(Keys::from_columns(&[]).err(), Some(Error::NoColumns));
    assert_eq!(Keys::new(&StructArray::new_empty_fields(2, None)).err(), Some(Error::NoColumns));
}
