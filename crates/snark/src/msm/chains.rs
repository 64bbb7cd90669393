//! Many short sums of points, added up in step and in affine coordinates. One inversion serves a
//! whole round of additions, which then cost six multiplications each instead of eleven.
//!
//! Each sum is called a chain, and stays in one lane of one pack. So a running sum never moves, and
//! only the points that are added to it must be gathered into lanes.

use ark_ec::short_weierstrass::Projective;
use ark_ff::Field;
use paxpay_field::{Fq761, LaneSet, Pack, prefetch};

use super::points::{Points, Term};
use crate::curve::{Group, normalize};

/// The terms of one sum. There is at least one, and none is the identity.
pub(super) struct Chain<'a> {
    pub(super) terms: &'a [Term],
    /// The index at which the chain's result goes in the list of sums.
    pub(super) number: usize,
}

/// The running sums of as many chains as a pack has lanes, the longest chain first.
///
/// Each sum is held multiplied by the sign of its chain's first term. A lane that has no chain, or
/// whose chain has ended, computes a value that is ignored.
struct Adder<'a, P> {
    chains: &'a [Chain<'a>],
    x: P,
    y: P,
    /// The next point's x less the running sum's x. `rise` is the same difference in y.
    run: P,
    rise: P,
    /// The product of the runs of the adders that came before this one in the round.
    runs_before: P,
    /// The lanes that have met a point with the same x as their sum. The slope is undefined there,
    /// so those chains are summed again by the general formulas.
    spoiled: LaneSet,
}

impl<'a, P: Pack<Element = Fq761>> Adder<'a, P> {
    fn term(&self, lane: usize, step: usize) -> Term {
        let terms = self.chains[lane.min(self.chains.len() - 1)].terms;
        terms[step.min(terms.len() - 1)]
    }

    /// Prefetches the points that these lanes will add at `step`. The terms are sorted by digit, so
    /// their points lie all over a list that is far larger than the cache.
    fn prefetch(&self, given: &Points<P>, step: usize, lanes: std::ops::Range<usize>) {
        for chain in self.chains.iter().take(lanes.end).skip(lanes.start) {
            if let Some(term) = chain.terms.get(step) {
                prefetch(&given.coordinates[term.place()]);
            }
        }
    }

    #[inline(always)]
    fn gather(&self, given: &Points<P>, step: usize, axis: usize) -> P {
        P::gather(|lane| &given.coordinates[self.term(lane, step).place()][axis])
    }

    /// Starts adding the point at `step`, as far as is possible before the round's shared
    /// inversion. This multiplies the adder's run into `runs`.
    fn prepare(&mut self, given: &Points<P>, step: usize, runs: &mut P) {
        let is_opposite = |lane| self.term(lane, step).sign() != self.term(lane, 0).sign();
        let opposite = (0..P::WIDTH).fold(0, |set, lane| {
            set | LaneSet::from(is_opposite(lane)) << lane
        });
        let (x, y) = (self.gather(given, step, 0), self.gather(given, step, 1));
        self.rise.set_difference(&y, opposite, &self.y);
        self.run.set_difference(&x, 0, &self.x);
        let vertical = self.run.zeros();
        if vertical != 0 {
            let run = |lane| {
                if vertical >> lane & 1 == 1 {
                    Fq761::ONE
                } else {
                    self.run.lane(lane)
                }
            };
            self.run = P::from_fn(run);
            self.spoiled |= vertical;
        }
        self.runs_before = *runs;
        runs.set_product(&self.runs_before, &self.run);
    }

