//! Eight field elements side by side, in fifteen limbs of 52 bits, for AVX-512's integer
//! multiplier.
//!
//! The numbers are the same as [`Fq`] holds, so a product, which is divided by 2^780 and not by
//! 2^768, comes out 2^12 times too small. Callers make up for that.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::sync::LazyLock;

use ark_ff::{AdditiveGroup, MontConfig};

use super::{Fq, MODULUS, is_set, reduce, uses_assembly};

const LIMBS: usize = 15;
const BITS: usize = 52;
const MASK: u64 = (1 << BITS) - 1;

const NARROW_MODULUS: [i64; LIMBS] = {
    let (mut limbs, mut bit) = ([0; LIMBS], 0);
    while bit < 768 {
        limbs[bit / BITS] |= ((MODULUS[bit / 64] >> (bit % 64) & 1) as i64) << (bit % BITS);
        bit += 1;
    }
    limbs
};

type Rows = [__m512i; 8];

/// Proof that this processor has the instructions that [`Fq8`] needs.
#[derive(Clone, Copy)]
pub(crate) struct Ifma(());

impl Ifma {
    pub(crate) fn get() -> Option<Self> {
        static USED: LazyLock<bool> = LazyLock::new(|| {
            let present =
                is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512ifma");
            present && uses_assembly() && !is_set("PAXPAY_NO_AVX512")
        });
        USED.then_some(Self(()))
    }
}

/// Each lane is a number from 0 to 2^780, and need not be below the modulus.
#[derive(Clone, Copy)]
pub(crate) struct Fq8([__m512i; LIMBS]);

#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn transpose(mut rows: Rows) -> Rows {
    // Three perfect shuffles rotate the six bits of a word's place by half.
    let firsts = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    let seconds = _mm512_setr_epi64(4, 12, 5, 13, 6, 14, 7, 15);
    for _ in 0..3 {
        let before = rows;
        for row in 0..4 {
            rows[2 * row] = _mm512_permutex2var_epi64(before[row], firsts, before[row + 4]);
            rows[2 * row + 1] = _mm512_permutex2var_epi64(before[row], seconds, before[row + 4]);
        }
    }
    rows
}

/// Cuts a number into pieces of `TO` bits in place of `FROM`. Bits above `TO` are left for the
/// caller.
#[inline]
#[target_feature(enable = "avx512f,avx512ifma")]
fn recut<const FROM: usize, const TO: usize>(pieces: &[__m512i; LIMBS]) -> [__m512i; LIMBS] {
    let piece = |index: usize| pieces.get(index).copied().unwrap_or(_mm512_setzero_si512());
    let cut = |index: usize| {
        let (first, skipped) = (index * TO / FROM, index * TO % FROM);
        let raised = |later: usize| {
            _mm512_sllv_epi64(
                piece(first + later),
                _mm512_set1_epi64((later * FROM - skipped) as i64),
            )
        };
        let lowest = _mm512_srlv_epi64(piece(first), _mm512_set1_epi64(skipped as i64));
        _mm512_or_si512(lowest, _mm512_or_si512(raised(1), raised(2)))
    };
    // Spelled out, because the compiler keeps a loop, and then no shift is a constant.
    [
        cut(0),
        cut(1),
        cut(2),
        cut(3),
        cut(4),
        cut(5),
        cut(6),
        cut(7),
        cut(8),
        cut(9),
        cut(10),
        cut(11),
        cut(12),
        cut(13),
        cut(14),
    ]
}

impl Fq8 {
    #[inline]
    #[target_feature(enable = "avx512f,avx512ifma")]
    pub(crate) fn load(values: [&Fq; 8]) -> Self {
        let (mut low, mut high) = ([_mm512_setzero_si512(); 8], [_mm512_setzero_si512(); 8]);
        for (lane, value) in values.into_iter().enumerate() {
            // SAFETY: a value has twelve words, so eight can be read from the first and from the
            // fifth.
            unsafe {
                low[lane] = _mm512_loadu_epi64(value.0.0.as_ptr().cast());
                high[lane] = _mm512_loadu_epi64(value.0.0[4..].as_ptr().cast());
            }
        }
        let mut words = [_mm512_setzero_si512(); LIMBS];
        words[4..12].copy_from_slice(&transpose(high));
        words[..8].copy_from_slice(&transpose(low));
        let mut limbs = recut::<64, BITS>(&words);
        for limb in &mut limbs {
            *limb = _mm512_and_si512(*limb, _mm512_set1_epi64(MASK as i64));
        }
        Self(limbs)
    }

