//! Keys from a column of a CSV or TSV file.

use crate::common::{Folder, lines};

const KEYS: &str = "ann\nBob, Jr.\n\"Cy\" C\n";

#[track_caller]
fn assert_same_keys(name: &str, text: impl AsRef<[u8]>, options: &str) {
    let folder = Folder::with_filter(KEYS);
    folder.write(name, &text);
    folder.text(&format!("build {name} -o new --fpr 1e-6 {options}"));
    let text = text.as_ref().escape_ascii();
    assert!(folder.read("new") == folder.read("filter"), "{text} {options}");
}

#[test]
fn how_a_table_was_exported_changes_nothing() {
    let csv = "id,name,note\n1,ann,\"two\nlines\"\n2,\"Bob, Jr.\",\n3,\"\"\"Cy\"\" C\",5\" disk\n";
    let semicolons = "id;name\n1,5;ann\n2,5;Bob, Jr.\n3;\"\"\"Cy\"\" C\"\n";
    let marked = format!("\u{feff}{csv}");
    for text in [
        csv,
        csv.trim_end(),
        &marked,
        &csv.replace('\n', "\r\n"),
        &csv.replace('\n', "\r"),
        &csv.replace("\n2", "\n\n,,\n \n2"),
        &csv.replace("disk", "disk,,"),
        &csv.replace("id,name", "\"id\",\"Name\""),
        &format!("Staff list\n,,\n{csv}"),
        semicolons,
        &format!("sep=;\n{semicolons}"),
        &semicolons.replace(';', "\t"),
        &semicolons.replace(';', "|"),
        "id | name\n1 | ann\n2 | Bob, Jr.\n3 |\"\"\"Cy\"\" C\"\n",
        "name\nann\n\u{feff}\"Bob, Jr.\"\n\"\"\"Cy\"\" C\"\n",
    ] {
        assert_same_keys("t.csv", text, "--field name");
    }
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_same_keys("t.csv", utf16, "--field name");
    assert_same_keys("t.csv", csv, "--field 2 --header");
    assert_same_keys("t.csv", semicolons.replace("name", "2024"), "--field 2024");
    assert_same_keys("t", semicolons.replace(';', ":"), "--field name --delimiter :");
    let bare = "ann\t1\nBob, Jr.\t2\n\"Cy\" C\t3\n";
    assert_same_keys("t.tsv", bare, "--field 1 --no-header --no-quoting");
    assert_same_keys("t", bare, "--field 1 --delimiter tab --no-quoting");

    let folder = Folder::new();
    folder.write("t.csv", "id,key\n1,0x616e6e\n");
    folder.text("build t.csv -o filter --field 2 --hex --fpr 1e-6");
    assert_eq!(folder.passed("ann\nkey\n", ""), "ann\n");
}

#[test]
fn whole_rows_are_printed_under_the_header() {
    let folder = Folder::with_filter(KEYS);
    folder.write("t.csv", "id,name\r\n\"1\n1\",ann\r\n2,dee\r\n3,\"Bob, Jr.\"\r\n");
    let found = "id,name\n\"1\n1\",ann\n3,\"Bob, Jr.\"\n";
    for field in ["name", "2 --header", "2"] {
        assert_eq!(folder.text(&format!("query filter t.csv --field {field}")), found);
        assert_eq!(folder.text(&format!("query filter t.csv --field {field} --count")), "2\n");
    }
    assert_eq!(folder.text("query filter t.csv --field name --absent"), "id,name\n2,dee\n");
    assert_eq!(folder.text("query filter t.csv --field 2 --no-header"), &found[8..]);
    let none = folder.run("query filter t.csv --field id");
    assert_eq!((&none.stdout[..], none.status.code()), (&b"id,name\n"[..], Some(1)));
}

#[test]
fn a_first_row_that_may_hold_a_key_is_never_lost() {
    let folder = Folder::new();
    folder.write("t.csv", "1,a\n2,b\n");
    assert!(folder.notes("build t.csv -o filter --field 1 --fpr 1e-6").contains("--no-header"));
    folder.write("keys", "1\n2\n");
    assert_eq!(folder.text("query filter keys"), "1\n2\n");
    assert_eq!(folder.run("query filter t.csv --field 1 --absent").stdout, b"");
}

#[test]
fn rows_may_straddle_reads() {
    let folder = Folder::with_filter(lines("key", 3000));
    let row = |i: usize| format!("\"{}\",key{i}\n", "\"\"\n".repeat(i % 90 + i / 2999 * 50_000));
    let text = format!("note,key\n{}", (0..3000).map(row).collect::<String>());
    folder.write("t.csv", &text);
    assert!(folder.text("query filter t.csv --field key") == text);
    folder.write("t.csv", format!("{text}short\n"));
    let place = format!("t.csv, line {}: the key is field 2", text.lines().count() + 1);
    folder.fails("build t.csv -o new --field key", &place);
}

#[test]
fn a_table_that_could_be_misread_is_refused() {
    let folder = Folder::new();
    let endless = format!("a\n\"{}", "x\n".repeat(600_000));
    for (text, field, message) in [
        ("id;name\n1;a\n", "key", "no column is \"key\"; the first row has \"id\", \"name\""),
        ("id,name\n1,a\n", "3", "no column is \"3\""),
        ("id,name\n1,a\n", "0", "from 1"),
        ("id,name\n1,a\n", "id --no-header", "one of their numbers"),
        ("a,b,a\n1,2,3\n", "a", "line 1: columns 1 and 3 are both named"),
        ("1;a\n2;b\n", "1", "line 1: ';' may be what parts the fields"),
        ("a,b\n1,2\nx, y,3\n", "b", "line 3: the row has 3 fields, and the header 2"),
        ("a,b\n1,\"2\n3,4\n", "a", "line 2: a quote is not closed"),
        ("a,b\n1,\"2\n3,\"4\"\n", "a", "line 2: a field goes on after its closing quote"),
        ("a,b\n\"x\\\"y\",1\n", "a", "--no-quoting"),
        ("a, b\n1, \"x\"\n", "b", "line 2: a quoted field has spaces"),
        (&endless, "a", "line 2: a quote is not closed"),
        ("a,b\n", "a --delimiter ab", "one ASCII character"),
    ] {
        folder.write("t.csv", text);
        folder.fails(&format!("build t.csv -o filter --field {field}"), message);
    }
}

#[test]
fn a_table_is_not_read_as_lines() {
    let folder = Folder::with_filter("a\n");
    folder.write("T.CSV", "id,name\n1,a\n");
    for command in ["query filter", "build -o new", "compare", "find filter --keys"] {
        folder.fails(
            &format!("{command} T.CSV"),
            "T.CSV: say which column has the keys, with --field",
        );
    }
}

#[test]
fn an_empty_field_is_a_null() {
    let (folder, table) = (Folder::with_filter("7\n"), "id,n\n1,\n2,7\n3, \n");
    assert_eq!(folder.passed(table, "--field n"), "id,n\n2,7\n");
    assert_eq!(folder.passed(table, "--field n --absent"), "id,n\n1,\n3, \n");
    for keys in [table, "n\n7\n\"\"\n"] {
        for options in ["", "--type number"] {
            folder.write("t.csv", keys);
            let notes = folder.notes(&format!("build t.csv -o filter --field n {options}"));
            assert!(notes.contains("a null: 1"), "{notes}");
            assert_eq!(folder.passed(table, "--field n"), table);
        }
    }
    assert_eq!(folder.passed("NaN\n", ""), "NaN\n");
    folder.write("t.csv", "id,n\n1,\n");
    folder.fails("build t.csv -o filter --field n", "no keys");
}
