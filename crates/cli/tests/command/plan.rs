//! `cribble plan`.

mod stock;

use cribble::Spec;
use serde_json::Value;

use crate::common::Folder;
use crate::engines::copy_folder;

const TREE: &str = "--levels 1M,10M,100M,1B --memory 1GB";

#[track_caller]
fn plan(args: &str) -> Value {
    Folder::new().json(&format!("plan {args} --json"))
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[track_caller]
fn assert_close(value: &Value, expected: f64) {
    assert!((number(value) / expected - 1.0).abs() < 0.002, "{value} is not {expected}");
}

#[test]
fn keys_and_memory_give_the_rate() {
    let plan = plan("--keys 500M --memory 1GB --files 10");
    let options = plan["options"].as_array().unwrap();
    assert_eq!(options.len(), 5);
    for option in options {
        assert_eq!(option["bits_per_key"], 16.0);
        assert!(number(&option["bytes"]) <= 1e9);
    }
    assert_eq!(options[0]["family"], "classic");
    assert_close(&options[0]["fpr"], 0.000459);
    assert_close(&options[0]["read_fpr"], 0.004578);
}

#[test]
fn a_rate_gives_memory_or_keys() {
    assert_close(&plan("--keys 1B --fpr 1% --family classic")["options"][0]["bytes"], 1.199e9);
    assert_close(&plan("--memory 1199MB --fpr 1% --family classic")["options"][0]["keys"], 1e9);
}

#[test]
fn a_load_turns_the_rate_into_reads_and_time() {
    let load = "--keys 1M --fpr 1% --family ribbon --reads-per-second 50k --read-latency 0.1ms";
    let ten = &plan(&format!("{load} --files 10"))["options"][0];
    assert_close(&ten["read_fpr"], 0.0956);
    assert_close(&ten["wasted_reads_per_second"], 5000.0);
    assert_close(&ten["wasted_seconds_per_read"], 1e-5);
    assert_close(&ten["wasted_seconds_per_second"], 0.5);
    assert_eq!(ten["p99_touched"], true);
    assert_eq!(plan(load)["options"][0]["p99_touched"], false);
}

#[test]
fn numbers_are_read_as_people_type_them() {
    let output = |args: [&str; 4]| {
        let output = Folder::new().command("plan --json").args(args).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let expected = plan("--keys 500000000 --memory 1000000000");
    for (keys, memory) in [
        ("500M", "1GB"),
        ("5e8", "1 gb"),
        ("500_000_000", "1e9"),
        ("0.500b", "1G"),
        ("5.000e8", "1.0000G"),
        ("500,000,000", "1,000,000,000"),
        ("50,00,00,000", "1,000,000 kB"),
    ] {
        assert_eq!(output(["--keys", keys, "--memory", memory]), expected);
    }
    assert_eq!(plan("--keys 1B --memory 1GiB"), plan("--keys 1e9 --memory 1073741824B"));
    assert_eq!(plan("--keys 1M --fpr 0.7%"), plan("--keys 1M --fpr 0.007"));
}

#[test]
fn engines_get_settings_by_their_own_rules() {
    // The value, the bits a key and the rate, for RocksDB, Cassandra and HBase.
    let cases = [
        ("--fpr 1%", [[10.0, 10.0, 0.00966], [0.01, 10.0, 0.00943], [0.01, 9.593, 0.01]]),
        ("--fpr 10%", [[4.9, 4.9, 0.0972], [0.1, 5.0, 0.092], [0.1, 4.808, 0.1]]),
        (
            "--memory 2MB",
            [[16.0, 16.0, 8.44e-4], [4.59e-4, 16.0, 4.59e-4], [4.59e-4, 16.0, 4.59e-4]],
        ),
    ];
    for (args, expected) in cases {
        let engines = &plan(&format!("--keys 1M {args}"))["engines"];
        for (i, [value, bits, fpr]) in expected.into_iter().enumerate() {
            assert_eq!(engines[i]["value"], value, "{engines}");
            assert_close(&engines[i]["bits_per_key"], bits);
            assert_close(&engines[i]["fpr"], fpr);
            assert_eq!(engines[i]["meets_target"], true);
        }
    }
    let cassandra = |fpr| plan(&format!("--keys 1M --fpr {fpr}"))["engines"][1].clone();
    // ScyllaDB needs three quarters of the chance to be at least 6.71e-5.
    assert_eq!(cassandra("1e-6")["value"], 8.95e-5);
    assert_eq!(cassandra("8e-5")["value"], 8.95e-5);
    assert_eq!(plan("--keys 1M --bits 30")["engines"][1]["value"], 8.95e-5);
    assert_eq!(cassandra("1e-6")["meets_target"], false);
    // From 0.393 up its filter is far worse than asked.
    assert_eq!(cassandra("0.5")["value"], 0.392);
}

#[test]
fn low_rates_get_settings_that_reach_them() {
    let engines = |args: &str| plan(&format!("--keys 1M {args}"))["engines"].clone();
    // Rates that were measured with each engine's way of probing, to within a tenth.
    for (bits, measured) in [(24, 5.36e-5), (32, 5.56e-6), (40, 7.88e-7), (50, 1.27e-7)] {
        let rate = number(&engines(&format!("--bits {bits}"))[0]["fpr"]);
        assert!((rate / measured - 1.0).abs() < 0.1, "{bits}: {rate}");
    }
    let low = engines("--fpr 1e-6");
    assert!((38.5..39.5).contains(&number(&low[0]["value"])), "{low}");
    // HBase's 1e-6 gives 1.37e-6, and nothing gives less than 3.2e-7.
    assert!((6e-7..7e-7).contains(&number(&low[2]["value"])), "{low}");
    assert_eq!(engines("--fpr 1e-7")[2]["meets_target"], false);
    assert_eq!(engines("--fpr 1e-9")[0]["meets_target"], false);
}

#[test]
fn every_setting_comes_with_its_cost() {
    let cost = |engine: &Value| number(&engine["keys"]) * number(&engine["bits_per_key"]) / 8.0;
    assert_eq!(plan("--keys 8M --fpr 1%")["engines"][1]["bytes"], 10_000_000);
    assert_eq!(plan("--memory 10MB --fpr 1%")["engines"][1]["keys"], 8_000_000);
    for level in plan(TREE)["levels"].as_array().unwrap() {
        for engine in level["engines"].as_array().unwrap() {
            assert_eq!(engine["keys"], level["keys"]);
            assert_close(&engine["bytes"], cost(engine));
        }
    }
}

#[test]
fn bits_stand_in_for_a_rate_or_a_budget() {
    let same = plan("--keys 8M --memory 10MB --family blocked");
    assert_eq!(plan("--keys 8M --bits 10 --family blocked"), same);
    assert_eq!(plan("--memory 10MB --bits 10 --family blocked")["options"], same["options"]);
    assert_eq!(plan("--levels 1M,7M --bits 10"), plan("--levels 1M,7M --memory 10MB"));
}

#[test]
fn a_tree_may_be_given_by_its_depth() {
    assert_eq!(plan("--keys 1111M --depth 4 --memory 1GB"), plan(TREE));
    assert_eq!(plan("--keys 7M --depth 3 --fanout 2 --bits 9"), plan("--levels 1M,2M,4M --bits 9"));
    let folder = Folder::new();
    assert!(folder.notes("plan --levels 6 --memory 1GB").contains("--depth 6"));
    assert!(
        folder.notes("plan --levels 1,500,250 --memory 1GB").contains("commas part the levels")
    );
    assert_eq!(folder.notes(&format!("plan {TREE}")), "");
}

#[test]
fn a_budget_is_spread_over_levels() {
    let plan = plan(&format!("{TREE} --family ribbon"));
    let levels = plan["levels"].as_array().unwrap();
    assert!(number(&plan["wasted_reads"]) <= 0.4 * number(&plan["uniform_wasted_reads"]));
    assert_close(&plan["wasted_reads"], levels.iter().map(|level| number(&level["fpr"])).sum());
    assert!(levels.iter().map(|level| number(&level["bytes"])).sum::<f64>() <= 1e9);
    for (level, keys) in levels.iter().zip([1_000_000, 10_000_000, 100_000_000, 1_000_000_000]) {
        let spec: Spec = level["spec"].as_str().unwrap().parse().unwrap();
        assert_eq!(level["keys"], keys);
        assert_eq!(level["bytes"], spec.estimate_bytes(keys).unwrap());
    }
}

#[test]
fn a_level_gets_the_family_that_the_library_would_give_its_bits() {
    let plans = [plan(TREE), plan("--levels 1M,10M --bits 3"), plan("--levels 1M --bits 10")];
    let specs = plans.iter().flat_map(|plan| plan["levels"].as_array().unwrap());
    let specs =
        Vec::from_iter(specs.map(|it| it["spec"].as_str().unwrap().parse::<Spec>().unwrap()));
    for spec in &specs {
        assert_eq!(Spec::for_bits(spec.bits().unwrap()).unwrap(), *spec);
    }
    assert_eq!([0, 3].map(|level| specs[level].family().name()), ["ribbon", "blocked-xor"]);
}

#[test]
fn the_options_of_a_tree_take_effect() {
    let options = "--hit-rate 100% --bloom-levels 1 --headroom 20% --file-keys 1M --builds 2";
    let tuned = plan(&format!("{TREE} {options} --weights 4,0,1,1"));
    let families = [0, 1, 2, 3].map(|i| tuned["levels"][i]["family"].as_str().unwrap());
    assert_eq!(families, ["blocked", "none", "ribbon", "none"]);
    assert_eq!(tuned["headroom_bytes"], 200_000_000);
    assert!((32e6..100e6).contains(&number(&tuned["scratch_bytes"])));
}

#[test]
fn tables_name_the_specs_and_settings() {
    let folder = Folder::new();
    let text = folder.text("plan --keys 500M --memory 1GB");
    for part in ["classic:bits=16", "0.0459%", "bloom_filter_fp_chance = 0.000459"] {
        assert!(text.contains(part), "{text}");
    }
    let text = folder.text(&format!("plan {TREE} --headroom 0.1"));
    for part in ["ribbon:bits=", "uniform", "100.00 MB for compactions"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_real_tree_is_planned_as_its_levels_are() {
    let folder = Folder::new();
    copy_folder(&folder, "rocksdb");
    copy_folder(&folder, "leveldb");
    let levels = |args: &str| {
        let plan = folder.json(&format!("plan --bits 12 --json --from {args}"));
        let level = |level: &Value| [number(&level["level"]), number(&level["keys"])];
        plan["levels"].as_array().unwrap().iter().map(level).collect::<Vec<_>>()
    };
    assert_eq!(levels("rocksdb --engine rocksdb"), [[0.0, 400.0], [6.0, 600.0]]);
    assert_eq!(levels("rocksdb --column-family events"), [[0.0, 300.0], [6.0, 200.0]]);
    // LevelDB stores no count of its 600 keys.
    assert!((570.0..630.0).contains(&levels("leveldb").iter().map(|[_, keys]| keys).sum::<f64>()));
    folder.fails("plan --bits 12 --from rocksdb --column-family no", "\"default\", \"events\"");
}

#[test]
fn blocked_xor_is_offered_for_a_filter_and_for_a_tree() {
    let option = &plan("--keys 1M --fpr 1%")["options"][4];
    assert_eq!(option["spec"], "blocked-xor:fpr=0.01");
    assert!(number(&option["bits_per_key"]) <= 7.7, "{option}");
    let tree = plan(&format!("{TREE} --family blocked-xor --bloom-levels 1"));
    assert_eq!([0, 3].map(|i| &tree["levels"][i]["family"]), ["blocked", "blocked-xor"]);
    assert!(number(&tree["bytes"]) <= 1e9);
}

#[test]
fn a_family_that_cannot_reach_the_rate_is_left_out() {
    let output = Folder::new().run("plan --keys 1M --fpr 1e-9");
    assert!(output.status.success());
    assert!(!String::from_utf8_lossy(&output.stdout).contains("blocked"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("blocked takes"));
}

#[test]
fn bad_requests_say_why() {
    let folder = Folder::new();
    for (args, message) in [
        ("", "exactly two"),
        ("--keys 1M --memory 1GB --fpr 1%", "exactly two"),
        ("--keys 1T --fpr 1e-9", "keys / 2^64 = 5.421e-8"),
        ("--keys 1M --fpr 1e-30", "from 2.328e-10 to 0.5"),
        ("--keys 1B --memory 1MB", "needs at least 125000000"),
        ("--keys 0 --memory 1GB", "at least 1"),
        ("--keys 1,5M --memory 1GB", "only group thousands"),
        ("--keys 1,500M --memory 1GB", "only group thousands"),
        ("--keys 1.000 --memory 1GB", "1.000 is ambiguous: write 1000 if"),
        ("--keys 250.500k --memory 1GB", "or 250.5000k if it is the decimal mark"),
        ("--keys 1.000.000 --memory 1GB", "write 1000000"),
        ("--keys 2.5 --memory 1GB", "a whole number"),
        ("--keys 1M --memory 1.024MB", "ambiguous"),
        ("--levels 5.000,1M --memory 1GB", "ambiguous"),
        ("--keys 1M --fpr 1% --reads-per-second 50.000", "ambiguous"),
        ("--keys 1M --fpr 1% --read-latency 1.000us", "ambiguous"),
        ("--keys 1M --memory 0,500", "only group thousands"),
        ("--keys 1M --bits 10 --fpr 1%", "cannot be used"),
        ("--keys 1M --bits NaN", "from 1 to 100"),
        ("--levels 6 --keys 1B --memory 1GB", "--depth 6"),
        ("--levels 1M --memory 1GB --fpr 1%", "cannot be used"),
        ("--depth 6 --memory 1GB", "--keys"),
        ("--keys 1000 --depth 6 --memory 1GB", "leave none for the first"),
        ("--keys 1M --depth 2 --fanout 0.5 --memory 1GB", "from 1 to a million"),
        ("--from . --memory 1GB", "CURRENT"),
        ("--keys 5GB --memory 1GB", "write a count"),
        ("--keys 1e30 --memory 1GB", "too large"),
        ("--keys 1M --memory lots", "write a size"),
        ("--keys 1M --fpr 0,5%", "no comma"),
        ("--keys 1M --fpr 1% --read-latency 5", "unit"),
        ("--keys 1M --fpr 1% --hit-rate 0.5", "cannot be used"),
        ("--levels 1M", "--memory"),
        ("--levels 1,000,000 --memory 1GB", "not commas"),
        ("--levels 1M --memory 1GB --files 3", "cannot be used"),
        ("--levels 1M,2M --memory 1GB --weights 1", "1 values for 2 levels"),
        ("--levels 1M --memory 1GB --weights inf", "a weight is"),
        ("--levels 1M --memory 1GB --hit-rate 90", "0% to 100%"),
        ("--levels 1M --memory 1GB --bloom-levels 2", "only 1"),
        ("--levels 1B --memory 1GB --builds 1", "builds take"),
    ] {
        folder.fails(&format!("plan {args}"), message);
    }
}
