//! Multiplication of bases that are known in advance.

use std::panic::{RefUnwindSafe, UnwindSafe};

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, PrimeField};
use paxpay_field::with_best_pack;
use rayon::prelude::*;

use super::buckets::{SCALAR_BITS, digit, sum_window};
use super::points::{Points, signed};
use super::sums::sum_groups;
use crate::Scalar;
use crate::curve::{Group, normalize};

/// `base·2^(width·i)` for each window `i`.
fn shifts<G: Group>(base: &Affine<G>, width: usize) -> impl Iterator<Item = Projective<G>> {
    let next =
        move |point: &Projective<G>| Some((0..width).fold(*point, |point, _| point.double()));
    std::iter::successors(Some(base.into_group()), next).take(SCALAR_BITS.div_ceil(width))
}

/// `Σ digit·base`, over bases that are held in the form of whichever pack this process uses.
type Combiner<G> = Box<
    dyn Fn(&mut dyn Iterator<Item = i32>) -> Projective<G>
        + Send
        + Sync
        + RefUnwindSafe
        + UnwindSafe,
>;

/// A few fixed bases, each with its precomputed [`shifts`]. Combining them then takes one window of
/// buckets, and no doubling of the bases.
pub(crate) struct ShiftedBases<G: Group>(Combiner<G>);

impl<G: Group> ShiftedBases<G> {
    const WIDTH: usize = 9;

    pub(crate) fn new(bases: &[Affine<G>]) -> Self {
        let shifted = bases.iter().flat_map(|base| shifts(base, Self::WIDTH));
        let shifted = normalize(&shifted.collect::<Vec<_>>());
        with_best_pack!(P: Fq761, shifted.len() => {
            let points = Points::<P>::of(shifted.into_iter());
            Self(Box::new(move |digits| sum_window(&points, digits, Self::WIDTH)))
        })
    }

    /// Computes `Σ scalar·base`. There must be at most one scalar for each base.
    pub(crate) fn combine(&self, scalars: &[Scalar]) -> Projective<G> {
        self.0(&mut scalars.iter().flat_map(|scalar| {
            let scalar = scalar.into_bigint();
            (0..SCALAR_BITS.div_ceil(Self::WIDTH))
                .map(move |window| digit(&scalar, window, Self::WIDTH))
        }))
    }
}

/// Every digit's multiple of one base, for multiplying it by very many scalars.
pub(crate) struct BaseTable<G: Group> {
    width: usize,
    windows: Vec<Vec<Affine<G>>>,
}

impl<G: Group> BaseTable<G> {
    /// A table that suits about `uses` multiplications.
    pub(crate) fn new(base: &Affine<G>, uses: usize) -> Self {
        let width = (uses.max(1).ilog2() as usize)
            .saturating_sub(2)
            .clamp(3, 14);
        let multiples = |unit: &Affine<G>| {
            let mut multiples = vec![*unit];
            while multiples.len() < 1 << (width - 1) {
                let last = multiples[multiples.len() - 1];
                multiples.extend(sum_groups(
                    multiples.iter().map(|point| [*point, last].into_iter()),
                ));
            }
            multiples
        };
        let units = normalize(&shifts(base, width).collect::<Vec<_>>());
        Self {
            width,
            windows: units.par_iter().map(multiples).collect(),
        }
    }

    /// The base times each scalar. `done` is called with the number of scalars in each finished
    /// piece.
    pub(crate) fn multiply(
        &self,
        scalars: &[Scalar],
        done: &(impl Fn(usize) + Sync),
    ) -> Vec<Affine<G>> {
        let terms = |scalar: &Scalar| {
            let scalar = scalar.into_bigint();
            self.windows
                .iter()
                .enumerate()
                .filter_map(move |(window, multiples)| {
                    let digit = digit(&scalar, window, self.width);
                    Some(signed(
                        &multiples[(digit.unsigned_abs() as usize).checked_sub(1)?],
                        digit,
                    ))
                })
        };
        let piece = |scalars: &[Scalar]| {
            let products = sum_groups(scalars.iter().map(terms));
            done(scalars.len());
            products
        };
        scalars.par_chunks(4096).flat_map_iter(piece).collect()
    }
}
