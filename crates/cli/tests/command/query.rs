use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::common::{Folder, lines};

#[test]
fn selects_and_exits_as_grep_does() {
    let folder = Folder::with_filter("a\nb\n");
    folder.write("mixed", "b\nx\nb\n");
    for (args, printed, status) in [
        ("mixed", "b\nb\n", 0),
        ("mixed --absent", "x\n", 0),
        ("mixed --count", "2\n", 0),
        ("keys --absent", "", 1),
        ("keys --absent --count", "0\n", 1),
        ("missing", "", 2),
    ] {
        let output = folder.run(&format!("query filter {args}"));
        assert_eq!((&output.stdout[..], output.status.code()), (printed.as_bytes(), Some(status)));
    }
}

#[test]
fn answers_each_key_before_the_next_arrives() {
    let folder = Folder::with_filter("a\npear\n");
    let mut command = folder.command("query filter");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (sender, answers) = mpsc::channel();
    thread::spawn(move || BufReader::new(stdout).lines().try_for_each(|line| sender.send(line)));
    for (sent, answer) in [("a\n", "a"), ("x\na\npe", "a"), ("ar\n", "pear")] {
        stdin.write_all(sent.as_bytes()).unwrap();
        // The limit only turns a hang into a failure.
        assert_eq!(answers.recv_timeout(Duration::from_secs(60)).unwrap().unwrap(), answer);
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn ends_quietly_on_a_closed_pipe() {
    let folder = Folder::with_filter("a\n");
    folder.write("many", lines("more than a pipe holds ", 100_000));
    let mut command = folder.command("query filter many --absent");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
