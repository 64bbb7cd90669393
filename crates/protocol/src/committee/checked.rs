//! A network file that has been checked, and the relations under which it is served.

use std::collections::BTreeMap;

use borsh::BorshSerialize;
use paxpay_blindsig::PublicKey;

use super::era::{Era, MAX_VALIDATORS, Member};
use super::file::{CircuitKeys, Config, Genesis, NetworkFile, WHAT};
use super::pool_terms::ChainAddress;
use crate::crypto::{IssuerKeys, Purpose, ValidatorKey, signed_by};
use crate::regulation::{CheckedPolicy, EPOCHS_PER_KEY, HeldList, List, PolicyHeader, PolicyTerms};
use crate::relations::{Relation, Relations};
use crate::requests::{Circuit, Request, Shape};
use crate::version::Version;
use crate::{Bytes, Error, Id};

/// The most decimals of an asset.
pub const MAX_DECIMALS: u8 = 12;
/// The depth of the Merkle tree over the regulator's list under relation 1, unless the network's
/// founder chooses another.
pub const DEFAULT_LIST_DEPTH: u8 = 16;
/// The greatest depth that a founder may choose for the list's tree under relation 1.
pub(crate) const MAX_LIST_DEPTH: u8 = 20;

/// Checks the parameters that a network's founder chooses, so that a bad one is refused early.
/// Reading a network file makes the same checks.
pub fn check_parameters(
    validators: usize,
    asset: &str,
    decimals: u8,
    list_depth: u8,
) -> Result<(), Error> {
    let what = "network";
    Error::unless(
        (1..=MAX_VALIDATORS).contains(&validators),
        what,
        format!("it needs 1 to {MAX_VALIDATORS} validators"),
    )?;
    let is_code =
        (1..=12).contains(&asset.len()) && asset.bytes().all(|byte| byte.is_ascii_alphanumeric());
    Error::unless(
        is_code,
        what,
        "the asset's code must be 1 to 12 letters or digits",
    )?;
    Error::unless(
        decimals <= MAX_DECIMALS,
        what,
        format!("an asset has at most {MAX_DECIMALS} decimals"),
    )?;
    Error::unless(
        (1..=MAX_LIST_DEPTH).contains(&list_depth),
        what,
        format!("the list's depth must be 1 to {MAX_LIST_DEPTH}"),
    )
}

impl CircuitKeys {
    /// The relation that requests name when these keys prove them.
    ///
    /// Mints and registrations always name relation 1, and claims always name relation 2. Repeating
    /// such a request is safe only because the repeat gets the same id, and the id covers the
    /// relation.
    pub fn named_relation(&self) -> u32 {
        let is_known = self.relation <= Version::NEWEST.number();
        match self.name.as_str() {
            name if is_known && name == Circuit::Claim.name() => Version::SECOND.number(),
            name if is_known && is_shared(name) => Version::FIRST.number(),
            _ => self.relation,
        }
    }

    /// The relation whose circuit these keys prove. Mint and registration circuits count as
    /// relation 1's, whichever known relation their keys were made with.
    fn proved_relation(&self) -> u32 {
        if is_shared(&self.name) {
            self.named_relation()
        } else {
            self.relation
        }
    }
}

/// Whether the circuit with this name is the same under every relation, as those for mints and
/// registrations are.
pub fn is_shared(circuit: &str) -> bool {
    [Circuit::Mint.name(), Circuit::Register.name()].contains(&circuit)
}

fn lack_of_agreement(era: u32) -> Error {
    let cause = format!("a quorum of era {era} has not agreed to the next");
    Error::invalid(WHAT, cause)
}

/// A network file that is consistent, and signed by a quorum of its own committee.
pub struct CheckedNetwork {
    id: Id,
    file: NetworkFile,
    text: String,
    /// Every era, oldest first. There is always at least one.
    eras: Vec<Era>,
    /// The validators of all eras, indexed by seat.
    members: Vec<Member>,
    committee: PublicKey,
    list_depth: u8,
    issuer_keys: Vec<Bytes<32>>,
    first_policy: CheckedPolicy,
    relations: Relations,
    /// False only for a file from [`CheckedNetwork::proposed`].
    is_agreed: bool,
}

