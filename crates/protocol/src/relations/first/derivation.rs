//! How relation 1 derives each output's `rho`, and the commitment to all outputs.

use paxpay_blindsig::Scalar;
use paxpay_mimc::{Hasher, Tag};

use crate::Field;
use crate::crypto::hashes::embed;
use crate::requests::{Circuit, Shape};
use crate::values::{Rho, Serial};

/// The tags of the hashes whose number of inputs depends on the circuit.
pub struct CircuitTags {
    /// For an output's `rho`.
    pub rho: Tag,
    /// For `cm`.
    pub commitment: Tag,
    /// For the weights with which a circuit checks all of its signatures at once.
    pub weights: Tag,
}

impl CircuitTags {
    /// The tags of one circuit of relation 1.
    pub const fn of(circuit: Circuit) -> Self {
        macro_rules! named {
            ($name:literal) => {
                Self {
                    rho: Tag::new(concat!("paxpay/rho/", $name)),
                    commitment: Tag::new(concat!("paxpay/commitment/", $name)),
                    weights: Tag::new(concat!("paxpay/weights/", $name)),
                }
            };
        }
        match circuit {
            Circuit::Transfer(Shape::Standard) => named!("standard"),
            Circuit::Transfer(Shape::Wide) => named!("wide"),
            // Relation 1 lacks these, and refuses such a request before it hashes anything.
            Circuit::Transfer(Shape::Sweep) | Circuit::Claim => named!("none"),
            Circuit::Register => named!("register"),
            Circuit::Mint => named!("mint"),
        }
    }
}

pub(super) fn rhos(
    circuit: Circuit,
    seed: Field,
    serials: &[Serial],
) -> impl Iterator<Item = Rho> + use<> {
    let serials: Vec<_> = serials.iter().map(|serial| serial.field()).collect();
    let prefix = Hasher::new(CircuitTags::of(circuit).rho)
        .absorb(&[seed])
        .absorb(&serials);
    let rho_of = move |output| prefix.clone().absorb(&[Field::from(output)]).finish();
    (0u64..).map(rho_of).map(Rho::from_field)
}

pub(super) fn commitment(
    circuit: Circuit,
    salt: Field,
    messages: &[Scalar],
    blindings: &[Scalar],
) -> Field {
    let scalars: Vec<_> = messages.iter().chain(blindings).map(embed).collect();
    Hasher::new(CircuitTags::of(circuit).commitment)
        .absorb(&[salt])
        .absorb(&scalars)
        .finish()
}
