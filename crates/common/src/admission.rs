//! A person whom the regulator is asked to admit.

use paxpay_client::Amount;
use paxpay_protocol::Address;

use crate::discreet_debug;

/// Whom to admit.
#[derive(Clone)]
#[non_exhaustive]
pub struct Admission {
    /// The address that the account is opened at.
    pub address: Address,
    /// What names the person for good.
    pub identity: String,
    /// See [`Admission::tier`].
    pub tier: Option<u8>,
    /// See [`Admission::another_person`].
    pub is_another_person: bool,
    /// See [`Admission::opening_total`].
    pub opening_total: Option<Amount>,
    /// See [`Admission::request`].
    pub request: Option<String>,
    /// See [`Admission::forget`].
    pub forgets: bool,
    /// See [`Admission::close_old_address`].
    pub close_old_address: Option<bool>,
    /// Where it stood in its file.
    pub line: Option<u64>,
}
discreet_debug!(Admission, tier);

impl Admission {
    /// `identity` is whatever names one person for good, such as a passport's country and number.
    /// Case, accents, spaces and punctuation do not count.
    pub fn new(address: Address, identity: impl Into<String>) -> Self {
        Self {
            address,
            identity: identity.into(),
            tier: None,
            is_another_person: false,
            opening_total: None,
            request: None,
            forgets: false,
            close_old_address: None,
            line: None,
        }
    }

    /// From 0 to 3. By default a person keeps their tier, and a new one gets 0.
    #[must_use]
    pub fn tier(mut self, tier: u8) -> Self {
        self.tier = Some(tier);
        self
    }

    /// Says that this is not the person whose identity differs only by letters such as Ł for L.
    #[must_use]
    pub fn another_person(mut self, is_another_person: bool) -> Self {
        self.is_another_person = is_another_person;
        self
    }

    /// What counts against the lifetime limit from the start; by default, the last opening total.
    #[must_use]
    pub fn opening_total(mut self, total: Amount) -> Self {
        self.opening_total = Some(total);
        self
    }

    /// For [`Regulator::reopen`], the holder's [request](paxpay_sdk::Wallet::reopening_request). The next
    /// generation then starts with this one's total and counters.
    #[must_use]
    pub fn request(mut self, request: impl Into<String>) -> Self {
        self.request = Some(request.into());
        self
    }

    /// Whether [`Regulator::reopen`] may forget whatever no request shows of the account, as it must if the
    /// phrase is lost or the account is frozen. That renews its allowances.
    #[must_use]
    pub fn forget(self, forgets: bool) -> Self {
        Self { forgets, ..self }
    }

    /// Whether [`Regulator::reopen`] closes the person's last address to payments, as it does by default
    /// if the address changes. That address can no longer spend, so whatever is paid to it would be lost.
    #[must_use]
    pub fn close_old_address(mut self, close: bool) -> Self {
        self.close_old_address = Some(close);
        self
    }
}
