//! Which copy of each wallet may send next. This is only advice, so it is kept in memory, unless
//! the validator has replicas to share it with.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use paxpay_protocol::Bytes;
use paxpay_rpc::{Grant, Reservation};
use paxpay_validator::SharedLeases;
use tokio::time::Instant;

use crate::pool::{Allotment, Pool};
use crate::source::Source;

/// The most keys that may be leased at once. This is many times the number of requests that a
/// validator can sign during one lease.
const MAX_KEYS: usize = 1 << 17;

/// One granted lease. It counts against its source's room until it would have ended, even if it was
/// renewed or given back.
struct Lease {
    keys: Vec<Bytes<32>>,
    ends: Instant,
    _room: Allotment,
}

#[derive(Default)]
struct Table {
    /// The nonce that holds each key, and until when.
    holders: HashMap<Bytes<32>, (Bytes<16>, Instant)>,
    /// The short leases and the long ones, each queue in the order in which they end.
    leases: [VecDeque<Lease>; 2],
}

impl Table {
    fn forget_ended(&mut self, now: Instant) {
        let ended = |leases: &mut VecDeque<Lease>| leases.pop_front_if(|lease| lease.ends <= now);
        while let Some(lease) = self.leases.iter_mut().find_map(ended) {
            for key in lease.keys {
                if self.holders.get(&key).is_some_and(|(_, ends)| *ends <= now) {
                    self.holders.remove(&key);
                }
            }
        }
    }
}

pub(crate) struct Reservations {
    table: Mutex<Table>,
    room: Pool,
    /// Whether the replicas' shared table failed when it was last used.
    is_unshared: AtomicBool,
}

impl Default for Reservations {
    fn default() -> Self {
        Self {
            table: Mutex::default(),
            room: Pool::new(MAX_KEYS),
            is_unshared: AtomicBool::new(false),
        }
    }
}

impl Reservations {
    /// Grants all of the reservation's keys, unless another nonce holds one. A reservation that
    /// names no locks gives its keys back instead.
    pub(crate) fn apply(&self, source: Source, reservation: &Reservation) -> Grant {
        let Reservation {
            keys, nonce, locks, ..
        } = reservation;
        let mut table = self.table.lock();
        let now = Instant::now();
        table.forget_ended(now);
        let is_anothers = |key| {
            table
                .holders
                .get(key)
                .is_some_and(|(other, _)| other != nonce)
        };
        if keys.iter().any(is_anothers) {
            return Grant::Taken;
        }
        if locks.is_empty() || keys.is_empty() {
            for key in keys {
                table.holders.remove(key);
            }
            return Grant::NotKept;
        }
        let Some(ends) = self.add_lease(&mut table, source, reservation) else {
            return Grant::NotKept;
        };
        table
            .holders
            .extend(keys.iter().map(|key| (*key, (*nonce, ends))));
        Grant::Granted
    }

    /// Returns when the lease ends, or `None` if there is no room for it.
    fn add_lease(
        &self,
        table: &mut Table,
        source: Source,
        reservation: &Reservation,
    ) -> Option<Instant> {
        let keys = &reservation.keys;
        let room = self.room.take(source, keys.len()).ok()?;
        let ends = Instant::now() + reservation.lease();
        table.leases[usize::from(reservation.is_slow)].push_back(Lease {
            keys: keys.to_vec(),
            ends,
            _room: room,
        });
        Some(ends)
    }

