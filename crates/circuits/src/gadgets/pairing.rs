//! A product of pairings against constant points of G2, in about 3,300 constraints.
//!
//! - Fp12 is `Fp[w]/(w^12 + 5)`. A product is checked at 23 points, one constraint each.
//! - The G2 points are constants, so the product of one step's lines is linear in the monomials of
//!   the G1 points' coordinates, which are computed once for all steps.
//! - A residue witness replaces the final exponentiation (Novakovic and Eagen, ePrint 2024/640).
//!   With `f` the Miller value, the prover shows an invertible `d` for which the square of `g =
//!   f·d^(u-p)` lies in Fp6. The final exponentiation kills `d^(u-p)`, as `r` divides `u - p`, and
//!   all of Fp6 but zero, so the pairing squares to one and, having odd order, is one. And `g` is
//!   not zero, because no line vanishes on a point of the curve over Fp.

use std::array::from_fn;
use std::sync::LazyLock;

use ark_bls12_377::{Bls12_377, Config, Fq2, Fq6, Fq12, G2Affine};
use ark_ec::bls12::{Bls12Config, G2Prepared};
use ark_ec::pairing::Pairing;
use ark_ff::{AdditiveGroup, BitIteratorBE, Field as _, PrimeField};
use num_bigint::BigUint;
use paxpay_blindsig::Scalar;
use paxpay_protocol::Field;

use super::point::Point;
use crate::builder::Builder;
use crate::num::Num;

/// The number of points, called nodes, at which a product in Fp12 is checked. Two polynomials of
/// degree 11 have a product of degree 22, which 23 values determine.
const NODES: usize = 23;

struct Tables {
    /// For each node, its powers from 0 to 11, with which an element of Fp12 is evaluated there.
    evaluate: [[Field; 12]; NODES],
    /// For each coefficient of a product reduced modulo `w^12 + 5`, the weight of each node's
    /// value.
    interpolate: [[Field; NODES]; 12],
    /// The exponent that takes the Miller value `f` to the residue witness `d`, as digits in base
    /// `p`, lowest first.
    residue_exponent: [BigUint; 12],
}

static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let nodes: [Field; NODES] = from_fn(|node| Field::from(node as i64 - 11));
    let w = Fq12::new(Fq6::ZERO, Fq6::ONE);
    let lagrange = nodes.map(|node| {
        let others = nodes.iter().filter(|other| **other != node);
        let scale = others
            .clone()
            .map(|other| node - other)
            .product::<Field>()
            .inverse()
            .unwrap_or_default();
        let polynomial: Fq12 = others
            .map(|other| w - Fq12::from_base_prime_field(*other))
            .product();
        coefficients(&polynomial).map(|coefficient| coefficient * scale)
    });

    // `p - u` is `r` times primes that divide `u - 1`. A root is needed only away from those
    // primes: an element whose order they make up has its square in Fp6 already.
    let (p, u) = (BigUint::from(Field::MODULUS), Config::X[0]);
    let mut order = (p.pow(12) - 1u8) / BigUint::from(Scalar::MODULUS);
    for prime in [2u32, 3, 7, 13, 499] {
        while &order % prime == BigUint::ZERO {
            order /= prime;
        }
    }
    let exponent = (&p - u).modinv(&order).unwrap_or_default();
    Tables {
        evaluate: nodes.map(|node| from_fn(|power| node.pow([power as u64]))),
        interpolate: from_fn(|power| lagrange.map(|polynomial| polynomial[power])),
        residue_exponent: from_fn(|digit| &exponent / p.pow(digit as u32) % &p),
    }
});

/// Computes the residue witness `d` from the Miller value, outside the circuit.
///
/// Raising to the power `p` is almost free, so all digits of the exponent share one run of
/// squarings. The digits are taken in groups of four.
fn residue_of(miller: Fq12) -> Fq12 {
    let subset_products = [0, 4, 8].map(|first| {
        (first..first + 4)
            .map(|digit| miller.frobenius_map(digit))
            .fold(vec![Fq12::ONE], |without, base| {
                without
                    .iter()
                    .copied()
                    .chain(without.iter().map(|product| *product * base))
                    .collect()
            })
    });
    (0..u64::from(Field::MODULUS_BIT_SIZE))
        .rev()
        .fold(Fq12::ONE, |power, bit| {
            let groups = TABLES.residue_exponent.chunks(4).zip(&subset_products);
            groups.fold(power.square(), |power, (digits, products)| {
                power
                    * products[digits
                        .iter()
                        .rfold(0, |subset, digit| 2 * subset + usize::from(digit.bit(bit)))]
            })
        })
}

/// The twelve coefficients of `value`, indexed by the power of `w`. In arkworks' tower, `v = w^2`
/// and `u = w^6`.
fn coefficients(value: &Fq12) -> [Field; 12] {
    from_fn(|power| {
        let sextic = [value.c0, value.c1][power % 2];
        let quadratic = [sextic.c0, sextic.c1, sextic.c2][power / 2 % 3];
        [quadratic.c0, quadratic.c1][power / 6]
    })
}

#[derive(Clone)]
struct Fp12([Num; 12]);

impl Fp12 {
    fn witness(builder: &mut Builder, value: &Fq12) -> Self {
        Self(coefficients(value).map(|coefficient| builder.witness(coefficient)))
    }

    fn mul(&self, builder: &mut Builder, other: &Self) -> Self {
        let products = TABLES.evaluate.each_ref().map(|powers| {
            let [a, b] =
                [self, other].map(|factor| Num::combine(powers.iter().copied().zip(&factor.0)));
            builder.mul(&a, &b)
        });
        Self(
            TABLES
                .interpolate
                .each_ref()
                .map(|weights| Num::combine(weights.iter().copied().zip(&products))),
        )
    }

