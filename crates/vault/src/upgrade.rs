//! Bringing a vault of an earlier format up to date.
//!
//! Records are encrypted, so this can happen only after the vault has been unlocked. It is all one
//! transaction: a crash leaves either the old format or the new one.

use paxpay_client::Result;

use crate::database::{FORMAT, SCHEMA, format_of, storage};
use crate::transaction::Transaction;

/// Rewrites the records whose encoding changed with one format.
pub struct Upgrade {
    /// The first format that has the new encoding.
    pub format: u32,
    /// Rewrites the records of the format before.
    pub rewrite: fn(&Transaction) -> Result<()>,
}

/// `upgrades` are in the order of their formats.
pub(super) fn upgrade(store: &Transaction, upgrades: &[Upgrade]) -> Result<()> {
    // The format is read again, since another process may have had the write lock first.
    let found = format_of(&store.sql)?;
    for statements in &SCHEMA[found as usize..] {
        store.sql.execute_batch(statements).map_err(storage)?;
    }
    for upgrade in upgrades.iter().filter(|upgrade| upgrade.format > found) {
        (upgrade.rewrite)(store)?;
    }
    store
        .sql
        .pragma_update(None, "user_version", FORMAT)
        .map_err(storage)
}
