//! The board: a public folder of the signed messages by which parties make a committee's key, or
//! hand it on. No message is trusted merely for being in that folder.

use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_blindsig::PublicKey;
use paxpay_client::{Error, ErrorKind, Result, read_armored, require, write_public};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Bytes, Id, Purpose, digest, quorum_of, signed_by};

/// At this length, whoever drafts a roster or a plan would need 2^80 tries to find two with one
/// fingerprint.
const FINGERPRINT_BYTES: usize = 20;

/// The short form of a roster's or a plan's hash. The parties compare it by other means than their
/// folder, such as a call.
pub(crate) fn fingerprint_of(id: &Id) -> String {
    let pairs = id.0[..FINGERPRINT_BYTES].as_chunks::<2>().0;
    let groups: Vec<_> = pairs.iter().map(|pair| Bytes(*pair).to_string()).collect();
    groups.join("-")
}

pub(crate) trait Message: BorshSerialize + BorshDeserialize {
    const KIND: &'static str;
    const PURPOSE: Purpose;
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Signed<T> {
    /// The author's position in [`Board::parties`].
    pub(crate) author: usize,
    pub(crate) body: T,
    pub(crate) signature: Bytes<64>,
}

impl<T: Message> Armored for Signed<T> {
    const KIND: &'static str = T::KIND;
    const MAX_TEXT_BYTES: usize = 256 << 10;
}

impl<T: Message> Signed<T> {
    /// The hash that the signature covers. With it and the signature, a party can be held to a
    /// message that is not at hand.
    pub(crate) fn id(&self) -> Id {
        digest(T::KIND, &(self.author, &self.body))
    }
}

/// The committee's key that a resharing hands on.
#[derive(Clone)]
pub(crate) struct FormerKey {
    pub(crate) key: PublicKey,
    /// For each dealer, its position in the former committee.
    pub(crate) places: Vec<usize>,
    /// For each dealer, the public key of its share.
    pub(crate) share_keys: Vec<PublicKey>,
}

/// Who takes part in a key generation or a resharing, and where their messages lie.
#[derive(Clone)]
pub(crate) struct Board {
    /// The folder of the rounds' files.
    pub(crate) folder: PathBuf,
    /// The word by which errors name the document that lists the parties: "roster" or "plan".
    pub(crate) subject: &'static str,
    /// The hash of the roster or the plan, to which every message is bound.
    pub(crate) id: Id,
    /// Each party's name and signing key. The validators who get shares come first.
    pub(crate) parties: Vec<(String, Bytes<32>)>,
    /// For each validator, the key that its shares are encrypted to.
    pub(crate) note_keys: Vec<Bytes<32>>,
    /// The dealers' positions in `parties`.
    pub(crate) dealers: Vec<usize>,
    /// The key that is handed on. If there is none, each dealer deals a new secret.
    pub(crate) former: Option<FormerKey>,
}

impl Board {
    pub(crate) fn name(&self, place: usize) -> &str {
        &self.parties[place].0
    }

    /// The positions in `parties` of the validators who get shares.
    pub(crate) fn validators(&self) -> Vec<usize> {
        (0..self.note_keys.len()).collect()
    }

    pub(crate) fn threshold(&self) -> usize {
        quorum_of(self.note_keys.len())
    }

    /// Refuses a fingerprint that is not that of the roster or the plan, however it is spaced.
    pub(crate) fn expect_fingerprint(&self, given: &str) -> Result<()> {
        let digits = |text: &str| {
            text.replace(|c: char| c == '-' || c.is_whitespace(), "")
                .to_ascii_lowercase()
        };
        let (subject, found) = (self.subject, fingerprint_of(&self.id));
        if digits(given) != digits(&found) {
            return Err(ErrorKind::WrongNetwork
                .because(format!("this {subject} has another fingerprint, {found}")));
        }
        Ok(())
    }

    pub(crate) fn has_signed<T: Message>(
        &self,
        author: usize,
        id: &Id,
        signature: &Bytes<64>,
    ) -> bool {
        let party = self.parties.get(author);
        party.is_some_and(|(_, key)| signed_by(&[*key], T::PURPOSE, &self.id, id, signature))
    }

    pub(crate) fn read<T: Message>(&self, path: &Path) -> Result<Signed<T>> {
        let message: Signed<T> =
            read_armored(path, &self.id).map_err(|error| match error.kind() {
                kind @ ErrorKind::WrongNetwork => kind.because(format!(
                    "{} was made for another {} than {}",
                    path.display(),
                    self.subject,
                    fingerprint_of(&self.id)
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
        write_public(path, message.to_text(&self.id) + "\n")
    }

    /// The file of a party's message in one round.
    pub(crate) fn round_file<T: Message>(&self, author: usize) -> PathBuf {
        self.folder.join(format!(
            "{}.{}",
            self.name(author),
            T::KIND.replace(' ', "-")
        ))
    }

    /// Calls `check` for each of the `parties`, and returns the results, or one error that names
    /// every party for whom it failed. `check` is given the index into `parties`, and not the value
    /// there.
    pub(crate) fn for_each<T>(
        &self,
        parties: &[usize],
        mut check: impl FnMut(usize) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (mut results, mut problems) = (Vec::with_capacity(parties.len()), Vec::new());
        for (position, party) in parties.iter().enumerate() {
            match check(position) {
                Ok(result) => results.push(result),
                Err(problem) => problems.push(problem.at(self.name(*party))),
            }
        }
        Error::all(problems).map(|()| results)
    }

    /// One party's message of one round.
    pub(crate) fn read_from<T: Message>(&self, author: usize) -> Result<Signed<T>> {
        let path = self.round_file::<T>(author);
        if !path.exists() {
            return Err(ErrorKind::NotFound.because(format!(
                "its {} is missing ({})",
                T::KIND,
                path.display()
            )));
        }
        let message = self.read::<T>(&path)?;
        require(
            message.author == author,
            format!("{} is another party's", path.display()),
        )?;
        Ok(message)
    }

    /// Every validator's message of one round.
    pub(crate) fn read_round<T: Message>(&self) -> Result<Vec<Signed<T>>> {
        self.for_each(&self.validators(), |validator| self.read_from(validator))
    }
}
