//! Builds one payload of any family: a whole filter's, or a partition's.

use super::rate::Goal;
use super::{Design, Scale, Shape, blocked_xor, ribbon, with_design};
use crate::arch::Backend;
use crate::build::Hashes;
use crate::error::Result;
use crate::store::{Family, Sink};

/// Keeps each family's scratch memory from one payload to the next.
pub(crate) struct PayloadBuilder {
    pub backend: Backend,
    solvers: Solvers,
}

#[derive(Default)]
struct Solvers {
    none: (),
    ribbon: ribbon::Solver,
    xor: blocked_xor::Solver,
}

/// Lets a [`Design`] find its solver by type.
macro_rules! by_type {
    ($($field:ident: $type:ty),+) => {$(
        impl AsMut<$type> for Solvers {
            fn as_mut(&mut self) -> &mut $type {
                &mut self.$field
            }
        }
    )+};
}
by_type!(none: (), ribbon: ribbon::Solver, xor: blocked_xor::Solver);

impl PayloadBuilder {
    pub(crate) fn new(backend: Backend) -> Self {
        Self { backend, solvers: Solvers::default() }
    }

    /// Writes a payload to `sink`, followed by `spare` zero bytes. Returns both, and its shape.
    pub(crate) fn build<'s>(
        &mut self,
        (family, scale): (Family, Scale),
        hashes: Hashes,
        goal: Goal,
        sink: &'s mut dyn Sink,
        spare: usize,
    ) -> Result<(&'s mut [u8], Shape)> {
        with_design!(family, |D| {
            let solver: &mut <D as Design>::Solver = self.solvers.as_mut();
            let (len, shape) = D::prepare(solver, self.backend, scale, hashes, goal)?;
            let bytes = sink.claim(len + spare as u64)?;
            D::write(solver, self.backend, scale.k, hashes, shape, &mut bytes[..len as usize]);
            Ok((bytes, shape))
        })
    }
}
