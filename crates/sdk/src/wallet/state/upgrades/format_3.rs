//! What format 3 changes in a wallet: the unspent coins move from buckets of their own to the vault's index.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_vault::{Transaction, damaged, record};

use super::format_2::unless_damaged;
use crate::wallet::coins::index::{CoinIndex, IndexedCoin, Totals};
use crate::wallet::state::records::UNSPENT;

#[derive(BorshSerialize, BorshDeserialize)]
struct OldBucket {
    number: u64,
    coins: Vec<IndexedCoin>,
}
record!(OldBucket, "coin bucket", 1, |this| -> u64 { this.number });

/// The record in which format 2 noted which bucket held which values. The upgrade only deletes it,
/// so its fields are left out.
#[derive(BorshSerialize, BorshDeserialize)]
struct OldDirectory;
record!(OldDirectory, "coin directory", 1, |_| -> () {});

/// The index follows from the coins. If one of those is damaged, the buckets may still list them all.
fn index_coins(store: &Transaction) -> Result<()> {
    if let Some(unspent) = unless_damaged(store.all(UNSPENT))? {
        return CoinIndex::create(store, &unspent);
    }
    let (index, buckets) = (CoinIndex::read(store)?, store.all::<OldBucket>(0)?);
    let coins: Vec<_> = buckets.iter().flat_map(|bucket| &bucket.coins).collect();
    if coins.len() as u64 != Totals::read(store)?.coins {
        return Err(damaged());
    }
    coins.into_iter().try_for_each(|coin| index.insert(*coin))
}

pub(crate) fn rewrite(store: &Transaction) -> Result<()> {
    if unless_damaged(index_coins(store))?.is_none() {
        // Without its totals the wallet says that it is damaged, and never shows a balance that it cannot spend.
        store.delete::<Totals>(&())?;
    }
    store.keep_newest::<OldBucket>(0, 0)?;
    store.delete::<OldDirectory>(&())
}