    /// The lanes, each of which must be below twice the modulus.
    #[inline]
    #[target_feature(enable = "avx512f,avx512ifma")]
    pub(crate) fn unload(&self) -> [Fq; 8] {
        let words = recut::<BITS, 64>(&self.0);
        let mut values = [Fq::ZERO; 8];
        for start in [0, 4] {
            let mut rows = [_mm512_setzero_si512(); 8];
            rows.copy_from_slice(&words[start..start + 8]);
            for (value, row) in values.iter_mut().zip(transpose(rows)) {
                // SAFETY: the slice has the eight words that are written.
                unsafe { _mm512_storeu_epi64(value.0.0[start..start + 8].as_mut_ptr().cast(), row) }
            }
        }
        values.iter_mut().for_each(reduce);
        values
    }

    /// From signed limbs below 2^62 in size, which must add up to a number from 0 to 2^780.
    #[inline]
    #[target_feature(enable = "avx512f,avx512ifma")]
    fn carried(mut limbs: [__m512i; LIMBS]) -> Self {
        for index in 1..LIMBS {
            limbs[index] =
                _mm512_add_epi64(limbs[index], _mm512_srai_epi64::<52>(limbs[index - 1]));
            limbs[index - 1] = _mm512_and_si512(limbs[index - 1], _mm512_set1_epi64(MASK as i64));
        }
        Self(limbs)
    }

    /// `self·other / 2^780`, plus less than the modulus. That is below 1.001 times the modulus as
    /// long as `self·other` is below 512 times its square.
    #[inline(never)]
    #[target_feature(enable = "avx512f,avx512ifma")]
    pub(crate) fn times(&self, other: &Self) -> Self {
        let zero = _mm512_setzero_si512();
        let minus_inverse = _mm512_set1_epi64((ark_bw6_761::FqConfig::INV & MASK) as i64);
        // A sum gets at most sixty halves of products, so it stays below 2^58.
        let mut sums = [zero; LIMBS];
        for &limb in &self.0 {
            let modulus = |index: usize| _mm512_set1_epi64(NARROW_MODULUS[index]);
            let lowest = _mm512_madd52lo_epu64(sums[0], limb, other.0[0]);
            let multiple = _mm512_madd52lo_epu64(zero, lowest, minus_inverse);
            let carry =
                _mm512_srli_epi64::<52>(_mm512_madd52lo_epu64(lowest, multiple, modulus(0)));
            let add_highs = |sum, index: usize| {
                _mm512_madd52hi_epu64(
                    _mm512_madd52hi_epu64(sum, limb, other.0[index]),
                    multiple,
                    modulus(index),
                )
            };
            for index in 1..LIMBS {
                let sum = _mm512_madd52lo_epu64(sums[index], limb, other.0[index]);
                sums[index - 1] =
                    _mm512_madd52lo_epu64(add_highs(sum, index - 1), multiple, modulus(index));
            }
            sums[LIMBS - 1] = add_highs(zero, LIMBS - 1);
            sums[0] = _mm512_add_epi64(sums[0], carry);
        }
        Self::carried(sums)
    }

    /// `(self - other + 2p)·2^SHIFT`, for values below `2p` and a shift of up to eight.
    #[inline]
    #[target_feature(enable = "avx512f,avx512ifma")]
    pub(crate) fn gap<const SHIFT: u32>(&self, other: &Self) -> Self {
        let mut limbs = self.0;
        for (index, limb) in limbs.iter_mut().enumerate() {
            let raised = _mm512_add_epi64(*limb, _mm512_set1_epi64(2 * NARROW_MODULUS[index]));
            *limb = _mm512_slli_epi64::<SHIFT>(_mm512_sub_epi64(raised, other.0[index]));
        }
        Self::carried(limbs)
    }

