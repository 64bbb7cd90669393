//! The network file as it is written, in TOML. Hashes and signatures cover its binary encoding, so
//! layout and comments do not matter.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::PublicKey;
use serde::{Deserialize, Serialize};

use crate::crypto::{IssuerKeys, Purpose, ValidatorKey, signed_by};
use crate::{Bytes, Error, Id, digest};

pub(super) const WHAT: &str = "network file";
const FORMAT: u32 = 1;

/// A member of the committee.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// Verifies its receipts.
    pub receipt_key: Bytes<32>,
    /// Verifies its signature shares.
    pub share_key: Bytes<{ PublicKey::BYTES }>,
}

/// Where a network's first keys came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Origin {
    /// One party made them all, and could create money that nobody can see.
    Dealer,
    /// The validators made the committee's key jointly, and the circuits' keys in a ceremony.
    Ceremony {
        /// The hash of the key generation's transcript.
        key_generation: Id,
        /// The hash of the ceremony's last step, which covers all before it.
        transcript: Id,
    },
}

/// The part that never changes. Its hash is the network's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Genesis {
    /// The asset's code, such as `EUR`.
    pub asset: String,
    /// Minor units per unit, as a power of ten.
    pub decimals: u8,
    /// Whether the committee's secrets are public, as in tests.
    pub insecure: bool,
    /// Verifies coins.
    pub committee_key: Bytes<{ PublicKey::BYTES }>,
    /// The first regulator key. A network is regulated exactly if it has one.
    pub regulator_key: Option<Bytes<32>>,
    /// Where the first keys came from.
    pub origin: Origin,
    /// The first issuer keys.
    pub issuer: IssuerKeys,
    /// The committee.
    pub validators: Vec<Member>,
}

impl Genesis {
    /// The network's id.
    pub fn id(&self) -> Id {
        digest("network", self)
    }
}

/// One version of one circuit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct CircuitKeys {
    /// As [`Circuit::name`](crate::request::Circuit::name) gives it.
    pub name: String,
    /// Counts the setups for this name, from 1. A request says which it was proved with.
    pub version: u32,
    /// The number of the relation that the keys were made for.
    pub relation: u32,
    /// Whether it serves only to check what is already final.
    pub retired: bool,
    /// The depth of the list's tree under relation 1. Relation 2's tree has one depth.
    pub list_depth: u8,
    /// BLAKE3 of the proving key's file.
    pub proving_key_hash: Bytes<32>,
    /// The length of that file.
    pub proving_key_bytes: u64,
    /// The whole verifying key, so that the file alone can check any proof.
    #[serde(with = "hex")]
    pub verifying_key: Vec<u8>,
}

impl CircuitKeys {
    /// Reads a file of new circuits, as [`CircuitKeys::list_to_text`] writes it.
    pub fn list_from_text(text: &str) -> Result<Vec<Self>, Error> {
        parse_versioned::<CircuitList>(text, "circuits file").map(|list| list.circuits)
    }

    /// The text of a file of new circuits, for a network file to take in.
    pub fn list_to_text(circuits: &[Self]) -> Result<String, Error> {
        toml::to_string_pretty(&CircuitList {
            format: FORMAT,
            circuits: circuits.into(),
        })
        .map_err(|cause| Error::invalid("circuits file", cause))
    }

