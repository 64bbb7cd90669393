//! Poseidon's permutation, rearranged to take about 720 multiplications instead of 2,000.
//!
//! Three things save them, and none changes the result:
//!
//! - The partial rounds are linear but for one fifth power each. So each round's input follows from
//!   the inputs and the powers of the rounds just before it, and the rest of the state is not kept.
//! - `a·x + b·y` is `(x + b)(y + a) − x·y − a·b`. Every sum that has both values shares `x·y`.
//! - A value may be carried as a known multiple of itself, which makes one factor of each sum 1.

use std::array::from_fn;
use std::sync::LazyLock;

use ark_ff::{AdditiveGroup, Field as _};
use paxpay_field::Pack;

use super::poseidon_parameters::{FULL_ROUNDS, PARTIAL_ROUNDS, WIDTH, is_partial, parameters};
use crate::Field;

/// The number of elements that a partial round raises to no power. The history that stands in for
/// them has as many pairs, each of one round's input and the power of the round before.
const REST: usize = WIDTH - 1;
const HALF: usize = FULL_ROUNDS / 2;

/// Two values, and their product.
#[derive(Clone, Copy)]
struct Pair<P>(P, P, P);

impl<P: Pack> Pair<P> {
    fn of(first: P, second: P) -> Self {
        Self(first, second, first.times(&second))
    }
}

/// A constant, plus one value, plus a multiple of each value in `PAIRS` pairs.
struct Sum<P, const PAIRS: usize> {
    factors: [[P; 2]; PAIRS],
    constant: P,
}

impl<P: Pack, const PAIRS: usize> Sum<P, PAIRS> {
    fn products(&self, pairs: &[Pair<P>; PAIRS]) -> [P; PAIRS] {
        from_fn(|pair| {
            let (Pair(x, y, _), [a, b]) = (&pairs[pair], &self.factors[pair]);
            x.plus(b).times(&y.plus(a))
        })
    }
}

impl<P: Pack> Sum<P, 2> {
    fn of(&self, lead: &P, pairs: &[Pair<P>; 2]) -> P {
        let ([a, b], [p, q]) = (&self.products(pairs), pairs);
        P::combination([
            (1, &self.constant),
            (1, lead),
            (1, a),
            (1, b),
            (-1, &p.2),
            (-1, &q.2),
        ])
    }
}

impl<P: Pack> Sum<P, REST> {
    fn of(&self, lead: &P, pairs: &[Pair<P>; REST]) -> P {
        let products = self.products(pairs);
        P::combination::<{ 2 * REST + 2 }>(from_fn(|term| match term {
            0 => (1, &self.constant),
            1 => (1, lead),
            _ if term % 2 == 0 => (1, &products[term / 2 - 1]),
            _ => (-1, &pairs[term / 2 - 1].2),
        }))
    }
}

/// The sums of the whole permutation. Each gives the input of a fifth power, with its round's constant.
pub(super) struct Plan<P> {
    first_constants: [P; WIDTH],
    /// The sums after each full round, but for the one that the partial rounds follow.
    full: Vec<[Sum<P, 2>; WIDTH]>,
    /// The inputs of a made-up history that would have led to the state before the partial rounds.
    entry: [Sum<P, 2>; REST],
    partial: Vec<Sum<P, REST>>,
    /// The whole state after the partial rounds.
    exit: [Sum<P, REST>; WIDTH],
    /// What turns the carried values into the true ones at the end.
    last_scales: [P; WIDTH],
    zero: P,
}

fn fifth_power<P: Pack>(value: &P) -> P {
    value.squared().squared().times(value)
}

/// The first power of a full round, and the others in pairs.
fn powers<P: Pack>(state: &[P; WIDTH]) -> (P, [Pair<P>; 2]) {
    let [lead, a, b, c, d] = state.each_ref().map(fifth_power);
    (lead, [Pair::of(a, b), Pair::of(c, d)])
}

impl<P: Pack> Plan<P> {
    pub(super) fn permute(&self, state: &mut [P; WIDTH]) {
        let run_full = |rounds: &[[Sum<P, 2>; WIDTH]], state: &mut [P; WIDTH]| {
            for sums in rounds {
                let (lead, pairs) = powers(state);
                *state = sums.each_ref().map(|sum| sum.of(&lead, &pairs));
            }
        };
        *state = from_fn(|place| state[place].plus(&self.first_constants[place]));
        run_full(&self.full[..HALF - 1], state);

        let (mut power, pairs) = powers(state);
        let made_up = |sum: &Sum<P, 2>| Pair(sum.of(&self.zero, &pairs), self.zero, self.zero);
        let mut history = self.entry.each_ref().map(made_up);
        // Each round overwrites the oldest pair, and the sums' factors are rotated to match.
        for (round, sum) in self.partial.iter().enumerate() {
            let input = sum.of(&power, &history);
            history[round % REST] = Pair::of(input, power);
            power = fifth_power(&input);
        }
        *state = self.exit.each_ref().map(|sum| sum.of(&power, &history));

        run_full(&self.full[HALF - 1..], state);
        *state = from_fn(|place| state[place].times(&self.last_scales[place]));
    }
}

