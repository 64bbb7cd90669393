//! Exact modular arithmetic in floating point.
//!
//! A double holds every integer up to `2^53`. The comments here measure intermediate limbs in
//! *units* of `2^47`, so the arithmetic is exact while every limb stays below 64 units. No value is
//! ever subnormal, and so no instruction's time depends on its operands.

use super::modulus::{Modulus, Strip};
use super::vector::RADIX;
use super::vector::{Column, Four};
use crate::lanes::{Blank, Row};

/// Repeats the body for each index below the bound, as an unrolled loop. The compiler will not
/// unroll loops this long, and then their values do not stay in registers.
macro_rules! unrolled {
    ($index:ident < $bound:expr, $body:block) => {
        unrolled!($index < $bound, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($index:ident < $bound:expr, $body:block, $($value:literal)*) => {
        $(if const { $value < $bound } {
            let $index: usize = std::convert::identity($value);
            $body
        })*
    };
}

/// Brings a number into the settled form that the parent module defines, and stores it. The number
/// is given as its highest limb, and an expression for each of the others in ascending order.
///
/// This subtracts the nearest multiple of the modulus, which adds up to one unit to each limb for
/// each modulus subtracted, and then carries. No limb waits for the one below, since a carry is too
/// small to cause another.
macro_rules! settle {
    ($top:expr, |$index:ident| $limb:expr, $modulus:expr, $result:expr, $half:expr) => {{
        let top = $top;
        let minus_quotient = top.rounded(-$modulus.reciprocal_of_top);
        let reduced =
            |index: usize, limb| minus_quotient.mul_add(Four::splat($modulus.limbs[index]), limb);
        let mut carry_in = Four::splat(-0.0);
        unrolled!($index < N - 1, {
            let (rest, carry) = reduced($index, $limb).split();
            rest.plus(carry_in).store(&mut $result[$index], $half);
            carry_in = carry;
        });
        reduced(N - 1, top)
            .plus(carry_in)
            .store(&mut $result[N - 1], $half);
    }};
}

/// Eight limbs, each with both halves of the lanes.
type Eight = [[Four; 2]; 8];

/// The limbs of a number, in groups of eight.
#[inline]
fn eights<const N: usize>(rows: &[Row; N]) -> &[Eight] {
    Four::pairs(rows).as_chunks().0
}

/// The product of two numbers of eight limbs, in one half of the lanes. With `SQUARE` the two must be equal, and 28 of the 64
/// products are spared.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn product_of_eights<const SQUARE: bool>(a: &Eight, b: &Eight, half: usize) -> [Four; 16] {
    let (a, b) = (
        |index: usize| a[index][half % 2],
        |index: usize| b[index][half % 2],
    );
    let (mut limbs, mut columns) = ([a(0); 16], [Column::empty(); 4]);
    unrolled!(group < 4, {
        // Four columns at a time, so that no instruction waits for the one before it.
        let (first, below) = (4 * group, columns[3]);
        columns = [Column::empty(); 4];
        unrolled!(row < 8, {
            unrolled!(offset < 4, {
                match (first + offset).wrapping_sub(row) {
                    other @ 0..8 if !SQUARE || other == row => columns[offset].add_product(a(row), b(other)),
                    other @ 0..8 if other > row => columns[offset].add_product(a(row).plus(a(row)), b(other)),
                    _ => {}
                }
            }, 0 1 2 3);
        }, 0 1 2 3 4 5 6 7);
        limbs[first] = columns[0].limb(&below);
        for offset in 1..4 {
            limbs[first + offset] = columns[offset].limb(&columns[offset - 1]);
        }
    }, 0 1 2 3);
    limbs
}

/// The product of two numbers of sixteen limbs, by Karatsuba's three products of eight.
///
/// A difference of two limbs has up to two units, so a product of differences is four times as
/// large as a product of limbs. But the highest limb is small, and no column exceeds 29 products'
/// worth. A limb of the result has at most 24 units from the columns' low halves and 8 from their
/// high halves, and intermediate values have at most 47.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn product_of_sixteens<const SQUARE: bool>(a: &[Eight], b: &[Eight], half: usize) -> [Four; 32] {
    let difference = |number: &[Eight]| -> Eight {
        let (low, high) = (&number[0], &number[1]);
        std::array::from_fn(|index| [low[index][half % 2].minus(high[index][half % 2]); 2])
    };
    let (of_a, of_b) = (&difference(a), &difference(b));
    let low = product_of_eights::<SQUARE>(&a[0], &b[0], half);
    let high = product_of_eights::<SQUARE>(&a[1], &b[1], half);
    let of_differences = product_of_eights::<SQUARE>(of_a, of_b, 0);
    let mut limbs = [low[0]; 32];
    unrolled!(index < 8, {
        let shared = low[8 + index].plus(high[index]);
        limbs[index] = low[index];
        limbs[8 + index] = shared.plus(low[index]).minus(of_differences[index]);
        limbs[16 + index] = shared
            .plus(high[8 + index])
            .minus(of_differences[8 + index]);
        limbs[24 + index] = high[8 + index];
    });
    limbs
}

