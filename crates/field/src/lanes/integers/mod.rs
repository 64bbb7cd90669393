//! The AVX-512 IFMA backend for lanes, which multiplies integers of 52 bits.
//!
//! A number is held as limbs below `2^52`, and is itself below twice the modulus. Every kernel
//! takes such numbers and gives one. The larger field uses fifteen of its sixteen rows.

mod kernels;
mod modulus;
mod vector;

use std::marker::PhantomData;

use ark_ff::{BigInt, BigInteger, Fp, MontBackend, MontConfig};
use subtle::{Choice, ConditionallySelectable};

use super::{Backend, Blank, Row};
use crate::{Fq377, Fq761, Fq761Config};
use kernels::{Mix, Multiply};
use modulus::{BITS, MASK, Modulus};
#[cfg(test)]
pub(super) use vector::Emulated;
pub use vector::Ifma;
use vector::Instructions;

/// The backend of [`Kernel::Avx512`](crate::Kernel::Avx512). Tests also run it on emulated
/// instructions, so that a processor without IFMA can check everything but the real instructions.
#[derive(Clone, Copy)]
pub struct Integers<I>(PhantomData<I>);

#[inline(always)]
const fn to_limbs<const N: usize>(words: &[u64]) -> [u64; N] {
    let (mut limbs, mut index) = ([0; N], 0);
    while index < N && index * BITS < 64 * words.len() {
        let (word, skipped) = (index * BITS / 64, index * BITS % 64);
        let next = if word + 1 < words.len() {
            words[word + 1]
        } else {
            0
        };
        limbs[index] = ((words[word] as u128 | (next as u128) << 64) >> skipped) as u64 & MASK;
        index += 1;
    }
    limbs
}

fn from_limbs<C: MontConfig<WORDS>, const WORDS: usize>(
    limbs: &[u64],
) -> Fp<MontBackend<C, WORDS>, WORDS> {
    let limb = |index: usize| u128::from(limbs.get(index).copied().unwrap_or(0));
    let number = BigInt(std::array::from_fn(|word| {
        let (first, skipped) = (word * 64 / BITS, word * 64 % BITS);
        ((limb(first) | limb(first + 1) << BITS | limb(first + 2) << (2 * BITS)) >> skipped) as u64
    }));
    let mut reduced = number;
    let was_reduced = Choice::from(u8::from(reduced.sub_with_borrow(&C::MODULUS)));
    for (word, unchanged) in reduced.0.iter_mut().zip(&number.0) {
        word.conditional_assign(unchanged, was_reduced);
    }
    Fp::new_unchecked(reduced)
}

macro_rules! backend {
    ($rows:literal, $words:literal, $element:ty, $config:ty) => {
        impl Modulus<$rows> for $config {
            const LIMBS: [u64; $rows] = to_limbs(&<$config>::MODULUS.0);
            const USED: usize = usize::div_ceil(64 * $words, BITS);
            const EXCESS: usize = Self::USED * BITS - 64 * $words;
            const MINUS_INVERSE: u64 = <$config>::INV & MASK;
        }

        // SAFETY: both kernels end in `write_carried`, which writes every row.
        unsafe impl<I: Instructions> Backend<$rows> for Integers<I> {
            type Element = $element;

            fn cut(element: &$element) -> [u64; $rows] {
                to_limbs(&element.0.0)
            }

            fn join(limbs: &[u64; $rows]) -> $element {
                from_limbs(limbs)
            }

            #[inline]
            fn is_zero(rows: &[Row; $rows], lane: usize) -> bool {
                let limbs = || rows.iter().map(|row| row.0[lane]);
                limbs().eq([0; $rows]) || limbs().eq(<$config as Modulus<$rows>>::LIMBS)
            }

            #[inline(always)]
            fn factor(factor: i8) -> u64 {
                i64::from(factor) as u64
            }

            #[inline(always)]
            fn multiply<const SQUARE: bool>(
                a: &[Row; $rows],
                b: &[Row; $rows],
                result: &mut Blank<$rows>,
            ) {
                I::run::<$config, $rows>(&Multiply(&[[a, b]]), result);
            }

            #[inline(always)]
            fn sum_products<const TERMS: usize>(
                terms: &[[&[Row; $rows]; 2]; TERMS],
                result: &mut Blank<$rows>,
            ) {
                I::run::<$config, $rows>(&Multiply(terms), result);
            }

            #[inline(always)]
            fn mix<const TERMS: usize>(
                terms: &[(Row, &[Row; $rows]); TERMS],
                result: &mut Blank<$rows>,
            ) {
                I::run::<$config, $rows>(&Mix(terms), result);
            }
        }
    };
}

backend!(16, 12, Fq761, Fq761Config);
backend!(8, 6, Fq377, ark_bls12_377::FqConfig);
