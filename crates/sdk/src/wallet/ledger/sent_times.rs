//! The times of a wallet's own payments. They come from the validators' time stamps, so that the
//! payer and the payee see the same time.

use std::collections::HashSet;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_common::Stamps;
use paxpay_protocol::{CheckedNetwork, Id};
use paxpay_vault::{Transaction, record};

use crate::wallet::state::{Credit, Transfer};

/// The state by which `SentAt` records are selected while no quorum has stamped their transfers.
const AWAITED: u8 = 0;

#[derive(BorshSerialize, BorshDeserialize)]
struct SentAt {
    id: Id,
    stamps: Stamps,
    /// The validators' time or, until there is one, a guess.
    time: u64,
    is_stamped: bool,
}
record!(
    SentAt,
    "sent at",
    1,
    |this| -> Id { this.id },
    u8::from(this.is_stamped)
);

/// Starts collecting the stamps of a transfer that makes payments. Until they come, the transfer
/// has the time at which it was planned, but no earlier a time than the last payment that came in.
pub(crate) fn await_stamps(
    store: &Transaction,
    file: &CheckedNetwork,
    transfer: &Transfer,
) -> Result<()> {
    let Some(plan) = transfer.plan().filter(|plan| !plan.payments.is_empty()) else {
        return Ok(());
    };
    let last_receipt = store
        .last::<Credit>(0)?
        .and_then(|credit| credit.stamps.time(file));
    let guess = SentAt {
        id: transfer.id,
        stamps: Stamps::default(),
        time: plan.time.max(last_receipt.unwrap_or(0)),
        is_stamped: false,
    };
    store.put_new(&guess).map(drop)
}

pub(crate) fn awaited_stamps(store: &Transaction) -> Result<HashSet<Id>> {
    Ok(store
        .all::<SentAt>(AWAITED)?
        .iter()
        .map(|sent| sent.id)
        .collect())
}

/// Takes in one validator's stamp on the request `id`, and says whether that has moved a payment's time.
pub(crate) fn stamp(
    store: &Transaction,
    file: &CheckedNetwork,
    id: Id,
    validator: u16,
    time: Option<u64>,
) -> Result<bool> {
    let Some(mut sent) = store.get::<SentAt>(&id)? else {
        return Ok(false);
    };
    if !sent.stamps.add(validator, time, file) {
        return Ok(false);
    }
    let (before, stamped) = (sent.time, sent.stamps.time(file));
    (sent.time, sent.is_stamped) = (stamped.unwrap_or(before), stamped.is_some());
    store.put(&sent).map(|()| sent.time != before)
}

/// A transfer's time, and whether it is the validators'.
pub(crate) fn time_of(store: &Transaction, transfer: &Transfer) -> Result<(u64, bool)> {
    let planned = transfer.plan().map_or(0, |plan| plan.time);
    let sent = store.get::<SentAt>(&transfer.id)?;
    Ok(sent.map_or((planned, false), |sent| (sent.time, sent.is_stamped)))
}
