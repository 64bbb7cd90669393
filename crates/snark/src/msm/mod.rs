//! Multi-scalar multiplication by signed-digit buckets, one window per task.

mod buckets;
mod chains;
mod fixed;
mod points;
mod short_sums;
mod split;
mod sums;

use std::sync::atomic::{AtomicBool, Ordering};

use ark_bw6_761 as stock;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{AdditiveGroup, PrimeField};
use paxpay_field::{Fq761, Pack, with_best_pack};
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::Scalar;
use crate::curve::{G1, G1Affine, Group};
use buckets::{Integer, SCALAR_BITS, digit, sum_window};
use points::Points;
use split::{HALF_BITS, Splitter};

pub(crate) use fixed::{BaseTable, Layout, ShiftedBases, bytes_of_multiple};
pub(crate) use short_sums::{Lane, multiply_each, sum_lanes};
pub(crate) use sums::{double_all, sum_groups};

/// Drops the terms whose base is the identity. Terms whose scalar is zero stay in, or the resulting
/// lists would reveal which bits of a witness are set.
fn without_identities<'a, G: Group>(
    terms: impl Iterator<Item = (&'a Affine<G>, &'a Scalar)>,
) -> (Vec<&'a Affine<G>>, Vec<&'a Scalar>) {
    terms.filter(|(base, _)| !base.is_zero()).unzip()
}

/// `Σ scalar·base`, on all cores. As each window finishes, `done` is called with its fraction of
/// the work.
pub(crate) fn msm<'a, G: Group>(
    terms: impl Iterator<Item = (&'a Affine<G>, &'a Scalar)>,
    done: &(impl Fn(f64) + Sync),
) -> Projective<G> {
    let (bases, scalars) = without_identities(terms);
    let integers = Zeroizing::new(
        scalars
            .par_iter()
            .map(|scalar| scalar.into_bigint())
            .collect::<Vec<_>>(),
    );
    with_best_pack!(P: Fq761, bases.len() => {
        by_windows(&Points::<P>::of(bases.into_iter().copied()), &integers, SCALAR_BITS, done, &AtomicBool::new(false))
    })
}

/// Like [`msm`], but only for bases in the prime-order subgroup. The curve's endomorphism splits
/// each term into two with scalars of half the length. Twice the terms fill wider windows, which
/// saves about one addition in fifteen.
///
/// Once `stop` is set no further window is begun, and the sum is worthless.
pub(crate) fn msm_in_subgroup<'a, G: Group>(
    terms: impl Iterator<Item = (&'a Affine<G>, &'a Scalar)>,
    done: &(impl Fn(f64) + Sync),
    stop: &AtomicBool,
) -> Projective<G> {
    let ((bases, scalars), splitter) = (without_identities(terms), Splitter::new::<G>());
    let halves = scalars.par_iter().map(|scalar| splitter.halves(scalar));
    let halves = Zeroizing::new(halves.collect::<Vec<_>>());
    with_best_pack!(P: Fq761, bases.len() => {
        let mut points = Points::<P>::with_capacity(2 * bases.len());
        for base in bases {
            points.push(base);
            points.push(&Affine::<G>::new_unchecked(base.x * G::ZETA, base.y));
        }
        by_windows(&points, halves.as_flattened(), HALF_BITS, done, stop)
    })
}

/// Computes `Σ scalar·base`, with one task for each window of digits. The scalars are two's
/// complement numbers that fit `bits` bits, the sign included.
fn by_windows<P: Pack<Element = Fq761>, G: Group>(
    bases: &Points<P>,
    scalars: &[Integer],
    bits: usize,
    done: &(impl Fn(f64) + Sync),
    stop: &AtomicBool,
) -> Projective<G> {
    // Bits and other short scalars touch only the lowest windows, so they are not counted in
    // choosing the width.
    let long = scalars
        .iter()
        .filter(|scalar| ![0, u64::MAX].contains(&scalar.0[1]))
        .count();
    let additions = |width: &usize| bits.div_ceil(*width) * (long + (1 << (width - 1)));
    let width = (3..=18).min_by_key(additions).unwrap_or(3);
    let windows = bits.div_ceil(width);

    let window_sum = |window| {
        if stop.load(Ordering::Relaxed) {
            return Projective::ZERO;
        }
        let digits = scalars.iter().map(|scalar| digit(scalar, window, width));
        let sum = sum_window::<P, G>(bases, digits, width);
        done(1.0 / windows as f64);
        sum
    };
    let sums: Vec<_> = (0..windows)
        .into_par_iter()
        .with_max_len(1)
        .map(window_sum)
        .collect();
    sums.iter().rev().fold(Projective::ZERO, |total, sum| {
        (0..width).fold(total, |total, _| total.double()) + sum
    })
}

/// Points of G1, held in the form that the tuned multi-scalar multiplication reads.
pub struct G1Bases(Vec<G1Affine>);