impl CheckedNetwork {
    /// Reads and checks a network file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::new(NetworkFile::parse(text)?)
    }

    /// Checks a network file.
    pub fn new(file: NetworkFile) -> Result<Self, Error> {
        let network = Self::proposed(file)?;
        network.expect_agreed().map(|()| network)
    }

    /// Checks a file like [`CheckedNetwork::new`], but accepts a latest committee that the previous
    /// committee has not yet agreed to.
    ///
    /// Anyone can make such a file. Use it only to run the new committee's own validators, and to
    /// ask them how far they have read the old logs.
    pub fn proposed(file: NetworkFile) -> Result<Self, Error> {
        let NetworkFile {
            genesis, config, ..
        } = &file;
        let (id, size) = (genesis.id(), genesis.validators.len());
        file.check_form()?;
        let list_depth = config.circuits[0].list_depth;
        check_parameters(size, &genesis.asset, genesis.decimals, list_depth)?;
        let unagreed = file.first_era_without_agreement();
        if let Some(era) = unagreed.filter(|era| era.number() as usize != file.successions.len()) {
            return Err(lack_of_agreement(era.number()));
        }
        let (eras, members): (Vec<_>, Vec<_>) = file.committees().into_iter().unzip();
        Error::unless(
            file.signers().len() >= eras[eras.len() - 1].quorum(),
            WHAT,
            "a quorum of its validators has not signed it; was it edited?",
        )?;
        let (terms, tree) = PolicyTerms::widest(list_depth)?;
        Ok(Self {
            id,
            text: file.to_text()?,
            eras,
            members: members.concat(),
            committee: PublicKey::from_bytes(&genesis.committee_key.0)
                .map_err(|cause| Error::invalid(WHAT, cause))?,
            list_depth,
            issuer_keys: config.issuers.iter().map(|keys| keys.signing_key).collect(),
            first_policy: CheckedPolicy {
                header: PolicyHeader {
                    terms,
                    signature: Bytes([0; 64]),
                },
                list: HeldList::Sorted(List::new()),
                first_tree: Some(tree),
                second_tree: None,
            },
            file,
            relations: Relations::default(),
            is_agreed: unagreed.is_none(),
        })
    }

    /// Whether a quorum of each committee has agreed to the next.
    pub fn is_agreed(&self) -> bool {
        self.is_agreed
    }

    /// Fails if the previous committee has not yet agreed to the latest one.
    pub fn expect_agreed(&self) -> Result<(), Error> {
        if self.is_agreed {
            return Ok(());
        }
        Err(lack_of_agreement(self.era().number() - 1))
    }

    /// Adds a relation to the built-in ones. Later versions of the file that
    /// [`CheckedNetwork::successor`] reads keep the added relation.
    pub fn with_relation(mut self, relation: &'static dyn Relation) -> Result<Self, Error> {
        self.relations.register(relation)?;
        Ok(self)
    }

    /// Reads and checks a later version of this network's file. Returns `None` if `text` is the
    /// same version or an earlier one. For one committee, any agreed file counts as later than a
    /// proposed file.
    pub fn successor(&self, text: &str) -> Result<Option<Self>, Error> {
        let file = NetworkFile::parse(text)?;
        if file.genesis != self.file.genesis {
            return Err(Error::WrongNetwork(WHAT));
        }
        let (theirs, ours) = (file.agreements(), self.file.agreements());
        let is_earlier = if self.is_agreed {
            file.config == self.file.config || file.config.version < self.config().version
        } else {
            file.first_era_without_agreement().is_some()
        };
        if theirs.len() < ours.len() || theirs.len() == ours.len() && is_earlier {
            return Ok(None);
        }
        Error::unless(
            theirs.starts_with(&ours),
            WHAT,
            "it names another committee for an era",
        )?;
        // The old committee may have changed its file after the new one had signed. The succession
        // wins, since the validators have handed over to it.
        if theirs.len() == ours.len() && self.is_agreed {
            file.config.check_follows(self.config())?;
        }
        let relations = self.relations.clone();
        Ok(Some(Self {
            relations,
            ..Self::new(file)?
        }))
    }

    /// A sort key that orders the files of one network as [`CheckedNetwork::successor`] does: by
    /// era, then agreed after proposed, then by version.
    pub fn rank(&self) -> (u32, bool, u64) {
        (self.era().number(), self.is_agreed, self.config().version)
    }

    /// The lowest epoch that the regulator's current key may sign.
    pub fn first_current_epoch(&self) -> u64 {
        self.regulator_keys().len().saturating_sub(1) as u64 * EPOCHS_PER_KEY
    }

    /// The file's text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The network's id, which is the hash of its genesis.
    pub fn id(&self) -> &Id {
        &self.id
    }

    /// The part of the network file that never changes.
    pub fn genesis(&self) -> &Genesis {
        &self.file.genesis
    }

    /// The part of the network file that a quorum of validators can change.
    pub fn config(&self) -> &Config {
        &self.file.config
    }

    /// Whether the network has a regulator, so that each transfer carries a compliance coin.
    pub fn is_regulated(&self) -> bool {
        self.genesis().regulator_key.is_some()
    }

    /// The number of validators in the latest committee.
    pub fn size(&self) -> usize {
        self.era().size()
    }

    /// How many validators make a request final.
    pub fn quorum(&self) -> usize {
        self.era().quorum()
    }

    /// The committee's public key, which verifies the signatures on coins in every era.
    pub fn committee(&self) -> &PublicKey {
        &self.committee
    }

    /// The key that verifies the signature shares of the validator with this seat. The key is
    /// decoded on demand, because it is needed only to find out who sent a bad share.
    pub fn share_key(&self, validator: u16) -> Option<PublicKey> {
        PublicKey::from_bytes(&self.members.get(usize::from(validator))?.share_key.0).ok()
    }

    /// Checks that any quorum of share keys, and no fewer, interpolates to the committee's key.
    /// Reading the file skips this check, because it takes two pairings for each validator.
    pub fn check_share_keys(&self) -> Result<(), Error> {
        let shares = self
            .file
            .members()
            .iter()
            .map(|member| PublicKey::from_bytes(&member.share_key.0));
        let shares = shares.collect::<Result<Vec<_>, _>>();
        let checked =
            shares.and_then(|shares| self.committee.check_sharing(&shares, self.quorum()));
        checked.map_err(|cause| Error::invalid(WHAT, cause))
    }

    /// Whether `receipt` is the signature on the request `id` by the validator whose seat is
    /// `validator`.
    pub fn is_receipt(&self, validator: u16, id: &Id, receipt: &Bytes<64>) -> bool {
        self.has_signed(validator, Purpose::Receipt, id, receipt)
    }

    /// Whether the validator with this seat has signed `subject` with its receipt key.
    pub(super) fn has_signed(
        &self,
        seat: u16,
        purpose: Purpose,
        subject: &impl BorshSerialize,
        signature: &Bytes<64>,
    ) -> bool {
        let member = self.members.get(usize::from(seat));
        member.is_some_and(|member| {
            signed_by(&[member.receipt_key], purpose, &self.id, subject, signature)
        })
    }

    /// The regulator's current key, then the former ones.
    pub fn regulator_keys(&self) -> &[Bytes<32>] {
        &self.config().regulator_keys
    }

    /// The issuer's current signing key, then the former ones.
    pub fn issuer_keys(&self) -> &[Bytes<32>] {
        &self.issuer_keys
    }

    /// The issuer's current keys. On a pooled network they are [`IssuerKeys::NOBODY`].
    pub fn issuer(&self) -> &IssuerKeys {
        self.config().issuers.first().unwrap_or(&IssuerKeys::NOBODY)
    }

    /// The depth of the list's tree under relation 1.
    pub fn list_depth(&self) -> u8 {
        self.list_depth
    }

    /// The policy of epoch 0: the widest limits, and an empty list.
    pub fn first_policy(&self) -> &CheckedPolicy {
        &self.first_policy
    }

    /// The relation with this number, if this release knows it.
    pub fn relation(&self, version: Version) -> Result<&'static dyn Relation, Error> {
        self.relations.get(version)
    }

    /// The known relations for which the network has unretired keys of the named circuit, newest
    /// first. Fails if there are none.
    pub fn relations_for(&self, circuit: &str) -> Result<Vec<&'static dyn Relation>, Error> {
        let known = self.relations.newest_first();
        let with_keys: Vec<_> = known
            .filter(|relation| self.current_keys(relation.version(), circuit).is_ok())
            .collect();
        if with_keys.is_empty() {
            return Err(self.lack_of_keys(circuit));
        }
        Ok(with_keys)
    }

    /// Whether the network can prove transfers under `relation`, judged by whether it has unretired
    /// keys for that relation's standard transfer.
    pub fn is_live(&self, relation: Version) -> bool {
        self.current_keys(relation, Circuit::Transfer(Shape::Standard).name())
            .is_ok()
    }

    /// The latest keys that are in use for one circuit of one relation.
    pub fn current_keys(&self, relation: Version, circuit: &str) -> Result<&CircuitKeys, Error> {
        self.keys_in_use(circuit)
            .filter(|keys| keys.proved_relation() == relation.number())
            .max_by_key(|keys| keys.version)
            .ok_or_else(|| self.lack_of_keys(circuit))
    }

    fn keys_in_use(&self, circuit: &str) -> impl Iterator<Item = &CircuitKeys> {
        let circuits = self.config().circuits.iter();
        circuits.filter(move |keys| keys.name == circuit && !keys.retired)
    }

    /// The error for a circuit without usable keys. If the network has keys of some other relation,
    /// the error names that relation as an unknown version.
    fn lack_of_keys(&self, circuit: &str) -> Error {
        match self.keys_in_use(circuit).max_by_key(|keys| keys.version) {
            Some(keys) => Error::UnknownVersion {
                what: "circuit",
                version: keys.relation,
            },
            None => Error::invalid(
                "circuit",
                format!("this network has no keys for `{circuit}`"),
            ),
        }
    }

    /// The keys that verify a request's proof.
    pub fn keys_of(&self, request: &Request) -> Result<&CircuitKeys, Error> {
        let (body, version) = (&request.body, request.circuit_version);
        let keys = self.circuit(body.action.circuit().name(), version)?;
        // Keys of another relation would read the same public inputs with another meaning.
        if keys.named_relation() != body.relation.number() {
            let cause = format!(
                "version {version} of `{}` is for relation {}, and the request names relation {}",
                keys.name, keys.relation, body.relation
            );
            return Err(Error::invalid("circuit", cause));
        }
        if let Some(header) = request.policy {
            header.terms.expect_admitted(Version::new(keys.relation)?)?;
        }
        Ok(keys)
    }

    /// The newest relation that has keys in use for a claim, and that the policy admits.
    pub fn claim_relation(&self, policy: &PolicyTerms) -> Option<Version> {
        let with_keys = self.relations_for(Circuit::Claim.name()).ok()?;
        let mut versions = with_keys.into_iter().map(Relation::version);
        versions.find(|version| policy.admits(*version))
    }

    /// The keys of one version of a circuit.
    pub fn circuit(&self, name: &str, version: u32) -> Result<&CircuitKeys, Error> {
        let keys = self
            .config()
            .circuits
            .iter()
            .find(|keys| keys.name == name && keys.version == version);
        keys.ok_or_else(|| {
            Error::invalid(
                "circuit",
                format!("this network has no version {version} of `{name}`"),
            )
        })
    }
}

