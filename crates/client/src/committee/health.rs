//! Who is up, who is behind, and how many more faults the network can bear.

use futures::future::join_all;
use paxpay_protocol::{Era, Id, Origin};
use paxpay_rpc::{CallError, Link, SelfReport};
use serde::Serialize;

use super::handover::HandoverProgress;
use super::members::Committee;

/// How many entries a busy validator's log may trail by and still count as healthy.
const TOLERATED_LAG: u64 = 1000;

/// One validator, as it reports itself.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MemberHealth {
    /// The validator's number, counted from 1 through all eras.
    pub validator: usize,
    /// The validator's `host:port`.
    pub endpoint: String,
    /// Whether the validator answers, is not behind, and knows of no trouble with its store, log or
    /// archive.
    pub healthy: bool,
    /// Why the validator is not healthy.
    pub problem: Option<String>,
    /// The version of PaxPay that the validator runs.
    pub version: Option<String>,
    /// The version of the validator's network file.
    pub network_version: Option<u64>,
    /// The epoch of the validator's policy.
    pub policy_epoch: Option<u64>,
    /// The number of entries in the validator's log.
    pub log_length: Option<u64>,
    /// How many entries of the others' logs the validator may lack.
    pub lag: Option<u64>,
    /// How many valid requests the validator has found in the others' logs, and has not signed.
    pub unsigned_requests: Option<u64>,
    /// Whether the validator has just started, and signs nothing until more of the others have
    /// answered.
    pub awaits_peers: bool,
    /// The era that the pool is in, as final, while the validator's chain node can be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pool_era: Option<u32>,
    /// How far the validator has taken over from the committee before, if there was one.
    pub handover: Option<HandoverProgress>,
}

/// The state of a committee.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Health {
    /// The network's id.
    pub network: Id,
    /// Whether the network's first keys came from a dealer or a ceremony.
    pub origin: Origin,
    /// Which of the network's committees this is, counted from 1.
    pub era: u32,
    /// Whether a quorum is healthy.
    pub healthy: bool,
    /// How many validators make a payment final.
    pub quorum: usize,
    /// How many more validators may fail before payments stop.
    pub spare: usize,
    /// Each validator.
    pub validators: Vec<MemberHealth>,
}

/// How many entries of `peer`'s log `reader` has yet to read.
fn unread(era: Era, reader: &SelfReport, peer: &SelfReport) -> u64 {
    let read = era
        .place_of(peer.validator)
        .and_then(|place| reader.followed.get(place))
        .map_or(0, |cursor| cursor.position);
    if reader.validator == peer.validator {
        0
    } else {
        peer.log_length.saturating_sub(read)
    }
}

impl Committee {
    async fn status_of(&self, validator: u16, api: &dyn Link) -> Result<SelfReport, CallError> {
        let status = tokio::time::timeout(self.settings().patience() / 4, api.status()).await;
        let status = status.map_err(|_| CallError::Unavailable("it timed out".into()))??;
        tokio::time::timeout(
            self.settings().patience(),
            self.keep_up(api, status.network_version),
        )
        .await
        .unwrap_or(Err(CallError::Overloaded))?;
        let expected = (status.network, status.validator) == (*self.file().id(), validator);
        expected
            .then_some(status)
            .ok_or_else(|| CallError::bad_answer("another validator answers at its endpoint"))
    }

    /// Asks every validator, and waits up to a quarter of the timeout. If that brings a later
    /// network file, which may name other members or endpoints, it asks again.
    pub async fn health(&self) -> Health {
        loop {
            let asked = (self.era(), self.version());
            let health = self.health_of_one_committee().await;
            if (self.era(), self.version()) == asked {
                return health;
            }
        }
    }

    async fn health_of_one_committee(&self) -> Health {
        let era = self.era();
        let statuses = join_all(
            self.validators()
                .map(|(seat, api)| self.status_of(seat, api)),
        );
        let handovers = join_all(self.validators().map(|(seat, _)| self.handover_of(seat)));
        let (statuses, handovers) = futures::join!(statuses, handovers);
        // Faulty validators may exaggerate, so the yardstick is the largest value that is left once
        // as many as may be faulty are dropped from the top.
        let yardstick = |of: &dyn Fn(&SelfReport) -> u64| {
            let mut values: Vec<_> = statuses.iter().flatten().map(of).collect();
            values.sort_unstable();
            values.into_iter().nth_back(self.tolerance()).unwrap_or(0)
        };
        let length = yardstick(&|status| status.log_length);
        let epoch = yardstick(&|status| status.policy.terms.epoch);
        let member = |((seat, status), handover): ((u16, &Result<SelfReport, CallError>), _)| {
            // Logs of the same requests can differ in length for good, by a late certificate or a
            // rival that lost. So a shorter log counts as lag only as far as its validator has yet
            // to read the others' logs.
            let lag_of = |status: &SelfReport| {
                length
                    .saturating_sub(status.log_length)
                    .min(yardstick(&|peer| unread(era, status, peer)))
            };
            let lag = status.as_ref().ok().map(lag_of);
            let problem = match (status, lag) {
                (Err(error), _) => Some(error.to_string()),
                (Ok(status), _) if status.policy.terms.epoch < epoch => {
                    Some(format!("behind: the others hold policy epoch {epoch}"))
                }
                (Ok(status), _) if status.network_version < self.version() => Some(format!(
                    "behind: the network file is at version {}",
                    self.version()
                )),
                (_, lag) => lag
                    .filter(|lag| *lag > TOLERATED_LAG)
                    .map(|lag| format!("behind by {lag} log entries")),
            };
            let status = status.as_ref().ok();
            let trouble = status.and_then(|status| status.trouble.clone());
            let problem = trouble
                .into_iter()
                .chain(problem)
                .reduce(|first, second| format!("{first}; {second}"));
            MemberHealth {
                validator: usize::from(seat) + 1,
                endpoint: self.file().route(seat).unwrap_or_default().0.into(),
                healthy: problem.is_none(),
                problem,
                version: status.map(|status| status.release.clone()),
                network_version: status.map(|status| status.network_version),
                policy_epoch: status.map(|status| status.policy.terms.epoch),
                log_length: status.map(|status| status.log_length),
                lag,
                unsigned_requests: status.map(|status| status.unsigned_requests),
                awaits_peers: status.is_some_and(|status| status.awaits_peers),
                pool_era: status.and_then(|status| status.pool_era),
                handover,
            }
        };
        let validators: Vec<_> = era
            .seats()
            .zip(&statuses)
            .zip(handovers)
            .map(member)
            .collect();
        let healthy = validators.iter().filter(|member| member.healthy).count();
        let quorum = self.file().quorum();
        Health {
            network: *self.file().id(),
            origin: self.file().genesis().origin,
            era: era.number(),
            healthy: healthy >= quorum,
            quorum,
            spare: healthy.saturating_sub(quorum),
            validators,
        }
    }
}
