//! The AVX2 backend for lanes. It computes in floating point, because that is AVX2's best
//! multiplier.
//!
//! A number is held as signed limbs of 48 bits, each a double that holds an integer. A number is
//! *settled* when no limb's absolute value is above `2^47 + 64`, and the whole number's absolute
//! value is below the modulus. Every kernel takes settled numbers and gives a settled one, so
//! callers have no bounds to track.

mod kernels;
mod modulus;
mod vector;

use std::sync::LazyLock;

use super::{Backend, Blank, Row};
use crate::{Fq377, Fq761, Fq761Config, Kernel};
use modulus::{Modulus, from_limbs, to_limbs};

/// The backend of [`Kernel::Avx2`].
#[derive(Clone, Copy)]
pub struct Floats;

macro_rules! backend {
    ($limbs:literal, $element:ty, $config:ty, $modulus:ident) => {
        static $modulus: LazyLock<Modulus<$limbs>> = LazyLock::new(Modulus::of::<$config, _>);

        // SAFETY: all kernels end in `settle`, which writes every row, for each half.
        unsafe impl Backend<$limbs> for Floats {
            type Element = $element;

            fn cut(element: &$element) -> [u64; $limbs] {
                to_limbs(&element.0).map(f64::to_bits)
            }

            fn join(limbs: &[u64; $limbs]) -> $element {
                from_limbs(&limbs.map(f64::from_bits))
            }

            #[inline]
            fn is_zero(rows: &[Row; $limbs], lane: usize) -> bool {
                rows.iter().all(|row| f64::from_bits(row.0[lane]) == 0.0)
            }

            #[inline(always)]
            fn factor(factor: i8) -> u64 {
                f64::from(factor).to_bits()
            }

            #[inline(always)]
            fn multiply<const SQUARE: bool>(
                a: &[Row; $limbs],
                b: &[Row; $limbs],
                result: &mut Blank<$limbs>,
            ) {
                Kernel::Avx2.require();
                // SAFETY: the processor has the instructions.
                unsafe { kernels::multiply::<$limbs, SQUARE>(a, b, &$modulus, result) }
            }

            #[inline(always)]
            fn sum_products<const TERMS: usize>(
                terms: &[[&[Row; $limbs]; 2]; TERMS],
                result: &mut Blank<$limbs>,
            ) {
                Kernel::Avx2.require();
                // SAFETY: the processor has the instructions.
                unsafe { kernels::sum_products(terms, &$modulus, result) }
            }

            #[inline(always)]
            fn mix<const TERMS: usize>(
                terms: &[(Row, &[Row; $limbs]); TERMS],
                result: &mut Blank<$limbs>,
            ) {
                Kernel::Avx2.require();
                // SAFETY: the processor has the instructions.
                unsafe { kernels::mix(terms, &$modulus, result) }
            }
        }
    };
}

backend!(16, Fq761, Fq761Config, MODULUS_761);
backend!(8, Fq377, ark_bls12_377::FqConfig, MODULUS_377);
