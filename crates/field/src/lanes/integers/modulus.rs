//! What the kernels need to know of a field.

pub(super) const BITS: usize = 52;
pub(super) const MASK: u64 = (1 << BITS) - 1;

/// A field's constants.
pub trait Modulus<const N: usize> {
    const LIMBS: [u64; N];
    /// How many limbs are not always zero.
    const USED: usize;
    /// By how many bits those are longer than arkworks' words.
    const EXCESS: usize;
    /// `-1/p` modulo `2^52`.
    const MINUS_INVERSE: u64;
}
