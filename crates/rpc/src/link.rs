//! What can be asked of a validator, whether it is in this process or across a network.

use std::time::Duration;

use async_trait::async_trait;
use futures::stream::BoxStream;
use paxpay_protocol::{
    Answer, Bytes, Certificate, CheckedNetwork, Closing, Consents, Cursor, HandoverReport, Head,
    Heads, Id, LogPage, Policy, PolicyDifference, PolicyHeader, Search, StampedEntry, Submission,
};

use crate::call_error::CallError;
use crate::listing::{Content, Depth, Listing};
use crate::reservation::{Advice, Reservation};
use crate::scheduler::Scheduler;

/// How long an overloaded validator is given for one page of its policy.
const PAGE_PATIENCE: Duration = Duration::from_secs(60);

/// The size of every piece of a proving key but the last.
pub const KEY_PIECE_BYTES: usize = 1 << 20;

/// What a validator says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SelfReport {
    /// The id of the network that the validator serves.
    pub network: Id,
    /// The validator's seat: its number, counted from 0 through all eras.
    pub validator: u16,
    /// The version of PaxPay that the validator runs.
    pub release: String,
    /// The header of the policy that the validator holds.
    pub policy: PolicyHeader,
    /// The number of entries in the validator's log.
    pub log_length: u64,
    /// The version of the validator's network file.
    pub network_version: u64,
    /// How far the validator has read each member's log, in the order of its committee.
    pub followed: Vec<Cursor>,
    /// Why the validator is not healthy, if it knows of a reason.
    pub trouble: Option<String>,
    /// How many valid requests the validator has found in others' logs, and has not signed.
    pub unsigned_requests: u64,
    /// Whether the validator has just started, and signs nothing until more peers have confirmed
    /// that its store was not rolled back.
    pub awaits_peers: bool,
    /// The era that the pool is in, as final, while the validator's chain node can be read.
    pub pool_era: Option<u32>,
}

impl SelfReport {
    /// The report of a healthy validator that runs this version of PaxPay, has an empty log, and
    /// has read no peer's log.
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
            pool_era: None,
        }
    }
}

/// A stream of a log, in which each listing goes on where the last one ended.
pub type Listings = BoxStream<'static, Result<Listing, CallError>>;

/// The calls that one validator answers. Every call is idempotent, and nothing that it returns is
/// to be trusted unchecked.
///
/// A wallet never sends a log's incarnation back, since a validator could hand each wallet a
/// different one, and so recognise it later. That is why wallets read with [`Link::list_log`], and
/// not with [`Link::read_log`].
#[async_trait]
pub trait Link: Send + Sync {
    /// Asks the validator to lock what the request spends, and to sign it.
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError>;
    /// Takes a reservation, or gives one back.
    async fn reserve(&self, reservation: Reservation) -> Result<Advice, CallError>;
    /// What the validator says of itself.
    async fn status(&self) -> Result<SelfReport, CallError>;

    /// The whole entries that follow `cursor` in the log. Validators read each other this way.
    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError>;
    /// Lists the entries from `position` on. Past the end of the log there are none, and `next` is
    /// that end.
    async fn list_log(&self, position: u64, depth: Depth) -> Result<Listing, CallError>;
    /// The contents of some entries. `places` are their indexes in the listing that began at
    /// `position`, in rising order.
    async fn log_contents(
        &self,
        position: u64,
        depth: Depth,
        places: Vec<u8>,
    ) -> Result<Vec<Content>, CallError>;
    /// Lists the entries from `position` on, and then new ones as they are logged. A caller polls
    /// once the stream has ended, so a link that cannot stream returns an empty one, which is the
    /// default.
    async fn follow_log(&self, _position: u64, _depth: Depth) -> Result<Listings, CallError> {
        Ok(Box::pin(futures::stream::empty()))
    }
    /// A cursor before every entry that was logged from `time` on, in Unix seconds.
    async fn seek_log(&self, time: u64) -> Result<Cursor, CallError>;
    /// The entries that a search finds.
    async fn find_entries(&self, search: Search) -> Result<Vec<StampedEntry>, CallError>;
    /// The certificates that the validator keeps of these requests. There may be at most
    /// [`LogPage::MAX_ENTRIES`] ids.
    async fn certificates(&self, ids: Vec<Id>) -> Result<Vec<(Id, Certificate)>, CallError>;
    /// The validator's consents to the pool's calls for these withdrawals and refunds, of which there may be at most
    /// [`LogPage::MAX_ENTRIES`]. Without a pool there are none, which is the default.
    async fn consents(&self, _ids: Vec<Id>) -> Result<Consents, CallError> {
        Ok(Consents::default())
    }
    /// Exchanges heads, by which validators detect a rolled-back store. `caller` is the seat of the
    /// calling peer, and `head` the latest that it holds of this validator. The reply is `None`
    /// from a validator that keeps no heads.
    async fn exchange_heads(
        &self,
        caller: u16,
        head: Option<Head>,
    ) -> Result<Option<Heads>, CallError>;