    /// Finishes the addition that [`Adder::prepare`] started. `inverse` must be the inverse of the
    /// product of the runs up to and including this adder's, and this takes that run out of it.
    ///
    /// The prefetches for the next points are spread out, because the processor stalls if too many
    /// are under way.
    fn add(&mut self, inverse: &mut P, given: &Points<P>, step: usize) {
        self.prefetch(given, step, 0..2);
        let over_run = inverse.times(&self.runs_before);
        self.prefetch(given, step, 2..4);
        *inverse = inverse.times(&self.run);
        self.prefetch(given, step, 4..5);
        let slope = over_run.times(&self.rise);
        self.prefetch(given, step, 5..6);
        let square = slope.squared();
        self.prefetch(given, step, 6..7);
        // The new x lies this far below the old.
        let drop = P::combination([(3, &self.x), (1, &self.run), (-1, &square)]);
        self.x = self.x.minus(&drop);
        self.prefetch(given, step, 7..8);
        self.y = slope.times(&drop).minus(&self.y);
    }

    /// Stores the sums of the chains that have `length` terms, and lists those that were spoiled.
    fn hand_in(&self, length: usize, sums: &mut Points<P>, spoiled: &mut Vec<&'a Chain<'a>>) {
        let mut ended = self
            .chains
            .iter()
            .enumerate()
            .filter(|(_, chain)| chain.terms.len() == length)
            .peekable();
        if ended.peek().is_none() {
            return;
        }
        let (mut xs, mut ys) = ([P::Stored::default(); 8], [P::Stored::default(); 8]);
        self.x.scatter(&mut xs);
        self.y.scatter(&mut ys);
        for (lane, chain) in ended {
            match self.spoiled >> lane & 1 {
                0 => {
                    sums.terms[chain.number] =
                        sums.store([xs[lane], ys[lane]], chain.terms[0].sign())
                }
                _ => spoiled.push(chain),
            }
        }
    }
}

/// Puts the sum of each chain of terms of `given` into `sums`. The chains come longest first.
pub(super) fn add_up<P: Pack<Element = Fq761>, G: Group>(
    given: &Points<P>,
    chains: &[Chain],
    sums: &mut Points<P>,
) {
    let one = P::splat(&Fq761::ONE);
    let mut adders = Vec::with_capacity(chains.len().div_ceil(P::WIDTH));
    adders.extend(chains.chunks(P::WIDTH).map(|chains| Adder {
        chains,
        x: one,
        y: one,
        run: one,
        rise: one,
        runs_before: one,
        spoiled: 0,
    }));

    let (mut waiting, mut spoiled): (Vec<_>, _) = (adders.iter_mut().collect(), Vec::new());
    let (mut inverse, mut step) = (one, 1);
    while !waiting.is_empty() {
        // The runs are taken out of their product in the opposite order to that in which they went in.
        // So the rounds go back and forth, and one visit both ends an addition and begins the next.
        waiting.reverse();
        let mut runs = one;
        for turn in 0..waiting.len() {
            if step == 1
                && let Some(next) = waiting.get(turn + 8 / P::WIDTH)
            {
                (0..2).for_each(|step| next.prefetch(given, step, 0..8));
            }
            let adder = &mut *waiting[turn];
            match step {
                1 => (adder.x, adder.y) = (adder.gather(given, 0, 0), adder.gather(given, 0, 1)),
                _ => adder.add(&mut inverse, given, step),
            }
            adder.hand_in(step, sums, &mut spoiled);
            if step < adder.chains[0].terms.len() {
                adder.prepare(given, step, &mut runs);
            }
        }
        waiting.retain(|adder| step < adder.chains[0].terms.len());
        if !waiting.is_empty() {
            inverse = runs.inverted();
        }
        step += 1;
    }

    // Equal and opposite points are rare, and are left to the formulas that cover every case.
    if !spoiled.is_empty() {
        let sum = |chain: &&Chain| {
            chain
                .terms
                .iter()
                .map(|term| given.point::<G>(*term))
                .sum::<Projective<G>>()
        };
        for (chain, sum) in spoiled
            .iter()
            .zip(normalize(&spoiled.iter().map(sum).collect::<Vec<_>>()))
        {
            sums.terms[chain.number] = sums.store_point(&sum);
        }
    }
}
