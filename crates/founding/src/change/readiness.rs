//! Asks both committees how they are, and judges whether a handover would keep payments going.

use std::time::Duration;

use paxpay_client::{
    ErrorKind, HandoverPhase, HandoverProgress, Health, Network, Result, Settings,
};
use paxpay_protocol::CheckedNetwork;
use tokio::time::{Instant, sleep};

use super::plan::CommitteeChange;
use super::progress::{AWAIT_POOL, ChangeStep, Waiting};

/// A busy log never stands still. So a new validator counts as caught up if it needs no longer than
/// this to read all that the logs held when their lengths were asked.
const MOST_DELAY: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(200);

/// What the present validators said about themselves.
pub(super) struct Present {
    /// The network, updated to the latest file that any present validator holds.
    pub(super) network: Network,
    health: Health,
}

/// What the heirs, which are the new validators, said about the handover.
pub(super) struct Heirs {
    /// The network, updated to the agreed file if any new validator holds that.
    pub(super) network: Network,
    /// Each new validator's progress, in the plan's order, or `None` for one that is silent.
    pub(super) handovers: Vec<Option<HandoverProgress>>,
}

impl Heirs {
    pub(super) async fn ask(next: CheckedNetwork, settings: &Settings) -> Result<Self> {
        let network = Network::from_checked(next, settings.clone().in_the_open())?;
        let handovers = network.committee().handovers().await;
        if handovers.iter().any(Option::is_some) {
            network.committee().fetch_agreement().await;
        }
        Ok(Self { network, handovers })
    }

    /// Whether more new validators report that they have taken over than may be faulty, so that at
    /// least one honest one has.
    pub(super) fn have_taken_over(&self) -> bool {
        let reports = self.handovers.iter().flatten();
        let serving = reports.filter(|handover| handover.phase != HandoverPhase::Following);
        self.network.file().is_agreed() && serving.count() > self.network.committee().tolerance()
    }
}

/// How many old logs a new validator has read as far as `lengths`, which the old members have
/// reported themselves. The new validator's own count of unread entries dates from its last contact
/// with a log, so that count only shows that there was contact.
fn logs_read(handover: &HandoverProgress, lengths: &[Option<u64>]) -> usize {
    let logs = handover.logs.iter().zip(lengths);
    logs.filter(|(log, length)| log.unread.is_some() && length.is_some_and(|end| log.read >= end))
        .count()
}

/// Why the present members must not agree or hand over yet.
pub(super) struct Obstacle {
    kind: ErrorKind,
    pub(super) waiting: Waiting,
}

impl Obstacle {
    /// The error for a step that this obstacle stops. `consequence` says what was left undone.
    pub(super) fn refusal(self, consequence: &str) -> paxpay_client::Error {
        let cause = format!("this step waits for {}", self.waiting.reason);
        self.kind.because(cause).so(consequence)
    }
}

impl CommitteeChange {
    pub(super) async fn ask_present(&self, settings: &Settings) -> Result<Present> {
        let network =
            Network::from_text(self.network.text(), settings.clone().in_the_open()).await?;
        let health = network.health().await;
        Ok(Present { network, health })
    }

    /// Whether some present validator has sealed its log already, so that waiting would only
    /// prolong the pause in payments. It is an error if the log was sealed for another committee
    /// than that of `next`.
    pub(super) fn is_sealed(&self, present: &Present, next: &CheckedNetwork) -> Result<bool> {
        let latest = present.network.file();
        if latest.era().number() < self.era() {
            return Ok(false);
        }
        let committees = latest.unchecked().agreements();
        if committees.starts_with(&next.unchecked().agreements()) {
            return Ok(true);
        }
        Err(ErrorKind::Refused
            .because("the validators have handed over to another committee than this plan's"))
    }

