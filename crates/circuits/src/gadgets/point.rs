//! Affine points of BLS12-377, whose coordinates are native here. The identity has no affine form,
//! so no variable can hold it.

use ark_bls12_377::{G1Affine, g1};
use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ff::Field as _;
use paxpay_protocol::Field;

use crate::builder::Builder;
use crate::num::Num;

/// The cube root of unity by which the curve's endomorphism multiplies a point's x.
pub(super) const ZETA: Field = g1::Config::ENDO_COEFFS[0];

#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) x: Num,
    pub(crate) y: Num,
}

impl Point {
    /// Allocates a point, and enforces that it is on the curve. The point may have any order.
    pub(super) fn on_curve(builder: &mut Builder, point: G1Affine) -> Self {
        let (x, y) = (builder.witness(point.x), builder.witness(point.y));
        let (xx, yy) = (builder.mul(&x, &x), builder.mul(&y, &y));
        builder.enforce(&xx, &x, &(yy + -Field::ONE));
        Self { x, y }
    }

    pub(super) fn value(&self) -> G1Affine {
        G1Affine::new_unchecked(self.x.value, self.y.value)
    }

    pub(super) fn negated(&self) -> Self {
        Self {
            x: self.x.clone(),
            y: -&self.y,
        }
    }

    /// The point if `bit` is one, else its negative.
    pub(super) fn signed_by(&self, builder: &mut Builder, bit: &Num) -> Self {
        Self {
            x: self.x.clone(),
            y: builder.select(bit, &self.y, &-&self.y),
        }
    }

    /// `if_one` if `bit` is one, else `if_zero`.
    pub(crate) fn select(builder: &mut Builder, bit: &Num, if_one: &Self, if_zero: &Self) -> Self {
        Self {
            x: builder.select(bit, &if_one.x, &if_zero.x),
            y: builder.select(bit, &if_one.y, &if_zero.y),
        }
    }

    pub(crate) fn enforce_equal(&self, builder: &mut Builder, other: &Self) {
        builder.enforce_equal(&self.x, &other.x);
        builder.enforce_equal(&self.y, &other.y);
    }

    /// Completes an addition: the sum of this point and a second one, given the slope of the line
    /// through both and the second point's x.
    fn follow(&self, builder: &mut Builder, slope: &Num, other_x: &Num) -> Self {
        let x = builder.mul_add(slope, slope, &-&(&self.x + other_x));
        Self {
            y: builder.mul_add(&(&self.x - &x), slope, &-&self.y),
            x,
        }
    }

    /// Doubles the point. This is sound for every point of the curve, because for a point of order
    /// 2 the slope's constraint cannot hold.
    pub(super) fn double(&self, builder: &mut Builder) -> Self {
        let xx = builder.mul(&self.x, &self.x);
        let slope = builder.div(&(xx * Field::from(3u8)), &(&self.y + &self.y));
        self.follow(builder, &slope, &self.x)
    }

    /// Adds two points. For equal points the slope would be unconstrained, so the caller must know
    /// that the two differ.
    pub(super) fn add_distinct(&self, builder: &mut Builder, other: &Self) -> Self {
        let slope = builder.div(&(&other.y - &self.y), &(&other.x - &self.x));
        self.follow(builder, &slope, &other.x)
    }

    /// Adds two points. This is sound for all points, because equal or opposite ones cannot satisfy
    /// its constraints.
    pub(crate) fn add(&self, builder: &mut Builder, other: &Self) -> Self {
        builder.enforce_nonzero(&(&other.x - &self.x));
        self.add_distinct(builder, other)
    }

    /// `2·self + other` in five constraints. The caller must know that the two points differ.
    pub(super) fn double_and_add(&self, builder: &mut Builder, other: &Self) -> Self {
        let first = builder.div(&(&other.y - &self.y), &(&other.x - &self.x));
        let between_x = builder.mul_add(&first, &first, &-&(&self.x + &other.x));
        let second = builder.div(&(&self.y + &self.y), &(&self.x - &between_x)) - first;
        self.follow(builder, &second, &between_x)
    }
}

#[cfg(test)]
mod tests {
    use ark_ec::AffineRepr;

    use super::*;

    #[test]
    fn exceptional_and_off_curve_operands_are_unsatisfiable() {
        let holds = |a: G1Affine, operation: fn(&Point, &mut Builder) -> Point| {
            let mut builder = Builder::recording();
            operation(&Point::on_curve(&mut builder, a), &mut builder);
            builder.satisfied_and_rigid().0
        };
        let generator = G1Affine::generator();
        assert!(holds(generator, |point, builder| point
            .double(builder)
            .add(builder, point)));
        assert!(!holds(generator, |point, builder| point.add(builder, point)));
        assert!(!holds(generator, |point, builder| point
            .add(builder, &point.negated())));
        assert!(!holds(
            G1Affine::new_unchecked(-Field::ONE, 0.into()),
            Point::double
        ));
        assert!(!holds(G1Affine::zero(), |point, _| point.clone()));
    }
}
