//! Working memory that one build leaves for the next.

use core::marker::PhantomData;
use core::ops::{Deref, DerefMut};

use bytemuck::Pod;

use crate::arch::Memory;
use crate::error::Result;

/// Items that a build overwrites, and keeps for the next build.
pub(crate) struct Scratch<T> {
    memory: Memory,
    items: PhantomData<T>,
}

impl<T: Pod> Scratch<T> {
    /// Makes room for `len` items, with any contents, and returns them.
    pub(crate) fn fit(&mut self, len: usize) -> Result<&mut [T]> {
        if self.len() < len {
            // Freeing comes first, so that the two are not held at once.
            self.memory = Memory::default();
            self.memory = Memory::zeroed(len.saturating_mul(size_of::<T>()))?;
        }
        Ok(&mut self[..len])
    }
}

impl<T> Default for Scratch<T> {
    fn default() -> Self {
        Self { memory: Memory::default(), items: PhantomData }
    }
}

impl<T: Pod> Deref for Scratch<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(self.memory.bytes())
    }
}

impl<T: Pod> DerefMut for Scratch<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(self.memory.bytes_mut())
    }
}