    /// The present committee's file, if that is later than the exchange's.
    pub(super) fn later_file<'a>(&self, present: &'a Present) -> Option<&'a CheckedNetwork> {
        let file = present.network.file();
        (file.era() == self.network.era() && file.rank() > self.network.rank()).then_some(file)
    }

    /// The names of the new members for whose position `holds` is true.
    pub(super) fn new_members_where(&self, holds: impl Fn(usize) -> bool) -> Vec<String> {
        let places = self
            .board
            .validators()
            .into_iter()
            .filter(|place| holds(*place));
        places.map(|place| self.board.name(place).into()).collect()
    }

    fn obstacle_among_present(&self, present: &Present) -> Option<Obstacle> {
        let (members, era) = (&present.health.validators, self.network.era());
        let lacking = |holds: &dyn Fn(&paxpay_client::MemberHealth) -> bool| {
            let others = members.iter().filter(|member| !holds(member));
            let names = others.map(|member| format!("validator-{}", member.validator));
            Some(Vec::from_iter(names)).filter(|names| names.len() > era.tolerance())
        };
        // The next committee's file was made from an older version, and would undo the update.
        if let Some(later) = self.later_file(present) {
            let task = format!(
                "to sign again: the network file has moved on to version {}. Put that into the exchange, \
                 as `committee next` does",
                later.config().version
            );
            return Some(Obstacle {
                kind: ErrorKind::Refused,
                waiting: Waiting::on(ChangeStep::Sign, self.new_members_where(|_| true), &task),
            });
        }
        if let Some(silent) = lacking(&|member| member.log_length.is_some()) {
            let task = "to answer: it takes a quorum of the present validators";
            return Some(Obstacle {
                kind: ErrorKind::Unavailable,
                waiting: Waiting::on(ChangeStep::Start, silent, task),
            });
        }
        // The present members can hand over only a pool that knows them.
        let is_pooled = self.network.genesis().pool.is_some();
        if let Some(behind) = lacking(&|member| !is_pooled || member.pool_era == Some(era.number()))
        {
            return Some(Obstacle {
                kind: ErrorKind::Unavailable,
                waiting: Waiting::on(ChangeStep::Relay, behind, AWAIT_POOL),
            });
        }
        // Sealing would close the previous handover before its operators have reviewed it. A quorum
        // of closed ones must be enough, or faulty members could keep themselves from being
        // replaced.
        let unclosed = lacking(&|member| {
            let phase = member.handover.as_ref().map(|handover| handover.phase);
            phase == Some(HandoverPhase::Closed)
        });
        unclosed
            .filter(|_| era.number() > 1)
            .map(|unclosed| Obstacle {
                kind: ErrorKind::Refused,
                waiting: Waiting::on(ChangeStep::Close, unclosed, "to close the last handover"),
            })
    }

    async fn obstacle_among_heirs(&self, present: &Present, heirs: &Heirs) -> Option<Obstacle> {
        let members = present.health.validators.iter();
        let lengths: Vec<_> = members.map(|member| member.log_length).collect();
        let (committee, needed) = (heirs.network.committee(), self.network.quorum());
        let (mut handovers, deadline) = (heirs.handovers.clone(), Instant::now() + MOST_DELAY);
        let waiting = loop {
            let silent = self.new_members_where(|place| handovers[place].is_none());
            if silent.len() > committee.tolerance() {
                let task = "to start the new validators, which do not answer";
                break Waiting::on(ChangeStep::Start, silent, task);
            }
            let read = |place: usize| Some(logs_read(handovers[place].as_ref()?, &lengths));
            let behind = self.new_members_where(|place| read(place) < Some(needed));
            if behind.len() <= committee.tolerance() {
                return None;
            }
            if Instant::now() >= deadline {
                let task = format!(
                    "to catch up: {} new validators must each have read {needed} of the present logs \
                     to the end. `network status` with a new member's network file shows how far they are",
                    committee.era().quorum()
                );
                break Waiting::on(ChangeStep::CatchUp, behind, &task);
            }
            sleep(POLL).await;
            handovers = committee.handovers().await;
        };
        Some(Obstacle {
            kind: ErrorKind::Unavailable,
            waiting,
        })
    }

    /// What stands in the way of a handover to the committee of `next`, as of now. Nothing does once the
    /// handover has begun.
    pub(super) async fn obstacle(
        &self,
        next: CheckedNetwork,
        settings: &Settings,
    ) -> Result<Option<Obstacle>> {
        let present = self.ask_present(settings).await?;
        if self.is_sealed(&present, &next)? {
            return Ok(None);
        }
        let heirs = Heirs::ask(next, settings).await?;
        if heirs.have_taken_over() {
            return Ok(None);
        }
        Ok(match self.obstacle_among_present(&present) {
            None => self.obstacle_among_heirs(&present, &heirs).await,
            obstacle => obstacle,
        })
    }
}
