//! A request: the body, which its id covers, and the proof and signatures that travel beside it.

use std::io;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::{Base, BlindedMessage};

use super::action::Action;
use super::pool::Withdrawal;
use crate::money::SealedNote;
use crate::regulation::PolicyHeader;
use crate::version::Version;
use crate::{Bytes, Element, Error, Id, digest, encode};

/// An encoded Groth16 proof.
pub type ProofBytes = Bytes<576>;

/// All that a request's id covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    /// The relation that the request names. A transfer is proved under this relation, while a mint
    /// or a registration always names relation 1, and a claim relation 2.
    pub relation: Version,
    /// The kind of request, with the public values of that kind.
    pub action: Action,
    /// `cm`, the commitment to every output.
    pub commitment: Element,
    /// The encrypted notes to the recipients.
    pub notes: Vec<SealedNote>,
    /// A value that looks random. A checkpoint derives it from the auditor's challenge, and a
    /// direct payment from the payee's tag. A withdrawal has its address and its fee here.
    pub context: Bytes<32>,
}

impl Body {
    /// The request's id on this network.
    pub fn id(&self, network: &Id) -> Id {
        digest("request", &(network, self))
    }

    /// What the request asks of the pool, if it is a withdrawal.
    pub fn withdrawal(&self) -> Option<Withdrawal> {
        Withdrawal::in_context(&self.context, self.action.public_amounts().1)
    }
}

impl BorshSerialize for Body {
    fn serialize<W: io::Write>(&self, writer: &mut W) -> io::Result<()> {
        self.relation.write_before(&self.action, writer)?;
        (self.commitment, &self.notes, self.context).serialize(writer)
    }
}

impl BorshDeserialize for Body {
    fn deserialize_reader<R: io::Read>(reader: &mut R) -> io::Result<Self> {
        let (relation, action) = Version::read_before(reader)?;
        let (commitment, notes, context) = BorshDeserialize::deserialize_reader(reader)?;
        Ok(Self {
            relation,
            action,
            commitment,
            notes,
            context,
        })
    }
}

/// `h_j`, the base under which output `j` of the request `id` is signed.
pub(crate) fn base(id: &Id, output: usize) -> Base {
    bases([(id, output)].into_iter())[0]
}

/// The [`base`] of each of many outputs. Hashing them together is faster than one by one.
pub(crate) fn bases<'a>(outputs: impl Iterator<Item = (&'a Id, usize)>) -> Vec<Base> {
    let inputs: Vec<_> = outputs
        .map(|(id, output)| encode(&(id, output as u32)))
        .collect();
    Base::hash_each(&inputs.iter().map(|input| &input[..]).collect::<Vec<_>>())
}

/// What a validator is asked to sign. Points stay encoded, because most readers never need them.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Request {
    /// The part of the request that its id covers.
    pub body: Body,
    /// The blinded coin `c_j` of each output.
    pub blinded: Vec<Bytes<{ BlindedMessage::BYTES }>>,
    /// The proof.
    pub proof: ProofBytes,
    /// The version of the circuit's keys that the proof was made with.
    pub circuit_version: u32,
    /// For a transfer or a claim on a regulated network, the policy that it was proved under.
    pub policy: Option<PolicyHeader>,
    /// For a mint, the issuer's signature on the id.
    pub issuer_signature: Option<Bytes<64>>,
}

impl Request {
    /// Decodes the blinded coin `c_j` of output number `output`.
    pub fn blinded_coin(&self, output: usize) -> Result<BlindedMessage, Error> {
        let bytes = self
            .blinded
            .get(output)
            .ok_or_else(|| Error::invalid("request", "it has no such output"))?;
        BlindedMessage::from_bytes(&bytes.0).map_err(|cause| Error::invalid("blinded coin", cause))
    }
}