    /// Subtracts one or two values that are below the modulus. The result is no larger than `self`,
    /// or else below `p + 2^730`.
    #[inline]
    #[target_feature(enable = "avx512f,avx512ifma")]
    pub(crate) fn minus<const N: usize>(&self, others: [&Self; N]) -> Self {
        let mut limbs = self.0;
        for other in others {
            for (limb, other) in limbs.iter_mut().zip(&other.0) {
                *limb = _mm512_sub_epi64(*limb, *other);
            }
        }
        // The lower limbs borrow at most N from the highest, so it tells when the sum may be
        // negative.
        let highest = limbs[LIMBS - 1];
        for added in 0..N as i64 {
            let floor = _mm512_set1_epi64(N as i64 - added * NARROW_MODULUS[LIMBS - 1]);
            let short = _mm512_cmplt_epi64_mask(highest, floor);
            for (limb, modulus) in limbs.iter_mut().zip(NARROW_MODULUS) {
                *limb = _mm512_mask_add_epi64(*limb, short, *limb, _mm512_set1_epi64(modulus));
            }
        }
        Self::carried(limbs)
    }
}

#[cfg(test)]
mod tests {
    use ark_bw6_761 as stock;
    use ark_ff::Field;

    use super::*;
    use crate::field::{from_stock, tests::samples, to_stock};

    #[target_feature(enable = "avx512f,avx512ifma")]
    fn agree(a: [stock::Fq; 8], b: [stock::Fq; 8], c: [stock::Fq; 8], shortfall: stock::Fq) {
        let [x, y, z] = [a, b, c].map(|values| Fq8::load(values.map(from_stock).each_ref()));
        let expect = |ours: Fq8, formula: &dyn Fn(stock::Fq, stock::Fq, stock::Fq) -> stock::Fq| {
            let expected = std::array::from_fn(|lane| formula(a[lane], b[lane], c[lane]));
            assert_eq!(ours.unload().map(to_stock), expected);
        };
        expect(x, &|a, _, _| a);
        expect(x.minus([&y]), &|a, b, _| a - b);
        expect(x.minus([&y, &z]), &|a, b, c| a - b - c);
        expect(x.times(&y), &|a, b, _| a * b * shortfall);
        expect(x.times(&y).minus([&x, &z]), &|a, b, c| {
            a * b * shortfall - a - c
        });
        expect(x.gap::<6>(&y.minus([&y, &z])).times(&z), &|a, _, c| {
            (a + c) * c * shortfall * stock::Fq::from(64)
        });
    }

    #[test]
    fn agrees_with_stock_arkworks() {
        if Ifma::get().is_none() {
            let is_off = ["PAXPAY_NO_AVX512", "PAXPAY_PORTABLE"]
                .iter()
                .any(|name| std::env::var_os(name).is_some());
            assert!(
                is_off || !is_x86_feature_detected!("avx512ifma"),
                "the processor has IFMA, and it is not used"
            );
            // Straight to the terminal, since the harness hides what a passing test prints.
            let notice =
                b"\nNOT TESTED: the AVX-512 IFMA kernel, which this process does not use\n";
            return std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
        }
        let (values, shortfall) = (samples(), stock::Fq::from(1 << 12).inverse().unwrap());
        for b in values.as_chunks::<8>().0 {
            for (a, c) in values.iter().zip(values.iter().rev()) {
                // The last two make differences of exactly zero, and of one less.
                let least = stock::Fq::new_unchecked(1u8.into());
                for c in [[*c; 8], *b, b.map(|b| *a - b), b.map(|b| *a - b + least)] {
                    // SAFETY: the processor has the instructions.
                    unsafe { agree([*a; 8], *b, c, shortfall) }
                }
            }
        }
    }
}
