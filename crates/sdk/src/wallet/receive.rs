//! Being paid: from the logs, from a token, or as a stream of events.

use std::time::Duration;

use futures::Stream;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::policy::CheckedPolicy;
use paxpay_protocol::voucher::{Token, Voucher};
use serde::Serialize;

use super::digest::{Sieve, credit};
use super::records::{Receipt, UnreadLogs};
use super::{TransferReport, Turn, Wallet};
use crate::error::invalid;
use crate::payment::discreet_debug;
use crate::scan::{digest_sightings, follow_logs};

use crate::{Address, Amount, Fault, Id, PaymentRequest, Result};

/// How often [`Wallet::events`] looks for news.
const POLL: Duration = Duration::from_millis(500);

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

/// What a sync found and did.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SyncReport {
    /// The payments that it credited.
    pub received: Vec<Incoming>,
    /// The transfers that were under way, as they stand now.
    pub resumed: Vec<TransferReport>,
    /// The validators whose logs could not be read to their end.
    pub faults: Vec<Fault>,
}

impl Wallet {
    fn incoming(
        &self,
        cursor: u64,
        Receipt {
            slot: (id, output),
            note,
            ..
        }: Receipt,
    ) -> Incoming {
        let reply_to = note.reply_to.map(|payee| self.network().address_of(payee));
        Incoming {
            cursor,
            id,
            output,
            amount: self.network().amount(note.value),
            memo: note.memo,
            reply_to,
        }
    }

    fn incoming_after(&self, cursor: u64, limit: u32) -> Result<Vec<Incoming>> {
        let receipts = self.vault().read(|store| store.page(0, cursor, limit))?;
        Ok(receipts
            .into_iter()
            .map(|(cursor, receipt)| self.incoming(cursor, receipt))
            .collect())
    }

    /// Reads the logs, and takes in what was found even if no quorum could be read.
    pub(super) async fn scan(&self, turn: &Turn, grace: Duration) -> Result<Vec<Fault>> {
        let mut sieve = Sieve::new(self.viewing(), self.network());
        let followed = follow_logs(self.network(), self.vault(), grace, move |entry| {
            sieve.wants(entry)
        })
        .await;
        self.compute(turn, |wallet| {
            wallet.save_network()?;
            let sieve = Sieve::new(wallet.viewing(), wallet.network());
            digest_sightings(wallet.vault(), |store, sighting| {
                wallet.digest(store, &sieve, &sighting)
            })
        })
        .await?;
        followed
    }

    pub(super) async fn sync_in_turn(
        &self,
        turn: &Turn,
        grace: Duration,
    ) -> Result<(SyncReport, CheckedPolicy)> {
        let before = self.vault().read(|store| store.last_place())?;
        let (faults, policy) = futures::join!(self.scan(turn, grace), self.refresh_policy());
        let (faults, mut policy) = (faults?, policy?);
        let resumed = self.advance_all(turn, &mut policy).await?;
        let resumed = resumed
            .iter()
            .map(|transfer| self.report(transfer))
            .collect::<Result<_>>()?;
        Ok((
            SyncReport {
                received: self.incoming_after(before, u32::MAX)?,
                resumed,
                faults,
            },
            policy,
        ))
    }

    /// Finds payments in the validators' logs, and finishes whatever was under way.
    pub async fn sync(&self) -> Result<SyncReport> {
        let (turn, settings) = (self.turn().await?, self.network().settings());
        // A liar's empty log can complete a quorum while a slow, honest one is still being read. So
        // while logs stay unread, every second sync waits twice as long, every fourth four times, …
        let misses = self
            .vault()
            .read(|store| store.get(&()))?
            .map_or(0, |UnreadLogs(misses)| misses);
        let grace =
            (settings.grace() * (1 << (misses + 1).trailing_zeros().min(6))).min(settings.timeout);
        let report = self.sync_in_turn(&turn, grace).await?.0;
        let next = if report.faults.is_empty() {
            0
        } else {
            (misses + 1) % 64
        };
        if next != misses {
            self.vault().write(|store| store.put(&UnreadLogs(next)))?;
        }
        Ok(report)
    }

    /// A request to be paid at this wallet's address.
    pub fn request(&self, amount: Option<Amount>, memo: Option<String>) -> Result<PaymentRequest> {
        let units = amount
            .map(|amount| self.network().positive_units(amount))
            .transpose()?;
        PaymentRequest::new(
            self.address(),
            units.map(|units| self.network().amount(units)),
            memo,
        )
    }

    /// Takes the coin in a token or a proof of payment, offline. Also says whether it was new: a
    /// coin is credited once, however often it is shown.
    pub async fn receive(&self, token: &str) -> Result<(Incoming, bool)> {
        let network = self.network().id();
        let voucher = if token.contains("proof-of-payment") {
            Voucher::from_text(token, network)?
        } else {
            Token::from_text(token, network)?.open(&self.viewing().note_key(), network)?
        };
        if voucher.payee.owner != self.viewing().owner() || voucher.note.value == 0 {
            return Err(invalid("it holds no payment to this wallet"));
        }
        let wallet = self.clone();
        crate::blocking(move || {
            let (id, signed) = voucher.verify(wallet.network().file())?;
            let slot = (id, voucher.output);
            wallet.vault().write(|store| {
                let is_new = credit(store, slot, voucher.note.clone(), signed, false)?;
                let receipt = Receipt {
                    slot,
                    note: voucher.note,
                    time: 0,
                    seen_after: 0,
                    in_logs: false,
                };
                Ok((
                    wallet.incoming(store.place_of::<Receipt>(&slot)?, receipt),
                    is_new,
                ))
            })
        })
        .await
    }

    /// Every incoming payment after `cursor`, in order and without end; 0 starts at the first. Save
    /// each payment's cursor with its effects, and none is lost or repeated across restarts. The
    /// stream syncs by itself, and goes on after an error.
    pub fn events(
        &self,
        cursor: u64,
    ) -> impl Stream<Item = Result<Incoming>> + Send + Unpin + use<> {
        Box::pin(futures::stream::unfold(
            (self.clone(), cursor),
            |(wallet, cursor)| async move {
                let event = wallet.next_event(cursor).await;
                if event.is_err() {
                    tokio::time::sleep(POLL).await;
                }
                let cursor = event.as_ref().map_or(cursor, |incoming| incoming.cursor);
                Some((event, (wallet, cursor)))
            },
        ))
    }

    async fn next_event(&self, cursor: u64) -> Result<Incoming> {
        loop {
            if let Some(incoming) = self.incoming_after(cursor, 1)?.pop() {
                return Ok(incoming);
            }
            // The pause comes whatever the last sync found, so that its timing shows validators
            // nothing.
            tokio::time::sleep(POLL).await;
            self.sync().await?;
        }
    }
}
