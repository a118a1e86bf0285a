mod columns;
mod spellings;

use std::fs::File;

use crate::common::{Folder, assert_error};

#[test]
fn how_a_file_was_saved_changes_nothing() {
    let folder = Folder::new();
    let clean = "a\npêche\n梨 🍐\n";
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let variants = [
        clean.trim_end().into(),
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        clean.replace('\n', "\r\r\n").into(),
        "\u{feff}a\n\u{feff}pêche\n\u{feff}\u{feff}梨 🍐\n".into(),
        "\na\n\r\n\npêche\n梨 🍐\n\n".into(),
    ];
    folder.write("clean", clean);
    folder.write("repeats", "梨 🍐\na\npêche\na\n梨 🍐\n");
    for partition in ["", "--partition range"] {
        let built = |keys: &str| {
            folder.text(&format!("build {keys} -o filter {partition}"));
            folder.read("filter")
        };
        let expected = built("clean");
        assert_eq!(built("repeats"), expected);
        for variant in &variants {
            folder.write("variant", variant);
            assert_eq!(built("variant"), expected, "{variant:?}");
            assert_eq!(folder.text("query filter variant"), clean);
        }
    }
}

#[test]
fn bytes_pass_untouched_and_hex_names_the_same_keys() {
    let folder = Folder::with_filter(b"\xef\xbb\xbfcaf\xe9\n \0\xff\n");
    assert_eq!(folder.run("query filter keys").stdout, b"caf\xe9\n \0\xff\n");
    folder.write("hex", "636166E9\r\n \n0x2000ff \n636166\n");
    assert_eq!(folder.text("query filter hex --hex"), "636166E9\n0x2000ff \n");
    folder.write("hex", "636166e9\n\nabc\n");
    folder.fails("query filter hex --hex", "hex, line 3: not a key in hex");
    assert_eq!(folder.run("query filter hex --hex").stdout, b"636166e9\n");
}

#[test]
fn lines_that_end_in_cr_alone_are_refused() {
    let folder = Folder::with_filter("a\rb\n");
    assert_eq!(folder.text("query filter keys"), "a\rb\n");
    folder.write("keys", "a\rb\r");
    folder.fails("build keys -o filter", "keys, line 1: lines seem to end in CR alone");
}

#[test]
fn wide_text_with_no_mark_is_refused() {
    let folder = Folder::with_filter("apple\n");
    for text in ["apple\npear\n", "apple", "上海\n梨\n"] {
        for keys in [
            Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
            text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            format!("\u{feff}{text}").chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        ] {
            folder.write("wide", keys);
            folder.fails("build wide -o new", "--encoding utf-16le");
            folder.fails("query filter wide", "--encoding utf-16le");
        }
    }
    folder.write("keys", "a\0\nb\0\n");
    folder.text("build keys -o filter --type bytes");
    assert_eq!(folder.text("query filter keys --type bytes"), "a\0\nb\0\n");
}

#[test]
fn a_line_may_have_one_mebibyte_and_no_more() {
    let longest = "k".repeat(1 << 20);
    let folder = Folder::with_filter(format!("a\n{longest}\r\nb"));
    assert!(folder.text("query filter keys") == format!("a\n{longest}\nb\n"));
    for excess in ["k", "k\n", "\rk\n", "\r\rk\n", &longest] {
        folder.write("long", format!("a\n{longest}{excess}"));
        folder.fails("build long -o filter", "long, line 2: longer than the limit of 1048576");
    }
}

#[test]
fn no_keys_make_a_filter_that_says_no() {
    let folder = Folder::new();
    folder.write("keys", "a\nb\n");
    for partition in ["", "--partition hash", "--partition range"] {
        folder.text(&format!("build - -o filter --allow-empty {partition}"));
        assert_eq!(folder.text("query filter keys --absent"), "a\nb\n");
        assert!(folder.json("inspect filter --json")["bits_per_key"].is_null());
    }
}

#[test]
fn files_that_are_not_text_are_refused_by_their_kind() {
    let folder = Folder::with_filter("a\n");
    folder.table("parquet/arrow-int8/table.parquet", "parquet");
    folder.table("rocksdb/ribbon-small/table.sst", "sst");
    folder.write("gz", b"\x1f\x8b\x08\0\0\0\0\0\0\x03K\xe4\x02\0");
    folder.write("zst", b"\x28\xb5\x2f\xfd\x04\x58\x11\0\0a\n");
    folder.write("xlsx", b"PK\x03\x04\x14\0\0\0\x08\0");
    folder.write("keys.orc", b"ORC\x11\0\0\n\x06");
    for (name, kind) in [
        ("parquet", "Parquet"),
        ("sst", "RocksDB"),
        ("gz", "gzip"),
        ("zst", "Zstandard"),
        ("xlsx", "workbook"),
        ("keys.orc", "binary .orc"),
        ("filter", "cribble filter"),
    ] {
        for command in ["build KEYS -o new", "query filter KEYS --absent", "compare KEYS"] {
            let output = folder.run(&command.replace("KEYS", name));
            assert_error(&output, &format!("{name}: this is "));
            assert_error(&output, kind);
            assert!(output.stdout.is_empty() && !folder.path("new").exists());
        }
    }
    let input = File::open(folder.path("gz")).unwrap();
    let output = folder.command("build - -o new").stdin(input).output().unwrap();
    assert_error(&output, "standard input: this is a file in the gzip format");
}

#[test]
fn text_is_not_refused_for_its_first_letters_or_its_name() {
    for keys in [&b"BMW\n"[..], b"MZ-1\nM\xfcnchen\n", b"PAR1\n", b"BZh9\n", b"%PDF-\n", b"ID3\n"] {
        let folder = Folder::with_filter(keys);
        folder.write("keys.parquet", keys);
        assert_eq!(folder.run("query filter keys.parquet").stdout, keys);
    }
}

#[test]
fn a_named_encoding_gives_the_keys_of_utf8() {
    let folder = Folder::with_filter("a\ncafé\n€\n梨\n");
    for (encoding, bytes, keys) in [
        ("windows-1252", &b"a\ncaf\xe9\r\n\x80\n"[..], "a\ncafé\n€\n"),
        ("Latin-1", b"caf\xe9", "café\n"),
        ("shift_jis", b"\x97\x9c\n", "梨\n"),
        ("utf_16le", b"a\0\n\0\xa8\x68", "a\n梨\n"),
        ("utf-16be", b"\0a\0\n", "a\n"),
        // A mark is surer than the option.
        ("latin1", "\u{feff}café\n".as_bytes(), "café\n"),
    ] {
        folder.write("saved", bytes);
        assert_eq!(folder.text(&format!("query filter saved --encoding {encoding}")), keys);
    }
    folder.write("saved", b"a\ncaf\xe9\n");
    folder.fails("query filter saved", "saved, line 2: the filter holds UTF-8 text");
    folder.fails("build saved -o new --field a", "saved, line 2: \"caf\\xe9\" is not UTF-8");
    assert!(folder.notes("build saved -o new").contains("--encoding"));
    assert_eq!(folder.notes("query filter saved --encoding cp1252"), "");
    folder.fails("build saved -o new --encoding shift_jis", "saved, line 2: not valid Shift_JIS");
    folder.fails("build saved -o new --encoding klingon", "not a known encoding");
}
