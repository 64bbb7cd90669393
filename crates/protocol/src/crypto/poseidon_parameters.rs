//! The sizes and the constants of Poseidon's permutation. `docs/protocol.md` derives them.

use std::array::from_fn;
use std::sync::LazyLock;

use ark_crypto_primitives::sponge::poseidon::find_poseidon_ark_and_mds;
use ark_ff::PrimeField;

use crate::Field;

/// The number of elements in the state. The first is the capacity, which no input or output
/// touches.
pub const WIDTH: usize = 5;
/// The number of elements that one permutation takes in, or gives out.
pub const RATE: usize = WIDTH - 1;
pub(super) const FULL_ROUNDS: usize = 8;
pub(super) const PARTIAL_ROUNDS: usize = 60;
/// How many of the Grain generator's matrices are skipped, because they fail the hash's test
/// against invariant subspaces.
const SKIPPED_MATRICES: u64 = 3;

/// The constants of the permutation.
pub struct Parameters {
    /// For each round, the constants that are added to the state before the fifth powers are taken.
    pub round_constants: Vec<[Field; WIDTH]>,
    /// The matrix that mixes the state at the end of each round.
    pub matrix: [[Field; WIDTH]; WIDTH],
}

/// The constants, from the Grain generator of the Poseidon paper.
pub fn parameters() -> &'static Parameters {
    static PARAMETERS: LazyLock<Parameters> = LazyLock::new(|| {
        let (round_constants, matrix) = find_poseidon_ark_and_mds::<Field>(
            Field::MODULUS_BIT_SIZE.into(),
            RATE,
            FULL_ROUNDS as u64,
            PARTIAL_ROUNDS as u64,
            SKIPPED_MATRICES,
        );
        let row = |row: &Vec<Field>| from_fn(|column| row[column]);
        Parameters {
            round_constants: round_constants.iter().map(row).collect(),
            matrix: from_fn(|place| row(&matrix[place])),
        }
    });
    &PARAMETERS
}

/// Whether a round takes the fifth power of the first element alone.
pub fn is_partial(round: usize) -> bool {
    (FULL_ROUNDS / 2..FULL_ROUNDS / 2 + PARTIAL_ROUNDS).contains(&round)
}
