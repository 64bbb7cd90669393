//! What the owner of a held transfer shows the regulator, to ask for a waiver.

use borsh::{BorshDeserialize, BorshSerialize};

use super::convert::{Released, armored, recast, twins};
use super::draft::{Draft, NewCoin};
use super::request::Body;
use crate::live::{self, FirstRelation};
use crate::{Element, Error, Id};

/// The opening of a transfer's outputs. It shows the sender, each recipient and amount, the change,
/// and the account's tier, generation and lifetime total. The sum of the coins that were spent
/// follows from those. It gives no means to follow the new coins.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct WaiverRequest {
    body: Body,
    salt: Element,
    outputs: Vec<(NewCoin, Element)>,
}

/// What a [`WaiverRequest`] was found to show.
pub struct OpenedTransfer {
    /// The transfer's id.
    pub id: Id,
    /// The sender's `apk`.
    pub sender: Element,
    /// Each recipient's `apk` and amount.
    pub payments: Vec<(Element, u64)>,
    /// The amount given back to the issuer.
    pub redeemed: u64,
}

twins!(WaiverRequest);
armored!(WaiverRequest);

impl WaiverRequest {
    /// Opens a transfer.
    pub fn new(draft: &Draft) -> Self {
        recast(&live::WaiverRequest::new(&draft.to_live()))
    }

    /// The public part of the transfer, from which its id follows.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// Checks that the outputs are the ones that the transfer's id commits to.
    pub fn verify(&self, network: &Id) -> Result<OpenedTransfer, Error> {
        let opened = self.to_live().verify(&FirstRelation, network)?;
        Ok(OpenedTransfer {
            id: opened.id,
            sender: recast(&opened.sender),
            payments: recast(&opened.payments),
            redeemed: opened.redeemed,
        })
    }
}
