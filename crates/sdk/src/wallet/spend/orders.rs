//! Checks what a caller asks to be paid, and puts it into the form that a transfer carries.

use paxpay_client::{Amount, Error, Result, invalid, require};
use paxpay_common::{
    InvoiceMark, KeyedRow, Payment, check_key, check_text, discreet_debug, hash_terms,
    iban_problem, key_rows,
};
use paxpay_protocol::{
    Bytes, Destination, EscrowTerms, MAX_MEMO_BYTES, PlannedPayment, VerdictKey,
};

use super::planner::earlier_payment;
use crate::wallet::invoices::paid::rest_of_invoice;
use crate::wallet::state::Wallet;
use crate::wallet::state::changes::payment_with_key;

/// Adds to an error that the payment was not made.
pub(crate) fn nothing_paid(error: Error) -> Error {
    error.so("Nothing was paid")
}

/// A redemption to be made.
#[derive(Clone)]
pub struct RedemptionOrder {
    amount: Amount,
    destination: String,
    key: Option<String>,
    is_anonymous: Option<bool>,
    is_unchecked: bool,
}
discreet_debug!(RedemptionOrder, is_anonymous);

impl RedemptionOrder {
    /// An order for the issuer to pay `amount` out to `destination`, such as a bank account. The
    /// destination has up to 128 bytes, and only the issuer can read it.
    pub fn new(amount: Amount, destination: impl Into<String>) -> Self {
        Self {
            amount,
            destination: destination.into(),
            key: None,
            is_anonymous: None,
            is_unchecked: false,
        }
    }

    /// An idempotency key, as for a [`Payment`].
    #[must_use]
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Sets whether to keep the wallet's address from the issuer. The issuer then cannot tell the
    /// wallet that it has settled, and must ask where to return money that it cannot pay out. By
    /// default a redemption is anonymous only on a plain network, where no regulator knows who owns
    /// an address.
    #[must_use]
    pub fn anonymous(mut self, is_anonymous: bool) -> Self {
        self.is_anonymous = Some(is_anonymous);
        self
    }

    /// Whether to accept a destination that looks like a mistyped IBAN.
    #[must_use]
    pub fn unchecked(mut self, is_unchecked: bool) -> Self {
        self.is_unchecked = is_unchecked;
        self
    }
}

/// Checks callers' payments and redemptions, and turns them into `PlannedPayment`s.
pub(crate) struct Orders<'a>(pub(crate) &'a Wallet);

impl Orders<'_> {
    fn key_hash(&self, key: Option<&str>) -> Option<Bytes<32>> {
        key.map(|key| self.0.viewer().hash_idempotency_key(key))
    }

    pub(crate) fn payment(&self, payment: Payment) -> Result<PlannedPayment> {
        let (payee, amount) = payment.check(self.0.network()).map_err(nothing_paid)?;
        Ok(PlannedPayment {
            key: self.key_hash(payment.key.as_deref()),
            memo: payment.memo,
            with_reply_address: payment.reply_address,
            direct: payment.direct,
            ..PlannedPayment::new(Destination::Wallet(payee), amount)
        })
    }

    /// Like [`Orders::payment`], but the payment of an invoice is reduced to what this wallet still
    /// owes. This call blocks.
    pub(crate) fn payment_due(&self, payment: Payment) -> Result<PlannedPayment> {
        let (answers_request, payment) = (payment.answers_request, self.payment(payment)?);
        if !answers_request {
            return Ok(payment);
        }
        let mut due = self.0.vault().read(|store| {
            let repeated = payment
                .key
                .map(|key| payment_with_key(store, &key))
                .transpose()?;
            rest_of_invoice(store, payment, repeated.flatten())
        })?;
        let is_rest = InvoiceMark::of(&due.memo).is_some_and(|mark| mark.is_further);
        if is_rest && due.key.is_none() {
            // Every copy of the wallet finds this key for the same rest, so only one of them pays it.
            due.key = self.key_hash(Some(&format!("\0rest {} of {}", due.amount, due.memo)));
        }
        Ok(due)
    }

    /// The payment that funds a contract. Without `terms`, its memo stands for them.
    pub(crate) fn funding(
        &self,
        payment: Payment,
        arbiter: &str,
        terms: Option<&[u8]>,
    ) -> Result<PlannedPayment> {
        require(
            InvoiceMark::of(&payment.memo).is_none(),
            "an invoice cannot be paid through an escrow, since its payee would see it unpaid; ask for a \
             request made with --escrow",
        )?;
        let arbiter_key: VerdictKey = arbiter
            .parse()
            .map_err(|error| Error::from(error).at("the arbiter's key"))?;
        let terms = EscrowTerms {
            hash: hash_terms(terms.unwrap_or(payment.memo.as_bytes())),
            payer_key: self.0.identity().spending_key()?.verdict_secret().public(),
            payee_key: payment.payee_key.unwrap_or(arbiter_key),
            arbiter_key,
        };
        let is_party = arbiter_key == terms.payer_key || Some(arbiter_key) == payment.payee_key;
        require(!is_party, "the arbiter's key is that of a party")?;
        let payee = payment.to.payee(self.0.network().id())?;
        require(
            payee.owner != self.0.viewer().apk(),
            "the payee of a contract cannot be its payer",
        )?;
        Ok(PlannedPayment {
            memo: String::new(),
            with_reply_address: false,
            direct: None,
            escrow: Some(terms),
            ..self.payment(payment)?
        })
    }

    /// The rows of a payout, each with the key that it has in the run called `run`.
    pub(crate) fn rows(
        &self,
        payments: &[Payment],
        run: Option<&str>,
    ) -> Result<Vec<PlannedPayment>> {
        let rows = key_rows(payments, run, self.0.network()).map_err(nothing_paid)?;
        let planned = |(row, payment): (KeyedRow, &Payment)| PlannedPayment {
            memo: payment.memo.clone(),
            with_reply_address: payment.reply_address,
            key: self.key_hash(Some(&row.key)),
            direct: payment.direct,
            ..PlannedPayment::new(Destination::Wallet(row.payee), row.units)
        };
        Ok(rows.into_iter().zip(payments).map(planned).collect())
    }

    /// Checks a redemption, and turns it into a payment to the issuer. This call blocks.
    pub(crate) fn redemption(&self, order: RedemptionOrder) -> Result<PlannedPayment> {
        check_text("destination", &order.destination, MAX_MEMO_BYTES)?;
        check_key("destination", &order.destination)?;
        if let Some(key) = &order.key {
            check_key("idempotency key", key)?;
        }
        let network = self.0.network();
        require(
            network.file().genesis().pool.is_none(),
            "this network has a pool, and no issuer to redeem with; withdraw instead",
        )?;
        let issuer = network.file().issuer().note_key;
        let amount = network.currency().positive_units(order.amount)?;
        let planned = PlannedPayment {
            memo: order.destination,
            with_reply_address: !order.is_anonymous.unwrap_or(!network.is_regulated()),
            key: self.key_hash(order.key.as_deref()),
            ..PlannedPayment::new(Destination::Issuer(issuer), amount)
        };
        // If this redemption has been made already, the caller must be told so, even if its IBAN
        // looks mistyped.
        match iban_problem(&planned.memo).filter(|_| !order.is_unchecked) {
            Some(problem) if earlier_payment(self.0, &planned)?.is_none() => {
                Err(nothing_paid(invalid(format!(
                    "{problem}. If it is no IBAN, skip this check (--unchecked)"
                ))))
            }
            _ => Ok(planned),
        }
    }
}
