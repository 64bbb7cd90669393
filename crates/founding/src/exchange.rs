//! The public folder that founders pass around.

use std::path::PathBuf;

use paxpay_blindsig::PublicKey;
use paxpay_client::{Result, Settings};
use paxpay_protocol::Id;
use paxpay_snark::Matrices;

use crate::board::Board;
use crate::{Blueprint, Card, Roster};

/// One copy of the folder of a joint founding's public files.
#[derive(Clone)]
pub struct Exchange {
    pub(crate) folder: PathBuf,
    pub(crate) roster: Roster,
    pub(crate) board: Board,
    pub(crate) settings: Settings,
    pub(crate) compile: fn(&Blueprint, &str, PublicKey) -> Result<Matrices>,
}

impl Exchange {
    /// Opens the folder in which a roster was drafted, or a copy. Long steps report their progress
    /// through `settings`.
    pub fn open(folder: impl Into<PathBuf>, settings: Settings) -> Result<Self> {
        let folder = folder.into();
        let roster = Roster::read(&folder)?;
        let board = Board {
            folder: folder.join("dkg"),
            subject: "roster",
            id: roster.id,
            parties: roster.parties().iter().map(Card::signatory).collect(),
            note_keys: roster
                .validators()
                .iter()
                .map(|card| card.note_key)
                .collect(),
            dealers: (0..roster.validators().len()).collect(),
            former: None,
        };
        Ok(Self {
            roster,
            board,
            folder,
            settings,
            compile: Blueprint::compile,
        })
    }

    /// The roster that the folder holds.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// Checks the whole key generation, in which as many quorums as there are validators sign a
    /// test message. It gives the hash of the transcript, and needs no secret.
    pub fn verify_key_generation(&self) -> Result<Id> {
        Ok(self.board.committee()?.transcript)
    }
}
