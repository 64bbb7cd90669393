//! Proofs about a compliance coin's history.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::Scalar;

use super::address::Payee;
use super::certificate::Certificate;
use super::coin::{ComplianceCoin, Entry, EntryKind};
use super::convert::{Released, armored, recast, too_new, twins};
use super::draft::Draft;
use super::request::{Body, ProofBytes};
use crate::live::{self, FirstRelation, Period, Version};
pub use crate::live::{
    CHECKPOINT_CIRCUIT, CHUNK_ENTRIES, HISTORY_CIRCUIT, PAYEES, STATE_TAG, TALLIES, TOTAL_BITS,
};
use crate::{Bytes, Element, Error, Field};

/// A sum over the entries of one kind, and the range that it must lie in.
#[derive(Clone, PartialEq, Eq)]
pub struct Tally {
    /// The kind of entry.
    pub kind: EntryKind,
    /// Only entries for these [`payee_bits`](crate::hashes::payee_bits), of which there are up to
    /// [`PAYEES`]; if none, all.
    pub payees: Vec<Element>,
    /// Only entries of at least this amount, which is at most 2^64.
    pub at_least: u128,
    /// Whether each entry adds one, instead of its amount.
    pub counts: bool,
    /// The least total.
    pub low: u128,
    /// The greatest total.
    pub high: u128,
}

/// What passes from chunk to chunk. The default is where every chain starts.
#[derive(Clone, Copy, Default)]
pub struct State {
    /// The history of the entries so far.
    pub history: Element,
    /// Each tally's total so far.
    pub totals: [Field; TALLIES],
    /// Hides the rest.
    pub blinding: Field,
}

/// The public side of a checkpoint.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub struct Subject {
    /// The checkpoint's `cm`.
    pub commitment: Element,
    /// Its sender's `apk`.
    pub owner: Element,
    /// The generation of the sender's account.
    pub generation: u32,
}

/// What opens a checkpoint's `cm` as far as its compliance coin.
#[derive(Clone)]
pub struct CheckpointOpening {
    /// The compliance coin that the checkpoint created.
    pub coin: ComplianceCoin,
    /// Hides `cm`.
    pub salt: Field,
    /// The messages of the two other outputs.
    pub other_messages: [Scalar; 2],
    /// Every output's blinding factor.
    pub blindings: [Scalar; 3],
}

/// The proofs for one set of tallies.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct Chain {
    /// For each chunk, the commitment to the state after it, and its proof.
    pub chunks: Vec<(Element, ProofBytes)>,
    /// The proof of the `checkpoint` circuit.
    pub conclusion: ProofBytes,
}

/// A holder's answer to an auditor. It shows no `rho` and no transfer's secret.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct AuditProof {
    /// What is claimed, as the holder wrote it.
    pub statement: String,
    /// Whose history it is.
    pub holder: Payee,
    /// The generation of the holder's account.
    pub generation: u32,
    /// The checkpoint.
    pub checkpoint: Body,
    /// Shows that it is final.
    pub certificate: Certificate,
    /// With the challenge, gives its context.
    pub context_salt: Bytes<32>,
    /// The versions of the `history` and the `checkpoint` circuit.
    pub circuit_versions: [u32; 2],
    /// In a disclosure, every entry. Its chain has no chunks, and starts from their history.
    pub disclosed: Vec<Entry>,
    /// One per set of tallies.
    pub chains: Vec<Chain>,
}

twins!(Subject);
armored!(AuditProof);

#[doc(hidden)]
impl Released for Tally {
    type Live = live::Tally;

    fn to_live(&self) -> live::Tally {
        let Self {
            kind,
            payees,
            at_least,
            counts,
            low,
            high,
        } = self.clone();
        live::Tally {
            kind: Some(kind),
            periods: live::Tally::ALL_PERIODS,
            only_outright: false,
            payees,
            at_least,
            counts,
            low,
            high,
        }
    }

