//! Conversion between eight numbers, each contiguous in memory, and rows that each hold one limb of
//! all eight.

use std::arch::x86_64::*;

use super::{Blank, LANES, Limbs, Row};
use crate::Kernel;

/// Transposes eight numbers into rows. This writes every row, which callers rely on for safety.
#[inline(always)]
pub(super) fn to_rows<const N: usize>(numbers: &[&Limbs<N>; LANES], rows: &mut Blank<N>) {
    Kernel::Avx2.require();
    let numbers = numbers.map(|number| number.0.as_ptr());
    let rows = rows.as_mut_ptr().cast::<u64>();
    // SAFETY: the processor has AVX2, there are eight numbers of `N` words, and `N` rows of eight.
    unsafe { transpose::<LANES, N>(|lane| numbers[lane], |limb| rows.add(limb * LANES)) }
}

#[inline(always)]
pub(super) fn from_rows<const N: usize>(rows: &[Row; N], numbers: &mut [Limbs<N>; LANES]) {
    Kernel::Avx2.require();
    let numbers = numbers.as_mut_ptr();
    // SAFETY: the processor has AVX2, there are `N` rows of eight words and eight numbers, and a
    // `Limbs<N>` is laid out as just its `N` words.
    unsafe {
        transpose::<N, LANES>(
            |limb| rows[limb].0.as_ptr(),
            |lane| numbers.add(lane).cast(),
        )
    }
}

/// # Safety
/// `from` must give `HEIGHT` lines of `WIDTH` words, and `to` must give `WIDTH` lines of `HEIGHT`.
#[inline(never)]
#[target_feature(enable = "avx2")]
unsafe fn transpose<const HEIGHT: usize, const WIDTH: usize>(
    from: impl Fn(usize) -> *const u64,
    to: impl Fn(usize) -> *mut u64,
) {
    const { assert!(HEIGHT.is_multiple_of(4) && WIDTH.is_multiple_of(4)) }
    for top in (0..HEIGHT / 4).map(|square| 4 * square) {
        let [a, b, c, d] = [from(top), from(top + 1), from(top + 2), from(top + 3)];
        for left in (0..WIDTH / 2).map(|pair| 2 * pair) {
            // SAFETY: both columns and all four lines are within the bounds.
            unsafe {
                let even = _mm256_loadu2_m128i(c.add(left).cast(), a.add(left).cast());
                let odd = _mm256_loadu2_m128i(d.add(left).cast(), b.add(left).cast());
                _mm256_storeu_si256(to(left).add(top).cast(), _mm256_unpacklo_epi64(even, odd));
                _mm256_storeu_si256(
                    to(left + 1).add(top).cast(),
                    _mm256_unpackhi_epi64(even, odd),
                );
            }
        }
    }
}
