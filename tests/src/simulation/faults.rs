//! The faults of a simulation: validators that lie, crash or lose their stores, replayed messages,
//! and changes of the policy.

use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::{Bytes, Cursor, LogPage, Phase, Refusal};
use paxpay_rpc::Link;
use paxpay_sdk::{
    Address, ErrorKind, LimitsChange, Month, Network, Redemptions, Regulator, Result,
};
use paxpay_server::CatchUpTiming;
use paxpay_testkit::{Behaviour, Diligence, Disk, Member, internal};
use tokio::time::{sleep, timeout};

use super::losses::{lose_store, may_lose_store};
use super::world::{USERS, World};

const YEAR_SECONDS: i64 = 365 * 24 * 3600;

fn lie(world: &World) -> Behaviour {
    let edits: [fn(Cursor, &mut LogPage); 5] = [
        |_, page| page.entries.clear(),
        |_, page| page.entries.reverse(),
        |_, page| page.entries.extend(page.entries.clone()),
        |_, page| {
            page.entries
                .iter_mut()
                .for_each(|entry| entry.submission.request.body.context.0[0] ^= 1)
        },
        |_, page| {
            (page.entries, page.next.position, page.policy_epoch) = (Vec::new(), u64::MAX, 99)
        },
    ];
    match world.pick(0..19) {
        0 => Behaviour::Down,
        1 => Behaviour::Hang,
        2 => Behaviour::LoseAnswers,
        3 => Behaviour::GarbageShares,
        4 => Behaviour::TaggingKey,
        5 => Behaviour::Refuse(Refusal::Locked {
            holder: Bytes([1; 32]),
        }),
        6 => Behaviour::Refuse(Refusal::PolicyReplaced { epoch: 99 }),
        7 | 8 => Behaviour::SignAnything,
        9 => Behaviour::AlterContents,
        10 => Behaviour::WithholdContents,
        11 => Behaviour::Squat,
        12 => Behaviour::GrantAll,
        13 => Behaviour::FindNothing,
        14 => Behaviour::CryRollback,
        15 => Behaviour::ForgeCertificates,
        _ => Behaviour::EditLog(Arc::new(edits[world.pick(0..edits.len())])),
    }
}

/// What ends one run of a validator.
enum Mishap {
    Crash,
    LostStore,
}

/// Varies the validator's faults over time, and returns when it is to crash or lose its store. Now
/// and then a snapshot of the store is put into `copy`, for a later rollback.
async fn live(world: &World, member: &Member, copy: &mut Option<Disk>) -> Result<Mishap> {
    loop {
        let is_doomed = world.seen.lock().doomed == Some(member.seat());
        if world.is_liar(member) {
            if !world.seen.lock().steadfast.contains(&member.seat()) {
                member.behave(lie(world));
            }
            member.shift_clock(YEAR_SECONDS * (world.pick(0..3) as i64 - 1));
        } else if world.is_stormy() && world.chance(0.03) {
            return Ok(Mishap::Crash);
        } else if (is_doomed || world.is_stormy() && world.chance(0.5))
            && may_lose_store(world, member)
        {
            world.seen.lock().doomed.take_if(|_| is_doomed);
            return Ok(Mishap::LostStore);
        } else if world.is_stormy()
            && world.chance(0.05)
            && member.validator().phase() == Ok(Phase::Closed)
        {
            *copy = Some(member.copy_store()?);
        }
        member.fail_writes(world.is_stormy() && world.chance(0.12));
        sleep(world.span(500..8000)).await;
    }
}

