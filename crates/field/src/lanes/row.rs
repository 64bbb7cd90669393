//! How limbs lie in memory.

use std::mem::MaybeUninit;

use zeroize::DefaultIsZeroes;

pub(super) const LANES: usize = 8;

/// One limb of each lane. What its bits mean is up to the backend.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Row(pub(super) [u64; LANES]);

/// Uninitialised room for a result. Clearing it first would cost a third as much as an addition.
pub(super) type Blank<const N: usize> = [MaybeUninit<Row>; N];

/// One element in the form that lanes hold it, so that it can be put into a lane by a copy.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Limbs<const N: usize>(pub(super) [u64; N]);

impl<const N: usize> Default for Limbs<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> DefaultIsZeroes for Limbs<N> {}
