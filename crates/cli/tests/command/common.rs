//! A scratch folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const CRIBBLE: &str = env!("CARGO_BIN_EXE_cribble");

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder with `keys` in the file `keys`, and their filter in the file `filter`.
    pub fn with_filter(keys: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write("keys", keys);
        folder.text("build keys -o filter --fpr 1e-6");
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The command with `args`, split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(CRIBBLE);
        command.args(args.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &str) -> Output {
        self.command(args).output().unwrap()
    }

    /// What a run that must succeed prints.
    #[track_caller]
    pub fn text(&self, args: &str) -> String {
        let output = self.run(args);
        assert!(output.status.success(), "{args}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a run that must not fail says on standard error.
    #[track_caller]
    pub fn notes(&self, args: &str) -> String {
        let output = self.run(args);
        assert!(matches!(output.status.code(), Some(0 | 1)), "{args}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// The lines of `asked` that the filter in the file `filter` passes.
    #[track_caller]
    pub fn passed(&self, asked: impl AsRef<[u8]>, options: &str) -> String {
        self.write("asked", asked);
        let output = self.run(&format!("query filter asked {options}"));
        assert!(matches!(output.status.code(), Some(0 | 1)), "{options}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Copies a table from the fixtures of `cribble-interop`.
    pub fn table(&self, fixture: &str, name: &str) {
        let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../interop/tests/fixtures");
        fs::copy(format!("{fixtures}/{fixture}"), self.path(name)).unwrap();
    }

    #[track_caller]
    pub fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.text(args)).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, args: &str, message: &str) {
        assert_error(&self.run(args), message);
    }
}

#[track_caller]
pub fn assert_error(output: &Output, message: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{stderr}");
    assert!(stderr.contains(message), "{stderr}");
}

/// `count` distinct lines, not in bytewise order.
pub fn lines(prefix: &str, count: usize) -> String {
    (0..count).map(|i| format!("{prefix}{i}\n")).collect()
}
