//! What a validator does by itself with its own log: hashing it, archiving it, and at last sealing it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use paxpay_validator::{Failure, StoreError, Validator};
use tokio::time::sleep;

use crate::catch_up::CatchUpTiming;
use crate::server::Server;

/// The pause after the archive or the store has failed.
const RETRY: Duration = Duration::from_secs(5);

/// Keeps the text of the next committee's network file where a loss of the store does not reach it.
/// It may block.
pub type KeepSuccessor = Arc<dyn Fn(&str) -> Result<(), String> + Send + Sync>;

impl Server {
    async fn hash_and_seal(&self, keep_successor: KeepSuccessor, poll: Duration) {
        loop {
            let keep_successor = keep_successor.clone();
            let work = move |validator: &Validator| {
                // Another replica may have been handed the file.
                validator.reload_network()?;
                if !validator.is_succeeded() {
                    return Ok::<_, Failure>((validator.digest_log()?, None));
                }
                let unkept = |cause| {
                    StoreError(format!("the next committee's file cannot be kept: {cause}"))
                };
                keep_successor(validator.network().text()).map_err(unkept)?;
                validator.sign_inherited(&mut rand::thread_rng())?;
                Ok((false, validator.seal()?))
            };
            match self.blocking(&self.lanes.own, work).await {
                Ok((_, Some(seal))) => {
                    tracing::info!(entries = seal.log.end.position, "has sealed its log");
                    self.seal.get_or_init(|| seal);
                    return;
                }
                Ok((true, None)) => {}
                Ok((false, None)) => sleep(poll).await,
                Err(_) => sleep(RETRY).await,
            }
        }
    }

    async fn archive(&self, poll: Duration) {
        let work = |validator: &Validator| {
            Ok::<_, StoreError>((validator.archive_segment()?, validator.archived_length()?))
        };
        while self.validator.has_archive() {
            let outcome = self.blocking(&self.lanes.upkeep, work).await;
            self.metrics.archive_up.set(outcome.is_ok().into());
            let Ok((has_moved, length)) = outcome else {
                sleep(RETRY).await;
                continue;
            };
            self.metrics.archived_entries.set(length as i64);
            if !has_moved {
                sleep(poll).await;
            }
        }
    }

    /// Looks after the log until the future is dropped. Without this a validator never archives, and
    /// never gives the next committee its seal.
    #[doc(hidden)]
    pub async fn keep_log(
        &self,
        keep_successor: KeepSuccessor,
        timing: CatchUpTiming,
    ) -> Infallible {
        futures::join!(
            self.hash_and_seal(keep_successor, timing.poll),
            self.archive(timing.poll)
        );
        std::future::pending().await
    }
}
