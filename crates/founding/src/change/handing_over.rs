//! The two steps by which the present committee gives the network up. Neither is taken before the new
//! validators are ready.

use std::path::{Path, PathBuf};

use paxpay_client::{Fault, Network, Result, Settings};

use super::plan::CommitteeChange;

impl CommitteeChange {
    /// Step 5, by a quorum of the present members: checks all that went before, and agrees to the new
    /// committee. It gives the file that all must get. A validator agrees to one committee, ever, and notes
    /// that beside its key file.
    ///
    /// Whoever holds a quorum's agreements can start the handover. So this refuses until a quorum of the
    /// new validators has caught up, and the last handover is closed.
    pub async fn agree(
        &self,
        key_file: impl AsRef<Path>,
        fingerprint: &str,
        settings: Settings,
    ) -> Result<PathBuf> {
        self.board.expect_fingerprint(fingerprint)?;
        self.present_member(key_file.as_ref())?;
        let next = self.latest_file(&self.board.committee()?)?;
        // Once a quorum has agreed, one more agreement starts nothing.
        if self.next_network().is_err()
            && let Some(obstacle) = self.obstacle(next, &settings).await?
        {
            return Err(obstacle.refusal("Nothing was agreed"));
        }
        self.sign_agreement(key_file.as_ref())
    }

    /// Step 6, by anyone: hands the next network file to the present validators, who seal their logs. It
    /// gives the network under its new committee, and the validators that did not take the file.
    ///
    /// Payments pause until the new members have read those logs to the end. So it refuses whenever
    /// [`CommitteeChange::agree`] would.
    pub async fn publish(&self, settings: Settings) -> Result<(Network, Vec<Fault>)> {
        let next = self.next_network()?;
        let network = Network::from_text(next.text(), settings.clone().in_the_open()).await?;
        if let Some(obstacle) = self.obstacle(next, &settings).await? {
            return Err(obstacle.refusal("Nothing was published"));
        }
        let present = Network::from_text(self.network.text(), settings.in_the_open()).await?;
        let faults = present.publish_update(network.file().text()).await?;
        Ok((network, faults))
    }
}