/// Looking up eras and their validators. These methods name a validator by its seat, as [`Era`]
/// explains.
impl CheckedNetwork {
    /// The underlying file, from which a caller can build the next version.
    pub fn unchecked(&self) -> &NetworkFile {
        &self.file
    }

    /// Every era, oldest first.
    pub fn eras(&self) -> &[Era] {
        &self.eras
    }

    /// The latest era.
    pub fn era(&self) -> Era {
        self.eras[self.eras.len() - 1]
    }

    /// The era of the validator with this seat.
    pub fn era_of(&self, seat: u16) -> Option<Era> {
        let passed = self.eras.partition_point(|era| era.seats().end <= seat);
        self.eras.get(passed).copied()
    }

    /// The era before `era`, or `None` for the founding committee.
    pub fn era_before(&self, era: Era) -> Option<Era> {
        self.era_of(era.seats().start.checked_sub(1)?)
    }

    /// The latest era in which a quorum of members has an entry in `by_seat`.
    pub fn era_with_quorum_in<T>(&self, by_seat: &BTreeMap<u16, T>) -> Option<Era> {
        let has_quorum = |era: &Era| era.count_in(by_seat) >= era.quorum();
        self.eras.iter().copied().rfind(has_quorum)
    }

    /// Whether `by_seat` has entries for more members of some era than may be faulty, so that at
    /// least one entry comes from an honest validator.
    pub fn has_honest_member_in<T>(&self, by_seat: &BTreeMap<u16, T>) -> bool {
        self.eras
            .iter()
            .any(|era| era.count_in(by_seat) > era.tolerance())
    }

