//! The network file as it is written, in TOML. Hashes and signatures cover its binary encoding, so
//! layout and comments do not matter.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::PublicKey;
use serde::{Deserialize, Serialize};

use super::era::{Era, Member, Succession};
use super::pool_terms::{PoolTerms, write_if_pooled};
use crate::crypto::{IssuerKeys, Purpose, ValidatorKey, signed_by};
use crate::{Bytes, Error, Id, digest};

pub(super) const WHAT: &str = "network file";
const FORMAT: u32 = 1;
/// The format of a network file with more than one era. A file with a single era stays in format 1.
const FORMAT_WITH_ERAS: u32 = 2;
/// The format of a pooled network's file, however many eras it has.
const FORMAT_WITH_POOL: u32 = 3;

/// Where a network's first keys came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
#[non_exhaustive]
pub enum Origin {
    /// One party made all the keys, and so could create money that nobody can see.
    Dealer,
    /// The validators made the committee's key jointly, and the circuits' keys in a ceremony.
    Ceremony {
        /// The hash of the key generation's transcript.
        key_generation: Id,
        /// The hash of the ceremony's last step, which covers all before it.
        transcript: Id,
    },
}

/// The part of a network file that never changes. Its hash is the network's id.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Genesis {
    /// The asset's code, such as `EUR`.
    pub asset: String,
    /// The asset's number of decimal places: one unit is `10^decimals` minor units.
    pub decimals: u8,
    /// Whether the committee's secrets are public, as in tests.
    pub insecure: bool,
    /// The committee's public key, which verifies the signatures on coins in every era.
    pub committee_key: Bytes<{ PublicKey::BYTES }>,
    /// The first regulator key. A network is regulated exactly if it has one.
    pub regulator_key: Option<Bytes<32>>,
    /// Where the first keys came from.
    pub origin: Origin,
    /// The first issuer keys. A network has either those or a `pool`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[borsh(serialize_with = "write_issuer")]
    pub issuer: Option<IssuerKeys>,
    /// The founding committee.
    pub validators: Vec<Member>,
    /// The terms of the pool that backs the money, if the network has no issuer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[borsh(serialize_with = "write_if_pooled")]
    pub pool: Option<PoolTerms>,
}

fn write_issuer(
    issuer: &Option<IssuerKeys>,
    writer: &mut impl std::io::Write,
) -> std::io::Result<()> {
    BorshSerialize::serialize(&issuer.unwrap_or(IssuerKeys::NOBODY), writer)
}

impl Genesis {
    /// The network's id.
    pub fn id(&self) -> Id {
        digest("network", self)
    }
}

/// The network file's record of the Groth16 keys for one version of one circuit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct CircuitKeys {
    /// The circuit's name, as [`Circuit::name`](crate::Circuit::name) gives it, or the name of an
    /// audit circuit.
    pub name: String,
    /// Numbers the sets of keys that have this name, from 1. A request states the version that it
    /// was proved with.
    pub version: u32,
    /// The number of the relation that the keys were made for.
    pub relation: u32,
    /// Whether the keys are retired, and so serve only to check requests that are already final.
    pub retired: bool,
    /// The depth of the list's tree under relation 1. The tree of later relations has a fixed
    /// depth.
    pub list_depth: u8,
    /// BLAKE3 of the proving key's file.
    pub proving_key_hash: Bytes<32>,
    /// The length of the proving key's file.
    pub proving_key_bytes: u64,
    /// The whole verifying key, so that the network file alone can check any proof.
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

/// The contents of a circuits file, which lists new keys for a network file to take in.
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
    parse_up_to(FORMAT, text, what)
}

/// Like [`parse_versioned`], for any `format` from 1 to `latest_format`.
pub fn parse_up_to<T: serde::de::DeserializeOwned>(
    latest_format: u32,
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
    // Only the error's message is kept. The full error quotes a line of the text, which would leak
    // a secret if a key file had been given by mistake.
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
        format if (1..=latest_format).contains(&format) => toml::from_str(text).map_err(invalid),
        version => Err(Error::UnknownVersion { what, version }),
    }
}

/// The part of a network file that a quorum of validators can change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The version of the network file, which rises with each change.
    pub version: u64,
    /// The `host:port` of each member of the latest committee.
    pub endpoints: Vec<String>,
    /// For each validator, the SHA-256 of each TLS public key that it may present. A validator
    /// without pins is reached without TLS, which is allowed only on a loopback endpoint.
    pub tls_pins: Vec<Vec<Bytes<32>>>,
    /// The regulator's current key, then the former ones. The list is empty on a plain network.
    pub regulator_keys: Vec<Bytes<32>>,
    /// The issuer's current keys, then the former ones. The list is empty on a pooled network.
    pub issuers: Vec<IssuerKeys>,
    /// Every circuit that is or was in use.
    pub circuits: Vec<CircuitKeys>,
}

/// A network file whose contents are still to be checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkFile {
    pub(super) format: u32,
    /// The latest committee's signatures, indexed by place. A member that has not signed has zeros.
    pub(super) signatures: Vec<Bytes<64>>,
    /// The part of the file that never changes.
    pub genesis: Genesis,
    /// The part of the file that a quorum of validators can change.
    pub config: Config,
    /// The committees after the first, in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) successions: Vec<Succession>,
}

