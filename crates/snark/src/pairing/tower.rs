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

    /// Squares an element whose norm is one, as is every value after the easy part of the final
    /// exponentiation. Granger and Scott's formulas do it with three squares over `w³`.
    pub(super) fn square_cyclotomic(&mut self) {
        let ([c0, c2, c4], [c1, c3, c5]) = (&self.even, &self.odd);
        // The square of `a + b·w³` is `a² - 4b² + 2ab·w³`.
        let square = |a, b| {
            let [sum, difference] = [2, -2].map(|factor| P::combination([(1, a), (factor, b)]));
            [sum.times(&difference), P::times(a, b)]
        };
        let [first, second, third] = [square(c0, c3), square(c1, c4), square(c2, c5)];
        let even = |part, old| P::combination([(3, part), (-2, old)]);
        let odd = |factor, part, old| P::combination([(factor, part), (2, old)]);
        *self = Self {
            even: [
                even(&first[0], c0),
                even(&second[0], c2),
                even(&third[0], c4),
            ],
            odd: [
                odd(-24, &third[1], c1),
                odd(6, &first[1], c3),
                odd(6, &second[1], c5),
            ],
        };
    }

    /// Multiplies by a line, which is sparse.
    pub(super) fn multiply_by_line(&mut self, line: &Line<P>) {
        if P::WIDTH == 1 {
            return self.multiply_by_line_in_thirteen(line);
        }
        // In lanes, eighteen products with six reductions cost less than thirteen of each.
        let ([c0, c2, c4], [c1, c3, c5]) = (&self.even, &self.odd);
        let Line { constant, x, y } = line;
        let (wrapped_x, wrapped_y) = (&x.scaled(-4), &y.scaled(-4));
        let sum = |own, with_x, with_y| P::sum_of_products([[own, constant], with_x, with_y]);
        *self = Self {
            even: [
                sum(c0, [c4, wrapped_x], [c3, wrapped_y]),
                sum(c2, [c0, x], [c5, wrapped_y]),
                sum(c4, [c2, x], [c1, y]),
            ],
            odd: [
                sum(c1, [c5, wrapped_x], [c4, wrapped_y]),
                sum(c3, [c1, x], [c0, y]),
                sum(c5, [c3, x], [c2, y]),
            ],
        };
    }

    fn multiply_by_line_in_thirteen(&mut self, line: &Line<P>) {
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

    pub(super) fn from_fn(value: impl Fn(usize) -> Fq6) -> Self {
        let cubic = |half: fn(Fq6) -> Fq3| {
            let coefficients = |lane| {
                let Fq3 { c0, c1, c2 } = half(value(lane));
                [c0, c1, c2]
            };
            [0, 1, 2].map(|index| P::from_fn(|lane| coefficients(lane)[index]))
        };
        Self {
            even: cubic(|value| value.c0),
            odd: cubic(|value| value.c1),
        }
    }

    pub(super) fn lanes(&self) -> impl Iterator<Item = Fq6> {
        let cubic = |[a, b, c]: &Cubic<P>, lane| Fq3::new(a.lane(lane), b.lane(lane), c.lane(lane));
        (0..P::WIDTH).map(move |lane| Fq6::new(cubic(&self.even, lane), cubic(&self.odd, lane)))
    }
}
