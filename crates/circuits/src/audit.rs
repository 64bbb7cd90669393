//! The two circuits with which a holder proves a statement about its history to an auditor.
//!
//! The `history` circuit adds one chunk of entries to a hidden state. The `checkpoint` circuit
//! shows that the last state matches the account's compliance coin, and that the totals are in
//! range. See "Provable history" in `docs/protocol.md`.

use paxpay_protocol::hashes::{COUNTER_BITS, MESSAGE_BITS, embed};
use paxpay_protocol::{
    CHUNK_ENTRIES, CheckpointOpening, Circuit, ComplianceCoin, Element, Entry, EntryKind, Field,
    PAYEES, Period, Rule, Shape, State, Subject, TALLIES, TOTAL_BITS, Tally, Version,
    checkpoint_inputs, history_inputs,
};
use paxpay_snark::Error;
use zeroize::Zeroizing;

use crate::builder::{Builder, Compiled};
use crate::gadgets::canonical::low_bits;
use crate::gadgets::hashes;
use crate::gadgets::hashes::{CoinsOf, ComplianceCoinsOf};
use crate::hashing::Hashing;
use crate::num::Num;

const PERIOD_BITS: usize = COUNTER_BITS[0];

/// The hashes that the audit circuits use. A checkpoint is a standard transfer, so they must match
/// that circuit's.
fn hashing(relation: Version) -> Hashing {
    Hashing::of(relation, Circuit::Transfer(Shape::Standard))
}

/// A witness of the `history` circuit: `entries` take the state `before` to the state `after`.
#[derive(Clone)]
pub struct Chunk {
    /// The sums that the chunk's entries are added to.
    pub tallies: [Tally; TALLIES],
    /// The state before the entries.
    pub before: State,
    /// Up to [`CHUNK_ENTRIES`] entries.
    pub entries: Vec<Entry>,
    /// The state after the entries.
    pub after: State,
}

/// A witness of the `checkpoint` circuit.
#[derive(Clone)]
pub struct Conclusion {
    /// The sums whose totals must lie within their bounds.
    pub tallies: [Tally; TALLIES],
    /// The checkpoint's public values.
    pub subject: Subject,
    /// The secrets that open the checkpoint's commitment to its outputs.
    pub opening: CheckpointOpening,
    /// The state after every entry.
    pub last: State,
    /// The blinding factor of `subject.carried`, the state that is carried on to the next
    /// generation.
    pub carried_blinding: Field,
}

/// A witness of either circuit.
#[derive(Clone)]
pub enum AuditWitness {
    /// A witness of the `history` circuit.
    History(Box<Chunk>),
    /// A witness of the `checkpoint` circuit.
    Checkpoint(Box<Conclusion>),
}

impl AuditWitness {
    /// A placeholder witness for each of the two circuits, which is enough for
    /// [`AuditWitness::compile`].
    pub fn blanks() -> [Self; 2] {
        let tallies = [Tally::EMPTY; TALLIES];
        let state = State::default();
        let zero = Element::default();
        let opening = CheckpointOpening {
            coin: ComplianceCoin::default(),
            salt: zero.0,
            other_messages: Default::default(),
            blindings: Default::default(),
            own_first_rho: None,
        };
        [
            Self::History(Box::new(Chunk {
                tallies: tallies.clone(),
                before: state,
                entries: Vec::new(),
                after: state,
            })),
            Self::Checkpoint(Box::new(Conclusion {
                tallies,
                subject: Subject::default(),
                opening,
                last: state,
                carried_blinding: zero.0,
            })),
        ]
    }

    /// The name of this witness's circuit in the network file.
    pub fn name(&self) -> &'static str {
        match self {
            Self::History(_) => paxpay_protocol::HISTORY_CIRCUIT,
            Self::Checkpoint(_) => paxpay_protocol::CHECKPOINT_CIRCUIT,
        }
    }

    /// Records the constraints of this witness's circuit. They do not depend on the witness's
    /// values.
    pub fn compile(&self, relation: Version) -> Result<Compiled, Error> {
        self.synthesize(Builder::recording(), relation)
            .into_compiled()
    }

    /// Computes the value of every variable of the circuit, without building any constraint.
    pub fn assign(&self, relation: Version) -> Zeroizing<Vec<Field>> {
        self.synthesize(Builder::assigning(), relation)
            .into_assignment()
    }

    fn synthesize(&self, builder: Builder, relation: Version) -> Builder {
        let mut builder = builder.lean(relation != Version::FIRST);
        match self {
            Self::History(chunk) => history(&mut builder, relation, chunk),
            Self::Checkpoint(conclusion) => checkpoint(&mut builder, relation, conclusion),
        }
        builder
    }
}

