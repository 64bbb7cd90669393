//! Proofs about a compliance coin's history.
//!
//! Every statement is compiled to tallies. A tally is a sum over the history's entries, which must
//! lie in a range. The entries are proved in chunks, and the proofs for one set of tallies form a
//! chain.
//!
//! The `history` circuit carries a hidden state across one chunk. The state is the history so far
//! and the tallies' totals. The `checkpoint` circuit ends the chain. It opens the new compliance
//! coin inside `cm`, a checkpoint's commitment to its outputs, and shows that the last state has
//! that coin's history and totals in range. Under relation 3 it can also carry the totals on to the
//! account's next generation, or show that there is no next generation.

use std::array::from_fn;
use std::io;
use std::ops::RangeInclusive;

use crate::crypto::poseidon::Domain;
use crate::regulation::Period;
use crate::version::Version;
use ark_ff::AdditiveGroup;
use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Scalar;
use paxpay_mimc::{Tag, tagged};

use crate::armor::Armored;
use crate::crypto::hashes;
use crate::drafting::{Draft, NewCoin};
use crate::money::{ComplianceCoin, Entry, EntryKind, Payee};
use crate::relations::Relation;
use crate::requests::{Action, Body, Certificate, Circuit, ProofBytes, Shape, Transfer};
use crate::values::{Owner, Rho};
use crate::{Bytes, Element, Error, Field, digest};

/// The name of the circuit for one chunk.
pub const HISTORY_CIRCUIT: &str = "history";
/// The name of the circuit that ends a chain of chunks.
pub const CHECKPOINT_CIRCUIT: &str = "checkpoint";
/// Entries per chunk: as many as keep the circuit under 2^15 constraints.
pub const CHUNK_ENTRIES: usize = 12;
/// Tallies per chain of chunks. A statement with more takes several chains.
pub const TALLIES: usize = 4;
/// Payees that one tally can name.
pub const PAYEES: usize = 16;
/// The width of a tally's bounds, in bits. A total would need over 2^32 entries of the largest
/// amount to outgrow it.
pub const TOTAL_BITS: usize = 96;
/// The tag of a [`State`]'s commitment.
pub const STATE_TAG: Tag = Tag::new("paxpay/audit-state");

/// A sum over the entries of one kind, and the range that it must lie in.
#[derive(Clone, PartialEq, Eq)]
pub struct Tally {
    /// The kind of entry that is counted, or `None` for every kind. Relation 1 does not support
    /// `None`.
    pub kind: Option<EntryKind>,
    /// Only entries that were booked in these periods count. Relation 1 supports only
    /// [`Tally::ALL_PERIODS`].
    pub periods: RangeInclusive<Period>,
    /// Only entries for these payees count, or all entries if the list is empty. Each payee is
    /// given by its [`hashes::payee_bits`], and there are at most [`PAYEES`].
    pub payees: Vec<Element>,
    /// Only entries of at least this amount count. The value is at most 2^64, which no entry
    /// reaches.
    pub at_least: u128,
    /// Whether to count only payments that are marked as outright, meaning that they funded no
    /// contract. This needs relation 3.
    pub only_outright: bool,
    /// Whether each entry adds one, instead of its amount.
    pub counts: bool,
    /// The lowest total that satisfies the tally.
    pub low: u128,
    /// The highest total that satisfies the tally.
    pub high: u128,
}

impl Tally {
    /// The largest possible bound, for a tally that has no upper limit.
    pub const UNBOUNDED: u128 = (1 << TOTAL_BITS) - 1;
    /// The range of periods that covers every entry, including those made before the first period.
    pub const ALL_PERIODS: RangeInclusive<Period> = Period::NONE..=Period::LAST;
    /// A tally that counts nothing, and so holds for every history. It fills a chain's unused
    /// slots.
    pub const EMPTY: Self = Self {
        kind: Some(EntryKind::Paid),
        periods: Self::ALL_PERIODS,
        payees: Vec::new(),
        at_least: 1 << 64,
        only_outright: false,
        counts: true,
        low: 0,
        high: 0,
    };

    /// The tally's total over `entries`.
    pub(crate) fn total(&self, entries: &[Entry]) -> u128 {
        let named = |entry: &Entry| self.payees.is_empty() || self.payees.contains(&entry.payee);
        let matching = entries.iter().filter(|entry| {
            self.kind.is_none_or(|kind| kind == entry.kind)
                && self.periods.contains(&entry.period)
                && named(entry)
                && (entry.is_outright || !self.only_outright)
                && u128::from(entry.amount) >= self.at_least
        });
        matching
            .map(|entry| {
                if self.counts {
                    1
                } else {
                    u128::from(entry.amount)
                }
            })
            .sum()
    }

    /// Whether the tally's total over `entries` lies between `low` and `high`, inclusive.
    pub fn holds(&self, entries: &[Entry]) -> bool {
        (self.low..=self.high).contains(&self.total(entries))
    }
}

