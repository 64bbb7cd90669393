//! One step of a ceremony, as its author signs it. An [`Id`] in it is the BLAKE3 of a file of
//! points.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{CircuitKeys, Id, Purpose};
use serde::Serialize;

use crate::board::Message;

/// How far a ceremony has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Phase {
    /// The first phase, which serves all circuits.
    Powers,
    /// The second phase, with a secret for each circuit.
    Circuits,
    /// Both phases are closed, and the keys are made.
    Finished,
}

impl Phase {
    pub(super) fn number(self) -> usize {
        self as usize + 1
    }
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Step {
    pub(crate) previous: Id,
    pub(crate) action: Action,
}

impl Message for Step {
    const KIND: &'static str = "ceremony step";
    const PURPOSE: Purpose = Purpose::CeremonyStep;
}

/// What a step does. `Powers` is a contribution to the first phase and `Deltas` to the second, and
/// their `links` show that the author knew the secrets that it added. Each list has one item for
/// each circuit of the plan, except the `links` of `Powers`.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) enum Action {
    /// Starts a ceremony for relation 1, with the number of powers and each circuit's name and
    /// digest.
    Plan {
        size: usize,
        circuits: Vec<(String, Id)>,
    },
    Powers {
        links: Vec<Vec<u8>>,
        points: Id,
    },
    /// Closes the first phase, and names the points with which each circuit enters the second.
    Opening {
        fixed: Vec<Id>,
        deltas: Vec<Id>,
    },
    Deltas {
        links: Vec<Vec<u8>>,
        points: Vec<Id>,
    },
    /// Closes the second phase, and lists the finished keys.
    Keys(Vec<CircuitKeys>),
    /// Like `Plan`, for a relation after the first.
    LaterPlan {
        relation: u32,
        size: usize,
        circuits: Vec<(String, Id)>,
    },
}

impl Action {
    /// The relation, if this is a plan.
    pub(super) fn relation(&self) -> Option<u32> {
        match self {
            Self::Plan { .. } => Some(1),
            Self::LaterPlan { relation, .. } => Some(*relation),
            _ => None,
        }
    }
}
