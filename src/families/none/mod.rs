//! No filter: it has no payload, and says maybe to everything.

use super::{Basis, Design, Facts, Payload, Source};
use crate::arch::Backend;
use crate::error::{Error, Result};

pub(crate) struct Nothing;

impl Design for Nothing {
    type Solver = ();

    const FACTS: Facts = Facts::PLAIN;

    fn check(body: &[u8], _: u8) -> Result<()> {
        if body.is_empty() { Ok(()) } else { Err(Error::Damaged("it has a payload but no family")) }
    }

    fn contains<'a>(_: impl Source<'a>, _: Backend, _: u8, _: u64) -> bool {
        true
    }

    fn contains_all<'a, S: Source<'a>>(_: S, _: Backend, _: u8, _: &[u64], out: &mut [bool]) {
        out.fill(true);
    }

    fn prefetch<'a>(_: impl Source<'a>, _: u8, _: u64) {}

    fn rate(_: Payload, _: Basis) -> f64 {
        1.0
    }
}
