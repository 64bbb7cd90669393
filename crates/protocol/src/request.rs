//! Requests: what the id covers, what travels beside it, and what each one locks.

use std::collections::BTreeSet;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::{Base, BlindedMessage};

use crate::attestation::Attestation;
use crate::bytes::digest;
use crate::encryption::SEAL_OVERHEAD;
use crate::note::SealedNote;
use crate::plan::TransferPlan;
use crate::policy::PolicyHeader;
use crate::{Bytes, Element, Error, Field, Id, encode};

/// An encoded Groth16 proof.
pub type ProofBytes = Bytes<576>;

/// The numbers of slots of a transfer. All transfers of one shape look alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub enum Shape {
    /// Two coins in; one recipient and change out.
    Standard,
    /// Four coins in; eight recipients and change out.
    Wide,
}

impl Shape {
    /// Slots for coins spent, not counting the compliance coin.
    pub const fn inputs(self) -> usize {
        match self {
            Self::Standard => 2,
            Self::Wide => 4,
        }
    }

    /// Slots for payments.
    pub const fn recipients(self) -> usize {
        match self {
            Self::Standard => 1,
            Self::Wide => 8,
        }
    }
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

impl Circuit {
    /// The version of the relations that this release proves.
    pub const VERSION: u32 = 1;

    /// The circuits that a network of this mode needs.
    pub fn all(regulated: bool) -> Vec<Self> {
        let mut circuits = vec![
            Self::Transfer(Shape::Standard),
            Self::Transfer(Shape::Wide),
            Self::Mint,
        ];
        circuits.extend(regulated.then_some(Self::Register));
        circuits
    }

    /// Its name in the network file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Transfer(Shape::Standard) => "standard",
            Self::Transfer(Shape::Wide) => "wide",
            Self::Register => "register",
            Self::Mint => "mint",
        }
    }

    /// How many serials, or lock keys in their place, it shows. The compliance coin's comes last.
    pub fn anchors(self, regulated: bool) -> usize {
        match self {
            Self::Transfer(shape) => shape.inputs() + usize::from(regulated),
            Self::Register => 2,
            Self::Mint => 1,
        }
    }

    /// How many coins it creates: the recipients', the change, then the compliance coin.
    pub fn outputs(self, regulated: bool) -> usize {
        match self {
            Self::Transfer(shape) => shape.recipients() + 1 + usize::from(regulated),
            Self::Register | Self::Mint => 1,
        }
    }

    /// How many notes to others it carries. Note `j` describes output `j`.
    pub fn notes(self) -> usize {
        match self {
            Self::Transfer(shape) => shape.recipients(),
            Self::Register => 0,
            Self::Mint => 1,
        }
    }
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
        /// The sender's [`TransferPlan`], sealed.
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

impl Action {
    /// The circuit that proves it.
    pub fn circuit(&self) -> Circuit {
        match self {
            Self::Transfer { shape, .. } => Circuit::Transfer(*shape),
            Self::Register(_) => Circuit::Register,
            Self::Mint { .. } => Circuit::Mint,
        }
    }

    /// The keys that a validator gives to one request for good.
    pub fn lock_keys(&self) -> Vec<Bytes<32>> {
        match self {
            Self::Transfer { serials, .. } => serials
                .iter()
                .map(|serial| digest("serial lock", serial))
                .collect(),
            Self::Register(Attestation { admission, .. }) => vec![
                digest(
                    "identity lock",
                    &(admission.identity_tag, admission.generation),
                ),
                digest("address lock", &(admission.owner, admission.generation)),
            ],
            Self::Mint { reference, .. } => vec![digest("mint lock", reference)],
        }
    }

    /// The unique values from which the outputs' `rho` derive.
    pub fn anchors(&self) -> Vec<Field> {
        match self {
            Self::Transfer { serials, .. } => serials.iter().map(|serial| serial.0).collect(),
            _ => self.lock_keys().into_iter().map(Bytes::to_field).collect(),
        }
    }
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

impl Body {
    /// The id.
    pub fn id(&self, network: &Id) -> Id {
        digest("request", &(network, self))
    }
}

/// `h_j`, the base under which output `j` of the request `id` is signed.
pub(crate) fn base(id: &Id, output: usize) -> Base {
    Base::hash(&encode(&(id, output as u32)))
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

fn expect_count(found: usize, expected: usize, what: &str) -> Result<(), Error> {
    if found == expected {
        Ok(())
    } else {
        Err(Error::invalid(
            "request",
            format!("{found} {what} instead of {expected}"),
        ))
    }
}

impl Request {
    /// Checks every count and length, and that the serials differ.
    pub fn check_form(&self, regulated: bool) -> Result<(), Error> {
        let (action, circuit) = (&self.body.action, self.body.action.circuit());
        expect_count(self.body.notes.len(), circuit.notes(), "notes")?;
        expect_count(
            self.blinded.len(),
            circuit.outputs(regulated),
            "blinded coins",
        )?;
        let under_policy = regulated && matches!(action, Action::Transfer { .. });
        expect_count(
            self.policy.iter().len(),
            usize::from(under_policy),
            "policies",
        )?;
        expect_count(
            self.issuer_signature.iter().len(),
            usize::from(circuit == Circuit::Mint),
            "issuer signatures",
        )?;
        match action {
            Action::Transfer {
                shape,
                serials,
                self_note,
                ..
            } => {
                expect_count(serials.len(), circuit.anchors(regulated), "serials")?;
                expect_count(
                    self_note.len(),
                    TransferPlan::padded_bytes(*shape) + SEAL_OVERHEAD,
                    "bytes of self note",
                )?;
                let distinct = serials.iter().collect::<BTreeSet<_>>().len() == serials.len();
                Error::unless(distinct, "request", "two of its serials are equal")
            }
            Action::Register(_) => {
                Error::unless(regulated, "request", "a plain network has no registration")
            }
            Action::Mint { .. } => Ok(()),
        }
    }

    /// `c_j`, decoded.
    pub fn blinded_coin(&self, output: usize) -> Result<BlindedMessage, Error> {
        let bytes = self
            .blinded
            .get(output)
            .ok_or_else(|| Error::invalid("request", "it has no such output"))?;
        BlindedMessage::from_bytes(&bytes.0).map_err(|cause| Error::invalid("blinded coin", cause))
    }
}
