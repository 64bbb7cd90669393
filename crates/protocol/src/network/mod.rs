//! The network file, checked: the root of all trust.

mod file;

use std::net::SocketAddr;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::PublicKey;

use crate::authority::{Purpose, signed_by};
use crate::list::List;
use crate::policy::{CheckedPolicy, PolicyHeader, PolicyTerms};

use crate::{Bytes, Error, Id};
use file::WHAT;
pub use file::{CircuitKeys, Config, Genesis, IssuerKeys, Member, NetworkFile};

/// The largest committee.
pub const MAX_VALIDATORS: usize = 100;
/// The most decimals of an asset.
pub const MAX_DECIMALS: u8 = 12;
/// The depth of the list's tree, unless the founder chooses another.
pub const DEFAULT_LIST_DEPTH: u8 = 16;
/// The deepest tree.
pub const MAX_LIST_DEPTH: u8 = 20;

/// The size of a quorum among `validators`, of whom under a third may be faulty.
pub fn quorum_of(validators: usize) -> usize {
    validators - validators.saturating_sub(1) / 3
}

/// Checks what a founder chooses, which [`Network::new`] checks again.
pub fn check_parameters(validators: usize, asset: &str, decimals: u8, list_depth: u8) -> Result<(), Error> {
    let what = "network";
    Error::unless(
        (1..=MAX_VALIDATORS).contains(&validators),
        what,
        format!("it needs 1 to {MAX_VALIDATORS} validators"),
    )?;
    let is_code = (1..=12).contains(&asset.len()) && asset.bytes().all(|byte| byte.is_ascii_alphanumeric());
    Error::unless(is_code, what, "the asset's code must be 1 to 12 letters or digits")?;
    Error::unless(decimals <= MAX_DECIMALS, what, format!("an asset has at most {MAX_DECIMALS} decimals"))?;
    Error::unless(
        (1..=MAX_LIST_DEPTH).contains(&list_depth),
        what,
        format!("the list's depth must be 1 to {MAX_LIST_DEPTH}"),
    )
}

/// The start of a network's id. It catches mistakes; signatures cover the whole id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
pub struct NetworkTag(pub(crate) [u8; 4]);

impl NetworkTag {
    /// The tag of the network with this id.
    pub fn of(network: &Id) -> Self {
        Self(std::array::from_fn(|i| network.0[i]))
    }

    pub(crate) fn expect(self, network: &Id, what: &'static str) -> Result<(), Error> {
        if self == Self::of(network) { Ok(()) } else { Err(Error::WrongNetwork(what)) }
    }
}

/// A network file that is consistent, and signed by a quorum of its own committee.
pub struct Network {
    id: Id,
    file: NetworkFile,
    text: String,
    committee: PublicKey,
    list_depth: u8,
    issuer_keys: Vec<Bytes<32>>,
    first_policy: CheckedPolicy,
}

