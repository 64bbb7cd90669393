//! The next version of a network file, from its drafting until a quorum has signed it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::Path;

use paxpay_client::{Network, Result, invalid, quoted, read_armored};
use paxpay_protocol::encryption::check_note_key;
use paxpay_protocol::{
    Bytes, CircuitKeys, Config, Era, IssuerKeys, NetworkFile, check_signing_key, is_shared,
};
use paxpay_snark::{Verifier, VerifyingKey};

use crate::stranding::{RelationCircuit, expect_none_half_signed};

/// One change to a network file. Validators are counted from 1 through all eras, and keys and pins are hexadecimal.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Change {
    /// Moves a validator to this `host:port`.
    Endpoint(usize, String),
    /// Lets a validator present one more TLS key.
    AddPin(usize, String),
    /// Stops a validator from presenting the TLS key with this pin.
    RemovePin(usize, String),
    /// Replaces the issuer's keys by those that [`Issuer::replace_key`](crate::Issuer::replace_key)
    /// returned.
    IssuerKey(String),
    /// Replaces the regulator's key by the one that
    /// [`Regulator::replace_key`](crate::Regulator::replace_key) returned.
    RegulatorKey(String),
    /// Adds the keys in the text of a circuits file, each as the next version of its circuit.
    AddCircuits(String),
    /// Accepts no new request under this version of the named circuit.
    RetireCircuit(String, u32),
    /// Retires each circuit of this relation that a later relation has keys for.
    RetireRelation(u32),
    /// Accepts requests under the latest keys of a retired relation again, so that a transfer which
    /// was caught by the retirement can finish. Never do this if those keys have leaked.
    ReinstateRelation(u32),
}

fn numbers_of(era: Era) -> RangeInclusive<usize> {
    usize::from(era.seats().start) + 1..=era.seats().end.into()
}

fn of_validator<T>(items: &mut [T], number: usize, era: Era) -> Result<&mut T> {
    let (first, last) = numbers_of(era).into_inner();
    items
        .get_mut(number.wrapping_sub(first))
        .ok_or_else(|| invalid(format!("the validators are numbered {first} to {last}")))
}

fn put_first<T: PartialEq>(keys: &mut Vec<T>, key: T) -> Result<()> {
    if keys.contains(&key) {
        return Err(invalid("the network file lists that key already"));
    }
    keys.insert(0, key);
    Ok(())
}

impl Change {
    fn apply(self, config: &mut Config, era: Era) -> Result<()> {
        match self {
            Self::Endpoint(number, endpoint) => {
                *of_validator(&mut config.endpoints, number, era)? = endpoint
            }
            Self::AddPin(number, pin) => put_first(
                of_validator(&mut config.tls_pins, number, era)?,
                pin.parse()?,
            )?,
            Self::RemovePin(number, pin) => {
                let pins = of_validator(&mut config.tls_pins, number, era)?;
                let pin = pin.parse()?;
                pins.remove(
                    pins.iter()
                        .position(|listed| *listed == pin)
                        .ok_or_else(|| invalid("that validator has no such pin"))?,
                );
            }
            Self::IssuerKey(text) => {
                let both: Bytes<64> = text.parse()?;
                let [signing_key, note_key] = [0, 1].map(|half| Bytes(both.0.as_chunks().0[half]));
                check_signing_key(&signing_key)?;
                check_note_key(&note_key)?;
                put_first(
                    &mut config.issuers,
                    IssuerKeys {
                        signing_key,
                        note_key,
                    },
                )?;
            }
            Self::RegulatorKey(text) => {
                let key = text.parse()?;
                check_signing_key(&key)?;
                put_first(&mut config.regulator_keys, key)?;
            }
            Self::AddCircuits(text) => {
                for keys in CircuitKeys::list_from_text(&text)? {
                    let prepared = VerifyingKey::from_bytes(&keys.verifying_key)
                        .and_then(|key| Verifier::new(&key));
                    prepared.map_err(|cause| {
                        invalid(format!(
                            "the key for {} is bad: {cause}",
                            quoted(&keys.name)
                        ))
                    })?;
                    let last = config
                        .circuits
                        .iter()
                        .filter(|other| other.name == keys.name)
                        .map(|other| other.version)
                        .max();
                    config.circuits.push(CircuitKeys {
                        version: last.unwrap_or(0).saturating_add(1),
                        ..keys
                    });
                }
            }
            Self::RetireCircuit(name, version) => {
                let keys = config
                    .circuits
                    .iter_mut()
                    .find(|keys| keys.name == name && keys.version == version);
                keys.ok_or_else(|| {
                    invalid(format!(
                        "there is no version {version} of {}",
                        quoted(&name)
                    ))
                })?
                .retired = true;
            }
            Self::RetireRelation(relation) => retire_relation(config, relation)?,
            Self::ReinstateRelation(relation) => reinstate_relation(config, relation),
        }
        Ok(())
    }
}

