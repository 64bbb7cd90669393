//! Validators that lose their stores or are rolled back, and are then recovered as the manual says.
//!
//! A recovered validator counts as faulty for what it signed and no honest peer has read, and the
//! liars already use up the faults that a committee tolerates. So a store is lost only once every
//! honest peer has read all of it, and only one store at a time.

use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::{Completeness, Cursor, LogEntry, Phase};
use paxpay_sdk::{Result, Transport};
use paxpay_server::CatchUpTiming;
use paxpay_testkit::{Behaviour, Diligence, Disk, Member, internal};
use paxpay_validator::{StoreError, Validator};
use tokio::time::{sleep, timeout};

use super::world::World;

/// How long a recovery may take. This is far longer than the storm, and than the time for which a
/// failing validator is ignored.
const PATIENCE: Duration = Duration::from_secs(900);

/// Every entry of a validator's log.
pub(super) fn log_of(validator: &Validator) -> Result<Vec<LogEntry>> {
    let (mut entries, mut cursor, mut more) = (Vec::new(), Cursor::default(), true);
    while more {
        let page = validator.log_page(cursor).map_err(internal)?;
        (cursor, more) = (page.next, page.more);
        entries.extend(page.entries);
    }
    Ok(entries)
}

fn is_at_rest(validator: &Validator) -> Result<bool, StoreError> {
    Ok(validator.completeness()? == Completeness::Whole
        && validator.phase()? == Phase::Closed
        && !validator.is_succeeded())
}

/// Whether the member's store can be lost now without exceeding the faults that its committee
/// tolerates.
pub(super) fn may_lose_store(world: &World, member: &Member) -> bool {
    let (own, seat) = (member.validator(), member.seat());
    let has_read_all = |peer: &Arc<Member>| {
        let (peer, extent) = (peer.validator(), own.head()?.extent);
        let has_read = peer.peer_cursor(seat)? == own.log_end()?
            && peer
                .peer_head(seat)?
                .is_some_and(|head| head.extent == extent)
            && peer.held_policy()?.terms.epoch >= extent.policy_epoch;
        Ok::<_, StoreError>(is_at_rest(&peer)? && (peer.index() == seat || has_read))
    };
    let (_, honest) = world.liars_and_honest(member.era());
    !world.seen.lock().is_recovering && honest.iter().all(|peer| has_read_all(peer) == Ok(true))
}

/// Starts the member on an outdated copy of its store, and returns `true` once the member has
/// noticed the rollback and stopped. If the copy has lost nothing, this returns `false` at once.
async fn roll_back(member: &Member, wire: &dyn Transport, copy: Disk) -> Result<bool> {
    let extent_of = |member: &Member| {
        Ok::<_, paxpay_sdk::Error>(member.validator().head().map_err(internal)?.extent)
    };
    let latest = extent_of(member)?;
    member.replace_store(copy);
    member.restart_awaiting_peers()?;
    let outdated = extent_of(member)?;
    if outdated == latest {
        return Ok(false);
    }
    member.behave(Behaviour::Honest);
    member
        .do_duties(wire, CatchUpTiming::default(), Diligence::Full)
        .await?;
    member.behave(Behaviour::Down);
    if member.validator().log_end().map_err(internal)?.position != outdated.length {
        return Err(internal(
            "safety: a validator has signed from a store that was rolled back",
        ));
    }
    Ok(true)
}

/// Wipes the member's store, or rolls it back to `copy`, and recovers it.
pub(super) async fn lose_store(
    world: &World,
    member: &Member,
    wire: &dyn Transport,
    copy: Option<Disk>,
) -> Result<()> {
    let lost = log_of(&member.validator())?
        .into_iter()
        .map(|entry| (member.seat(), entry));
    world.seen.lock().lost_entries.extend(lost);
    world.seen.lock().is_recovering = true;
    member.behave(Behaviour::Down);
    let mend = async {
        match copy {
            Some(copy) => match roll_back(member, wire, copy).await? {
                true => world.note("rollback"),
                false => return Ok(()),
            },
            None => {
                member.replace_store(Disk::default());
                world.note("lost store");
            }
        }
        let (_, honest) = world.liars_and_honest(member.era());
        let honest: Vec<_> = honest.iter().map(|peer| peer.seat()).collect();
        member.recover_from(wire, &honest).await
    };
    let unmended = |_| internal("liveness: a rollback is not found, or a recovery does not end");
    timeout(PATIENCE, mend).await.map_err(unmended)??;
    world.seen.lock().is_recovering = false;
    member.behave(Behaviour::Honest);
    Ok(())
}

/// Has an honest member of the latest committee lose its store, and returns once its log is rebuilt.
pub(super) async fn lose_one_more(world: &World) -> Result<()> {
    let (_, honest) = world.liars_and_honest(world.net.network().file().era());
    let member = &honest[world.pick(0..honest.len())];
    world.seen.lock().doomed = Some(member.seat());
    let is_over = || {
        let is_pending = {
            let seen = world.seen.lock();
            seen.doomed.is_some() || seen.is_recovering
        };
        !is_pending && is_at_rest(&member.validator()) == Ok(true)
    };
    let wait = async {
        while !is_over() {
            sleep(Duration::from_secs(1)).await;
        }
    };
    timeout(PATIENCE, wait)
        .await
        .map_err(|_| internal("liveness: a lost log is not rebuilt"))
}
