//! Hashing to G1, for many inputs at once. The running time depends on the inputs, which must be
//! public.

use std::collections::HashMap;
use std::sync::LazyLock;

use ark_bls12_377::{Fq, G1Affine};
use ark_ec::AffineRepr;
use ark_ff::field_hashers::{DefaultFieldHasher, HashToField};
use ark_ff::{BigInteger, BitIteratorBE, FftField, Field, PrimeField};
use paxpay_field::{Pack, with_best_pack};
use sha2::Sha256;

use crate::projective::{Point, to_affine};

const DOMAIN: &[u8] = b"PAXPAY-V1-BLS12377G1_XMD:SHA-256_TRY_AND_INCREMENT_";
/// The curve's parameter less one. Multiplying by it takes any point into the subgroup.
const CLEARING_FACTOR: u64 = 0x8508c00000000000;

/// The width of one digit of a discrete logarithm. The field has a multiplicative subgroup of order
/// 2^46, and the logarithm of a square in it has 45 bits, which make five digits.
const DIGIT_BITS: u32 = 9;
const DIGITS: u32 = 5;

/// Tables that speed up the Tonelli-Shanks square root, so that each step finds nine bits of a
/// logarithm instead of one. `g` generates the subgroup of order 2^46.
struct RootTables {
    /// The logarithm of each element whose order divides 2^9.
    digits: HashMap<Fq, usize>,
    /// For each place and digit, `g^(-digit·2^(9·place))`.
    corrections: Vec<Vec<Fq>>,
}

fn square_repeatedly(value: Fq, times: u32) -> Fq {
    (0..times).fold(value, |value, _| value.square())
}

static TABLES: LazyLock<RootTables> = LazyLock::new(|| {
    let powers = |base: Fq| {
        std::iter::successors(Some(Fq::ONE), move |power| Some(*power * base)).take(1 << DIGIT_BITS)
    };
    let generator = Fq::TWO_ADIC_ROOT_OF_UNITY;
    let inverse = generator.inverse().unwrap_or_default();
    RootTables {
        digits: powers(square_repeatedly(generator, Fq::TWO_ADICITY - DIGIT_BITS))
            .zip(0..)
            .collect(),
        corrections: (0..DIGITS)
            .map(|place| powers(square_repeatedly(inverse, DIGIT_BITS * place)).collect())
            .collect(),
    }
});

/// A square root of `square`, or `None` if `square` is zero or has no root. `power` is
/// `square^((t-1)/2)`, where `t` is the odd part of `p - 1`.
fn finish_root(square: Fq, power: Fq) -> Option<Fq> {
    // The invariant is `root² = square·excess`, with `excess` in the subgroup of order 2^46. Each
    // step clears one digit of the logarithm of `excess`, until `excess` is one.
    let mut root = square * power;
    let mut excess = root * power;
    for place in 0..DIGITS {
        let lowest = square_repeatedly(excess, DIGIT_BITS * (DIGITS - 1 - place));
        let correction = TABLES.corrections[place as usize][*TABLES.digits.get(&lowest)?];
        root *= correction;
        excess *= correction.square();
    }
    Some(root)
}

fn square_roots<P: Pack<Element = Fq>>(squares: &[Fq]) -> Vec<Option<Fq>> {
    let exponent = Fq::TRACE_MINUS_ONE_DIV_TWO.to_bytes_be();
    let raise = |squares: &[Fq]| {
        let base = P::from_fn(|lane| squares[lane % squares.len()]);
        let table =
            std::iter::successors(Some(P::splat(&Fq::ONE)), |power| Some(power.times(&base)));
        let table: Vec<_> = table.take(16).collect();
        let digits = exponent
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .skip_while(|digit| *digit == 0);
        digits.fold(table[0], |power, digit| {
            power
                .squared()
                .squared()
                .squared()
                .squared()
                .times(&table[usize::from(digit)])
        })
    };
    let packs: Vec<_> = squares.chunks(P::WIDTH).map(raise).collect();
    let powers = packs.iter().flat_map(Pack::elements);
    squares
        .iter()
        .zip(powers)
        .map(|(square, power)| finish_root(*square, power))
        .collect()
}

