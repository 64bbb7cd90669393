//! Eight field elements side by side, for x86-64's vector units.
#![allow(unsafe_code)]

mod floats;
mod integers;
mod row;
#[cfg(test)]
mod tests;
mod transpose;

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use ark_ff::PrimeField;
use subtle::ConstantTimeEq;

use crate::{LaneSet, Pack};
pub use floats::Floats;
pub use integers::{Ifma, Integers};
use row::{Blank, LANES, Limbs, Row};

/// A way to hold a field's elements in `N` limbs, with the kernels for it. An element has the same
/// Montgomery form here as in arkworks.
///
/// # Safety
/// `multiply`, `sum_products` and `mix` must write every row of `result`.
pub unsafe trait Backend<const N: usize>: Copy + Send + Sync + 'static {
    /// The field.
    type Element: PrimeField;

    /// Cuts an element into limbs.
    fn cut(element: &Self::Element) -> [u64; N];
    /// Joins limbs into an element again, without a branch on their value.
    fn join(limbs: &[u64; N]) -> Self::Element;
    /// Whether one lane holds zero.
    fn is_zero(rows: &[Row; N], lane: usize) -> bool;
    /// Encodes a small integer in the form that `mix` takes for its factors.
    fn factor(factor: i8) -> u64;
    /// Multiplies `a` by `b`, lane by lane. With `SQUARE`, the two must be equal.
    fn multiply<const SQUARE: bool>(a: &[Row; N], b: &[Row; N], result: &mut Blank<N>);
    /// Adds up the products of two or three pairs.
    fn sum_products<const TERMS: usize>(terms: &[[&[Row; N]; 2]; TERMS], result: &mut Blank<N>);
    /// Computes a linear combination. Each term is a row of factors, one per lane, and a number. In
    /// each lane, the factors' absolute values must add up to at most 30.
    fn mix<const TERMS: usize>(terms: &[(Row, &[Row; N]); TERMS], result: &mut Blank<N>);
}

/// Eight field elements of `N` limbs each, as a [`Pack`].
///
/// Choose the backend `B` with [`with_best_pack`](crate::with_best_pack). A backend panics if the
/// processor lacks its instructions, or the environment has turned them off.
#[derive(Clone, Copy)]
pub struct Lanes<B, const N: usize>([Row; N], PhantomData<B>);

impl<B: Backend<N>, const N: usize> Lanes<B, N> {
    /// # Safety
    /// `write` must write every row.
    #[inline(always)]
    unsafe fn written_by(write: impl FnOnce(&mut Blank<N>)) -> Self {
        let mut lanes = MaybeUninit::<Self>::uninit();
        // SAFETY: the rows are all that there is to `Self`, and the caller has them written.
        unsafe {
            write(&mut *lanes.as_mut_ptr().cast());
            lanes.assume_init()
        }
    }

    /// The rows, for a backend to overwrite.
    #[inline(always)]
    fn as_blank(&mut self) -> &mut Blank<N> {
        // SAFETY: the two types have one layout, and a backend leaves every row initialised.
        unsafe { &mut *std::ptr::from_mut(&mut self.0).cast() }
    }

    /// The factors that negate these lanes and keep the others.
    #[inline(always)]
    fn signs(negated: LaneSet) -> Row {
        Row(std::array::from_fn(|lane| {
            B::factor(1 - 2 * (negated >> lane & 1) as i8)
        }))
    }

    #[inline(always)]
    fn mix<const TERMS: usize>(terms: &[(Row, &[Row; N]); TERMS]) -> Self {
        // SAFETY: a backend writes every row.
        unsafe { Self::written_by(|result| B::mix(terms, result)) }
    }
}

impl<B: Backend<N>, const N: usize> Pack for Lanes<B, N> {
    type Element = B::Element;
    type Stored = Limbs<N>;
    const WIDTH: usize = LANES;

    fn store(element: &B::Element) -> Limbs<N> {
        Limbs(B::cut(element))
    }

    fn restore(stored: &Limbs<N>) -> B::Element {
        B::join(&stored.0)
    }

    #[inline(always)]
    fn gather<'a>(stored: impl Fn(usize) -> &'a Limbs<N>) -> Self {
        let numbers = std::array::from_fn(stored);
        // SAFETY: `to_rows` writes every row.
        unsafe { Self::written_by(|rows| transpose::to_rows(&numbers, rows)) }
    }

    #[inline(always)]
    fn scatter(&self, places: &mut [Limbs<N>]) {
        if let Some(places) = places.first_chunk_mut() {
            return transpose::from_rows(&self.0, places);
        }
        for (lane, place) in places.iter_mut().enumerate() {
            *place = Limbs(self.0.each_ref().map(|row| row.0[lane]));
        }
    }

    fn from_fn(mut element: impl FnMut(usize) -> B::Element) -> Self {
        let stored: [_; LANES] = std::array::from_fn(|lane| Self::store(&element(lane)));
        Self::gather(|lane| &stored[lane])
    }

    fn lane(&self, lane: usize) -> B::Element {
        B::join(&self.0.each_ref().map(|row| row.0[lane]))
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        // SAFETY: a backend writes every row.
        unsafe { Self::written_by(|result| B::multiply::<false>(&self.0, &other.0, result)) }
    }

    #[inline(always)]
    fn squared(&self) -> Self {
        // SAFETY: a backend writes every row.
        unsafe { Self::written_by(|result| B::multiply::<true>(&self.0, &self.0, result)) }
    }

    #[inline(always)]
    fn set_product(&mut self, a: &Self, b: &Self) {
        B::multiply::<false>(&a.0, &b.0, self.as_blank());
    }

    #[inline(always)]
    fn set_difference(&mut self, a: &Self, negated: LaneSet, b: &Self) {
        let terms = [
            (Self::signs(negated), &a.0),
            (Self::signs(LaneSet::MAX), &b.0),
        ];
        B::mix(&terms, self.as_blank());
    }

    #[inline(always)]
    fn sum_of_products<const TERMS: usize>(terms: [[&Self; 2]; TERMS]) -> Self {
        const { assert!(TERMS == 2 || TERMS == 3) }
        let terms = terms.map(|[a, b]| [&a.0, &b.0]);
        // SAFETY: a backend writes every row.
        unsafe { Self::written_by(|result| B::sum_products(&terms, result)) }
    }

    #[inline(always)]
    fn combination<const TERMS: usize>(terms: [(i8, &Self); TERMS]) -> Self {
        Self::mix(&terms.map(|(factor, term)| (Row([B::factor(factor); LANES]), &term.0)))
    }

    #[inline(always)]
    fn negated_in(&self, lanes: LaneSet) -> Self {
        Self::mix(&[(Self::signs(lanes), &self.0)])
    }

    fn pick<const ENTRIES: usize>(table: [&Self; ENTRIES], index: u8) -> Self {
        Self::mix::<ENTRIES>(&std::array::from_fn(|place| {
            let is_hit = (place as u8).ct_eq(&index).unwrap_u8();
            (Row([B::factor(is_hit as i8); LANES]), &table[place].0)
        }))
    }

    #[inline]
    fn zeros(&self) -> LaneSet {
        (0..LANES).fold(0, |set, lane| {
            set | LaneSet::from(B::is_zero(&self.0, lane)) << lane
        })
    }
}
