//! What a wallet has, and what of it open transfers have reserved.

use std::collections::{HashMap, HashSet};

use paxpay_protocol::live::{ComplianceCoin, Signed};

use super::machine::{OPEN, Transfer};
use super::records::{OwnedAccount, OwnedCoin, UNSPENT};
use crate::Result;
use crate::vault::Transaction;

pub(super) struct Holdings {
    /// Unspent, and touched by no open transfer.
    pub(super) coins: Vec<OwnedCoin>,
    /// The unspent compliance coin of the latest generation.
    pub(super) account: Option<Signed<ComplianceCoin>>,
    pub(super) open: Vec<Transfer>,
}

impl Holdings {
    pub(super) fn read(store: &Transaction) -> Result<Self> {
        let open: Vec<Transfer> = store.all(OPEN)?;
        let reserved: HashSet<_> = open.iter().flat_map(Transfer::spent_rhos).collect();
        let mut coins: Vec<OwnedCoin> = store.all(UNSPENT)?;
        coins.retain(|coin| !reserved.contains(&coin.signed.coin.rho));
        let accounts = store
            .all::<OwnedAccount>(UNSPENT)?
            .into_iter()
            .map(|account| account.signed);
        Ok(Self {
            coins,
            account: accounts.max_by_key(|account| account.coin.generation),
            open,
        })
    }

    pub(super) fn account(&self) -> Option<&ComplianceCoin> {
        self.account.as_ref().map(|account| &account.coin)
    }

    pub(super) fn values(&self) -> Vec<u64> {
        self.coins
            .iter()
            .map(|coin| coin.signed.coin.value)
            .collect()
    }

    /// What the coins are worth that only locked transfers spend. While any other open transfer
    /// spends a coin, that one may still finish.
    pub(super) fn locked(&self) -> u128 {
        self.reserved_by(|_| true) - self.reserved_by(|transfer| !transfer.is_held_by_rival())
    }

    /// What the coins of the chosen open transfers are worth. Rivals share coins, and each counts
    /// once.
    pub(super) fn reserved_by(&self, chosen: impl Fn(&&Transfer) -> bool) -> u128 {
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

    pub(super) fn available(&self) -> u128 {
        self.values().into_iter().map(u128::from).sum()
    }
}
