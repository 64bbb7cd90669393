//! The steps of a change of committee: their signed messages, and the network file that those add
//! up to.
//!
//! In the last two steps, agreeing and publishing, the present committee gives the network up.
//! Neither is taken before the new validators are ready.

use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{
    Error, ErrorKind, Fault, Network, Result, Settings, file_error, invalid, read_armored,
    read_text, require, write_private, write_public,
};
use paxpay_protocol::{Bytes, CheckedNetwork, NetworkFile, Purpose, ValidatorKey};

use super::plan::{CommitteeChange, next_file};
use crate::board::Message;
use crate::card::FounderKey;
use crate::committee::Committee;
use crate::rounds::KeyedParty;

/// A present member's signature on the succession.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Agreement(Bytes<64>);

impl Message for Agreement {
    const KIND: &'static str = "agreement";
    const PURPOSE: Purpose = Purpose::Succession;
}

/// Notes beside the key file which succession the key signs, and refuses any other. Two
/// successions, each with some of the signatures, would block every later change.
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

/// Fails with an error that lists the `problems`, unless `count` parties are a quorum.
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
    pub(super) fn present_member(&self, key_file: &Path) -> Result<(KeyedParty, ValidatorKey)> {
        let key: ValidatorKey = read_armored(key_file, self.network.id())?;
        let place = self
            .network
            .seat_of(&key)?
            .and_then(|seat| self.network.era().place_of(seat));
        let place =
            place.ok_or_else(|| invalid("that key is of no member of the present committee"))?;
        let party = KeyedParty {
            board: self.board.clone(),
            place: self.board.note_keys.len() + place,
            signer: key.signer(),
            secret: key.dealing_secret(),
            former_share: Some(key.share()?),
        };
        Ok((party, key))
    }

    pub(super) fn new_member(&self, home: &Path) -> Result<(KeyedParty, FounderKey)> {
        let key = FounderKey::read(home)?;
        let place = self.members().position(|(_, card)| key.has_card(card));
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
        let share_keys = committee.share_keys.iter().map(|key| Bytes(key.to_bytes()));
        let cards = self.members().map(|(_, card)| card);
        next_file(&self.network, cards, committee.transcript, share_keys)
    }

    /// Adds a new member's signature to `file`, from that member's copy.
    fn merge_signature(&self, file: &mut NetworkFile, member: usize) -> Result<()> {
        let copy = NetworkFile::parse(&read_text(self.signed_copy(member))?)?;
        require(
            file.merge(&copy).is_ok(),
            "it has signed another network file, and must sign again",
        )?;
        require(
            copy.signers().contains(&member),
            "its copy of the network file lacks its signature",
        )
    }

    /// Whether the exchange holds this new member's signature on the current version of the next
    /// file.
    pub(super) fn has_signed_file(&self, committee: &Committee, member: usize) -> bool {
        self.merge_signature(&mut self.unsigned_file(committee), member)
            .is_ok()
    }

    /// The next file with the new members' signatures, once a quorum of them has signed.
    pub(super) fn signed_file(&self, committee: &Committee) -> Result<NetworkFile> {
        let (mut file, mut problems) = (self.unsigned_file(committee), Vec::new());
        for member in self.board.validators() {
            problems.extend(
                self.merge_signature(&mut file, member)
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

    pub(super) fn agreed_file(&self, committee: &Committee) -> Result<CheckedNetwork> {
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

    /// The next file as far as it has come: agreed if a quorum of the present members has agreed, and
    /// otherwise proposed.
    pub(super) fn latest_file(&self, committee: &Committee) -> Result<CheckedNetwork> {
        self.agreed_file(committee)
            .or_else(|_| Ok(CheckedNetwork::proposed(self.signed_file(committee)?)?))
    }

    /// Step 1, by each dealer: deals its share to the new members. `fingerprint` is the one that
    /// all members have compared. Like the next two steps, this returns the file that all members
    /// must get.
    ///
    /// Once all dealers have dealt, the new members together can sign as the committee.
    pub fn deal(&self, key_file: impl AsRef<Path>, fingerprint: &str) -> Result<PathBuf> {
        self.board.expect_fingerprint(fingerprint)?;
        let (party, _) = self.present_member(key_file.as_ref())?;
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
        let mut file = self.unsigned_file(&committee);
        let copy = self.signed_copy(party.place);
        file.check_form()?;
        file.sign(&ValidatorKey::new(
            &party.share(&committee.deals)?,
            key.authority.clone(),
        ));
        write_public(&copy, file.to_text()?)?;
        Ok([party.test_sign(&committee)?, copy])
    }

    /// Signs the succession. Callers must first have found the new members ready.
    pub(crate) fn sign_agreement(&self, key_file: &Path) -> Result<PathBuf> {
        let (party, key) = self.present_member(key_file)?;
        let file = self.signed_file(&self.board.committee()?)?;
        file.check_form()?;
        commit_to(&file, key_file)?;
        let signature = file
            .agreement_by(&key)
            .ok_or_else(|| invalid("the file has no succession"))?;
        party.send(Agreement(signature))
    }

    /// Checks every deal, confirmation, signature and agreement, and gives the next network file. It needs
    /// no secret.
    pub fn next_network(&self) -> Result<CheckedNetwork> {
        self.agreed_file(&self.board.committee()?)
    }
}

impl CommitteeChange {
    /// Step 5, by a quorum of the present members: checks all that went before, and agrees to the new
    /// committee. It gives the file that all must get. A validator agrees to one committee, ever, and notes
    /// that beside its key file.
    ///
    /// Whoever holds a quorum's agreements can start the handover. So this refuses until a quorum of the
    /// new validators has caught up, and the last handover is closed.
    pub async fn agree(
        &self,
        key_file: impl AsRef<Path>,
        fingerprint: &str,
        settings: Settings,
    ) -> Result<PathBuf> {
        self.board.expect_fingerprint(fingerprint)?;
        self.present_member(key_file.as_ref())?;
        let next = self.latest_file(&self.board.committee()?)?;
        // Once a quorum has agreed, one more agreement starts nothing.
        if self.next_network().is_err()
            && let Some(obstacle) = self.obstacle(next, &settings).await?
        {
            return Err(obstacle.refusal("Nothing was agreed"));
        }
        self.sign_agreement(key_file.as_ref())
    }

    /// Step 6, by anyone: hands the next network file to the present validators, who seal their logs. It
    /// gives the network under its new committee, and the validators that did not take the file.
    ///
    /// Payments pause until the new members have read those logs to the end. So it refuses whenever
    /// [`CommitteeChange::agree`] would.
    pub async fn publish(&self, settings: Settings) -> Result<(Network, Vec<Fault>)> {
        let next = self.next_network()?;
        let network = Network::from_text(next.text(), settings.clone().in_the_open()).await?;
        if let Some(obstacle) = self.obstacle(next, &settings).await? {
            return Err(obstacle.refusal("Nothing was published"));
        }
        let present = Network::from_text(self.network.text(), settings.in_the_open()).await?;
        let faults = present.publish_update(network.file().text()).await?;
        Ok((network, faults))
    }
}
