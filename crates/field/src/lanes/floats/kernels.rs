//! Exact modular arithmetic in floating point.
//!
//! A double holds every integer up to `2^53`. The comments here measure intermediate limbs in
//! *units* of `2^47`, so the arithmetic is exact while every limb stays below 64 units. No value is
//! ever subnormal, and so no instruction's time depends on its operands.

use super::modulus::{Modulus, RADIX};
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

/// Brings a number into the settled form that the parent module defines, and stores it.
///
/// This subtracts the nearest multiple of the modulus, which adds up to one unit to each limb for
/// each modulus subtracted, and then carries. No limb waits for the one below, since a carry is too
/// small to cause another.
macro_rules! settle {
    (|$index:ident| $limb:expr, $modulus:expr, $result:expr, $half:expr) => {{
        let top = {
            let $index = N - 1;
            $limb
        };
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

/// The product of two numbers of eight limbs. With `SQUARE` the two must be equal, and 28 of the 64
/// products are spared.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn product_of_eights<const SQUARE: bool>(a: &[Four; 8], b: &[Four; 8]) -> [Four; 16] {
    let (mut limbs, mut columns) = ([a[0]; 16], [Column::empty(); 4]);
    unrolled!(group < 4, {
        // Four columns at a time, so that no instruction waits for the one before it.
        let (first, below) = (4 * group, columns[3]);
        columns = [Column::empty(); 4];
        unrolled!(row < 8, {
            unrolled!(offset < 4, {
                match (first + offset).wrapping_sub(row) {
                    other @ 0..8 if !SQUARE || other == row => columns[offset].add_product(a[row], b[other]),
                    other @ 0..8 if other > row => columns[offset].add_product(a[row].plus(a[row]), b[other]),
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
fn product_of_sixteens<const SQUARE: bool>(a: &[[Four; 8]; 2], b: &[[Four; 8]; 2]) -> [Four; 32] {
    let difference = |[low, high]: &[[Four; 8]; 2]| {
        let mut difference = *low;
        unrolled!(index < 8, {
            difference[index] = low[index].minus(high[index])
        });
        difference
    };
    let of_differences = product_of_eights::<SQUARE>(&difference(a), &difference(b));
    let low = product_of_eights::<SQUARE>(&a[0], &b[0]);
    let high = product_of_eights::<SQUARE>(&a[1], &b[1]);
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

/// Four columns of the sum of all factors but the last, each times its row of `worth`.
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn four_columns<const N: usize>(factors: &[Four; N], worth: &[[f64; 4]; N]) -> [Column; 4] {
    let mut columns = [Column::empty(); 4];
    unrolled!(row < N - 1, {
        unrolled!(offset < 4, {
            columns[offset].add_product(factors[row], Four::splat(worth[row][offset]));
        }, 0 1 2 3);
    });
    columns
}

/// Divides the `2N` limbs of a product by `2^(48N)`, modulo the modulus.
///
/// Montgomery's method clears one limb after another, each waiting for the last. Here all but one
/// of the low limbs are instead multiplied by their value after the division, from the table
/// `worth`, and only the last is cleared by Montgomery's method. That adds at most 24 units to a
/// limb, and leaves a number below five moduli.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn reduce<const N: usize>(wide: &[Four], modulus: &Modulus<N>, result: &mut Blank<N>, half: usize) {
    let (mut factors, mut carry_in) = ([wide[0]; N], Four::splat(-0.0));
    unrolled!(index < N - 1, {
        let (rest, carry) = wide[index].split();
        (factors[index], carry_in) = (rest.plus(carry_in), carry);
    });
    let empty = Column::empty();
    let lowest = wide[N - 1].plus(carry_in);

    let first = four_columns(&factors, &modulus.worth[0]);
    let mut multiple = empty;
    multiple.add_product(
        first[0].limb(&empty).plus(lowest).split().0,
        Four::splat(modulus.minus_inverse),
    );
    let multiple = multiple.limb(&empty);
    let second = four_columns(&factors, &modulus.worth[1]);
    let groups = if N == 8 {
        [&first, &second, &first, &second]
    } else {
        [
            &first,
            &second,
            &four_columns(&factors, &modulus.worth[2]),
            &four_columns(&factors, &modulus.worth[3]),
        ]
    };

    let (mut limbs, mut below) = ([lowest; N], first[0]);
    below.add_product(multiple, Four::splat(modulus.limbs[0]));
    let cleared = below.limb(&empty).plus(lowest);
    unrolled!(index < N - 1, {
        let mut column = groups[(index + 1) / 4][(index + 1) % 4];
        column.add_product(multiple, Four::splat(modulus.limbs[index + 1]));
        (limbs[index], below) = (column.limb(&below).plus(wide[N + index]), column);
    });
    limbs[N - 1] = empty.limb(&below).plus(wide[2 * N - 1]);
    limbs[0] = cleared.mul_add(Four::splat(1.0 / RADIX), limbs[0]);
    settle!(|index| limbs[index], modulus, result, half);
}

#[inline(never)]
#[target_feature(enable = "avx2,fma")]
pub(super) fn multiply<const N: usize, const SQUARE: bool>(
    a: &[Row; N],
    b: &[Row; N],
    modulus: &Modulus<N>,
    result: &mut Blank<N>,
) {
    for half in 0..2 {
        let eights = |rows: &[Row; N]| {
            let mut eights = [[Four::splat(0.0); 8]; 2];
            unrolled!(index < N, {
                eights[index / 8][index % 8] = Four::load(&rows[index], half)
            });
            eights
        };
        let a = &eights(a);
        let b = if SQUARE { a } else { &eights(b) };
        if N == 8 {
            reduce(
                &product_of_eights::<SQUARE>(&a[0], &b[0]),
                modulus,
                result,
                half,
            );
        } else {
            reduce(&product_of_sixteens::<SQUARE>(a, b), modulus, result, half);
        }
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
        settle!(|index| limb(index), modulus, result, half);
    }
}
