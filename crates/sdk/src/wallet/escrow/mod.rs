//! Contracts of escrow: funding one, giving way, claiming it, and saying where it stands.

pub(crate) mod contracts;
pub(crate) mod reports;
pub(crate) mod steps;

use paxpay_client::{Amount, Result};
use paxpay_common::{Payment, PaymentRequest};
use paxpay_protocol::Party;

use crate::wallet::spend::orders::Orders;
use crate::wallet::state::Wallet;
use reports::{Escrow, Escrows};

/// # Escrow
impl Wallet {
    /// A request that lets a contract name this wallet's own key, so that it can refund without the
    /// arbiter. It can also be paid as any other request is.
    pub fn escrow_request(
        &self,
        amount: Option<Amount>,
        memo: Option<String>,
    ) -> Result<PaymentRequest> {
        let key = self.identity().spending_key()?.verdict_secret().public();
        Ok(self.request(amount, memo)?.for_escrow(key))
    }

    /// Puts a payment into escrow, until this wallet, the payee or the arbiter with this key names a
    /// winner. The contract holds the hash of `terms` or, without them, of the payment's memo.
    ///
    /// It counts against the limits as a payment does, and errors, statuses and idempotency keys mean
    /// what they do for [`Wallet::pay`].
    pub async fn open_escrow(
        &self,
        payment: Payment,
        arbiter: &str,
        terms: Option<&[u8]>,
    ) -> Result<Escrow> {
        let payment = Orders(self).funding(payment, arbiter, terms)?;
        Box::pin(steps::open(self, payment)).await
    }

    /// Where a contract stands after a sync, given its text or its id.
    pub async fn escrow(&self, contract: &str) -> Result<Escrow> {
        Box::pin(steps::show(self, true, contract)).await
    }

    /// Like [`Wallet::escrow`], offline. A payee's wallet checks the coin in the text, but cannot tell
    /// whether the contract has ended since its last sync.
    pub async fn known_escrow(&self, contract: &str) -> Result<Escrow> {
        Box::pin(steps::show(self, false, contract)).await
    }

    /// Says that this wallet, as a seller, trusts the arbiter with this key. A buyer chooses the arbiter, and
    /// may choose itself, so a contract is [doubtful](crate::EscrowState::Doubtful) until then. Only this
    /// wallet folder remembers it.
    pub fn accept_arbiter(&self, key: &str) -> Result<()> {
        steps::accept_arbiter(self, key, true)
    }

    /// Undoes [`Wallet::accept_arbiter`].
    pub fn reject_arbiter(&self, key: &str) -> Result<()> {
        steps::accept_arbiter(self, key, false)
    }

    /// Every contract that this wallet is party to, as of the last sync.
    pub fn escrows(&self) -> Result<Vec<Escrow>> {
        Escrows(self).all()
    }

    /// As the payer, gives way for good. It returns the verdict with which the payee can claim.
    pub async fn release_escrow(&self, contract: &str) -> Result<String> {
        Box::pin(steps::concede(self, contract, Party::Payer)).await
    }

    /// As the payee, gives way for good. It returns the verdict with which the payer can claim.
    pub async fn refund_escrow(&self, contract: &str) -> Result<String> {
        Box::pin(steps::concede(self, contract, Party::Payee)).await
    }
}
