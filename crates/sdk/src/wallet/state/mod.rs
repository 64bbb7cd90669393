//! What a wallet stores, and the open wallet through which every other folder reaches it.
//!
//! `transfer` has the states of a transfer, and is the only code that can change one. Every change is one
//! database transaction, so a crash or a dropped future leaves a state to go on from.

pub(crate) mod changes;
mod handle;
mod indexing;
mod records;
mod transfer;
mod turn;
mod upgrades;

pub use handle::Wallet;
pub(crate) use indexing::index_older_records;
pub(crate) use records::{
    ChosenProxy, Circumstances, Credit, CursorBase, Identity, KeyUse, LastScan, Obstacle,
    OwnedAccount, OwnedCoin, Probed, ReadBodies, ReadSince, Renewal, Slot, UNSPENT, UnreadLogs,
    has_untried_renewal,
};
pub(crate) use transfer::{DROPPED, Event, Hold, Intent, OPEN, POSTED, State, Transfer, UNPOSTED};
pub(crate) use turn::{BETWEEN_TURNS, Turn};
pub(crate) use upgrades::UPGRADES;
