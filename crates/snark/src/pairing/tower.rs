//! The field of the pairing's values, over packs: `v³ = -4` and `w² = v`, as in arkworks.

use ark_ff::{AdditiveGroup, Field};
use paxpay_field::{Fq761, Pack};

use super::lines::Line;
use crate::curve::{Fq3, Fq6};

/// The coefficients of 1, `v` and `v²`.
type Cubic<P> = [P; 3];

fn plus<P: Pack>(a: &Cubic<P>, b: &Cubic<P>) -> Cubic<P> {
    [a[0].plus(&b[0]), a[1].plus(&b[1]), a[2].plus(&b[2])]
}

/// `a + b·v`.
fn plus_times_v<P: Pack>(a: &Cubic<P>, b: &Cubic<P>) -> Cubic<P> {
    [
        P::combination([(1, &a[0]), (-4, &b[2])]),
        a[1].plus(&b[0]),
        a[2].plus(&b[1]),
    ]
}

/// `whole - a - b`, the last step of Karatsuba's product.
fn without<P: Pack>(whole: &Cubic<P>, a: &Cubic<P>, b: &Cubic<P>) -> Cubic<P> {
    let rest =
        |index: usize| P::combination([(1, &whole[index]), (-1, &a[index]), (-1, &b[index])]);
    [rest(0), rest(1), rest(2)]
}

fn times<P: Pack>(a: &Cubic<P>, b: &Cubic<P>) -> Cubic<P> {
    let (low, middle, high) = (&a[0].times(&b[0]), &a[1].times(&b[1]), &a[2].times(&b[2]));
    let crossed = |i: usize, j: usize| a[i].plus(&a[j]).times(&b[i].plus(&b[j]));
    [
        P::combination([(1, low), (4, middle), (4, high), (-4, &crossed(1, 2))]),
        P::combination([(1, &crossed(0, 1)), (-1, low), (-1, middle), (-4, high)]),
        P::combination([(1, &crossed(0, 2)), (-1, low), (1, middle), (-1, high)]),
    ]
}

/// `value·(a + b·v)` in five multiplications.
fn times_linear<P: Pack>(value: &Cubic<P>, a: &P, b: &P) -> Cubic<P> {
    let (low, high) = (value[0].times(a), value[1].times(b));
    let crossed = value[0].plus(&value[1]).times(&a.plus(b));
    [
        P::combination([(1, &low), (-4, &value[2].times(b))]),
        P::combination([(1, &crossed), (-1, &low), (-1, &high)]),
        high.plus(&value[2].times(a)),
    ]
}

/// `even + odd·w`.
#[derive(Clone, Copy)]
pub(super) struct Sextic<P> {
    even: Cubic<P>,
    odd: Cubic<P>,
}

impl<P: Pack<Element = Fq761>> Sextic<P> {
    pub(super) fn one() -> Self {
        let zero = P::splat(&Fq761::ZERO);
        Self {
            even: [P::splat(&Fq761::ONE), zero, zero],
            odd: [zero; 3],
        }
    }

    pub(super) fn conjugate(&self) -> Self {
        Self {
            even: self.even,
            odd: self.odd.each_ref().map(|value| value.scaled(-1)),
        }
    }

    pub(super) fn square(&mut self) {
        let mixed = times(&self.even, &self.odd);
        let whole = times(
            &plus(&self.even, &self.odd),
            &plus_times_v(&self.even, &self.odd),
        );
        let excess = plus_times_v(&mixed, &mixed);
        self.even = [0, 1, 2].map(|index| whole[index].minus(&excess[index]));
        self.odd = plus(&mixed, &mixed);
    }

    pub(super) fn multiply(&mut self, other: &Self) {
        let (even, odd) = (times(&self.even, &other.even), times(&self.odd, &other.odd));
        let whole = times(&plus(&self.even, &self.odd), &plus(&other.even, &other.odd));
        self.even = plus_times_v(&even, &odd);
        self.odd = without(&whole, &even, &odd);
    }

    /// Multiplies by a line, which is sparse, in thirteen base field multiplications.
    pub(super) fn multiply_by_line(&mut self, line: &Line<P>) {
        let even = times_linear(&self.even, &line.constant, &line.x);
        let odd = [
            self.odd[2].times(&line.y).scaled(-4),
            self.odd[0].times(&line.y),
            self.odd[1].times(&line.y),
        ];
        let whole = times_linear(
            &plus(&self.even, &self.odd),
            &line.constant,
            &line.x.plus(&line.y),
        );
        self.even = plus_times_v(&even, &odd);
        self.odd = without(&whole, &even, &odd);
    }

    pub(super) fn product_of_lanes(&self) -> Fq6 {
        let cubic = |[a, b, c]: &Cubic<P>, lane| Fq3::new(a.lane(lane), b.lane(lane), c.lane(lane));
        (0..P::WIDTH)
            .map(|lane| Fq6::new(cubic(&self.even, lane), cubic(&self.odd, lane)))
            .product()
    }
}
