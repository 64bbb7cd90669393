//! A numbered mark that each write leaves in the database.
//!
//! The highest mark says how far the database goes. A gap below it shows writes that were lost from
//! the middle, which happens when RocksDB's manifest loses its end, or the older of two write-ahead
//! logs is damaged.

use paxpay_validator::{StoreError, Table};
use rocksdb::{DB, WriteBatch};

use super::errors::{damaged, rocks_error};

const PREFIX: &[u8] = b"write mark ";
/// How many of the latest marks are kept. Each overwrites the one that came this many before it.
const KEPT: u64 = 1 << 16;
/// How many writes pass before RocksDB is made to flush to a new table file. RocksDB itself notices
/// the loss of any table file but its newest, and has at most two write-ahead logs that are not in
/// one yet. Flushing this often therefore keeps every loss that it would miss among the kept marks.
pub(super) const WRITES_PER_TABLE: u64 = KEPT / 4;

pub(super) fn is_mark(table: Table, key: &[u8]) -> bool {
    table == Table::Meta && key.starts_with(PREFIX)
}

pub(super) fn add(batch: &mut WriteBatch, number: u64) {
    let place = (number % KEPT) as u16;
    batch.put(
        Table::Meta.join(&[PREFIX, &place.to_be_bytes()].concat()),
        number.to_le_bytes(),
    );
}

/// The number of the last write. A gap among the kept marks is reported as damage.
pub(super) fn last(db: &DB) -> Result<u64, StoreError> {
    let (start, mut numbers) = (Table::Meta.join(PREFIX), Vec::new());
    let mut records = db.raw_iterator();
    records.seek(&start);
    while let Some((_, value)) = records.item().filter(|(key, _)| key.starts_with(&start)) {
        numbers.push(u64::from_le_bytes(
            value
                .try_into()
                .map_err(|_| damaged("a write's mark is malformed"))?,
        ));
        records.next();
    }
    records.status().map_err(rocks_error)?;
    numbers.sort_unstable();
    let last = numbers.last().copied().unwrap_or(0);
    let expected = last.saturating_sub(KEPT) + 1..=last;
    if numbers.into_iter().eq(expected) {
        Ok(last)
    } else {
        Err(damaged("it has lost some earlier writes"))
    }
}