fn retire_relation(config: &mut Config, relation: u32) -> Result<()> {
    let later = config
        .circuits
        .iter()
        .filter(|keys| keys.relation > relation && !keys.retired);
    let replaced: BTreeSet<_> = later.map(|keys| keys.name.clone()).collect();
    if replaced.is_empty() {
        return Err(invalid(format!(
            "the network has no relation after {relation}; add its circuits first"
        )));
    }
    for keys in &mut config.circuits {
        keys.retired |= keys.relation == relation && replaced.contains(&keys.name);
    }
    Ok(())
}

fn reinstate_relation(config: &mut Config, relation: u32) {
    let of_relation = config
        .circuits
        .iter_mut()
        .filter(|keys| keys.relation == relation && !is_shared(&keys.name));
    let mut newest_first: Vec<_> = of_relation.collect();
    newest_first.sort_by_key(|keys| Reverse(keys.version));
    let mut names = BTreeSet::new();
    for keys in newest_first {
        if names.insert(keys.name.clone()) {
            keys.retired = false;
        }
    }
}

/// The keys that are not retired, leaving out the circuits that all relations share.
fn circuits_with_keys(config: &Config) -> impl Iterator<Item = &CircuitKeys> {
    (config.circuits.iter()).filter(|keys| !keys.retired && !is_shared(&keys.name))
}

/// The relation and the name of each circuit in [`circuits_with_keys`].
fn circuits_in_use(config: &Config) -> BTreeSet<RelationCircuit<'_>> {
    circuits_with_keys(config)
        .map(|keys| (keys.named_relation(), &keys.name[..]))
        .collect()
}

/// Refuses a file whose newest relation lacks a circuit that an earlier relation has. Wallets and
/// the policy move on to the newest relation and never go back, so they would lose the use of that
/// circuit.
fn expect_whole_relation(config: &Config) -> Result<()> {
    let in_use = |relation: u32| -> BTreeSet<&str> {
        let keys = circuits_with_keys(config).filter(|keys| keys.relation == relation);
        keys.map(|keys| keys.name.as_str()).collect()
    };
    let relations: BTreeSet<_> = circuits_with_keys(config)
        .map(|keys| keys.relation)
        .collect();
    let Some(&newest) = relations.last() else {
        return Ok(());
    };
    let offered: BTreeSet<_> = relations
        .iter()
        .flat_map(|relation| in_use(*relation))
        .collect();
    let missing: Vec<_> = (&offered - &in_use(newest))
        .into_iter()
        .map(quoted)
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(invalid(format!(
        "relation {newest} would have no keys for {}; add all of its circuits at once, or make keys for the network's own relation (--relation)",
        missing.join(", ")
    )))
}

/// A network file that is collecting signatures. With a quorum of them, its text is the new file.
#[derive(Clone, Debug)]
pub struct Proposal {
    network: Network,
    era: Era,
    file: NetworkFile,
}

impl Proposal {
    fn checked(network: &Network, file: NetworkFile) -> Result<Self> {
        if file.genesis != *network.file().genesis() {
            return Err(paxpay_protocol::Error::WrongNetwork("proposal").into());
        }
        file.check_form()?;
        file.config.check_follows(network.file().config())?;
        let mut same_committees = network.file().unchecked().revised(file.config.clone());
        same_committees.merge(&file).map_err(|_| {
            invalid("the proposal is for another committee than the network file's")
        })?;
        expect_whole_relation(&file.config)?;
        Ok(Self {
            network: network.clone(),
            era: network.file().era(),
            file: same_committees,
        })
    }

