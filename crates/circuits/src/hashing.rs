//! The hashes in which the relations differ: MiMC in relation 1, and Poseidon from relation 2 on.

use paxpay_protocol::poseidon::Domain;
use paxpay_protocol::{Circuit, CircuitTags, STATE_TAG, Version};

use crate::builder::Builder;
use crate::gadgets::{hashes, poseidon};
use crate::num::Num;

/// The hash functions that one circuit uses. MiMC's tags depend on the circuit, and Poseidon's
/// domains do not.
#[derive(Clone, Copy)]
pub(crate) enum Hashing {
    Mimc(Circuit),
    Poseidon,
}

impl Hashing {
    pub(crate) fn of(relation: Version, circuit: Circuit) -> Self {
        match relation {
            Version::FIRST => Self::Mimc(circuit),
            _ => Self::Poseidon,
        }
    }

    /// The `rho` of each output, from the seed and the serials.
    pub(crate) fn rhos(self, builder: &mut Builder, inputs: &[&Num], count: usize) -> Vec<Num> {
        let Self::Mimc(circuit) = self else {
            return poseidon::squeeze(builder, Domain::Rho, inputs, count);
        };
        let prefix = hashes::tagged(builder, CircuitTags::of(circuit).rho, inputs);
        (0..count as u64)
            .map(|output| hashes::compress(builder, &prefix, &Num::constant(output)))
            .collect()
    }

    /// Computes `cm`, the commitment to all outputs, from the salt, the messages and the blinding
    /// factors.
    pub(crate) fn commitment(self, builder: &mut Builder, inputs: &[&Num]) -> Num {
        match self {
            Self::Mimc(circuit) => {
                hashes::tagged(builder, CircuitTags::of(circuit).commitment, inputs)
            }
            Self::Poseidon => poseidon::hash(builder, Domain::Commitment, inputs),
        }
    }

    /// The commitment to an audit's state.
    pub(crate) fn audit_state(self, builder: &mut Builder, inputs: &[&Num]) -> Num {
        match self {
            Self::Mimc(_) => hashes::tagged(builder, STATE_TAG, inputs),
            Self::Poseidon => poseidon::hash(builder, Domain::AuditState, inputs),
        }
    }
}
