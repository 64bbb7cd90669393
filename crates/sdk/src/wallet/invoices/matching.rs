//! The invoices that a wallet has made, and the payments that name them.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_common::{InvoiceId, InvoiceMark, unix_time};
use paxpay_protocol::{Bytes, encode};
use paxpay_vault::{END, Ids, Index, Shelf, Transaction, Vault, damaged, record};

use crate::wallet::state::{Credit, Slot};

pub(crate) const INVOICE_IDS: Ids<8> = Ids("invoice");

/// How the payments of an invoice compare with its amount. An invoice without payments is reported
/// as unpaid or as expired, depending on `Issued::has_lapsed`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cover {
    None,
    Part,
    Whole,
    More,
}

impl Cover {
    /// The shelf of the invoices with this cover, in the order in which they expire.
    fn shelf(self) -> Shelf {
        Shelf::of("invoices", &(self as u8))
    }
}

/// An invoice as the wallet stores it. Amounts are in minor units, and times in Unix seconds.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Issued {
    pub(crate) id: InvoiceId,
    pub(crate) amount: u64,
    pub(crate) memo: String,
    pub(crate) created: u64,
    pub(crate) expires: Option<u64>,
    /// The tag of the invoice's payment request, if the invoice is direct.
    pub(crate) tag: Option<Bytes<16>>,
    pub(crate) asks_reply_address: bool,
    pub(crate) received: u128,
}
record!(Issued, "invoice", 1, |this| -> InvoiceId { this.id });

impl Issued {
    pub(crate) fn cover(&self) -> Cover {
        match self.received {
            0 => Cover::None,
            received if received < self.amount.into() => Cover::Part,
            received if received == u128::from(self.amount) => Cover::Whole,
            _ => Cover::More,
        }
    }

    /// Whether the invoice has expired, and the wallet has looked for its payments since then.
    pub(crate) fn has_lapsed(&self, store: &Transaction) -> Result<bool> {
        let Some(expires) = self.expires else {
            return Ok(false);
        };
        Ok(expires <= scanned_after(store)?
            || self.tag.is_some() && store.get::<LookedUpLate>(&self.id)?.is_some())
    }

    fn index_key(&self) -> Vec<u8> {
        [self.expires.unwrap_or(u64::MAX).to_be_bytes(), self.id.0].concat()
    }

    pub(crate) fn save(&self, store: &Transaction) -> Result<()> {
        INVOICE_IDS.add(store, &self.id)?;
        Index(store).put(self.cover().shelf(), &self.index_key(), 0)?;
        store.put(self)
    }

    pub(crate) fn payments(&self, store: &Transaction) -> Result<Vec<Credit>> {
        let slots = Index(store).all::<Slot>(payments_of(self.id))?;
        slots
            .iter()
            .map(|slot| store.get(slot)?.ok_or_else(damaged))
            .collect()
    }
}

fn payments_of(id: InvoiceId) -> Shelf {
    Shelf::of("payments of invoice", &id)
}

/// The invoice of this wallet's that a memo names.
pub(crate) fn invoice_named_in(store: &Transaction, memo: &str) -> Result<Option<Issued>> {
    InvoiceMark::of(memo).map_or(Ok(None), |mark| store.get(&mark.id))
}

/// Counts a payment that has just been credited towards the invoice that it names.
pub(crate) fn match_to_invoice(store: &Transaction, credit: &Credit) -> Result<()> {
    let Some(mut invoice) = invoice_named_in(store, &credit.note.memo)? else {
        return Ok(());
    };
    Index(store).remove(invoice.cover().shelf(), &invoice.index_key())?;
    Index(store).put(payments_of(invoice.id), &encode(&credit.slot), 0)?;
    invoice.received += u128::from(credit.note.value);
    invoice.save(store)
}

/// The invoices with this cover that expire at or after `from` and before `until`, oldest first.
pub(crate) fn invoices_with(
    store: &Transaction,
    cover: Cover,
    from: u64,
    until: Option<u64>,
) -> Result<Vec<Issued>> {
    let (from, until) = (from.to_be_bytes(), until.map(u64::to_be_bytes));
    let keys = &from[..]..until.as_ref().map_or(END, |until| until);
    let mut invoices = Vec::new();
    for (key, _) in Index(store).range(cover.shelf(), keys, usize::MAX)? {
        let (_, id) = <(u64, InvoiceId)>::try_from_slice(&key).map_err(|_| damaged())?;
        invoices.push((
            store.place_of::<Issued>(&id)?,
            store.get(&id)?.ok_or_else(damaged)?,
        ));
    }
    invoices.sort_by_key(|(place, _)| *place);
    Ok(invoices.into_iter().map(|(_, invoice)| invoice).collect())
}

/// The time at which a complete scan of the logs began. An invoice that had expired by then, and
/// has no payment, was not paid in time. `note_scan` decides when to update the record.
#[derive(BorshSerialize, BorshDeserialize)]
struct ScannedAfter(u64);
record!(ScannedAfter, "scanned after", 1, |_| -> () {});

/// Marks a direct invoice whose payments were looked up after it had expired. For that invoice,
/// this has the effect of `ScannedAfter`.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct LookedUpLate(pub(crate) InvoiceId);
record!(LookedUpLate, "looked up late", 1, |this| -> InvoiceId {
    this.0
});

/// The time in `ScannedAfter`, or 0 if there is none. A time in the future came from a wrong clock,
/// and is ignored.
pub(crate) fn scanned_after(store: &Transaction) -> Result<u64> {
    let time = store.get(&())?.map(|ScannedAfter(time)| time);
    Ok(time.filter(|time| *time <= unix_time()).unwrap_or(0))
}

/// Notes a complete scan that `began` at this time. It writes only if that lets an invoice expire, or mends
/// the time of a wrong clock.
pub(crate) fn note_scan(vault: &Vault, began: u64) -> Result<()> {
    let lets_one_expire = |store: &Transaction| {
        let from = (scanned_after(store)? + 1).to_be_bytes();
        let until = (began + 1).to_be_bytes();
        let is_ahead = store
            .get(&())?
            .is_some_and(|ScannedAfter(time)| time > unix_time());
        Ok(is_ahead
            || from < until
                && !Index(store)
                    .range(Cover::None.shelf(), &from[..]..&until[..], 1)?
                    .is_empty())
    };
    if vault.read(lets_one_expire)? {
        vault.write(|store| store.put(&ScannedAfter(began)))?;
    }
    Ok(())
}