impl G1Bases {
    /// Copies the points.
    pub fn new(points: &[stock::G1Affine]) -> Self {
        Self(points.iter().map(G1::from_stock).collect())
    }

    /// `Σ scalars[i]·points[i]`, over the shorter of the two lists.
    pub fn msm(&self, scalars: &[Scalar]) -> stock::G1Affine {
        G1::to_stock(&msm(self.0.iter().zip(scalars), &|_| ()).into_affine())
    }
}

#[cfg(test)]
mod tests {
    use ark_ec::VariableBaseMSM;
    use ark_ff::{Field, UniformRand};
    use rand::{SeedableRng, seq::SliceRandom};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::curve::{G2, small_order};

    fn awkward_scalars(rng: &mut ChaCha8Rng) -> Vec<Scalar> {
        let short = [0, 1, 2, 127, 128, 129, u64::MAX].map(Scalar::from);
        short
            .into_iter()
            .chain([-Scalar::ONE, Scalar::rand(rng), Scalar::rand(rng)])
            .collect()
    }

    /// Drawing from a small pool makes equal, opposite, identity and small-order points meet.
    fn agrees_on_awkward_points<G: Group>(small: Affine<G>) {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let (p, q) = (Affine::<G>::rand(rng), small_order::cofactor_point(rng));
        let pool = [
            p,
            -p,
            (p + p).into(),
            q,
            Affine::zero(),
            small,
            -small,
            (p + small).into(),
        ];
        for length in (0..=17).chain([60, 400]) {
            let scalar_pool = awkward_scalars(rng);
            let bases: Vec<_> = (0..length).map(|_| *pool.choose(rng).unwrap()).collect();
            let scalars: Vec<_> = (0..length)
                .map(|_| *scalar_pool.choose(rng).unwrap())
                .collect();
            let products = bases
                .iter()
                .zip(&scalars)
                .map(|(base, scalar)| G::to_stock(base).mul_bigint(scalar.into_bigint()));
            let expected = products.sum::<Projective<G::Stock>>().into_affine();
            assert_eq!(
                G::to_stock(&msm(bases.iter().zip(&scalars), &|_| ()).into_affine()),
                expected
            );
            let most_copies = [usize::MAX, 1, 7][length % 3];
            let shifted = ShiftedBases::new(&bases, Layout::best(length, most_copies, 1));
            let in_parallel = shifted.msm(scalars.iter(), &|_| (), &AtomicBool::new(false));
            for sum in [shifted.combine(&scalars), in_parallel] {
                assert_eq!(G::to_stock(&sum.into_affine()), expected);
            }
        }
    }

    #[test]
    fn agrees_with_stock_arkworks_on_awkward_points() {
        agrees_on_awkward_points::<G1>(small_order::in_g1());
        agrees_on_awkward_points::<G2>(small_order::in_g2());
    }

    #[test]
    fn agrees_with_stock_arkworks_across_several_batches() {
        let rng = &mut ChaCha8Rng::seed_from_u64(2);
        let mut logs = awkward_scalars(rng);
        logs.extend((0..17000).map(|_| Scalar::rand(rng)));
        let bases = BaseTable::new(&G1Affine::generator(), logs.len()).multiply(&logs, &|_| ());
        let bases: Vec<_> = bases.iter().map(G1::to_stock).collect();
        for (base, log) in bases.iter().zip(&logs).take(20) {
            assert_eq!(*base, stock::G1Affine::generator() * log);
        }
        logs.shuffle(rng);
        assert_eq!(
            G1Bases::new(&bases).msm(&logs),
            stock::G1Projective::msm(&bases, &logs).unwrap()
        );
    }

    fn halved_scalars_agree<G: Group>() {
        let rng = &mut ChaCha8Rng::seed_from_u64(3);
        let (p, q) = (Affine::<G>::rand(rng), Affine::<G>::rand(rng));
        let lambda = <G::Stock as ark_ec::scalar_mul::glv::GLVConfig>::LAMBDA;
        let pool = [p, -p, q, (p * lambda).into(), Affine::zero()];
        for length in (0..=17).chain([60, 400, 3000]) {
            let mut scalars = awkward_scalars(rng);
            scalars.extend([lambda, -lambda, Scalar::from(2).inverse().unwrap()]);
            scalars.extend((0..length).map(|_| Scalar::rand(rng)));
            scalars.shuffle(rng);
            let bases: Vec<_> = (0..length).map(|_| *pool.choose(rng).unwrap()).collect();
            let stock_bases: Vec<_> = bases.iter().map(G::to_stock).collect();
            assert_eq!(
                G::to_stock(
                    &msm_in_subgroup(bases.iter().zip(&scalars), &|_| (), &AtomicBool::new(false))
                        .into_affine()
                ),
                Projective::<G::Stock>::msm_unchecked(&stock_bases, &scalars)
            );
        }
    }

    #[test]
    fn agrees_with_stock_arkworks_when_it_halves_the_scalars() {
        halved_scalars_agree::<G1>();
        halved_scalars_agree::<G2>();
    }
}
