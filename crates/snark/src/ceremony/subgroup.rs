//! Checks quickly that very many points all lie in the prime-order subgroup.
//!
//! One random combination is not enough. The cofactors are divisible by 2 and by 3, so a stray
//! point's bad part would vanish from every second or third combination.
//!
//! Instead, each round throws the points at random into `2^k` buckets, and keeps every bucket's
//! sum. Wherever the other points have fallen, at most one choice of bucket for a stray point
//! leaves all sums in the subgroup. So the point escapes `128 / k` rounds with a chance of 2^-128,
//! whatever its order. The sums are then checked in the same way, until few enough are left to
//! multiply each by the group's order `r`.

use ark_ec::short_weierstrass::Affine;
use rand::Rng;
use rayon::prelude::*;

use super::{Fault, require};
use crate::curve::Group;
use crate::msm::sum_groups;

const FEW: usize = 256;

/// Checks that every point lies in the prime-order subgroup. The points must already be known to
/// lie on the curve.
pub(super) fn check_subgroup<G: Group>(lists: &[&[Affine<G>]]) -> Result<(), Fault> {
    let points: Vec<_> = lists.iter().copied().flatten().collect();
    if points.len() <= FEW {
        let inside = points
            .par_iter()
            .all(|point| point.is_in_correct_subgroup_assuming_on_curve());
        return require(inside, Fault::OutsideSubgroup);
    }
    let bits = if points.len() > 8192 { 8 } else { 2 };
    let round = |_| {
        let (rng, mut buckets) = (&mut rand::thread_rng(), vec![Vec::new(); 1 << bits]);
        points
            .iter()
            .for_each(|point| buckets[rng.gen_range(0..1usize << bits)].push(*point));
        sum_groups(
            buckets
                .into_iter()
                .map(|bucket| bucket.into_iter().copied()),
        )
    };
    check_subgroup(&[&(0..128 / bits)
        .into_par_iter()
        .flat_map_iter(round)
        .collect::<Vec<_>>()])
}

#[cfg(test)]
mod tests {
    use ark_ff::UniformRand;

    use super::*;
    use crate::curve::{G1, G2, small_order};

    fn finds_strays<G: Group>(small: Affine<G>) {
        let rng = &mut rand::thread_rng();
        let pool: Vec<_> = (0..7).map(|_| Affine::<G>::rand(rng)).collect();
        for length in [3, FEW + 1, 8200] {
            let mut points: Vec<_> = pool.iter().copied().cycle().take(length).collect();
            assert_eq!(check_subgroup(&[&points]), Ok(()));
            points[length - 1] = (points[length - 1] + small).into();
            assert!(!G::to_stock(&points[length - 1]).is_in_correct_subgroup_assuming_on_curve());
            assert_eq!(
                check_subgroup(&[&pool, &points]),
                Err(Fault::OutsideSubgroup)
            );
            // Two that cancel in a plain sum.
            points[0] = (points[0] - small).into();
            assert_eq!(check_subgroup(&[&points]), Err(Fault::OutsideSubgroup));
        }
    }

    #[test]
    fn one_point_with_a_part_of_order_two_or_three_is_found_among_thousands() {
        finds_strays::<G1>(small_order::in_g1());
        finds_strays::<G2>(small_order::in_g2());
    }
}
