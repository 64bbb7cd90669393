//! The payments that have come in, and taking one from a token.

use paxpay_client::{Amount, Result, invalid, require};
use paxpay_common::discreet_debug;
use paxpay_common::pasted::{armored, holds};
use paxpay_protocol::{Address, Id, Shape, Token, Voucher};
use paxpay_vault::{Transaction, damaged};
use serde::Serialize;

use crate::wallet::invoices::matching::invoice_named_in;
use crate::wallet::state::changes::{Source, credit};
use crate::wallet::state::{Credit, CursorBase, Wallet};

/// A payment that has been credited for good.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Incoming {
    /// Rises with each incoming payment. It belongs to this wallet folder, and any other refuses it.
    pub cursor: u64,
    /// The request that made the payment.
    pub id: Id,
    /// Its slot in that request. With `id`, it names the payment for good.
    pub output: u8,
    /// How much.
    pub amount: Amount,
    /// The payer's text.
    pub memo: String,
    /// Where the payer wants refunds. It is the payer's word, and no proof of who paid.
    pub reply_to: Option<Address>,
    /// The id of this wallet's invoice that it pays.
    pub invoice: Option<String>,
}
discreet_debug!(Incoming, cursor);

/// All that the transfer `id` paid to this wallet.
pub(crate) fn credits_from(store: &Transaction, id: Id) -> Result<Vec<Credit>> {
    let outputs = 0..Shape::Wide.recipients() as u8;
    outputs
        .filter_map(|output| store.get(&(id, output)).transpose())
        .collect()
}

/// Every method here blocks.
pub(crate) struct Inbox<'a>(pub(crate) &'a Wallet);

impl Inbox<'_> {
    pub(crate) fn incoming(&self, store: &Transaction, credit: Credit) -> Result<Incoming> {
        let (network, Credit { slot, note, .. }) = (self.0.network(), credit);
        Ok(Incoming {
            cursor: CursorBase::read(store)? + store.place_of::<Credit>(&slot)?,
            id: slot.0,
            output: slot.1,
            amount: network.currency().amount(note.value),
            invoice: invoice_named_in(store, &note.memo)?.map(|invoice| invoice.id.to_string()),
            memo: note.memo,
            reply_to: note.reply_to.map(|payee| network.address_of(payee)),
        })
    }

    /// The place that a caller's cursor stands for. It must be 0, or that of a payment in this folder.
    pub(crate) fn place_of(&self, cursor: u64) -> Result<u64> {
        if cursor == 0 {
            return Ok(0);
        }
        self.0.vault().read(|store| {
            let place = cursor.saturating_sub(CursorBase::read(store)?);
            let next = store.page::<Credit>(0, place.saturating_sub(1), 1)?;
            require(
                next.first().is_some_and(|(found, _)| *found == place),
                "that cursor is not one of this wallet folder's, and would skip payments. Start from 0, and \
                 know the payments that you have seen by their id and output",
            )?;
            Ok(place)
        })
    }

    /// Up to `limit` of the payments after the record at `place`, oldest first.
    pub(crate) fn after(&self, place: u64, limit: u32) -> Result<Vec<Incoming>> {
        self.0.vault().read(|store| {
            let credits = store.page(0, place, limit)?.into_iter();
            credits
                .map(|(_, credit)| self.incoming(store, credit))
                .collect()
        })
    }

    /// All that these transfers paid to this wallet, oldest first.
    pub(crate) fn paid_in(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Incoming>> {
        self.0.vault().read(|store| {
            let mut payments = Vec::new();
            for id in ids {
                for credit in credits_from(store, id)? {
                    payments.push(self.incoming(store, credit)?);
                }
            }
            payments.sort_by_key(|payment| payment.cursor);
            Ok(payments)
        })
    }

    /// Takes the coin in a token or a proof of payment, and says whether it was new.
    pub(crate) fn receive(&self, text: &str) -> Result<(Incoming, bool)> {
        let (file, key) = (self.0.network().file(), self.0.viewer());
        let voucher = if holds::<Voucher>(text) && !holds::<Token>(text) {
            armored::<Voucher>(text, file.id())?
        } else {
            armored::<Token>(text, file.id())?.open(&key.note_key(), file.id())?
        };
        if voucher.payee.owner != key.apk() || voucher.note.value == 0 {
            return Err(invalid("it holds no payment to this wallet"));
        }
        let (id, signed) = voucher.verify(file)?;
        let slot = (id, voucher.output);
        self.0.vault().write(|store| {
            let is_new = credit(store, file, slot, voucher.note, signed, Source::Token)?;
            Ok((
                self.incoming(store, store.get(&slot)?.ok_or_else(damaged)?)?,
                is_new,
            ))
        })
    }
}
