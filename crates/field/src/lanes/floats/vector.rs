//! Four doubles in a register, and exact sums of their products.

use std::arch::{asm, x86_64::*};
use std::mem::MaybeUninit;

use crate::lanes::Row;

/// The bits of one limb.
pub(super) const BITS: usize = 48;
pub(super) const RADIX: f64 = (1u64 << BITS) as f64;

/// Doubles within `2^51` of this constant are one apart, so adding it to a smaller number rounds
/// that number to an integer.
const ROUNDER: f64 = (3u64 << 51) as f64;

/// One half of a [`Row`]: one limb of four lanes, in an AVX2 register.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Four(__m256d);

impl Four {
    /// Like [`Four::splat`], for tables that are made without the vector instructions.
    pub(super) fn constant(value: f64) -> Self {
        // SAFETY: a register is four doubles.
        Self(unsafe { std::mem::transmute::<[f64; 4], __m256d>([value; 4]) })
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn splat(value: f64) -> Self {
        Self(_mm256_set1_pd(value))
    }

    /// The same rows, each as its two registers.
    #[inline]
    pub(super) fn pairs<const N: usize>(rows: &[Row; N]) -> &[[Self; 2]; N] {
        // SAFETY: a row is two registers, aligned, and any bits are a double.
        unsafe { &*std::ptr::from_ref(rows).cast() }
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn load(row: &Row, half: usize) -> Self {
        // SAFETY: a row is two registers, aligned, and any bits are a double.
        Self(unsafe {
            std::ptr::from_ref(row)
                .cast::<__m256d>()
                .add(half % 2)
                .read()
        })
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn store(self, row: &mut MaybeUninit<Row>, half: usize) {
        // SAFETY: a row is two registers, aligned, so the write stays within it.
        unsafe {
            row.as_mut_ptr()
                .cast::<__m256d>()
                .add(half % 2)
                .write(self.0)
        }
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn plus(self, other: Self) -> Self {
        Self(_mm256_add_pd(self.0, other.0))
    }

    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn minus(self, other: Self) -> Self {
        Self(_mm256_sub_pd(self.0, other.0))
    }

    /// `self·factor + addend`, rounded once.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(_mm256_fmadd_pd(self.0, factor.0, addend.0))
    }

    /// The nearest integer to `self·factor`.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn rounded(self, factor: f64) -> Self {
        let rounder = Self::splat(ROUNDER);
        self.mul_add(Self::splat(factor), rounder).minus(rounder)
    }

    /// `(rest, carry)` with `self = rest + carry·2^48`, and the rest at most `2^47` in size.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn split(self) -> (Self, Self) {
        let carry = self.rounded(1.0 / RADIX);
        (carry.mul_add(Self::splat(-RADIX), self), carry)
    }
}

/// A sum of up to 16 products, in two exact halves.
///
/// `high` starts where doubles are `2^48` apart, so adding a product to it rounds the product to a
/// multiple of that. A second fused multiplication recovers what was rounded away, for `low`. The
/// products may add up to `2^99` in size, which is as much as 32 products of settled limbs.
#[derive(Clone, Copy)]
pub(super) struct Column {
    high: Four,
    low: Four,
}

impl Column {
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn empty() -> Self {
        Self {
            high: Four::splat(ROUNDER * RADIX),
            low: Four::splat(-ROUNDER),
        }
    }

    /// Adds `a·b` to the sum. This is in assembly so that the products stay in the order given. The
    /// compiler would start them all at once, and run out of registers.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn add_product(&mut self, a: Four, b: Four) {
        // SAFETY: the assembly reads and writes only the registers that it names.
        unsafe {
            asm!(
                "vmovapd {raised}, {b}",
                "vfmadd213pd {raised}, {a}, {high}",
                "vsubpd {high}, {high}, {raised}",
                "vfmadd231pd {high}, {a}, {b}",
                "vaddpd {low}, {low}, {high}",
                high = inout(ymm_reg) self.high.0 => _,
                raised = out(ymm_reg) self.high.0,
                low = inout(ymm_reg) self.low.0,
                a = in(ymm_reg) a.0,
                b = in(ymm_reg) b.0,
                options(nomem, nostack),
            );
        }
    }

    /// The same sum, with all but one unit of its low half moved to its high half. It then has room
    /// for 15 more products.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn tidied(&self) -> Self {
        let (rest, carry) = self.low.plus(Four::splat(ROUNDER)).split();
        Self {
            high: carry.mul_add(Four::splat(RADIX), self.high),
            low: rest.minus(Four::splat(ROUNDER)),
        }
    }

    /// This sum less a constant, which is given as a multiple of `2^48` and a rest of up to one unit.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn less(&self, [high, low]: &[Four; 2]) -> Self {
        Self {
            high: self.high.minus(*high),
            low: self.low.minus(*low),
        }
    }

    /// Adds `(a + c)·(b + d)` to the sum, as [`Column::add_product`] does. The last addition is done as a
    /// fused multiplication, so that the processor's adders and multipliers get three instructions each.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn add_product_of_sums(&mut self, [a, b]: [Four; 2], [c, d]: [&Four; 2]) {
        let (left, right) = (a.plus(*c), b.plus(*d));
        // SAFETY: the assembly reads and writes only the registers that it names.
        unsafe {
            asm!(
                "vmovapd {raised}, {b}",
                "vfmadd213pd {raised}, {a}, {high}",
                "vsubpd {high}, {high}, {raised}",
                "vfmadd231pd {high}, {a}, {b}",
                "vfmadd231pd {low}, {high}, {one}",
                high = inout(ymm_reg) self.high.0 => _,
                raised = out(ymm_reg) self.high.0,
                low = inout(ymm_reg) self.low.0,
                a = in(ymm_reg) left.0,
                b = in(ymm_reg) right.0,
                one = in(ymm_reg) Four::splat(1.0).0,
                options(nomem, nostack),
            );
        }
    }

    /// One limb of the result: this column's low half plus the high half of the column below. The
    /// offsets that the two halves started with cancel out.
    #[inline]
    #[target_feature(enable = "avx2,fma")]
    pub(super) fn limb(&self, below: &Self) -> Four {
        below.high.mul_add(Four::splat(1.0 / RADIX), self.low)
    }
}
