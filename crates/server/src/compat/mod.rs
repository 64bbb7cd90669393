//! The start of a server that a simulation can repeat, and the gRPC package `paxpay.v1`.

mod service;

use std::path::PathBuf;
use std::sync::Arc;

use paxpay_rpc::released::AMBIENT_SCHEDULER;
use paxpay_rpc::schedule;
use paxpay_validator::Validator;
use tokio::runtime::Handle;

use crate::Server;
pub(crate) use service::FirstService;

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
}
