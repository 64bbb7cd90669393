//! Field inversion by Bernstein and Yang's division steps, which is several times as fast as
//! arkworks' binary algorithm.

use ark_ff::{BigInt, Fp, MontBackend, MontConfig};
use crypto_bigint::{U384, Uint};

use crate::Fq377;

/// Converts a number to `crypto_bigint`'s type. The conversion goes through bytes, because that
/// crate's words are not 64 bits wide on every platform.
fn wide<const N: usize, const WORDS: usize>(number: BigInt<N>) -> Uint<WORDS> {
    Uint::from_le_slice(number.0.map(u64::to_le_bytes).as_flattened())
}

pub(super) fn by_steps<C: MontConfig<N>, const N: usize, const WORDS: usize>(
    value: &Fp<MontBackend<C, N>, N>,
) -> Option<Fp<MontBackend<C, N>, N>> {
    let modulus = wide::<N, WORDS>(C::MODULUS).to_odd().into_option()?;
    let inverse = wide(value.0)
        .invert_odd_mod_vartime(&modulus)
        .into_option()?
        .to_le_bytes();
    let words = inverse.as_chunks().0;
    let inverse = Fp::new_unchecked(BigInt(std::array::from_fn(|limb| {
        u64::from_le_bytes(words[limb])
    })));
    // The stored number was `value·R`, so its inverse has the Montgomery factor `1/R` where `R` is
    // needed. Each of the two multiplications puts in one `R`.
    let r_squared = Fp::new_unchecked(C::R2);
    Some(inverse * r_squared * r_squared)
}

/// Gives the same result as `value.inverse()`, but faster, which matters for witnesses that hold
/// thousands of quotients. The running time depends on `value`.
pub fn inverse(value: &Fq377) -> Option<Fq377> {
    by_steps::<_, 6, { U384::LIMBS }>(value)
}

#[cfg(test)]
mod tests {
    use ark_ff::{Field, UniformRand};
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn agrees_with_stock_arkworks() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let small =
            (0..3u8).flat_map(|value| [Fq377::from(value), Fq377::new_unchecked(value.into())]);
        for value in small
            .chain((0..500).map(|_| Fq377::rand(rng)))
            .flat_map(|value| [value, -value])
        {
            assert_eq!(inverse(&value), value.inverse());
        }
    }
}
