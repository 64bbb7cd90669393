//! Keeping two copies of one wallet from sending at once, which could lock their coins for good.
//!
//! A copy sends only once a quorum has given it its reservation. Two quorums share an honest
//! validator, so one copy goes first, and the other then sees its lock.

use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::{Bytes, LockKey, Request};
use paxpay_rpc::{Advice, Grant, Reservation};
use tokio::time::{Instant, sleep};

use super::calls::Outcomes;
use super::members::Committee;
use crate::error::Result;

/// A faulty validator can squat on a wallet's keys, so the wait for them is bounded.
const MOST_LEASES: u32 = 3;
const SHORTEST_BACKOFF: Duration = Duration::from_millis(20);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// What the validators' advice comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clearance {
    /// A quorum has granted the reservation.
    Granted,
    /// One of the locks is held.
    Locked,
    /// No quorum keeps reservations, or none would grant this one in time.
    Unsure,
    /// No quorum answered.
    Unreachable,
}

/// Tells whether a request is another transfer of the wallet's own coins. It may block.
pub type RivalTest = Arc<dyn Fn(&Request) -> bool + Send + Sync>;

impl Committee {
    /// A lock makes the wallet scan just before its transfer, which could link the two. So a validator
    /// that may be lying is believed only if it shows the rival.
    async fn is_locked(&self, outcomes: &Outcomes<Advice>, is_rival: RivalTest) -> Result<bool> {
        let claims = outcomes
            .values()
            .flatten()
            .filter(|advice| advice.is_locked);
        let holders: Vec<_> = claims.map(|advice| advice.holder.clone()).collect();
        if holders.is_empty() || holders.len() > self.tolerance() {
            return Ok(!holders.is_empty());
        }
        let test = move || Ok(holders.iter().flatten().any(|holder| is_rival(holder)));
        self.settings().offload(test).await
    }

    /// `None` if it is worth asking again, because another nonce has the keys.
    fn clearance(&self, outcomes: &Outcomes<Advice>) -> Option<Clearance> {
        let advice = || outcomes.values().flatten();
        let count = |grant| advice().filter(|advice| advice.grant == grant).count();
        if count(Grant::Granted) >= self.file().quorum() {
            Some(Clearance::Granted)
        } else if self.expect_quorum(outcomes).is_err() {
            Some(Clearance::Unreachable)
        } else {
            (count(Grant::Taken) == 0).then_some(Clearance::Unsure)
        }
    }

    /// A reservation of `keys`, for as long as this committee's route needs.
    pub fn reservation(
        &self,
        keys: Vec<Bytes<32>>,
        nonce: Bytes<16>,
        locks: Vec<LockKey>,
    ) -> Reservation {
        Reservation {
            keys,
            nonce,
            locks,
            is_slow: self.settings().is_slow,
        }
    }

    /// Asks for the reservation until that has an outcome, for a few leases at most. Without
    /// `is_rival`, a lock that is held does not end the wait.
    pub async fn reserve(
        &self,
        reservation: &Reservation,
        is_rival: Option<RivalTest>,
    ) -> Result<Clearance> {
        self.in_latest_era(|| self.reserve_with_one_committee(reservation, &is_rival))
            .await
    }

    async fn reserve_with_one_committee(
        &self,
        reservation: &Reservation,
        is_rival: &Option<RivalTest>,
    ) -> Result<Clearance> {
        let route = self.isolated()?;
        let deadline = Instant::now() + MOST_LEASES * reservation.lease();
        let release = Reservation {
            locks: Vec::new(),
            ..reservation.clone()
        };
        let mut backoff = SHORTEST_BACKOFF;
        loop {
            let outcomes = self
                .gather(route.call_all(|link| link.reserve(reservation.clone())))
                .await;
            let clearance = match is_rival {
                Some(test) if self.is_locked(&outcomes, test.clone()).await? => {
                    Some(Clearance::Locked)
                }
                _ => self.clearance(&outcomes),
            };
            if let Some(clearance) = clearance.filter(|found| *found != Clearance::Locked) {
                return Ok(clearance);
            }
            // If each copy kept its part of the validators, neither would get a quorum.
            self.gather(route.call_all(|link| link.reserve(release.clone())))
                .await;
            if clearance.is_some() || Instant::now() >= deadline {
                return Ok(clearance.unwrap_or(Clearance::Unsure));
            }
            // A round takes the grace if a validator is down, and the copies must get out of step.
            let span = backoff + 2 * self.settings().grace();
            sleep(span.mul_f64(self.settings().scheduler.jitter())).await;
            backoff = LONGEST_BACKOFF.min(2 * backoff);
        }
    }
}