    /// The name of the proving key's file, in any folder of keys.
    pub fn file_name(&self) -> String {
        format!("{}.pk", self.proving_key_hash)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CircuitList {
    format: u32,
    circuits: Vec<CircuitKeys>,
}

/// Reads up to 1 MiB of TOML whose `format` is 1. `what` names the file in errors.
pub fn parse_versioned<T: serde::de::DeserializeOwned>(
    text: &str,
    what: &'static str,
) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    Error::unless(
        text.len() <= NetworkFile::MAX_BYTES,
        what,
        "it is over 1 MiB",
    )?;
    // The message alone: the full error quotes a line, and this might be a key file given by
    // mistake.
    let invalid = |error: toml::de::Error| {
        let before = error
            .span()
            .and_then(|span| text.get(..span.start))
            .unwrap_or_default();
        Error::invalid(
            what,
            format!(
                "line {}: {}",
                before.matches('\n').count() + 1,
                error.message()
            ),
        )
    };
    match toml::from_str::<Header>(text).map_err(invalid)?.format {
        FORMAT => toml::from_str(text).map_err(invalid),
        version => Err(Error::UnknownVersion { what, version }),
    }
}

/// The part that a quorum of validators can change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Rises with each change.
    pub version: u64,
    /// Each validator's `host:port`.
    pub endpoints: Vec<String>,
    /// For each validator, the SHA-256 of each TLS public key that it may present. With none,
    /// which only a loopback endpoint may have, it is reached without TLS.
    pub tls_pins: Vec<Vec<Bytes<32>>>,
    /// The current key, then the former ones.
    pub regulator_keys: Vec<Bytes<32>>,
    /// The current keys, then the former ones.
    pub issuers: Vec<IssuerKeys>,
    /// Every circuit that is or was in use.
    pub circuits: Vec<CircuitKeys>,
}

/// A network file whose contents are still to be checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkFile {
    format: u32,
    signatures: Vec<Bytes<64>>,
    /// The part that never changes.
    pub genesis: Genesis,
    /// The part that can.
    pub config: Config,
}

impl NetworkFile {
    /// The longest text that is read.
    pub const MAX_BYTES: usize = 1 << 20;

    /// The file, signed by those of `validators` who are members.
    pub fn signed(genesis: Genesis, config: Config, validators: &[ValidatorKey]) -> Self {
        let signatures = vec![Bytes([0; 64]); genesis.validators.len()];
        let mut file = Self {
            format: FORMAT,
            signatures,
            genesis,
            config,
        };
        validators.iter().for_each(|key| _ = file.sign(key));
        file
    }

    /// Adds one validator's signature, and returns its place; `None` if it is no member.
    pub fn sign(&mut self, key: &ValidatorKey) -> Option<usize> {
        let signer = key.signer();
        let place = self
            .genesis
            .validators
            .iter()
            .position(|member| member.receipt_key == signer.public())?;
        *self.signatures.get_mut(place)? =
            signer.sign_for(Purpose::NetworkFile, &self.genesis.id(), &self.config);
        Some(place)
    }

    /// Takes the signatures that `other` has for the same contents.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        let same = (&self.genesis, &self.config, self.signatures.len())
            == (&other.genesis, &other.config, other.signatures.len());
        Error::unless(same, WHAT, "its contents differ from the other copy's")?;
        other
            .signers()
            .into_iter()
            .for_each(|place| self.signatures[place] = other.signatures[place]);
        Ok(())
    }

    /// The places of the validators who have signed it.
    pub fn signers(&self) -> Vec<usize> {
        let id = self.genesis.id();
        let members = self
            .genesis
            .validators
            .iter()
            .zip(&self.signatures)
            .enumerate();
        let signed = |member: &Member, signature| {
            signed_by(
                &[member.receipt_key],
                Purpose::NetworkFile,
                &id,
                &self.config,
                signature,
            )
        };
        members
            .filter(|(_, (member, signature))| signed(member, signature))
            .map(|(place, _)| place)
            .collect()
    }

    /// Reads the text. This checks no signature.
    pub fn parse(text: &str) -> Result<Self, Error> {
        parse_versioned(text, WHAT)
    }

    /// The text.
    pub fn to_text(&self) -> Result<String, Error> {
        let body = toml::to_string_pretty(self).map_err(|cause| Error::invalid(WHAT, cause))?;
        Ok(format!(
            "# PaxPay network {}\n# Signed by its validators: an edit makes it invalid.\n{body}",
            self.genesis.id()
        ))
    }
}
