//! The manual's examples print what it says that they do.

use std::fs;

use crate::common::Folder;
use crate::engines::copy_folder;

/// A `cat` makes the file that it shows. A command's notes come after its output.
fn check(page: &str, folder: &Folder) {
    let page = fs::read_to_string(format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR")));
    let page = page.unwrap();
    let blocks = page.split("```console").skip(1).map(|rest| rest.split_once("\n```").unwrap().0);
    let examples: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (command, shown) = example.split_once('\n').unwrap();
        if let Some(name) = command.strip_prefix("cat ") {
            folder.write(name, format!("{shown}\n"));
            continue;
        }
        let output = folder.run(command.strip_prefix("cribble ").unwrap());
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let printed: Vec<_> = printed.lines().map(str::trim_end).collect();
        assert_eq!(printed.join("\n"), shown, "{command}");
    }
}

#[test]
fn engine_files() {
    let folder = Folder::new();
    copy_folder(&folder, "rocksdb");
    copy_folder(&folder, "leveldb");
    check("engine-files.md", &folder);
}

#[test]
fn plans() {
    check("plan.md", &Folder::new());
}

#[test]
fn the_command() {
    check("command.md", &Folder::new());
}
