//! The requests in which a holder opens a transfer's outputs to the regulator.
//!
//! A [`WaiverRequest`] asks that a held transfer may finish despite the policy. A
//! [`ReopeningRequest`] lets the account's next generation start with the total and the counters of
//! the current one.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::armor::Armored;
use crate::crypto::hashes;
use crate::drafting::{Draft, NewCoin};
use crate::money::Payee;
use crate::regulation::{Counters, Period};
use crate::relations::Relation;
use crate::requests::{Action, Body, Request, Transfer};
use crate::values::Owner;
use crate::version::Version;
use crate::{Element, Error, Id};

/// The opening of a transfer's outputs, which its sender shows the regulator to ask for a waiver.
///
/// The opening reveals the sender, each recipient and amount, the change, and the account's tier,
/// generation, lifetime total and counters. The sum of the spent coins follows from these. The
/// regulator gains no means to follow the new coins.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct WaiverRequest {
    body: Body,
    salt: Element,
    outputs: Vec<(NewCoin, Element)>,
}

impl Armored for WaiverRequest {
    const KIND: &'static str = "waiver request";
}

/// What a [`WaiverRequest`] was found to show.
pub struct OpenedTransfer {
    /// The transfer's id.
    pub id: Id,
    /// The sender's `apk`.
    pub sender: Owner,
    /// Each recipient's `apk` and amount.
    pub payments: Vec<(Owner, u64)>,
    /// The amount given back to the issuer.
    pub redeemed: u64,
    /// From relation 2 on, the period that the transfer is booked in.
    pub period: Option<Period>,
    /// The sender's generation.
    pub generation: u32,
    /// The sender's tier.
    pub tier: u8,
    /// All that has counted against the sender's lifetime limit, this transfer included.
    pub total: u64,
    /// The account's counters for the transfer's period, this transfer included.
    pub counters: Counters,
}

impl WaiverRequest {
    /// Makes the opening of the transfer that `draft` describes.
    pub fn new(draft: &Draft) -> Self {
        let blindings = draft
            .openings
            .iter()
            .map(|opening| Element(hashes::embed(&opening.blinding)));
        let outputs = draft.coins.iter().copied().zip(blindings).collect();
        Self {
            body: draft.body.clone(),
            salt: Element(Draft::salt(&draft.secret)),
            outputs,
        }
    }

    /// The public part of the transfer, from which its id follows.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// Checks that the outputs are the ones that the transfer's id commits to. `relation` is the
    /// one that the body names.
    pub fn verify(&self, relation: &dyn Relation, network: &Id) -> Result<OpenedTransfer, Error> {
        let circuit = self.body.action.circuit();
        let (Action::Transfer(Transfer { redeemed, .. }), Some((NewCoin::Compliance(account), _))) =
            (&self.body.action, self.outputs.last())
        else {
            return Err(Error::invalid(
                Self::KIND,
                "it is not about a regulated transfer",
            ));
        };
        Error::unless(
            self.outputs.len() == circuit.outputs(true),
            Self::KIND,
            "it does not show every output",
        )?;
        let messages: Vec<_> = self
            .outputs
            .iter()
            .map(|(coin, _)| hashes::message(coin.digest()))
            .collect();
        let blindings: Vec<_> = self
            .outputs
            .iter()
            .map(|(_, blinding)| hashes::reduce(blinding.0))
            .collect();
        let opens = relation.commitment(circuit, self.salt.0, &messages, &blindings)
            == self.body.commitment.0;
        Error::unless(opens, Self::KIND, "its outputs are not the transfer's")?;
        let payment = |(coin, _): &(NewCoin, _)| match coin {
            NewCoin::Money(coin) if !coin.is_change && coin.value != 0 => {
                Some((coin.owner, coin.value))
            }
            NewCoin::Escrow(coin) => Some((coin.payee, coin.value)),
            _ => None,
        };
        let payments = self.outputs.iter().filter_map(payment).collect();
        Ok(OpenedTransfer {
            id: self.body.id(network),
            sender: account.owner,
            payments,
            redeemed: *redeemed,
            generation: account.generation,
            tier: account.tier,
            total: account.total,
            counters: account.counters,
            period: (self.body.relation != Version::FIRST).then_some(account.counters.period),
        })
    }
}

/// What a holder shows the regulator to have its account reopened: a transfer that pays nothing,
/// with its proof and the opening of its outputs. The transfer is proved under the terms of a
/// waiver that nobody has signed, so no validator accepts it.
///
/// The opening shows the account's total and counters. The proof ties those to the serial of the
/// compliance coin, by which the regulator asks the validators whether that coin is the last.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct ReopeningRequest {
    /// The transfer that pays nothing, with its proof.
    pub request: Request,
    /// The opening of that transfer's outputs.
    pub opening: WaiverRequest,
    /// The holder's new address, if the holder has emptied the current address in order to move
    /// there.
    pub moving_to: Option<Payee>,
}

impl Armored for ReopeningRequest {
    const KIND: &'static str = "reopening request";
}
