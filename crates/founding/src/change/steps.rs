//! The offline steps of a change of committee.

use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::internal::{file_error, invalid, read_armored, require, write_public};
use paxpay_client::{Error, ErrorKind, Result, read_text, write_private};
use paxpay_protocol::Bytes;
use paxpay_protocol::live::{
    CheckedNetwork, Member, NetworkFile, NextCommittee, Purpose, ValidatorKey,
};

use super::plan::CommitteeChange;
use crate::board::Message;
use crate::card::FounderKey;
use crate::committee::Committee;
use crate::installing::{install_proving_keys, install_validator};
use crate::rounds::Party;

/// A present member's signature on the succession.
#[derive(BorshSerialize, BorshDeserialize)]
struct Agreement(Bytes<64>);

impl Message for Agreement {
    const KIND: &'static str = "agreement";
    const PURPOSE: Purpose = Purpose::Succession;
}

/// Notes beside the key file which succession it signs. Two successions, each with some of the
/// signatures, would block every later change.
fn commit_to(file: &NetworkFile, key_file: &Path) -> Result<()> {
    let key_file = key_file.canonicalize().map_err(file_error(key_file))?;
    let (kept, hash) = (key_file.with_extension("agreed"), file.agreements().pop());
    let note = format!(
        "paxpay-agreed-1:{}",
        hash.map(|hash| hash.to_string()).unwrap_or_default()
    );
    if !kept.exists() {
        return write_private(kept, note + "\n");
    }
    require(
        read_text(&kept)?.trim() == note,
        format!(
            "this validator has agreed to another committee, as {} says, and agrees to no second; finish \
             that change",
            kept.display()
        ),
    )
}

/// An error that lists the `problems`, unless `count` parties are a quorum.
fn expect_quorum(count: usize, quorum: usize, what: &str, mut problems: Vec<Error>) -> Result<()> {
    if count >= quorum {
        return Ok(());
    }
    problems.insert(
        0,
        ErrorKind::NotFound.because(format!("{count} {what}, and it takes {quorum}")),
    );
    Error::all(problems)
}

impl CommitteeChange {
    fn present_member(&self, key_file: &Path, fingerprint: &str) -> Result<(Party, ValidatorKey)> {
        self.board.expect_fingerprint(fingerprint)?;
        let key: ValidatorKey = read_armored(key_file, self.network.id())?;
        let place = self
            .network
            .seat_of(&key)?
            .and_then(|seat| self.network.era().place_of(seat));
        let place =
            place.ok_or_else(|| invalid("that key is of no member of the present committee"))?;
        let party = Party {
            board: self.board.clone(),
            place: self.board.note_keys.len() + place,
            signer: key.signer(),
            secret: key.dealing_secret(),
            former_share: Some(key.share()?),
        };
        Ok((party, key))
    }

    fn new_member(&self, home: &Path) -> Result<(Party, FounderKey)> {
        let key = FounderKey::read(home)?;
        let place = self.members().position(|(_, card)| *card == key.card);
        let lacking = || {
            invalid(format!(
                "the plan lacks the card of {}, or has changed it",
                key.card.name
            ))
        };
        Ok((key.party(&self.board, place.ok_or_else(lacking)?), key))
    }

    fn signed_copy(&self, member: usize) -> PathBuf {
        self.folder
            .join("next")
            .join(format!("{}.toml", self.board.name(member)))
    }

    fn unsigned_file(&self, committee: &Committee) -> NetworkFile {
        let cards = || self.members().map(|(_, card)| card);
        let validators = cards()
            .zip(&committee.share_keys)
            .map(|(card, share_key)| Member {
                receipt_key: card.signing_key,
                share_key: Bytes(share_key.to_bytes()),
            });
        self.network.unchecked().succeeded_by(NextCommittee {
            resharing: committee.transcript,
            validators: validators.collect(),
            endpoints: cards().filter_map(|card| card.endpoint.clone()).collect(),
            tls_pins: cards()
                .map(|card| card.tls_pin.into_iter().collect())
                .collect(),
        })
    }

    /// The next file with the new members' signatures, once a quorum of them has signed.
    fn signed_file(&self, committee: &Committee) -> Result<NetworkFile> {
        let (mut file, mut problems) = (self.unsigned_file(committee), Vec::new());
        for member in self.board.validators() {
            let mut merge = || {
                let copy = NetworkFile::parse(&read_text(self.signed_copy(member))?)?;
                require(
                    file.merge(&copy).is_ok(),
                    "it has signed another network file, and must sign again",
                )?;
                require(
                    copy.signers().contains(&member),
                    "its copy of the network file lacks its signature",
                )
            };
            problems.extend(
                merge()
                    .err()
                    .map(|problem| problem.at(self.board.name(member))),
            );
        }
        expect_quorum(
            file.signers().len(),
            self.board.threshold(),
            "new members have signed",
            problems,
        )?;
        Ok(file)
    }