impl<const PAIRS: usize> Sum<Field, PAIRS> {
    fn in_lanes<P: Pack<Element = Field>>(&self) -> Sum<P, PAIRS> {
        Sum {
            factors: self.factors.map(|pair| pair.each_ref().map(P::splat)),
            constant: P::splat(&self.constant),
        }
    }
}

impl Plan<Field> {
    pub(super) fn get() -> &'static Self {
        static PLAN: LazyLock<Plan<Field>> = LazyLock::new(derive_plan);
        &PLAN
    }

    /// The plan with each number in every lane.
    pub(super) fn in_lanes<P: Pack<Element = Field>>(&self) -> Plan<P> {
        let round = |sums: &[Sum<Field, 2>; WIDTH]| sums.each_ref().map(Sum::in_lanes);
        Plan {
            first_constants: self.first_constants.each_ref().map(P::splat),
            full: self.full.iter().map(round).collect(),
            entry: self.entry.each_ref().map(Sum::in_lanes),
            partial: self.partial.iter().map(Sum::in_lanes).collect(),
            exit: self.exit.each_ref().map(Sum::in_lanes),
            last_scales: self.last_scales.each_ref().map(P::splat),
            zero: P::splat(&Field::ZERO),
        }
    }
}

/// A value while the plan is derived. Its true value is `scale` times the carried one, and is
/// `sample` when the permutation's input is zero. That one run fixes every sum's constant.
#[derive(Clone, Copy)]
struct Traced {
    scale: Field,
    sample: Field,
}

impl Traced {
    fn unscaled(sample: Field) -> Self {
        let scale = Field::ONE;
        Self { scale, sample }
    }

    fn powered(self) -> Self {
        Self {
            scale: fifth_power(&self.scale),
            sample: fifth_power(&self.sample),
        }
    }
}

/// A true factor, and the value that it multiplies.
type Term = (Field, Traced);

/// The sum of these terms, with the constant that makes it `sample` in the sample run.
fn derive_sum<const PAIRS: usize>(
    lead: Term,
    pairs: [[Term; 2]; PAIRS],
    sample: Field,
) -> (Sum<Field, PAIRS>, Traced) {
    let scale = lead.0 * lead.1.scale;
    let inverse = scale.inverse().unwrap_or_default();
    let factors = pairs.map(|pair| pair.map(|(factor, value)| factor * value.scale * inverse));
    let terms = pairs.as_flattened().iter().chain([&lead]);
    let linear: Field = terms.map(|(factor, value)| *factor * value.sample).sum();
    let surplus: Field = factors.iter().map(|[a, b]| *a * b).sum();
    let constant = (sample - linear) * inverse - surplus;
    (Sum { factors, constant }, Traced { scale, sample })
}

fn dot<const N: usize>(left: &[Field; N], right: &[Field; N]) -> Field {
    left.iter().zip(right).map(|(a, b)| *a * b).sum()
}

fn unit(place: usize) -> [Field; REST] {
    from_fn(|other| Field::from(other == place))
}

/// The weights by which `columns` add up to `vector`. No pivot is zero for our constants, as the
/// tests of the permutation show.
fn solve(columns: [[Field; REST]; REST], mut vector: [Field; REST]) -> [Field; REST] {
    let mut matrix: [_; REST] = from_fn(|row| columns.map(|column| column[row]));
    for pivot in 0..REST {
        let inverse = matrix[pivot][pivot].inverse().unwrap_or_default();
        matrix[pivot] = matrix[pivot].map(|entry| entry * inverse);
        vector[pivot] *= inverse;
        for row in (0..REST).filter(|row| *row != pivot) {
            let factor = matrix[row][pivot];
            matrix[row] = from_fn(|column| matrix[row][column] - factor * matrix[pivot][column]);
            vector[row] -= factor * vector[pivot];
        }
    }
    vector
}

