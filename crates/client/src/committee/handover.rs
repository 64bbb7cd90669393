//! Asking how far a validator has taken over, and closing its handover.

use futures::future::join_all;
use paxpay_protocol::{Closing, HandoverReport, NetworkFile, Phase, ValidatorKey};
use paxpay_rpc::CallError;
use serde::Serialize;

use super::members::Committee;
use crate::error::{ErrorKind, Result, invalid};

/// How far a member of a later committee has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HandoverPhase {
    /// It reads the former committee's logs, and answers no wallet.
    Following,
    /// It serves wallets, and still takes further logs.
    Open,
    /// It needs the former committee no more.
    Closed,
}

/// How far a validator has read one former member's log.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FormerLog {
    /// That member's number, counted from 1.
    pub validator: usize,
    /// How many entries it has read.
    pub read: u64,
    /// How many more there were when the log last answered; none if it has not answered.
    pub unread: Option<u64>,
    /// Whether the log is sealed, and read to its seal.
    pub taken: bool,
}

/// How far a validator has taken over from the committee before its own.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HandoverProgress {
    /// Where it stands.
    pub phase: HandoverPhase,
    /// Each former member's log.
    pub logs: Vec<FormerLog>,
    /// How many inherited requests a further log could free, or show to be final.
    pub doubtful: u64,
}

impl Committee {
    fn progress(&self, seat: u16, report: HandoverReport) -> Option<HandoverProgress> {
        let former = self.file().era_before(self.file().era_of(seat)?)?;
        let logs = former
            .seats()
            .zip(report.old_logs)
            .map(|(seat, log)| FormerLog {
                validator: usize::from(seat) + 1,
                read: log.read,
                unread: log.unread,
                taken: log.is_taken,
            });
        Some(HandoverProgress {
            phase: match report.phase {
                Phase::Following => HandoverPhase::Following,
                Phase::Open => HandoverPhase::Open,
                Phase::Closed => HandoverPhase::Closed,
            },
            logs: logs.collect(),
            doubtful: report.doubtful,
        })
    }

    /// A founding member is not asked.
    pub(super) async fn handover_of(&self, seat: u16) -> Option<HandoverProgress> {
        let link = self
            .validator(seat)
            .ok()
            .filter(|_| self.era().number() > 1)?;
        let report = tokio::time::timeout(self.settings().patience() / 4, link.handover());
        self.progress(seat, report.await.ok()?.ok()?)
    }

    /// By place in the latest committee, how far each member has taken over. A member that serves another
    /// committee, such as that of a plan which was given up, counts as silent.
    pub async fn handovers(&self) -> Vec<Option<HandoverProgress>> {
        let patience = self.settings().patience() / 4;
        let ours = self.file().unchecked().agreements();
        let ours = &ours;
        let ask = |seat| async move {
            let link = self.validator(seat).ok()?;
            let text = tokio::time::timeout(patience, link.network_file()).await;
            let file = NetworkFile::parse(&text.ok()?.ok()?).ok()?;
            file.check_form().ok()?;
            let is_ours =
                file.genesis == *self.file().genesis() && file.agreements().starts_with(ours);
            self.handover_of(seat).await.filter(|_| is_ours)
        };
        join_all(self.era().seats().map(ask)).await
    }

    /// Has the validator whose key this is close the handover to it, and returns its seat and how far it
    /// came.
    pub async fn close_handover(
        &self,
        key: &ValidatorKey,
        is_forced: bool,
    ) -> Result<(u16, HandoverProgress)> {
        let is_heir = |seat: &u16| self.era().number() > 1 && !self.is_former(*seat);
        let seat = self.file().seat_of(key)?.filter(is_heir).ok_or_else(|| {
            invalid(
                "that key is of no member of a committee that has taken over, in this network file",
            )
        })?;
        let closing = Closing::new(is_forced, &key.signer(), self.file().id());
        let close = || async {
            let report = self.validator(seat)?.close_handover(closing).await?;
            let no_heir = || CallError::bad_answer("it has taken over from no committee");
            self.progress(seat, report).ok_or_else(no_heir)
        };
        let progress = self.patiently(close).await.map_err(|error| {
            let kind = match error {
                CallError::Refused(_) => ErrorKind::Refused,
                _ => ErrorKind::Unavailable,
            };
            kind.because(format!("validator {}: {error}", seat + 1))
        })?;
        Ok((seat, progress))
    }
}
