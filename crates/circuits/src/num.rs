//! A linear combination of a circuit's variables, with its value. Linear operations are free.
//!
//! This stands in for ark-r1cs-std's `FpVar`, whose every operation opens a `tracing` span that
//! holds its operands: an application that logs verbosely would log the witness.

use std::ops::{Add, Mul, Neg, Sub};

use ark_ff::{AdditiveGroup, Field as _};
use ark_relations::gr1cs::{LinearCombination, Variable};
use paxpay_protocol::Field;

#[derive(Clone)]
pub(crate) struct Num {
    pub(crate) value: Field,
    /// The linear combination itself. When the builder records no constraints, variables have none,
    /// so this is `None` for anything but a constant.
    pub(crate) terms: Option<LinearCombination<Field>>,
}

impl Num {
    pub(crate) fn constant(value: impl Into<Field>) -> Self {
        let value = value.into();
        Self {
            value,
            terms: Some(LinearCombination(vec![(value, Variable::One)])),
        }
    }

    /// `Σ factor·term`.
    pub(crate) fn combine<'a>(parts: impl IntoIterator<Item = (Field, &'a Num)>) -> Self {
        let mut sum = Self {
            value: Field::ZERO,
            terms: Some(LinearCombination::zero()),
        };
        for (factor, part) in parts {
            sum.value += if factor == Field::ONE {
                part.value
            } else {
                factor * part.value
            };
            match (&mut sum.terms, &part.terms) {
                (Some(all), Some(terms)) => all.0.extend(
                    terms
                        .0
                        .iter()
                        .map(|(coefficient, variable)| (factor * coefficient, *variable)),
                ),
                _ => sum.terms = None,
            }
        }
        if let Some(terms) = &mut sum.terms {
            terms.compactify();
            terms
                .0
                .retain(|(coefficient, _)| *coefficient != Field::ZERO);
        }
        sum
    }

    pub(crate) fn sum<'a>(parts: impl IntoIterator<Item = &'a Num>) -> Self {
        Self::combine(parts.into_iter().map(|part| (Field::ONE, part)))
    }

    /// The number with these bits, lowest first.
    pub(crate) fn from_bits(bits: &[Num]) -> Self {
        Self::combine(
            std::iter::successors(Some(Field::ONE), |weight| Some(weight.double())).zip(bits),
        )
    }

    /// `1 - self`, which negates a bit.
    pub(crate) fn not(&self) -> Self {
        -self + Field::ONE
    }
}

macro_rules! operator {
    ($trait:ident, $method:ident, $right:ty, |$a:ident, $b:ident| $body:expr) => {
        impl $trait<$right> for &Num {
            type Output = Num;
            fn $method(self, $b: $right) -> Num {
                let $a = self;
                $body
            }
        }

        impl $trait<$right> for Num {
            type Output = Num;
            fn $method(self, other: $right) -> Num {
                (&self).$method(other)
            }
        }
    };
}

operator!(Add, add, &Num, |a, b| Num::sum([a, b]));
operator!(Add, add, Num, |a, b| a + &b);
operator!(Add, add, Field, |a, b| match a.terms {
    Some(_) => a + Num::constant(b),
    None => Num {
        value: a.value + b,
        terms: None
    },
});
operator!(Sub, sub, &Num, |a, b| Num::combine([
    (Field::ONE, a),
    (-Field::ONE, b)
]));
operator!(Sub, sub, Num, |a, b| a - &b);
operator!(Mul, mul, Field, |a, b| Num::combine([(b, a)]));

impl Neg for &Num {
    type Output = Num;
    fn neg(self) -> Num {
        self * -Field::ONE
    }
}
