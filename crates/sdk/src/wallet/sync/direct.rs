//! Asks the validators for the payments of one direct request, and reads no log.

use std::collections::BTreeSet;
use std::time::Duration;

use paxpay_client::{ErrorKind, Result, invalid, require};
use paxpay_common::{PaymentRequest, unix_time};
use paxpay_protocol::{Bytes, Search, StampedEntry};

use super::inbox::{Inbox, Incoming};
use super::promises::lapse_promises;
use super::scanner::Scanner;
use crate::wallet::state::Wallet;

/// Credits what has been paid for the request, and returns all of it.
pub(crate) async fn look_up(wallet: &Wallet, request: &PaymentRequest) -> Result<Vec<Incoming>> {
    let is_own = request.address == wallet.address();
    require(is_own, "that request is another wallet's")?;
    let context = request
        .direct_context()
        .ok_or_else(|| invalid("that request is not direct, so only a sync finds its payments"))?;
    wallet.network().expect_route().await?;
    let settings = wallet.network().settings();
    match search(wallet, context, settings.grace()).await? {
        Found::All(payments) => Ok(payments),
        // A liar's empty answer or bad share can complete a quorum while an honest one is on its way.
        Found::Part(_) => {
            let (Found::All(payments) | Found::Part(payments)) =
                search(wallet, context, settings.patience()).await?;
            Ok(payments)
        }
    }
}

/// The payments that one search has credited.
enum Found {
    All(Vec<Incoming>),
    /// Some transfer that it found lacks shares, and some validator has not been heard.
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
