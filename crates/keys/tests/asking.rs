//! What happens when a filter of some kinds is asked for another.

use cribble::{AnyFilter, Filter, KeyColumn, KeyHash, Kinds, Spec};
use cribble_keys::parse::DAY;
use cribble_keys::{Ask, Described, Held, Parser, hash};

const TYPED: [Kinds; 4] = [Kinds::NUMBER, Kinds::INSTANT, Kinds::DURATION, Kinds::UUID];
const STRINGS: [Kinds; 3] = [Kinds::TEXT, Kinds::DATE_TEXT, Kinds::BYTES];

fn parser(kinds: Kinds, may_grow: bool) -> Parser {
    let Ok(Ask::Parse(parser)) = Held::new(kinds, may_grow).ask(Kinds::TEXT) else { panic!() };
    parser
}

#[test]
fn only_a_kind_that_can_match_is_asked_as_it_is() {
    let ask = |held, asked| Held::new(held, false).ask(asked);
    for held in TYPED.into_iter().chain(STRINGS) {
        assert_eq!(ask(held, Kinds::BYTES), Ok(Ask::AsIs));
        assert_eq!(ask(held, Kinds::TEXT) == Ok(Ask::AsIs), STRINGS.contains(&held));
        assert_eq!(ask(held | Kinds::TEXT, Kinds::TEXT) == Ok(Ask::AsIs), STRINGS.contains(&held));
        for asked in TYPED {
            assert_eq!(ask(held | Kinds::NULL, asked).ok(), (held == asked).then_some(Ask::AsIs));
            assert_eq!(Held::new(held, true).ask(asked), Ok(Ask::AsIs));
        }
        assert_eq!(
            [ask(Kinds::NONE, held), ask(Kinds::NULL, held)],
            [Ok(Ask::AsIs), Ok(Ask::AsIs)]
        );
    }
    assert_eq!(
        ask(Kinds::TEXT | Kinds::DATE_TEXT, Kinds::NUMBER).unwrap_err().to_string(),
        "the filter holds text, and was asked for numbers: convert the keys to text, or build it \
         from numbers (with the command, --type number)"
    );
}

#[test]
fn text_is_read_as_the_kinds_held() {
    let all = TYPED.into_iter().fold(Kinds::NONE, |all, kind| all | kind);
    for (kind, text, key) in [
        (Kinds::NUMBER, "+1.001e3", KeyHash::of_u64(1001)),
        (Kinds::NUMBER, "True", KeyHash::of_u64(1)),
        (Kinds::INSTANT, "1970-01-02 02:00:00+02", hash::nanoseconds(DAY)),
        (Kinds::DURATION, "12:00", hash::nanoseconds(DAY / 2)),
        (Kinds::UUID, "ABABABAB-abab-ABAB-abab-ABABABABABAB", KeyHash::of(&[0xAB; 16])),
    ] {
        for held in [kind, all] {
            assert_eq!(*parser(held, false).hashes(text).unwrap(), [key]);
        }
        // Adding a string to a filter must not hide the values that were there.
        for parser in [parser(kind, true), parser(kind | Kinds::TEXT, false)] {
            assert_eq!(*parser.hashes(text).unwrap(), [key, KeyHash::of(text.as_bytes())]);
        }
        for other in TYPED.into_iter().filter(|&other| other != kind) {
            assert!(parser(other, false).hashes(text).unwrap_err().to_string().contains(text));
            assert_eq!(*parser(other, true).hashes(text).unwrap(), [KeyHash::of(text.as_bytes())]);
        }
    }
    let ordered = |text: &str| {
        let value = parser(all, false).value(text).unwrap();
        value.ordered().map(|key| key.bytes().to_vec())
    };
    assert_eq!(ordered("-2.0"), Some((-2i64).to_be_bytes().into()));
    assert_eq!(ordered(&"1".repeat(32)), Some(vec![0x11; 16]));
    assert_eq!([ordered("2.5"), ordered("1e20"), ordered("1500-01-01")], [None, None, None]);
}

fn described(names: &[&str]) -> AnyFilter {
    let mut builder = Spec::for_fpr(0.01).unwrap().builder();
    let columns = names.iter().zip(TYPED).map(|(name, kind)| KeyColumn::new(name, kind));
    builder.describe(&columns.collect::<Vec<_>>()).unwrap();
    builder.finish().unwrap()
}

#[test]
fn columns_are_matched_by_name_or_refused() {
    for (held, asked, order) in [
        (&["a", "b"][..], &["b", "a"][..], Some(&[1, 0][..])),
        (&["a", "b"], &["", ""], Some(&[0, 1])),
        (&["", ""], &["b", "a"], Some(&[0, 1])),
        (&["a", "b", "a"], &["b", "a", "a"], Some(&[1, 0, 2])),
        (&["a"], &["b"], Some(&[0])),
        (&["a", "b"], &["a", "c"], None),
        (&["a", "b"], &["a"], None),
        (&["a", "b"], &["a", "b", "c"], None),
        (&["a"], &["", ""], None),
    ] {
        let kinds = TYPED.map(|kind| Held::new(kind, false));
        let expected = order.map(|order| order.iter().copied().zip(kinds).collect());
        assert_eq!(
            Described::from(described(held).key_columns()).ask(asked).ok(),
            expected,
            "{held:?} {asked:?}"
        );
    }
    let error = Held::lone(described(&["a", "b"]).key_columns()).unwrap_err().to_string();
    assert!(error.contains(r#"the columns ["a", "b"], and it was asked with one column"#));

    let plain = Spec::for_fpr(0.01).unwrap().build(&[KeyHash::of_u64(1)]).unwrap();
    let unknown = vec![(0, Held::UNKNOWN), (1, Held::UNKNOWN)];
    assert_eq!(Described::from(plain.key_columns()).ask(&["b", "a"]), Ok(unknown));
}

#[test]
fn keys_are_recorded_alike_in_any_order() {
    let record = |keys: &[&[Kinds]]| {
        let mut described = Described::default();
        for kinds in keys {
            let columns: Vec<_> = kinds.iter().map(|&kinds| KeyColumn::new("", kinds)).collect();
            described.add(&columns).unwrap();
        }
        described
    };
    let (null, lone, pair) = (&[Kinds::NULL][..], &[Kinds::UUID][..], &[Kinds::TEXT; 2][..]);
    for keys in [[null, pair], [pair, null]] {
        assert_eq!(record(&keys), record(&[&[Kinds::TEXT | Kinds::NULL; 2]]));
    }
    let mixed = record(&[pair, lone]);
    assert_eq!(mixed, record(&[lone, pair]));
    for names in [&[""][..], &["", ""], &["a", "b", "c"]] {
        for (_, held) in mixed.ask(names).unwrap() {
            if let Ask::Parse(parser) = held.ask(Kinds::TEXT).unwrap() {
                assert_eq!(*parser.hashes("a").unwrap(), [KeyHash::of(b"a")]);
            }
            assert!(TYPED.into_iter().all(|kind| held.ask(kind) == Ok(Ask::AsIs)));
        }
    }
    assert!(record(&[&[Kinds::NONE; 2]]).is_empty());

    let [a, b] = ["a", "b"].map(|name| KeyColumn::new(name, Kinds::NUMBER));
    let mut named = Described::from_iter([a, b]);
    assert_eq!(named.add(&[b, a]), Ok(vec![1, 0]));
    assert!(named.add(&[a]).is_err() && named.add(&[a, a]).is_err());
}
