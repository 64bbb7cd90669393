//! The payments that have come in, and taking one from a token.

use paxpay_client::internal::invalid;
use paxpay_protocol::live::{Note, Shape, Token, Voucher};
use serde::Serialize;

use super::bookings::{Source, credit};
use super::books::Books;
use super::records::{Credit, Slot};
use crate::pasted::{armored, holds};
use crate::payment::discreet_debug;
use crate::{Address, Amount, Id, Result};

/// A payment that has been credited for good.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Incoming {
    /// Rises with each incoming payment. It belongs to this wallet folder: a restore numbers anew.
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
}
discreet_debug!(Incoming, cursor);

/// Every method here blocks.
pub(super) struct Inbox<'a>(pub(super) &'a Books);

impl Inbox<'_> {
    fn incoming(&self, cursor: u64, (id, output): Slot, note: Note) -> Incoming {
        let network = self.0.network();
        Incoming {
            cursor,
            id,
            output,
            amount: network.currency().amount(note.value),
            memo: note.memo,
            reply_to: note.reply_to.map(|payee| network.address_of(payee)),
        }
    }

    /// Up to `limit` of the payments after `cursor`, oldest first.
    pub(super) fn after(&self, cursor: u64, limit: u32) -> Result<Vec<Incoming>> {
        let credits = self.0.vault().read(|store| store.page(0, cursor, limit))?;
        let incoming =
            |(cursor, credit): (u64, Credit)| self.incoming(cursor, credit.slot, credit.note);
        Ok(credits.into_iter().map(incoming).collect())
    }

    /// All that the transfer `id` paid to this wallet, each with its cursor.
    fn credits_from(&self, id: Id) -> Result<Vec<(u64, Credit)>> {
        self.0.vault().read(|store| {
            let mut credits = Vec::new();
            for output in 0..Shape::Wide.recipients() as u8 {
                if let Some(credit) = store.get::<Credit>(&(id, output))? {
                    credits.push((store.place_of::<Credit>(&credit.slot)?, credit));
                }
            }
            Ok(credits)
        })
    }

    /// The notes of all that the transfer `id` paid to this wallet.
    pub(super) fn notes_from(&self, id: Id) -> Result<Vec<Note>> {
        let credits = self.credits_from(id)?.into_iter();
        Ok(credits.map(|(_, credit)| credit.note).collect())
    }

    /// All that these transfers paid to this wallet, oldest first.
    pub(super) fn paid_in(&self, ids: impl IntoIterator<Item = Id>) -> Result<Vec<Incoming>> {
        let mut payments = Vec::new();
        for id in ids {
            for (cursor, credit) in self.credits_from(id)? {
                payments.push(self.incoming(cursor, credit.slot, credit.note));
            }
        }
        payments.sort_by_key(|payment| payment.cursor);
        Ok(payments)
    }

    /// Takes the coin in a token or a proof of payment, and says whether it was new.
    pub(super) fn receive(&self, text: &str) -> Result<(Incoming, bool)> {
        let (file, key) = (self.0.network().file(), self.0.viewing_key());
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
            let is_new = credit(store, slot, voucher.note.clone(), signed, Source::Token)?;
            let cursor = store.place_of::<Credit>(&slot)?;
            Ok((self.incoming(cursor, slot, voucher.note), is_new))
        })
    }
}
