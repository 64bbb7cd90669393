//! The unspent coins in the order of their values, so that nothing has to read them all.
//!
//! The coins lie on one shelf of the vault's index, and their totals in a record. Both change in the same
//! transaction as the coins do, because [`put_coin`] is the only way to store one.

use std::ops::Range;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::Rho;
use paxpay_vault::{END, Index, Shelf, Transaction, Walk, damaged, record};

use crate::wallet::state::OwnedCoin;

/// An unspent coin. The order of the fields is the order of the index.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(crate) struct IndexedCoin {
    pub(crate) value: u64,
    pub(crate) rho: Rho,
    pub(crate) is_change: bool,
}

impl IndexedCoin {
    fn of(owned: &OwnedCoin) -> Self {
        Self {
            value: owned.signed.coin.value,
            rho: owned.signed.coin.rho,
            is_change: owned.signed.coin.is_change,
        }
    }

    /// The coin's key in the index. Numbers are big-endian, so that keys sort in the same order as
    /// coins.
    fn key(&self) -> Vec<u8> {
        let mut rho = self.rho.to_bytes();
        rho.reverse();
        [
            &self.value.to_be_bytes()[..],
            &rho,
            &[self.is_change.into()],
        ]
        .concat()
    }

    fn from_key(key: &[u8]) -> Option<Self> {
        let (value, rest) = key.split_first_chunk()?;
        let (is_change, rho) = rest.split_last()?;
        let rho: Vec<u8> = rho.iter().rev().copied().collect();
        Some(Self {
            value: u64::from_be_bytes(*value),
            rho: Rho::from_slice(&rho, "rho").ok()?,
            is_change: *is_change != 0,
        })
    }

    /// The amount that spending this coin counts against an intake cap. Change counts for nothing.
    pub(crate) fn intake(&self) -> u128 {
        if self.is_change { 0 } else { self.value.into() }
    }
}

/// The number and the value of a set of unspent coins.
#[derive(Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
pub(crate) struct Totals {
    pub(crate) coins: u64,
    pub(crate) value: u128,
    /// The part of `value` that is known only from tokens.
    pub(crate) unrecoverable: u128,
}
record!(Totals, "coin totals", 1, |_| -> () {});

impl Totals {
    /// Reads the totals of all the unspent coins. A wallet lacks this record only if a damaged coin
    /// kept its upgrade from making the index.
    pub(crate) fn read(store: &Transaction) -> Result<Self> {
        store.get(&())?.ok_or_else(damaged)
    }

    fn of(owned: &OwnedCoin) -> Self {
        let value = u128::from(owned.signed.coin.value);
        match (owned.spent, owned.recoverable) {
            (true, _) => Self::default(),
            (false, recoverable) => Self {
                coins: 1,
                value,
                unrecoverable: if recoverable { 0 } else { value },
            },
        }
    }

    fn with(self, owned: &OwnedCoin) -> Self {
        let added = Self::of(owned);
        Self {
            coins: self.coins + added.coins,
            value: self.value + added.value,
            unrecoverable: self.unrecoverable + added.unrecoverable,
        }
    }

    /// Subtracts a coin from the totals. An unspent coin must be among those that were counted, and
    /// a spent one changes nothing.
    pub(crate) fn without(self, owned: &OwnedCoin) -> Result<Self> {
        let taken = Self::of(owned);
        let rest = || {
            Some(Self {
                coins: self.coins.checked_sub(taken.coins)?,
                value: self.value.checked_sub(taken.value)?,
                unrecoverable: self.unrecoverable.checked_sub(taken.unrecoverable)?,
            })
        };
        rest().ok_or_else(damaged)
    }
}

fn shelf() -> Shelf {
    Shelf::of("unspent coins", &())
}

/// The index of coins, within one transaction.
pub(crate) struct CoinIndex<'a>(Index<'a>);

impl<'a> CoinIndex<'a> {
    /// Makes the index of a wallet that has none, given its unspent coins.
    pub(crate) fn create(store: &'a Transaction<'a>, unspent: &[OwnedCoin]) -> Result<()> {
        store.put(&unspent.iter().fold(Totals::default(), Totals::with))?;
        let index = Self(Index(store));
        unspent
            .iter()
            .try_for_each(|owned| index.insert(IndexedCoin::of(owned)))
    }

    /// Fails if the wallet has no index, as [`Totals::read`] does.
    pub(crate) fn read(store: &'a Transaction<'a>) -> Result<Self> {
        Totals::read(store).map(|_| Self(Index(store)))
    }

    pub(crate) fn insert(&self, coin: IndexedCoin) -> Result<()> {
        self.0.put(shelf(), &coin.key(), 0)
    }

    fn walk(
        &self,
        keys: Range<&[u8]>,
        order: Walk,
        mut wants_more: impl FnMut(IndexedCoin) -> bool,
    ) -> Result<()> {
        self.0.walk(shelf(), keys, order, |key, _| {
            IndexedCoin::from_key(key)
                .map(&mut wants_more)
                .ok_or_else(damaged)
        })
    }

    /// Passes the coins that are worth at least `value` to `wants_more`, smallest first, until it
    /// returns false.
    pub(crate) fn walk_up(
        &self,
        value: u64,
        wants_more: impl FnMut(IndexedCoin) -> bool,
    ) -> Result<()> {
        self.walk(&value.to_be_bytes()[..]..END, Walk::Up, wants_more)
    }

    /// Passes the coins that are worth at most `value` to `wants_more`, largest first, until it
    /// returns false.
    pub(crate) fn walk_down(
        &self,
        value: u64,
        wants_more: impl FnMut(IndexedCoin) -> bool,
    ) -> Result<()> {
        let end = [&value.to_be_bytes(), END].concat();
        self.walk(&[][..]..&end, Walk::Down, wants_more)
    }
}

/// Stores a new or changed coin, and updates the index and the totals to match.
pub(crate) fn put_coin(store: &Transaction, owned: &OwnedCoin) -> Result<()> {
    let mut totals = Totals::read(store)?;
    let earlier = store.get::<OwnedCoin>(&owned.signed.coin.rho)?;
    if let Some(earlier) = &earlier {
        totals = totals.without(earlier)?;
    }
    store.put(&totals.with(owned))?;
    store.put(owned)?;

    let was_indexed = earlier.is_some_and(|earlier| !earlier.spent);
    let (index, coin) = (CoinIndex(Index(store)), IndexedCoin::of(owned));
    match (was_indexed, !owned.spent) {
        (false, true) => index.insert(coin),
        (true, false) => index.0.remove(shelf(), &coin.key()),
        _ => Ok(()),
    }
}
