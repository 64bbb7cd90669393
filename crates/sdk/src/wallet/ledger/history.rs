//! The list of a wallet's payments, and its export.

use paxpay_client::{Amount, Network, Result, require};
use paxpay_common::{
    Direction, InvoiceMark, Status, discreet_debug, inert, or_empty, timestamp, to_csv,
};
use paxpay_protocol::{Address, Destination, Id, PlannedPayment};
use paxpay_vault::{Transaction, damaged};
use serde::Serialize;

use super::history_index::Line;
use super::sent_times::time_of;
use crate::wallet::account::contacts::name_of;
use crate::wallet::state::{Credit, Transfer, Wallet};
use crate::wallet::sync::candidates::Candidate;

/// One payment that the wallet made or received. Merges and change have no entries.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// When the payment was made, in RFC 3339. This is the validators' time or, until a sync has
    /// brought that, the time at which this wallet folder made the payment or learned of it.
    pub time: String,
    /// Whether the money was received, paid or redeemed.
    #[serde(rename = "type")]
    pub direction: Direction,
    /// The payment's amount.
    pub amount: Amount,
    /// The payment's status.
    pub status: Status,
    /// The payee of an outgoing payment, or the reply address of an incoming one.
    pub address: Option<Address>,
    /// The memo, or where a redemption is to be paid. For an escrow it is `into escrow` or
    /// `from escrow`, and the contract's id.
    pub memo: String,
    /// The id of the request that carried the payment.
    pub id: Id,
    /// The payment's position among that request's outputs, counted from 0.
    pub output: u8,
    /// Whether `time` is only when this wallet folder first saw it, which a restore does not keep.
    pub first_seen: bool,
    /// The name under which `address` is among the wallet's contacts.
    pub contact: Option<String>,
    /// The id of the invoice that the memo names.
    pub invoice: Option<String>,
}
discreet_debug!(HistoryEntry, direction, status);

/// The most payments in a page.
const MAX_PAGE: usize = 10_000;
/// How many lines are read at a time.
const LINES_PER_READ: u32 = 64;

/// Some payments that follow each other in the history.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HistoryPage {
    /// The payments, oldest first.
    pub entries: Vec<HistoryEntry>,
    /// The cursor to pass to [`Wallet::history_page`] for the page before this one, or `None` if
    /// this page begins the history. A cursor is valid only in this wallet folder, and not after a
    /// restore.
    pub earlier: Option<u64>,
}

/// The payee's address; none for a redemption.
pub(crate) fn recipient(network: &Network, payment: &PlannedPayment) -> Option<Address> {
    match payment.to {
        Destination::Wallet(payee) => Some(network.address_of(payee)),
        Destination::Issuer(_) => None,
    }
}

/// The payment's memo or, if it funds a contract, words that name that.
pub(crate) fn memo_of(network: &Network, transfer: &Transfer, payment: &PlannedPayment) -> String {
    match transfer.contract() {
        Some(contract) => format!("into escrow {}", contract.id(network.id())),
        None => payment.memo.clone(),
    }
}

fn invoice_in(memo: &str) -> Option<String> {
    InvoiceMark::of(memo).map(|mark| mark.id.to_string())
}

fn outgoing_entry(
    network: &Network,
    transfer: &Transfer,
    payment: &PlannedPayment,
    output: u8,
    (time, is_stamped): (u64, bool),
) -> HistoryEntry {
    let address = recipient(network, payment);
    HistoryEntry {
        time: timestamp(time),
        direction: address.map_or(Direction::Redeemed, |_| Direction::Paid),
        amount: network.currency().amount(payment.amount),
        status: transfer.status(),
        address,
        memo: memo_of(network, transfer, payment),
        id: transfer.id,
        output,
        first_seen: !is_stamped,
        invoice: address.and(invoice_in(&payment.memo)),
        contact: None,
    }
}

fn incoming_entry(network: &Network, credit: Credit) -> HistoryEntry {
    let time = credit.stamps.time(network.file());
    HistoryEntry {
        time: timestamp(time.unwrap_or(credit.first_seen)),
        direction: Direction::Received,
        amount: network.currency().amount(credit.note.value),
        status: Status::Confirmed,
        address: credit.note.reply_to.map(|payee| network.address_of(payee)),
        invoice: invoice_in(&credit.note.memo),
        memo: credit.note.memo,
        id: credit.slot.0,
        output: credit.slot.1,
        first_seen: time.is_none(),
        contact: None,
    }
}

/// The entry that a line of the history refers to. A `Promise` or a `Candidate` has a line but no
/// entry yet, and gives `None`.
pub(crate) fn entry_of(
    store: &Transaction,
    network: &Network,
    line: Line,
) -> Result<Option<HistoryEntry>> {
    let mut entry = unnamed_entry_of(store, network, line)?;
    if let Some(HistoryEntry {
        address: Some(address),
        contact,
        ..
    }) = &mut entry
    {
        *contact = name_of(store, address.payee(network.id())?)?;
    }
    Ok(entry)
}

