//! One party's keys for a joint founding: the secret file that it keeps, and the card that it
//! sends.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{
    ErrorKind, Result, create_private_folder, quoted, read_armored, require, write_public,
};
use paxpay_contract::ChainKey;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::encryption::{NoteKey, check_note_key};
use paxpay_protocol::{
    Bytes, ChainAddress, Id, Secret, Signer, check_endpoint, digest, is_loopback, parse_up_to,
};
use paxpay_rpc::TlsKey;
use serde::{Deserialize, Serialize};
use zeroize::{Zeroize, ZeroizeOnDrop};

use crate::blueprint::setup_failed;
use crate::board::Board;
use crate::expect_no_network;
use crate::rounds::KeyedParty;
use crate::validator_folder::write_key;

const KEY_FILE: &str = "founder.key";
/// The id that a founder's key file is bound to, since the key is made before the network exists.
const NO_NETWORK: Id = Bytes([0; 32]);
const MAX_NAME_BYTES: usize = 32;
/// The format of a card, a roster or a plan for a pooled network.
pub(crate) const FORMAT_WITH_CHAIN_KEYS: u32 = 2;

/// What a party will be in the network.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    BorshSerialize,
    BorshDeserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// A member of the committee.
    Validator,
    /// The party that mints money and pays out redemptions.
    Issuer,
    /// The party that admits people, and sets limits and sanctions.
    Regulator,
}

/// All that the other founders need to know of one party. A card is public.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    /// The party's name in files and in errors.
    pub name: String,
    /// What the party will be in the network.
    pub role: Role,
    /// A validator's `host:port`.
    pub endpoint: Option<String>,
    pub(crate) tls_pin: Option<Bytes<32>>,
    pub(crate) signing_key: Bytes<32>,
    pub(crate) note_key: Bytes<32>,
    /// The chain key of a validator for a pooled network. It follows from the party's secrets, and so is not stored
    /// with them. [`Card::hash_with_chain_keys`] binds a roster or a plan to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[borsh(skip)]
    pub(crate) chain_key: Option<ChainAddress>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct CardFile {
    format: u32,
    party: Card,
}

/// One party's secrets, as its file `founder.key` holds them.
#[derive(Zeroize, ZeroizeOnDrop, BorshSerialize, BorshDeserialize)]
pub(crate) struct FounderKey {
    /// The secret that the party signs with, during the founding and in the network. Unlike
    /// `dealing`, it goes into the network's key files.
    pub(crate) authority: Secret,
    /// The secret from which a validator derives its deal, and with which it decrypts the shares
    /// that are dealt to it.
    pub(crate) dealing: Secret,
    pub(crate) tls_pem: Option<String>,
    #[zeroize(skip)]
    pub(crate) card: Card,
}

impl Armored for FounderKey {
    const KIND: &'static str = "founder key";
}

impl FounderKey {
    pub(crate) fn read(home: &Path) -> Result<Self> {
        read_armored(&home.join(KEY_FILE), &NO_NETWORK)
    }

    fn chain_key(&self) -> Result<ChainAddress> {
        Ok(ChainKey::of_member(&self.authority)?.address())
    }

    /// Whether `card` is this party's, with its chain key or with none.
    pub(crate) fn has_card(&self, card: &Card) -> bool {
        let chain_key = card.chain_key.and_then(|_| self.chain_key().ok());
        *card
            == Card {
                chain_key,
                ..self.card.clone()
            }
    }

    /// The holder of this key, as the party at `place` on the board.
    pub(crate) fn party(&self, board: &Board, place: usize) -> KeyedParty {
        KeyedParty {
            board: board.clone(),
            place,
            signer: Signer::from_secret(&self.authority),
            secret: self.dealing.clone(),
            former_share: None,
        }
    }

    fn random(name: &str, role: Role, endpoint: Option<&str>, tls: bool) -> Result<Self> {
        let [authority, dealing] = [(); 2].map(|()| Secret::random(&mut rand::rngs::OsRng));
        endpoint.map(check_endpoint).transpose()?;
        let tls_pem = endpoint.filter(|_| tls).map(TlsKey::generate).transpose()?;
        let card = Card {
            name: name.into(),
            role,
            endpoint: endpoint.map(String::from),
            tls_pin: tls_pem
                .as_ref()
                .map(|pem| TlsKey::from_pem(pem))
                .transpose()?
                .map(|key| key.pin()),
            signing_key: Signer::from_secret(&authority).public(),
            note_key: NoteKey::from_secret(if role == Role::Validator {
                &dealing
            } else {
                &authority
            })
            .public(),
            chain_key: None,
        };
        card.check()?;
        Ok(Self {
            authority,
            dealing,
            tls_pem: tls_pem.map(|pem| pem.as_str().into()),
            card,
        })
    }
}

