//! Remembers that the wallet has thrown away what a log showed it.
//!
//! After a change of committee a wallet skips the part of the new logs that it has read in a quorum of the old
//! ones. That quorum may share just one honest member with the signers of a payment. So a single share can
//! be the only sign of a final payment, and a wallet that holds one, or has held one, must skip nothing.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_common::Cursors;
use paxpay_protocol::Era;
use paxpay_vault::{Record, Transaction, record};

/// Notes that the wallet has evicted a record while it was reading the logs of the committee whose
/// seats end at `end_of_seats`.
#[derive(BorshSerialize, BorshDeserialize)]
struct Evicted {
    end_of_seats: u64,
}
record!(Evicted, "evicted", 1, |_| -> () {});

/// Deletes the records in `state`, except the newest `count`, and notes the eviction if any was
/// deleted.
pub(crate) fn evict<R: Record>(store: &Transaction, state: u8, count: u32) -> Result<()> {
    if !store.keep_newest::<R>(state, count)? {
        return Ok(());
    }
    // Without cursors, the next scan reads every log from its start anyway.
    match store.get::<Cursors>(&())? {
        Some(Cursors(by_seat)) => store.put(&Evicted {
            end_of_seats: by_seat.len() as u64,
        }),
        None => Ok(()),
    }
}

/// Whether anything was evicted since the wallet began to read the logs of `era`.
pub(crate) fn has_evicted(store: &Transaction, era: Era) -> Result<bool> {
    let evicted = store.get::<Evicted>(&())?;
    Ok(evicted.is_some_and(|evicted| evicted.end_of_seats > era.seats().start.into()))
}