fn unnamed_entry_of(
    store: &Transaction,
    network: &Network,
    line: Line,
) -> Result<Option<HistoryEntry>> {
    match line {
        Line::Received(slot) => Ok(store
            .get(&slot)?
            .map(|credit| incoming_entry(network, credit))),
        Line::Sent((id, output)) => {
            let Some(transfer) = store.get::<Transfer>(&id)? else {
                return store
                    .get::<Candidate>(&id)?
                    .map(|_| None)
                    .ok_or_else(damaged);
            };
            let payment = transfer.payments().get(usize::from(output));
            let payment = payment.ok_or_else(damaged)?;
            Ok(Some(outgoing_entry(
                network,
                &transfer,
                payment,
                output,
                time_of(store, &transfer)?,
            )))
        }
        Line::Unreadable => Err(damaged()),
    }
}

/// The last `limit` payments before the place `before`.
fn read_page(
    store: &Transaction,
    network: &Network,
    mut before: u64,
    limit: usize,
) -> Result<HistoryPage> {
    let (mut entries, mut earlier) = (Vec::new(), None);
    'reading: loop {
        let lines = store.page_back::<Line>(0, before, LINES_PER_READ)?;
        if lines.is_empty() {
            break;
        }
        for (place, line) in lines {
            match entry_of(store, network, line)? {
                Some(_) if entries.len() == limit => {
                    earlier = Some(before);
                    break 'reading;
                }
                entry => entries.extend(entry),
            }
            before = place;
        }
    }
    entries.reverse();
    Ok(HistoryPage { entries, earlier })
}

/// # History
impl Wallet {
    /// Every payment, oldest first, as of the last sync.
    ///
    /// ```
    /// use paxpay_sdk::{Direction, Payment};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let wallet = net.funded_wallet("100.00".parse()?).await?;
    /// # let bob = net.wallet().await?.address();
    /// // The wallet has received one payment so far.
    /// wallet.pay(Payment::to(bob, "12.50".parse()?).memo("lunch")).await?;
    ///
    /// let history = wallet.history()?;
    /// let directions: Vec<_> = history.iter().map(|entry| entry.direction).collect();
    /// assert_eq!(directions, [Direction::Received, Direction::Paid]);
    /// assert_eq!(history[1].memo, "lunch");
    /// # Ok(()) }
    /// ```
    pub fn history(&self) -> Result<Vec<HistoryEntry>> {
        let whole = |store: &Transaction| read_page(store, self.network(), u64::MAX, usize::MAX);
        Ok(self.vault().read(whole)?.entries)
    }

    /// The latest `limit` payments, up to 10,000. With `before`, which is the
    /// [`earlier`](HistoryPage::earlier) of a page, it gives those that came before that page.
    pub fn history_page(&self, before: Option<u64>, limit: usize) -> Result<HistoryPage> {
        require(
            (1..=MAX_PAGE).contains(&limit),
            format!("a page has 1 to {MAX_PAGE} payments, and {limit} were asked for"),
        )?;
        let before = before.unwrap_or(u64::MAX);
        self.vault()
            .read(|store| read_page(store, self.network(), before, limit))
    }
}

/// The columns with which every export begins. `CSV_HEADER_END` has those with which it ends.
pub(crate) const CSV_HEADER: [&str; 8] = [
    "time", "type", "amount", "status", "address", "memo", "id", "output",
];
pub(crate) const CSV_HEADER_END: [&str; 2] = ["signed amount", "invoice"];

pub(crate) fn csv_row_end(entry: &HistoryEntry) -> Vec<String> {
    let sign = if entry.direction == Direction::Received {
        ""
    } else {
        "-"
    };
    vec![
        format!("{sign}{}", entry.amount),
        or_empty(entry.invoice.as_ref()),
    ]
}

pub(crate) fn csv_row(entry: &HistoryEntry) -> Vec<String> {
    vec![
        entry.time.clone(),
        entry.direction.to_string(),
        entry.amount.to_string(),
        entry.status.to_string(),
        or_empty(entry.address),
        inert(&entry.memo),
        entry.id.to_string(),
        entry.output.to_string(),
    ]
}

/// The history as CSV that is safe to open in a spreadsheet.
pub fn history_csv(entries: &[HistoryEntry]) -> Result<String> {
    let row = |entry| [csv_row(entry), csv_row_end(entry)].concat();
    to_csv(
        &[&CSV_HEADER[..], &CSV_HEADER_END].concat(),
        entries.iter().map(row),
    )
}
