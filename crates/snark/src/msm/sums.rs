//! Sums many groups of points at once in affine coordinates. One inversion serves a whole round of
//! additions, which then cost six multiplications each instead of eleven.

use ark_ec::{AffineRepr, short_weierstrass::Affine};
use ark_ff::Field;
use paxpay_field::{Fq761, LaneSet, Pack, prefetch, with_best_pack};

use super::points::{Points, Term, restore};
use crate::curve::{Group, normalize};

/// Enough points to make the inversions negligible, and few enough to stay in the cache.
pub(super) const BATCH: usize = 16384;

/// Terms in groups, laid end to end.
#[derive(Default)]
pub(super) struct Groups {
    pub(super) terms: Vec<Term>,
    pub(super) lengths: Vec<usize>,
}

impl<I: Iterator<Item = Term>> FromIterator<I> for Groups {
    fn from_iter<T: IntoIterator<Item = I>>(all: T) -> Self {
        let mut groups = Self::default();
        for group in all {
            let before = groups.terms.len();
            groups.terms.extend(group);
            groups.lengths.push(groups.terms.len() - before);
        }
        groups
    }
}

/// Two terms to add, and where in the groups their sum stands.
#[derive(Clone, Copy)]
struct Pair {
    left: Term,
    right: Term,
    position: usize,
}

/// The points that terms refer to: the given ones, and after them the sums so far.
struct Workspace<'a, P: Pack> {
    given: &'a Points<P>,
    xs: Vec<P::Stored>,
    ys: Vec<P::Stored>,
}

impl<P: Pack<Element = Fq761>> Workspace<'_, P> {
    fn next_place(&self) -> usize {
        self.given.len() + self.xs.len()
    }

    #[inline(always)]
    fn x(&self, term: Term) -> &P::Stored {
        let given = &self.given.xs;
        given
            .get(term.place())
            .unwrap_or_else(|| &self.xs[term.place() - given.len()])
    }

    #[inline(always)]
    fn y(&self, term: Term) -> &P::Stored {
        let given = &self.given.ys;
        given
            .get(term.place())
            .unwrap_or_else(|| &self.ys[term.place() - given.len()])
    }

    /// The next round's pairs. In `groups`, each is replaced by a term for the place that its sum
    /// will have. That sum takes the left term's sign, so that only the right point is ever negated.
    fn pair_up(&self, groups: &mut Groups) -> Vec<Pair> {
        let (mut pairs, mut read, mut kept) = (Vec::with_capacity(groups.terms.len() / 2), 0, 0);
        for length in &mut groups.lengths {
            let (start, mut waiting) = (kept, None);
            for position in read..read + *length {
                let right = groups.terms[position];
                if right == Term::IDENTITY {
                    continue;
                }
                if let Some(left) = waiting.take() {
                    let position = kept - 1;
                    groups.terms[position] =
                        Term::new(self.next_place() + pairs.len(), Term::sign(left));
                    pairs.push(Pair {
                        left,
                        right,
                        position,
                    });
                } else {
                    (groups.terms[kept], waiting) = (right, Some(right));
                    kept += 1;
                }
            }
            read += *length;
            *length = kept - start;
        }
        groups.terms.truncate(kept);
        pairs
    }

    /// The left x of some pairs, and the runs from there to the right x. Spare lanes repeat the last
    /// pair. Where two points share their x, the run is replaced by one, and the lane is named.
    #[inline(always)]
    fn runs(&self, pairs: &[Pair]) -> (P, P, LaneSet) {
        let pair = |lane: usize| &pairs[lane.min(pairs.len() - 1)];
        let x = P::gather(|lane| self.x(pair(lane).left));
        let mut run = P::gather(|lane| self.x(pair(lane).right)).minus(&x);
        let vertical = run.zeros();
        if vertical != 0 {
            run = P::from_fn(|lane| {
                if vertical >> lane & 1 == 1 {
                    Fq761::ONE
                } else {
                    run.lane(lane)
                }
            });
        }
        (x, run, vertical)
    }

    /// Appends the sum of each pair. It returns the pairs whose points share their x, for which what
    /// it appends is meaningless.
    fn add(&mut self, pairs: &[Pair]) -> Vec<Pair> {
        let packs: Vec<_> = pairs.chunks(P::WIDTH).collect();
        // Sorted by digit, the points lie all over a list that is far larger than the cache.
        let terms_of = |pack: usize| {
            packs
                .get(pack)
                .into_iter()
                .copied()
                .flatten()
                .flat_map(|pair| [pair.left, pair.right])
        };
        let ahead = 8 / P::WIDTH;

        let mut products = Vec::with_capacity(packs.len() + 1);
        products.push(P::splat(&Fq761::ONE));
        for (index, pairs) in packs.iter().enumerate() {
            terms_of(index + 2 * ahead).for_each(|term| prefetch(self.x(term)));
            let (_, run, _) = &self.runs(pairs);
            products.push(products[index].times(run));
        }

        let (first, mut verticals) = (self.xs.len(), Vec::new());
        self.xs.resize(first + pairs.len(), P::Stored::default());
        self.ys.resize(first + pairs.len(), P::Stored::default());
        let mut inverse = products[packs.len()].inverted();
        for (index, pairs) in packs.iter().enumerate().rev() {
            let later = index.wrapping_sub(ahead);
            let pair = |lane: usize| &pairs[lane.min(pairs.len() - 1)];
            let is_opposite =
                |lane| LaneSet::from(pair(lane).left.sign() != pair(lane).right.sign());
            let opposite = (0..P::WIDTH).fold(0, |set, lane| set | is_opposite(lane) << lane);

            let (x, run, vertical) = &self.runs(pairs);
            let y = P::gather(|lane| self.y(pair(lane).left));
            let rise = P::gather(|lane| self.y(pair(lane).right))
                .negated_in(opposite)
                .minus(&y);
            terms_of(later).for_each(|term| prefetch(self.y(term)));
            let slope = inverse.times(&products[index]).times(&rise);
            terms_of(later).for_each(|term| prefetch(self.x(term)));
            inverse = inverse.times(run);
            let sum_x = P::combination([(1, &slope.squared()), (-2, x), (-1, run)]);
            let sum_y = slope.times(&x.minus(&sum_x)).minus(&y);

            sum_x.scatter(&mut self.xs[first + index * P::WIDTH..]);
            sum_y.scatter(&mut self.ys[first + index * P::WIDTH..]);
            if *vertical != 0 {
                let lanes = (0..pairs.len()).filter(|lane| vertical >> lane & 1 == 1);
                verticals.extend(lanes.map(|lane| pairs[lane]));
            }
        }
        verticals
    }

    /// Adds equal or opposite points, which is rare, by the formulas that cover every case.
    fn add_verticals<G: Group>(&mut self, pairs: &[Pair], groups: &mut Groups) {
        let point = |term: Term| restore::<P, G>(self.x(term), self.y(term), term.sign());
        let sums: Vec<_> = pairs
            .iter()
            .map(|pair| point(pair.left) + point(pair.right))
            .collect();
        for (pair, sum) in pairs.iter().zip(normalize(&sums)) {
            groups.terms[pair.position] = Term::new(self.next_place(), i32::from(!sum.is_zero()));
            self.xs.push(P::store(&sum.x));
            self.ys.push(P::store(&sum.y));
        }
    }
}

