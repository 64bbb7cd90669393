//! The names of the first release, in its types, and the gRPC package `paxpay.v1`.

mod service;

use std::path::PathBuf;
use std::sync::Arc;

use paxpay_rpc::released::{AMBIENT_SCHEDULER, link_to};
use paxpay_rpc::{CallError, ValidatorApi, schedule};
use paxpay_validator::{Recovery, Validator};
use tokio::runtime::Handle;

use crate::{CatchUpTiming, Server, live};
pub(crate) use service::FirstService;

/// Another validator: its place in the committee, and the way to it.
pub type Peer = (u16, Arc<dyn ValidatorApi>);

fn linked(peers: &[Peer]) -> Vec<live::Peer> {
    let link = |(place, validator): &Peer| (*place, link_to(validator.clone()));
    peers.iter().map(link).collect()
}

paxpay_rpc::released_api!(Server);

impl Server {
    /// Starts `workers` threads that verify and sign. The proving keys in the folder
    /// `proving_keys` are served to wallets.
    ///
    /// After [`schedule::make_repeatable`], one task of this thread's runtime does their work.
    pub fn start(
        validator: impl Into<Arc<Validator>>,
        workers: usize,
        proving_keys: Option<PathBuf>,
    ) -> std::io::Result<Arc<Self>> {
        let (true, Ok(runtime)) = (schedule::is_repeatable(), Handle::try_current()) else {
            return Self::with_threads(validator.into(), workers, proving_keys);
        };
        let server =
            Self::without_workers(validator.into(), workers, proving_keys, AMBIENT_SCHEDULER);
        let worker = server.worker();
        runtime.spawn(async move {
            while let Some(jobs) = worker.queue.await_batch().await {
                worker.answer(jobs);
            }
        });
        Ok(Arc::new(server))
    }

    /// Follows `peers`, given with their places in the committee, until the future is dropped.
    /// It returns only if the store cannot be read at the start.
    pub async fn catch_up(&self, peers: Vec<Peer>, timing: CatchUpTiming) -> Result<(), CallError> {
        self.follow_peers(linked(&peers), timing).await
    }
}

/// Whether more peers than may lie have read further in this validator's log than its store goes.
pub async fn is_rolled_back(validator: &Arc<Validator>, peers: &[Peer]) -> Result<bool, CallError> {
    live::is_rolled_back(validator, &linked(peers)).await
}

/// Locks every request in the peers' logs, and says how reading each one ended. The caller decides
/// whether that is enough to [`Recovery::finish`].
pub async fn recover(
    recovery: &Arc<Recovery>,
    peers: &[Peer],
) -> Vec<(u16, Result<(), CallError>)> {
    live::recover(recovery, &linked(peers)).await
}