    fn from_live(tally: &live::Tally) -> Result<Self, Error> {
        let live::Tally {
            kind,
            periods,
            only_outright,
            payees,
            at_least,
            counts,
            low,
            high,
        } = tally.clone();
        Ok(Self {
            kind: kind
                .filter(|_| periods == live::Tally::ALL_PERIODS && !only_outright)
                .ok_or_else(too_new)?,
            payees,
            at_least,
            counts,
            low,
            high,
        })
    }
}

impl Tally {
    /// The greatest bound.
    pub const UNBOUNDED: u128 = live::Tally::UNBOUNDED;
    /// Holds for every history, and fills unused slots.
    pub const EMPTY: Self = Self {
        kind: EntryKind::Paid,
        payees: Vec::new(),
        at_least: 1 << 64,
        counts: true,
        low: 0,
        high: 0,
    };

    /// Whether their total lies in the range.
    pub fn holds(&self, entries: &[Entry]) -> bool {
        self.to_live().holds(&recast::<Vec<_>>(entries))
    }
}

fn live_tallies(tallies: &[Tally; TALLIES]) -> [live::Tally; TALLIES] {
    tallies.each_ref().map(Tally::to_live)
}

#[doc(hidden)]
impl Released for State {
    type Live = live::State;

    fn to_live(&self) -> live::State {
        let Self {
            history,
            totals,
            blinding,
        } = *self;
        live::State {
            history,
            totals,
            blinding,
        }
    }

    fn from_live(state: &live::State) -> Result<Self, Error> {
        Ok(Self::of(*state))
    }
}

impl State {
    fn of(
        live::State {
            history,
            totals,
            blinding,
        }: live::State,
    ) -> Self {
        Self {
            history,
            totals,
            blinding,
        }
    }

    /// All that is published of it.
    pub fn commitment(&self) -> Element {
        self.to_live().commitment(Version::FIRST)
    }

    /// The state after more entries.
    #[must_use]
    pub fn after(&self, entries: &[Entry], tallies: &[Tally; TALLIES], blinding: Field) -> Self {
        let entries: Vec<_> = recast(entries);
        Self::of(
            self.to_live()
                .after(&entries, &live_tallies(tallies), blinding),
        )
    }
}

#[doc(hidden)]
impl Released for CheckpointOpening {
    type Live = live::CheckpointOpening;

    fn to_live(&self) -> live::CheckpointOpening {
        let Self {
            coin,
            salt,
            other_messages,
            blindings,
        } = *self;
        live::CheckpointOpening {
            coin: coin.to_live(),
            salt,
            other_messages,
            blindings,
            own_first_rho: None,
        }
    }

    fn from_live(opening: &live::CheckpointOpening) -> Result<Self, Error> {
        let live::CheckpointOpening {
            coin,
            salt,
            other_messages,
            blindings,
            ..
        } = *opening;
        Ok(Self {
            coin: Released::from_live(&coin)?,
            salt,
            other_messages,
            blindings,
        })
    }
}

impl CheckpointOpening {
    /// The opening of a regulated standard transfer.
    pub fn new(draft: &Draft) -> Result<Self, Error> {
        Self::from_live(&live::CheckpointOpening::new(&draft.to_live())?)
    }

    /// What it opens.
    pub fn subject(&self) -> Subject {
        recast(&self.to_live().subject(&FirstRelation, Period::NONE))
    }
}

/// The public inputs of the `history` circuit.
pub fn history_inputs(before: Element, after: Element, tallies: &[Tally; TALLIES]) -> Vec<Field> {
    live::history_inputs(Version::FIRST, before, after, &live_tallies(tallies))
}

/// The public inputs of the `checkpoint` circuit.
pub fn checkpoint_inputs(
    subject: &Subject,
    last: Element,
    tallies: &[Tally; TALLIES],
) -> Vec<Field> {
    live::checkpoint_inputs(
        Version::FIRST,
        &subject.to_live(),
        last,
        &live_tallies(tallies),
    )
}

/// What a checkpoint keeps of the auditor's challenge.
pub fn challenge_hash(challenge: &str, holder: &Payee) -> Bytes<32> {
    live::challenge_hash(challenge, &holder.to_live())
}