/// The hidden state that passes from one chunk's proof to the next. A chain starts from the
/// default, unless it continues an earlier generation's chain or its entries are disclosed.
#[derive(Clone, Copy, Default)]
pub struct State {
    /// The history of the entries so far.
    pub history: Element,
    /// Each tally's total so far.
    pub totals: [Field; TALLIES],
    /// The random value that hides the other fields in the state's commitment.
    pub blinding: Field,
}

impl State {
    /// The commitment to the state, which is all that the auditor sees of it.
    pub fn commitment(&self, relation: Version) -> Element {
        let inputs = [&[self.blinding, self.history.0], &self.totals[..]].concat();
        Element(match relation {
            Version::FIRST => tagged(STATE_TAG, &inputs),
            _ => Domain::AuditState.hash(&inputs),
        })
    }

    /// The state from which the next generation's chain starts, with this state's totals and an
    /// empty history.
    #[must_use]
    pub fn carried(&self, blinding: Field) -> Self {
        Self {
            history: Element::default(),
            totals: self.totals,
            blinding,
        }
    }

    /// The state after more entries.
    #[must_use]
    pub fn after(&self, entries: &[Entry], tallies: &[Tally; TALLIES], blinding: Field) -> Self {
        let history = Entry::extend_all(self.history, entries);
        Self {
            history,
            totals: from_fn(|tally| {
                self.totals[tally] + Field::from(tallies[tally].total(entries))
            }),
            blinding,
        }
    }
}

/// The public inputs of the `history` circuit.
pub fn history_inputs(
    relation: Version,
    before: Element,
    after: Element,
    tallies: &[Tally; TALLIES],
) -> Vec<Field> {
    let mut inputs = vec![before.0, after.0];
    for tally in tallies {
        inputs.extend([
            tally.kind.map_or(0, |kind| kind as u8).into(),
            tally.at_least.into(),
            Field::from(tally.counts),
            Field::from(!tally.payees.is_empty()),
        ]);
        inputs.extend((0..PAYEES).map(|slot| {
            tally
                .payees
                .get(slot)
                .or(tally.payees.first())
                .map_or(Field::ZERO, |payee| payee.0)
        }));
        if relation != Version::FIRST {
            inputs.extend([tally.periods.start().field(), tally.periods.end().field()]);
        }
        inputs.extend((relation >= Version::THIRD).then(|| Field::from(tally.only_outright)));
    }
    inputs
}

/// The public side of a checkpoint.
#[derive(Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
pub struct Subject {
    /// The checkpoint's `cm`, its commitment to its outputs.
    pub commitment: Element,
    /// The `apk` of the checkpoint's sender.
    pub owner: Owner,
    /// The generation of the sender's account.
    pub generation: u32,
    /// From relation 2 on, the checkpoint is booked in this period or a later one. Nothing more can
    /// then be booked in an earlier one.
    #[borsh(skip)]
    pub booked_from: Period,
    /// Under relation 3, whether the checkpoint's first output is a coin of no value for its
    /// sender. A retired generation cannot make such an output, so this shows that the generation
    /// is the latest.
    #[borsh(skip)]
    pub is_latest: bool,
    /// Under relation 3, the commitment to the [state that is carried on](State::carried), or zero.
    #[borsh(skip)]
    pub carried: Element,
}

/// The public inputs of the `checkpoint` circuit.
pub fn checkpoint_inputs(
    relation: Version,
    subject: &Subject,
    last: Element,
    tallies: &[Tally; TALLIES],
) -> Vec<Field> {
    let bounds = tallies
        .iter()
        .flat_map(|tally| [tally.low, tally.high])
        .map(Field::from);
    let of_generations = [subject.is_latest.into(), subject.carried.0];
    [
        subject.commitment.0,
        subject.owner.field(),
        subject.generation.into(),
        last.0,
    ]
    .into_iter()
    .chain(bounds)
    .chain((relation != Version::FIRST).then(|| subject.booked_from.field()))
    .chain(
        of_generations
            .into_iter()
            .filter(|_| relation >= Version::THIRD),
    )
    .collect()
}

/// The secrets that show which compliance coin a checkpoint's commitment `cm` contains.
#[derive(Clone)]
pub struct CheckpointOpening {
    /// The compliance coin that the checkpoint created.
    pub coin: ComplianceCoin,
    /// The salt that hides the outputs in `cm`.
    pub salt: Field,
    /// The messages of the two other outputs.
    pub other_messages: [Scalar; 2],
    /// Every output's blinding factor.
    pub blindings: [Scalar; 3],
    /// The `rho` of the first output, if that output is a coin of no value for the sender.
    pub own_first_rho: Option<Rho>,
}

impl CheckpointOpening {
    /// Takes the opening from a checkpoint's draft. Fails unless the draft is a regulated standard
    /// transfer.
    pub fn new(draft: &Draft) -> Result<Self, Error> {
        match (&draft.body.action, &draft.coins[..], &draft.openings[..]) {
            (
                Action::Transfer(Transfer {
                    shape: Shape::Standard,
                    ..
                }),
                [first_coin, _, NewCoin::Compliance(coin)],
                [first, second, third],
            ) => Ok(Self {
                coin: *coin,
                salt: Draft::salt(&draft.secret),
                other_messages: [first.message, second.message],
                blindings: [first.blinding, second.blinding, third.blinding],
                own_first_rho: match first_coin {
                    NewCoin::Money(first) if (first.owner, first.value) == (coin.owner, 0) => {
                        Some(first.rho)
                    }
                    _ => None,
                },
            }),
            _ => Err(Error::invalid(
                "checkpoint",
                "it is not a regulated standard transfer",
            )),
        }
    }

