//! The Poseidon hash as a gadget, at 300 constraints for every four elements.

use std::array::from_fn;
use std::sync::LazyLock;

use ark_ff::Field as _;
use paxpay_protocol::Field;
use paxpay_protocol::poseidon::{Domain, RATE, WIDTH, is_partial, parameters};

use crate::builder::Builder;
use crate::num::Num;

type State = [Num; WIDTH];

static INVERSE_OF_CORNER: LazyLock<Field> =
    LazyLock::new(|| parameters().matrix[0][0].inverse().unwrap_or_default());

fn mix(state: &State) -> State {
    parameters()
        .matrix
        .map(|row| Num::combine(row.into_iter().zip(state)))
}

fn full_round(builder: &mut Builder, state: State) -> State {
    mix(&state.map(|base| {
        let [left, right] = builder.factors_of_fifth_power(&base);
        builder.mul(&left, &right)
    }))
}

/// A round that raises only the state's first element to the fifth power.
///
/// The other elements grow into long linear combinations. So the round's new variable is the next
/// round's first element, and the fifth power is derived from it. That keeps the factors of every
/// constraint short, which makes a ceremony several times cheaper.
fn partial_round(builder: &mut Builder, mut state: State) -> State {
    let top_row = parameters().matrix[0];
    let rest = Num::combine(top_row.into_iter().zip(&state).skip(1));
    let [left, right] = builder.factors_of_fifth_power(&state[0]);
    let next = builder.mul_add(&(left * top_row[0]), &right, &rest);
    state[0] = (&next - rest) * *INVERSE_OF_CORNER;
    let mut mixed = mix(&state);
    mixed[0] = next;
    mixed
}

fn permute(builder: &mut Builder, mut state: State) -> State {
    for (round, constants) in parameters().round_constants.iter().enumerate() {
        let shifted = from_fn(|place| &state[place] + constants[place]);
        state = if is_partial(round) {
            partial_round(builder, shifted)
        } else {
            full_round(builder, shifted)
        };
    }
    state
}

/// Computes [`Domain::squeeze`] in the circuit.
pub(crate) fn squeeze(
    builder: &mut Builder,
    domain: Domain,
    inputs: &[&Num],
    count: usize,
) -> Vec<Num> {
    let mut state: State = from_fn(|_| Num::constant(0));
    state[0] = Num::constant(domain.capacity(inputs.len()));
    for block in inputs.chunks(RATE) {
        for (element, input) in state[1..].iter_mut().zip(block) {
            *element = &*element + *input;
        }
        state = permute(builder, state);
    }
    let mut outputs = state[1..].to_vec();
    while outputs.len() < count {
        state = permute(builder, state);
        outputs.extend_from_slice(&state[1..]);
    }
    outputs.truncate(count);
    outputs
}

/// Computes [`Domain::hash`] in the circuit.
pub(crate) fn hash(builder: &mut Builder, domain: Domain, inputs: &[&Num]) -> Num {
    squeeze(builder, domain, inputs, 1).swap_remove(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gadget_accepts_the_native_outputs_and_no_other() {
        for (length, error) in [(1, 0u8), (4, 0), (7, 0), (7, 1)] {
            let inputs: Vec<_> = (0..length).map(|place| -Field::from(place + 2)).collect();
            let mut builder = Builder::recording().lean(true);
            let variables: Vec<_> = inputs.iter().map(|input| builder.input(*input)).collect();
            let outputs = squeeze(&mut builder, Domain::Rho, &Vec::from_iter(&variables), 6);
            for (output, native) in outputs.iter().zip(Domain::Rho.squeeze(&inputs, 6)) {
                builder.enforce_equal(output, &Num::constant(native + Field::from(error)));
            }
            assert_eq!(builder.satisfied_and_rigid().0, error == 0);
        }
    }
}
