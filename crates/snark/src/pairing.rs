//! The optimal ate pairing, for any number of pairs. (arkworks' own loop is wrong above four.)
//!
//! With `u` the curve's parameter, the Miller function is `f_{u+1,Q} · (f_{u³-u²-u,Q})^q`. The
//! first part walks to `uQ`, and the second from there along `u² - u - 1`.

use ark_ec::AffineRepr;
use ark_ec::bw6::BW6Config;
use ark_ec::pairing::MillerLoopOutput;
use ark_ff::{
    AdditiveGroup, BitIteratorBE, Field, Fp3Config, Zero, serial_batch_inversion_and_mul,
};

use crate::curve::{Bw6, Fq3, Fq3Config, Fq6, G1Affine, G2, G2Affine, Group};
use crate::field::Fq;

/// The line `constant + x·x_P·w² + y·y_P·w³`.
#[derive(Clone, Copy)]
struct Line {
    constant: Fq,
    x: Fq,
    y: Fq,
}

/// All lines of the Miller loop of one point of G2, in the order of their use.
pub(crate) struct Lines(Vec<Line>);

fn first_digits() -> impl Iterator<Item = i8> {
    BitIteratorBE::without_leading_zeros(Bw6::ATE_LOOP_COUNT_1)
        .skip(1)
        .map(i8::from)
}

fn second_digits() -> impl Iterator<Item = i8> {
    Bw6::ATE_LOOP_COUNT_2.iter().rev().skip(1).copied()
}

/// A point in homogeneous coordinates. The formulas are exact unless they set `z` to zero, and a
/// zero `z` stays zero.
#[derive(Clone, Copy)]
struct Walker {
    x: Fq,
    y: Fq,
    z: Fq,
}

impl Walker {
    fn at(point: &G2Affine) -> Self {
        Self {
            x: point.x,
            y: point.y,
            z: Fq::ONE,
        }
    }

    fn double(&mut self) -> Line {
        let triple = |value: Fq| value.double() + value;
        let (xx, yy) = (self.x.square(), self.y.square());
        let yz2 = (self.y * self.z).double();
        let bzz3 = triple(self.z.double().square()); // the curve's b is 4
        let bzz9 = triple(bzz3);
        *self = Self {
            x: (self.x * self.y).double() * (yy - bzz9),
            y: (yy + bzz9).square() - triple(bzz3.double().square()),
            z: (yy * yz2).double().double(),
        };
        Line {
            constant: bzz3 - yy,
            x: triple(xx),
            y: -yz2,
        }
    }

    fn add(&mut self, other: &G2Affine) -> Line {
        let (rise, run) = (self.y - other.y * self.z, self.x - other.x * self.z);
        let run2 = run.square();
        let (run3, scaled_x) = (run2 * run, run2 * self.x);
        let gap = run3 + self.z * rise.square() - scaled_x.double();
        *self = Self {
            x: run * gap,
            y: rise * (scaled_x - gap) - run3 * self.y,
            z: self.z * run3,
        };
        Line {
            constant: rise * other.x - run * other.y,
            x: -rise,
            y: run,
        }
    }

    fn walk(start: &G2Affine, digits: impl Iterator<Item = i8>, lines: &mut Vec<Line>) -> Self {
        let mut walker = Self::at(start);
        for digit in digits {
            lines.push(walker.double());
            if digit != 0 {
                lines.push(walker.add(&if digit < 0 { -*start } else { *start }));
            }
        }
        walker
    }
}

impl Lines {
    /// The lines of each point, which must lie on the curve, or `None` unless it is a non-zero
    /// point of G2 plus a point of order 1 or 3.
    ///
    /// The loop computes `(u+1)Q` and `(u³-u²-u)Q` anyway. They are related by the endomorphism
    /// exactly on the kernel of an isogeny of degree `3r`, which is G2 and the points with `x = 0`.
    pub(crate) fn of(points: &[G2Affine]) -> Vec<Option<Self>> {
        let mut all_lines = vec![Vec::new(); points.len()];
        let walk_to_u = |(point, lines): (_, &mut Vec<Line>)| {
            lines.reserve_exact(224);
            Walker::walk(point, first_digits(), lines)
        };
        let midpoints: Vec<_> = points.iter().zip(&mut all_lines).map(walk_to_u).collect();
        let mut inverses: Vec<_> = midpoints.iter().map(|midpoint| midpoint.z).collect();
        serial_batch_inversion_and_mul(&mut inverses, &Fq::ONE);

        let finish = |(i, mut lines): (usize, Vec<Line>)| {
            let midpoint =
                G2Affine::new_unchecked(midpoints[i].x * inverses[i], midpoints[i].y * inverses[i]);
            let mut near = Walker::at(&midpoint);
            lines.push(near.add(&points[i]));
            let far = Walker::walk(&midpoint, second_digits(), &mut lines);
            let exact =
                !points[i].is_zero() && [inverses[i], near.z, far.z].iter().all(|z| !z.is_zero());
            let related =
                near.x * far.z * G2::ZETA == far.x * near.z && near.y * far.z == far.y * near.z;
            (exact && related).then_some(Self(lines))
        };
        all_lines.into_iter().enumerate().map(finish).collect()
    }
}

fn times_nonresidue(mut value: Fq) -> Fq {
    *Fq3Config::mul_fp_by_nonresidue_in_place(&mut value)
}

/// `value·(a + b·v)` in five multiplications.
fn mul_by_linear(value: &Fq3, a: &Fq, b: &Fq) -> Fq3 {
    let (low, high) = (value.c0 * a, value.c1 * b);
    Fq3::new(
        low + times_nonresidue(value.c2 * b),
        (value.c0 + value.c1) * (*a + b) - low - high,
        high + value.c2 * a,
    )
}

