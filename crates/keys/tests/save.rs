//! What saving a filter may replace.

use std::fs;
use std::io::ErrorKind;

use cribble::{KeyHash, Spec};
use cribble_keys::save::{Target, save};

fn filter(key: u64) -> Vec<u8> {
    let spec: Spec = "blocked:fpr=1%".parse().unwrap();
    spec.build(&[KeyHash::of_u64(key)]).unwrap().as_bytes().to_vec()
}

#[test]
fn only_a_filter_or_an_empty_file_is_replaced_unasked() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    save(&path, &filter(0), false).unwrap();
    let table = [&b"data blocks"[..], &filter(1)].concat();
    for (old, replaced) in [
        (filter(1), true),
        (table, false),
        (vec![], true),
        (b"a".into(), false),
        (vec![0; 99], false),
    ] {
        fs::write(&path, &old).unwrap();
        let refusal = save(&path, &filter(2), false).err().map(|error| error.kind());
        assert_eq!(refusal, (!replaced).then_some(ErrorKind::AlreadyExists));
        assert_eq!(fs::read(&path).unwrap(), if replaced { filter(2) } else { old });
        save(&path, &filter(3), true).unwrap();
        assert_eq!(fs::read(&path).unwrap(), filter(3));
    }
    assert!(save(folder.path(), &filter(0), true).is_err());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn data_that_arrives_during_a_build_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out");
    let target = Target::check(&path, false).unwrap();
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    fs::write(&path, "id,name\n").unwrap();
    assert_eq!(target.write(&filter(0)).unwrap_err().kind(), ErrorKind::AlreadyExists);
    assert_eq!(fs::read(&path).unwrap(), b"id,name\n");
}