    fn agreed_file(&self, committee: &Committee) -> Result<CheckedNetwork> {
        let (mut file, mut problems) = (self.signed_file(committee)?, Vec::new());
        let era = self.network.era();
        for place in 0..era.size() {
            let author = self.board.note_keys.len() + place;
            let added = self
                .board
                .read_from::<Agreement>(author)
                .and_then(|agreement| {
                    require(
                        file.add_agreement(place, agreement.body.0),
                        "it has agreed to another committee",
                    )
                });
            problems.extend(
                added
                    .err()
                    .map(|problem| problem.at(self.board.name(author))),
            );
        }
        expect_quorum(
            era.size() - problems.len(),
            era.quorum(),
            "present members have agreed",
            problems,
        )?;
        Ok(CheckedNetwork::new(file)?)
    }

    /// Step 1, by each dealer: deals its share to the new members. `fingerprint` is the one that all have
    /// compared. Like the next three steps, it gives the file that all must get.
    ///
    /// Once all dealers have dealt, the new members together can sign as the committee.
    pub fn deal(&self, key_file: impl AsRef<Path>, fingerprint: &str) -> Result<PathBuf> {
        let (party, _) = self.present_member(key_file.as_ref(), fingerprint)?;
        require(
            self.board.dealers.contains(&party.place),
            "the plan does not name this validator as a dealer",
        )?;
        party.deal()
    }

    /// Step 2, by each new member, whose private folder is `home`: checks every deal and its own shares,
    /// and confirms them. It never confirms other deals under the same plan.
    pub fn confirm(&self, home: impl AsRef<Path>, fingerprint: &str) -> Result<PathBuf> {
        self.board.expect_fingerprint(fingerprint)?;
        self.new_member(home.as_ref())?.0.confirm(home.as_ref())
    }

    /// Step 3, by each new member: once all have confirmed the same deals, signs a test message with its
    /// share, and signs the next network file. It gives both files.
    pub fn sign(&self, home: impl AsRef<Path>) -> Result<[PathBuf; 2]> {
        let ((party, key), committee) = (
            self.new_member(home.as_ref())?,
            self.board.confirmed_committee()?,
        );
        let (mut file, copy) = (
            self.unsigned_file(&committee),
            self.signed_copy(party.place),
        );
        file.check_form()?;
        file.sign(&ValidatorKey::new(
            &party.share(&committee.deals)?,
            key.authority.clone(),
        ));
        write_public(&copy, file.to_text()?)?;
        Ok([party.test_sign(&committee)?, copy])
    }

    /// Step 4, by a quorum of the present members: checks all that went before, and agrees to the new
    /// committee. A validator agrees to one committee, ever, and notes that beside its key file.
    pub fn agree(&self, key_file: impl AsRef<Path>, fingerprint: &str) -> Result<PathBuf> {
        let (party, key) = self.present_member(key_file.as_ref(), fingerprint)?;
        let file = self.signed_file(&self.board.committee()?)?;
        file.check_form()?;
        commit_to(&file, key_file.as_ref())?;
        let signature = file
            .agreement_by(&key)
            .ok_or_else(|| invalid("the file has no succession"))?;
        party.send(Agreement(signature))
    }

    /// Checks the first four steps, and gives the next network file. It needs no secret.
    pub fn next_network(&self) -> Result<CheckedNetwork> {
        self.agreed_file(&self.board.committee()?)
    }

    /// Step 5, by each new member: writes the next network file and its validator's folder into `home`,
    /// and gives the path of `validator.toml`. Any proving keys are copied from the folder `keys`.
    pub fn install(&self, home: impl AsRef<Path>, keys: Option<&Path>) -> Result<PathBuf> {
        let (home, committee) = (home.as_ref(), self.board.committee()?);
        let ((party, key), network) = (self.new_member(home)?, self.agreed_file(&committee)?);
        if let Some(folder) = keys {
            install_proving_keys(home, &network, |keys| folder.join(keys.file_name()))?;
        }
        let own = ValidatorKey::new(&party.share(&committee.deals)?, key.authority.clone());
        let config = install_validator(home, &network, &own, key.tls_pem.as_ref())?;
        let installed = home.join("network.toml");
        if !installed.exists() {
            write_public(&installed, network.text())?;
        }
        Ok(config)
    }
}
