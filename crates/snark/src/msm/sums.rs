//! Sums of many groups of points at once, and doubles of many points.

use std::cmp::Reverse;

use ark_ec::short_weierstrass::Affine;
use ark_ff::Field;
use paxpay_field::{Fq761, Pack, with_best_pack};
use zeroize::ZeroizeOnDrop;

use super::chains::{Chain, add_up};
use super::points::{Points, Term};
use crate::curve::Group;

/// How many chains are added up together. This is enough to make a round's inversion negligible,
/// and few enough to stay in the cache.
const CHAINS_AT_ONCE: usize = 2048;
/// How many points [`sum_groups`] converts at a time.
const BATCH: usize = 16384;

/// Groups of terms, laid end to end, with no identity among them. When the groups are buckets they
/// reveal the scalars' digits, so they are wiped on drop.
#[derive(Default, ZeroizeOnDrop)]
pub(super) struct Groups {
    pub(super) terms: Vec<Term>,
    /// Where each group ends.
    pub(super) ends: Vec<usize>,
}

impl Groups {
    fn iter(&self) -> impl Iterator<Item = &[Term]> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts
            .zip(&self.ends)
            .map(|(start, end)| &self.terms[*start..*end])
    }
}

impl<I: Iterator<Item = Term>> FromIterator<I> for Groups {
    fn from_iter<T: IntoIterator<Item = I>>(all: T) -> Self {
        let mut groups = Self::default();
        for group in all {
            groups
                .terms
                .extend(group.filter(|term| *term != Term::IDENTITY));
            groups.ends.push(groups.terms.len());
        }
        groups
    }
}

/// The sum of each group of terms of `given`.
pub(super) fn sum_terms<P: Pack<Element = Fq761>, G: Group>(
    given: &Points<P>,
    groups: &Groups,
) -> Points<P> {
    // A chain takes a round for each term, so long groups are cut until there are enough chains.
    let longest = (groups.terms.len() / CHAINS_AT_ONCE).clamp(2, 32);
    let pieces = groups.iter().flat_map(|group| group.chunks(longest));
    let mut chains: Vec<_> = pieces
        .enumerate()
        .map(|(number, terms)| Chain { terms, number })
        .collect();
    chains.sort_by_key(|chain| Reverse(chain.terms.len()));
    let mut sums = Points::with_capacity(chains.len() + chains.len() / 2);
    sums.terms.resize(chains.len(), Term::IDENTITY);
    for chains in chains.chunks(CHAINS_AT_ONCE) {
        add_up::<P, G>(given, chains, &mut sums);
    }

    // A group that was cut has several sums, which are then a group to be summed in the same way.
    let (of_chains, mut cut) = (std::mem::take(&mut sums.terms), Vec::new());
    let mut rest = &of_chains[..];
    for (number, group) in groups.iter().enumerate() {
        let own;
        (own, rest) = rest.split_at(group.len().div_ceil(longest));
        sums.terms
            .push(own.first().copied().unwrap_or(Term::IDENTITY));
        if own.len() > 1 {
            cut.push((number, own));
        }
    }
    if !cut.is_empty() {
        let totals = sum_terms::<P, G>(
            &sums,
            &cut.iter().map(|(_, own)| own.iter().copied()).collect(),
        );
        for ((number, _), total) in cut.into_iter().zip(totals.terms) {
            sums.terms[number] = match total {
                Term::IDENTITY => total,
                _ => sums.store(totals.coordinates[total.place()], total.sign()),
            };
        }
    }
    sums
}

fn sum_batch<P: Pack<Element = Fq761>, G: Group>(
    points: &[Affine<G>],
    lengths: &[usize],
) -> Vec<Affine<G>> {
    let points = Points::<P>::of(points.iter().copied());
    let mut rest = &points.terms[..];
    let groups = lengths.iter().map(|length| {
        rest.split_off(..*length)
            .unwrap_or_default()
            .iter()
            .copied()
    });
    let sums = sum_terms::<P, G>(&points, &groups.collect());
    sums.terms.iter().map(|term| sums.point(*term)).collect()
}

/// The sum of each group.
pub(crate) fn sum_groups<G: Group, I: Iterator<Item = Affine<G>>>(
    groups: impl Iterator<Item = I>,
) -> Vec<Affine<G>> {
    let (mut sums, mut groups) = (Vec::with_capacity(groups.size_hint().0), groups.peekable());
    let mut points = Vec::new();
    while groups.peek().is_some() {
        let mut lengths = Vec::new();
        points.clear();
        while points.len() < BATCH
            && let Some(group) = groups.next()
        {
            let before = points.len();
            points.extend(group);
            lengths.push(points.len() - before);
        }
        sums.extend(
            with_best_pack!(P: Fq761, points.len() / 2 => sum_batch::<P, G>(&points, &lengths)),
        );
    }
    sums
}

/// Doubles each point, with one inversion for all.
pub(crate) fn double_all<G: Group>(points: &mut [Affine<G>]) {
    for of_order_two in points.iter_mut().filter(|point| point.y.zeros() != 0) {
        *of_order_two = Affine::identity();
    }
    let mut points: Vec<_> = points
        .iter_mut()
        .filter(|point| point.y.zeros() == 0)
        .collect();
    with_best_pack!(P: Fq761, points.len() => double_with::<P, G>(&mut points));
}

fn double_with<P: Pack<Element = Fq761>, G: Group>(points: &mut [&mut Affine<G>]) {
    if points.is_empty() {
        return;
    }
    let mut product = P::splat(&Fq761::ONE);
    let mut packs = Vec::with_capacity(points.len().div_ceil(P::WIDTH));
    for points in points.chunks_mut(P::WIDTH) {
        let y = P::from_fn(|lane| points[lane.min(points.len() - 1)].y);
        packs.push((points, y, product));
        product = product.times(&y);
    }
    // Carrying the slope's factor 3/2 in the inverse spares every point three additions.
    let mut inverse = product.scaled(2).inverted().scaled(3);
    for (points, y, before) in packs.iter_mut().rev() {
        let x = P::from_fn(|lane| points[lane.min(points.len() - 1)].x);
        let slope = inverse.times(before).times(&x.squared());
        inverse = inverse.times(y);
        let double_x = P::combination([(1, &slope.squared()), (-2, &x)]);
        let double_y = slope.times(&x.minus(&double_x)).minus(y);
        for (lane, point) in points.iter_mut().enumerate() {
            **point = Affine::new_unchecked(double_x.lane(lane), double_y.lane(lane));
        }
    }
}