    /// Like [`Reservations::apply`], but the holders are in the table that all replicas share. Each
    /// replica still bounds how many keys it puts there, and falls back on its own table if the
    /// shared one fails. This call blocks.
    pub(crate) fn apply_shared(
        &self,
        source: Source,
        reservation: &Reservation,
        shared: &dyn SharedLeases,
    ) -> Grant {
        let Reservation {
            keys, nonce, locks, ..
        } = reservation;
        let has_room = || {
            let mut table = self.table.lock();
            table.forget_ended(Instant::now());
            self.add_lease(&mut table, source, reservation).is_some()
        };
        let outcome = if locks.is_empty() {
            shared.give_back(keys, nonce).map(|()| Grant::NotKept)
        } else if keys.is_empty() || !has_room() {
            Ok(Grant::NotKept)
        } else {
            let has_all = shared.take(keys, nonce, reservation.lease());
            has_all.map(|has_all| {
                if has_all {
                    Grant::Granted
                } else {
                    Grant::Taken
                }
            })
        };
        let was_failing = self.is_unshared.swap(outcome.is_err(), Ordering::Relaxed);
        outcome.unwrap_or_else(|error| {
            if !was_failing {
                tracing::warn!(%error, "reservations are kept in this replica alone for now");
            }
            self.apply(source, reservation)
        })
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;
    use crate::source::source;

    fn wish(keys: &[u8], nonce: u8) -> Reservation {
        Reservation {
            keys: keys.iter().map(|key| Bytes([*key; 32])).collect(),
            nonce: Bytes([nonce; 16]),
            locks: vec![Bytes([0; 32])],
            is_slow: false,
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_key_has_one_nonce_until_it_is_given_back_or_its_last_lease_ends() {
        let table = Reservations::default();
        let ask = |keys: &[u8], nonce| table.apply(Source::TRUSTED, &wish(keys, nonce));
        let give_back = |keys: &[u8], nonce| {
            table.apply(
                Source::TRUSTED,
                &Reservation {
                    locks: Vec::new(),
                    ..wish(keys, nonce)
                },
            )
        };
        assert_eq!(
            [ask(&[1, 2], 7), ask(&[3, 2], 8), ask(&[3], 9)],
            [Grant::Granted, Grant::Taken, Grant::Granted]
        );
        give_back(&[3], 8);
        assert_eq!(ask(&[3], 8), Grant::Taken);
        give_back(&[3], 9);
        assert_eq!(ask(&[3], 8), Grant::Granted);

        advance(Reservation::LEASE / 2).await;
        assert_eq!(ask(&[1], 7), Grant::Granted);
        advance(Reservation::LEASE / 2).await;
        assert_eq!([ask(&[1], 8), ask(&[2], 8)], [Grant::Taken, Grant::Granted]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_leaves_room_for_others_and_is_forgotten() {
        let (table, flooder) = (Reservations::default(), source("192.0.2.1"));
        let mut grants = std::iter::repeat_with(|| table.apply(flooder, &wish(&[1; 16], 1)));
        assert!(
            grants
                .by_ref()
                .take(MAX_KEYS / 16)
                .any(|grant| grant == Grant::NotKept)
        );
        assert_eq!(
            table.apply(source("192.0.2.2"), &wish(&[2], 2)),
            Grant::Granted
        );
        advance(Reservation::LEASE).await;
        assert_eq!(table.apply(flooder, &wish(&[3], 1)), Grant::Granted);
        let left = table.table.lock();
        assert_eq!((left.holders.len(), left.leases[0].len()), (1, 1));
    }

    #[tokio::test(start_paused = true)]
    async fn a_wallet_behind_a_proxy_keeps_its_keys_longer_and_holds_no_shorter_lease_up() {
        let reservations = Reservations::default();
        let ask = |wish: Reservation| reservations.apply(source("192.0.2.1"), &wish);
        ask(Reservation {
            is_slow: true,
            ..wish(&[1], 1)
        });
        ask(wish(&[2], 1));
        advance(Reservation::LEASE).await;
        assert_eq!(
            [ask(wish(&[1], 2)), ask(wish(&[2], 2))],
            [Grant::Taken, Grant::Granted]
        );
        advance(Reservation::LONG_LEASE - Reservation::LEASE).await;
        assert_eq!(ask(wish(&[1], 2)), Grant::Granted);
    }
}
