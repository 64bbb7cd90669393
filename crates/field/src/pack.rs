//! The [`Pack`] trait, with which a formula is written once, and then runs on one field element or
//! on eight at a time.

use ark_ff::{
    AdditiveGroup, Field, Fp, MontBackend, MontConfig, PrimeField, Zero,
    serial_batch_inversion_and_mul,
};
use subtle::{ConditionallySelectable, ConstantTimeEq};
use zeroize::Zeroize;

/// A set of a pack's lanes, in which lane `i` is bit `i`.
pub type LaneSet = u8;

/// A fixed number of field elements, each in its own *lane*. Every operation acts lane by lane. A
/// single field element is itself a pack with one lane.
pub trait Pack: Copy + Send + Sync + 'static {
    /// The field element that each lane holds.
    type Element: PrimeField;
    /// An element in the form that is quickest to put into a lane.
    type Stored: Copy + Default + Send + Sync + Zeroize + 'static;
    /// The number of lanes.
    const WIDTH: usize;

    /// Converts an element to its stored form.
    fn store(element: &Self::Element) -> Self::Stored;
    /// Converts a stored element back to a field element.
    fn restore(stored: &Self::Stored) -> Self::Element;
    /// Builds a pack from stored elements. `stored` is called with each lane's index.
    fn gather<'a>(stored: impl Fn(usize) -> &'a Self::Stored) -> Self;
    /// Writes the lanes to the start of `places`. If there are fewer places than lanes, the
    /// remaining lanes are dropped.
    fn scatter(&self, places: &mut [Self::Stored]);
    /// Builds a pack from field elements. `element` is called with each lane's index.
    fn from_fn(element: impl FnMut(usize) -> Self::Element) -> Self;
    /// The element in one lane.
    fn lane(&self, lane: usize) -> Self::Element;

    /// The product.
    fn times(&self, other: &Self) -> Self;
    /// The square.
    fn squared(&self) -> Self;
    /// `Σ factor·term`. The factors' absolute values must add up to at most 30.
    fn combination<const TERMS: usize>(terms: [(i8, &Self); TERMS]) -> Self;
    /// A copy of the pack, with the elements in `lanes` negated.
    fn negated_in(&self, lanes: LaneSet) -> Self;
    /// `table[index]`, in a time that does not depend on `index`.
    fn pick<const ENTRIES: usize>(table: [&Self; ENTRIES], index: u8) -> Self;
    /// The lanes that hold zero.
    fn zeros(&self) -> LaneSet;

    /// A pack with `element` in every lane.
    fn splat(element: &Self::Element) -> Self {
        let stored = Self::store(element);
        Self::gather(|_| &stored)
    }

    /// The elements, lane by lane.
    fn elements(&self) -> impl Iterator<Item = Self::Element> {
        (0..Self::WIDTH).map(|lane| self.lane(lane))
    }

    /// The sum.
    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        Self::combination([(1, self), (1, other)])
    }

    /// The difference.
    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        Self::combination([(1, self), (-1, other)])
    }

    /// A small multiple.
    #[inline(always)]
    fn scaled(&self, factor: i8) -> Self {
        Self::combination([(factor, self)])
    }

    /// Sets the pack to `a·b`. Assigning the result of [`Pack::times`] would copy it, which for lanes
    /// costs a twentieth as much as the product.
    #[inline(always)]
    fn set_product(&mut self, a: &Self, b: &Self) {
        *self = a.times(b);
    }

    /// Sets the pack to `a - b`, with the elements of `a` in the lanes `negated` negated first.
    #[inline(always)]
    fn set_difference(&mut self, a: &Self, negated: LaneSet, b: &Self) {
        *self = a.negated_in(negated).minus(b);
    }

    /// `Σ a·b`, of two or three terms. Lanes reduce the sum once, which spares about half of each
    /// further product.
    #[inline(always)]
    fn sum_of_products<const TERMS: usize>(terms: [[&Self; 2]; TERMS]) -> Self {
        let products = terms.map(|[a, b]| a.times(b));
        Self::combination(products.each_ref().map(|product| (1, product)))
    }

    /// The inverse of each lane, where zero stays zero. The running time depends on the elements.
    fn inverted(&self) -> Self {
        let mut elements: Vec<_> = self.elements().collect();
        serial_batch_inversion_and_mul(&mut elements, &Self::Element::ONE);
        Self::from_fn(|lane| elements[lane])
    }
}

impl<C: MontConfig<WORDS>, const WORDS: usize> Pack for Fp<MontBackend<C, WORDS>, WORDS> {
    type Element = Self;
    type Stored = Self;
    const WIDTH: usize = 1;

    fn store(element: &Self) -> Self {
        *element
    }

    fn restore(stored: &Self) -> Self {
        *stored
    }

    fn gather<'a>(stored: impl Fn(usize) -> &'a Self) -> Self {
        *stored(0)
    }

    fn scatter(&self, places: &mut [Self]) {
        if let Some(place) = places.first_mut() {
            *place = *self;
        }
    }

    fn from_fn(mut element: impl FnMut(usize) -> Self) -> Self {
        element(0)
    }

    fn lane(&self, _: usize) -> Self {
        *self
    }

    #[inline]
    fn times(&self, other: &Self) -> Self {
        *self * other
    }

    #[inline]
    fn squared(&self) -> Self {
        self.square()
    }

    /// Multiplies by doubling and adding. Callers pass constant factors, so after inlining only the
    /// additions remain.
    #[inline(always)]
    fn combination<const TERMS: usize>(terms: [(i8, &Self); TERMS]) -> Self {
        let mut sum = Self::ZERO;
        for (place, (factor, term)) in terms.into_iter().enumerate() {
            let Some(highest) = factor.unsigned_abs().checked_ilog2() else {
                continue;
            };
            let mut multiple = *term;
            for bit in (0..highest).rev() {
                multiple.double_in_place();
                if factor.unsigned_abs() >> bit & 1 == 1 {
                    multiple += term;
                }
            }
            match (place, factor > 0) {
                (0, true) => sum = multiple,
                (_, true) => sum += &multiple,
                (_, false) => sum -= &multiple,
            }
        }
        sum
    }

    #[inline]
    fn negated_in(&self, lanes: LaneSet) -> Self {
        if lanes & 1 == 1 { -*self } else { *self }
    }

    fn pick<const ENTRIES: usize>(table: [&Self; ENTRIES], index: u8) -> Self {
        let mut found = Self::ZERO;
        for (place, entry) in (0u8..).zip(table) {
            let is_hit = place.ct_eq(&index);
            for (to, from) in found.0.0.iter_mut().zip(&entry.0.0) {
                to.conditional_assign(from, is_hit);
            }
        }
        found
    }

    /// Tests the first word first, which nearly always settles the question. The derived comparison
    /// would call `memcmp`.
    #[inline]
    fn zeros(&self) -> LaneSet {
        LaneSet::from(self.0.0[0] == 0 && self.is_zero())
    }
}
