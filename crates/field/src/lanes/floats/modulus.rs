//! The constants that the floating-point kernels need for a field, and conversion between the
//! field's elements and limbs.

use ark_ff::{BigInt, BigInteger, Field, Fp, MontBackend, MontConfig, PrimeField};

use super::vector::{BITS, Four};

type Element<C, const WORDS: usize> = Fp<MontBackend<C, WORDS>, WORDS>;

/// A field's constants, in limbs. `N` limbs are exactly as long as arkworks' words for that field,
/// so an element has the same Montgomery form in both.
pub(super) struct Modulus<const N: usize> {
    pub(super) limbs: [f64; N],
    /// What each low limb of a product is worth after Montgomery reduction. Row `i` is
    /// `2^(48(i + 1 - N))` modulo `p`, with an absolute value of at most `p/2`. The table is cut
    /// into strips of four columns.
    pub(super) worth: Box<[Strip<N>; 4]>,
    /// `-1/p` modulo `2^48`.
    pub(super) minus_inverse: f64,
    pub(super) reciprocal_of_top: f64,
}

/// Four columns of [`Modulus::worth`]. Each constant fills a register, so that an instruction can take
/// it straight from memory.
pub(super) struct Strip<const N: usize> {
    pub(super) rows: [[Four; 4]; N],
    /// For each column, the sum of the products of rows 0 and 1, 2 and 3, and so on, short of the
    /// last two rows. It is held as a multiple of `2^48` and a rest.
    pub(super) paired: [[Four; 2]; 4],
}

impl<const N: usize> Strip<N> {
    fn new(rows: [[f64; 4]; N]) -> Self {
        let paired = |column: usize| {
            let pairs = rows[..N - 2].as_chunks().0.iter();
            let sum: i128 = pairs
                .map(|[even, odd]| even[column] as i128 * odd[column] as i128)
                .sum();
            let rest = centred(sum as u64);
            [(sum - i128::from(rest)) as f64, rest as f64].map(Four::constant)
        };
        Self {
            rows: rows.map(|row| row.map(Four::constant)),
            paired: std::array::from_fn(paired),
        }
    }
}

/// The lowest 48 bits, as a signed number.
fn centred(word: u64) -> i64 {
    ((word << (64 - BITS)) as i64) >> (64 - BITS)
}

/// Cuts a number into signed limbs, each with an absolute value of at most `2^47`.
pub(super) fn to_limbs<const WORDS: usize, const N: usize>(number: &BigInt<WORDS>) -> [f64; N] {
    let (mut limbs, mut carry) = ([0.0; N], 0);
    let word_triples = number.0.as_chunks::<3>().0;
    for ([a, b, c], limbs) in word_triples.iter().zip(limbs.as_chunks_mut::<4>().0) {
        for (limb, bits) in
            limbs
                .iter_mut()
                .zip([*a, a >> 48 | b << 16, b >> 32 | c << 32, c >> 16])
        {
            let piece = (bits & ((1 << BITS) - 1)) + carry;
            *limb = centred(piece) as f64;
            carry = (piece + (1 << (BITS - 1))) >> BITS;
        }
    }
    limbs
}

/// The element that settled limbs stand for. Nothing here branches on their value.
pub(super) fn from_limbs<C: MontConfig<WORDS>, const WORDS: usize, const N: usize>(
    limbs: &[f64; N],
) -> Element<C, WORDS> {
    let (mut words, mut carry) = ([0; WORDS], 0);
    for (limbs, words) in limbs
        .as_chunks::<4>()
        .0
        .iter()
        .zip(words.as_chunks_mut::<3>().0)
    {
        let [a, b, c, d] = limbs.map(|limb| {
            let sum = limb as i64 + carry;
            carry = sum >> BITS;
            sum as u64 & ((1 << BITS) - 1)
        });
        *words = [a | b << 48, b >> 16 | c << 32, c >> 32 | d << 16];
    }
    // The last carry is all ones if the number is negative.
    let mut number = BigInt(words);
    number.add_with_carry(&BigInt(C::MODULUS.0.map(|word| word & carry as u64)));
    Fp::new_unchecked(number)
}

impl<const N: usize> Modulus<N> {
    pub(super) fn of<C: MontConfig<WORDS>, const WORDS: usize>() -> Self {
        const { assert!(48 * N == 64 * WORDS) }
        let over_radix = Element::<C, WORDS>::from(1u64 << BITS)
            .inverse()
            .unwrap_or_default();
        let rows: [[f64; N]; N] = std::array::from_fn(|row| {
            let worth = over_radix.pow([(N - 1 - row) as u64]);
            let (positive, negative) = (worth.into_bigint(), (-worth).into_bigint());
            if positive < negative {
                to_limbs(&positive)
            } else {
                to_limbs::<WORDS, N>(&negative).map(|limb| -limb)
            }
        });
        let limbs: [f64; N] = to_limbs(&C::MODULUS);
        Self {
            limbs,
            // The smaller field has two strips, and repeats them.
            worth: Box::new(std::array::from_fn(|strip| {
                Strip::new(rows.map(|row| row.as_chunks().0[strip % (N / 4)]))
            })),
            minus_inverse: centred(C::INV) as f64,
            reciprocal_of_top: 1.0 / limbs[N - 1],
        }
    }
}
