//! The names of the first release, which stand for relation 1. Each converts its fields, and calls
//! its twin in [`live`].

use paxpay_blindsig::PublicKey;
use paxpay_protocol::audit::{CheckpointOpening, State, Subject, TALLIES, Tally};
use paxpay_protocol::coin::{ComplianceCoin, Entry};
use paxpay_protocol::live::{Released, Version};
use paxpay_protocol::network::Network;
use paxpay_protocol::relation::Witness;
use paxpay_protocol::request::Circuit;
use paxpay_protocol::{Element, Field};
use paxpay_snark::Error;
use zeroize::Zeroizing;

use crate::{Compiled, live};

/// One circuit, with the parameters that are constants in it. The network's id is not one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation {
    /// Which circuit.
    pub circuit: Circuit,
    /// Whether transfers carry a compliance coin.
    pub regulated: bool,
    /// The depth of the list's tree.
    pub list_depth: u8,
    /// The key that inputs must be signed under.
    pub committee: PublicKey,
}

impl Relation {
    /// The relation of `circuit` on a network.
    pub fn of(network: &Network, circuit: Circuit) -> Self {
        Self {
            circuit,
            regulated: network.is_regulated(),
            list_depth: network.list_depth(),
            committee: *network.committee(),
        }
    }

    fn to_live(self) -> live::RequestCircuit {
        live::RequestCircuit {
            relation: Version::FIRST,
            circuit: self.circuit.live(),
            regulated: self.regulated,
            list_depth: self.list_depth,
            committee: self.committee,
        }
    }

    /// Records the constraints.
    pub fn compile(&self) -> Result<Compiled, Error> {
        self.to_live().compile()
    }

    /// The value of every variable, computed without building any constraint. A witness that breaks
    /// the relation gives an assignment that breaks the circuit.
    pub fn assign(&self, witness: &Witness) -> Result<Zeroizing<Vec<Field>>, Error> {
        self.to_live().assign(&witness.to_live())
    }
}

/// A witness of the `history` circuit: `entries` take the state `before` to the state `after`.
#[derive(Clone)]
pub struct Chunk {
    /// What is being added up.
    pub tallies: [Tally; TALLIES],
    /// The state before the entries.
    pub before: State,
    /// Up to [`CHUNK_ENTRIES`](paxpay_protocol::audit::CHUNK_ENTRIES) entries.
    pub entries: Vec<Entry>,
    /// The state after them.
    pub after: State,
}

/// A witness of the `checkpoint` circuit.
#[derive(Clone)]
pub struct Conclusion {
    /// What has been added up.
    pub tallies: [Tally; TALLIES],
    /// The checkpoint, as it is published.
    pub subject: Subject,
    /// What opens it.
    pub opening: CheckpointOpening,
    /// The state after every entry.
    pub last: State,
}

/// A witness of either circuit.
#[derive(Clone)]
pub enum AuditWitness {
    /// Of the `history` circuit.
    History(Box<Chunk>),
    /// Of the `checkpoint` circuit.
    Checkpoint(Box<Conclusion>),
}

impl AuditWitness {
    /// A witness of each circuit, for [`AuditWitness::compile`].
    pub fn blanks() -> [Self; 2] {
        let (tallies, state, zero) = (
            [Tally::EMPTY; TALLIES],
            State::default(),
            Element::default(),
        );
        let opening = CheckpointOpening {
            coin: ComplianceCoin {
                owner: zero,
                rho: zero,
                generation: 0,
                tier: 0,
                total: 0,
                history: zero,
            },
            salt: zero.0,
            other_messages: Default::default(),
            blindings: Default::default(),
        };
        let chunk = Chunk {
            tallies: tallies.clone(),
            before: state,
            entries: Vec::new(),
            after: state,
        };
        let conclusion = Conclusion {
            tallies,
            subject: opening.subject(),
            opening,
            last: state,
        };
        [
            Self::History(Box::new(chunk)),
            Self::Checkpoint(Box::new(conclusion)),
        ]
    }

    fn to_live(&self) -> live::AuditWitness {
        match self {
            Self::History(chunk) => live::AuditWitness::History(Box::new(live::Chunk {
                tallies: chunk.tallies.each_ref().map(Tally::to_live),
                before: chunk.before.to_live(),
                entries: chunk.entries.iter().map(Entry::to_live).collect(),
                after: chunk.after.to_live(),
            })),
            Self::Checkpoint(end) => live::AuditWitness::Checkpoint(Box::new(live::Conclusion {
                tallies: end.tallies.each_ref().map(Tally::to_live),
                subject: end.subject.to_live(),
                opening: end.opening.to_live(),
                last: end.last.to_live(),
                carried_blinding: Field::default(),
            })),
        }
    }

    /// Its circuit's name in the network file.
    pub fn name(&self) -> &'static str {
        self.to_live().name()
    }

    /// Records its circuit's constraints, on which its values have no bearing.
    pub fn compile(&self) -> Result<Compiled, Error> {
        self.to_live().compile(Version::FIRST)
    }

    /// The value of every variable.
    pub fn assign(&self) -> Zeroizing<Vec<Field>> {
        self.to_live().assign(Version::FIRST)
    }
}
