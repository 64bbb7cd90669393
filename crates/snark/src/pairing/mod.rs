//! The optimal ate pairing, for any number of pairs. (arkworks' own loop is wrong above four.)
//!
//! With `u` the curve's parameter, the Miller function is `f_{u+1,Q} · (f_{u³-u²-u,Q})^q`. The
//! first part walks to `uQ`, and the second from there along `u² - u - 1`.

mod lines;
mod tower;

use ark_ec::AffineRepr;
use ark_ec::bw6::BW6Config;
use ark_ec::pairing::MillerLoopOutput;
use ark_ff::{AdditiveGroup, BitIteratorBE, Field, serial_batch_inversion_and_mul};
use paxpay_field::{Fq761, LaneSet, Pack, with_best_pack};

use crate::curve::{Bw6, Fq6, G1Affine, G2, G2Affine, Group};
use lines::{Point, Walker};
use tower::Sextic;

pub(crate) type Pair = (G1Affine, G2Affine);

/// The product of the pairs' pairings, up to a fixed power that is coprime to the group's order.
///
/// The first point of a pair may be any point of its curve: the pairing is linear on the whole
/// curve and its values have order `r`, so the part outside G1 drops out. No line is zero there,
/// because a line's zeros are points of G2.
///
/// The second must lie on its curve, and be a non-zero point of G2 plus a point of order 1 or 3.
/// The error lists the pairs in which it is not.
pub(crate) fn pairing_product(pairs: &[Pair]) -> Result<Fq6, Vec<usize>> {
    let value = with_best_pack!(P: Fq761, pairs.len() => miller_loop::<P>(pairs))?;
    // Zero is no pairing's value, so it fails every comparison.
    Ok(Bw6::final_exponentiation(MillerLoopOutput(value)).map_or(Fq6::ZERO, |output| output.0))
}

/// As many pairs as a pack holds, on their way through the loop.
struct Walk<P> {
    p: Point<P>,
    /// Where the current part of the walk began.
    start: Point<P>,
    walker: Walker<P>,
}

/// One part of the loop. `value` is the Miller function of the starts, or `None` where that is one.
fn walk<P: Pack<Element = Fq761>>(
    walks: &mut [Walk<P>],
    digits: impl Iterator<Item = i8>,
    value: Option<&Sextic<P>>,
) -> Sextic<P> {
    let mut product = value.copied().unwrap_or_else(Sextic::one);
    for digit in digits {
        product.square();
        if digit != 0
            && let Some(value) = value
        {
            // The final exponentiation makes a conjugate as good as an inverse.
            product.multiply(&if digit < 0 { value.conjugate() } else { *value });
        }
        for Walk { p, start, walker } in walks.iter_mut() {
            product.multiply_by_line(&walker.double(p));
            if digit != 0 {
                product.multiply_by_line(&walker.add(start, digit, p));
            }
        }
    }
    product
}

/// The loop computes `(u+1)Q` and `(u³-u²-u)Q` anyway. They are related by the endomorphism exactly
/// on the kernel of an isogeny of degree `3r`, which is G2 and the points with `x = 0`.
fn lanes_in_g2<P: Pack<Element = Fq761>>(near: &Walker<P>, far: &Walker<P>) -> LaneSet {
    let rotated = near.x.times(&P::splat(&G2::ZETA));
    let same_x = rotated.times(&far.z).minus(&far.x.times(&near.z)).zeros();
    let same_y = near.y.times(&far.z).minus(&far.y.times(&near.z)).zeros();
    same_x & same_y & !near.z.zeros() & !far.z.zeros()
}

