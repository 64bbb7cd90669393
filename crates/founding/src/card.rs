//! One party's keys for a joint founding: the secret file that it keeps, and the card that it
//! sends.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{
    ErrorKind, Result, create_private_folder, quoted, read_armored, require, write_public,
};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::encryption::{NoteKey, check_note_key};
use paxpay_protocol::{Bytes, Id, Secret, Signer, check_endpoint, is_loopback, parse_versioned};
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
        let path = home.join(format!("{name}.card"));
        write_public(
            &path,
            toml::to_string_pretty(&CardFile { format: 1, party }).map_err(setup_failed)?,
        )?;
        Ok(path)
    }

    /// Reads and checks a card's text.
    pub fn from_text(text: &str) -> Result<Self> {
        let CardFile { party, .. } = parse_versioned(text, "card")?;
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