    /// The header of the validator's policy, with one page of the list.
    async fn policy_page(&self, page: u32) -> Result<Policy, CallError>;
    /// Hands the validator a later policy.
    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError>;
    /// The validator's policy, as its difference from the list with the hash `base`. It is `None`
    /// if the validator cannot give that, which is the default.
    async fn policy_difference(
        &self,
        _base: Bytes<32>,
    ) -> Result<Option<PolicyDifference>, CallError> {
        Ok(None)
    }
    /// Hands the validator a later policy as a difference. The result is false if the validator
    /// needs the whole policy instead, which is the default.
    async fn publish_difference(&self, _difference: PolicyDifference) -> Result<bool, CallError> {
        Ok(false)
    }
    /// The piece of a proving key that starts at `offset`.
    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError>;

    /// The text of the validator's network file.
    async fn network_file(&self) -> Result<String, CallError>;
    /// Hands the validator a later network file.
    async fn publish_network(&self, text: String) -> Result<(), CallError>;
    /// What the validator says of the handovers to and from its committee.
    async fn handover(&self) -> Result<HandoverReport, CallError>;
    /// Orders the validator to close the handover from the former committee, and returns its report
    /// afterwards.
    async fn close_handover(&self, closing: Closing) -> Result<HandoverReport, CallError>;
}

/// Downloads a validator's whole policy. Only the header's signature is checked, which bounds the
/// download. The caller must still check the list against the header.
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
    let mut number = 1;
    while policy.lacks_page(number) {
        let next = page(number).await?;
        if next.header != policy.header {
            return Err(CallError::Unavailable(
                "its policy changed during the download".into(),
            ));
        }
        policy.add_page(next).map_err(CallError::bad_answer)?;
        number += 1;
    }
    Ok(policy)
}

/// A validator's policy as it was downloaded, with its list still unchecked.
pub enum PolicyUpdate {
    /// The difference from the list that the caller has.
    Difference(PolicyDifference),
    /// The whole policy.
    Whole(Policy),
}

impl PolicyUpdate {
    /// The policy's header.
    pub fn header(&self) -> &PolicyHeader {
        match self {
            Self::Difference(difference) => &difference.header,
            Self::Whole(policy) => &policy.header,
        }
    }
}

/// Downloads a validator's policy as its difference from the list with the hash `base`. If there is
/// no `base`, or the validator has no such difference, this does what [`fetch_policy`] does.
pub async fn fetch_policy_update(
    validator: &dyn Link,
    network: &CheckedNetwork,
    scheduler: Scheduler,
    base: Option<Bytes<32>>,
) -> Result<PolicyUpdate, CallError> {
    if let Some(base) = base {
        let ask = move || validator.policy_difference(base);
        if let Some(difference) = scheduler.outlast_overload(PAGE_PATIENCE, ask).await? {
            return Ok(PolicyUpdate::Difference(difference));
        }
    }
    let policy = fetch_policy(validator, network, scheduler).await?;
    Ok(PolicyUpdate::Whole(policy))
}

/// Asks a validator for its certificates of at most [`LogPage::MAX_ENTRIES`] requests. A
/// certificate that was not asked for is an error, but none is verified here.
pub async fn fetch_certificates(
    validator: &dyn Link,
    ids: &[Id],
) -> Result<Vec<(Id, Certificate)>, CallError> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let certificates = validator.certificates(ids.to_vec()).await?;
    if certificates.iter().any(|(id, _)| !ids.contains(id)) {
        return Err(CallError::bad_answer(
            "it sends a certificate that was not asked for",
        ));
    }
    Ok(certificates)
}
