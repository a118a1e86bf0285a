//! Scan filters, in every subcommand.

use cribble::{KeyColumn, Kinds, ScanSpec};

use crate::common::Folder;

const SPEC: &str = "scan:fpr=0.0025,span=32,until=0x3a";

fn key(sensor: u64, time: u64) -> Vec<u8> {
    [format!("s{sensor}:").as_bytes(), &time.to_be_bytes()].concat()
}

/// 20 sensors, each with a key every 100,000 steps.
fn keys() -> impl Iterator<Item = (u64, u64)> {
    (0..20_000).map(|i| (i % 20, 100 + i / 20 * 100_000))
}

fn series() -> Folder {
    let folder = Folder::new();
    let line = |(sensor, time)| hex::encode(key(sensor, time)) + "\n";
    folder.write("keys", String::from_iter(keys().map(line)));
    folder.text(&format!("build keys --hex -o filter --scan {SPEC}"));
    folder
}

#[test]
fn the_file_is_the_librarys_and_is_described() {
    let (folder, mut builder) = (series(), SPEC.parse::<ScanSpec>().unwrap().builder());
    keys().for_each(|(sensor, time)| builder.add(&key(sensor, time)));
    builder.describe(&[KeyColumn::new("", Kinds::BYTES)]).unwrap();
    assert!(folder.read("filter") == builder.finish().unwrap().as_bytes());

    let json = folder.json("inspect filter --json");
    assert_eq!((&json["family"], &json["keys"]), (&"scan".into(), &20_000.into()));
    assert!((0.002..=0.0025).contains(&json["fpr"].as_f64().unwrap()), "{json}");
    assert_eq!(["until", "step", "span", "stems"].map(|name| &json["scan"][name]), [58, 1, 32, 20]);
    assert!(folder.text("inspect filter").contains("through the first 0x3a"));
    assert_eq!(folder.run("inspect filter --check --max-fpr 0.1%").status.code(), Some(1));

    let mut bytes = folder.read("filter");
    bytes[1000] ^= 1;
    folder.write("flipped", bytes);
    folder.fails("query flipped --ranges", "flipped: damaged filter");
}

#[test]
fn a_range_with_a_key_is_selected_and_few_others_are() {
    let folder = series();
    let count = |from: u64, to: u64| {
        let line = |(sensor, time): (u64, u64)| {
            let [first, last] = [from, to].map(|end| hex::encode(key(sensor, time + end - 50)));
            format!("{first}\t0x{last}\r\n")
        };
        folder.write("ranges.tsv", String::from_iter(keys().map(line)));
        assert_eq!(folder.notes("query filter ranges.tsv --ranges --hex"), "");
        folder.text("query filter ranges.tsv --ranges --hex -c").trim().parse::<u64>().unwrap()
    };
    assert_eq!([count(19, 50), count(50, 81), count(0, 5000)], [20_000; 3]);
    assert!((20..90).contains(&count(51, 82)));
}

#[test]
fn single_keys_are_found_too() {
    let folder = series();
    assert_eq!(folder.text("query filter keys --hex --count"), "20000\n");
    let [held, absent] = [100, 101].map(|time| hex::encode(key(7, time)));
    let found = folder.text(&format!("find . --hex --key {held} --key {absent}"));
    assert_eq!(found, format!("{held}\t./filter\n"));
}

#[test]
fn ranges_are_read_as_written_or_refused() {
    let folder = Folder::with_filter("a:15\nb:7\n");
    folder.fails("query filter keys --ranges", "needs a scan filter");
    folder.text("build keys -o filter --scan scan:fpr=1e-6,until=:");
    let maybe = "a:10\ta:19\nb:8\t\n\ta:15\na:9\tb:1\nb:9\tb:0\n";
    folder.write("ranges", format!("\u{feff}c:0\tc:9\n\n{maybe}"));
    assert_eq!(folder.text("query filter ranges --ranges"), maybe);
    assert_eq!(folder.text("query filter ranges --ranges --absent"), "c:0\tc:9\n");
    assert!(folder.notes("query filter ranges --ranges").contains("line 7: keys are ordered as"));
    assert!(folder.notes("query filter ranges").contains("give --ranges"));

    folder.write("ranges", "b:5\tb:50\n");
    assert!(folder.notes("query filter ranges --ranges").contains("10 is before 9"));
    for line in ["a:1", "a:1\ta:2\ta:3"] {
        folder.write("ranges", format!("a:1\ta:2\n{line}\n"));
        folder.fails("query filter ranges --ranges", "ranges, line 2: a range is two keys");
    }
    folder.fails("query filter ranges --ranges --hex", "ranges, line 1: not a key in hex");
}

#[test]
fn a_spec_that_is_wrong_is_named() {
    let folder = Folder::with_filter("customer-1\ncustomer-2\ncustomer-3\ncustomer-4\n");
    folder.fails("build keys -o filter --scan scan:bits=17,step=0", "cannot be 0");
    folder.fails("build keys -o filter --scan scan:bits=17 --fpr 1%", "cannot be used with");
}

#[test]
fn a_plan_is_what_a_build_gives() {
    let folder = series();
    let plan =
        |args: &str| folder.json(&format!("plan --span 32 --json {args}"))["options"][0].take();
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let (planned, built) =
        (plan("--keys 20k --stems 20 --fpr 0.25%"), folder.json("inspect filter --json"));
    assert_eq!(planned["spec"], "scan:fpr=0.0025,span=32");
    assert_eq!(planned["fpr"], built["fpr"]);
    assert!((number(&planned["bytes"]) / number(&built["bytes"]) - 1.0).abs() < 0.005);

    assert_eq!(plan("--keys 1M --memory 2125kB"), plan("--keys 1M --bits 17"));
    for keys in [1e6, 1e10] {
        let bytes = plan(&format!("--keys {keys} --fpr 1%"))["bytes"].take();
        let most = plan(&format!("--memory {bytes} --fpr 1%"));
        assert!((keys..keys * 1.0001).contains(&number(&most["keys"])), "{most}");
    }
    folder.fails("plan --span 32 --keys 1M --memory 1kB", "too few");
    folder.fails("plan --span 32 --keys 1M", "exactly two");
    folder.fails("plan --span 32 --levels 1M --memory 1GB", "cannot be used");
    folder.fails("plan --stems 32 --keys 1M --fpr 1%", "--span");
}