/// `f·line(point)` in fifteen multiplications; arkworks takes twenty-two.
fn mul_by_line(f: &mut Fq6, line: &Line, point: &G1Affine) {
    let (x, y) = (line.x * point.x, line.y * point.y);
    let even = mul_by_linear(&f.c0, &line.constant, &x);
    let odd = Fq3::new(times_nonresidue(f.c1.c2 * y), f.c1.c0 * y, f.c1.c1 * y);
    f.c1 = mul_by_linear(&(f.c0 + f.c1), &line.constant, &(x + y)) - even - odd;
    f.c0 = even + Fq3::new(times_nonresidue(odd.c2), odd.c0, odd.c1);
}

/// The product of the pairs' pairings, up to a fixed power that is coprime to the group's order.
///
/// The first point of a pair may be any point of its curve: the pairing is linear on the whole
/// curve and its values have order `r`, so the part outside G1 drops out. No line is zero there,
/// because a line's zeros are points of G2.
pub(crate) fn pairing_product(pairs: &[(G1Affine, &Lines)]) -> Fq6 {
    // Zero is no pairing's value, so it fails every comparison.
    Bw6::final_exponentiation(MillerLoopOutput(miller_loop(pairs)))
        .map_or(Fq6::ZERO, |output| output.0)
}

fn miller_loop(pairs: &[(G1Affine, &Lines)]) -> Fq6 {
    let pairs: Vec<_> = pairs.iter().filter(|(point, _)| !point.is_zero()).collect();
    let mut step = 0;
    let mut mul_by_next_lines = |f: &mut Fq6| {
        pairs
            .iter()
            .for_each(|(point, lines)| mul_by_line(f, &lines.0[step], point));
        step += 1;
    };

    let mut to_u = Fq6::ONE;
    for digit in first_digits() {
        mul_by_next_lines(to_u.square_in_place());
        if digit != 0 {
            mul_by_next_lines(&mut to_u);
        }
    }
    let mut near = to_u;
    mul_by_next_lines(&mut near);

    // The final exponentiation makes a conjugate as good as an inverse.
    let to_minus_u = Fq6::new(to_u.c0, -to_u.c1);
    let mut far = to_u;
    for digit in second_digits() {
        mul_by_next_lines(far.square_in_place());
        if digit != 0 {
            far *= if digit < 0 { &to_minus_u } else { &to_u };
            mul_by_next_lines(&mut far);
        }
    }
    near * far.frobenius_map(1)
}

#[cfg(test)]
mod tests {
    use ark_bw6_761::{self as stock, BW6_761};
    use ark_ec::pairing::{Pairing, PairingOutput};
    use ark_ff::UniformRand;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::curve::{G1, small_order};
    use crate::field::to_stock;

    fn lines(point: G2Affine) -> Option<Lines> {
        Lines::of(&[point]).pop().unwrap()
    }

    #[test]
    fn one_to_65_pairs_equal_the_product_of_stock_pairings() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let twisted: Vec<_> = (0..65).map(|_| G2Affine::rand(rng)).collect();
        let all_lines = Lines::of(&twisted);
        let (mut pairs, mut expected) = (Vec::new(), PairingOutput::<BW6_761>::ZERO);
        for (q, lines) in twisted.iter().zip(&all_lines) {
            let p = if pairs.len() == 2 {
                G1Affine::zero()
            } else {
                G1Affine::rand(rng)
            };
            expected += BW6_761::pairing(G1::to_stock(&p), G2::to_stock(q));
            pairs.push((p, lines.as_ref().unwrap()));
            let coefficients: Vec<_> = miller_loop(&pairs)
                .to_base_prime_field_elements()
                .map(to_stock)
                .collect();
            let value = stock::Fq6::from_base_prime_field_elems(coefficients).unwrap();
            assert_eq!(
                BW6_761::final_exponentiation(MillerLoopOutput(value)),
                Some(expected)
            );
        }
    }

    #[test]
    fn the_part_of_a_point_outside_g1_drops_out() {
        let rng = &mut ChaCha8Rng::seed_from_u64(2);
        let (p, lines) = (G1Affine::rand(rng), lines(G2Affine::rand(rng)).unwrap());
        let expected = pairing_product(&[(p, &lines)]);
        assert_ne!(expected, Fq6::ONE);
        for stray in [small_order::in_g1(), small_order::cofactor_point(rng)] {
            assert_eq!(pairing_product(&[(stray, &lines)]), Fq6::ONE);
            assert_eq!(pairing_product(&[((p + stray).into(), &lines)]), expected);
        }
    }

    #[test]
    fn points_outside_g2_have_no_lines() {
        let rng = &mut ChaCha8Rng::seed_from_u64(3);
        assert!(lines(G2Affine::zero()).is_none() && lines(small_order::in_g2()).is_none());
        for _ in 0..10 {
            let stray = small_order::cofactor_point::<G2>(rng);
            assert!(
                lines(stray).is_none() && lines((G2Affine::rand(rng) + stray).into()).is_none()
            );
        }
    }

    /// The verifier relies on this: tripling a point removes all of its part of order 3.
    #[test]
    fn nine_does_not_divide_the_cofactor_of_g2() {
        let limbs = <G2 as ark_ec::CurveConfig>::COFACTOR.iter().rev();
        assert_eq!(
            limbs.fold(0u128, |rest, limb| (rest << 64 | u128::from(*limb)) % 9),
            3
        );
    }
}
