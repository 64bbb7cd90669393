//! Requests: what the id covers, what travels beside it, and what each one locks.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::BlindedMessage;

use super::attestation::Attestation;
use super::convert::{Released, recast, twins};
use super::note::SealedNote;
use super::policy::PolicyHeader;
pub use crate::live::ProofBytes;
use crate::live::{self, FirstRelation, Relation, Serial, Version};
use crate::{Bytes, Element, Error, Field, Id};

/// The numbers of slots of a transfer. All transfers of one shape look alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum Shape {
    /// Two coins in; one recipient and change out.
    Standard,
    /// Four coins in; eight recipients and change out.
    Wide,
}

/// A relation with Groth16 keys of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Circuit {
    /// Spends coins.
    Transfer(Shape),
    /// Opens a compliance coin.
    Register,
    /// Creates a coin.
    Mint,
}

/// What a request does.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Action {
    /// Spends coins.
    Transfer {
        /// Its shape.
        shape: Shape,
        /// One per input slot.
        serials: Vec<Element>,
        /// The amount given back to the issuer.
        redeemed: u64,
        /// The sender's [`TransferPlan`](crate::plan::TransferPlan), sealed.
        self_note: Vec<u8>,
    },
    /// Opens a compliance coin.
    Register(Attestation),
    /// Creates a coin.
    Mint {
        /// The coin's value.
        amount: u64,
        /// A keyed hash of the issuer's reference.
        reference: Bytes<32>,
    },
}

/// All that a request's id covers.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Body {
    /// What it does.
    pub action: Action,
    /// `cm`.
    pub commitment: Element,
    /// To the recipients.
    pub notes: Vec<SealedNote>,
    /// Random, except in a checkpoint.
    pub context: Bytes<32>,
}

/// What a validator is asked to sign. Points stay encoded, because most readers never need them.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Request {
    /// What the id covers.
    pub body: Body,
    /// `c_j` for each output.
    pub blinded: Vec<Bytes<{ BlindedMessage::BYTES }>>,
    /// The proof.
    pub proof: ProofBytes,
    /// The version of the circuit that it was made for.
    pub circuit_version: u32,
    /// For a transfer on a regulated network, the policy that it was proved under.
    pub policy: Option<PolicyHeader>,
    /// For a mint, the issuer's signature on the id.
    pub issuer_signature: Option<Bytes<64>>,
}

twins!(Action, Body, Request);

impl Shape {
    /// Its live twin.
    #[doc(hidden)]
    pub const fn live(self) -> live::Shape {
        match self {
            Self::Standard => live::Shape::Standard,
            Self::Wide => live::Shape::Wide,
        }
    }

    /// Slots for coins spent, not counting the compliance coin.
    pub const fn inputs(self) -> usize {
        self.live().inputs()
    }

    /// Slots for payments.
    pub const fn recipients(self) -> usize {
        self.live().recipients()
    }
}

impl Circuit {
    /// The version of the relation that these types stand for.
    pub const VERSION: u32 = Version::FIRST.number();

    /// Its live twin.
    #[doc(hidden)]
    pub const fn live(self) -> live::Circuit {
        match self {
            Self::Transfer(shape) => live::Circuit::Transfer(shape.live()),
            Self::Register => live::Circuit::Register,
            Self::Mint => live::Circuit::Mint,
        }
    }

    pub(super) fn of_first_relation(circuit: live::Circuit) -> Self {
        match circuit {
            live::Circuit::Transfer(shape) => Self::Transfer(recast(&shape)),
            live::Circuit::Register => Self::Register,
            live::Circuit::Mint => Self::Mint,
            live::Circuit::Claim => unreachable!("relation 1 has no claim"),
        }
    }

    /// The circuits that a network of this mode needs.
    pub fn all(regulated: bool) -> Vec<Self> {
        let circuits = FirstRelation.circuits(regulated);
        circuits.into_iter().map(Self::of_first_relation).collect()
    }

    /// Its name in the network file.
    pub fn name(self) -> &'static str {
        self.live().name()
    }

    /// How many serials, or lock keys in their place, it shows. The compliance coin's comes last.
    pub fn anchors(self, regulated: bool) -> usize {
        self.live().serials(regulated)
    }

    /// How many coins it creates: the recipients', the change, then the compliance coin.
    pub fn outputs(self, regulated: bool) -> usize {
        self.live().outputs(regulated)
    }

    /// How many notes to others it carries. Note `j` describes output `j`.
    pub fn notes(self) -> usize {
        self.live().notes()
    }
}

impl Action {
    /// The circuit that proves it.
    pub fn circuit(&self) -> Circuit {
        Circuit::of_first_relation(self.to_live().circuit())
    }

    /// The keys that a validator gives to one request for good.
    pub fn lock_keys(&self) -> Vec<Bytes<32>> {
        self.to_live().lock_keys()
    }

    /// The unique values from which the outputs' `rho` derive.
    pub fn anchors(&self) -> Vec<Field> {
        self.to_live()
            .serials()
            .into_iter()
            .map(Serial::field)
            .collect()
    }
}

impl Body {
    /// The id.
    pub fn id(&self, network: &Id) -> Id {
        self.to_live().id(network)
    }
}

impl Request {
    /// Checks every count and length, and that the serials differ.
    pub fn check_form(&self, regulated: bool) -> Result<(), Error> {
        FirstRelation.check_form(&self.to_live(), regulated)
    }

    /// `c_j`, decoded.
    pub fn blinded_coin(&self, output: usize) -> Result<BlindedMessage, Error> {
        self.to_live().blinded_coin(output)
    }
}
