//! Later versions of the network file, which spread through the validators.

use paxpay_rpc::{CallError, ValidatorApi};

use super::connect;
use crate::{Fault, Network, Result};

impl Network {
    /// The version of the latest network file that it has seen.
    pub fn version(&self) -> u64 {
        self.file().config().version
    }

    /// Moves on to a later version of this network's file; an earlier one changes nothing. Any
    /// call to the validators does this by itself. Must be called inside a tokio runtime.
    pub fn update(&self, text: &str) -> Result<()> {
        if let Some(file) = self.file().successor(text)? {
            let connections = connect(&file, self.settings())?;
            self.0
                .versions
                .advance((file, connections), |(file, _)| file.config().version);
        }
        Ok(())
    }

    /// What a validator says under a later file cannot be judged without it, so this comes first.
    pub(crate) async fn keep_up(
        &self,
        validator: &dyn ValidatorApi,
        its_version: u64,
    ) -> Result<(), CallError> {
        if its_version > self.version() {
            self.update(&validator.network_file().await?)
                .map_err(CallError::bad_answer)?;
        }
        (its_version <= self.version())
            .then_some(())
            .ok_or_else(|| CallError::bad_answer("it withholds its network file"))
    }

    /// Asks a quorum of validators for a later network file.
    pub async fn fetch_update(&self) -> Result<()> {
        self.survey_policy().await.map(drop)
    }

    /// Hands a later file, signed by a quorum, to the validators at their old endpoints, and moves
    /// on to it. Returns those that did not take it; they get it from their peers.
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
        self.update(text).map(|()| self.faults(&outcomes))
    }
}
