//! Every use of MiMC. The circuits compute the same with their own gadgets.

use paxpay_blindsig::Scalar;

use super::request::Circuit;
use crate::Field;
pub use crate::live::hashes::{
    MESSAGE_BITS, bit_range, coin, compliance_coin, embed, message, padding_serial, payee_bits,
    power_of_two, serial, standing,
};
use crate::live::{FirstRelation, Relation, Rho, Serial};

/// One tag per use. On any one network, each has a fixed number of inputs.
pub mod tags {
    use super::Circuit;
    pub use crate::live::CircuitTags as PerCircuit;
    pub use crate::live::hashes::tags::{
        COIN, COMPLIANCE_COIN, HISTORY, OWNER, PADDING_SERIAL, SERIAL,
    };

    /// The tags whose number of inputs depends on the circuit.
    pub const fn of(circuit: Circuit) -> PerCircuit {
        PerCircuit::of(circuit.live())
    }
}

/// The `rho` of each output in turn. `anchors` are the serials, or the lock keys that stand in.
pub fn rhos(
    circuit: Circuit,
    seed: Field,
    anchors: &[Field],
) -> impl Iterator<Item = Field> + use<> {
    let serials: Vec<_> = anchors.iter().copied().map(Serial::from_field).collect();
    FirstRelation::each_rho(circuit.live(), seed, &serials).map(Rho::field)
}

/// `cm`, which fixes every output's message and blinding factor.
pub fn commitment(
    circuit: Circuit,
    salt: Field,
    messages: &[Scalar],
    blindings: &[Scalar],
) -> Field {
    FirstRelation.commitment(circuit.live(), salt, messages, blindings)
}
