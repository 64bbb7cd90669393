//! Lists of points in the form that a pack reads, and references into them.

use ark_ec::{AffineRepr, short_weierstrass::Affine};
use paxpay_field::{Fq761, Pack, large_list};
use zeroize::Zeroize;

use crate::curve::Group;

/// A reference to a stored point or to its negative, or the identity. Sorting and grouping move
/// terms in place of points, since a term is a sixty-fourth of a point's size.
#[derive(Clone, Copy, PartialEq, Eq, Zeroize)]
pub(super) struct Term(i32);

impl Term {
    pub(super) const IDENTITY: Self = Self(0);

    /// The term for the stored point at index `place`, times `sign`. The index always fits, because
    /// 2^31 points would take half a terabyte.
    pub(super) fn new(place: usize, sign: i32) -> Self {
        Self((place as i32 + 1) * sign)
    }

    /// The index of the term's coordinates. This must not be called on the identity, which has
    /// none.
    pub(super) fn place(self) -> usize {
        self.0.unsigned_abs() as usize - 1
    }

    /// 1, -1, or 0 for the identity.
    pub(super) fn sign(self) -> i32 {
        self.0.signum()
    }

    pub(super) fn times(self, sign: i32) -> Self {
        Self(self.0 * sign)
    }
}

/// A list of points, each a term that refers to stored coordinates. So negating a point, or putting
/// the list into another order, moves no coordinates.
pub(super) struct Points<P: Pack> {
    pub(super) coordinates: Vec<[P::Stored; 2]>,
    pub(super) terms: Vec<Term>,
}

impl<P: Pack<Element = Fq761>> Points<P> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self {
            coordinates: large_list(capacity),
            terms: Vec::with_capacity(capacity),
        }
    }

    pub(super) fn of<G: Group>(points: impl ExactSizeIterator<Item = Affine<G>>) -> Self {
        let mut list = Self::with_capacity(points.len());
        points.for_each(|point| list.push(&point));
        list
    }

    /// Stores coordinates that no term of the list refers to yet.
    pub(super) fn store(&mut self, coordinates: [P::Stored; 2], sign: i32) -> Term {
        self.coordinates.push(coordinates);
        Term::new(self.coordinates.len() - 1, sign)
    }

    pub(super) fn store_point<G: Group>(&mut self, point: &Affine<G>) -> Term {
        match point.is_zero() {
            true => Term::IDENTITY,
            false => self.store([P::store(&point.x), P::store(&point.y)], 1),
        }
    }

    pub(super) fn push<G: Group>(&mut self, point: &Affine<G>) {
        let term = self.store_point(point);
        self.terms.push(term);
    }

    pub(super) fn point<G: Group>(&self, term: Term) -> Affine<G> {
        if term == Term::IDENTITY {
            return Affine::zero();
        }
        let [x, y] = &self.coordinates[term.place()];
        signed(
            &Affine::new_unchecked(P::restore(x), P::restore(y)),
            term.sign(),
        )
    }
}

pub(super) fn signed<G: Group>(point: &Affine<G>, digit: i32) -> Affine<G> {
    if digit < 0 { -*point } else { *point }
}