fn miller_loop<P: Pack<Element = Fq761>>(pairs: &[Pair]) -> Result<Fq6, Vec<usize>> {
    // The identity is written (0, 0), where a line is its constant. The final exponentiation
    // removes all such factors, so spare lanes, and pairs with the identity, count as one.
    // A tangent's constant is never zero, since that needs y² = 12 and 12 is no square. A chord's is
    // zero only if it passes through (0, 0), which one should expect of no point in all of G2.
    let spare = (G1Affine::zero(), G2Affine::generator());
    let begin = |pairs: &[Pair]| {
        let pack =
            |part: fn(&Pair) -> Fq761| P::from_fn(|lane| part(pairs.get(lane).unwrap_or(&spare)));
        let p = Point {
            x: pack(|pair| pair.0.x),
            y: pack(|pair| pair.0.y),
        };
        let start = Point {
            x: pack(|pair| pair.1.x),
            y: pack(|pair| pair.1.y),
        };
        Walk {
            p,
            start,
            walker: Walker::at(&start),
        }
    };
    let mut walks: Vec<_> = pairs.chunks(P::WIDTH).map(begin).collect();

    let first_digits = BitIteratorBE::without_leading_zeros(Bw6::ATE_LOOP_COUNT_1).skip(1);
    let to_u = walk(&mut walks, first_digits.map(i8::from), None);

    let mut inverses: Vec<_> = walks
        .iter()
        .flat_map(|walk| walk.walker.z.elements())
        .collect();
    serial_batch_inversion_and_mul(&mut inverses, &Fq761::ONE);
    let (mut near, mut near_points) = (to_u, Vec::with_capacity(walks.len()));
    for (Walk { p, start, walker }, inverses) in walks.iter_mut().zip(inverses.chunks(P::WIDTH)) {
        let inverse = P::from_fn(|lane| inverses[lane]);
        let midpoint = Point {
            x: walker.x.times(&inverse),
            y: walker.y.times(&inverse),
        };
        near.multiply_by_line(&walker.add(start, 1, p));
        near_points.push(*walker);
        (*start, *walker) = (midpoint, Walker::at(&midpoint));
    }
    let second_digits = Bw6::ATE_LOOP_COUNT_2.iter().rev().skip(1).copied();
    let far = walk(&mut walks, second_digits, Some(&to_u));

    let inside = walks
        .iter()
        .zip(&near_points)
        .map(|(walk, near)| lanes_in_g2(near, &walk.walker));
    let inside: Vec<_> = inside.collect();
    let is_outside = |place: &usize| {
        pairs[*place].1.is_zero() || inside[place / P::WIDTH] >> (place % P::WIDTH) & 1 == 0
    };
    let outside: Vec<_> = (0..pairs.len()).filter(is_outside).collect();
    if !outside.is_empty() {
        return Err(outside);
    }
    Ok(near.product_of_lanes() * far.product_of_lanes().frobenius_map(1))
}

#[cfg(test)]
mod tests {
    use ark_bw6_761::{self as stock, BW6_761};
    use ark_ec::pairing::{Pairing, PairingOutput};
    use ark_ff::UniformRand;
    use paxpay_field::to_stock;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::curve::{G1, small_order};

    fn random_pair(rng: &mut ChaCha8Rng) -> Pair {
        (G1Affine::rand(rng), G2Affine::rand(rng))
    }

    #[test]
    fn one_to_17_pairs_and_65_equal_the_product_of_stock_pairings() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let (mut pairs, mut expected) = (Vec::new(), PairingOutput::<BW6_761>::ZERO);
        for count in 1..=65 {
            let (p, q) = random_pair(rng);
            let p = if count == 3 { G1Affine::zero() } else { p };
            expected += BW6_761::pairing(G1::to_stock(&p), G2::to_stock(&q));
            pairs.push((p, q));
            if count <= 17 || count == 65 {
                let value = with_best_pack!(P: Fq761, count => miller_loop::<P>(&pairs)).unwrap();
                let coefficients = value.to_base_prime_field_elements().map(to_stock);
                let value = stock::Fq6::from_base_prime_field_elems(coefficients).unwrap();
                assert_eq!(
                    BW6_761::final_exponentiation(MillerLoopOutput(value)),
                    Some(expected)
                );
            }
        }
    }

    #[test]
    fn the_part_of_a_point_outside_g1_drops_out() {
        let rng = &mut ChaCha8Rng::seed_from_u64(2);
        let (p, q) = random_pair(rng);
        for count in [1, 9] {
            let product = |p: G1Affine| pairing_product(&vec![(p, q); count]).unwrap();
            let expected = product(p);
            assert_ne!(expected, Fq6::ONE);
            for stray in [small_order::in_g1(), small_order::cofactor_point(rng)] {
                assert_eq!(product(stray), Fq6::ONE);
                assert_eq!(product((p + stray).into()), expected);
            }
        }
    }

    #[test]
    fn a_point_outside_g2_is_named_in_any_lane() {
        let rng = &mut ChaCha8Rng::seed_from_u64(3);
        let honest = [random_pair(rng); 9];
        for place in 0..honest.len() {
            let stray = small_order::cofactor_point::<G2>(rng);
            for outside in [
                G2Affine::zero(),
                small_order::in_g2(),
                stray,
                (honest[0].1 + stray).into(),
            ] {
                let mut pairs = honest;
                pairs[place].1 = outside;
                assert_eq!(pairing_product(&pairs), Err(vec![place]));
                assert_eq!(pairing_product(&[pairs[place]]), Err(vec![0]));
            }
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
