//! A person whom the regulator is asked to admit.

use paxpay_client::Amount;
use paxpay_protocol::Address;

use crate::discreet_debug;

/// A person for whom the regulator is to open or reopen an account, and on what terms.
#[derive(Clone)]
#[non_exhaustive]
pub struct Admission {
    /// The address that the account is opened at.
    pub address: Address,
    /// Text that identifies the person permanently, such as a passport's country and number.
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
    /// The line of the file that this admission was read from, if any.
    pub line: Option<u64>,
}
discreet_debug!(Admission, tier);

impl Admission {
    /// The admission of a person at `address`. `identity` is any text that identifies one person
    /// permanently, such as a passport's country and number. Its case, accents, spaces and
    /// punctuation are ignored.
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

    /// Sets the account's tier, from 0 to 3. By default a known person keeps their tier, and a new
    /// person gets tier 0.
    #[must_use]
    pub fn tier(mut self, tier: u8) -> Self {
        self.tier = Some(tier);
        self
    }

    /// Confirms that this person is not an admitted one whose identity differs only by letters such
    /// as Ł for L.
    #[must_use]
    pub fn another_person(mut self, is_another_person: bool) -> Self {
        self.is_another_person = is_another_person;
        self
    }

    /// Sets the amount that counts against the lifetime limit from the start. The default is the
    /// person's last opening total.
    #[must_use]
    pub fn opening_total(mut self, total: Amount) -> Self {
        self.opening_total = Some(total);
        self
    }

    /// Gives `Regulator::reopen` the text that the holder got from `Wallet::reopening_request`. The
    /// next generation of the account then starts with the current one's total and counters.
    #[must_use]
    pub fn request(mut self, request: impl Into<String>) -> Self {
        self.request = Some(request.into());
        self
    }

    /// Sets whether `Regulator::reopen` may forget whatever part of the account's state no request
    /// shows. That is necessary if the phrase is lost or the account is frozen, and it renews the
    /// account's allowances.
    #[must_use]
    pub fn forget(self, forgets: bool) -> Self {
        Self { forgets, ..self }
    }

    /// Sets whether `Regulator::reopen` closes the person's last address to payments, as it does by
    /// default if the address changes. The old address can no longer spend, so whatever is paid to
    /// it would be lost.
    #[must_use]
    pub fn close_old_address(mut self, close: bool) -> Self {
        self.close_old_address = Some(close);
        self
    }
}
