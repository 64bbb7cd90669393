//! What a holder shows the regulator, so that the next generation of its account starts where this one
//! stands.

use borsh::{BorshDeserialize, BorshSerialize};

use super::waiver::WaiverRequest;
use crate::armor::Armored;
use crate::money::Payee;
use crate::requests::Request;

/// A transfer that pays nothing, with its proof and the opening of its outputs. It is proved under the
/// terms of a waiver that nobody has signed, so no validator takes it.
///
/// The opening shows the account's total and counters. The proof ties those to the serial of the
/// compliance coin, by which the regulator asks the validators whether that coin is the last.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub struct ReopeningRequest {
    /// The transfer.
    pub request: Request,
    /// Its outputs.
    pub opening: WaiverRequest,
    /// The holder's new address, if it has emptied this one in order to move there.
    pub moving_to: Option<Payee>,
}

impl Armored for ReopeningRequest {
    const KIND: &'static str = "reopening request";
}
