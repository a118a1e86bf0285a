//! Text finds the value that the parquet crate's writer put into a filter, type by type.

mod common;

use std::fs::File;
use std::io::Cursor;
use std::sync::Arc;

use cribble_interop::parquet::{Column, Table};
use cribble_interop::{Error, Search, Status};
use parquet::data_type::{
    ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
    Int96Type,
};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// A file of one row, with this value in every column. Only `v` has a filter.
fn file<T: DataType>(fields: &str, value: T::T) -> Table<Cursor<Vec<u8>>> {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let properties = WriterProperties::builder().set_column_bloom_filter_enabled("v".into(), true);
    let mut writer = SerializedFileWriter::new(vec![], schema, properties.build().into()).unwrap();
    let (mut group, values) = (writer.next_row_group().unwrap(), [value]);
    while let Some(mut column) = group.next_column().unwrap() {
        column.typed::<T>().write_batch(&values, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    Table::read(Cursor::new(writer.into_inner().unwrap())).unwrap()
}

/// Checks text that means the value, text that means another, and text that is refused.
#[track_caller]
fn check<T: DataType>(field: &str, value: T::T, same: &[&str], other: &[&str], bad: &[&str]) {
    let column: Column = file::<T>(&format!("required {field};"), value).column("v").unwrap();
    for (texts, expected) in [(same, Some(true)), (other, Some(false)), (bad, None)] {
        for text in texts {
            let answer = column.contains_text(text.as_bytes());
            assert_eq!(answer.as_ref().ok().copied(), expected, "{field}: {text:?}: {answer:?}");
        }
    }
}

#[test]
fn integers() {
    check::<Int32Type>("int32 v", -7, &["-7", " -07 "], &["7"], &["", "7.5", "2147483648"]);
    let same = ["1200.0", "1200.", "+1200", "1.2e3", "12E+2", "120000e-2"];
    let bad = ["1200.01", "12e-1", "1e10", "1e9999999999", "1e", "e3", "1_200", "NaN"];
    check::<Int32Type>("int32 v", 1200, &same, &["0.0", "-0", "0e99"], &bad);
    // As a double, this is equal to its neighbours too.
    let same = ["9007199254740993.0", "9.007199254740992e15"];
    check::<Int64Type>("int64 v", (1 << 53) + 1, &same, &["9007199254740992.0"], &[]);
    check::<Int32Type>("int32 v (INT_8)", -128, &["-128"], &["127"], &["128", "-129"]);
    check::<Int32Type>("int32 v (INTEGER(32,false))", -1, &["4294967295"], &["0"], &["-1"]);
    check::<Int64Type>("int64 v", 1 << 40, &["1099511627776"], &["0"], &["0x1"]);
    check::<Int64Type>("int64 v (UINT_64)", -1, &["18446744073709551615"], &["1"], &["-1"]);
}

#[test]
fn floats() {
    check::<FloatType>("float v", 0.1, &["0.1", "1e-1", "NaN"], &["0.2", "inf"], &["0,1"]);
    let zeros = ["0", "-0", "0.0", "-0.0", "0e999"];
    for zero in [0.0, -0.0] {
        check::<DoubleType>("double v", zero, &zeros, &["1e-300"], &["", "1e-400"]);
        check::<FloatType>("float v", zero as f32, &zeros, &["1e-40"], &["1e-50"]);
    }
    let same = ["inf", "Infinity", "+inf"];
    check::<FloatType>("float v", f32::INFINITY, &same, &["-Infinity", "0"], &["1e50"]);
    check::<DoubleType>("double v", f64::INFINITY, &same, &["1e50"], &["1e400", "-1e400"]);
}

#[test]
fn decimals() {
    let bad = ["-19.901", "1e-3", "--1", ".", "-", ".-5", "99999999999"];
    check::<Int32Type>(
        "int32 v (DECIMAL(9,2))",
        -1990,
        &["-19.9", "-199E-1", "-19.899999999999999"],
        &["-1990"],
        &bad,
    );
    check::<Int64Type>("int64 v (DECIMAL(18,3))", -500, &["-.5", "-0.5"], &["0.5", "5."], &[]);
    let fixed = "fixed_len_byte_array(3) v (DECIMAL(6,1))";
    let value = vec![0xFF, 0xFE, 0xFF].into();
    check::<FixedLenByteArrayType>(fixed, value, &["-25.7"], &["25.7"], &["838860.8"]);
    // 2^200, which no machine integer holds.
    let wide = "fixed_len_byte_array(32) v (DECIMAL(76,40))";
    let value = [&[0; 6][..], &[1], &[0; 25]].concat().into();
    let same = ["160693804425899027554.1962092341162602522202993782792835301376"];
    check::<FixedLenByteArrayType>(wide, value, &same, &["0E-40", "1E-40"], &["1E-41", "1e37"]);
    check::<ByteArrayType>("binary v (DECIMAL(6,1))", vec![1].into(), &[], &[], &["0.1"]);
}

#[test]
fn dates_and_times() {
    check::<Int32Type>("int32 v (DATE)", 19782, &["2024-02-29"], &["1969-12-31"], &["20240229"]);
    let time = "int32 v (TIME(MILLIS,true))";
    check::<Int32Type>(time, 3_723_500, &["01:02:03.5"], &["01:02:03"], &["01:02:03.5001"]);

    let utc = ["2024-02-29T12:00:00.25Z", "2024-02-29 13:00:00.25+01:00"];
    let local = ["2024-02-29T12:00:00.25", "2024-02-29 12:00:00.250"];
    let millis = 1_709_208_000_250;
    let other = ["2024-02-29T12:00:00Z"];
    check::<Int64Type>("int64 v (TIMESTAMP(MILLIS,true))", millis, &utc, &other, &local);
    check::<Int64Type>("int64 v (TIMESTAMP_MICROS)", millis * 1000, &utc, &other, &["17"]);
    check::<Int64Type>("int64 v (TIMESTAMP(NANOS,false))", millis * 1_000_000, &local, &[], &utc);
    let nanos = 43_200_250_000_000u64;
    let value = vec![nanos as u32, (nanos >> 32) as u32, 2_460_370].into();
    check::<Int96Type>("int96 v", value, &[utc, local].concat(), &other, &["17"]);
}

#[test]
fn dates_and_times_as_databases_print_them() {
    let same = [
        "2024-02-29 12:00:00+00",
        "2024-02-29 14:00:00+02",
        "2024-02-29 06:30:00.000000-0530",
        "2024-02-29 17:53:28+05:53:28",
        "2024-02-29 12:00:00.000000Z",
        "2024-02-29 12:00:00 UTC",
        "2024-02-29T12:00Z",
    ];
    let bad = ["2024-02-29 12:00:00+1", "2024-02-29 12:00:00 CET", "2024-02-29", "24-02-29 12:00Z"];
    let utc = "int64 v (TIMESTAMP(MILLIS,true))";
    check::<Int64Type>(utc, 1_709_208_000_000, &same, &["2024-02-29 12:00:00+02"], &bad);

    let midnight = ["2024-02-29", "2024-02-29 00:00:00", "2024-02-28 24:00:00"];
    check::<Int64Type>("int64 v (TIMESTAMP(MILLIS,false))", 1_709_164_800_000, &midnight, &[], &[]);
    check::<Int32Type>("int32 v (DATE)", 19782, &midnight, &[], &["2024-02-29 00:00:01"]);
    let ides = ["0044-03-15 BC", "0044-03-15 (BC)", "-0043-03-15"];
    check::<Int32Type>("int32 v (DATE)", -735_160, &ides, &["0044-03-15"], &["2023-02-29"]);

    // A second before 1970, counted forward from a midnight and back from one.
    for (nanos, day) in [(86_399_000_000_000, 2_440_587), (-1_000_000_000i64, 2_440_588)] {
        let value = vec![nanos as u32, (nanos >> 32) as u32, day].into();
        check::<Int96Type>("int96 v", value, &["1969-12-31 23:59:59"], &["1970-01-01"], &[]);
    }
}

#[test]
fn every_value_that_duckdb_prints_is_found() {
    let folder = common::fixtures().join("folders/duckdb");
    let mut table = Table::read(File::open(folder.join("types.parquet")).unwrap()).unwrap();
    for row in common::rows(&folder.join("types.tsv")) {
        let answer = table.column(&row[0]).unwrap().contains_text(row[1].as_bytes());
        assert!(matches!(answer, Ok(true)), "{row:?}: {answer:?}");
        let search = Search::new(vec![row[1].clone().into()]).with_column(&row[0]);
        let file = common::table_at(folder.join("types.parquet"));
        assert_eq!(search.run(file).unwrap().keys, [0], "{row:?}");
    }
}

#[test]
fn bytes() {
    let value = || b"a\xff".to_vec();
    check::<ByteArrayType>("binary v", value().into(), &[r"a\xFF", r"\x61ff"], &["61ff"], &[]);
    check::<FixedLenByteArrayType>(
        "fixed_len_byte_array(2) v",
        value().into(),
        &["61FF"],
        &[],
        &[],
    );
    check::<ByteArrayType>("binary v (STRING)", "a".into(), &["a"], &[r"\x61"], &[]);
    check::<ByteArrayType>("binary v (STRING)", " é".into(), &[" é"], &["é", ""], &[]);
    let fixed = "fixed_len_byte_array(2) v";
    check::<FixedLenByteArrayType>(fixed, b"ab".to_vec().into(), &["ab"], &["ba"], &["abc"]);
    let same = ["00010203-0405-0607-0809-0a0b0c0d0e0f", "000102030405060708090A0B0C0D0E0F"];
    let value = Vec::from_iter(0..16).into();
    let uuid = "fixed_len_byte_array(16) v (UUID)";
    check::<FixedLenByteArrayType>(uuid, value, &same, &[], &["sixteen letters!"]);
}

#[test]
fn columns_are_picked_by_their_whole_path() {
    let mut table =
        file::<Int32Type>("required group g { required int32 v; } required int32 v;", 1);
    assert!(table.column("g.v").unwrap().contains_text(b"2").unwrap());
    assert!(!table.column("v").unwrap().contains_text(b"2").unwrap());
    assert!(matches!(table.column("V"), Err(Error::BadInput(why)) if why.contains("\"g.v\"")));
    assert_eq!(table.report(None).unwrap().status, Status::Ok);
    assert_eq!(table.report(Some("g.v")).unwrap().status, Status::NoFilter);
}
