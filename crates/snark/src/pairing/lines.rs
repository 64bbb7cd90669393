//! The lines of the Miller loop, from a walk over multiples of a point of G2.

use ark_ec::short_weierstrass::Affine;
use ark_ff::Field;
use paxpay_field::{Fq761, Pack};

use crate::curve::Group;

/// A point in affine coordinates, in each lane.
#[derive(Clone, Copy)]
pub(super) struct Point<P> {
    pub(super) x: P,
    pub(super) y: P,
}

impl<P: Pack<Element = Fq761>> Point<P> {
    pub(super) fn of<G: Group>(point: impl Fn(usize) -> Affine<G>) -> Self {
        Self {
            x: P::from_fn(|lane| point(lane).x),
            y: P::from_fn(|lane| point(lane).y),
        }
    }
}

/// `constant + x·w² + y·w³`: a line, evaluated at a point of G1.
#[derive(Clone, Copy)]
pub(super) struct Line<P> {
    pub(super) constant: P,
    pub(super) x: P,
    pub(super) y: P,
}

/// A point in homogeneous coordinates. The formulas are exact unless they set `z` to zero, and a
/// zero `z` stays zero.
#[derive(Clone, Copy)]
pub(super) struct Walker<P> {
    pub(super) x: P,
    pub(super) y: P,
    pub(super) z: P,
}

impl<P: Pack<Element = Fq761>> Walker<P> {
    pub(super) fn at(point: &Point<P>) -> Self {
        Self {
            x: point.x,
            y: point.y,
            z: P::splat(&Fq761::ONE),
        }
    }

    /// Doubles the point, and returns the tangent line evaluated at the G1 point `at`.
    pub(super) fn double(&mut self, at: &Point<P>) -> Line<P> {
        let (xx, yy) = (self.x.squared(), self.y.squared());
        let minus_yz2 = self.y.times(&self.z).scaled(-2);
        let bzz3 = self.z.squared().scaled(12); // the curve's b is 4
        let line = Line {
            constant: bzz3.minus(&yy),
            x: xx.scaled(3).times(&at.x),
            y: minus_yz2.times(&at.y),
        };
        let sum = P::combination([(1, &yy), (3, &bzz3)]);
        self.x = self
            .x
            .times(&self.y)
            .times(&P::combination([(2, &yy), (-6, &bzz3)]));
        self.y = P::combination([(1, &sum.squared()), (-12, &bzz3.squared())]);
        self.z = yy.times(&minus_yz2).scaled(-4);
        line
    }

    /// Adds `other` times `sign`, which is 1 or -1. Returns the line through the two points,
    /// evaluated at the G1 point `at`.
    pub(super) fn add(&mut self, other: &Point<P>, sign: i8, at: &Point<P>) -> Line<P> {
        let other_y = other.y.scaled(sign);
        let rise = self.y.minus(&other_y.times(&self.z));
        let run = self.x.minus(&other.x.times(&self.z));
        let run2 = run.squared();
        let (run3, scaled_x) = (run2.times(&run), run2.times(&self.x));
        let gap = P::combination([
            (1, &run3),
            (1, &self.z.times(&rise.squared())),
            (-2, &scaled_x),
        ]);
        self.x = run.times(&gap);
        self.y = P::sum_of_products([[&rise, &scaled_x.minus(&gap)], [&run3, &self.y.scaled(-1)]]);
        self.z = self.z.times(&run3);
        Line {
            constant: rise.times(&other.x).minus(&run.times(&other_y)),
            x: rise.times(&at.x).scaled(-1),
            y: run.times(&at.y),
        }
    }
}
