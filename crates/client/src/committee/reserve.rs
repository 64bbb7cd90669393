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

/// How many leases a wallet waits for its keys. The wait is bounded, since a faulty validator can
/// squat on them.
const MOST_LEASES: u32 = 3;
const SHORTEST_BACKOFF: Duration = Duration::from_millis(20);
const LONGEST_BACKOFF: Duration = Duration::from_secs(1);

/// The verdict that the validators' replies to a reservation add up to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clearance {
    /// A quorum has granted the reservation.
    Granted,
    /// One of the locks that the wallet asked about is held.
    Locked,
    /// No quorum keeps reservations, or none would grant this one in time.
    Unsure,
    /// No quorum answered.
    Unreachable,
}

/// Tells whether a request is another transfer of the wallet's own coins. It may block.
pub type RivalTest = Arc<dyn Fn(&Request) -> bool + Send + Sync>;

impl Committee {
    /// Whether to believe that one of the locks is held. A lock makes the wallet scan just before
    /// its transfer, which could link the two. So it takes the word of more validators than may be
    /// faulty, or one that shows the rival.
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

    /// The verdict of one round of replies, or `None` if it is worth asking again because another
    /// nonce has the keys.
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

    /// Builds a reservation of `keys`, with the long lease if the validators are reached through a
    /// proxy.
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

    /// Asks for the reservation until there is a verdict, for a few leases at most. Without
    /// `is_rival`, the locks are ignored, and the verdict is never [`Clearance::Locked`].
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
            // The keys are given back. If each copy kept the validators that it had won, neither
            // would get a quorum.
            self.gather(route.call_all(|link| link.reserve(release.clone())))
                .await;
            if clearance.is_some() || Instant::now() >= deadline {
                return Ok(clearance.unwrap_or(Clearance::Unsure));
            }
            // The pause is random, so that the copies get out of step. It allows for the grace
            // period, which each round takes if a validator is down.
            let span = backoff + 2 * self.settings().grace();
            sleep(span.mul_f64(self.settings().scheduler.jitter())).await;
            backoff = LONGEST_BACKOFF.min(2 * backoff);
        }
    }
}
