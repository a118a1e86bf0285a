//! Keys that are numbers, times or UUIDs, and filters that know it.

use cribble::{AnyFilter, HashFilter, KeyColumn, KeyHash, Kinds, ScanSpec, Spec};
use cribble_keys::hash;
use cribble_keys::parse::DAY;

use crate::common::Folder;

const UUID: &str = "abababab-abab-abab-abab-abababababab";
const MARCH_4: i128 = 20_516 * DAY;

/// As Arrow and Python build it.
fn built(columns: &[KeyColumn], keys: &[KeyHash]) -> Vec<u8> {
    let mut builder = Spec::for_fpr(1e-6).unwrap().builder();
    builder.describe(columns).unwrap();
    builder.extend(keys.iter().copied());
    builder.finish().unwrap().as_bytes().into()
}

fn holding(kinds: Kinds, keys: &[KeyHash]) -> Folder {
    let folder = Folder::new();
    folder.write("filter", built(&[KeyColumn::new("", kinds)], keys));
    folder
}

#[test]
fn a_value_is_one_key_in_any_spelling_and_the_file_is_the_librarys() {
    let (number, uuid) = (KeyHash::of_u64, format!("{UUID}\n{}\n", UUID.to_uppercase()));
    let morning = hash::nanoseconds(MARCH_4 + DAY / 3);
    for (of, kinds, key, spellings, other) in [
        (
            "number",
            Kinds::NUMBER,
            number(1001),
            "1001\n1001.0\n+1001\n1.001e3\n=\"1001\"\n",
            "1002",
        ),
        ("number", Kinds::NUMBER, number(123_456_790), "123456790.0\n", "123456791"),
        ("number", Kinds::NUMBER, hash::float(-2.5), "-2.50\n", "2.5"),
        ("float", Kinds::NUMBER, hash::float(0.1), "0.1\n1e-1\n", "0.2"),
        ("decimal", Kinds::NUMBER, hash::decimal(1, 1), "0.10\n", "0.2"),
        (
            "date",
            Kinds::INSTANT,
            hash::nanoseconds(MARCH_4),
            "2026-03-04\n2026-03-04 00:00\n",
            "2026-03-05",
        ),
        (
            "timestamp",
            Kinds::INSTANT,
            morning,
            "2026-03-04 10:00:00+02\n2026-03-04T08:00Z\n",
            "2026-03-04 10:00",
        ),
        ("time", Kinds::DURATION, hash::nanoseconds(DAY / 2), "12:00\n12h\n", "12:00:01"),
        ("uuid", Kinds::UUID, KeyHash::of(&[0xAB; 16]), &uuid, &UUID.replace('a', "c")),
        ("text", Kinds::TEXT, KeyHash::of(b"1001.0"), "1001.0\n", "1001"),
    ] {
        let folder = holding(kinds, &[key]);
        for options in [String::new(), format!("--type {of}")] {
            assert_eq!(folder.passed(format!("{spellings}{other}\n"), &options), spellings);
        }
        folder.write("keys", spellings);
        folder.text(&format!("build keys -o new --fpr 1e-6 --type {of}"));
        assert!(folder.read("new") == folder.read("filter"), "{spellings}");
    }
}

#[test]
fn a_fraction_is_stored_as_each_value_that_prints_so() {
    let folder = Folder::new();
    folder.write("keys", "19.99\n");
    folder.text("build keys -o filter --type number --fpr 1e-6");
    let filter = AnyFilter::open(folder.read("filter")).unwrap();
    let keys = [hash::decimal(1999, 2), hash::float(19.99), hash::float(19.99f32.into())];
    assert!(keys.iter().all(|&key| filter.contains_hash(key)));
}

