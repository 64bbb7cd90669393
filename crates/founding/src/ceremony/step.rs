//! One step of a ceremony, as its author signs it. An [`Id`] in it is the BLAKE3 of a file of
//! points.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{CircuitKeys, Id, Purpose};
use serde::Serialize;

use crate::board::Message;

/// How far a ceremony is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Phase {
    /// The first phase, which serves all circuits.
    Powers,
    /// The second, with a secret for each circuit.
    Circuits,
    /// The keys are made.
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

/// Lists have one item for each circuit of the plan, except the links of the powers.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) enum Action {
    /// The number of powers, and each circuit's name and digest, for relation 1.
    Plan {
        size: usize,
        circuits: Vec<(String, Id)>,
    },
    Powers {
        links: Vec<Vec<u8>>,
        points: Id,
    },
    /// Closes the first phase.
    Opening {
        fixed: Vec<Id>,
        deltas: Vec<Id>,
    },
    Deltas {
        links: Vec<Vec<u8>>,
        points: Vec<Id>,
    },
    /// Closes the second.
    Keys(Vec<CircuitKeys>),
    /// A plan for a later relation.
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