/// Runs one validator's duties for the whole simulation, through every crash and loss of its store.
pub(super) async fn run_member(world: Arc<World>, member: Arc<Member>) -> Result<()> {
    let (wire, mut copy) = (world.wire(member.seat().into()), None);
    let diligence = if world.is_liar(&member) {
        Diligence::Unchecked
    } else {
        Diligence::Full
    };
    loop {
        let timing = CatchUpTiming {
            poll: world.span(500..6000),
            ..CatchUpTiming::default()
        };
        let mishap = tokio::select! {
            biased;
            found = member.do_duties(&*wire, timing, diligence) => {
                return Err(internal(format!("a false alarm at validator {}: {}", member.seat() + 1, found?)));
            }
            mishap = live(&world, &member, &mut copy) => mishap?,
        };
        if let Mishap::LostStore = mishap {
            lose_store(&world, &member, &*wire, copy.take()).await?;
            continue;
        }
        world.note("validator crash");
        member.behave(Behaviour::Down);
        sleep(world.span(100..10_000)).await;
        // Opening a store may write its seal, so a disk that still fails has to be mended first.
        if member.restart_awaiting_peers().is_err() {
            member.fail_writes(false);
            member.restart_awaiting_peers()?;
        }
        member.behave(Behaviour::Honest);
    }
}

/// Delivers copies of earlier submissions, to any validator.
pub(super) async fn replay(world: &World) {
    while world.is_stormy() {
        let count = world.seen.lock().submissions.len();
        let copy =
            world.seen.lock().submissions[world.pick(count.saturating_sub(40)..count)].clone();
        let members = world.net.all_members();
        let member = &members[world.pick(0..members.len())];
        drop(timeout(Duration::from_secs(1), member.submit(copy)).await);
        sleep(world.span(100..6000)).await;
    }
}

async fn regulator(world: &Arc<World>) -> Result<Regulator> {
    let network =
        Network::from_text(world.net.network().file().text(), world.settings(USERS)).await?;
    Regulator::open(&network, world.net.folder().join("regulator.key")).await
}

fn other_limits(world: &World) -> Result<LimitsChange> {
    let change = LimitsChange::default();
    let limit = Some(world.pick(5..45).to_string().parse()?);
    Ok(match world.pick(0..8) {
        0 => change.per_period(limit),
        1 => change.transfers(Some(world.pick(1..4) as u32)),
        2 => change
            .intake(Some(world.pick(30..70).to_string().parse()?))
            .redemptions(Redemptions::Exempt),
        _ => change.per_transfer(limit),
    })
}

/// Moves the limits and the period, and sanctions or frees `suspect`.
pub(super) async fn regulate(world: &Arc<World>, suspect: Address) -> Result<()> {
    let regulator = regulator(world).await?;
    let mut month: Month = "2031-01".parse()?;
    sleep(world.span(0..15_000)).await;
    while world.is_stormy() {
        let edited = match world.pick(0..6) {
            0 => regulator.add_sanctions(&[suspect]).await,
            1 => regulator.remove_sanctions(&[suspect]).await,
            2 => {
                world.note("new period");
                month = month.next().unwrap_or(month);
                regulator.set_period(month, world.chance(0.3)).await
            }
            _ => regulator.change_limits(0, other_limits(world)?).await,
        };
        match edited {
            Ok(policy) => world.seen.lock().epoch_in_force = policy.epoch,
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::Unavailable | ErrorKind::PolicyConflict
                ) => {}
            Err(error) => return Err(error),
        }
        sleep(world.span(1000..20_000)).await;
    }
    Ok(())
}

/// Publishes a new policy, so that every payment so far was made under an earlier one.
pub(super) async fn change_policy(world: &Arc<World>) -> Result<()> {
    let change = LimitsChange::default().per_transfer(Some("1".parse()?));
    regulator(world)
        .await?
        .change_limits(1, change)
        .await
        .map(drop)
}

pub(super) async fn lift_sanction(world: &Arc<World>, suspect: Address) -> Result<()> {
    let (regulator, mut last) = (regulator(world).await?, String::new());
    for _ in 0..5 {
        match regulator.remove_sanctions(&[suspect]).await {
            Ok(_) => return Ok(()),
            Err(error) => last = error.to_string(),
        }
    }
    Err(internal(format!(
        "liveness: the regulator cannot edit the policy: {last}"
    )))
}
