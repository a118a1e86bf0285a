//! Runs the `cribble` binary as a user would.

mod common;

mod build;
mod compare;
mod engines;
mod find;
mod inspect;
mod keys;
mod lake;
mod manual;
mod plan;
mod prefixes;
mod query;
mod scan;
mod types;

#[test]
fn completions_name_the_options() {
    let folder = common::Folder::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = folder.text(&format!("completions {shell}"));
        assert!(["partition", "blocked-xor", "ranges"].iter().all(|word| script.contains(word)));
    }
}
