//! Arithmetic on several points of G1 at once, one in each lane of a [`Pack`]. It uses the complete
//! formulas of Renes, Costello and Batina (2016).
//!
//! The formulas take the same steps for any points. They fail only for two points that differ by a
//! point of order two, so never within the prime-order subgroup.

use ark_bls12_377::{Fq, G1Affine};
use ark_ec::AffineRepr;
use ark_ff::{AdditiveGroup, Field, Zero, serial_batch_inversion_and_mul};
use paxpay_field::Pack;

/// One point in each lane of the pack `P`, in homogeneous projective coordinates.
#[derive(Clone, Copy)]
pub(crate) struct Point<P> {
    pub(crate) x: P,
    pub(crate) y: P,
    pub(crate) z: P,
}

impl<P: Pack<Element = Fq>> Point<P> {
    pub(crate) fn from_fn(point: impl Fn(usize) -> G1Affine) -> Self {
        let coordinates = |lane| match point(lane).xy() {
            Some((x, y)) => [x, y, Fq::ONE],
            None => [Fq::ZERO, Fq::ONE, Fq::ZERO],
        };
        let [x, y, z] = [0, 1, 2].map(|axis| P::from_fn(|lane| coordinates(lane)[axis]));
        Self { x, y, z }
    }

    /// Multiplies all three coordinates by `mask`. That leaves the points as they are, and a random
    /// mask randomises their coordinates.
    pub(crate) fn masked(&self, mask: &P) -> Self {
        let [x, y, z] = [&self.x, &self.y, &self.z].map(|coordinate| coordinate.times(mask));
        Self { x, y, z }
    }

    pub(crate) fn negated(&self) -> Self {
        Self {
            y: self.y.scaled(-1),
            ..*self
        }
    }

    pub(crate) fn add(&self, other: &Self) -> Self {
        let xx = &self.x.times(&other.x);
        let yy = &self.y.times(&other.y);
        let zz = &self.z.times(&other.z);
        let crossed = |a, b, c, d| P::sum_of_products([[a, d], [b, c]]);
        let xy = &crossed(&self.x, &self.y, &other.x, &other.y);
        let yz = &crossed(&self.y, &self.z, &other.y, &other.z);
        let xz = &crossed(&self.x, &self.z, &other.x, &other.z);
        let (xx3, xz3) = (&xx.scaled(3), &xz.scaled(3));
        let sum = &P::combination([(1, yy), (3, zz)]);
        let difference = &P::combination([(1, yy), (-3, zz)]);
        Self {
            x: P::sum_of_products([[xy, difference], [yz, &xz.scaled(-3)]]),
            y: P::sum_of_products([[sum, difference], [xx3, xz3]]),
            z: P::sum_of_products([[yz, sum], [xx3, xy]]),
        }
    }

    pub(crate) fn double(&self) -> Self {
        let (yy, zz3) = (&self.y.squared(), &self.z.squared().scaled(3));
        let (difference, yy8) = (&P::combination([(1, yy), (-3, zz3)]), &yy.scaled(8));
        Self {
            x: self.x.times(&self.y).times(difference).scaled(2),
            y: P::sum_of_products([[difference, &yy.plus(zz3)], [yy8, zz3]]),
            z: self.y.times(&self.z).times(yy8),
        }
    }
}

/// Converts the first `count` points in `packs` to affine form, with one field inversion for all.
pub(crate) fn to_affine<P: Pack<Element = Fq>>(packs: &[Point<P>], count: usize) -> Vec<G1Affine> {
    let mut inverses: Vec<_> = packs
        .iter()
        .flat_map(|pack| pack.z.elements())
        .take(count)
        .collect();
    serial_batch_inversion_and_mul(&mut inverses, &Fq::ONE);
    let coordinates = packs
        .iter()
        .flat_map(|pack| pack.x.elements().zip(pack.y.elements()));
    let point = |((x, y), inverse): ((Fq, Fq), Fq)| match inverse.is_zero() {
        true => G1Affine::zero(),
        false => G1Affine::new_unchecked(x * inverse, y * inverse),
    };
    coordinates.zip(inverses).map(point).collect()
}
