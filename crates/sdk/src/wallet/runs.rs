//! Which of the wallet's payments belong to one run of a payout.
//!
//! A payment keeps only the hash of its key. If the key was made from the row's contents, it can be
//! made again and compared, so this works after a restore, and for the first release's runs. A key
//! of the row's own cannot, so the wallet notes its run.

use std::collections::{HashMap, HashSet};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::Bytes;
use paxpay_protocol::live::PlannedPayment;

use super::bookings::payment_with_key;
use super::books::Books;
use super::history::recipient;
use super::machine::{OPEN, POSTED, Transfer, UNPOSTED};
use super::orders::Orders;
use crate::edits::{LeftRow, with_quotes};
use crate::payment::{content_key, key_in_run};
use crate::vault::{Transaction, record};
use crate::{Address, Payment, Result};

const TRANSFERS_PER_READ: u32 = 256;

/// The hash of a row's own key, and the run that it was part of.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct RunOfKey(pub(super) Bytes<32>, pub(super) String);
record!(RunOfKey, "run of key", 1, |this| -> Bytes<32> { this.0 });

/// Picks the payments of one run out of all that the wallet has made.
struct Run<'a> {
    books: &'a Books,
    name: Option<&'a str>,
    /// For each address, amount and memo: the hashes of the keys that as many equal rows would get as
    /// there have been such payments.
    equal_rows: HashMap<(Address, u64, String), HashSet<Bytes<32>>>,
}

impl Run<'_> {
    /// Notes a payment, which may be a repeat of an equal row.
    fn count(&mut self, to: Address, payment: &PlannedPayment) {
        let row = (to, payment.amount, payment.memo.clone());
        let hashes = self.equal_rows.entry(row).or_default();
        let key = content_key(to, payment.amount, hashes.len(), &payment.memo);
        let key = key_in_run(self.name, &key);
        hashes.insert(self.books.viewing_key().hash_idempotency_key(&key));
    }

    fn has(&self, store: &Transaction, to: Address, payment: &PlannedPayment) -> Result<bool> {
        let Some(hash) = payment.key else {
            return Ok(false);
        };
        let hashes = self
            .equal_rows
            .get(&(to, payment.amount, payment.memo.clone()));
        Ok(hashes.is_some_and(|hashes| hashes.contains(&hash))
            || store
                .get::<RunOfKey>(&hash)?
                .is_some_and(|RunOfKey(_, run)| Some(&*run) == self.name))
    }
}

/// The rows that earlier runs of this name have paid or begun, and that are not among `sheet`.
pub(super) fn left_rows(
    books: &Books,
    name: Option<&str>,
    sheet: &[PlannedPayment],
) -> Result<Vec<LeftRow>> {
    let network = books.network();
    let in_sheet: HashSet<_> = sheet.iter().map(|payment| payment.key).collect();
    let equal_rows = HashMap::new();
    let (mut run, mut others) = (
        Run {
            books,
            name,
            equal_rows,
        },
        Vec::new(),
    );
    books.vault().read(|store| {
        for state in [POSTED, UNPOSTED, OPEN] {
            let mut after = 0;
            while let page @ [.., (last, _)] =
                &store.page::<Transfer>(state, after, TRANSFERS_PER_READ)?[..]
            {
                after = *last;
                for (_, transfer) in page {
                    for payment in transfer.payments().iter().filter(|paid| paid.key.is_some()) {
                        if let Some(to) = recipient(network, payment) {
                            run.count(to, payment);
                            if !in_sheet.contains(&payment.key) {
                                others.push((transfer.id, to, payment.clone()));
                            }
                        }
                    }
                }
            }
        }
        let mut left = Vec::new();
        for (id, address, payment) in others {
            if run.has(store, address, &payment)? {
                left.push(LeftRow {
                    address,
                    amount: network.currency().amount(payment.amount),
                    memo: payment.memo,
                    shared_in: Some(id),
                });
            }
        }
        Ok(left)
    })
}

/// The rows of the sheet that were paid with quotes in their memos or keys, and are not there so now.
pub(super) fn paid_in_quotes(
    books: &Books,
    name: Option<&str>,
    payments: &[Payment],
    sheet: &[PlannedPayment],
) -> Result<Vec<LeftRow>> {
    let (respelled, mut left) = (with_quotes(payments), Vec::new());
    if respelled.is_empty() {
        return Ok(left);
    }
    let in_sheet: HashSet<_> = sheet.iter().map(|payment| payment.key).collect();
    for (row, planned) in respelled.iter().zip(Orders(books).rows(&respelled, name)?) {
        if let Some(hash) = planned.key.filter(|_| !in_sheet.contains(&planned.key))
            && books
                .vault()
                .read(|store| payment_with_key(store, &hash))?
                .is_some()
        {
            left.push(LeftRow::of(row, books.network())?);
        }
    }
    Ok(left)
}
