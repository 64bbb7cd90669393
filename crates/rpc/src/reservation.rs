//! Reservations, which keep two copies of one wallet from spending the same coins at once.

use std::time::Duration;

use paxpay_protocol::{Bytes, LockKey, Request};

/// A wallet's request to be, for a short time, the only copy of itself that sends a transfer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reservation {
    /// The keys to reserve, which only the wallet's copies can work out. The wallet gets all of
    /// them, or none.
    pub keys: Vec<Bytes<32>>,
    /// A random value that tells this copy of the wallet from the others.
    pub nonce: Bytes<16>,
    /// The locks of which the wallet wants to know whether any is held. If this is empty, the call
    /// gives the keys back.
    pub locks: Vec<LockKey>,
    /// Whether the wallet's transfer will come through a proxy, and so needs the long lease.
    pub is_slow: bool,
}

impl Reservation {
    /// How long a validator keeps a reservation.
    pub const LEASE: Duration = Duration::from_secs(5);
    /// How long a validator keeps the reservation of a wallet behind a proxy, whose transfer first
    /// needs a Tor circuit of its own.
    pub const LONG_LEASE: Duration = Duration::from_secs(30);
    /// The most keys, and the most locks, in one reservation.
    pub const MAX_KEYS: usize = 16;

    /// How long a validator keeps this reservation.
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
    /// The caller holds the keys, for one lease.
    Granted,
    /// Another nonce holds one of the keys.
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
    /// The request that holds the lock, if the validator has signed it and has not archived it.
    pub holder: Option<Box<Request>>,
}
