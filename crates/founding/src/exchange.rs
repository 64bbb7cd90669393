//! The public folder that founders pass around, and the signed messages in it. Nothing in it is
//! trusted for being there.

use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::PublicKey;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::live::{Purpose, signed_by};
use paxpay_protocol::{Bytes, Id, digest};
use paxpay_snark::Matrices;

use crate::{Blueprint, Roster};
use paxpay_client::internal::read_armored;
use paxpay_client::internal::require;
use paxpay_client::internal::write_public;
use paxpay_client::{Error, ErrorKind, Result, Settings};

pub(crate) trait Message: BorshSerialize + BorshDeserialize {
    const KIND: &'static str;
    const PURPOSE: Purpose;
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Signed<T> {
    /// A place in the roster.
    pub(crate) author: usize,
    pub(crate) body: T,
    pub(crate) signature: Bytes<64>,
}

impl<T: Message> Armored for Signed<T> {
    const KIND: &'static str = T::KIND;
    const MAX_TEXT_BYTES: usize = 256 << 10;
}

impl<T: Message> Signed<T> {
    /// What the signature covers, so that a party can be held to a message without the message.
    pub(crate) fn id(&self) -> Id {
        digest(T::KIND, &(self.author, &self.body))
    }
}

/// One copy of the folder of a joint founding's public files.
#[derive(Clone)]
pub struct Exchange {
    pub(crate) folder: PathBuf,
    pub(crate) roster: Roster,
    pub(crate) settings: Settings,
    pub(crate) compile: fn(&Blueprint, &str, PublicKey) -> Result<Matrices>,
}

impl Exchange {
    /// Opens the folder in which a roster was drafted, or a copy. `settings` hears the progress.
    pub fn open(folder: impl Into<PathBuf>, settings: Settings) -> Result<Self> {
        let folder = folder.into();
        Ok(Self {
            roster: Roster::read(&folder)?,
            folder,
            settings,
            compile: Blueprint::compile,
        })
    }

    /// Its roster.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    pub(crate) fn name(&self, place: usize) -> &str {
        &self.roster.parties()[place].name
    }

    pub(crate) fn has_signed<T: Message>(
        &self,
        author: usize,
        id: &Id,
        signature: &Bytes<64>,
    ) -> bool {
        let card = self.roster.parties().get(author);
        card.is_some_and(|card| {
            signed_by(
                &[card.signing_key],
                T::PURPOSE,
                &self.roster.id,
                id,
                signature,
            )
        })
    }

    pub(crate) fn read<T: Message>(&self, path: &Path) -> Result<Signed<T>> {
        let message: Signed<T> =
            read_armored(path, &self.roster.id).map_err(|error| match error.kind() {
                kind @ ErrorKind::WrongNetwork => kind.because(format!(
                    "{} was made for another roster than {}",
                    path.display(),
                    self.roster.fingerprint()
                )),
                _ => error,
            })?;
        require(
            self.has_signed::<T>(message.author, &message.id(), &message.signature),
            format!("{} does not bear its author's signature", path.display()),
        )?;
        Ok(message)
    }

    pub(crate) fn write<T: Message>(&self, path: &Path, message: &Signed<T>) -> Result<()> {
        write_public(path, message.to_text(&self.roster.id) + "\n")
    }

    /// The file of a validator's message in one round of the key generation.
    pub(crate) fn round_file<T: Message>(&self, validator: usize) -> PathBuf {
        self.folder.join("dkg").join(format!(
            "{}.{}",
            self.name(validator),
            T::KIND.replace(' ', "-")
        ))
    }

    /// What `check` gives for each validator, or one error that names all for whom it fails.
    pub(crate) fn for_each_validator<T>(
        &self,
        mut check: impl FnMut(usize) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut results, mut problems) = (
            Vec::with_capacity(self.roster.validators().len()),
            Vec::new(),
        );
        for validator in 0..self.roster.validators().len() {
            match check(validator) {
                Ok(result) => results.push(result),
                Err(problem) => problems.push(problem.at(self.name(validator))),
            }
        }
        Error::all(problems).map(|()| results)
    }

    /// Every validator's message of one round.
    pub(crate) fn read_round<T: Message>(&self) -> Result<Vec<Signed<T>>> {
        self.for_each_validator(|validator| {
            let path = self.round_file::<T>(validator);
            if !path.exists() {
                return Err(ErrorKind::NotFound.because(format!(
                    "its {} is missing ({})",
                    T::KIND,
                    path.display()
                )));
            }
            let message = self.read::<T>(&path)?;
            require(
                message.author == validator,
                format!("{} is another party's", path.display()),
            )?;
            Ok(message)
        })
    }
}