    /// The public values that this opening proves, given the `relation` that the checkpoint was
    /// made under.
    pub fn subject(&self, relation: &dyn Relation, booked_from: Period) -> Subject {
        let messages = [
            self.other_messages[0],
            self.other_messages[1],
            hashes::message(self.coin.digest()),
        ];
        let commitment = relation.commitment(
            Circuit::Transfer(Shape::Standard),
            self.salt,
            &messages,
            &self.blindings,
        );
        Subject {
            commitment: Element(commitment),
            owner: self.coin.owner,
            generation: self.coin.generation,
            booked_from,
            is_latest: self.own_first_rho.is_some(),
            carried: Element::default(),
        }
    }
}

/// The proofs for one set of tallies.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Chain {
    /// For each chunk, the commitment to the state after it, and its proof.
    pub chunks: Vec<(Element, ProofBytes)>,
    /// The proof of the `checkpoint` circuit.
    pub conclusion: ProofBytes,
}

/// What an audit proof shows of one generation of the account.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Evidence {
    /// The generation that this evidence covers.
    pub generation: u32,
    /// The body of that generation's checkpoint.
    pub checkpoint: Body,
    /// The certificate which shows that the checkpoint is final.
    pub certificate: Certificate,
    /// The salt from which, with the auditor's challenge, the checkpoint's context is computed.
    pub context_salt: Bytes<32>,
    /// Every entry of the history, if the holder discloses them instead of proving a statement. The
    /// chain then has no chunks, and starts from the history of these entries.
    pub disclosed: Vec<Entry>,
    /// One chain of proofs for each set of up to [`TALLIES`] tallies.
    pub chains: Vec<Chain>,
    /// For each chain, the commitment to the state that it carries on to the next generation. The
    /// list is empty for the last generation, and in a disclosure.
    pub carried: Vec<Element>,
}

/// A holder's answer to an auditor. It shows no `rho` and no transfer's secret.
#[derive(Clone)]
pub struct AuditProof {
    /// What is claimed, as the holder wrote it.
    pub statement: String,
    /// The holder whose history the proof is about.
    pub holder: Payee,
    /// The versions of the `history` and the `checkpoint` circuit.
    pub circuit_versions: [u32; 2],
    /// Under relation 3, the generations just before the last, the oldest first.
    pub earlier: Vec<Evidence>,
    /// The evidence for the last generation that the proof covers.
    pub last: Evidence,
    /// Whether the last generation was not yet retired when it made its checkpoint. Only relation 3
    /// can show this.
    pub is_latest: bool,
    /// Whether the history has entries from before the first period. The flag is proved only if the
    /// statement names periods, and must be false otherwise.
    pub has_undated_entries: bool,
}

impl BorshSerialize for AuditProof {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        let last = &self.last;
        (
            &self.statement,
            self.holder,
            last.generation,
            &last.checkpoint,
        )
            .serialize(writer)?;
        (&last.certificate, last.context_salt, self.circuit_versions).serialize(writer)?;
        (&last.disclosed, &last.chains).serialize(writer)?;
        if last.checkpoint.relation >= Version::SECOND {
            self.has_undated_entries.serialize(writer)?;
        }
        if last.checkpoint.relation >= Version::THIRD {
            (self.is_latest, &self.earlier).serialize(writer)?;
        }
        Ok(())
    }
}

impl BorshDeserialize for AuditProof {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (statement, holder, generation) = BorshDeserialize::deserialize_reader(reader)?;
        let checkpoint = Body::deserialize_reader(reader)?;
        let (certificate, context_salt, circuit_versions) =
            BorshDeserialize::deserialize_reader(reader)?;
        let (disclosed, chains) = BorshDeserialize::deserialize_reader(reader)?;
        let has_undated_entries =
            checkpoint.relation >= Version::SECOND && bool::deserialize_reader(reader)?;
        let (is_latest, earlier) = match checkpoint.relation {
            Version::FIRST | Version::SECOND => Default::default(),
            _ => BorshDeserialize::deserialize_reader(reader)?,
        };
        Ok(Self {
            statement,
            holder,
            circuit_versions,
            earlier,
            last: Evidence {
                generation,
                checkpoint,
                certificate,
                context_salt,
                disclosed,
                chains,
                carried: Vec::new(),
            },
            is_latest,
            has_undated_entries,
        })
    }
}

impl Armored for AuditProof {
    const KIND: &'static str = "audit proof";
    const MAX_TEXT_BYTES: usize = 200 << 20;
}

/// The hash of the auditor's challenge that a checkpoint commits to. The hash also covers both of
/// the holder's public keys, because the circuits know only `apk`.
pub fn challenge_hash(challenge: &str, holder: &Payee) -> Bytes<32> {
    digest("challenge", &(challenge, holder))
}
