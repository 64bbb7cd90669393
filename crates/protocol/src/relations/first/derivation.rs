//! What is particular to relation 1: how it derives each output's `rho` and the commitment to all
//! outputs, and its rules for regulated transfers.

use ark_ff::AdditiveGroup;
use paxpay_blindsig::{PublicKey, Scalar};
use paxpay_mimc::{Hasher, Tag};

use crate::Field;
use crate::crypto::hashes::{embed, fits};
use crate::regulation::{LEAF_FIELDS, ListPath};
use crate::relations::shared_rules::{RuleChecks, Successor, limit_rules};
use crate::relations::witness::{Rule, Witness};
use crate::requests::{Circuit, Shape};
use crate::values::{Rho, Serial};

/// The tags of the hashes whose number of inputs depends on the circuit.
pub struct CircuitTags {
    /// The tag for deriving an output's `rho`.
    pub rho: Tag,
    /// The tag for `cm`, the commitment to all outputs.
    pub commitment: Tag,
    /// The tag for the weights with which a circuit checks all of its signatures at once.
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
            // Relation 1 lacks these circuits, and refuses such a request before it hashes
            // anything.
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

/// How a transfer changes its compliance coin under relation 1. Everything that is sent counts
/// against the limits, and there are no periods.
pub(super) fn successor(witness: &Witness) -> Successor {
    Successor {
        counted: witness.sent(),
        period: Field::ZERO,
        counters: Field::ZERO,
        pays_outright: false,
    }
}

pub(super) fn compliance_rules(witness: &Witness, committee: &PublicKey) -> RuleChecks {
    let Some((coin, policy)) = witness.regulation() else {
        return Vec::new();
    };
    let paths = coin.paths.iter().zip(witness.parties());
    let found: Vec<_> = paths.map(|(path, party)| path.restriction(party)).collect();
    let leads_to_root = |path: &ListPath| {
        path.root() == policy.root.field() && fits(path.leaf, LEAF_FIELDS.iter().sum())
    };
    let sent = witness.sent();
    [
        vec![(Rule::ListPath, coin.paths.iter().all(leads_to_root))],
        witness.account_rules(coin, Field::ZERO, committee),
        witness.list_rules(coin, &found, sent != Field::ZERO),
        limit_rules(coin, policy.limits[coin.tier_place()], sent),
    ]
    .concat()
}