/// What the latest committee signs: the file's [`Config`], and the hash of each succession.
#[derive(PartialEq)]
struct SignedPart<'a>(&'a Config, Vec<Id>);

impl BorshSerialize for SignedPart<'_> {
    fn serialize<W: std::io::Write>(&self, writer: &mut W) -> std::io::Result<()> {
        BorshSerialize::serialize(self.0, writer)?;
        self.1
            .iter()
            .try_for_each(|hash| BorshSerialize::serialize(hash, writer))
    }
}

impl NetworkFile {
    /// The longest network file that is accepted, in bytes.
    pub const MAX_BYTES: usize = 1 << 20;

    /// Makes a network's first file, and signs it with each key in `validators` that belongs to a
    /// member.
    pub fn signed(genesis: Genesis, config: Config, validators: &[ValidatorKey]) -> Self {
        let signatures = vec![Bytes([0; 64]); genesis.validators.len()];
        let mut file = Self {
            format: FORMAT,
            signatures,
            genesis,
            config,
            successions: Vec::new(),
        };
        file.format = file.due_format();
        validators.iter().for_each(|key| _ = file.sign(key));
        file
    }

    /// The earliest format that can hold the file's contents.
    pub(super) fn due_format(&self) -> u32 {
        match (&self.genesis.pool, &self.successions[..]) {
            (Some(_), _) => FORMAT_WITH_POOL,
            (None, []) => FORMAT,
            (None, _) => FORMAT_WITH_ERAS,
        }
    }

    /// Each era with its members, oldest first.
    pub(super) fn committees(&self) -> Vec<(Era, &[Member])> {
        let mut era = Era::first(self.genesis.validators.len());
        let mut committees = vec![(era, &self.genesis.validators[..])];
        for succession in &self.successions {
            era = era.next(succession.validators.len());
            committees.push((era, &succession.validators));
        }
        committees
    }

    /// The members of the latest committee.
    pub(super) fn members(&self) -> &[Member] {
        let latest = self.successions.last();
        latest.map_or(&self.genesis.validators, |latest| &latest.validators)
    }

    /// What the latest committee's signatures cover. In a file with one era, they cover just the
    /// [`Config`].
    fn signed_part(&self) -> SignedPart<'_> {
        let successions = self.successions.iter().map(|succession| {
            let routes = (&succession.former_endpoints, &succession.former_tls_pins);
            digest(
                "signed succession",
                &(succession.resharing, &succession.validators, routes),
            )
        });
        SignedPart(&self.config, successions.collect())
    }

    /// Signs the file with one validator's key, and returns that validator's place. Returns `None`
    /// if the key belongs to no member of the latest committee.
    pub fn sign(&mut self, key: &ValidatorKey) -> Option<usize> {
        let signer = key.signer();
        let mut members = self.members().iter();
        let place = members.position(|member| member.receipt_key == signer.public())?;
        let signature = signer.sign(
            Purpose::NetworkFile,
            &self.genesis.id(),
            &self.signed_part(),
        );
        *self.signatures.get_mut(place)? = signature;
        Some(place)
    }

    /// Copies the valid signatures of `other` into this file. Fails if the two files differ in
    /// their signed contents.
    pub fn merge(&mut self, other: &Self) -> Result<(), Error> {
        let same = (&self.genesis, self.signed_part(), self.signatures.len())
            == (&other.genesis, other.signed_part(), other.signatures.len());
        Error::unless(same, WHAT, "its contents differ from the other copy's")?;
        other
            .signers()
            .into_iter()
            .for_each(|place| self.signatures[place] = other.signatures[place]);
        Ok(())
    }

    /// The places of the latest committee's members whose signatures on the file are valid.
    pub fn signers(&self) -> Vec<usize> {
        self.places_that_signed(
            self.members(),
            &self.signatures,
            Purpose::NetworkFile,
            &self.signed_part(),
        )
    }

    pub(super) fn places_that_signed(
        &self,
        members: &[Member],
        signatures: &[Bytes<64>],
        purpose: Purpose,
        subject: &impl BorshSerialize,
    ) -> Vec<usize> {
        let id = self.genesis.id();
        let mut places = Vec::new();
        for (place, (member, signature)) in members.iter().zip(signatures).enumerate() {
            if signed_by(&[member.receipt_key], purpose, &id, subject, signature) {
                places.push(place);
            }
        }
        places
    }

    /// Parses a network file's TOML. This checks no signature.
    pub fn parse(text: &str) -> Result<Self, Error> {
        parse_up_to(FORMAT_WITH_POOL, text, WHAT)
    }

    /// Writes the file as TOML, under a comment that names the network.
    pub fn to_text(&self) -> Result<String, Error> {
        let body = toml::to_string_pretty(self).map_err(|cause| Error::invalid(WHAT, cause))?;
        Ok(format!(
            "# PaxPay network {}\n# Signed by its validators: an edit makes it invalid.\n{body}",
            self.genesis.id()
        ))
    }
}
