//! Fetching from the peers what a lost segment of the archive held.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::{Search, StampedEntry};
use paxpay_rpc::{CallError, Scheduler, fetch_certificates};
use paxpay_validator::{Segment, StoreError, Validator};

use crate::lanes::stopped;
use crate::server::Peer;

/// How long a call to a peer is retried. A peer that still fails is not asked again for the same
/// segment.
const PATIENCE: Duration = Duration::from_secs(10);

struct Mending<'a> {
    validator: &'a Arc<Validator>,
    peers: &'a [Peer],
    /// The peers that have failed during the present segment, each with its error.
    failed: BTreeMap<u16, CallError>,
}

async fn patiently<T, F: Future<Output = Result<T, CallError>>>(
    call: impl Fn() -> F,
) -> Result<T, CallError> {
    Scheduler::THREADS
        .retry(PATIENCE, CallError::is_transient, call)
        .await
}

impl Mending<'_> {
    async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Validator) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, CallError> {
        let validator = self.validator.clone();
        let outcome = Scheduler::THREADS.offload(move || work(&validator)).await;
        outcome
            .map_err(stopped)?
            .map_err(|error| CallError::Unavailable(error.to_string()))
    }

    /// An error unless at most `spare` peers have failed.
    fn expect_answers(&self, spare: usize) -> Result<(), CallError> {
        if self.failed.len() <= spare {
            return Ok(());
        }
        let causes = self
            .failed
            .iter()
            .map(|(peer, error)| format!("validator {}: {error}", peer + 1));
        Err(CallError::Unavailable(format!(
            "a peer that did not answer may have what is missing ({})",
            Vec::from_iter(causes).join("; ")
        )))
    }

    /// The validator's own entry at `position`, from the first peer that has its request.
    async fn find(
        &mut self,
        position: u64,
        search: Search,
    ) -> Result<Option<StampedEntry>, CallError> {
        for (peer, api) in self.peers {
            if self.failed.contains_key(peer) {
                continue;
            }
            let found = patiently(|| api.find_entries(search)).await;
            let found = found.unwrap_or_else(|error| {
                self.failed.insert(*peer, error);
                Vec::new()
            });
            for candidate in found {
                let check = move |validator: &Validator| {
                    validator.own_entry_for((position, search), candidate, &mut rand::thread_rng())
                };
                if let Some(entry) = self.work(check).await? {
                    return Ok(Some(entry));
                }
            }
        }
        self.expect_answers(0).map(|()| None)
    }

    async fn mend(
        &mut self,
        segment: Segment,
        searches: &BTreeMap<u64, Search>,
    ) -> Result<(), CallError> {
        // A peer that failed on the last segment may have lost that one too, and still have this
        // one.
        self.failed.clear();
        let searches = searches.range(segment.positions());
        match segment {
            Segment::Entries(number) => {
                let mut entries = BTreeMap::new();
                for (position, search) in searches {
                    let found = self.find(*position, *search).await?;
                    entries.extend(found.map(|entry| (*position, entry)));
                }
                self.work(move |validator| validator.mend_entries(number, &entries, rand::random()))
                    .await
            }
            Segment::Certificates(number) => {
                let id_in = |(_, search): (_, &Search)| match search {
                    Search::Id(id) => Some(*id),
                    Search::Context(_) => None,
                };
                let (ids, mut offered) = (Vec::from_iter(searches.filter_map(id_in)), Vec::new());
                for (peer, api) in self.peers {
                    match patiently(|| fetch_certificates(&**api, &ids)).await {
                        Ok(certificates) => offered.extend(certificates),
                        Err(error) => drop(self.failed.insert(*peer, error)),
                    }
                }
                self.expect_answers(self.validator.era().tolerance())?;
                self.work(move |validator| validator.mend_certificates(number, offered))
                    .await
            }
        }
    }
}

/// Rebuilds each of the `lost` segments from the peers' logs. The validator must not be serving.
/// Segments that were mended before an error stay mended.
pub async fn mend_archive(
    validator: &Arc<Validator>,
    peers: &[Peer],
    lost: Vec<Segment>,
) -> Result<(), CallError> {
    let mut mending = Mending {
        validator,
        peers,
        failed: BTreeMap::new(),
    };
    let wanted = lost.clone();
    let searches = mending
        .work(move |validator| validator.searches_for(&wanted))
        .await?;
    for segment in lost {
        mending.mend(segment, &searches).await?;
    }
    Ok(())
}
