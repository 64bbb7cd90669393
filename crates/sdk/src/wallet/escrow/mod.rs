//! Contracts of escrow: funding one, conceding it, claiming it, and reporting its state.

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
    /// Makes a payment request that carries this wallet's key for escrows. A contract that is
    /// funded from the request names that key, so that this wallet can refund it without the
    /// arbiter. The request can also be paid like any other.
    ///
    /// [`Wallet::open_escrow`] has an example.
    pub fn escrow_request(
        &self,
        amount: Option<Amount>,
        memo: Option<String>,
    ) -> Result<PaymentRequest> {
        let key = self.identity().spending_key()?.verdict_secret().public();
        Ok(self.request(amount, memo)?.for_escrow(key))
    }

    /// Puts a payment into escrow, until this wallet, the payee or the arbiter names a winner.
    /// `arbiter` is the arbiter's public key. The contract holds the hash of `terms` or, without
    /// them, of the payment's memo.
    ///
    /// The amount counts against the limits as a payment does. Errors, statuses and idempotency
    /// keys mean the same as for [`Wallet::pay`].
    ///
    /// ```
    /// use paxpay_sdk::EscrowState;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let buyer = net.funded_wallet("100.00".parse()?).await?;
    /// # let seller = net.wallet().await?;
    /// # let arbiter_key = paxpay_sdk::Arbiter::create(net.network(), net.new_path())?.key();
    /// // The seller asks for the price, and the buyer puts it into escrow.
    /// let payment = seller.escrow_request(Some("40.00".parse()?), None)?.payment(None)?;
    /// let terms = "one bicycle, by Friday".as_bytes();
    /// let contract = buyer.open_escrow(payment, &arbiter_key, Some(terms)).await?.contract.text;
    ///
    /// // The seller delivers only once the contract is funded, under an arbiter that it trusts.
    /// assert_eq!(seller.escrow(&contract).await?.state, EscrowState::Doubtful);
    /// seller.accept_arbiter(&arbiter_key)?;
    /// assert_eq!(seller.escrow(&contract).await?.state, EscrowState::Funded);
    ///
    /// // The buyer is content, and hands the seller the verdict with which to claim.
    /// let verdict = buyer.release_escrow(&contract).await?;
    /// assert_eq!(seller.claim_escrow(&contract, &verdict).await?.state, EscrowState::Paid);
    /// assert_eq!(seller.balance()?.available.to_string(), "40.00");
    /// # Ok(()) }
    /// ```
    pub async fn open_escrow(
        &self,
        payment: Payment,
        arbiter: &str,
        terms: Option<&[u8]>,
    ) -> Result<Escrow> {
        let payment = Orders(self).funding(payment, arbiter, terms)?;
        Box::pin(steps::open(self, payment)).await
    }

    /// Syncs, and reports the state of a contract. `contract` is the contract's text or its id.
    ///
    /// [`Wallet::open_escrow`] has an example.
    pub async fn escrow(&self, contract: &str) -> Result<Escrow> {
        Box::pin(steps::show(self, true, contract)).await
    }

    /// Like [`Wallet::escrow`], offline. A payee's wallet checks the coin in the text, but cannot tell
    /// whether the contract has ended since its last sync.
    pub async fn known_escrow(&self, contract: &str) -> Result<Escrow> {
        Box::pin(steps::show(self, false, contract)).await
    }

    /// Records that this wallet, as a seller, trusts the arbiter with this key. The buyer chooses
    /// the arbiter and could choose itself, so a contract is
    /// [doubtful](crate::EscrowState::Doubtful) until its arbiter is accepted. Only this wallet
    /// folder remembers the choice.
    ///
    /// [`Wallet::open_escrow`] has an example.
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

    /// As the payer, concedes the contract for good. Returns the verdict with which the payee can
    /// claim the money.
    ///
    /// [`Wallet::open_escrow`] has an example.
    pub async fn release_escrow(&self, contract: &str) -> Result<String> {
        Box::pin(steps::concede(self, contract, Party::Payer)).await
    }

    /// As the payee, concedes the contract for good. Returns the verdict with which the payer can
    /// claim the money back.
    pub async fn refund_escrow(&self, contract: &str) -> Result<String> {
        Box::pin(steps::concede(self, contract, Party::Payee)).await
    }
}
