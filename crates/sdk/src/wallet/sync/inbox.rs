//! The payments that have come in, and the two ways to receive one without reading the logs: from a
//! token, or by asking the validators for the payments of one direct request.

use std::collections::BTreeSet;
use std::time::Duration;

use paxpay_client::{Amount, ErrorKind, Result, invalid, require};
use paxpay_common::pasted::{armored, holds};
use paxpay_common::{PaymentRequest, discreet_debug, unix_time};
use paxpay_protocol::{Address, Bytes, Id, Search, StampedEntry, Token, Voucher};
use paxpay_vault::{Transaction, damaged};
use serde::Serialize;

use super::promises::lapse_promises;
use super::scanner::Scanner;
use crate::wallet::invoices::record::invoice_named_in;
use crate::wallet::ledger::refunded::credits_from;
use crate::wallet::state::changes::{Source, credit};
use crate::wallet::state::{Credit, CursorBase, Wallet};

pub(crate) const FOREIGN_CURSOR: &str = "that cursor is not one of this wallet folder's, and would skip payments. \
                                         Start from 0, and know the payments that you have seen by their id and output";

/// A payment that has been credited for good.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Incoming {
    /// A number that rises with each incoming payment, from which [`Wallet::events`] can resume. It
    /// is valid only in this wallet folder, and any other folder refuses it.
    pub cursor: u64,
    /// The request that made the payment.
    pub id: Id,
    /// The payment's position among the request's outputs. Together with `id`, it identifies the
    /// payment for good.
    pub output: u8,
    /// The amount that was received.
    pub amount: Amount,
    /// The payer's text.
    pub memo: String,
    /// Where the payer wants refunds. It is the payer's word, and no proof of who paid.
    pub reply_to: Option<Address>,
    /// The id of the invoice that the payment is for, if this wallet folder made that invoice.
    pub invoice: Option<String>,
}
discreet_debug!(Incoming, cursor);

/// Lists and credits a wallet's incoming payments. Every method uses the vault, and so blocks.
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

    /// Converts a caller's cursor into a place in the vault. The cursor must be 0, or belong to a
    /// payment in this folder.
    pub(crate) fn place_of(&self, cursor: u64) -> Result<u64> {
        if cursor == 0 {
            return Ok(0);
        }
        self.0.vault().read(|store| {
            let place = cursor.saturating_sub(CursorBase::read(store)?);
            let next = store.page::<Credit>(0, place.saturating_sub(1), 1)?;
            require(
                next.first().is_some_and(|(found, _)| *found == place),
                FOREIGN_CURSOR,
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

/// # Direct payments
impl Wallet {
    /// Finds and credits the payments that answer a [direct request](Wallet::direct_request),
    /// without reading the logs. Returns all of them, including those that were credited before.
    /// The payers choose the amounts, so compare them with the request's.
    ///
    /// A lookup misses a payment whose payer's wallet ignored the request's tag, and it fails once
    /// 32 transfers carry the tag. [`Wallet::sync`] finds every payment.
    ///
    /// [`Wallet::direct_request`] has an example.
    pub async fn look_up(&self, request: &PaymentRequest) -> Result<Vec<Incoming>> {
        let is_own = request.address == self.address();
        require(is_own, "that request is another wallet's")?;
        let context = request.direct_context().ok_or_else(|| {
            invalid("that request is not direct, so only a sync finds its payments")
        })?;
        self.network().expect_route().await?;
        let settings = self.network().settings();
        match search(self, context, settings.grace()).await? {
            Found::All(payments) => Ok(payments),
            // A faulty validator's empty answer or bad share can complete a quorum while an honest
            // answer is still on its way. So the search is repeated with more patience.
            Found::Part(_) => {
                let (Found::All(payments) | Found::Part(payments)) =
                    search(self, context, settings.patience()).await?;
                Ok(payments)
            }
        }
    }
}

/// The payments that one search has credited.
enum Found {
    All(Vec<Incoming>),
    /// A transfer that the search found lacks shares, and some validator has not answered.
    Part(Vec<Incoming>),
}

async fn search(wallet: &Wallet, context: Bytes<32>, grace: Duration) -> Result<Found> {
    let committee = wallet.network().committee();
    let found = committee.search(Search::Context(context), grace).await?;
    committee.expect_quorum(&found)?;

    // Whoever has seen the context can fill its index, and so keep a payment out of it.
    let is_full = |entries: &&Vec<StampedEntry>| entries.len() == Search::MAX_ENTRIES;
    if found.values().flatten().filter(is_full).count() > committee.tolerance() {
        return Err(ErrorKind::Refused.because(format!(
            "{} transfers or more carry that request's tag, so only a sync finds all its payments",
            Search::MAX_ENTRIES
        )));
    }
    let id_of = |stamped: &StampedEntry| {
        stamped
            .entry
            .submission
            .request
            .body
            .id(committee.file().id())
    };
    let ids: BTreeSet<_> = found.values().flatten().flatten().map(id_of).collect();
    if ids.is_empty() {
        return Ok(Found::All(Vec::new()));
    }
    let (transfers, has_heard_all) = (ids.len(), found.len() == committee.file().size());
    let take_in = move |wallet: &Wallet| {
        Scanner(wallet).take_in_found(&found)?;
        lapse_promises(wallet.vault(), unix_time())?;
        Inbox(wallet).paid_in(ids)
    };
    let turn = wallet.take_turn().await?;
    let payments = wallet.offload_in_turn(&turn, take_in).await?;
    Ok(if has_heard_all || payments.len() >= transfers {
        Found::All(payments)
    } else {
        Found::Part(payments)
    })
}