/// An audit's hidden [`State`], as variables of the circuit.
struct OpenState {
    hashing: Hashing,
    history: Num,
    totals: [Num; TALLIES],
}

impl OpenState {
    fn open(builder: &mut Builder, relation: Version, state: &State, commitment: &Num) -> Self {
        let open = Self {
            hashing: hashing(relation),
            history: builder.witness(state.history.0),
            totals: state.totals.map(|total| builder.witness(total)),
        };
        open.enforce_commitment(builder, state.blinding, commitment);
        open
    }

    fn commitment(&self, builder: &mut Builder, blinding: Field) -> Num {
        let blinding = builder.under(Rule::AuditState).witness(blinding);
        let inputs: Vec<_> = [&blinding, &self.history]
            .into_iter()
            .chain(&self.totals)
            .collect();
        self.hashing.audit_state(builder, &inputs)
    }

    fn enforce_commitment(&self, builder: &mut Builder, blinding: Field, commitment: &Num) {
        let derived = self.commitment(builder, blinding);
        builder.enforce_equal(&derived, commitment);
    }

    /// Enforces that `carried` is zero, or commits to these totals and an empty history.
    fn enforce_carried(&self, builder: &mut Builder, blinding: Field, carried: &Num) {
        let next = Self {
            hashing: self.hashing,
            history: Num::constant(0),
            totals: self.totals.clone(),
        };
        let derived = next.commitment(builder, blinding);
        builder.enforce(&(derived - carried), carried, &Num::constant(0));
    }
}

/// A history entry, as variables of the circuit. Each field is constrained to its width, so that
/// the packed entry can be read in only one way. An amount of zero, which no real entry has, marks
/// an unused slot.
struct OpenEntry {
    amount: Num,
    kind: Num,
    payee: Num,
    used: Num,
    /// The period that the entry was booked in, or `None` under relation 1.
    period: Option<Num>,
    /// The bit that marks a payment which funded no contract, or `None` before relation 3.
    is_outright: Option<Num>,
}

impl OpenEntry {
    /// What the entry adds to one tally's total. `tally` is that tally's part of the public inputs,
    /// as [`history_inputs`] lays them out.
    fn term(&self, builder: &mut Builder, tally: &[Num]) -> Num {
        let (kind, at_least, counts, names_payees) = (&tally[0], &tally[1], &tally[2], &tally[3]);
        let (payees, rest) = tally[4..].split_at(PAYEES);
        let mut kind_distance = &self.kind - kind;
        if self.period.is_some() {
            // From relation 2 on, the kind zero matches every entry.
            kind_distance = builder.mul(&kind_distance, kind);
        }
        let other_kind = builder.is_nonzero(&kind_distance);
        let distance = payees.iter().fold(names_payees.clone(), |product, payee| {
            builder.mul(&product, &(&self.payee - payee))
        });
        let other_payee = builder.is_nonzero(&distance);
        let large_enough = builder.is_at_least(&self.amount, at_least, 64);
        let mut conditions = vec![other_kind.not(), other_payee.not(), large_enough];
        if let (Some(period), [first, last, ..]) = (&self.period, rest) {
            conditions.push(builder.is_at_least(period, first, PERIOD_BITS));
            conditions.push(builder.is_at_least(last, period, PERIOD_BITS));
        }
        if let (Some(is_outright), [_, _, only_outright]) = (&self.is_outright, rest) {
            conditions.push(builder.mul(only_outright, &is_outright.not()).not());
        }
        let weight = builder.select(counts, &self.used, &self.amount);
        conditions
            .iter()
            .fold(weight, |term, condition| builder.mul(&term, condition))
    }

    fn packed(&self) -> Num {
        let mut packed = hashes::entry(&self.amount, &self.kind, &self.payee);
        if let Some(period) = &self.period {
            packed = hashes::dated(&packed, period);
        }
        if let Some(is_outright) = &self.is_outright {
            packed = hashes::marked(&packed, is_outright);
        }
        packed
    }
}

