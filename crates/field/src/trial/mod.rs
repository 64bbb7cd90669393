//! The trial, a self-test that a kernel must pass before a process computes with it.
//!
//! A validator stores what it signs and gives the same answer ever after, so a processor, an
//! emulator or a compiler that gets a kernel wrong must be found out before the first signature.
//! The trial is short, because every process runs it. The crate's tests make the same comparisons
//! at length.

#[cfg(test)]
mod tests;

use std::array::from_fn;
use std::panic::{UnwindSafe, catch_unwind};

use ark_bw6_761::Fq as Stock761;
use ark_ff::{AdditiveGroup, BigInt, Field, Fp, MontBackend, MontConfig, PrimeField, Zero};

use crate::{LaneSet, Pack};

type Element<C, const WORDS: usize> = Fp<MontBackend<C, WORDS>, WORDS>;

const SAMPLES: usize = 32;
/// Signing picks from a table with this many entries. The trial has one round for each of them.
const ENTRIES: usize = 16;

/// Test inputs: elements whose limbs stress the carries of one kernel or another, and some with no
/// pattern.
fn samples<C: MontConfig<WORDS>, const WORDS: usize>() -> [Element<C, WORDS>; SAMPLES] {
    let with_bits = |is_set: fn(usize) -> bool| {
        let mut words = [0; WORDS];
        for bit in 0..Element::<C, WORDS>::MODULUS_BIT_SIZE as usize - 1 {
            words[bit / 64] |= u64::from(is_set(bit)) << (bit % 64);
        }
        Fp::new_unchecked(BigInt(words))
    };
    let extremes = [
        Fp::ZERO,
        Fp::ONE,
        Fp::new_unchecked(BigInt::one()),
        Fp::new_unchecked(Element::<C, WORDS>::MODULUS_MINUS_ONE_DIV_TWO),
        with_bits(|_| true),
        with_bits(|bit| bit % 48 == 47),
        with_bits(|bit| bit % 48 != 47),
        with_bits(|bit| bit / 52 % 2 == 0),
    ];
    let mut irregular = extremes[4];
    from_fn(|index| match index % 4 {
        0 => extremes[index / 4],
        1 => -extremes[index / 4],
        _ => {
            irregular = irregular.square() + Element::<C, WORDS>::ONE;
            irregular
        }
    })
}

/// Runs a trial. A faulty kernel can give limbs that overflow later code, so a panic is a failure.
pub(crate) fn passes(trial: impl FnOnce() -> bool + UnwindSafe) -> bool {
    catch_unwind(trial).unwrap_or(false)
}

/// Whether `arithmetic` gives stock arkworks' product, square, sum and difference, in that order.
pub(crate) fn elements_agree(arithmetic: impl Fn(Stock761, Stock761) -> [Stock761; 4]) -> bool {
    let values: [Stock761; SAMPLES] = samples();
    (0..SAMPLES).all(|index| {
        [0, 1, 7].into_iter().all(|distance| {
            let (a, b) = (values[index], values[(index + distance) % SAMPLES]);
            arithmetic(a, b) == [a * b, a.square(), a + b, a - b]
        })
    })
}

/// Applies each arithmetic operation, and combinations of every length that our formulas have.
fn operations<P: Pack>(x: &P, y: &P, signs: LaneSet) -> [P; 11] {
    let (product, square) = (x.times(y), x.squared());
    let (mut difference, mut in_place) = (*x, *x);
    difference.set_difference(x, signs, y);
    in_place.set_product(&difference, y);
    [
        product,
        square,
        in_place,
        x.plus(y),
        // This is a zero in whatever limbs the kernel gives it, which `zeros` must recognise.
        product.minus(&y.times(x)),
        x.scaled(-30),
        P::combination([(3, &product), (-25, &square), (2, y)]),
        P::combination([(1, x), (4, y), (21, &product), (-4, &square)]),
        y.negated_in(signs),
        P::sum_of_products([[x, y], [&square, y]]),
        P::sum_of_products([[x, x], [y, &product], [y, y]]),
    ]
}

/// Whether every way to read the pack gives `expected`.
fn holds<P: Pack>(pack: &P, expected: impl Fn(usize) -> P::Element) -> bool {
    let mut places = [P::Stored::default(); LaneSet::BITS as usize];
    pack.scatter(&mut places);
    let zeros = pack.zeros();
    (0..P::WIDTH).all(|lane| {
        let element = expected(lane);
        pack.lane(lane) == element
            && P::restore(&places[lane]) == element
            && (zeros >> lane & 1 == 1) == element.is_zero()
    })
}

/// Whether every operation of a pack gives, in each lane, what single elements give. Single
/// elements can be trusted: the smaller field uses arkworks' own code, and the larger has passed
/// [`elements_agree`].
pub(crate) fn pack_agrees<P, C, const WORDS: usize>() -> bool
where
    P: Pack<Element = Element<C, WORDS>>,
    C: MontConfig<WORDS>,
{
    let values = samples::<C, WORDS>();
    let value = |entry: usize, lane: usize| values[(entry + 5 * lane) % SAMPLES];
    let table: [P; ENTRIES] = from_fn(|entry| P::from_fn(|lane| value(entry, lane)));

    let round = |entry: usize| {
        let other = (3 * entry + 1) % ENTRIES;
        let signs = (entry as LaneSet).wrapping_mul(0x5b);
        let picked = P::pick(table.each_ref(), entry as u8);
        let expected: Vec<_> = (0..P::WIDTH)
            .map(|lane| operations(&value(entry, lane), &value(other, lane), signs >> lane))
            .collect();
        let results = operations(&picked, &table[other], signs);
        holds(&picked, |lane| value(entry, lane))
            && (results.iter().enumerate())
                .all(|(place, result)| holds(result, |lane| expected[lane][place]))
    };

    // `scatter` has a separate code path for fewer places than lanes, so that is tested too.
    let mut lone_place = [P::Stored::default()];
    table[2].scatter(&mut lone_place);
    let one_unless_zero = |lane| Fp::from(!value(0, lane).is_zero());
    (0..ENTRIES).all(round)
        && P::restore(&lone_place[0]) == value(2, 0)
        && holds(&P::splat(&values[2]), |_| values[2])
        && holds(&table[0].inverted().times(&table[0]), one_unless_zero)
}
