//! The background work on a validator's own log: hashing it, archiving it, checking the archive,
//! and sealing the log when the committee changes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use paxpay_validator::{Failure, Segment, StoreError, Validator};
use tokio::time::sleep;

use crate::progress::CatchUpTiming;
use crate::server::Server;

/// The pause after the archive or the store has failed.
const RETRY: Duration = Duration::from_secs(5);
const SCRUB_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

/// A callback that saves the text of the next committee's network file outside the store, so that a
/// validator which loses its store still knows that it is sealed. It may block.
pub type KeepSuccessor = Arc<dyn Fn(&str) -> Result<(), String> + Send + Sync>;

impl Server {
    /// Keeps the log's digest up to date until the next committee's file arrives. Then it saves
    /// that file, seals the log, and ends.
    async fn hash_and_seal(&self, keep_successor: KeepSuccessor, poll: Duration) {
        loop {
            let keep_successor = keep_successor.clone();
            let work = move |validator: &Validator| {
                // Another replica may have been handed the next committee's file.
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
        while self.validator.has_archive() {
            let is_caught_up = self.progress.is_caught_up(self.validator.era());
            let work = move |validator: &Validator| {
                let has_moved =
                    validator.archive_segment()? | validator.archive_certificates(is_caught_up)?;
                Ok::<_, StoreError>((has_moved, validator.archived_length()?))
            };
            let outcome = self.blocking(&self.lanes.upkeep, work).await;
            let is_up = outcome.is_ok() && self.validator.archive_holes().is_empty();
            self.metrics.archive_up.set(is_up.into());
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

    /// Reads each of the segments, so that the validator knows which are holes: segments that
    /// cannot be read.
    async fn check_segments(&self, segments: Vec<Segment>, poll: Duration) {
        for segment in segments {
            let check =
                move |validator: &Validator| Ok::<_, StoreError>(validator.check_segment(segment));
            let is_known = self.validator.archive_holes().contains(&segment);
            if let Ok(Err(error)) = self.blocking(&self.lanes.archive, check).await
                && !is_known
            {
                tracing::error!(%error);
            }
            sleep(poll / 5).await;
        }
    }

    /// Reads the whole archive slowly, so that a hole shows before a restore runs into it.
    async fn scrub(&self, poll: Duration) {
        while self.validator.has_archive() {
            let Ok(segments) = self.own_work(Validator::archived_segments).await else {
                sleep(RETRY).await;
                continue;
            };
            self.check_segments(segments, poll).await;
            sleep(SCRUB_PAUSE).await;
        }
    }

    /// Keeps reading the holes again, since one ends when its segment is put back or the archive
    /// answers again.
    async fn watch_holes(&self, poll: Duration) {
        while self.validator.has_archive() {
            self.check_segments(self.validator.archive_holes(), poll)
                .await;
            sleep(RETRY).await;
        }
    }

    /// Looks after the log, and at any chain, until the future is dropped. Without this a validator never archives,
    /// and never gives the next committee its seal.
    pub async fn keep_log(
        &self,
        keep_successor: KeepSuccessor,
        timing: CatchUpTiming,
    ) -> Infallible {
        futures::join!(
            self.hash_and_seal(keep_successor, timing.poll),
            self.archive(timing.poll),
            self.scrub(timing.poll),
            self.watch_holes(timing.poll),
            self.chain.keep_looking(&self.validator)
        );
        std::future::pending().await
    }
}
