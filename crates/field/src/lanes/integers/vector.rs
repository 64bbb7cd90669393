//! The instructions that the integer kernels are made of, real and emulated.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Modulus;
use crate::Kernel;
use crate::lanes::{Blank, Row};

/// A vector of eight 64-bit words, with the instructions that the kernels use. All arithmetic
/// wraps.
pub trait Vector: Copy {
    fn load(row: &Row) -> Self;
    fn row(self) -> Row;
    fn splat(word: u64) -> Self;
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn and(self, other: Self) -> Self;
    fn shift_left(self, bits: usize) -> Self;
    /// An arithmetic shift, which keeps each word's sign.
    fn shift_right(self, bits: usize) -> Self;
    /// Adds the low 52 bits of the product of the low 52 bits of `a` and `b`.
    fn add_low(self, a: Self, b: Self) -> Self;
    /// Adds the high 52 bits of the product of the low 52 bits of `a` and `b`.
    fn add_high(self, a: Self, b: Self) -> Self;
}

/// A kernel with its operands.
pub trait LaneKernel<const N: usize> {
    /// Runs the kernel. Implementations must be `#[inline(always)]`, so that they are compiled with
    /// their caller's target features.
    fn run<V: Vector, M: Modulus<N>>(&self, result: &mut Blank<N>);
}

/// A set of instructions that kernels can run on: the processor's own, or an emulation for tests.
pub trait Instructions: Copy + Send + Sync + 'static {
    fn run<M: Modulus<N>, const N: usize>(job: &impl LaneKernel<N>, result: &mut Blank<N>);
}

/// The processor's own instructions.
#[derive(Clone, Copy)]
pub struct Ifma;

impl Instructions for Ifma {
    #[inline(always)]
    fn run<M: Modulus<N>, const N: usize>(job: &impl LaneKernel<N>, result: &mut Blank<N>) {
        #[inline(never)]
        #[target_feature(enable = "avx512f,avx512dq,avx512ifma")]
        fn run<M: Modulus<N>, const N: usize>(job: &impl LaneKernel<N>, result: &mut Blank<N>) {
            job.run::<Register, M>(result);
        }
        Kernel::Avx512.require();
        // SAFETY: the processor has the instructions.
        unsafe { run::<M, N>(job, result) }
    }
}

/// An AVX-512 register. Its operations are safe to call because only [`Ifma::run`] uses this type,
/// after it has checked the processor.
#[derive(Clone, Copy)]
struct Register(__m512i);

macro_rules! instructions {
    ($(fn $name:ident($($parameters:tt)*) $body:block)*) => {
        $(
            #[inline(always)]
            fn $name($($parameters)*) -> Self {
                // SAFETY: see `Register`.
                Self(unsafe { $body })
            }
        )*
    };
}

impl Vector for Register {
    instructions! {
        fn load(row: &Row) { transmute::<Row, __m512i>(*row) }
        fn splat(word: u64) { _mm512_set1_epi64(word as i64) }
        fn add(self, other: Self) { _mm512_add_epi64(self.0, other.0) }
        fn mul(self, other: Self) { _mm512_mullo_epi64(self.0, other.0) }
        fn and(self, other: Self) { _mm512_and_si512(self.0, other.0) }
        fn shift_left(self, bits: usize) { _mm512_sllv_epi64(self.0, _mm512_set1_epi64(bits as i64)) }
        fn shift_right(self, bits: usize) { _mm512_srav_epi64(self.0, _mm512_set1_epi64(bits as i64)) }
        fn add_low(self, a: Self, b: Self) { _mm512_madd52lo_epu64(self.0, a.0, b.0) }
        fn add_high(self, a: Self, b: Self) { _mm512_madd52hi_epu64(self.0, a.0, b.0) }
    }

    #[inline(always)]
    fn row(self) -> Row {
        // SAFETY: both are eight words.
        unsafe { transmute::<__m512i, Row>(self.0) }
    }
}

#[cfg(test)]
pub(crate) use emulated::Emulated;

#[cfg(test)]
mod emulated {
    use super::*;
    use crate::lanes::integers::{BITS, MASK};

    /// The same instructions, word by word, as Intel's manual defines them.
    #[derive(Clone, Copy)]
    pub(crate) struct Emulated;

    impl Instructions for Emulated {
        fn run<M: Modulus<N>, const N: usize>(job: &impl LaneKernel<N>, result: &mut Blank<N>) {
            job.run::<Row, M>(result);
        }
    }

    fn each(word: impl Fn(usize) -> u64) -> Row {
        Row(std::array::from_fn(word))
    }

    fn product(a: u64, b: u64) -> u128 {
        u128::from(a & MASK) * u128::from(b & MASK)
    }

    impl Vector for Row {
        fn load(row: &Row) -> Self {
            *row
        }

        fn row(self) -> Row {
            self
        }

        fn splat(word: u64) -> Self {
            each(|_| word)
        }

        fn add(self, other: Self) -> Self {
            each(|lane| self.0[lane].wrapping_add(other.0[lane]))
        }

        fn mul(self, other: Self) -> Self {
            each(|lane| self.0[lane].wrapping_mul(other.0[lane]))
        }

        fn and(self, other: Self) -> Self {
            each(|lane| self.0[lane] & other.0[lane])
        }

        fn shift_left(self, bits: usize) -> Self {
            each(|lane| self.0[lane] << bits)
        }

        fn shift_right(self, bits: usize) -> Self {
            each(|lane| (self.0[lane] as i64 >> bits) as u64)
        }

        fn add_low(self, a: Self, b: Self) -> Self {
            self.add(each(|lane| product(a.0[lane], b.0[lane]) as u64 & MASK))
        }

        fn add_high(self, a: Self, b: Self) -> Self {
            self.add(each(|lane| (product(a.0[lane], b.0[lane]) >> BITS) as u64))
        }
    }
}