/// Mixes four times without constants, each time with the next of `powers` as the first element.
/// Returns the four inputs of fifth powers that this gives, and the rest of the state afterwards.
fn mix_linearly(mut rest: [Field; REST], powers: [Field; REST]) -> [[Field; REST]; 2] {
    let inputs = powers.map(|power| {
        let state = [power, rest[0], rest[1], rest[2], rest[3]];
        let [input, mixed @ ..] = parameters().matrix.map(|row| dot(&row, &state));
        rest = mixed;
        input
    });
    [inputs, rest]
}

/// What each input and each power of a history adds to the rest of the state, the oldest first.
fn weights_of_history() -> [[[Field; REST]; 2]; REST] {
    let zeros = [Field::ZERO; REST];
    let seen = from_fn(|place| mix_linearly(unit(place), zeros)[0]);
    let rest_after = |inputs: [Field; REST], powers| {
        let [from_powers, _] = mix_linearly(zeros, powers);
        let rest_before = solve(seen, from_fn(|age| inputs[age] - from_powers[age]));
        mix_linearly(rest_before, powers)[1]
    };
    from_fn(|age| [rest_after(unit(age), zeros), rest_after(zeros, unit(age))])
}

/// The state before the fifth powers of each round, and at the end, when the input is zero.
fn sample_run() -> Vec<[Field; WIDTH]> {
    let (mut states, mut state) = (Vec::new(), [Field::ZERO; WIDTH]);
    for (round, constants) in parameters().round_constants.iter().enumerate() {
        state = from_fn(|place| state[place] + constants[place]);
        states.push(state);
        let count = if is_partial(round) { 1 } else { WIDTH };
        state[..count]
            .iter_mut()
            .for_each(|element| *element = fifth_power(element));
        state = parameters().matrix.map(|row| dot(&row, &state));
    }
    states.push(state);
    states
}

fn derive_plan() -> Plan<Field> {
    let (matrix, samples, weights) = (&parameters().matrix, sample_run(), weights_of_history());
    let in_pairs = |factors: [Field; REST], [_, rest @ ..]: [Traced; WIDTH]| -> [[Term; 2]; 2] {
        from_fn(|pair| from_fn(|side| (factors[2 * pair + side], rest[2 * pair + side])))
    };
    let mut full = Vec::new();
    let mut derive_full = |rounds: std::ops::Range<usize>, mut state: [Traced; WIDTH]| {
        for round in rounds {
            let powers = state.map(Traced::powered);
            full.push(from_fn(|place| {
                let ([lead, rest @ ..], sample) = (matrix[place], samples[round + 1][place]);
                let (sum, value) = derive_sum((lead, powers[0]), in_pairs(rest, powers), sample);
                state[place] = value;
                sum
            }));
        }
        state
    };
    let powers = derive_full(0..HALF - 1, samples[0].map(Traced::unscaled)).map(Traced::powered);

    let zero = Traced::unscaled(Field::ZERO);
    let inputs_for: [_; REST] =
        from_fn(|place| solve(weights.map(|[input, _]| input), unit(place)));
    let entry = from_fn(|age| {
        let pairs = in_pairs(inputs_for.map(|inputs| inputs[age]), powers);
        derive_sum((Field::ONE, zero), pairs, Field::ZERO).0
    });
    let (mut history, mut power) = ([[zero; 2]; REST], powers[0]);
    let derive_mixed = |done: usize, place: usize, power, history: &[[Traced; 2]; REST]| {
        let [lead, rest @ ..] = matrix[place];
        let pairs = from_fn(|slot| {
            let age = (slot + REST - done % REST) % REST;
            from_fn(|side| (dot(&rest, &weights[age][side]), history[slot][side]))
        });
        derive_sum((lead, power), pairs, samples[HALF + done][place])
    };
    let mut partial = Vec::new();
    for done in 0..PARTIAL_ROUNDS {
        let (sum, input) = derive_mixed(done, 0, power, &history);
        partial.push(sum);
        history[done % REST] = [input, power];
        power = input.powered();
    }
    let exit: [_; WIDTH] = from_fn(|place| derive_mixed(PARTIAL_ROUNDS, place, power, &history));

    let last_rounds = HALF + PARTIAL_ROUNDS..FULL_ROUNDS + PARTIAL_ROUNDS;
    let last = derive_full(last_rounds, exit.each_ref().map(|(_, value)| *value));
    Plan {
        first_constants: samples[0],
        full,
        entry,
        partial,
        exit: exit.map(|(sum, _)| sum),
        last_scales: last.map(|value| value.scale),
        zero: Field::ZERO,
    }
}
