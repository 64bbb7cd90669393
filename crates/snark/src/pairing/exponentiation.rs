//! The final exponentiation, which turns a value of the Miller function into one of the pairing.

use ark_ec::bw6::BW6Config;
use ark_ff::{BitIteratorBE, Field};
use paxpay_field::{Fq761, Pack};

use super::tower::Sextic;
use crate::curve::{Bw6, Fq6};

/// The curve's parameter.
const U: u64 = Bw6::X.0[0];

/// `value` to the power `(q³ - 1)(q + 1)`, which has norm one. Zero stays zero.
fn easy_part(value: &Fq6) -> Fq6 {
    let ratio = Fq6::new(value.c0, -value.c1) * value.inverse().unwrap_or_default();
    ratio.frobenius_map(1) * ratio
}

/// A positive power of an element whose norm is one.
fn power<P: Pack<Element = Fq761>>(base: &Sextic<P>, exponent: u64) -> Sextic<P> {
    let mut power = *base;
    for bit in BitIteratorBE::without_leading_zeros([exponent]).skip(1) {
        power.square_cyclotomic();
        if bit {
            power.multiply(base);
        }
    }
    power
}

fn product<P: Pack<Element = Fq761>>(first: Sextic<P>, others: &[&Sextic<P>]) -> Sextic<P> {
    let mut product = first;
    others.iter().for_each(|other| product.multiply(other));
    product
}

/// Raises as many values as a pack has lanes, or fewer, to `u + 1` times the pairing's final
/// exponent. Zero stays zero, which is no pairing's value and so fails every comparison.
///
/// The hard part follows algorithm 4.4 of El Housni's thesis, and keeps its letters. A conjugate is
/// an inverse there.
pub(super) fn final_exponentiation<P: Pack<Element = Fq761>>(values: &[Fq6]) -> Vec<Fq6> {
    let easy: Vec<_> = values.iter().map(easy_part).collect();
    let raised: Vec<_> = easy.iter().map(|value| value.frobenius_map(1)).collect();
    let [m, m_to_q] =
        [easy, raised].map(|values| Sextic::<P>::from_fn(|lane| values[lane % values.len()]));

    let a = product(power(&power(&m, U - 1), U - 1), &[&m_to_q]);
    let b = product(power(&a, U + 1), &[&m.conjugate()]);
    let c = power(&b, (U - 1) / 3);
    let d = power(&c, U - 1);
    let e = product(power(&power(&d, U - 1), U - 1), &[&d]);
    let f = product(d.conjugate(), &[&b]);
    let g = product(power(&e, U + 1), &[&f]);
    let h = product(g, &[&c]);
    let i = product(
        power(&product(d.conjugate(), &[&g]), U + 1),
        &[&f.conjugate()],
    );
    let (trace, y) = (Bw6::H_T.unsigned_abs(), Bw6::H_Y.unsigned_abs());
    let j = product(power(&h, (trace + y) / 2), &[&e]);
    let last = power(&i, (trace * trace + 3 * y * y) / 4);
    let result = product(power(&product(a, &[&j]), 3), &[&b, &last]);
    result.lanes().take(values.len()).collect()
}

#[cfg(test)]
mod tests {
    use ark_ec::pairing::MillerLoopOutput;
    use ark_ff::{AdditiveGroup, UniformRand};
    use paxpay_field::with_best_pack;
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn agrees_with_stock_arkworks_in_lanes_and_alone() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut values = vec![Fq6::ZERO, Fq6::ONE, -Fq6::ONE];
        values.resize_with(7, || Fq6::rand(rng));
        let stock = |value: &Fq6| {
            let output =
                (*value != Fq6::ZERO).then(|| Bw6::final_exponentiation(MillerLoopOutput(*value)));
            output.flatten().map_or(Fq6::ZERO, |output| output.0)
        };
        for count in [1, 8] {
            with_best_pack!(P: Fq761, count => for values in values.chunks(P::WIDTH) {
                assert_eq!(final_exponentiation::<P>(values), Vec::from_iter(values.iter().map(stock)));
            });
        }
    }
}
