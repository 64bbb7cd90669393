//! A proof that is made while the user reads the plan, so that saying yes leaves only the round trips.
//!
//! It lives in memory alone. No request that carries it is journalled or sent until the plan is executed, so a
//! plan that is dropped cannot become a rival of a later transfer.

use std::sync::Arc;

use paxpay_client::Result;
use paxpay_protocol::{CheckedPolicy, Id, PlannedPayment, PolicyHeader, Request, TransferPlan};
use tokio::task::JoinSet;

use super::drafted::Drafted;
use super::planner::{Planner, Route};
use super::sender::Sender;
use crate::wallet::state::{Intent, Wallet};

/// A transfer states when it was drafted, and that should not be long before it is sent.
const LONGEST_WAIT_SECONDS: u64 = 600;

/// The first transfer of a plan, with its proof under way. Dropping this stops the proof.
pub(crate) struct EarlyProof {
    drafted: Drafted,
    policy: PolicyHeader,
    /// A later network file may retire the keys that make the proof.
    network_version: u64,
    task: JoinSet<Result<Request>>,
}

impl EarlyProof {
    /// Drafts the route's first transfer under the policy that the wallet knows, and starts to prove it.
    pub(super) async fn start(
        wallet: &Wallet,
        route: Route,
        payment: PlannedPayment,
    ) -> Result<Self> {
        let draft = move |wallet: &Wallet| {
            let policy = wallet.known_policy()?;
            let drafted =
                Drafted::first_of(&Planner::new(wallet, &policy, None)?, &route, vec![payment])?;
            Ok((drafted, policy))
        };
        let (drafted, policy): (_, Arc<CheckedPolicy>) = wallet.offload(draft).await?;
        let mut early = Self {
            drafted: drafted.clone(),
            policy: policy.header,
            network_version: wallet.network().version(),
            task: JoinSet::new(),
        };
        let (wallet, Drafted(intent, draft)) = (wallet.clone(), drafted);
        early.task.spawn(async move {
            Sender(&wallet)
                .prove(&intent, &draft, policy.header, &policy)
                .await
        });
        Ok(early)
    }

    /// The transfer that is being proved, if it can stand in for `fresh`, which has just passed every check
    /// under `policy`. The two may differ only in their randomness and their time.
    pub(super) fn in_place_of(
        &self,
        fresh: &Drafted,
        policy: &CheckedPolicy,
        wallet: &Wallet,
    ) -> Option<Drafted> {
        let (Intent::Transfer(early), Intent::Transfer(fresh)) = (&self.drafted.0, &fresh.0) else {
            return None;
        };
        let TransferPlan {
            secret: _,
            time,
            relation,
            shape,
            inputs,
            compliance,
            payments,
            challenge,
            shows_latest,
            booking,
        } = &**early;
        let is_same = (*relation, *shape, *challenge, *shows_latest)
            == (
                fresh.relation,
                fresh.shape,
                fresh.challenge,
                fresh.shows_latest,
            )
            && (inputs, compliance, payments)
                == (&fresh.inputs, &fresh.compliance, &fresh.payments)
            && *booking == fresh.booking;
        let is_current = (self.policy, self.network_version)
            == (policy.header, wallet.network().version())
            && fresh.time.abs_diff(*time) <= LONGEST_WAIT_SECONDS;
        (is_same && is_current).then(|| self.drafted.clone())
    }

    /// Waits for the proved request, if this is the transfer with that `id`. After a failure the caller proves
    /// again, and so meets the error itself if it lasts.
    pub(super) async fn finish(mut self, id: &Id) -> Option<Request> {
        if self.drafted.1.id != *id {
            return None;
        }
        self.task.join_next().await?.ok()?.ok()
    }
}
