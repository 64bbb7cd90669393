//! The optimal ate pairing, for any number of pairs. (arkworks' own loop is wrong above four.)

mod exponentiation;
mod lines;
mod miller;
mod tower;

use paxpay_field::{Fq761, Pack, with_best_pack};

use crate::curve::{Fq6, G1Affine, G2Affine};
use exponentiation::final_exponentiation;
use lines::{Line, Point};
pub(crate) use miller::Pair;
use miller::{Replay, lines_of, miller_loop, spare_pair};

/// The product of the pairs' pairings, up to a fixed power that is coprime to the group's order.
///
/// The first point of a pair may be any point of its curve: the pairing is linear on the whole
/// curve and its values have order `r`, so the part outside G1 drops out. No line is zero there,
/// because a line's zeros are points of G2.
///
/// The second point of a pair must lie on its curve, and be a non-zero point of G2 plus a point of
/// order 1 or 3. The error lists the indices of the pairs whose second point is not of that form.
pub(crate) fn pairing_product(pairs: &[Pair]) -> Result<Fq6, Vec<usize>> {
    let lanes = with_best_pack!(P: Fq761, pairs.len() => miller_loop::<P>(pairs, &mut []))?;
    Ok(final_exponentiation::<Fq761>(&[lanes.iter().product()])[0])
}

/// A point of G2 that many products share, with the lines of its Miller loop in their order.
pub(crate) struct FixedPoint {
    point: G2Affine,
    lines: Vec<Line<Fq761>>,
}

impl FixedPoint {
    /// `point` must lie in G2, and not be zero.
    pub(crate) fn new(point: G2Affine) -> Self {
        let lines = lines_of(point);
        Self { point, lines }
    }
}

/// The pairs of one product: some of its own, and a partner for each of two fixed points.
pub(crate) struct Pairs {
    pub(crate) own: Vec<Pair>,
    pub(crate) partners: [G1Affine; 2],
}

/// The value of each product, or else the product and the index of each pair that is refused.
pub(crate) type Products = Result<Vec<Fq6>, Vec<(usize, usize)>>;

/// The [`pairing_product`] of each of `products`.
pub(crate) fn pairing_products(products: &[Pairs], fixed: &[FixedPoint; 2]) -> Products {
    let (mut values, mut outside, mut done) = (Vec::new(), Vec::new(), 0);
    while let rest @ [first, ..] = &products[done..] {
        let lanes = with_best_pack!(P: Fq761, rest.len() => P::WIDTH);
        let taken = &rest[..lanes.min(rest.len())];
        let spread = with_best_pack!(P: Fq761, first.own.len() + fixed.len() => P::WIDTH);
        let outcome = match lanes == 1 && spread > 1 {
            true => over_all_lanes(first, fixed),
            false => with_best_pack!(P: Fq761, rest.len() => side_by_side::<P>(taken, fixed)),
        };
        match outcome {
            Ok(more) => values.extend(more),
            Err(places) => {
                outside.extend(places.iter().map(|(product, pair)| (done + product, *pair)))
            }
        }
        done += taken.len();
    }
    outside.is_empty().then_some(values).ok_or(outside)
}

/// Spreads one product's pairs over the lanes, where the fixed points walk like any other.
fn over_all_lanes(product: &Pairs, fixed: &[FixedPoint; 2]) -> Products {
    let shared = (product.partners.into_iter()).zip(fixed.iter().map(|fixed| fixed.point));
    let pairs: Vec<_> = product.own.iter().copied().chain(shared).collect();
    let in_product = |places: Vec<_>| {
        places
            .into_iter()
            .map(|place| (0, place))
            .collect::<Vec<_>>()
    };
    Ok(vec![pairing_product(&pairs).map_err(in_product)?])
}

/// Gives each product a lane, so that they also share the final exponentiation.
fn side_by_side<P: Pack<Element = Fq761>>(products: &[Pairs], fixed: &[FixedPoint; 2]) -> Products {
    let locate = |place: usize| (place % P::WIDTH, place / P::WIDTH);
    let pair_at = |(lane, index): (usize, usize)| {
        let pair = products.get(lane).and_then(|pairs| pairs.own.get(index));
        pair.copied().unwrap_or_else(spare_pair)
    };
    let longest = products.iter().map(|pairs| pairs.own.len()).max();
    let places = 0..longest.unwrap_or(0) * P::WIDTH;
    let pairs: Vec<_> = places.map(locate).map(pair_at).collect();
    let mut replays = [0, 1].map(|index| Replay {
        p: Point::of(|lane| products[lane % products.len()].partners[index]),
        lines: fixed[index].lines.iter(),
    });
    miller_loop::<P>(&pairs, &mut replays)
        .map(|lanes| final_exponentiation::<P>(&lanes[..products.len()]))
        .map_err(|places| places.into_iter().map(locate).collect())
}

#[cfg(test)]
mod tests {
    use ark_bw6_761::{self as stock, BW6_761};
    use ark_ec::AffineRepr;
    use ark_ec::pairing::{MillerLoopOutput, Pairing, PairingOutput};
    use ark_ff::{AdditiveGroup, Field, UniformRand};
    use paxpay_field::to_stock;
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::curve::{G1, G2, Group, small_order};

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
                let value =
                    with_best_pack!(P: Fq761, count => miller_loop::<P>(&pairs, &mut [])).unwrap();
                let value: Fq6 = value.iter().product();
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
    fn products_with_fixed_points_give_what_each_gives_alone_in_any_lane() {
        let rng = &mut ChaCha8Rng::seed_from_u64(4);
        let points = [(); 2].map(|()| G2Affine::rand(rng));
        let product = |index: usize| Pairs {
            own: (0..index % 4).map(|_| random_pair(rng)).collect(),
            partners: [
                G1Affine::rand(rng),
                [G1Affine::zero(), G1Affine::rand(rng)][index % 2],
            ],
        };
        let (mut products, fixed): (Vec<_>, _) =
            ((0..15).map(product).collect(), points.map(FixedPoint::new));
        let alone = |pairs: &Pairs| over_all_lanes(pairs, &fixed).unwrap();
        let alone: Vec<_> = products.iter().flat_map(alone).collect();
        for count in [0, 1, 4, 8, 9, 15] {
            assert_eq!(
                pairing_products(&products[..count], &fixed).unwrap(),
                alone[..count]
            );
        }
        for (product, index) in [(3, 2), (10, 1)] {
            products[product].own[index].1 = small_order::cofactor_point(rng);
        }
        for count in [11, 15] {
            assert_eq!(
                pairing_products(&products[..count], &fixed),
                Err(vec![(3, 2), (10, 1)])
            );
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
