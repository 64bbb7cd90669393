//! A change of committee, during which the liars forge their logs and a cheat spends in both eras.
//! The members of the new committee are called heirs.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use paxpay_protocol::{Certificate, CheckedNetwork, Closing, Cursor, Era, HandoverReport, Phase};
use paxpay_rpc::Link;
use paxpay_sdk::Result;
use paxpay_testkit::{Behaviour, Member, internal};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::cheat::{Attempt, Variant, two_spends};
use super::faults::run_member;
use super::world::World;

/// How long a handover may take. This is far longer than the storm, and than the time for which a
/// failing validator is ignored.
const PATIENCE: Duration = Duration::from_secs(600);

/// A handover that is under way.
pub(super) struct Handover {
    former: Era,
    file: Arc<CheckedNetwork>,
    attempts: Vec<Attempt>,
}

async fn report_of(member: &Member) -> Option<HandoverReport> {
    member.server().handover().await.ok()
}

/// Gives a liar a forged log, which leaves out some of what the liar has logged, and adds `planted`
/// and some of what anyone has ever sent.
async fn forge_log(world: &World, liar: &Member, planted: &[&Variant]) -> Result<()> {
    let logged = liar.server().read_log(Cursor::default()).await;
    let mut entries = logged.map(|page| page.entries).unwrap_or_default();
    entries.retain(|_| world.chance(0.5));
    let mut sent = world.seen.lock().submissions.clone();
    sent.retain(|_| world.chance(0.1));
    sent.truncate(50);
    for submission in planted
        .iter()
        .map(|variant| &variant.submission)
        .chain(&sent)
    {
        entries.push(liar.forged_entry(submission)?);
    }
    world.seen.lock().steadfast.push(liar.seat());
    liar.behave(Behaviour::ForgeLog(entries.into()));
    world.note("forged log");
    Ok(())
}

impl Handover {
    /// Starts the next committee's validators, who follow the present ones.
    pub(super) fn appoint(
        world: &Arc<World>,
        former: Era,
        lives: &mut JoinSet<Result<()>>,
    ) -> Result<Self> {
        let file = world.net.appoint([4, 4, 5, 7][world.pick(0..4)])?;
        world.add_liars(file.era());
        for member in world
            .net
            .all_members()
            .into_iter()
            .filter(|member| member.era() == file.era())
        {
            lives.spawn(run_member(world.clone(), member));
        }
        Ok(Self {
            former,
            file,
            attempts: Vec::new(),
        })
    }

    pub(super) fn era(&self) -> Era {
        self.file.era()
    }

    async fn have_all_inherited(heirs: &[Arc<Member>]) -> bool {
        let statuses = join_all(
            heirs
                .iter()
                .map(async |heir| heir.server().status().await.is_ok()),
        );
        statuses.await.into_iter().all(|is_serving| is_serving)
    }

    /// Has the present committee seal, and returns once every honest heir serves.
    ///
    /// Just before, the cheat has one spend signed by as few honest members as make it final. The liars
    /// hide that one and plant its rival, which the cheat keeps offering to the heirs.
    pub(super) async fn hand_over(&mut self, world: &World) -> Result<()> {
        let ((liars, honest), (_, heirs)) = (
            world.liars_and_honest(self.former),
            world.liars_and_honest(self.era()),
        );
        let mut before = two_spends(world, self.former).await?;
        for member in &honest[..self.former.quorum() - liars.len()] {
            before.variants[0].send_to(member, None).await;
        }
        for liar in &liars {
            if world.chance(0.7) {
                forge_log(world, liar, &[&before.variants[1]]).await?;
            }
        }
        // Only these members are sent the new file. The others must hear of it from them.
        let told = &honest[world.pick(0..honest.len())..];
        let take_over = async {
            while !Self::have_all_inherited(&heirs).await {
                for member in told {
                    drop(
                        timeout(
                            Duration::from_secs(1),
                            member.publish_network(self.file.text().into()),
                        )
                        .await,
                    );
                }
                for heir in &heirs {
                    before.variants[1].send_to(heir, None).await;
                }
                sleep(world.span(200..2000)).await;
            }
        };
        timeout(PATIENCE, take_over)
            .await
            .map_err(|_| internal("liveness: the heirs do not take over"))?;

        let mut after = two_spends(world, self.era()).await?;
        for member in &honest {
            after.variants[0].send_to(member, None).await;
        }
        for heir in &heirs {
            before.variants[1].send_to(heir, None).await;
            after.variants[1].send_to(heir, None).await;
        }
        self.attempts.extend([before, after]);
        world.note("change of committee");
        Ok(())
    }

    async fn close_at(&self, world: &World, heir: &Member) {
        let (_, honest) = world.liars_and_honest(self.former);
        let has_taken_all = |report: &HandoverReport| {
            let places = honest
                .iter()
                .filter_map(|member| self.former.place_of(member.seat()));
            places
                .into_iter()
                .all(|place| report.old_logs[place].is_taken)
        };
        let closing = Closing::new(true, &heir.key().signer(), self.file.id());
        loop {
            match report_of(heir).await {
                Some(report) if report.phase == Phase::Closed => return,
                Some(report) if has_taken_all(&report) => {
                    drop(heir.server().close_handover(closing).await)
                }
                _ => {}
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    /// Closes the handover once every honest log is taken. Then the cheat steals all the former
    /// keys, forges certificates for its rival spends, and offers them to the heirs.
    pub(super) async fn close(mut self, world: &World) -> Result<Vec<Attempt>> {
        let (liars, heirs) = world.liars_and_honest(self.era());
        let closed = join_all(
            heirs
                .iter()
                .chain(&liars)
                .map(|heir| self.close_at(world, heir)),
        );
        if timeout(PATIENCE, closed).await.is_err() {
            let mut states = Vec::new();
            for heir in heirs.iter().chain(&liars) {
                states.push((
                    heir.seat(),
                    report_of(heir)
                        .await
                        .map(|report| (report.phase, report.old_logs)),
                ));
            }
            return Err(internal(format!(
                "liveness: a handover does not close: {states:?}"
            )));
        }

        let mut stolen = world.net.all_members();
        stolen.retain(|member| member.era() == self.former);
        for variant in self
            .attempts
            .iter_mut()
            .flat_map(|attempt| &mut attempt.variants)
        {
            let receipt_of = |member: &Arc<Member>| {
                Ok((
                    member.seat(),
                    member.sign_anything(&variant.submission)?.receipt,
                ))
            };
            let forged = Certificate(stolen.iter().map(receipt_of).collect::<Result<_>>()?);
            for heir in &heirs {
                variant.send_to(heir, Some(forged.clone())).await;
            }
        }
        world.net.network().update(self.file.text())?;
        Ok(self.attempts)
    }
}
