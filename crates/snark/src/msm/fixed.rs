//! Multiplication of bases that are known in advance.

use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ff::{AdditiveGroup, PrimeField};
use paxpay_field::{Pack, with_best_pack};
use rayon::prelude::*;
use zeroize::Zeroizing;

use super::buckets::{Integer, SCALAR_BITS, digit, sum_window};
use super::points::{Points, signed};
use super::sums::{double_all, sum_groups};
use crate::Scalar;
use crate::curve::{Group, normalize};

/// `base·2^(width·i)` for each window `i`.
fn shifts<G: Group>(base: &Affine<G>, width: usize) -> impl Iterator<Item = Projective<G>> {
    let next =
        move |point: &Projective<G>| Some((0..width).fold(*point, |point, _| point.double()));
    std::iter::successors(Some(base.into_group()), next).take(SCALAR_BITS.div_ceil(width))
}

/// How the digits of whole scalars are shared out over a [`ShiftedBases`].
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    /// The number of bits in a digit.
    width: usize,
    /// How many multiples of each base are kept, and so how many of its digits one pass takes.
    copies: usize,
}

impl Layout {
    /// The layout with the fewest additions for this many bases, among those with at most
    /// `most_copies` and with a pass for each of `threads`.
    pub(crate) fn best(bases: usize, most_copies: usize, threads: usize) -> Self {
        let of_width = |width: usize| {
            let windows = SCALAR_BITS.div_ceil(width);
            let passes = windows.div_ceil(most_copies.max(1)).max(threads);
            let copies = windows.div_ceil(passes);
            Self { width, copies }
        };
        let additions = |layout: &Self| {
            SCALAR_BITS.div_ceil(layout.width) * bases + (layout.passes() << layout.width) * 2 / 3
        };
        (4..=20)
            .map(of_width)
            .min_by_key(additions)
            .unwrap_or(of_width(3))
    }

    fn passes(self) -> usize {
        SCALAR_BITS.div_ceil(self.width * self.copies)
    }
}

/// `Σ digit·base`, over bases that are held in the form of whichever pack this process uses.
type Combiner<G> = Box<
    dyn Fn(&mut dyn Iterator<Item = i32>) -> Projective<G>
        + Send
        + Sync
        + RefUnwindSafe
        + UnwindSafe,
>;

/// Fixed bases, each with its multiples by `2^width`, `2^(2·width)` and so on. Several digits of a
/// scalar then share one set of buckets, which pays for wider digits and so fewer additions.
pub(crate) struct ShiftedBases<G: Group> {
    layout: Layout,
    combiner: Combiner<G>,
}

/// How many bytes a [`ShiftedBases`] takes for each multiple that it keeps.
pub(crate) fn bytes_of_multiple() -> usize {
    with_best_pack!(P: Fq761, usize::MAX => size_of::<[<P as Pack>::Stored; 2]>() + size_of::<i32>())
}

impl<G: Group> ShiftedBases<G> {
    /// How many bases are doubled together. They share an inversion, and stay in the cache.
    const PIECE: usize = 1024;

    /// Computes the multiples, on the calling thread.
    pub(crate) fn new(bases: &[Affine<G>], layout: Layout) -> Self {
        let Layout { width, copies } = layout;
        let combiner: Combiner<G> = with_best_pack!(P: Fq761, bases.len() * copies => {
            let kept = bases.iter().filter(|base| !base.is_zero()).count();
            let mut points = Points::<P>::with_capacity(kept * copies);
            for bases in bases.chunks(Self::PIECE) {
                let mut multiples = vec![bases.to_vec()];
                for copy in 1..copies {
                    multiples.push(multiples[copy - 1].clone());
                    (0..width).for_each(|_| double_all(&mut multiples[copy]));
                }
                for base in 0..bases.len() {
                    multiples.iter().for_each(|multiples| points.push(&multiples[base]));
                }
            }
            Box::new(move |digits| sum_window(&points, digits, width))
        });
        Self { layout, combiner }
    }

    /// The part of `Σ scalar·base` that one pass's digits make.
    fn pass(&self, pass: usize, scalars: &[Integer]) -> Projective<G> {
        let Layout { width, copies } = self.layout;
        let windows = pass * copies..(pass + 1) * copies;
        let sum = (self.combiner)(&mut scalars.iter().flat_map(|scalar| {
            let windows = windows.clone();
            windows.map(move |window| digit(scalar, window, width))
        }));
        (0..windows.start * width).fold(sum, |sum, _| sum.double())
    }

    /// Computes `Σ scalar·base`, on the calling thread. There must be at most one scalar for each
    /// base.
    pub(crate) fn combine(&self, scalars: &[Scalar]) -> Projective<G> {
        let scalars: Vec<_> = scalars.iter().map(|scalar| scalar.into_bigint()).collect();
        let passes = 0..self.layout.passes();
        passes.map(|pass| self.pass(pass, &scalars)).sum()
    }

    /// Like [`ShiftedBases::combine`], but for secret scalars and on all cores. `done` and `stop` are
    /// as in [`msm_in_subgroup`](super::msm_in_subgroup).
    pub(crate) fn msm<'a>(
        &self,
        scalars: impl Iterator<Item = &'a Scalar>,
        done: &(impl Fn(f64) + Sync),
        stop: &AtomicBool,
    ) -> Projective<G> {
        let scalars: Zeroizing<Vec<_>> =
            Zeroizing::new(scalars.map(|scalar| scalar.into_bigint()).collect());
        let passes = self.layout.passes();
        let pass = |pass| {
            let sum = (!stop.load(Ordering::Relaxed)).then(|| self.pass(pass, &scalars));
            done(1.0 / passes as f64);
            sum
        };
        (0..passes)
            .into_par_iter()
            .with_max_len(1)
            .filter_map(pass)
            .sum()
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