/// The sum of each group of terms of `given`.
pub(super) fn sum_terms<P: Pack<Element = Fq761>, G: Group>(
    given: &Points<P>,
    mut groups: Groups,
) -> Points<P> {
    let mut workspace = Workspace {
        given,
        xs: Vec::with_capacity(groups.terms.len()),
        ys: Vec::with_capacity(groups.terms.len()),
    };
    loop {
        let pairs = workspace.pair_up(&mut groups);
        if pairs.is_empty() {
            break;
        }
        let verticals = workspace.add(&pairs);
        if !verticals.is_empty() {
            workspace.add_verticals::<G>(&verticals, &mut groups);
        }
    }
    let (mut sums, mut terms) = (
        Points::with_capacity(groups.lengths.len()),
        groups.terms.iter(),
    );
    for length in groups.lengths {
        match terms.by_ref().take(length).last() {
            Some(&term) => {
                sums.xs.push(*workspace.x(term));
                sums.ys.push(*workspace.y(term));
                sums.signs.push(term.sign() as i8);
            }
            None => sums.push(&Affine::<G>::zero()),
        }
    }
    sums
}

fn sum_batch<P: Pack<Element = Fq761>, G: Group>(
    points: &[Affine<G>],
    lengths: Vec<usize>,
) -> Vec<Affine<G>> {
    let points = Points::<P>::of(points.iter().copied());
    let terms = (0..points.len())
        .map(|place| points.term(place, 1))
        .collect();
    let sums = sum_terms::<P, G>(&points, Groups { terms, lengths });
    (0..sums.len()).map(|place| sums.point(place)).collect()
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
            with_best_pack!(P: Fq761, points.len() / 2 => sum_batch::<P, G>(&points, lengths)),
        );
    }
    sums
}

/// Doubles each point, with one inversion for all. A point of order two is left as it is.
pub(crate) fn double_all<G: Group>(points: &mut [Affine<G>]) {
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
    let (mut product, mut packs) = (
        P::splat(&Fq761::ONE),
        Vec::with_capacity(points.len().div_ceil(P::WIDTH)),
    );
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
