//! How a wallet that reads short entries notices that another copy of it has acted.
//!
//! A short entry shows a *mark* for each serial that it spends: the serial's first bytes. The
//! wallet watches for the marks of its unspent coins, and for a new registration of its address. It
//! must not watch for anything that validators have seen already. A faulty validator could
//! otherwise show that mark to each reader, and learn from the reaction whose it is.

use std::collections::{HashMap, HashSet};

use paxpay_client::{Network, Result};
use paxpay_protocol::{Rho, Serial, SpendingKey, hashes};
use paxpay_rpc::{SerialPrefix, Summary, mark_of};
use paxpay_vault::Transaction;

use super::promises::promised_rhos;
use crate::wallet::coins::index::CoinIndex;
use crate::wallet::state::changes::is_spent;
use crate::wallet::state::{DROPPED, OPEN, OwnedAccount, Probed, ReadBodies, Transfer, UNSPENT};

/// Whether the wallet must read the requests' bodies, and not only short entries. That is so while
/// `ReadBodies` is set, and while validators may know the serial of an unspent coin. They may know
/// it from a transfer that is still open or was dropped, or from a reopening request that has not
/// led to the next generation yet.
pub(crate) fn must_read_whole(store: &Transaction) -> Result<bool> {
    let open = store.all::<Transfer>(OPEN)?;
    if store.get::<ReadBodies>(&())?.is_some()
        || open
            .iter()
            .any(|open| !open.is_unsent() && !open.is_claim())
    {
        return Ok(true);
    }
    for rho in store.all(DROPPED)?.iter().flat_map(Transfer::spent_rhos) {
        if !is_spent(store, rho)? {
            return Ok(true);
        }
    }
    let accounts = store.all::<OwnedAccount>(UNSPENT)?;
    let latest = accounts
        .iter()
        .map(|account| account.signed.coin)
        .max_by_key(|coin| coin.generation);
    latest.map_or(Ok(false), |coin| {
        Ok(store.get::<Probed>(&coin.rho)?.is_some())
    })
}

/// The signs in short entries that another copy of the wallet has acted.
#[derive(Default)]
pub(crate) struct Signs {
    /// The mark of each watched coin. Marks are slow to compute, so a refresh reuses these.
    by_rho: HashMap<Rho, SerialPrefix>,
    marks: HashSet<SerialPrefix>,
    /// The latest generation of the account that the wallet knows.
    generation: Option<u32>,
}

impl Signs {
    /// Updates the watched marks from the wallet's records. On a regulated network every transfer
    /// spends a compliance coin, so only those are watched. On a plain network, every coin is.
    pub(crate) fn refresh(
        &mut self,
        store: &Transaction,
        network: &Network,
        key: &SpendingKey,
    ) -> Result<()> {
        let accounts = store.all::<OwnedAccount>(UNSPENT)?;
        let accounts = || accounts.iter().map(|account| &account.signed.coin);
        let mut rhos = Vec::new();
        for account in accounts() {
            if store.get::<Probed>(&account.rho)?.is_none() {
                rhos.push(account.rho);
            }
        }
        if !network.is_regulated() {
            rhos = promised_rhos(store)?;
            CoinIndex::read(store)?.walk_up(0, |coin| {
                rhos.push(coin.rho);
                true
            })?;
        }
        let earlier = std::mem::take(self).by_rho;
        self.generation = accounts().map(|account| account.generation).max();
        for rho in rhos {
            match earlier.get(&rho) {
                Some(mark) => self.add(rho, *mark),
                None => self.watch(rho, key),
            }
        }
        Ok(())
    }

    fn add(&mut self, rho: Rho, mark: SerialPrefix) {
        self.by_rho.insert(rho, mark);
        self.marks.insert(mark);
    }

    /// Starts watching for the spend of a coin. The coin must not be known to be spent, since
    /// validators would then have seen its serial.
    pub(crate) fn watch(&mut self, rho: Rho, key: &SpendingKey) {
        let serial = Serial::from_field(hashes::serial(*key.ask(), rho.field()));
        self.add(rho, mark_of(serial));
    }

    pub(crate) fn is_spent_in(&self, summary: &Summary) -> bool {
        summary.marks.iter().any(|mark| self.marks.contains(mark))
    }

    pub(crate) fn is_new_generation(&self, generation: u32) -> bool {
        Some(generation) > self.generation
    }
}
