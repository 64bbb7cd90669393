//! Formulas are written once, for a pack of elements, and run on one element or on eight.

use ark_ff::{
    AdditiveGroup, Field, Fp, MontBackend, MontConfig, PrimeField, Zero,
    serial_batch_inversion_and_mul,
};
use subtle::{ConditionallySelectable, ConstantTimeEq};
use zeroize::Zeroize;

/// Some lanes of a pack: lane `i` is bit `i`.
pub type LaneSet = u8;

/// Elements of a field, on which each operation acts lane by lane.
pub trait Pack: Copy + Send + Sync + 'static {
    /// What a lane holds.
    type Element: PrimeField;
    /// An element in the form that is quickest to put into a lane.
    type Stored: Copy + Default + Send + Sync + Zeroize + 'static;
    /// The number of lanes.
    const WIDTH: usize;

    /// Converts an element.
    fn store(element: &Self::Element) -> Self::Stored;
    /// Converts it back.
    fn restore(stored: &Self::Stored) -> Self::Element;
    /// Fills each lane with what `stored` gives for its number.
    fn gather<'a>(stored: impl Fn(usize) -> &'a Self::Stored) -> Self;
    /// Writes the lanes to the first places, or as many lanes as there are places.
    fn scatter(&self, places: &mut [Self::Stored]);
    /// Fills each lane with what `element` gives for its number.
    fn from_fn(element: impl FnMut(usize) -> Self::Element) -> Self;
    /// The element in one lane.
    fn lane(&self, lane: usize) -> Self::Element;

    /// The product.
    fn times(&self, other: &Self) -> Self;
    /// The square.
    fn squared(&self) -> Self;
    /// `Σ factor·term`. The sizes of the factors may add up to 30.
    fn combination<const TERMS: usize>(terms: [(i8, &Self); TERMS]) -> Self;
    /// The same elements, with the sign changed in these lanes.
    fn negated_in(&self, lanes: LaneSet) -> Self;
    /// `table[index]`, in a time that does not depend on `index`.
    fn pick<const ENTRIES: usize>(table: [&Self; ENTRIES], index: u8) -> Self;
    /// The lanes that hold zero.
    fn zeros(&self) -> LaneSet;

    /// One element in every lane.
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

    /// The inverses, with zero for zero. Its time depends on the elements.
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

    /// The factors are constants where this is called, so only the additions remain of it.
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

    /// The first word nearly always tells, where the derived comparison calls `memcmp`.
    #[inline]
    fn zeros(&self) -> LaneSet {
        LaneSet::from(self.0.0[0] == 0 && self.is_zero())
    }
}
