//! The 761-bit base field, in arkworks' representation but with our own kernels.

mod limbs;
#[cfg(target_arch = "x86_64")]
mod x86;

use ark_bw6_761 as stock;
use ark_ff::{BigInt, Fp, Fp768, MontBackend, MontConfig};
use crypto_bigint::U768;

use crate::inverse;
use limbs::MODULUS;

/// An element of BW6-761's base field.
pub type Fq = Fp768<MontBackend<FqConfig, 12>>;

/// Converts an element from arkworks' type to this crate's. Both have the same representation.
pub const fn from_stock(value: stock::Fq) -> Fq {
    Fp::new_unchecked(value.0)
}

/// Converts an element from this crate's type to arkworks'. Both have the same representation.
pub const fn to_stock(value: Fq) -> stock::Fq {
    Fp::new_unchecked(value.0)
}

/// Access to the assembly kernel, if the processor has its instructions, the environment allows it,
/// and it has passed its self-test.
#[cfg(target_arch = "x86_64")]
static ADX: std::sync::LazyLock<Option<x86::Adx>> = std::sync::LazyLock::new(|| {
    let adx = x86::Adx::detect().filter(|_| crate::kernel::offered() >= crate::Kernel::Assembly)?;
    // `Fq`'s operators read `ADX`, and would deadlock while it is being initialised. So the
    // self-test calls the assembly directly.
    let arithmetic = |a, b| {
        let (a, b) = (from_stock(a), from_stock(b));
        let [mut product, mut square, mut sum, mut difference] = [a; 4];
        adx.mul(&mut product.0.0, &b.0.0);
        adx.square(&mut square.0.0);
        x86::add(&mut sum.0.0, &b.0.0);
        x86::sub(&mut difference.0.0, &b.0.0);
        for unreduced in [&mut product, &mut square, &mut sum] {
            reduce(unreduced);
        }
        [product, square, sum, difference].map(to_stock)
    };
    crate::trial::elements_agree(arithmetic).then_some(adx)
});

/// Whether single elements are computed by the assembly, and not by arkworks.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub(crate) fn uses_assembly() -> bool {
    ADX.is_some()
}

/// Takes a value below twice the modulus to one below it. The subtraction is rarely needed, so the
/// branch predicts well.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn reduce(value: &mut Fq) {
    #[cold]
    fn subtract_if_needed(value: &mut Fq) {
        if value.0 >= BigInt(MODULUS) {
            ark_ff::BigInteger::sub_with_borrow(&mut value.0, &BigInt(MODULUS));
        }
    }
    if value.0.0[11] >= MODULUS[11] {
        subtract_if_needed(value);
    }
}

/// Applies `operation` with arkworks' own code. This is kept out of line, so that the assembly's
/// callers need not save registers for it.
#[cfg(target_arch = "x86_64")]
#[inline(never)]
fn portable(a: &mut Fq, b: &Fq, operation: impl Fn(stock::Fq, stock::Fq) -> stock::Fq) {
    *a = from_stock(operation(to_stock(*a), to_stock(*b)));
}

#[inline(never)]
fn portable_mul(a: &mut Fq, b: &Fq) {
    *a = from_stock(to_stock(*a) * to_stock(*b));
}

/// The arkworks configuration that makes [`Fq761`](crate::Fq761) use this crate's arithmetic.
pub struct FqConfig;

impl MontConfig<12> for FqConfig {
    const MODULUS: BigInt<12> = BigInt(MODULUS);
    const GENERATOR: Fq = from_stock(stock::FqConfig::GENERATOR);
    const TWO_ADIC_ROOT_OF_UNITY: Fq = from_stock(stock::FqConfig::TWO_ADIC_ROOT_OF_UNITY);

    #[cfg(target_arch = "x86_64")]
    #[inline(never)]
    fn add_assign(a: &mut Fq, b: &Fq) {
        if !uses_assembly() {
            return portable(a, b, |a, b| a + b);
        }
        x86::add(&mut a.0.0, &b.0.0);
        reduce(a);
    }

    #[cfg(target_arch = "x86_64")]
    #[inline(never)]
    fn sub_assign(a: &mut Fq, b: &Fq) {
        if !uses_assembly() {
            return portable(a, b, |a, b| a - b);
        }
        x86::sub(&mut a.0.0, &b.0.0);
    }

    #[inline(always)]
    fn double_in_place(a: &mut Fq) {
        let copy = *a;
        Self::add_assign(a, &copy);
    }

    #[inline(always)]
    fn mul_assign(a: &mut Fq, b: &Fq) {
        #[cfg(target_arch = "x86_64")]
        if let Some(adx) = *ADX {
            adx.mul(&mut a.0.0, &b.0.0);
            return reduce(a);
        }
        portable_mul(a, b);
    }

    #[inline(always)]
    fn square_in_place(a: &mut Fq) {
        #[cfg(target_arch = "x86_64")]
        if let Some(adx) = *ADX {
            adx.square(&mut a.0.0);
            return reduce(a);
        }
        let copy = *a;
        portable_mul(a, &copy);
    }

    fn inverse(a: &Fq) -> Option<Fq> {
        inverse::by_steps::<Self, 12, { U768::LIMBS }>(a)
    }

    #[inline(always)]
    fn sum_of_products<const M: usize>(a: &[Fq; M], b: &[Fq; M]) -> Fq {
        (1..M).fold(a[0] * b[0], |sum, i| sum + a[i] * b[i])
    }
}

#[cfg(test)]
mod tests {
    use ark_ff::{AdditiveGroup, BigInteger, Field, UniformRand};
    use rand::{Rng, SeedableRng};

    use super::limbs::Limbs;
    use super::*;

    /// Random values, and those whose limbs strain the carry chains and the reduction.
    fn samples() -> Vec<stock::Fq> {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut half = BigInt(MODULUS);
        half.div2();
        let raw = |limbs| stock::Fq::new_unchecked(limbs);
        let mut values = vec![
            stock::Fq::ZERO,
            stock::Fq::ONE,
            raw(BigInt::one()),
            raw(half),
        ];
        for _ in 0..60 {
            let mut limbs: Limbs =
                std::array::from_fn(|_| [0, 1, u64::MAX, rng.r#gen()][rng.gen_range(0..4)]);
            limbs[11] %= MODULUS[11];
            values.extend([raw(BigInt(limbs)), stock::Fq::rand(rng)]);
        }
        values.iter().flat_map(|value| [*value, -*value]).collect()
    }

    #[test]
    fn agrees_with_stock_arkworks() {
        let values = samples();
        for &a in &values {
            let ours = from_stock(a);
            assert_eq!(to_stock(ours.square()), a.square());
            assert_eq!(to_stock(ours.double()), a.double());
            assert_eq!(ours.inverse().map(to_stock), a.inverse());
            for &b in &values {
                assert_eq!(to_stock(ours * from_stock(b)), a * b);
                assert_eq!(to_stock(ours + from_stock(b)), a + b);
                assert_eq!(to_stock(ours - from_stock(b)), a - b);
            }
        }
    }
}
