//! Row groups, column names and bounds, in files that the parquet crate writes.

use std::fs;
use std::io::Cursor;
use std::sync::Arc;

use cribble::Filter;
use cribble_interop::parquet::Table;
use cribble_interop::{Error, Found, Matches, Search, Status, walk};
use parquet::data_type::{
    ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// A file of one optional column. A row group with no values has three nulls.
fn file<T: DataType>(field: &str, groups: &[Vec<T::T>], with: WriterPropertiesBuilder) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ optional {field}; }}")).unwrap();
    let mut writer = SerializedFileWriter::new(vec![], schema.into(), with.build().into()).unwrap();
    for values in groups {
        let mut group = writer.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        let levels = if values.is_empty() { vec![0; 3] } else { vec![1; values.len()] };
        column.typed::<T>().write_batch(values, Some(&levels), None).unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    writer.into_inner().unwrap()
}

fn bare() -> WriterPropertiesBuilder {
    WriterProperties::builder()
}

fn search(file: &[u8], keys: &[&str]) -> Matches {
    run(Search::new(keys.iter().map(|&key| key.into()).collect()), file)
}

fn run(search: Search, file: &[u8]) -> Matches {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("t.parquet"), file).unwrap();
    let (_, Ok(Found::Table(table))) = walk([&folder]).next().unwrap().open() else { panic!() };
    search.run(table).unwrap()
}

#[test]
fn a_row_group_without_values_holds_no_key() {
    for groups in [vec![], vec![vec![]], vec![vec![], vec![]]] {
        let bytes = file::<DoubleType>("double v", &groups, bare());
        let mut table = Table::read(Cursor::new(&bytes)).unwrap();
        let column = table.column("v").unwrap();
        assert!(!column.contains_text(b"1").unwrap() && !column.contains_text(b"NaN").unwrap());
        assert_eq!((column.expected_fpr(), column.size_in_bytes()), (0.0, 0));
        assert_eq!(table.report(None).unwrap().status, Status::Empty);
        assert_eq!(search(&bytes, &["1", "NaN"]).keys, []);
    }
    let bytes = file::<Int32Type>("int32 v", &[vec![], vec![1]], bare());
    let column = Table::read(Cursor::new(bytes)).unwrap().column("v").unwrap();
    assert_eq!(Vec::from_iter(column.row_groups().map(|filter| filter.is_some())), [true, false]);
}

#[test]
fn a_filter_offset_of_zero_means_none() {
    // Two columns of one value each, whose filters are both at offset 0.
    let schema = b"\x29\x3c\x48\x01m\x15\x04\0\x15\x02\x38\x01a\0\x15\x02\x38\x01b\0";
    let chunks = b"\x3c\x56\x02\x96\0\0\0".repeat(2);
    let metadata = [&schema[..], b"\x29\x1c\x19\x2c", &chunks, b"\0\0"].concat();
    let bytes = [b"PAR1", &metadata[..], &(metadata.len() as u32).to_le_bytes(), b"PAR1"].concat();
    let mut table = Table::read(Cursor::new(bytes)).unwrap();
    assert_eq!(table.report(None).unwrap().status, Status::NoFilter);
    assert!(table.column("b").unwrap().contains_text(b"5").unwrap());
}

#[test]
fn the_rate_of_a_whole_file_is_reported_beside_that_of_a_row_group() {
    let groups: Vec<Vec<i32>> = (0..100).map(|g| (0..200).map(|i| 200 * g + i).collect()).collect();
    let with = bare().set_bloom_filter_max_ndv(200).set_bloom_filter_fpp(0.02);
    let mut table = Table::read(Cursor::new(file::<Int32Type>("int32 v", &groups, with))).unwrap();
    let (filter, column) = (&table.report(None).unwrap().filters[0], table.column("v").unwrap());
    let passed = (1..=2000).filter(|i: &i32| column.contains(&(-i).to_le_bytes())).count();
    assert!(filter.fpr.unwrap() < 0.02 && filter.file_fpr.unwrap() > 0.5, "{filter:?}");
    assert!((passed as f64 / 2000.0 - filter.file_fpr.unwrap()).abs() < 0.05, "{passed}");
}

