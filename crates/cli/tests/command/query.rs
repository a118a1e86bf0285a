use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::process::{Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::common::{Folder, assert_error, lines};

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
fn a_locator_is_asked_whether_any_place_holds_a_key() {
    let (folder, mut builder) = (Folder::new(), cribble::LocatorBuilder::new(1e-6).unwrap());
    builder.add(3, b"a");
    folder.write("filter", builder.finish().unwrap().as_bytes());
    assert_eq!(folder.passed("a\nb\n", ""), "a\n");
    assert_eq!(folder.json("inspect filter --json")["family"], "locator");
}

#[test]
fn a_stored_dynamic_filter_is_asked_by_its_kinds() {
    let (folder, mut filter) = (Folder::new(), cribble::DynamicFilter::new(1e-6).unwrap());
    filter.describe(&[cribble::KeyColumn::new("", cribble::Kinds::NUMBER)]).unwrap();
    filter.insert(&7u64.to_le_bytes()).unwrap();
    folder.write("filter", filter.to_bytes().unwrap());
    assert_eq!(folder.passed("7.0\n8\n", ""), "7.0\n");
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

#[test]
fn an_input_is_never_the_output() {
    let folder = Folder::with_filter("a\n");
    let before = (folder.read("keys"), folder.read("filter"));
    for (args, name) in [("keys", "keys"), ("-", "keys"), ("keys -c", "keys"), ("keys", "filter")] {
        let mut command = folder.command(&format!("query filter {args}"));
        command.stdin(File::open(folder.path("keys")).unwrap());
        command.stdout(File::options().append(true).open(folder.path(name)).unwrap());
        assert_error(&command.output().unwrap(), "the input is also the output");
    }
    assert_eq!((folder.read("keys"), folder.read("filter")), before);
}

/// Asks for the absent among `x` and then, after `change`, among the key `a`.
fn absent_after(folder: &Folder, change: impl FnOnce()) -> Output {
    let mut command = folder.command("query filter --absent");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"x\n").unwrap();
    let mut first = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
    assert_eq!(first, "x\n");
    change();
    child.stdin.take().unwrap().write_all(b"a\n").unwrap();
    child.wait_with_output().unwrap()
}

#[test]
fn a_small_filter_may_change_under_a_query() {
    for other in [&[][..], &[0; 4096]] {
        let folder = Folder::with_filter("a\n");
        let output = absent_after(&folder, || folder.write("filter", other));
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b""[..]));
    }
}

#[cfg(unix)]
#[test]
fn a_mapped_filter_that_changes_under_a_query_is_an_error() {
    let spec: cribble::Spec = "blocked:bits=64".parse().unwrap();
    let mut bloom = cribble::MutableBloom::new(spec, 9_000_000).unwrap();
    bloom.insert(b"a").unwrap();
    let (folder, filter) = (Folder::new(), bloom.freeze());
    let len = filter.as_bytes().len() as u64;
    let open = || File::options().write(true).open(folder.path("filter")).unwrap();
    let cut = || open().set_len(0).unwrap();
    let blank_with_old_time = || {
        let modified = open().metadata().unwrap().modified().unwrap();
        cut();
        open().set_len(len).unwrap();
        open().set_modified(modified).unwrap();
    };
    let blank_front = || open().write_all(&vec![0; len as usize - 4096]).unwrap();
    for change in [&cut as &dyn Fn(), &blank_with_old_time, &blank_front] {
        folder.write("filter", filter.as_bytes());
        open().set_modified(std::time::UNIX_EPOCH).unwrap();
        let output = absent_after(&folder, change);
        assert_error(&output, "changed while it was in use");
        assert!(output.stdout.is_empty());
    }
    folder.write("filter", filter.as_bytes());
    folder.write("other", "");
    let rename = || fs::rename(folder.path("other"), folder.path("filter")).unwrap();
    let output = absent_after(&folder, rename);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b""[..]));
}

#[test]
fn hex_that_misses_as_text_gets_a_note() {
    let folder = Folder::new();
    folder.write("keys", lines("key", 2000));
    folder.text("build keys -o filter");
    // So many that some pass as false positives.
    let hex = (0..2000).map(|i| hex::encode(format!("key{i}")) + "\n").collect::<String>();
    for (keys, options, noted) in [
        (&hex[..], "", true),
        (&hex, "--hex", false),
        ("0x00ff\n", "--count", true),
        ("beef\nstew\n", "", false),
        ("1234\n56\n", "", false),
        ("", "", false),
    ] {
        folder.write("asked", keys);
        let notes = folder.notes(&format!("query filter asked {options}"));
        assert_eq!(notes.contains("--hex"), noted, "{keys:.20} {options}");
    }
    folder.write("asked", &hex);
    folder.text("build asked -o filter");
    assert_eq!(folder.notes("query filter asked"), "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_is_sent_no_control_codes() {
    use std::io::Read;

    use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

    let keys = b"\x1b[2Ja\tb\n\xc2\x9b1m\x9b\x07\x7f\xc3\xa9\n";
    let folder = Folder::with_filter(keys);
    assert_eq!(folder.run("query filter keys").stdout, keys);

    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let screen = openpt(flags).unwrap();
    unlockpt(&screen).unwrap();
    let terminal = ioctl_tiocgptpeer(&screen, flags).unwrap();
    assert!(folder.command("query filter keys").stdout(terminal).status().unwrap().success());
    let mut shown = Vec::new();
    // Its end is an error, once the other side has closed.
    File::from(screen).read_to_end(&mut shown).unwrap_err();
    let escaped = "\\u{1b}[2Ja\tb\r\n\\u{9b}1m\\x9b\\u{7}\\u{7f}é\r\n";
    assert_eq!(String::from_utf8(shown).unwrap(), escaped);

    fs::rename(folder.path("filter"), folder.path("\u{9b}\x1b")).unwrap();
    let json = folder.text("inspect \u{9b}\x1b --json");
    assert!(json.contains(r#""\u009b\u001b""#), "{json}");
}
