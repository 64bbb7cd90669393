//! Sums many groups of points at once in affine coordinates. One inversion serves a whole round of
//! additions, which then cost six multiplications each instead of eleven.

use ark_ec::{AffineRepr, short_weierstrass::Affine};
use ark_ff::{AdditiveGroup, Field, Zero};

#[cfg(target_arch = "x86_64")]
use super::eights::Eights;
use crate::curve::Group;
use crate::field::{Fq, equal};

#[inline(always)]
fn is_identity<G: Group>(point: &Affine<G>) -> bool {
    equal(&point.x, &Fq::ZERO) && point.y.is_zero()
}

/// Groups of points, laid end to end.
struct GroupSums<G: Group> {
    points: Vec<Affine<G>>,
    lengths: Vec<usize>,
    /// Per pair: where it starts, its slope's denominator, and the product of those before it.
    pairs: Vec<(usize, Fq, Fq)>,
    #[cfg(target_arch = "x86_64")]
    eights: Option<Eights>,
}

impl<G: Group> GroupSums<G> {
    /// Enough points to make the inversions negligible, and few enough to stay in the cache.
    const BATCH: usize = 16384;

    fn new() -> Self {
        Self {
            points: Vec::new(),
            lengths: Vec::new(),
            pairs: Vec::new(),
            #[cfg(target_arch = "x86_64")]
            eights: Eights::new(),
        }
    }

    fn is_full(&self) -> bool {
        self.points.len() >= Self::BATCH
    }

    fn push_group(&mut self, points: impl Iterator<Item = Affine<G>>) {
        let before = self.points.len();
        self.points
            .extend(points.filter(|point| !is_identity(point)));
        self.lengths.push(self.points.len() - before);
    }

    /// Appends each group's sum to `sums`, and forgets the groups.
    fn drain_into(&mut self, sums: &mut Vec<Affine<G>>) {
        // Sums stay in place: after a round, a group's live points are `stride` apart.
        let mut stride = 1;
        while self.lengths.iter().any(|length| *length > stride) {
            self.add_pairs(stride);
            stride *= 2;
        }
        let mut start = 0;
        for length in self.lengths.drain(..) {
            sums.push(if length == 0 {
                Affine::zero()
            } else {
                self.points[start]
            });
            start += length;
        }
        self.points.clear();
    }

    fn add_pairs(&mut self, stride: usize) {
        let mut product = Fq::ONE;
        let mut start = 0;
        for length in &self.lengths {
            for left in (start..start + length.saturating_sub(stride)).step_by(2 * stride) {
                let (p, q) = (&self.points[left], &self.points[left + stride]);
                let special = equal(&p.x, &q.x) || is_identity(p) || is_identity(q);
                #[cfg(target_arch = "x86_64")]
                if !special && let Some(eights) = &mut self.eights {
                    eights.push(left);
                    continue;
                }
                let mut denominator = q.x;
                denominator -= &p.x;
                if special {
                    if p != q || p.y.is_zero() {
                        self.points[left] = trivial_sum(p, q);
                        continue;
                    }
                    denominator = p.y.double();
                }
                self.pairs.push((left, denominator, product));
                product *= &denominator;
            }
            start += length;
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(eights) = &mut self.eights {
            eights.add(&mut self.points, stride);
        }
        if self.pairs.is_empty() {
            return;
        }
        // No denominator is zero, so neither is their product.
        let mut inverse = product.inverse().unwrap_or_default();
        for (left, denominator, slope) in self.pairs.iter_mut().rev() {
            let (head, tail) = self.points.split_at_mut(*left + stride);
            let (p, q) = (&mut head[*left], &mut tail[0]);
            *slope *= &inverse;
            inverse *= &*denominator;
            if equal(&p.x, &q.x) {
                let square = p.x.square();
                *slope *= square.double() + square;
            } else {
                q.y -= &p.y;
                *slope *= &q.y;
            }
            let mut x = *slope;
            x.square_in_place();
            x -= &p.x;
            x -= &q.x;
            p.x -= &x;
            *slope *= &p.x;
            *slope -= &p.y;
            (p.x, p.y) = (x, *slope);
        }
        self.pairs.clear();
    }
}

/// The sum when one point is the identity or the two are opposite.
fn trivial_sum<G: Group>(p: &Affine<G>, q: &Affine<G>) -> Affine<G> {
    match (p.is_zero(), q.is_zero()) {
        (true, _) => *q,
        (_, true) => *p,
        _ => Affine::zero(),
    }
}

/// The sum of each group.
pub(crate) fn sum_groups<G: Group, I: Iterator<Item = Affine<G>>>(
    groups: impl Iterator<Item = I>,
) -> Vec<Affine<G>> {
    let mut batch = GroupSums::new();
    let mut sums = Vec::with_capacity(groups.size_hint().0);
    for group in groups {
        batch.push_group(group);
        if batch.is_full() {
            batch.drain_into(&mut sums);
        }
    }
    batch.drain_into(&mut sums);
    sums
}
