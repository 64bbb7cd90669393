//! The network file as it is written, in TOML. Hashes and signatures cover its binary encoding, so
//! layout and comments do not matter.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::PublicKey;
use serde::{Deserialize, Serialize};

use crate::authority::{Purpose, ValidatorKey};
use crate::bytes::digest;
use crate::{Bytes, Error, Id};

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

/// The issuer's public keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct IssuerKeys {
    /// Verifies mints.
    pub signing_key: Bytes<32>,
    /// Redemptions' notes are encrypted to it.
    pub note_key: Bytes<32>,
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
    /// The relation's version.
    pub version: u32,
    /// The depth of the list's tree.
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
    /// The name of the proving key's file, in any folder of keys.
    pub fn file_name(&self) -> String {
        format!("{}.pk", self.proving_key_hash)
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
    pub(super) signatures: Vec<Bytes<64>>,
    /// The part that never changes.
    pub genesis: Genesis,
    /// The part that can.
    pub config: Config,
}

impl NetworkFile {
    /// The longest text that is read.
    pub const MAX_BYTES: usize = 4 << 20;

    /// The file, signed by `validators`, in the committee's order.
    pub fn signed(genesis: Genesis, config: Config, validators: &[ValidatorKey]) -> Self {
        let id = genesis.id();
        let signatures =
            validators.iter().map(|key| key.signer().sign(Purpose::NetworkFile, &id, &config)).collect();
        Self { format: FORMAT, signatures, genesis, config }
    }

    pub(super) fn parse(text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        Error::unless(text.len() <= Self::MAX_BYTES, WHAT, "it is over 4 MiB")?;
        // The message alone: the full error quotes a line, and this might be a key file given by mistake.
        let invalid = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            Error::invalid(WHAT, format!("line {}: {}", before.matches('\n').count() + 1, error.message()))
        };
        match toml::from_str::<Header>(text).map_err(invalid)?.format {
            FORMAT => toml::from_str(text).map_err(invalid),
            version => Err(Error::UnknownVersion { what: WHAT, version }),
        }
    }

    pub(super) fn to_text(&self) -> Result<String, Error> {
        let body = toml::to_string_pretty(self).map_err(|cause| Error::invalid(WHAT, cause))?;
        Ok(format!(
            "# PaxPay network {}\n# Signed by its validators: an edit makes it invalid.\n{body}",
            self.genesis.id()
        ))
    }
}
