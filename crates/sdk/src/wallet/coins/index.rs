//! The unspent coins in the order of their values, so that nothing has to read them all.
//!
//! SQLite cannot sort what it cannot decrypt. So the index is made of encrypted records too:
//! buckets of neighbouring coins, a directory of the buckets, and the totals. It changes in the
//! same transaction as the coins do, because [`put_coin`] is the only way to store one.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::Rho;
use paxpay_vault::{Transaction, damaged, record};

use crate::wallet::state::records::OwnedCoin;

/// A bucket that grows past this is cut in two.
const BUCKET_COINS: usize = 256;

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

    /// What spending it counts against an intake cap.
    pub(crate) fn intake(&self) -> u128 {
        if self.is_change { 0 } else { self.value.into() }
    }
}

/// What some unspent coins come to.
#[derive(Clone, Copy, Default, BorshSerialize, BorshDeserialize)]
pub(crate) struct Totals {
    pub(crate) coins: u64,
    pub(crate) value: u128,
    /// The part of `value` that is known only from tokens.
    pub(crate) unrecoverable: u128,
}
record!(Totals, "coin totals", 1, |_| -> () {});

impl Totals {
    /// Those of all the unspent coins. A wallet lacks them only if a damaged coin kept its upgrade
    /// from making the index.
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

    /// `owned` must be among the coins that were counted, unless it is spent.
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

/// Some coins that are neighbours in the index, in order. It is never empty.
#[derive(BorshSerialize, BorshDeserialize)]
struct Bucket {
    number: u64,
    coins: Vec<IndexedCoin>,
}
record!(Bucket, "coin bucket", 1, |this| -> u64 { this.number });

/// Where a bucket's range begins. The first bucket also takes any coin that is below its range.
#[derive(BorshSerialize, BorshDeserialize)]
struct Range {
    from: IndexedCoin,
    bucket: u64,
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
struct Directory {
    ranges: Vec<Range>,
    buckets_made: u64,
}
record!(Directory, "coin directory", 1, |_| -> () {});

/// The index, within one transaction.
pub(crate) struct CoinIndex<'a> {
    store: &'a Transaction<'a>,
    directory: Directory,
}

impl<'a> CoinIndex<'a> {
    /// Makes the index of a wallet that has none, given its unspent coins.
    pub(crate) fn create(store: &'a Transaction<'a>, unspent: &[OwnedCoin]) -> Result<()> {
        let mut coins: Vec<_> = unspent.iter().map(IndexedCoin::of).collect();
        coins.sort_unstable();
        let mut index = Self {
            store,
            directory: Directory::default(),
        };
        for (place, neighbours) in coins.chunks(BUCKET_COINS).enumerate() {
            index.add_bucket(place, neighbours.to_vec())?;
        }
        store.put(&index.directory)?;
        store.put(&unspent.iter().fold(Totals::default(), Totals::with))
    }

    pub(crate) fn read(store: &'a Transaction<'a>) -> Result<Self> {
        let directory = store.get(&())?.ok_or_else(damaged)?;
        Ok(Self { store, directory })
    }

    fn bucket(&self, range: &Range) -> Result<Bucket> {
        self.store.get(&range.bucket)?.ok_or_else(damaged)
    }

    /// The place of the last range whose beginning `is_reached`, or else of the first.
    fn last_range(&self, is_reached: impl Fn(&IndexedCoin) -> bool) -> usize {
        let ranges = &self.directory.ranges;
        let reached = ranges.partition_point(|range| is_reached(&range.from));
        reached.saturating_sub(1)
    }

    /// Shows the coins that are worth at least `value`, smallest first, while `wants_more` says so.
    pub(crate) fn walk_up(
        &self,
        value: u64,
        mut wants_more: impl FnMut(IndexedCoin) -> bool,
    ) -> Result<()> {
        let first = self.last_range(|from| from.value < value);
        for range in self.directory.ranges.iter().skip(first) {
            let coins = self.bucket(range)?.coins.into_iter();
            if !coins
                .filter(|coin| coin.value >= value)
                .all(&mut wants_more)
            {
                break;
            }
        }
        Ok(())
    }

    /// Shows the coins that are worth at most `value`, largest first, while `wants_more` says so.
    pub(crate) fn walk_down(
        &self,
        value: u64,
        mut wants_more: impl FnMut(IndexedCoin) -> bool,
    ) -> Result<()> {
        let last = self.last_range(|from| from.value <= value);
        for range in self.directory.ranges.iter().take(last + 1).rev() {
            let coins = self.bucket(range)?.coins.into_iter().rev();
            if !coins
                .filter(|coin| coin.value <= value)
                .all(&mut wants_more)
            {
                break;
            }
        }
        Ok(())
    }

    /// The caller stores the directory.
    fn add_bucket(&mut self, place: usize, coins: Vec<IndexedCoin>) -> Result<()> {
        let number = self.directory.buckets_made;
        self.directory.buckets_made += 1;
        let range = Range {
            from: coins[0],
            bucket: number,
        };
        self.directory.ranges.insert(place, range);
        self.store.put(&Bucket { number, coins })
    }

    fn insert(&mut self, coin: IndexedCoin) -> Result<()> {
        let place = self.last_range(|from| *from <= coin);
        let Some(range) = self.directory.ranges.get(place) else {
            self.add_bucket(0, vec![coin])?;
            return self.store.put(&self.directory);
        };
        let mut bucket = self.bucket(range)?;
        let smaller = bucket.coins.partition_point(|other| *other < coin);
        bucket.coins.insert(smaller, coin);
        if bucket.coins.len() > BUCKET_COINS {
            let upper_half = bucket.coins.split_off(BUCKET_COINS / 2);
            // The first bucket may hold coins below its range, and the ranges must stay in order.
            self.directory.ranges[place].from = bucket.coins[0];
            self.add_bucket(place + 1, upper_half)?;
            self.store.put(&self.directory)?;
        }
        self.store.put(&bucket)
    }

    fn remove(&mut self, coin: IndexedCoin) -> Result<()> {
        let place = self.last_range(|from| *from <= coin);
        let mut bucket = self.bucket(self.directory.ranges.get(place).ok_or_else(damaged)?)?;
        let found = bucket.coins.binary_search(&coin).map_err(|_| damaged())?;
        bucket.coins.remove(found);
        if !bucket.coins.is_empty() {
            return self.store.put(&bucket);
        }
        self.directory.ranges.remove(place);
        self.store.delete::<Bucket>(&bucket.number)?;
        self.store.put(&self.directory)
    }
}

/// Stores a coin, or its new state, and keeps the index true.
pub(crate) fn put_coin(store: &Transaction, owned: &OwnedCoin) -> Result<()> {
    let mut totals = Totals::read(store)?;
    let earlier = store.get::<OwnedCoin>(&owned.signed.coin.rho)?;
    if let Some(earlier) = &earlier {
        totals = totals.without(earlier)?;
    }
    store.put(&totals.with(owned))?;
    store.put(owned)?;

    let was_indexed = earlier.is_some_and(|earlier| !earlier.spent);
    match (was_indexed, !owned.spent) {
        (false, true) => CoinIndex::read(store)?.insert(IndexedCoin::of(owned)),
        (true, false) => CoinIndex::read(store)?.remove(IndexedCoin::of(owned)),
        _ => Ok(()),
    }
}
