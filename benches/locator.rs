//! Times the locator.

fn main() {}