/// The `history` circuit, which takes a committed state across one chunk of entries.
fn history(builder: &mut Builder, relation: Version, chunk: &Chunk) {
    let inputs = history_inputs(
        relation,
        chunk.before.commitment(relation),
        chunk.after.commitment(relation),
        &chunk.tallies,
    );
    let public: Vec<_> = inputs
        .into_iter()
        .map(|input| builder.input(input))
        .collect();
    let mut state = OpenState::open(builder, relation, &chunk.before, &public[0]);
    let unused = Entry {
        kind: EntryKind::Paid,
        amount: 0,
        payee: Element::default(),
        blinding: Element::default(),
        period: Period::NONE,
        is_outright: false,
    };
    let by_tally = public[2..].chunks((public.len() - 2) / TALLIES);
    for slot in 0..CHUNK_ENTRIES {
        let secret = chunk.entries.get(slot).unwrap_or(&unused);
        let amount = builder.under(Rule::Range).bounded(secret.amount.into(), 64);
        let kind = builder.bounded((secret.kind as u8).into(), 2);
        let payee = builder.bounded(secret.payee.0, MESSAGE_BITS);
        let entry = OpenEntry {
            used: builder.is_nonzero(&amount),
            period: (relation != Version::FIRST)
                .then(|| builder.bounded(secret.period.field(), PERIOD_BITS)),
            is_outright: (relation >= Version::THIRD).then(|| builder.bit(secret.is_outright)),
            amount,
            kind,
            payee,
        };

        let (packed, blinding) = (entry.packed(), builder.witness(secret.blinding.0));
        let extended = hashes::extend_history(
            builder.under(Rule::AuditState),
            &state.history,
            &packed,
            &blinding,
        );
        state.history = builder.select(&entry.used, &extended, &state.history);
        for (total, tally) in state.totals.iter_mut().zip(by_tally.clone()) {
            *total = &*total + entry.term(builder.under(Rule::Tally), tally);
        }
    }
    state.enforce_commitment(builder, chunk.after.blinding, &public[1]);
}

/// The `checkpoint` circuit, which ties the last state to the checkpoint's new compliance coin, and
/// checks each total against its bounds.
fn checkpoint(
    builder: &mut Builder,
    relation: Version,
    Conclusion {
        tallies,
        subject,
        opening,
        last,
        carried_blinding,
    }: &Conclusion,
) {
    let public: Vec<_> = checkpoint_inputs(relation, subject, last.commitment(relation), tallies)
        .into_iter()
        .map(|input| builder.input(input))
        .collect();
    let (commitment, owner, generation) = (&public[0], &public[1], &public[2]);
    let state = OpenState::open(builder, relation, last, &public[3]);
    for (total, bounds) in state.totals.iter().zip(public[4..].chunks(2)) {
        builder
            .under(Rule::Tally)
            .decompose(&(total - &bounds[0]), TOTAL_BITS);
        builder.decompose(&(&bounds[1] - total), TOTAL_BITS);
    }

    let coin = &opening.coin;
    let total = builder.under(Rule::Range).bounded(coin.total.into(), 64);
    let tier = builder.bounded(coin.tier.into(), 2);
    let rho = builder.witness(coin.rho.field());
    let mut standing = hashes::standing(&total, generation, &tier);
    if relation != Version::FIRST {
        let values = coin.counters.fields();
        let counters =
            std::array::from_fn(|place| builder.bounded(values[place], COUNTER_BITS[place]));
        let booked_from = &public[4 + 2 * TALLIES];
        builder
            .under(Rule::Period)
            .decompose(&(&counters[0] - booked_from), PERIOD_BITS);
        standing = standing + hashes::counters(&counters);
    }
    let digest = ComplianceCoinsOf::new(builder.under(Rule::Commitment), owner).compliance_coin(
        builder,
        &rho,
        &standing,
        &state.history,
    );
    let message = Num::from_bits(&low_bits(builder, &digest));
    let [salt, first, second] = [
        opening.salt,
        embed(&opening.other_messages[0]),
        embed(&opening.other_messages[1]),
    ]
    .map(|value| builder.witness(value));
    let blindings = opening
        .blindings
        .map(|blinding| builder.witness(embed(&blinding)));
    let inputs: Vec<_> = [&salt, &first, &second, &message]
        .into_iter()
        .chain(&blindings)
        .collect();
    let derived = hashing(relation).commitment(builder, &inputs);
    builder.enforce_equal(&derived, commitment);

    if let [_booked_from, is_latest, carried] = &public[4 + 2 * TALLIES..] {
        let own_coin = own_coin_of_nothing(builder.under(Rule::Generation), owner, opening);
        builder.enforce(&(own_coin - first), is_latest, &Num::constant(0));
        state.enforce_carried(builder, *carried_blinding, carried);
    }
}

/// The signed message of a coin of no value for `owner`. Only a generation that is not retired can
/// make such a coin as a transfer's first output.
fn own_coin_of_nothing(builder: &mut Builder, owner: &Num, opening: &CheckpointOpening) -> Num {
    let rho = builder.witness(opening.own_first_rho.unwrap_or_default().field());
    let zero = Num::constant(0);
    let digest = CoinsOf::new(builder, owner).coin(builder, &rho, &zero, &zero);
    Num::from_bits(&low_bits(builder, &digest))
}