/// Four columns of the sum of all factors but the last, each times its row of `strip`.
///
/// Winograd's identity `x·v + y·w = (x + w)(y + v) - x·y - v·w` takes two rows with one product. The
/// sum of the terms `-x·y` is the same for all columns, and is given as `start`. The sum of the terms
/// `v·w` is a constant.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn four_columns<const N: usize>(
    factors: &[Four; N],
    start: &Column,
    strip: &Strip<N>,
) -> [Column; 4] {
    let (mut columns, rows) = ([*start; 4], &strip.rows);
    unrolled!(offset < 4, {
        columns[offset] = start.less(&strip.paired[offset]);
        columns[offset].add_product(factors[N - 2], rows[N - 2][offset]);
    }, 0 1 2 3);
    unrolled!(pair < N / 2 - 1, {
        let (even, odd) = (2 * pair, 2 * pair + 1);
        unrolled!(offset < 4, {
            let crossed = [&rows[odd][offset], &rows[even][offset]];
            columns[offset].add_product_of_sums([factors[even], factors[odd]], crossed);
        }, 0 1 2 3);
    }, 0 1 2 3 4 5 6);
    columns
}

/// The low limbs of a product, as [`reduce`] takes them.
struct LowLimbs<const N: usize> {
    /// All but the last, each carried down to little more than one unit.
    factors: [Four; N],
    last: Four,
    /// What [`four_columns`] starts from.
    start: Column,
}

/// The first step of a reduction. It is a long chain of instructions that wait for each other, so
/// callers put other work between it and the rest.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn low_limbs<const N: usize>(wide: &[Four]) -> LowLimbs<N> {
    let (mut factors, mut carry_in) = ([wide[0]; N], Four::splat(-0.0));
    unrolled!(index < N - 1, {
        let (rest, carry) = wide[index].split();
        (factors[index], carry_in) = (rest.plus(carry_in), carry);
    });
    let mut start = Column::empty();
    unrolled!(pair < N / 2 - 1, {
        start.add_product(Four::splat(0.0).minus(factors[2 * pair]), factors[2 * pair + 1]);
    }, 0 1 2 3 4 5 6);
    LowLimbs {
        factors,
        last: wide[N - 1].plus(carry_in),
        start: start.tidied(),
    }
}

/// Reduces the product that `$product` gives for each half of the lanes. The halves take turns, so
/// that one has work ready while the other waits.
macro_rules! reduce_halves {
    (|$half:ident| $product:expr, $modulus:expr, $result:expr) => {{
        let $half = 0;
        let first = &$product;
        let low_of_first = &low_limbs(first);
        let $half = 1;
        let second = &$product;
        let low_of_second = &low_limbs(second);
        reduce(first, low_of_first, $modulus, $result, 0);
        reduce(second, low_of_second, $modulus, $result, 1);
    }};
}

