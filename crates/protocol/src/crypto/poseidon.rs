//! The Poseidon hash over BW6-761's scalar field.
//!
//! Poseidon takes a sixth of MiMC's constraints, so relations from 2 on use it for every hash that
//! they need not share with relation 1.

use std::array::from_fn;

use ark_ff::{AdditiveGroup, PrimeField};
use paxpay_field::{Pack, with_best_pack};
use zeroize::Zeroizing;

pub use super::poseidon_parameters::{Parameters, RATE, WIDTH, is_partial, parameters};
use super::poseidon_plan::Plan;
use crate::Field;

fn permute(state: &mut [Field; WIDTH]) {
    Plan::get().permute(state);
}

fn hash_in_lanes<P: Pack<Element = Field>>(
    capacity: Field,
    blocks: &[[Field; RATE]],
) -> Vec<Field> {
    let plan = Plan::get().in_lanes::<P>();
    let mut hashes = Vec::with_capacity(blocks.len());
    for blocks in blocks.chunks(P::WIDTH) {
        let mut state = from_fn(|place| match place {
            0 => P::splat(&capacity),
            _ => P::from_fn(|lane| blocks[lane % blocks.len()][place - 1]),
        });
        plan.permute(&mut state);
        hashes.extend(state[1].elements().take(blocks.len()));
    }
    hashes
}

/// One use of the hash. Each use starts from a different state, so that its hashes are valid for no
/// other use.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "each is named after what it hashes")]
pub enum Domain {
    ListLeaf,
    ListNode,
    Rho,
    Commitment,
    Weights,
    AuditState,
    Contract,
    ContractDetails,
    Verdict,
}

impl Domain {
    /// The initial value of the capacity element: the number of inputs in one byte, and then the
    /// domain's name. Inputs are padded with zeros, so without their number two lists could give
    /// one hash.
    pub fn capacity(self, inputs: usize) -> Field {
        let name = match self {
            Self::ListLeaf => "paxpay/2/list-leaf",
            Self::ListNode => "paxpay/2/list-node",
            Self::Rho => "paxpay/2/rho",
            Self::Commitment => "paxpay/2/commitment",
            Self::Weights => "paxpay/2/weights",
            Self::AuditState => "paxpay/2/audit-state",
            Self::Contract => "paxpay/2/contract",
            Self::ContractDetails => "paxpay/2/contract-details",
            Self::Verdict => "paxpay/2/verdict",
        };
        Field::from_le_bytes_mod_order(&[&[inputs as u8], name.as_bytes()].concat())
    }

    /// The first `count` elements that the sponge gives for 1 to 255 inputs.
    pub fn squeeze(self, inputs: &[Field], count: usize) -> Vec<Field> {
        let mut state = Zeroizing::new([Field::ZERO; WIDTH]);
        state[0] = self.capacity(inputs.len());
        for block in inputs.chunks(RATE) {
            for (element, input) in state[1..].iter_mut().zip(block) {
                *element += input;
            }
            permute(&mut state);
        }
        let mut outputs = state[1..].to_vec();
        while outputs.len() < count {
            permute(&mut state);
            outputs.extend(&state[1..]);
        }
        outputs.truncate(count);
        outputs
    }

    /// Hashes 1 to 255 inputs to one element, which is the first that [`Domain::squeeze`] gives.
    pub fn hash(self, inputs: &[Field]) -> Field {
        self.squeeze(inputs, 1)[0]
    }

    /// [`Domain::hash`] of each block, eight at a time where the processor can. The blocks must be public, since
    /// nothing here is zeroized.
    pub fn hash_each(self, blocks: &[[Field; RATE]]) -> Vec<Field> {
        with_best_pack!(P: Fq377, blocks.len() => hash_in_lanes::<P>(self.capacity(RATE), blocks))
    }
}

#[cfg(test)]
mod tests {
    use ark_crypto_primitives::sponge::poseidon::{PoseidonConfig, PoseidonSponge};
    use ark_crypto_primitives::sponge::{CryptographicSponge, FieldBasedCryptographicSponge};
    use ark_ff::{BitIteratorBE, Field as _, MontFp};

    use super::*;
    use crate::crypto::poseidon_parameters::{FULL_ROUNDS, PARTIAL_ROUNDS};

    type Matrix = [[Field; WIDTH]; WIDTH];

    fn product(left: &Matrix, right: &Matrix) -> Matrix {
        from_fn(|row| from_fn(|column| (0..WIDTH).map(|k| left[row][k] * right[k][column]).sum()))
    }

    #[test]
    fn the_sponge_agrees_with_stock_arkworks() {
        let rows = |rows: &[[Field; WIDTH]]| rows.iter().map(|row| row.to_vec()).collect();
        let matrix = rows(&parameters().matrix);
        let constants = rows(&parameters().round_constants);
        let config =
            PoseidonConfig::new(FULL_ROUNDS, PARTIAL_ROUNDS, 5, matrix, constants, RATE, 1);
        for length in 1..=35 {
            let inputs: Vec<_> = (0..length)
                .map(|place| Field::from(7u8).pow([99 * place]))
                .collect();
            let mut sponge = PoseidonSponge::new(&config);
            sponge.state[0] = Domain::Rho.capacity(inputs.len());
            sponge.absorb(&inputs);
            assert_eq!(
                Domain::Rho.squeeze(&inputs, 10),
                sponge.squeeze_native_field_elements(10)
            );
        }
    }

    /// The value is from a separate program, which also ran the paper's generator by itself.
    #[test]
    fn the_permutation_is_pinned() {
        let mut state = [0u8, 1, 2, 3, 4].map(Field::from);
        permute(&mut state);
        let expected: Field = MontFp!(
            "183930041357097849411033747174420400118547006592759780557761408290914876187688969135502403571204796352826536628640"
        );
        assert_eq!(state[0], expected);
    }

    #[test]
    fn a_block_has_the_same_hash_in_any_lane() {
        let values = [
            Field::ZERO,
            Field::ONE,
            -Field::ONE,
            Field::from(7u8).pow([999]),
            Field::from(2u8).pow([376]),
        ];
        let block =
            |number: usize| from_fn(|place| values[(number + place * (number / 5)) % values.len()]);
        for count in 0..=25 {
            let blocks: Vec<_> = (0..count).map(block).collect();
            let singly: Vec<_> = blocks
                .iter()
                .map(|block| Domain::ListNode.hash(block))
                .collect();
            assert_eq!(Domain::ListNode.hash_each(&blocks), singly);
        }
    }

    fn to_the_modulus(matrix: &Matrix) -> Matrix {
        let bits = BitIteratorBE::without_leading_zeros(Field::MODULUS).skip(1);
        bits.fold(*matrix, |power, bit| {
            let square = product(&power, &power);
            if bit {
                product(&square, matrix)
            } else {
                square
            }
        })
    }

    /// With `p` the modulus, `M^(p^5) = M` and `M^p ≠ M` put the eigenvalues of `M` in the field of
    /// degree 5, and outside the prime field. As 5 is prime, `M` then maps no subspace into itself.
    #[test]
    fn no_small_power_of_the_matrix_has_an_invariant_subspace() {
        let mut power = parameters().matrix;
        for _ in 0..4 * WIDTH {
            assert_ne!(to_the_modulus(&power), power);
            assert_eq!(
                (0..WIDTH).fold(power, |matrix, _| to_the_modulus(&matrix)),
                power
            );
            power = product(&power, &parameters().matrix);
        }
    }
}
