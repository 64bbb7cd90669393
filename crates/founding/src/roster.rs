//! Who founds a network, and on what terms. Every later message is bound to the roster's hash.

use std::path::Path;

use crate::card::FORMAT_WITH_CHAIN_KEYS;
use borsh::BorshSerialize;
use paxpay_client::{ErrorKind, Result, read_text, require, write_public};
use paxpay_protocol::{Bytes, Id, PoolTerms, check_parameters, parse_up_to, write_if_pooled};
use serde::{Deserialize, Serialize};

use crate::blueprint::setup_failed;
use crate::board::fingerprint_of;
use crate::{Blueprint, Card, Role};

const FILE: &str = "roster.toml";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize)]
#[serde(deny_unknown_fields)]
struct RosterFile {
    format: u32,
    /// A random value that tells two attempts by the same parties apart.
    nonce: Bytes<32>,
    asset: String,
    decimals: u8,
    list_depth: u8,
    parties: Vec<Card>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[borsh(serialize_with = "write_if_pooled")]
    pool: Option<PoolTerms>,
}

/// The founders of a network, and its terms. It is regulated exactly if one of them is a regulator.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Roster {
    file: RosterFile,
    pub(crate) id: Id,
}

impl Roster {
    /// Drafts a roster in the `exchange` folder, unless that holds one with these very contents.
    /// The validators are numbered in the order of their cards. Of the `terms`, only the asset, its decimals, the
    /// depth of the list and any pool count.
    pub fn draft(exchange: &Path, mut parties: Vec<Card>, terms: &Blueprint) -> Result<Self> {
        parties.sort_by_key(|card| card.role);
        let earlier = exchange
            .join(FILE)
            .exists()
            .then(|| Self::read(exchange))
            .transpose()?;
        let nonce = earlier
            .as_ref()
            .map_or(Bytes(rand::random()), |earlier| earlier.file.nonce);
        let roster = Self::checked(RosterFile {
            format: Card::format_for(&parties),
            nonce,
            asset: terms.asset.clone(),
            decimals: terms.decimals,
            list_depth: terms.list_depth,
            pool: terms.pool,
            parties,
        })?;
        if earlier.is_some_and(|earlier| earlier != roster) {
            return Err(ErrorKind::AlreadyExists.because(format!(
                "{} holds another roster; choose a new folder",
                exchange.display()
            )));
        }
        roster.write(exchange).map(|()| roster)
    }

    /// Reads and checks a roster's text.
    pub fn from_text(text: &str) -> Result<Self> {
        Self::checked(parse_up_to(FORMAT_WITH_CHAIN_KEYS, text, "roster")?)
    }

    fn checked(file: RosterFile) -> Result<Self> {
        let count = |role| file.parties.iter().filter(|card| card.role == role).count();
        check_parameters(
            count(Role::Validator),
            &file.asset,
            file.decimals,
            file.list_depth,
        )?;
        require(
            count(Role::Issuer) == usize::from(file.pool.is_none()) && count(Role::Regulator) <= 1,
            "a roster needs one issuer or else a pool, and at most one regulator",
        )?;
        file.pool
            .iter()
            .try_for_each(|terms| terms.check(file.decimals))?;
        Card::check_chain_keys(&file.parties, file.pool.is_some())?;
        require(
            file.parties.is_sorted_by_key(|card| card.role),
            "a roster lists validators, issuer and regulator in that order",
        )?;
        Card::check_all(&file.parties)?;
        Ok(Self {
            id: Card::hash_with_chain_keys("roster", &file, &file.parties),
            file,
        })
    }

    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        Self::from_text(&read_text(&path)?).map_err(|error| error.at(path.display()))
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        write_public(
            &folder.join(FILE),
            toml::to_string_pretty(&self.file).map_err(setup_failed)?,
        )
    }

    /// The roster's hash, to which every message is bound.
    pub fn id(&self) -> &Id {
        &self.id
    }

    /// The short form of the roster's hash, which the parties compare by other means than the
    /// exchange, such as a call.
    pub fn fingerprint(&self) -> String {
        fingerprint_of(&self.id)
    }

    /// The validators in their order, and any issuer and regulator.
    pub fn parties(&self) -> &[Card] {
        &self.file.parties
    }

    pub(crate) fn validators(&self) -> &[Card] {
        &self.parties()[..self
            .parties()
            .partition_point(|card| card.role == Role::Validator)]
    }

    pub(crate) fn issuer(&self) -> Option<&Card> {
        self.parties().iter().find(|card| card.role == Role::Issuer)
    }

    pub(crate) fn regulator(&self) -> Option<&Card> {
        self.parties()
            .iter()
            .find(|card| card.role == Role::Regulator)
    }

    /// The network's terms, as the roster sets them.
    pub fn blueprint(&self) -> Blueprint {
        Blueprint {
            validators: self.validators().len(),
            regulated: self.regulator().is_some(),
            asset: self.file.asset.clone(),
            decimals: self.file.decimals,
            endpoints: self
                .validators()
                .iter()
                .filter_map(|card| card.endpoint.clone())
                .collect(),
            list_depth: self.file.list_depth,
            pool: self.file.pool,
            ..Blueprint::default()
        }
    }
}