/// Divides the `2N` limbs of a product by `2^(48N)`, modulo the modulus.
///
/// Montgomery's method clears one limb after another, each waiting for the last. Here all but one
/// of the low limbs are instead multiplied by their value after the division, from the table
/// `worth`, and only the last is cleared by Montgomery's method. That adds at most 19 units to a
/// limb, and leaves a number below five moduli.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn reduce<const N: usize>(
    wide: &[Four],
    low: &LowLimbs<N>,
    modulus: &Modulus<N>,
    result: &mut Blank<N>,
    half: usize,
) {
    let (empty, lowest) = (Column::empty(), low.last);
    // The lowest and highest columns come first, since all that follows waits for them.
    let group = |strip: usize| four_columns(&low.factors, &low.start, &modulus.worth[strip]);
    let (first, last) = (&group(0), &group(N / 4 - 1));
    let mut multiple = empty;
    multiple.add_product(
        first[0].limb(&empty).plus(lowest).split().0,
        Four::splat(modulus.minus_inverse),
    );
    let multiple = multiple.limb(&empty);
    let with_multiple = |mut column: Column, index: usize| {
        column.add_product(multiple, Four::splat(modulus.limbs[index]));
        column
    };
    let top = empty
        .limb(&with_multiple(last[3], N - 1))
        .plus(wide[2 * N - 1]);
    let groups = if N == 8 {
        [first, last, first, last]
    } else {
        [first, &group(1), &group(2), last]
    };

    let mut below = with_multiple(first[0], 0);
    let cleared = below.limb(&empty).plus(lowest);
    settle!(
        top,
        |index| {
            let column = with_multiple(groups[(index + 1) / 4][(index + 1) % 4], index + 1);
            let limb = column
                .limb(&std::mem::replace(&mut below, column))
                .plus(wide[N + index]);
            match index {
                0 => cleared.mul_add(Four::splat(1.0 / RADIX), limb),
                _ => limb,
            }
        },
        modulus,
        result,
        half
    );
}

#[inline(never)]
#[target_feature(enable = "avx2,fma")]
pub(super) fn multiply<const N: usize, const SQUARE: bool>(
    a: &[Row; N],
    b: &[Row; N],
    modulus: &Modulus<N>,
    result: &mut Blank<N>,
) {
    if N == 8 {
        reduce_halves!(
            |half| product_of_eights::<SQUARE>(&eights(a)[0], &eights(b)[0], half),
            modulus,
            result
        );
    } else {
        reduce_halves!(
            |half| product_of_sixteens::<SQUARE>(eights(a), eights(b), half),
            modulus,
            result
        );
    }
}

/// The sum of up to three products of eights. Each has limbs of at most 12 units, so they can simply
/// be added.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn sum_of_eights<const N: usize>(terms: &[[&[Row; N]; 2]], half: usize) -> [Four; 16] {
    let [a, b] = terms[0];
    let mut sum = product_of_eights::<false>(&eights(a)[0], &eights(b)[0], half);
    for [a, b] in &terms[1..] {
        let next = product_of_eights::<false>(&eights(a)[0], &eights(b)[0], half);
        unrolled!(index < 16, { sum[index] = sum[index].plus(next[index]) });
    }
    sum
}

/// The sum of products of sixteens. Each has limbs of up to 32 units, so the sum so far is carried
/// down to little more than one unit before the next is added.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn sum_of_sixteens<const N: usize>(terms: &[[&[Row; N]; 2]], half: usize) -> [Four; 32] {
    let [a, b] = terms[0];
    let mut sum = product_of_sixteens::<false>(eights(a), eights(b), half);
    for [a, b] in &terms[1..] {
        let next = product_of_sixteens::<false>(eights(a), eights(b), half);
        let mut carry_in = Four::splat(-0.0);
        for index in 0..31 {
            let (rest, carry) = sum[index].split();
            (sum[index], carry_in) = (rest.plus(carry_in).plus(next[index]), carry);
        }
        sum[31] = sum[31].plus(carry_in).plus(next[31]);
    }
    sum
}

/// Adds up two or three products, and reduces them once.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
pub(super) fn sum_products<const N: usize>(
    terms: &[[&[Row; N]; 2]],
    modulus: &Modulus<N>,
    result: &mut Blank<N>,
) {
    if N == 8 {
        reduce_halves!(|half| sum_of_eights(terms, half), modulus, result);
    } else {
        reduce_halves!(|half| sum_of_sixteens(terms, half), modulus, result);
    }
}

#[inline(never)]
#[target_feature(enable = "avx2,fma")]
pub(super) fn mix<const N: usize, const TERMS: usize>(
    terms: &[(Row, &[Row; N]); TERMS],
    modulus: &Modulus<N>,
    result: &mut Blank<N>,
) {
    for half in 0..2 {
        let limb = |index: usize| {
            let mut sum = Four::splat(-0.0);
            for (factors, rows) in terms {
                sum = Four::load(factors, half).mul_add(Four::load(&rows[index], half), sum);
            }
            sum
        };
        settle!(limb(N - 1), |index| limb(index), modulus, result, half);
    }
}
