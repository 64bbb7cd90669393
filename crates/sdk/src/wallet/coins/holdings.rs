//! The coins that a wallet has, and which of them are reserved by transfers that are still open.

use std::collections::{BTreeSet, HashMap, HashSet};

use paxpay_client::{ErrorKind, Result};
use paxpay_protocol::{ComplianceCoin, Rho, Signed};
use paxpay_vault::Transaction;

use super::index::{CoinIndex, IndexedCoin, Totals};
use crate::wallet::state::{OPEN, OwnedAccount, OwnedCoin, Transfer, UNSPENT};

/// How many coins a payment looks at in each of the places where it may find useful ones.
const CHOICES: usize = 32;

/// A snapshot of the wallet's available money, its account and its open transfers.
pub(crate) struct Holdings {
    /// The totals of the available coins, which are unspent and not reserved by any open transfer.
    pub(crate) available: Totals,
    /// The unspent compliance coin of the latest generation.
    pub(crate) account: Option<Signed<ComplianceCoin>>,
    pub(crate) open: Vec<Transfer>,
    /// The `rho` of each coin that an open transfer spends.
    reserved: HashSet<Rho>,
}

impl Holdings {
    pub(crate) fn read(store: &Transaction) -> Result<Self> {
        let open: Vec<Transfer> = store.all(OPEN)?;
        let reserved: HashSet<_> = open.iter().flat_map(Transfer::spent_rhos).collect();
        let mut available = Totals::read(store)?;
        for rho in &reserved {
            if let Some(coin) = store.get::<OwnedCoin>(rho)? {
                available = available.without(&coin)?;
            }
        }
        let accounts = store
            .all::<OwnedAccount>(UNSPENT)?
            .into_iter()
            .map(|account| account.signed);
        Ok(Self {
            available,
            account: accounts.max_by_key(|account| account.coin.generation),
            open,
            reserved,
        })
    }

    /// Replaces `account` with the compliance coin of the given generation, which may have been
    /// retired.
    pub(crate) fn turn_to(&mut self, store: &Transaction, generation: u32) -> Result<()> {
        let mut accounts = store.all::<OwnedAccount>(UNSPENT)?.into_iter();
        let found = accounts.find(|account| account.signed.coin.generation == generation);
        let missing = || {
            ErrorKind::NotFound.because(format!(
                "this wallet has no account of generation {generation}"
            ))
        };
        self.account = Some(found.ok_or_else(missing)?.signed);
        Ok(())
    }

    pub(crate) fn account(&self) -> Option<&ComplianceCoin> {
        self.account.as_ref().map(|account| &account.coin)
    }

    /// The coin with this `rho`, if it is available.
    pub(crate) fn coin(&self, store: &Transaction, rho: &Rho) -> Result<Option<OwnedCoin>> {
        let owned = store.get::<OwnedCoin>(rho)?;
        Ok(owned.filter(|owned| !owned.spent && !self.reserved.contains(rho)))
    }

    /// A visitor for a walk of the index. It adds the available coins to `found`, until it has met
    /// `count` of them and they are worth `value`.
    fn collector(
        &self,
        found: &mut BTreeSet<IndexedCoin>,
        mut count: usize,
        mut value: u128,
    ) -> impl FnMut(IndexedCoin) -> bool {
        move |coin| {
            if !self.reserved.contains(&coin.rho) {
                found.insert(coin);
                count = count.saturating_sub(1);
                value = value.saturating_sub(coin.value.into());
            }
            count > 0 || value > 0
        }
    }

    /// Up to `count` available coins, from the smallest on.
    pub(crate) fn smallest(&self, store: &Transaction, count: usize) -> Result<Vec<IndexedCoin>> {
        let mut found = BTreeSet::new();
        CoinIndex::read(store)?.walk_up(0, self.collector(&mut found, count, 0))?;
        Ok(found.into_iter().collect())
    }

    /// Like `smallest`, but skips any received coin that would take the coins' total intake above
    /// `room`. Change does not count as intake.
    pub(crate) fn smallest_within(
        &self,
        store: &Transaction,
        count: usize,
        mut room: u128,
    ) -> Result<Vec<IndexedCoin>> {
        let mut found = Vec::new();
        CoinIndex::read(store)?.walk_up(0, |coin| {
            if !self.reserved.contains(&coin.rho) && coin.intake() <= room {
                room -= coin.intake();
                found.push(coin);
            }
            found.len() < count
        })?;
        Ok(found)
    }

    /// The available coins from which transfers of these amounts choose:
    ///
    /// - those nearest to each amount, since a payment should risk as little as it can;
    /// - the smallest, which spare slots sweep up;
    /// - the largest, as many as pay for everything, since they need the fewest merges.
    pub(crate) fn choices(&self, store: &Transaction, amounts: &[u64]) -> Result<Vec<IndexedCoin>> {
        let (index, mut found) = (CoinIndex::read(store)?, BTreeSet::new());
        for amount in amounts {
            index.walk_up(*amount, self.collector(&mut found, CHOICES, 0))?;
            let below = amount.saturating_sub(1);
            index.walk_down(below, self.collector(&mut found, CHOICES, 0))?;
        }
        let count = CHOICES + amounts.len();
        let total = amounts.iter().copied().map(u128::from).sum();
        index.walk_up(0, self.collector(&mut found, count, 0))?;
        index.walk_down(u64::MAX, self.collector(&mut found, count, total))?;
        Ok(found.into_iter().collect())
    }

    /// The value of the coins that are spent only by transfers which a rival has blocked. A coin
    /// that any other open transfer spends does not count, since that transfer may still finish.
    pub(crate) fn locked(&self) -> u128 {
        self.reserved_by(|_| true) - self.reserved_by(|transfer| !transfer.is_held_by_rival())
    }

    /// The value of the coins that the `chosen` open transfers spend. A coin that several rivals
    /// share counts once.
    pub(crate) fn reserved_by(&self, chosen: impl Fn(&&Transfer) -> bool) -> u128 {
        let inputs = self
            .open
            .iter()
            .filter(chosen)
            .filter_map(Transfer::plan)
            .flat_map(|plan| &plan.inputs);
        let by_rho: HashMap<_, _> = inputs
            .map(|input| (input.coin.rho, u128::from(input.coin.value)))
            .collect();
        by_rho.values().sum()
    }
}
