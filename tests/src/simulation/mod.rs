//! A seeded simulation of the real wallet, server and validator, on one thread and a virtual clock.
//!
//! A storm of lost and late messages, crashes, failed writes, lost and rolled-back stores, lying validators, double spends,
//! restores, escrows, policy changes, new periods and changes of committee is followed by a calm, in which
//! only the liars go on. Then safety and liveness are checked. At last the liars go silent, one more store is
//! lost, and every user is restored from its phrase.
//!
//! Three seeds in five have a pool in place of an issuer, on a chain with re-orgs and nodes that lag or are down.
//!
//! A seed fixes the order of all events; secrets differ from run to run.

mod chain;
mod cheat;
mod checks;
mod deal;
mod faults;
mod handover;
mod losses;
mod seeds;
mod users;
mod world;

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use paxpay_sdk::Result;
use paxpay_testkit::{Behaviour, Devnet, internal};
use tokio::task::JoinSet;
use tokio::time::sleep;

use chain::Depositor;
use deal::Deal;
use handover::Handover;
use users::User;
use world::{USERS, World};

pub use world::Summary;

const STORM: Duration = Duration::from_secs(60);
/// A pause that is longer than any message is delayed, and than the time for which a failing peer
/// is ignored.
const SETTLING: Duration = Duration::from_secs(70);

/// Runs one simulation with a first committee of `validators`. With an odd seed the committee
/// changes during the storm, and with one in four odd seeds it has also changed once before. An
/// error names the seed and what was violated.
pub fn simulate(seed: u64, validators: usize) -> Result<Summary> {
    let run = move || {
        paxpay_testkit::make_repeatable(seed);
        tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .start_paused(true)
            .build()?
            .block_on(storm_and_calm(seed, validators))
    };
    let outcome = std::thread::spawn(run)
        .join()
        .unwrap_or_else(|_| Err(internal("it panicked")));
    outcome.map_err(|error| {
        internal(format!(
            "seed {seed}, with {validators} validators: {error}"
        ))
    })
}

fn switch_former_off(world: &World) {
    let latest = world.net.network().file().era();
    for member in world
        .net
        .all_members()
        .iter()
        .filter(|member| member.era() != latest)
    {
        world.seen.lock().steadfast.push(member.seat());
        member.behave(Behaviour::Down);
    }
}

async fn storm_and_calm(seed: u64, validators: usize) -> Result<Summary> {
    let is_pooled = seed % 5 < 3;
    let builder = if is_pooled {
        Devnet::builder().pooled()
    } else {
        Devnet::builder()
    };
    let net = builder
        .blueprint(|blueprint| blueprint.validators = validators)
        // The cheat spends under relation 1 and the newest, until the regulator shuts relation 1
        // out.
        .with_first_relation()
        .simulated_proofs()
        .without_catch_up()
        .start()
        .await?;
    let world = Arc::new(World::new(net, seed));
    let mut users = Vec::new();
    for number in 0..USERS {
        users.push(User::join(&world, number).await?);
    }
    let addresses: Vec<_> = users.iter().map(|user| user.wallet.address()).collect();
    users
        .iter_mut()
        .for_each(|user| user.plan(&world, &addresses));

    let mut deal = None;
    if world.chance(0.4) {
        deal = Some(Deal::new(&world).await?);
    }

    let mut depositor = None;
    if is_pooled {
        depositor = Some(Depositor::join(&world).await?);
    }

    let (mut lives, mut attempts, mut era) =
        (JoinSet::new(), Vec::new(), world.net.network().file().era());
    world.set_stormy(true);
    for member in world.net.members() {
        lives.spawn(faults::run_member(world.clone(), member.clone()));
    }
    if is_pooled {
        lives.spawn(chain::run_nodes(world.clone()));
        lives.spawn(chain::run_relayer(world.clone()));
    }
    if seed % 8 == 7 {
        let mut earlier = Handover::appoint(&world, era, &mut lives)?;
        earlier.hand_over(&world).await?;
        era = earlier.era();
        attempts = earlier.close(&world).await?;
    }
    let handover = (seed % 2 == 1).then(|| Handover::appoint(&world, era, &mut lives));
    let mut handover = handover.transpose()?;

    let handing_over = join_all(handover.iter_mut().map(async |handover| {
        sleep(world.span(0..50_000)).await;
        handover.hand_over(&world).await
    }));
    let calm = async {
        sleep(STORM).await;
        world.set_stormy(false);
    };
    let paying = join_all(users.iter_mut().map(|user| user.weather(&world)));
    let dealing = join_all(deal.iter_mut().map(|deal| deal.weather(&world)));
    let depositing = join_all(
        depositor
            .iter_mut()
            .map(|depositor| depositor.weather(&world)),
    );
    let (weathered, dealt, deposited, handed_over, cheated, regulated, (), ()) = futures::join!(
        paying,
        dealing,
        depositing,
        handing_over,
        cheat::run(&world, era),
        faults::regulate(&world, addresses[0]),
        faults::replay(&world),
        calm
    );
    weathered
        .into_iter()
        .chain(dealt)
        .chain(deposited)
        .chain(handed_over)
        .collect::<Result<()>>()
        .and(regulated)?;
    attempts.extend(cheated?);

    sleep(SETTLING).await;
    if let Some(handover) = handover {
        let everyone = || {
            users
                .iter()
                .chain(deal.iter().flat_map(Deal::parties))
                .chain(depositor.iter().map(|depositor| &depositor.user))
        };
        // Operators leave a handover open until wallets have had time to post their certificates.
        for user in everyone() {
            users::tolerated(user.wallet.sync().await)?;
        }
        sleep(SETTLING).await;
        attempts.extend(handover.close(&world).await?);
        switch_former_off(&world);
        for user in everyone() {
            user.wallet
                .update_network(world.net.network().file().text())
                .await?;
        }
    }
    faults::lift_sanction(&world, addresses[0]).await?;
    for _ in 0..USERS {
        for user in &mut users {
            user.finish(&world).await?;
        }
    }
    if let Some(deal) = &mut deal {
        deal.finish(&world).await?;
    }
    let mut deposited = 0;
    if let Some(depositor) = &depositor {
        deposited = depositor.finish(&world).await?;
    }
    // A certificate that was lost in the storm is posted again only when its payer is next online.
    for user in &users {
        user.wallet.sync().await?;
    }
    sleep(SETTLING).await;
    expect_alive(&mut lives)?;
    checks::all(&world, &users, deal.as_ref(), &attempts, deposited).await?;

    for liar in world.liars_and_honest(world.net.network().file().era()).0 {
        world.seen.lock().steadfast.push(liar.seat());
        liar.behave(Behaviour::Down);
    }
    faults::change_policy(&world).await?;
    let rebuilt = losses::lose_one_more(&world).await;
    expect_alive(&mut lives).and(rebuilt)?;
    checks::restores_find_all(&world, &users).await?;
    Ok(world.summary())
}

/// Fails if the task of a validator or of the chain has ended. Such a task ends only with an error, such as a store that
/// cannot be opened again.
fn expect_alive(lives: &mut JoinSet<Result<()>>) -> Result<()> {
    lives
        .try_join_next()
        .map_or(Ok(()), |ended| ended.map_err(internal)?)
}