    /// Raises the element to the power `p`. This only scales each coefficient, and so takes no
    /// constraint.
    fn frobenius(&self) -> Self {
        let scale = coefficients(&Fq12::new(Fq6::ZERO, Fq6::ONE).frobenius_map(1))[1];
        Self(from_fn(|power| &self.0[power] * scale.pow([power as u64])))
    }
}

/// All the products that take one factor, `1`, `x` or `y`, from each of the points.
fn monomials(builder: &mut Builder, points: &[&Point]) -> Vec<Num> {
    let mut monomials = vec![Num::constant(1)];
    for point in points {
        let so_far = monomials.clone();
        for coordinate in [&point.x, &point.y] {
            monomials.push(coordinate.clone());
            monomials.extend(
                so_far[1..]
                    .iter()
                    .map(|monomial| builder.mul(monomial, coordinate)),
            );
        }
    }
    monomials
}

/// The product of one line per pair, each evaluated at its point.
fn line_product(lines: impl Iterator<Item = (Fq2, Fq2, Fq2)>, monomials: &[Num]) -> Fp12 {
    let factors = lines.fold(vec![Fq12::ONE], |so_far, (of_y, of_x, constant)| {
        let zero = Fq2::ZERO;
        let parts = [
            (zero, zero, constant),
            (zero, of_x, zero),
            (of_y, zero, zero),
        ];
        let times = |(c0, c3, c4): (Fq2, Fq2, Fq2)| {
            so_far.iter().copied().map(move |mut factor| {
                factor.mul_by_034(&c0, &c3, &c4);
                factor
            })
        };
        parts.into_iter().flat_map(times).collect()
    });
    let factors: Vec<_> = factors.iter().map(coefficients).collect();
    Fp12(from_fn(|power| {
        Num::combine(factors.iter().map(|factor| factor[power]).zip(monomials))
    }))
}

/// Enforces `Π e(point, constant) = 1`. The points must lie on the curve.
pub(super) fn enforce_product_is_one(builder: &mut Builder, pairs: [(&Point, G2Affine); 3]) {
    let miller = Bls12_377::multi_miller_loop(
        pairs.map(|(point, _)| point.value()),
        pairs.map(|(_, constant)| constant),
    );
    enforce_with_residue(builder, pairs, residue_of(miller.0));
}

fn enforce_with_residue(builder: &mut Builder, pairs: [(&Point, G2Affine); 3], residue: Fq12) {
    let inverse = Fp12::witness(builder, &residue.inverse().unwrap_or_default());
    let residue = Fp12::witness(builder, &residue);
    for (found, expected) in residue
        .mul(builder, &inverse)
        .0
        .iter()
        .zip(coefficients(&Fq12::ONE))
    {
        builder.enforce_equal(found, &Num::constant(expected));
    }

    let monomials = monomials(builder, &pairs.map(|(point, _)| point));
    let lines = pairs.map(|(_, constant)| G2Prepared::<Config>::from(constant).ell_coeffs);
    let mut step = 0;
    let mut next_lines = || {
        step += 1;
        line_product(lines.iter().map(|lines| lines[step - 1]), &monomials)
    };
    // Starting from the residue, and multiplying by it at each set bit, raises it to `u` for free.
    let mut value = residue.clone();
    for bit in BitIteratorBE::without_leading_zeros(Config::X).skip(1) {
        value = value.mul(builder, &value).mul(builder, &next_lines());
        if bit {
            value = value.mul(builder, &next_lines()).mul(builder, &residue);
        }
    }
    let value = value.mul(builder, &inverse.frobenius());
    for odd in value.mul(builder, &value).0.iter().skip(1).step_by(2) {
        builder.enforce_equal(odd, &Num::constant(0));
    }
}

#[cfg(test)]
mod tests {
    use ark_bls12_377::G1Affine;
    use ark_ec::{AffineRepr, CurveGroup};
    use ark_ff::UniformRand;
    use rand::SeedableRng;

    use super::*;

    /// `e(P, aG) e(Q, bG) e(-(aP + bQ) + error·P, G)`.
    fn check(seed: u64, error: u8, residue: Option<Fq12>) -> (bool, bool) {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let p = G1Affine::rand(rng);
        let q = G1Affine::rand(rng);
        let a = Scalar::rand(rng);
        let b = Scalar::rand(rng);
        let mut builder = Builder::recording();
        let points = [p, q, (p * (Scalar::from(error) - a) - q * b).into_affine()]
            .map(|point| Point::on_curve(&mut builder, point));
        let pairs = from_fn(|i| {
            (
                &points[i],
                (G2Affine::generator() * [a, b, Scalar::ONE][i]).into_affine(),
            )
        });
        match residue {
            Some(residue) => enforce_with_residue(&mut builder, pairs, residue),
            None => enforce_product_is_one(&mut builder, pairs),
        }
        builder.satisfied_and_rigid()
    }

    #[test]
    fn holds_exactly_for_products_that_are_one() {
        for seed in 0..8 {
            assert_eq!(check(seed, 0, None), (true, true));
        }
        assert!(!check(0, 1, None).0);
    }

    #[test]
    fn a_zero_or_arbitrary_residue_proves_nothing() {
        for residue in [Fq12::ZERO, Fq12::ONE, Fq12::new(Fq6::ONE, Fq6::ONE)] {
            assert!(!check(0, 1, Some(residue)).0);
        }
    }
}
