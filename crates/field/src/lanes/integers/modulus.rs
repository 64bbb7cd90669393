//! The constants that the integer kernels need for a field.

pub(super) const BITS: usize = 52;
pub(super) const MASK: u64 = (1 << BITS) - 1;

/// A field's constants.
pub trait Modulus<const N: usize> {
    const LIMBS: [u64; N];
    /// How many limbs are not always zero.
    const USED: usize;
    /// How many more bits the `USED` limbs have than arkworks' words for the field.
    const EXCESS: usize;
    /// `-1/p` modulo `2^52`.
    const MINUS_INVERSE: u64;
}
