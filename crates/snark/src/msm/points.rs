//! Lists of points in the form that a pack reads, and references into them.

use ark_ec::{AffineRepr, short_weierstrass::Affine};
use paxpay_field::{Fq761, Pack};

use crate::curve::Group;

/// A point of a list or its opposite, or the identity. Sorting and pairing move these, which are a
/// sixty-fourth of a point's size.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Term(i32);

impl Term {
    pub(super) const IDENTITY: Self = Self(0);

    /// Lists are far shorter than 2^31 points, which would take half a terabyte.
    pub(super) fn new(place: usize, sign: i32) -> Self {
        Self((place as i32 + 1) * sign)
    }

    /// The identity has none.
    pub(super) fn place(self) -> usize {
        self.0.unsigned_abs() as usize - 1
    }

    /// 1, -1, or 0 for the identity.
    pub(super) fn sign(self) -> i32 {
        self.0.signum()
    }
}

/// Each point is its sign times the point with its coordinates, so negating one costs nothing.
pub(super) struct Points<P: Pack> {
    pub(super) xs: Vec<P::Stored>,
    pub(super) ys: Vec<P::Stored>,
    pub(super) signs: Vec<i8>,
}

impl<P: Pack<Element = Fq761>> Points<P> {
    pub(super) fn with_capacity(capacity: usize) -> Self {
        Self {
            xs: Vec::with_capacity(capacity),
            ys: Vec::with_capacity(capacity),
            signs: Vec::with_capacity(capacity),
        }
    }

    pub(super) fn of<G: Group>(points: impl ExactSizeIterator<Item = Affine<G>>) -> Self {
        let mut list = Self::with_capacity(points.len());
        points.for_each(|point| list.push(&point));
        list
    }

    pub(super) fn concat(lists: Vec<Self>) -> Self {
        let mut all = Self::with_capacity(lists.iter().map(Self::len).sum());
        for list in lists {
            all.xs.extend(list.xs);
            all.ys.extend(list.ys);
            all.signs.extend(list.signs);
        }
        all
    }

    pub(super) fn len(&self) -> usize {
        self.signs.len()
    }

    pub(super) fn push<G: Group>(&mut self, point: &Affine<G>) {
        self.xs.push(P::store(&point.x));
        self.ys.push(P::store(&point.y));
        self.signs.push(i8::from(!point.is_zero()));
    }

    /// The point in this place, times a sign.
    pub(super) fn term(&self, place: usize, sign: i32) -> Term {
        Term::new(place, sign * i32::from(self.signs[place]))
    }

    pub(super) fn point<G: Group>(&self, place: usize) -> Affine<G> {
        restore::<P, G>(&self.xs[place], &self.ys[place], self.signs[place].into())
    }
}

pub(super) fn restore<P: Pack<Element = Fq761>, G: Group>(
    x: &P::Stored,
    y: &P::Stored,
    sign: i32,
) -> Affine<G> {
    match sign {
        0 => Affine::zero(),
        _ => signed(&Affine::new_unchecked(P::restore(x), P::restore(y)), sign),
    }
}

pub(super) fn signed<G: Group>(point: &Affine<G>, digit: i32) -> Affine<G> {
    if digit < 0 { -*point } else { *point }
}
