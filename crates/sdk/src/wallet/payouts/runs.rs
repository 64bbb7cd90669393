//! Works out which of the wallet's payments belong to one run of a payout.
//!
//! A payment keeps only the hash of its key. A key that was made from the row's contents can be
//! made again and compared, which works even after a restore, and for runs that a wallet of format
//! 1 paid. A key that the user gave cannot be recovered, so the wallet also records the run of each
//! row that it pays.

use std::collections::{BTreeSet, HashMap, HashSet};

use paxpay_client::Result;
use paxpay_common::{LeftRow, Origin, Payment, Status, content_key, key_in_run};
use paxpay_protocol::{Address, Bytes, PlannedPayment};
use paxpay_vault::{Transaction, whole_index};

use super::run_index::{RunOfKey, keys_of_run, likenesses, twins};
use crate::wallet::ledger::history::recipient;
use crate::wallet::state::changes::transfer;
use crate::wallet::state::{KeyUse, Slot, Transfer, Wallet};

/// Picks the payments of one run out of the wallet's transfers.
struct RunRows<'a> {
    wallet: &'a Wallet,
    name: Option<&'a str>,
    /// For each address, amount and memo that was paid `n` times, the hashes of the keys that `n`
    /// equal rows without keys would get in this run.
    equal_rows: HashMap<(Address, u64, String), HashSet<Bytes<32>>>,
}

impl RunRows<'_> {
    /// Notes a payment, which may be a repeat of an equal row.
    fn count(&mut self, to: Address, payment: &PlannedPayment) {
        let row = (to, payment.amount, payment.memo.clone());
        let hashes = self.equal_rows.entry(row).or_default();
        let key = content_key(to, payment.amount, hashes.len(), &payment.memo);
        let key = key_in_run(self.name, &key);
        hashes.insert(self.wallet.viewer().hash_idempotency_key(&key));
    }

    /// What is known about the run that made `payment`. This is `None` if the payment has no key,
    /// or is known to belong to another run.
    fn origin(
        &self,
        store: &Transaction,
        to: Address,
        payment: &PlannedPayment,
    ) -> Result<Option<Origin>> {
        let Some(hash) = payment.key else {
            return Ok(None);
        };
        let hashes = self
            .equal_rows
            .get(&(to, payment.amount, payment.memo.clone()));
        if hashes.is_some_and(|hashes| hashes.contains(&hash)) {
            return Ok(Some(Origin::KeylessRow));
        }
        Ok(match store.get::<RunOfKey>(&hash)? {
            None => Some(Origin::Unknown),
            Some(RunOfKey(_, run)) if run != self.name.unwrap_or_default() => None,
            Some(_) => Some(Origin::KeyedRow),
        })
    }
}

/// The transfers that may have paid a row which is no longer in the sheet:
///
/// - those that this folder has recorded for the run;
/// - those that paid a row of the sheet, or a row with the same payee and amount;
/// - in a named run, inherited ones that resemble a row.
fn related_transfers(
    store: &Transaction,
    name: Option<&str>,
    payments: &[Payment],
    sheet: &[PlannedPayment],
) -> Result<Vec<Transfer>> {
    let mut keys: Vec<_> = sheet.iter().filter_map(|payment| payment.key).collect();
    if let Some(name) = name {
        keys.extend(keys_of_run(store, name)?);
    }
    let mut ids = BTreeSet::new();
    for key in keys {
        ids.extend(store.get::<KeyUse>(&key)?.map(|used| used.slot.0));
    }
    let mut shelves = BTreeSet::new();
    for (payment, planned) in payments.iter().zip(sheet) {
        shelves.extend(
            payment
                .doubts
                .amounts(planned.amount)
                .into_iter()
                .map(|units| twins(planned.to, units)),
        );
        shelves.extend(likenesses(planned).filter(|_| name.is_some()));
    }
    for shelf in shelves {
        ids.extend(
            whole_index(store)?
                .all::<Slot>(shelf)?
                .into_iter()
                .map(|(id, _)| id),
        );
    }
    let mut transfers = Vec::new();
    for id in ids {
        let transfer = transfer(store, &id)?;
        if transfer.status() != Status::Dropped {
            transfers.push((store.place_of::<Transfer>(&id)?, transfer));
        }
    }
    transfers.sort_by_key(|(place, _)| *place);
    Ok(transfers
        .into_iter()
        .map(|(_, transfer)| transfer)
        .collect())
}

/// The rows that earlier runs of this name may have paid or begun, and that are not among `sheet`.
pub(crate) fn left_rows(
    wallet: &Wallet,
    name: Option<&str>,
    payments: &[Payment],
    sheet: &[PlannedPayment],
) -> Result<Vec<LeftRow>> {
    let network = wallet.network();
    let in_sheet: HashSet<_> = sheet.iter().map(|payment| payment.key).collect();
    let mut run = RunRows {
        wallet,
        name,
        equal_rows: HashMap::new(),
    };
    wallet.vault().read(|store| {
        let (transfers, mut keyed) = (related_transfers(store, name, payments, sheet)?, Vec::new());
        for transfer in &transfers {
            for payment in transfer.payments().iter().filter(|paid| paid.key.is_some()) {
                keyed.extend(recipient(network, payment).map(|to| (transfer.id, to, payment)));
            }
        }
        keyed
            .iter()
            .for_each(|(_, to, payment)| run.count(*to, payment));
        let mut left = Vec::new();
        for (id, address, payment) in keyed {
            if !in_sheet.contains(&payment.key)
                && let Some(origin) = run.origin(store, address, payment)?
            {
                left.push(LeftRow {
                    origin,
                    address: Some(address),
                    units: payment.amount,
                    memo: payment.memo.clone(),
                    shared_in: Some(id),
                });
            }
        }
        Ok(left)
    })
}