impl Card {
    /// Makes a party's secrets in its private folder `home`, unless they are there already, and
    /// returns the path of its card. Only a validator has an `endpoint`. An endpoint that is not on
    /// loopback always uses TLS, whatever `tls` says.
    pub fn generate(
        home: &Path,
        name: &str,
        role: Role,
        endpoint: Option<&str>,
        tls: bool,
    ) -> Result<PathBuf> {
        let tls = endpoint.is_some_and(|endpoint| tls || !is_loopback(endpoint));
        if !home.join(KEY_FILE).exists() {
            expect_no_network(home)?;
            let key = FounderKey::random(name, role, endpoint, tls)?;
            create_private_folder(home)?;
            write_key(&home.join(KEY_FILE), &key, &NO_NETWORK)?;
        }
        let party = FounderKey::read(home)?.card.clone();
        if (
            &*party.name,
            party.role,
            party.endpoint.as_deref(),
            party.tls_pin.is_some(),
        ) != (name, role, endpoint, tls)
        {
            return Err(ErrorKind::AlreadyExists.because(format!(
                "{} holds the keys of {}, made with other details; choose a new folder",
                home.display(),
                quoted(&party.name)
            )));
        }
        party.write(home)
    }

    /// Adds the chain key to the card of the validator whose private folder is `home`, as a pooled network needs.
    /// Returns the path of the card.
    pub fn add_chain_key(home: &Path) -> Result<PathBuf> {
        let key = FounderKey::read(home)?;
        let card = Self {
            chain_key: Some(key.chain_key()?),
            ..key.card.clone()
        };
        card.check().and_then(|()| card.write(home))
    }

    fn write(self, home: &Path) -> Result<PathBuf> {
        let path = home.join(format!("{}.card", self.name));
        let file = CardFile {
            format: Self::format_for(std::slice::from_ref(&self)),
            party: self,
        };
        write_public(&path, toml::to_string_pretty(&file).map_err(setup_failed)?).map(|()| path)
    }

    /// The format of a file that holds these cards.
    pub(crate) fn format_for(cards: &[Self]) -> u32 {
        if cards.iter().any(|card| card.chain_key.is_some()) {
            FORMAT_WITH_CHAIN_KEYS
        } else {
            1
        }
    }

    /// The hash of a file that holds these cards, which also covers any chain keys of theirs.
    pub(crate) fn hash_with_chain_keys(
        purpose: &str,
        file: &impl BorshSerialize,
        cards: &[Self],
    ) -> Id {
        let keys: Vec<_> = cards.iter().filter_map(|card| card.chain_key).collect();
        if keys.is_empty() {
            digest(purpose, file)
        } else {
            digest(purpose, &(file, keys))
        }
    }

    /// Checks that each validator has a chain key of its own if the network is pooled, and none otherwise.
    pub(crate) fn check_chain_keys(cards: &[Self], is_pooled: bool) -> Result<()> {
        let mut keys = BTreeSet::from([ChainAddress::ZERO]);
        for card in cards.iter().filter(|card| card.role == Role::Validator) {
            let (name, advice) = (&card.name, if is_pooled { "with" } else { "without" });
            require(
                card.chain_key.is_some() == is_pooled,
                format!("{name} must make its card again, {advice} --pooled"),
            )?;
            require(
                card.chain_key.is_none_or(|key| keys.insert(key)),
                format!("{name} has another party's chain key, or zero"),
            )?;
        }
        Ok(())
    }

    /// Reads and checks a card's text.
    pub fn from_text(text: &str) -> Result<Self> {
        let CardFile { party, .. } = parse_up_to(FORMAT_WITH_CHAIN_KEYS, text, "card")?;
        party.check().map(|()| party)
    }

    /// The party's name and signing key, as a board lists them.
    pub(crate) fn signatory(&self) -> (String, Bytes<32>) {
        (self.name.clone(), self.signing_key)
    }

    /// Checks each card, and that no two share a name, a key or an endpoint.
    pub(crate) fn check_all(cards: &[Self]) -> Result<()> {
        let (mut names, mut keys, mut endpoints) =
            (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for card in cards {
            card.check()?;
            let distinct = names.insert(&card.name)
                && [card.signing_key, card.note_key]
                    .into_iter()
                    .all(|key| keys.insert(key))
                && card
                    .endpoint
                    .iter()
                    .all(|endpoint| endpoints.insert(endpoint));
            require(
                distinct,
                format!(
                    "{} shares its name, a key or its endpoint with another party",
                    card.name
                ),
            )?;
        }
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<()> {
        let is_plain =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
        let check = || {
            require(
                (1..=MAX_NAME_BYTES).contains(&self.name.len()) && self.name.bytes().all(is_plain),
                format!("a name is 1 to {MAX_NAME_BYTES} small letters, digits or dashes"),
            )?;
            require(
                self.endpoint.is_some() == (self.role == Role::Validator),
                "a validator needs an endpoint, and no other party has one",
            )?;
            require(
                self.chain_key.is_none() || self.role == Role::Validator,
                "only a validator has a chain key",
            )?;
            if let Some(endpoint) = &self.endpoint {
                check_endpoint(endpoint)?;
                require(
                    is_loopback(endpoint) || self.tls_pin.is_some(),
                    "off loopback it needs a TLS pin",
                )?;
            }
            require(
                check_note_key(&self.note_key).is_ok(),
                "nothing can be encrypted to its note key",
            )
        };
        check().map_err(|error| error.at(format!("the card of {}", quoted(&self.name))))
    }
}
