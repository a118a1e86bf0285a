use std::fs::File;

use crate::common::{Folder, assert_error, lines};

#[test]
fn every_kind_finds_its_keys_and_passes_about_one_percent_of_others() {
    let folder = Folder::new();
    let keys = lines("key", 20_000);
    folder.write("keys", &keys);
    // Spread among the keys, so that they reach every range partition.
    folder.write("others", lines("key", 40_000).replace('\n', "?\n"));
    for family in ["classic", "blocked", "blocked-xor", "ribbon", "ribbon-compact"] {
        for partition in ["", "--partition hash", "--partition range"] {
            let build = format!("build keys -o filter --family {family} {partition}");
            if family == "classic" && !partition.is_empty() {
                folder.fails(&build, "classic cannot be partitioned");
                continue;
            }
            folder.text(&build);
            assert!(folder.text("query filter keys") == keys, "{build}");
            let passed = folder.text("query filter others").lines().count();
            assert!((300..480).contains(&passed), "{build}: {passed}");
            let json = folder.json("inspect filter --json");
            assert_eq!(folder.notes("inspect filter"), "", "{build}");
            assert_eq!(json["family"], family);
            assert_eq!(json["keys"], 20_000);
            assert_eq!(json["partition"].as_str(), partition.split(' ').nth(1));
        }
    }
}

#[test]
fn keys_that_crowd_part_of_a_filter_get_a_warning() {
    let folder = Folder::new();
    let in_front = |key: &&str| cribble::KeyHash::of(key.as_bytes()).to_raw() >> 62 == 0;
    let crowded = Vec::from_iter(lines("key", 20_000).lines().filter(in_front).map(String::from));
    folder.write("keys", crowded.join("\n"));
    assert!(folder.notes("build keys -o filter --family blocked").contains("badly mixed"));
}

#[test]
fn sizes_are_read_as_people_write_them() {
    let folder = Folder::new();
    folder.write("keys", lines("key", 10_000));
    let built = |size: &str| {
        folder.text(&format!("build keys -o filter {size}"));
        folder.read("filter")
    };
    for size in ["--family blocked-xor --fpr 1%", "--fpr 0.01", "--fpr 1/100"] {
        assert!(built(size) == built(""), "{size}");
    }
    for (size, family) in
        [("--fpr 0.1%", "blocked-xor"), ("--fpr 0.09%", "ribbon"), ("--bits 3", "ribbon")]
    {
        assert!(built(size) == built(&format!("{size} --family {family}")), "{size}");
    }
    assert!(built("--fpr 1/128").len() > built("").len());
    assert!((12_000..=12_500).contains(&built("--bits 10").len()));
    for rate in ["0", "1", "NaN", "often", "0,01", "1%,hash=1"] {
        folder.fails(&format!("build keys -o filter --fpr {rate}"), "--fpr");
    }
    folder.fails("build keys -o filter --bits 33", "from 1 to 32");
    folder.fails("build keys -o filter --bits 8 --fpr 1%", "cannot be used with");
}

#[test]
fn a_failed_build_changes_nothing() {
    let folder = Folder::with_filter("00\nno\n");
    let before = (folder.read("keys"), folder.read("filter"));
    folder.fails("build keys -o filter --hex", "keys, line 2: not a key in hex");
    folder.fails("build missing -o filter", "missing: ");
    folder.fails("build keys -o ./keys", "overwrite its own keys");
    folder.fails("build keys -o missing/filter", "missing/filter: cannot write");
    for options in
        ["", "--partition range", "--scan scan:bits=17", "--prefixes prefix=1", "--force"]
    {
        folder.fails(&format!("build - -o filter {options}"), "no keys; --allow-empty");
    }
    folder.fails("build keys -o .", "not a regular file");
    assert_eq!((folder.read("keys"), folder.read("filter")), before);
    assert_eq!(folder.path("").read_dir().unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn permissions_and_links_are_kept() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::with_filter("a\n");
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("filter"), mode("keys"));
    fs::set_permissions(folder.path("filter"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("filter", folder.path("link")).unwrap();
    folder.text("build keys -o link --family blocked");
    assert!(folder.path("link").is_symlink());
    assert_eq!(mode("filter"), 0o640);
    assert_eq!(folder.json("inspect filter --json")["family"], "blocked");
}

#[cfg(target_os = "linux")]
#[test]
fn running_out_of_memory_is_an_error() {
    use crate::common::CRIBBLE;

    let folder = Folder::new();
    let script = r#"yes "$1" | (ulimit -v 100000; exec "$0" build - -o filter --partition range)"#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, CRIBBLE, &"k".repeat(1000)]).current_dir(folder.path(""));
    let output = shell.env("RAYON_NUM_THREADS", "1").output().unwrap();
    assert_error(&output, ": out of memory");
    assert!(!folder.path("filter").exists());
}

#[test]
fn names_may_be_in_any_case() {
    let folder = Folder::with_filter("a\n");
    folder.text("build keys -o filter --family Blocked --partition RANGE");
    let facts = folder.json("inspect filter --json");
    assert_eq!([&facts["family"], &facts["partition"]], ["blocked", "range"]);
}

#[test]
fn keys_on_standard_input_are_not_overwritten() {
    let folder = Folder::with_filter("a\n");
    let mut command = folder.command("build - -o keys --force");
    command.stdin(File::open(folder.path("keys")).unwrap());
    assert_error(&command.output().unwrap(), "overwrite its own keys");
    assert_eq!(folder.read("keys"), b"a\n");
}

#[test]
fn data_is_replaced_only_by_force() {
    let folder = Folder::with_filter("a\n");
    folder.table("parquet/arrow-int8/table.parquet", "part-0");
    folder.write("customers.csv", "id,name\n1,ann\n");
    folder.write("notes.filter", "a\n");
    folder.write("table", [&b"data blocks"[..], &folder.read("filter")].concat());
    folder.write("empty", "");
    folder.text("build keys -o empty");
    for name in ["part-0", "customers.csv", "notes.filter", "table"] {
        let before = folder.read(name);
        folder.fails(&format!("build keys -o {name}"), "not a sound cribble filter; --force");
        assert_eq!(folder.read(name), before);
        folder.text(&format!("build keys -o {name} --force"));
        // A filter may replace a filter, whatever its name.
        folder.text(&format!("build keys -o {name}"));
        assert_eq!(folder.text(&format!("query {name} keys")), "a\n");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_leaves_no_file_behind() {
    use std::os::unix::process::ExitStatusExt;

    use crate::common::CRIBBLE;

    // The one signal that is sure to come while the file is being written.
    let folder = Folder::with_filter("a\n");
    let before = folder.read("filter");
    folder.write("keys", lines("key", 10_000));
    let build = |first: &str| {
        let script = format!(r#"{first} ulimit -c 0; ulimit -f 1; exec "$0" build keys -o filter"#);
        let mut shell = std::process::Command::new("sh");
        let output = shell.args(["-c", &script, CRIBBLE]).current_dir(folder.path("")).output();
        assert_eq!(folder.path("").read_dir().unwrap().count(), 2);
        assert_eq!(folder.read("filter"), before);
        output.unwrap()
    };
    assert_eq!(build("").status.signal(), Some(libc::SIGXFSZ));
    assert_error(&build("trap '' XFSZ;"), "too large");
}
