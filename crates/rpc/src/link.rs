//! What can be asked of a validator, whether it is in this process or across a network.

use std::time::Duration;

use async_trait::async_trait;
use paxpay_protocol::live::{
    Answer, Certificate, CheckedNetwork, Cursor, HandoverReport, Head, Heads, LogPage, Policy,
    PolicyHeader, Submission,
};
use paxpay_protocol::{Bytes, Id};

use crate::call_error::CallError;
use crate::light::{IfOffered, LightCalls};
use crate::scheduler::Scheduler;

const PAGE_PATIENCE: Duration = Duration::from_secs(60);

/// The size of every piece of a proving key but the last.
pub const KEY_PIECE_BYTES: usize = 1 << 20;

/// What a validator says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SelfReport {
    /// The network that it serves.
    pub network: Id,
    /// Its seat.
    pub validator: u16,
    /// The release that it runs.
    pub release: String,
    /// The policy that it holds.
    pub policy: PolicyHeader,
    /// The number of entries in its log.
    pub log_length: u64,
    /// The version of its network file.
    pub network_version: u64,
    /// By place in its committee, how far it has read that one's log.
    pub followed: Vec<Cursor>,
    /// Why it is not healthy, if it knows of a reason.
    pub trouble: Option<String>,
    /// How many valid requests it has found in others' logs, and has not signed.
    pub unsigned_requests: u64,
    /// Whether it has just started, and signs nothing until more peers have answered.
    pub awaits_peers: bool,
}

impl SelfReport {
    /// That of a validator of this release, whose log is empty and who has followed nobody.
    pub fn new(network: &CheckedNetwork, validator: u16, policy: PolicyHeader) -> Self {
        Self {
            network: *network.id(),
            validator,
            release: env!("CARGO_PKG_VERSION").into(),
            policy,
            log_length: 0,
            network_version: network.config().version,
            followed: Vec::new(),
            trouble: None,
            unsigned_requests: 0,
            awaits_peers: false,
        }
    }
}

/// The way to one validator. Every call is idempotent, and nothing that it returns is to be trusted
/// unchecked.
#[async_trait]
pub trait Link: Send + Sync {
    /// Asks it to lock and sign.
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError>;
    /// The next entries of its log.
    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError>;
    /// What it says of itself.
    async fn status(&self) -> Result<SelfReport, CallError>;
    /// Its policy's header, with one page of the list.
    async fn policy_page(&self, page: u32) -> Result<Policy, CallError>;
    /// Hands it a later policy.
    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError>;
    /// The piece of a proving key that starts at `offset`.
    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError>;
    /// The text of its network file.
    async fn network_file(&self) -> Result<String, CallError>;
    /// Hands it a later network file.
    async fn publish_network(&self, text: String) -> Result<(), CallError>;
    /// Its further calls, unless this way to it cannot carry them.
    fn light(&self) -> Option<&dyn LightCalls>;
}

/// A validator's whole policy. Only the header's signature is checked, which bounds the download.
pub async fn fetch_policy(
    validator: &dyn Link,
    network: &CheckedNetwork,
    scheduler: Scheduler,
) -> Result<Policy, CallError> {
    let page =
        |number| scheduler.outlast_overload(PAGE_PATIENCE, move || validator.policy_page(number));
    let mut policy = page(0).await?;
    policy
        .header
        .verify(network, network.regulator_keys())
        .map_err(CallError::bad_answer)?;
    for number in 1..policy.header.terms.pages() {
        let next = page(number).await?;
        if next.header != policy.header {
            return Err(CallError::Unavailable(
                "its policy changed during the download".into(),
            ));
        }
        policy.list.extend(next.list);
    }
    Ok(policy)
}

/// What a validator says of its handovers, unless it lacks that call.
pub async fn fetch_handover(validator: &dyn Link) -> IfOffered<HandoverReport> {
    match validator.light() {
        Some(light) => light.handover().await,
        None => Ok(None),
    }
}

/// Shows a validator its `head` on behalf of the one with the seat `caller`, unless it lacks that call.
pub async fn exchange_heads(
    validator: &dyn Link,
    caller: u16,
    head: Option<Head>,
) -> IfOffered<Heads> {
    match validator.light() {
        Some(light) => light.exchange_heads(caller, head).await,
        None => Ok(None),
    }
}

/// The certificates that a validator keeps of these requests, which are at most a page's worth. They are
/// not verified yet. One that lacks the call keeps none.
pub async fn fetch_certificates(
    validator: &dyn Link,
    ids: &[Id],
) -> Result<Vec<(Id, Certificate)>, CallError> {
    let Some(light) = validator.light().filter(|_| !ids.is_empty()) else {
        return Ok(Vec::new());
    };
    let certificates = light.certificates(ids.to_vec()).await?.unwrap_or_default();
    if certificates.iter().any(|(id, _)| !ids.contains(id)) {
        return Err(CallError::bad_answer(
            "it sends a certificate that was not asked for",
        ));
    }
    Ok(certificates)
}
