//! The one step of a change of committee that reaches the validators.

use paxpay_client::{ErrorKind, Fault, HandoverPhase, MemberHealth, Network, Result, Settings};

use super::plan::CommitteeChange;

fn numbers<'a>(members: impl Iterator<Item = &'a MemberHealth>) -> String {
    let numbers: Vec<_> = members.map(|member| member.validator.to_string()).collect();
    numbers.join(", ")
}

impl CommitteeChange {
    /// Refuses if the next file would undo a change of the present one. Or if the last handover is open,
    /// since sealing would close it before its operators have looked.
    async fn expect_ready(&self, settings: Settings) -> Result<()> {
        let present = Network::from_text(self.network.text(), settings).await?;
        let health = present.health().await;
        if health.era < self.era() && present.version() > self.network.config().version {
            return Err(ErrorKind::Refused.because(format!(
                "the network file has moved on to version {}; put that into the exchange, and have the new \
                 members sign again. Nothing was published",
                present.version()
            )));
        }
        let is_unclosed = |member: &&MemberHealth| {
            member
                .handover
                .as_ref()
                .is_some_and(|handover| handover.phase != HandoverPhase::Closed)
        };
        let unclosed = health.validators.iter().filter(is_unclosed);
        // So many may be faulty, and could otherwise keep themselves from being replaced.
        if health.era < self.era() && unclosed.clone().count() > self.network.era().tolerance() {
            return Err(ErrorKind::Refused.because(format!(
                "validators {} have not closed the last handover; nothing was published",
                numbers(unclosed)
            )));
        }
        Ok(())
    }

    /// Step 6, by anyone: hands the next network file to the present validators, who seal their logs. It
    /// gives the network under its new committee, and the validators that did not take the file.
    ///
    /// Payments pause until the new members have read those logs to the end. So it refuses unless a
    /// quorum of them is running.
    pub async fn publish(&self, settings: Settings) -> Result<(Network, Vec<Fault>)> {
        let next = self.next_network()?;
        let network = Network::from_text(next.text(), settings.clone()).await?;
        let health = network.health().await;
        let silent = health
            .validators
            .iter()
            .filter(|member| member.handover.is_none());
        if health.era == self.era() && silent.clone().count() > next.era().tolerance() {
            return Err(ErrorKind::Unavailable.because(format!(
                "the new validators {} do not answer, so payments would stop; nothing was published",
                numbers(silent)
            )));
        }
        self.expect_ready(settings.clone()).await?;
        let present = Network::from_text(self.network.text(), settings).await?;
        Ok((network, present.publish_update(next.text()).await?))
    }
}