#[test]
fn what_is_no_value_of_the_kind_is_an_error() {
    for (kinds, asked, options, message) in [
        (
            Kinds::NUMBER,
            "1\n1,234\n",
            "",
            "line 2: the filter holds numbers, and the text \"1,234\"",
        ),
        (Kinds::INSTANT, "1772582400\n", "", "line 1: the filter holds dates or timestamps"),
        (Kinds::INSTANT, "3/4/2026\n", "", "--date-format"),
        (Kinds::UUID, "abab\n", "", "is not a UUID"),
        (Kinds::INSTANT, "1\n", "--type number", "dates or timestamps, and was asked for numbers"),
        (Kinds::TEXT, "1\n", "--type number", "holds text, and was asked for numbers"),
        (Kinds::NUMBER, "1\n", "--date-format %s", "holds numbers, and was asked for dates"),
    ] {
        let folder = holding(kinds, &[KeyHash::of_u64(1)]);
        folder.write("asked", asked);
        folder.fails(&format!("query filter asked {options}"), message);
        assert_eq!(folder.passed("0100000000000000\n", "--hex --count"), "1\n");
    }
    let folder = Folder::new();
    for (keys, options, message) in [
        ("2026-03-04\n3/4/2026\n", "--type date", "keys, line 2: \"3/4/2026\" is not a date"),
        ("3/4/26\n", "--type date --date-format %m/%d/%Y", "of the form \"%m/%d/%Y\""),
        ("2026-03-04 10:00\n", "--type date", "--type timestamp"),
        ("3/4/2026\n", "--date-format %m/%d/%Y", "needs --type date"),
        ("id\n1\n", "--type number --field 1", "--header"),
        ("inf\n", "--type decimal", "at most 76 digits"),
        ("1\n2.5\n", "--type number --scan scan:bits=17", "line 2: keys in order are whole"),
    ] {
        folder.write("keys", keys);
        folder.fails(&format!("build keys -o filter {options}"), message);
    }
}

#[test]
fn a_filter_of_several_kinds_is_asked_for_each() {
    let folder = holding(Kinds::TEXT | Kinds::NUMBER, &[KeyHash::of(b"a"), KeyHash::of_u64(7)]);
    assert_eq!(folder.passed("a\nb\n7\n8\n", ""), "a\n7\n");
}

#[test]
fn keys_of_several_columns_are_not_asked_by_one() {
    let (folder, one) = (Folder::new(), KeyHash::of_u64(1));
    let columns = ["a", "b"].map(|name| KeyColumn::new(name, Kinds::NUMBER));
    folder.write("filter", built(&columns, &[hash::pair(one, one)]));
    folder.fails("query filter", r#"the columns ["a", "b"], and it was asked with one column"#);
    assert_eq!(folder.passed(hex::encode(one.to_raw().to_le_bytes()).repeat(2), "--hex -c"), "1\n");
}

#[test]
fn a_filter_that_describes_nothing_is_asked_for_the_bytes_as_written() {
    let (folder, keys) = (Folder::new(), [KeyHash::of(b"2026-03-04"), KeyHash::of_u64(7)]);
    folder.write("filter", Spec::for_fpr(1e-6).unwrap().build(&keys).unwrap().as_bytes());
    assert_eq!(folder.passed(b"7\n3/4/2026\n\xff\n2026-03-04\n2026-03-04 \n", ""), "2026-03-04\n");
    assert!(folder.notes("query filter asked").contains("spaces around a key are part of it"));
    assert_eq!(folder.passed("7\n", "--type number"), "7\n");
    assert_eq!(folder.passed("a,b\n1,\n", "--field b --absent"), "a,b\n");
}

#[test]
fn values_keep_their_order_in_scan_filters_and_range_partitions() {
    let folder = Folder::new();
    folder.write("keys", "9\n-2\n1000.0\n");
    for options in ["--fpr 1e-6 --partition range", "--scan scan:fpr=1e-6"] {
        folder.text(&format!("build keys -o filter --type number {options}"));
        assert_eq!(folder.passed("1e3\n10\n-2\n2.5\n", ""), "1e3\n-2\n");
    }
    let mut builder = ScanSpec::with_fpr(1e-6).unwrap().builder();
    [9i64, -2, 1000].iter().for_each(|key| builder.add(&key.to_be_bytes()));
    builder.describe(&[KeyColumn::new("", Kinds::NUMBER)]).unwrap();
    assert!(folder.read("filter") == builder.finish().unwrap().as_bytes());
    let maybe = "8\t10\n-3\t3\n\t-1\n999\t\n";
    assert_eq!(folder.passed(format!("{maybe}-1\t8\n10\t20\n"), "--ranges"), maybe);

    folder.write("keys", "2026-03-04 10:00\n");
    folder.text("build keys -o filter --type timestamp --scan scan:fpr=1e-6,step=3600000000000");
    let ranges = "2026-03-04\t2026-03-05\n2026-03-04 11:00\t2026-03-05\n";
    assert_eq!(folder.passed(ranges, "--ranges"), "2026-03-04\t2026-03-05\n");
}
