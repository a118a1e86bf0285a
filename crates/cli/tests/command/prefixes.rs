//! Filters that hold prefixes of their keys.

use crate::common::Folder;

#[test]
fn a_prefix_is_ruled_out_only_by_a_form_that_was_stored() {
    let folder = Folder::with_filter("t/123/a\nt/1/a\nuu/7/b\n");
    for partition in ["", "--partition range"] {
        folder.text(&format!("build keys -o filter {partition}"));
        folder.fails("query filter keys --prefixes", "holds no prefixes; build it with --prefixes");
    }
    let present = "t\nt/\nt/12\nt/123/\nuu/7/b\n";
    let asked = format!("{present}v/\nt/12/\nuu/7/c/\n");
    for (rule, also) in [
        ("prefix=4", "v/\nt/12/\nuu/7/c/\n"),
        ("until=/", "t/12/\nuu/7/c/\n"),
        ("until=/,nth=2", "v/\nuu/7/c/\n"),
        ("until=/,nth=every", ""),
    ] {
        for partition in ["", "--partition hash", "--partition range"] {
            folder.text(&format!("build keys -o filter --fpr 1e-6 --prefixes {rule} {partition}"));
            let passed = folder.passed(&asked, "--prefixes");
            assert_eq!(passed, format!("{present}{also}"), "{rule} {partition}");
            assert_eq!(folder.text("query filter keys --count"), "3\n");
        }
    }
    folder.text("build keys -o filter --scan scan:fpr=1e-6,until=/");
    assert_eq!(folder.passed("t/1\nv/\n", "--prefixes"), "t/1\n");
}

#[test]
fn a_rule_that_cannot_hold_is_refused() {
    let folder = Folder::with_filter("1\n");
    for rule in ["8", "prefix=0", "partition=4096", "prefix=2,hash=1", "prefix=2 --type number"] {
        folder.fails(&format!("build keys -o filter --prefixes {rule}"), "--prefixes");
    }
}
