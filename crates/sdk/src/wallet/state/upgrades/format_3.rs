//! What format 3 changes in a wallet: the unspent coins move from buckets of their own to the vault's index.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_vault::{Transaction, record};

use super::format_2::unless_damaged;
use crate::wallet::coins::index::{CoinIndex, IndexedCoin, Totals};

#[derive(BorshSerialize, BorshDeserialize)]
struct OldBucket {
    number: u64,
    coins: Vec<IndexedCoin>,
}
record!(OldBucket, "coin bucket", 1, |this| -> u64 { this.number });

/// It said which bucket holds which values. It is only deleted, so its fields are left out.
#[derive(BorshSerialize, BorshDeserialize)]
struct OldDirectory;
record!(OldDirectory, "coin directory", 1, |_| -> () {});

fn move_coins(store: &Transaction) -> Result<()> {
    let index = CoinIndex::read(store)?;
    store.for_each(0, |bucket: OldBucket| {
        bucket
            .coins
            .iter()
            .try_for_each(|coin| index.insert(*coin))?;
        store.delete::<OldBucket>(&bucket.number)
    })
}

pub(crate) fn rewrite(store: &Transaction) -> Result<()> {
    if unless_damaged(move_coins(store))?.is_none() {
        // Without its totals the wallet says that it is damaged, and never shows too small a balance.
        store.delete::<Totals>(&())?;
    }
    store.delete::<OldDirectory>(&())
}
