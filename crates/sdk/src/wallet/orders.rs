//! Checks what a caller asks to be paid, and puts it into the form that a transfer carries.

use paxpay_client::internal::{invalid, require};
use paxpay_protocol::Bytes;
use paxpay_protocol::live::{
    Destination, EscrowTerms, MAX_MEMO_BYTES, Note, PlannedPayment, VerdictKey,
};

use super::books::Books;
use crate::contract::hash_terms;
use crate::payment::{KeyedRow, check_key, check_text, key_rows};
use crate::{Amount, Error, Id, Payment, Result};

/// Adds to an error that the payment was not made.
pub(super) fn nothing_paid(error: Error) -> Error {
    error.so("Nothing was paid")
}

pub(super) struct Orders<'a>(pub(super) &'a Books);

impl Orders<'_> {
    fn key_hash(&self, key: Option<&str>) -> Option<Bytes<32>> {
        key.map(|key| self.0.viewing_key().hash_idempotency_key(key))
    }

    pub(super) fn payment(&self, payment: Payment) -> Result<PlannedPayment> {
        let (payee, amount) = payment.check(self.0.network()).map_err(nothing_paid)?;
        Ok(PlannedPayment {
            to: Destination::Wallet(payee),
            amount,
            key: self.key_hash(payment.key.as_deref()),
            memo: payment.memo,
            with_reply_address: payment.reply_address,
            direct: payment.direct,
            escrow: None,
        })
    }

    /// The payment that funds a contract. Without `terms`, its memo stands for them.
    pub(super) fn funding(
        &self,
        payment: Payment,
        arbiter: &str,
        terms: Option<&[u8]>,
    ) -> Result<PlannedPayment> {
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
        let payee = payment.to.payee_on(self.0.network().id())?;
        require(
            payee.owner != self.0.viewing_key().apk(),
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
    pub(super) fn rows(
        &self,
        payments: &[Payment],
        run: Option<&str>,
    ) -> Result<Vec<PlannedPayment>> {
        let rows = key_rows(payments, run, self.0.network()).map_err(nothing_paid)?;
        let planned = |(row, payment): (KeyedRow, &Payment)| PlannedPayment {
            to: Destination::Wallet(row.payee),
            amount: row.units,
            memo: payment.memo.clone(),
            with_reply_address: payment.reply_address,
            key: self.key_hash(Some(&row.key)),
            direct: payment.direct,
            escrow: None,
        };
        Ok(rows.into_iter().zip(payments).map(planned).collect())
    }

    pub(super) fn redemption(
        &self,
        amount: Amount,
        destination: &str,
        key: Option<&str>,
    ) -> Result<PlannedPayment> {
        check_text("destination", destination, MAX_MEMO_BYTES)?;
        check_key("destination", destination)?;
        if let Some(key) = key {
            check_key("idempotency key", key)?;
        }
        let network = self.0.network();
        Ok(PlannedPayment {
            to: Destination::Issuer(network.file().issuer().note_key),
            amount: network.currency().positive_units(amount)?,
            memo: destination.into(),
            with_reply_address: false,
            key: self.key_hash(key),
            direct: None,
            escrow: None,
        })
    }

    /// The refund of what came in the transfer `id`, whose notes these are.
    pub(super) fn refund(
        &self,
        id: Id,
        notes: &[Note],
        amount: Option<Amount>,
    ) -> Result<PlannedPayment> {
        let network = self.0.network();
        let payer = notes.iter().find_map(|note| note.reply_to);
        let payer = payer.ok_or_else(|| invalid("the payer gave no reply address"))?;
        let units: u128 = notes.iter().map(|note| u128::from(note.value)).sum();
        let received = network.currency().amount(units);
        if amount.is_some_and(|amount| amount > received) {
            return Err(invalid(format!(
                "a refund can be at most the {received} that was received"
            )));
        }
        let refund = Payment::to(network.address_of(payer), amount.unwrap_or(received));
        self.payment(
            refund
                .memo(format!("refund of {id}"))
                .key(format!("\0refund {id}")),
        )
    }
}