    /// The validators of all eras, by seat.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The chain keys of an era's members, in their order. Only a pooled network has any.
    pub fn chain_keys(&self, era: Era) -> Vec<ChainAddress> {
        let member_at = |seat: u16| self.members.get(usize::from(seat));
        era.seats()
            .filter_map(|seat| member_at(seat)?.chain_key)
            .collect()
    }

    /// The seat of the validator that holds `key`, or `None` if the file lists no such validator.
    pub fn seat_of(&self, key: &ValidatorKey) -> Result<Option<u16>, Error> {
        let own = (
            key.signer().public(),
            Bytes(key.share()?.public_key().to_bytes()),
        );
        let found = (0..)
            .zip(&self.members)
            .find(|(_, member)| (member.receipt_key, member.share_key) == own);
        Ok(found.map(|(seat, _)| seat))
    }

    /// The `host:port` and the TLS pins of the validator with this seat, in any era.
    pub fn route(&self, seat: u16) -> Option<(&str, &[Bytes<32>])> {
        let era = self.era_of(seat)?;
        let (endpoints, pins) = match self.file.successions.get(era.number() as usize - 1) {
            Some(next) => (&next.former_endpoints, &next.former_tls_pins),
            None => (&self.config().endpoints, &self.config().tls_pins),
        };
        let place = era.place_of(seat)?;
        Some((&endpoints[place], &pins[place]))
    }
}
