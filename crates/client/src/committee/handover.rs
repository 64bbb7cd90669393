//! Asking how far a validator has taken over, and closing its handover.

use futures::future::join_all;
use paxpay_protocol::{Closing, HandoverReport, NetworkFile, Phase, ValidatorKey};
use paxpay_rpc::CallError;
use serde::Serialize;

use super::members::Committee;
use crate::error::{ErrorKind, Result, invalid};

/// How far a member of a later committee has come in taking over from the former one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HandoverPhase {
    /// The validator is reading the former committee's logs, and answers no wallet yet.
    Following,
    /// The validator serves wallets, and still reads the remaining former logs.
    Open,
    /// The validator no longer needs the former committee.
    Closed,
}

/// How far a validator has read one former member's log.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FormerLog {
    /// The former member's number, counted from 1.
    pub validator: usize,
    /// How many entries of the log have been read.
    pub read: u64,
    /// How many more entries the log had when it last answered, or `None` if it is not answering.
    pub unread: Option<u64>,
    /// Whether the log is sealed, and read to its seal.
    pub taken: bool,
}

/// How far a validator has taken over from the committee before its own.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HandoverProgress {
    /// The phase that the validator is in.
    pub phase: HandoverPhase,
    /// The progress in each former member's log.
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

    /// Asks one validator how far it has taken over. Returns `None` if it does not say, or is a
    /// founding member, which has no handover and is not asked.
    pub(super) async fn handover_of(&self, seat: u16) -> Option<HandoverProgress> {
        let link = self
            .validator(seat)
            .ok()
            .filter(|_| self.era().number() > 1)?;
        let report = tokio::time::timeout(self.settings().patience() / 4, link.handover());
        self.progress(seat, report.await.ok()?.ok()?)
    }

    /// How far each member of the latest committee has taken over, in the committee's order. A
    /// member that does not answer gives `None`. So does one that serves another committee, such as
    /// that of a plan which was given up.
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

    /// Orders the validator whose key this is to close its handover, and returns its seat and its
    /// progress.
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
