//! Reservations, which keep two copies of one wallet from spending the same coins at once.

use std::time::Duration;

use paxpay_protocol::{Bytes, LockKey, Request};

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
