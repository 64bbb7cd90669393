//! Later versions of the network file, which spread through the validators.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use paxpay_rpc::{CallError, Link};

use super::calls::Fault;
use super::members::Committee;
use crate::error::Result;

impl Committee {
    /// Fetches the validator's network file if `its_version` is later than the held one. Call this
    /// before judging a reply, since what a validator says under a later file cannot be judged
    /// without that file.
    pub async fn keep_up(&self, validator: &dyn Link, its_version: u64) -> Result<(), CallError> {
        if its_version > self.version() {
            self.update(&validator.network_file().await?)
                .map_err(CallError::bad_answer)?;
        }
        (its_version <= self.version())
            .then_some(())
            .ok_or_else(|| CallError::bad_answer("it withholds its network file"))
    }

    /// Replaces a file that is only proposed by the agreed one, if a validator has that. The two
    /// may have the same version, so [`Committee::keep_up`] would not notice.
    pub async fn fetch_agreement(&self) {
        if self.file().is_agreed() {
            return;
        }
        let calls = self.validators().map(|(_, link)| link.network_file());
        let mut calls: FuturesUnordered<_> = calls.collect();
        let take_first = async {
            while !self.file().is_agreed()
                && let Some(answer) = calls.next().await
            {
                // A validator that shows a bad file is passed over, like one that is silent.
                drop(answer.map(|text| self.update(&text)));
            }
        };
        drop(tokio::time::timeout(self.settings().patience() / 4, take_first).await);
    }

    /// Moves on to the committee that a validator says it has handed over to.
    pub(super) async fn follow_seal(
        &self,
        seat: u16,
        validator: &dyn Link,
    ) -> Result<(), CallError> {
        if !self.is_former(seat) {
            self.update(&validator.network_file().await?)
                .map_err(CallError::bad_answer)?;
        }
        let unproved = || {
            CallError::bad_answer("it says that it has handed over, and shows no later committee")
        };
        self.is_former(seat).then_some(()).ok_or_else(unproved)
    }

    async fn ask_version(&self, validator: &dyn Link) -> Result<(), CallError> {
        let its_version = validator.status().await?.network_version;
        self.keep_up(validator, its_version).await
    }

    /// Moves on to the latest file that a quorum knows of.
    pub async fn refresh_file(&self) -> Result<()> {
        self.in_latest_era(|| async {
            let route = self.isolated()?;
            self.expect_quorum(
                &self
                    .gather(route.call_all(|link| self.ask_version(link)))
                    .await,
            )
        })
        .await
    }

    /// Hands a later file, signed by a quorum, to the validators at their old endpoints, and moves
    /// on to it. Returns the validators that did not take it, which will get it from their peers.
    pub async fn publish_update(&self, text: &str) -> Result<Vec<Fault>> {
        self.file().successor(text)?;
        let outcomes = self
            .gather(
                self.isolated()?
                    .call_all(|validator| validator.publish_network(text.into())),
            )
            .await;
        self.expect_quorum(&outcomes).map_err(|error| {
            error.so("The update may spread all the same; publishing it again is safe")
        })?;
        let faults = self.faults(&outcomes);
        self.update(text).map(|()| faults)
    }
}