#[test]
fn a_top_level_name_wins_and_quotes_pick_the_nested() {
    let fields = "required group a { required int32 b; required int32 c.d; required group c { \
                  required int32 d; } } required int64 a.b;";
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let writer = SerializedFileWriter::new(vec![], schema, Default::default()).unwrap();
    let mut table = Table::read(Cursor::new(writer.into_inner().unwrap())).unwrap();
    assert!(table.column_names().eq([r#""a"."b""#, "a.c.d", "a.c.d", "a.b"]));
    for (name, length, noted) in [
        ("a.b", 8, true),
        (r#""a.b""#, 8, false),
        (r#""a"."b""#, 4, false),
        (r#"a."b""#, 4, false),
        (r#"a."c.d""#, 4, false),
    ] {
        let column = table.column(name).unwrap();
        assert_eq!((column.key_length(), column.note().is_some()), (Some(length), noted), "{name}");
    }
    assert!(table.report(Some("a.b")).unwrap().note.unwrap().contains(r#""a"."b""#));
    for (name, cause) in [("a.c.d", r#""a"."c"."d""#), ("b", "no column"), ("\"a", "no column")] {
        assert!(matches!(table.column(name), Err(Error::BadInput(why)) if why.contains(cause)));
    }
}

#[test]
fn bounds_rule_out_only_in_the_order_of_the_type() {
    let signed = file::<Int32Type>("int32 v", &[vec![-5, 5], vec![100]], bare());
    assert_eq!(search(&signed, &["-6", "-5", "0", "5", "6", "100", "101"]).keys, [1, 2, 3, 5]);
    let unsigned = file::<Int32Type>("int32 v (UINT_32)", &[vec![5, -2]], bare());
    assert_eq!(search(&unsigned, &["4", "5", "4294967294", "4294967295"]).keys, [1, 2]);
    let floats = file::<DoubleType>("double v", &[vec![0.0, f64::NAN, 2.0]], bare());
    assert_eq!(search(&floats, &["-1", "-0", "NaN", "2", "3"]).keys, [1, 2, 3]);

    let long = "é".repeat(200);
    let text =
        file::<ByteArrayType>("binary v (STRING)", &[vec!["b".into(), long[..].into()]], bare());
    assert_eq!(search(&text, &["a", "b", "z", &long, "ü"]).keys, [1, 2, 3]);
    let decimal = "fixed_len_byte_array(1) v (DECIMAL(2,0))";
    let decimals = file::<FixedLenByteArrayType>(decimal, &[vec![vec![1].into()]], bare());
    assert_eq!(search(&decimals, &["-1", "1", "2"]).keys, [0, 1, 2]);

    let found = search(&signed, &["7", "seven"]);
    assert_eq!(found.keys, [1]);
    assert!(found.misfit.unwrap().to_string().contains("\"seven\" does not fit"));
}

#[test]
fn a_value_that_a_narrower_type_cannot_hold_is_simply_not_there() {
    let ints = |field| file::<Int32Type>(field, &[vec![0, 7]], bare());
    let stamps = file::<Int64Type>("int64 v (TIMESTAMP_MILLIS)", &[vec![0, 7]], bare());
    for (file, held, unheld) in [
        (ints("int32 v"), "7.0", &["4294967303", "6.5", "1e30", "NaN"][..]),
        (ints("int32 v (UINT_8)"), "+7", &["-1", "263"]),
        (ints("int32 v (DECIMAL(4,2))"), "0.070", &["0.069", "1e20"]),
        (ints("int32 v (DATE)"), "1970-01-08 00:00:00", &["1970-01-02 10:00:00"]),
        (stamps, "1970-01-01 02:00:00.007+02", &["1970-01-01T00:00:00.0065Z"]),
        (file::<FloatType>("float v", &[vec![0.0, f32::INFINITY]], bare()), "0", &["1e50"]),
    ] {
        let found = search(&file, &[&[held], unheld].concat());
        assert!(found.keys == [0] && found.misfit.is_none(), "{held}: {found:?}");
    }
}

#[test]
fn a_string_is_found_as_the_uuid_or_the_number_that_it_spells() {
    let (lower, upper) =
        ("0f8fad5b-d9cb-469f-a165-70867728950e", "0F8FAD5B-D9CB-469F-A165-70867728950E");
    let one =
        |field, value: &[u8]| file::<ByteArrayType>(field, &[vec![value.to_vec().into()]], bare());
    let ids =
        [lower, upper, "0F8FAD5BD9CB469FA16570867728950E", "1f8fad5bd9cb469fa16570867728950e"];
    for stored in [lower, upper] {
        assert_eq!(search(&one("binary v (STRING)", stored.as_bytes()), &ids).keys, [0, 1, 2]);
    }
    assert_eq!(search(&one("binary v", &hex::decode(ids[2]).unwrap()), &ids).keys, [0, 1, 2]);
    let numbers = ["1001", "1001.0", "+1001", "1.001e3", "1001.5"];
    assert_eq!(search(&one("binary v (STRING)", b"1001"), &numbers).keys, [0, 1, 2, 3]);
}

#[test]
fn a_key_fits_if_either_of_its_spellings_does() {
    let file = file::<Int32Type>("int32 v", &[vec![7]], bare());
    let found = |keys: &[&str]| {
        let search = Search::new(keys.iter().map(|&key| key.into()).collect());
        let found = run(search.with_spellings(|key| Some(key[1..].into())), &file);
        (found.keys, found.misfit.is_some())
    };
    assert_eq!(found(&["8", "=8", "=7", "7"]), (vec![2, 3], false));
    assert_eq!(found(&["8", "=x"]), (vec![1], true));
}

#[test]
fn lists_and_maps_go_by_their_own_names() {
    let fields = "
        optional group tags (LIST) { repeated group list { optional int32 element; } }
        optional group old (LIST) { repeated int64 array; }
        optional group grid (LIST) { repeated group bag {
            optional group item (LIST) { repeated group list { optional int96 item; } } } }
        optional group items (LIST) { repeated group list {
            optional group element { optional int32 sku; optional int64 price; } } }
        optional group pairs (LIST) { repeated group array { optional int64 only; } }
        optional group m (MAP) { repeated group key_value (MAP_KEY_VALUE) {
            required int32 key; optional int64 value; } }";
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let writer = SerializedFileWriter::new(vec![], schema, Default::default()).unwrap();
    let mut table = Table::read(Cursor::new(writer.into_inner().unwrap())).unwrap();
    let names = "tags tags.list.element old grid items.sku items.price pairs.only m.key m.value";
    let lengths = names.split(' ').map(|name| table.column(name).unwrap().key_length().unwrap());
    assert_eq!(Vec::from_iter(lengths), [4, 4, 8, 12, 4, 8, 8, 4, 8]);
    assert!(table.column("items").is_err());
}
