//! Text gives the keys of the values that are written so.

use cribble::KeyHash;
use cribble_keys::hash;
use cribble_keys::parse::{self, DAY};

const SECOND: i128 = 1_000_000_000;

fn keys(text: &str) -> Vec<KeyHash> {
    parse::number(text).unwrap().hashes().collect()
}

#[test]
fn a_decimal_has_the_bytes_that_the_format_gives() {
    let bytes = |fill: u8, low: &[u8], exponent: i64| {
        KeyHash::of(&[low, &vec![fill; 32 - low.len()], &exponent.to_le_bytes()].concat())
    };
    assert_eq!(hash::decimal(100, 3), bytes(0, &[1], -1));
    assert_eq!(hash::decimal(-3, 2), bytes(0xFF, &[0xFD], -2));
    assert_eq!(hash::decimal(1, -30), bytes(0, &[1], 30));
    assert_eq!(hash::wide_decimal([0x11; 32], 0), bytes(0x11, &[], 0));
    assert_eq!(hash::decimal(i128::MIN, 0), hash::float(-(2f64.powi(127))));
    assert_eq!(hash::time(10i64.pow(10), 10i64.pow(9)), KeyHash::of_u64(10u64.pow(19)));
}

#[test]
fn a_whole_number_is_one_key_in_any_spelling() {
    for text in ["1001", "1001.0", "1.001e3", "+1001", " 01001. ", "100100E-2"] {
        assert_eq!(keys(text), [KeyHash::of_u64(1001)], "{text}");
    }
    assert_eq!(keys("-0.0"), [KeyHash::of_u64(0)]);
    assert_eq!(keys("-2.50"), [hash::float(-2.5)]);
    assert_eq!(keys("9007199254740993"), [KeyHash::of_u64((1 << 53) + 1)]);
    assert_eq!(keys("123456790"), [KeyHash::of_u64(123_456_790)]);
    for text in ["", "1,234", "1 234", "0x10", "--1", "1e", ".", "$5"] {
        assert!(parse::number(text).is_none(), "{text}");
    }
}

#[test]
fn a_fraction_is_each_value_that_prints_so() {
    assert_eq!(keys("0.1"), [hash::decimal(1, 1), hash::float(0.1), hash::float(0.1f32.into())]);
    assert_eq!(keys("1700000000.1"), [hash::decimal(17_000_000_001, 1), hash::float(1700000000.1)]);
    assert_eq!(keys("1e400"), [hash::decimal(1, -400)]);
    assert_eq!(keys("1e-400"), [hash::decimal(1, 400)]);
    assert_eq!(keys("NaN"), [hash::float(f64::NAN)]);
    assert_eq!(keys("-Infinity"), [hash::float(f64::NEG_INFINITY)]);
    assert_eq!(keys("1e99999999999999999999"), []);
}

#[test]
fn any_number_is_found_by_its_text() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5_000 {
        let (double, single) = (f64::from_bits(random.u64(..)), f32::from_bits(random.u32(..)));
        let (coefficient, scale) = (random.i128(..) >> random.u8(..127), random.i32(-40..40));
        for (text, key) in [
            (format!("{double:?}"), hash::float(double)),
            (format!("{double:.16e}"), hash::float(double)),
            (format!("{double:.99e}"), hash::float(double)),
            (format!("{single:?}"), hash::float(single.into())),
            (format!("{single:.8e}"), hash::float(single.into())),
            (format!("{single:.16e}"), hash::float(single.into())),
            (format!("{coefficient}e{}", -scale), hash::decimal(coefficient, scale)),
        ] {
            assert!(keys(&text).contains(&key), "{text}");
        }
    }
}

#[test]
fn scaling_rounds_nothing() {
    let scaled = |text, scale| parse::number(text).unwrap().scaled(scale);
    assert_eq!(scaled("-19.90", 2).unwrap()[..], [(-1990i128).to_le_bytes(), [0xFF; 16]].concat());
    assert_eq!(scaled("0.000", -5), Some([0; 32]));
    assert_eq!([scaled("0.001", 2), scaled("1e77", 0), scaled("inf", 0)], [None; 3]);
}

#[test]
fn instants() {
    let day = 20_516 * DAY;
    for (text, nanos) in [
        ("2026-03-04", day),
        ("2026-03-04T00:00:00Z", day),
        ("2026-03-04 10:00:00+02", day + 8 * 3600 * SECOND),
        ("2026-03-03 18:30:00.000000001 -05:30", day + 1),
        ("0001-12-31 (BC)", -719_163 * DAY),
    ] {
        assert_eq!(parse::instant(text).unwrap().in_utc(), nanos, "{text}");
    }
    for text in ["3/4/2026", "26-03-04", "04-03-2026", "2026-02-30", "1772582400", "2026-03-04 x"] {
        assert_eq!(parse::instant(text), None, "{text}");
    }
    for (text, format, nanos) in [
        ("3/4/2026", "%m/%d/%Y", Some(day)),
        ("4-Mar-26", "%d-%b-%y", Some(day)),
        ("3/4/2026 1 PM", "%m/%d/%Y %I %p", Some(day + 13 * 3600 * SECOND)),
        ("04.03.2026 01:00 +0100", "%d.%m.%Y %H:%M %z", Some(day)),
        ("1772582401", "%s", Some(day + SECOND)),
        ("3/4/26", "%m/%d/%Y", None),
        ("3/4/2026 1:00", "%m/%d/%Y %I:%M", None),
        ("3/4/2026", "%m/%d/%Q", None),
    ] {
        assert_eq!(parse::instant_as(text, format).map(|clock| clock.in_utc()), nanos, "{text}");
    }
    let dates = ["2026-12-31", "2026-13-01", "2026-3-4", "2026-03-04 ", "5551-23-45", "202a-03-04"];
    assert_eq!(dates.iter().filter(|text| parse::is_iso_date(text.as_bytes())).count(), 1);
}

#[test]
fn durations() {
    for (text, seconds) in [
        ("10:00", 36_000),
        ("10:00:01+02", 36_001),
        ("26:00:00", 93_600),
        ("1 day, 2:00:00", 93_600),
        ("2 days", 172_800),
        ("-1 day, 23:59:59", -1),
        ("-1 days +23:59:59", -1),
        ("-1 days -00:00:01", -86_401),
        ("-00:00:01.000", -1),
        ("1h 30m", 5400),
    ] {
        assert_eq!(parse::duration(text), Some(seconds * SECOND), "{text}");
    }
    assert_eq!(["90", "10:61", "1:00 PM", ""].map(parse::duration), [None; 4]);
}

#[test]
fn a_number_has_one_plain_spelling() {
    let plain = |text| parse::number(text).unwrap().to_plain(9);
    let spelled = ["+1001.00", "1E3", "-1.250e1", "-.05", "-0.0"].map(|text| plain(text).unwrap());
    assert_eq!(spelled, ["1001", "1000", "-12.5", "-0.05", "0"]);
    assert_eq!(["1e10", "1e-10", "inf"].map(plain), [None, None, None]);
}
