//! A line on standard error that shows long work going on. It is drawn only on a terminal, and
//! cleared when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// For a step whose length is unknown.
pub fn step(message: impl Into<String>) -> ProgressBar {
    start(message.into(), None, "{spinner} {msg} ({elapsed})")
}

/// For reading `len` bytes, or a stream.
pub fn bytes(message: String, len: Option<u64>) -> ProgressBar {
    let template = match len {
        Some(_) => "{spinner} {msg} {wide_bar} {bytes} of {total_bytes}",
        None => "{spinner} {msg} {bytes}",
    };
    start(message, len, template)
}

fn start(message: String, len: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = len.map_or_else(ProgressBar::no_length, ProgressBar::new);
    let bar = bar.with_style(style).with_message(message);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}
