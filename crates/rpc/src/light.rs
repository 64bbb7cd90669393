//! The calls that spare a wallet from downloading whole logs. The first release lacks them.

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use paxpay_protocol::live::{
    Certificate, Closing, Cursor, HandoverReport, Head, Heads, LockKey, Request, Search,
    StampedEntry,
};
use paxpay_protocol::{Bytes, Id};

use crate::call_error::CallError;
use crate::listing::{Content, Depth, Listing};

/// A wallet's wish to be the only copy of itself that sends a transfer just now.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    /// Keys that only the wallet's copies can work out. It gets all of them, or none.
    pub keys: Vec<Bytes<32>>,
    /// Tells this copy from the others.
    pub nonce: Bytes<16>,
    /// The locks that the wallet asks about. With none, it gives the keys back.
    pub locks: Vec<LockKey>,
    /// Whether the wallet's transfer will come through a proxy, and so needs the long lease.
    pub is_slow: bool,
}

impl Reservation {
    /// How long a validator keeps one.
    pub const LEASE: Duration = Duration::from_secs(5);
    /// The same through a proxy, where the transfer first needs a circuit of its own.
    pub const LONG_LEASE: Duration = Duration::from_secs(30);
    /// The most keys, and the most locks, in one.
    pub const MAX_KEYS: usize = 16;

    /// How long a validator keeps this one.
    pub fn lease(&self) -> Duration {
        if self.is_slow {
            Self::LONG_LEASE
        } else {
            Self::LEASE
        }
    }
}

/// What became of a reservation's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    /// The caller has them, for one lease.
    Granted,
    /// Another nonce has one of them.
    Taken,
    /// The validator has kept nothing, for lack of room or because it was not asked to.
    NotKept,
}

/// A validator's reply to a reservation. It is advice: nothing that a validator signs or refuses
/// depends on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    /// What became of the keys.
    pub grant: Grant,
    /// Whether some request holds one of the locks.
    pub is_locked: bool,
    /// That request, if the validator has logged it.
    pub holder: Option<Box<Request>>,
}

/// Each listing goes on where the last one ended.
pub type Listings = BoxStream<'static, Result<Listing, CallError>>;

/// `None` means that the validator lacks the call.
pub type IfOffered<T> = Result<Option<T>, CallError>;

/// Further calls of one validator. None of them sends back a log's incarnation, which a validator
/// could choose so as to know a wallet again.
#[async_trait]
pub trait LightCalls: Send + Sync {
    /// The entries from `position` on. Past the end of the log there are none, and `next` is that
    /// end.
    async fn list_log(&self, position: u64, depth: Depth) -> IfOffered<Listing>;

    /// The contents of some entries, given by their places in the listing from `position`.
    async fn log_contents(
        &self,
        position: u64,
        depth: Depth,
        places: Vec<u8>,
    ) -> Result<Vec<Content>, CallError>;

    /// The entries from `position` on, and then new ones as they are logged.
    async fn follow_log(&self, _position: u64, _depth: Depth) -> IfOffered<Listings> {
        Ok(None)
    }

    /// A place in the log before all that was logged from `time` on, which is in Unix seconds.
    async fn seek_log(&self, _time: u64) -> IfOffered<Cursor> {
        Ok(None)
    }

    /// The entries that a search finds.
    async fn find_entries(&self, _search: Search) -> IfOffered<Vec<StampedEntry>> {
        Ok(None)
    }

    /// Takes a reservation or gives one back.
    async fn reserve(&self, reservation: Reservation) -> IfOffered<Advice>;

    /// What it says of the handovers to and from its committee.
    async fn handover(&self) -> IfOffered<HandoverReport> {
        Ok(None)
    }

    /// Has it close the handover to it, and says how things stand then.
    async fn close_handover(&self, _closing: Closing) -> IfOffered<HandoverReport> {
        Ok(None)
    }

    /// Shows it the latest head that the validator with the seat `caller` has of it.
    async fn exchange_heads(&self, _caller: u16, _head: Option<Head>) -> IfOffered<Heads> {
        Ok(None)
    }

    /// The certificates that it keeps of up to a page of requests.
    async fn certificates(&self, _ids: Vec<Id>) -> IfOffered<Vec<(Id, Certificate)>> {
        Ok(None)
    }
}