impl Network {
    /// Reads and checks a network file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::new(NetworkFile::parse(text)?)
    }

    /// Checks a network file.
    pub fn new(file: NetworkFile) -> Result<Self, Error> {
        let NetworkFile { genesis, config, signatures, .. } = &file;
        let (id, size) = (genesis.id(), genesis.validators.len());
        let list_depth =
            config.circuits.first().ok_or_else(|| Error::invalid(WHAT, "it lists no circuit"))?.list_depth;
        let one_depth = config.circuits.iter().all(|keys| keys.list_depth == list_depth);
        Error::unless(
            one_depth,
            WHAT,
            "its circuits differ in the depth of the list, which one policy cannot serve",
        )?;
        check_parameters(size, &genesis.asset, genesis.decimals, list_depth)?;

        let has_signed = |(member, signature): &(&Member, &Bytes<64>)| {
            signed_by(&[member.receipt_key], Purpose::NetworkFile, &id, config, signature)
        };
        let signers = genesis.validators.iter().zip(signatures).filter(has_signed).count();
        Error::unless(
            signers >= quorum_of(size),
            WHAT,
            "a quorum of its validators has not signed it; was it edited?",
        )?;

        let receipt_keys: std::collections::BTreeSet<_> =
            genesis.validators.iter().map(|member| member.receipt_key).collect();
        Error::unless(receipt_keys.len() == size, WHAT, "two validators share a key")?;
        Error::unless(config.endpoints.len() == size, WHAT, "it needs one endpoint per validator")?;
        let on_loopback = |endpoint: &String| {
            endpoint.parse::<SocketAddr>().is_ok_and(|address| address.ip().is_loopback())
        };
        Error::unless(
            !genesis.insecure || config.endpoints.iter().all(on_loopback),
            WHAT,
            "insecure keys are for loopback only",
        )?;
        let has_authorities =
            !config.issuers.is_empty() && config.regulator_keys.is_empty() == genesis.regulator_key.is_none();
        Error::unless(has_authorities, WHAT, "its issuer or regulator keys do not fit its genesis")?;

        let (terms, tree) = PolicyTerms::widest(list_depth)?;
        Ok(Self {
            id,
            text: file.to_text()?,
            committee: PublicKey::from_bytes(&genesis.committee_key.0)
                .map_err(|cause| Error::invalid(WHAT, cause))?,
            list_depth,
            issuer_keys: config.issuers.iter().map(|keys| keys.signing_key).collect(),
            first_policy: CheckedPolicy {
                header: PolicyHeader { terms, signature: Bytes([0; 64]) },
                list: List::new(),
                tree,
            },
            file,
        })
    }

    /// The file's text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The hash of the genesis.
    pub fn id(&self) -> &Id {
        &self.id
    }

    /// The part that never changes.
    pub fn genesis(&self) -> &Genesis {
        &self.file.genesis
    }

    /// The part that can.
    pub fn config(&self) -> &Config {
        &self.file.config
    }

    /// Whether transfers carry a compliance coin.
    pub fn is_regulated(&self) -> bool {
        self.genesis().regulator_key.is_some()
    }

    /// The number of validators.
    pub fn size(&self) -> usize {
        self.genesis().validators.len()
    }

    /// How many validators make a request final.
    pub fn quorum(&self) -> usize {
        quorum_of(self.size())
    }

    /// Verifies coins.
    pub fn committee(&self) -> &PublicKey {
        &self.committee
    }

    /// Verifies one validator's shares. Decoded on demand, since only a bad share calls for it.
    pub fn share_key(&self, validator: u16) -> Option<PublicKey> {
        PublicKey::from_bytes(&self.genesis().validators.get(usize::from(validator))?.share_key.0).ok()
    }

    /// Whether `receipt` is that validator's for `id`.
    pub fn is_receipt(&self, validator: u16, id: &Id, receipt: &Bytes<64>) -> bool {
        let member = self.genesis().validators.get(usize::from(validator));
        member.is_some_and(|member| signed_by(&[member.receipt_key], Purpose::Receipt, &self.id, id, receipt))
    }

    /// The regulator's current key, then the former ones.
    pub fn regulator_keys(&self) -> &[Bytes<32>] {
        &self.config().regulator_keys
    }

    /// The issuer's current signing key, then the former ones.
    pub fn issuer_keys(&self) -> &[Bytes<32>] {
        &self.issuer_keys
    }

    /// The issuer's current keys.
    pub fn issuer(&self) -> &IssuerKeys {
        &self.config().issuers[0]
    }

    /// The depth of the list's tree.
    pub fn list_depth(&self) -> u8 {
        self.list_depth
    }

    /// The policy of epoch 0: the widest limits, and an empty list.
    pub fn first_policy(&self) -> &CheckedPolicy {
        &self.first_policy
    }

    /// The keys of one version of a circuit.
    pub fn circuit(&self, name: &str, version: u32) -> Result<&CircuitKeys, Error> {
        let keys = self.config().circuits.iter().find(|keys| keys.name == name && keys.version == version);
        keys.ok_or_else(|| {
            Error::invalid("circuit", format!("this network has no version {version} of `{name}`"))
        })
    }
}
