//! Keys that an editor or a spreadsheet saved another way.

use crate::common::Folder;

fn table(field: &str) -> String {
    format!("n,id\n0,\"{}\"\n", field.replace('"', "\"\""))
}

fn finds(stored: &str, asked: &str, options: &str) -> bool {
    let folder = Folder::new();
    folder.write("keys", stored);
    folder.text(&format!("build keys -o filter --fpr 1e-6 {options}"));
    let read = options.replace("--partition range", "");
    folder.passed(asked, &format!("--count {read}")) == "1\n"
}

#[test]
fn a_field_is_found_however_either_side_was_saved() {
    for (clean, saved) in [
        ("1001", " 1001\u{a0}"),
        ("00123", "=\"00123\""),
        ("1001", "1001.0"),
        ("1001", "1.001E+03"),
        ("1001", "1,001"),
        ("-1234.5", "-1.234,50"),
        ("1234.5", "1\u{a0}234,5"),
        ("7000", "7\u{202f}000"),
        ("O'Neil - 7", "O\u{2019}Neil \u{2013} \u{ff17}"),
        ("2026-03-04T08:00:00Z", "2026-03-04 10:00:00.000+02"),
        ("12.50", "12,5"),
        ("12", "$12"),
        ("-1234.5", "-1.234,50 €"),
        ("-20.25", "(20.25)"),
        ("-20", "20-"),
        ("café au lait", "cafe\u{301}\u{a0}au lait"),
        ("2026-03-04", "2026-03-04 "),
    ] {
        let (clean, saved) = (table(clean), table(saved));
        for options in ["--field id", "--field id --partition range"] {
            assert!(finds(&clean, &saved, options) && finds(&saved, &clean, options), "{saved}");
        }
        assert!(!finds(&clean, &saved, "--field id --type text"), "{saved}");
    }
}

#[test]
fn keys_that_only_look_alike_stay_apart() {
    for (one, other) in
        [("007", "7"), ("12e4", "120000"), ("192.168.100.200", "192168100200"), ("a", "A")]
    {
        assert!(!finds(&table(one), &table(other), "--field id"), "{one}");
    }
    assert!(!finds("1.10\n", "1.1\n", ""));
}

#[test]
fn a_line_is_found_with_spaces_around_it() {
    assert!(finds("apple\n", "\tapple \n", "") && finds("apple \n", "apple\n", ""));
    assert!(finds("apple \n", "apple \n", "") && finds(" \n", " \n", ""));
}

#[test]
fn an_engines_table_is_asked_for_both_spellings() {
    let folder = Folder::new();
    folder.table("folders/rocksdb/000012.sst", "filter");
    let saved = table("=\"user0007\"");
    assert_eq!(folder.passed(&saved, "--field id"), saved);
    folder.fails("query filter asked --type number", "for cribble's own filters");
}

#[test]
fn a_date_in_another_spelling_is_never_just_missed() {
    let folder = Folder::with_filter("2026-03-04\n2026-12-31\n");
    for date in ["3/4/2026", "4 Mar 2026", "March 4, 2026", "46085", "2026-03-04 00:00:00"] {
        folder.write("asked", format!("2026-03-05\nuser17\n{date}\n"));
        folder.fails("query filter asked", "asked, line 3: the filter holds dates as text");
    }
    assert_eq!(folder.passed("3/4/2026\n4/3/2026\n", "--date-format %m/%d/%Y"), "3/4/2026\n");

    folder.write("local", "day\n31.12.2026\n04.03.2026\n");
    folder.fails("build local -o filter --field day", "local, line 2: the keys are dates");
    folder.text("build local -o filter --field day --type date --date-format %d.%m.%Y");
    assert_eq!(folder.text("query filter keys --count"), "2\n");
}