    /// The next version of the network's file, with no signature yet.
    pub fn new(network: &Network, changes: impl IntoIterator<Item = Change>) -> Result<Self> {
        let mut config = network.file().config().clone();
        changes
            .into_iter()
            .try_for_each(|change| change.apply(&mut config, network.file().era()))?;
        if config == *network.file().config() {
            return Err(invalid("the proposal changes nothing"));
        }
        config.version = config.version.saturating_add(1);
        Self::checked(network, network.file().unchecked().revised(config))
    }

    /// Reads a proposal's text.
    pub fn from_text(network: &Network, text: &str) -> Result<Self> {
        Self::checked(network, NetworkFile::parse(text)?)
    }

    /// The proposal as text, to pass to the validators' operators or to publish.
    pub fn to_text(&self) -> Result<String> {
        Ok(self.file.to_text()?)
    }

    /// The version of the network file that is proposed.
    pub fn version(&self) -> u64 {
        self.file.config.version
    }

    /// Fails if the proposal retires a relation's last keys for a circuit while a request of that
    /// circuit is half signed, since that request could never finish. To tell, this reads every
    /// validator's whole log, and fails if it cannot. For any other proposal it contacts nobody.
    pub async fn expect_nothing_stranded(&self) -> Result<()> {
        let ended =
            &circuits_in_use(self.network.file().config()) - &circuits_in_use(&self.file.config);
        if ended.is_empty() {
            return Ok(());
        }
        expect_none_half_signed(&self.network.in_the_open()?, &ended).await
    }

    /// Adds the signature of the validator whose key file this is. Sign one proposal per version, and
    /// call [`Proposal::expect_nothing_stranded`] first.
    pub fn sign(&mut self, key_file: impl AsRef<Path>) -> Result<()> {
        let signed = self
            .file
            .sign(&read_armored(key_file.as_ref(), self.network.id())?);
        signed
            .map(drop)
            .ok_or_else(|| invalid("that key is not one of this network's validators"))
    }

    /// Adds the signatures from another copy of the same proposal.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        Ok(self.file.merge(&other.file)?)
    }

    /// The validators who have signed, counted from 1.
    pub fn signers(&self) -> Vec<usize> {
        self.file
            .signers()
            .into_iter()
            .map(|place| place + numbers_of(self.era).start())
            .collect()
    }

    /// Every difference between the proposal and the network's file, in words. A line begins with
    /// `-` for what goes, and with `+` for what comes.
    pub fn changes(&self) -> Vec<String> {
        let [old, new] =
            [self.network.file().config(), &self.file.config].map(|config| facts(config, self.era));
        let only = |mark, these: &[String], others: &[String]| {
            these
                .iter()
                .filter(|fact| !others.contains(fact))
                .map(|fact| format!("{mark} {fact}"))
                .collect::<Vec<_>>()
        };
        [only('-', &old, &new), only('+', &new, &old)].concat()
    }
}

/// Describes a configuration in one line for each fact, so that two can be compared line by line.
fn facts(config: &Config, era: Era) -> Vec<String> {
    let mut facts = vec![format!("version {}", config.version)];
    for (number, (endpoint, pins)) in
        numbers_of(era).zip(config.endpoints.iter().zip(&config.tls_pins))
    {
        facts.push(format!("validator {number} is at {endpoint}"));
        facts.extend(
            pins.iter()
                .map(|pin| format!("validator {number} has TLS pin {pin}")),
        );
    }
    facts.extend(
        (1..)
            .zip(config.issuers.iter().rev())
            .map(|(number, keys)| {
                format!(
                    "issuer key {number} is {}{}",
                    keys.signing_key, keys.note_key
                )
            }),
    );
    facts.extend(
        (1..)
            .zip(config.regulator_keys.iter().rev())
            .map(|(number, key)| format!("regulator key {number} is {key}")),
    );
    facts.extend(config.circuits.iter().map(|keys| {
        let state = if keys.retired { "retired" } else { "in use" };
        let verifying = blake3::hash(&keys.verifying_key);
        format!(
            "circuit {} version {} is {state}: relation {}, proving key {}, verifying key \
             {verifying}",
            quoted(&keys.name),
            keys.version,
            keys.relation,
            keys.proving_key_hash
        )
    }));
    facts
}
