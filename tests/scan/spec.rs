//! The text of a spec.

use cribble::{Error, ScanSpec, Stem};

use crate::keys::spec;

#[test]
fn text_comes_back_as_it_went_in() {
    for text in [
        "scan:bits=17",
        "scan:bits=16.5,span=1",
        "scan:fpr=0.0025,span=32,stem=12",
        "scan:bits=17,until=0x3a,step=1000000",
        "scan:bits=17,until=0x2f,nth=2,step=10,points=no",
        "scan:bits=17,until=0x2f,nth=every",
        "scan:bits=4,span=18446744073709551615,until=0x00,step=18446744073709551615",
    ] {
        assert_eq!(spec(text).to_string(), text);
    }
    assert_eq!(spec(" Scan : until = : , fpr = 1/400 ,"), spec("scan:fpr=0.25%,until=0X3A"));
    assert_eq!(spec("scan:bits=17,stem=0,step=1,span=32"), spec("scan:bits=17"));
    assert_eq!(spec("scan:bits=17,until==").stem(), Stem::Until(b'='));
}

#[test]
fn a_bad_spec_is_refused_with_its_cause() {
    for (text, cause) in [
        ("", "starts with \"scan:\""),
        ("ribbon:bits=17", "starts with \"scan:\""),
        ("scan", "exactly one of"),
        ("scan:bits=17,fpr=1%", "exactly one of"),
        ("scan:bits=3.9", "from 4 to 64"),
        ("scan:bits=65", "from 4 to 64"),
        ("scan:bits=NaN", "from 4 to 64"),
        ("scan:fpr=0", "to 0.5"),
        ("scan:fpr=51%", "to 0.5"),
        ("scan:bits=17,bits=18", "bits is set twice"),
        (
            "scan:bits=17,partition=4096",
            "there are bits, fpr, span, stem, until, nth, step and points",
        ),
        ("scan:bits=17,span=0", "at least one step"),
        ("scan:fpr=1e-9,span=1000000", "at most 281474 steps"),
        ("scan:bits=17,step=0", "cannot be 0"),
        ("scan:bits=17,step=1.5", "step=\"1.5\""),
        ("scan:bits=17,stem=-1", "stem=\"-1\""),
        ("scan:bits=17,stem=4,until=:", "give one"),
        ("scan:bits=17,nth=2", "delimiters of until="),
        ("scan:bits=17,until=/,nth=0", "from 1 to 255"),
        ("scan:bits=17,points=0", "yes or no"),
        ("scan:bits=17,until=0", "in hex"),
        ("scan:bits=17,until=,", "0x2c for a comma"),
        ("scan:bits=17,until=0x100", "one byte"),
        ("scan:bits=17,until=0x+1", "one byte"),
        ("scan:bits=17,until=é", "one byte"),
    ] {
        let Err(Error::InvalidSpec(why)) = text.parse::<ScanSpec>() else { panic!("{text}") };
        assert!(why.contains(cause), "{text}: {why}");
    }
}