/// Multiplies each point by [`CLEARING_FACTOR`], which takes it into the prime-order subgroup. The
/// addition formulas would fail only for a point of small order, which no hash will give.
fn clear_cofactors<P: Pack<Element = Fq>>(points: &[G1Affine]) -> Vec<G1Affine> {
    let clear = |points: &[G1Affine]| {
        let point = Point::<P>::from_fn(|lane| points[lane % points.len()]);
        let bits = BitIteratorBE::without_leading_zeros([CLEARING_FACTOR]).skip(1);
        bits.fold(point, |sum, bit| {
            if bit {
                sum.double().add(&point)
            } else {
                sum.double()
            }
        })
    };
    to_affine(
        &points.chunks(P::WIDTH).map(clear).collect::<Vec<_>>(),
        points.len(),
    )
}

/// For each input, tries one counter after another until the hash is the x of a point, and clears
/// that point's cofactor.
pub(crate) fn hash_each(inputs: &[&[u8]]) -> Vec<G1Affine> {
    let hasher = <DefaultFieldHasher<Sha256> as HashToField<Fq>>::new(DOMAIN);
    let mut points = vec![G1Affine::zero(); inputs.len()];
    let mut waiting: Vec<_> = (0..inputs.len()).collect();
    let mut counter = 0u64;
    while !waiting.is_empty() {
        let hash = |place: &usize| {
            hasher.hash_to_field(&[inputs[*place], &counter.to_le_bytes()].concat())
        };
        let tries: Vec<[Fq; 2]> = waiting.iter().map(hash).collect();
        let squares: Vec<_> = tries
            .iter()
            .map(|[x, _]| x.square() * x + Fq::ONE)
            .collect();
        let roots = with_best_pack!(P: Fq377, squares.len() => square_roots::<P>(&squares));
        for ((place, [x, sign]), root) in waiting.iter().zip(tries).zip(roots) {
            if let Some(root) = root {
                let y = if sign.into_bigint().is_odd() {
                    root.max(-root)
                } else {
                    root.min(-root)
                };
                points[*place] = G1Affine::new_unchecked(x, y);
            }
        }
        waiting.retain(|place| points[*place].is_zero());
        counter += 1;
    }
    with_best_pack!(P: Fq377, points.len() => clear_cofactors::<P>(&points))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stock_hash(input: &[u8]) -> G1Affine {
        let hasher = <DefaultFieldHasher<Sha256> as HashToField<Fq>>::new(DOMAIN);
        let attempt = |counter: u64| {
            let [x, sign]: [Fq; 2] =
                hasher.hash_to_field(&[input, &counter.to_le_bytes()].concat());
            G1Affine::get_point_from_x_unchecked(x, sign.into_bigint().is_odd())
        };
        (0..).find_map(attempt).unwrap().clear_cofactor()
    }

    #[test]
    fn agrees_with_stock_arkworks_on_batches_of_every_length() {
        for length in (0..=17).chain([200]) {
            let inputs: Vec<_> = (0..length).map(|index| [length, index]).collect();
            let inputs: Vec<_> = inputs.iter().map(|input| &input[..]).collect();
            assert_eq!(
                hash_each(&inputs),
                inputs
                    .iter()
                    .map(|input| stock_hash(input))
                    .collect::<Vec<_>>()
            );
        }
    }

    #[test]
    fn roots_agree_with_stock_arkworks_throughout_the_subgroup_of_even_order() {
        let squares: Vec<_> = (0..=Fq::TWO_ADICITY)
            .map(|times| square_repeatedly(Fq::TWO_ADIC_ROOT_OF_UNITY, times))
            .collect();
        let roots = with_best_pack!(P: Fq377, squares.len() => square_roots::<P>(&squares));
        for (square, root) in squares.iter().zip(roots) {
            assert_eq!(
                root.map(|root| root.square()),
                square.sqrt().map(|_| *square)
            );
        }
    }
}
