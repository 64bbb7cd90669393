//! A user who spends coins twice, with the liars' help. Its coins lie outside the supply.

use std::collections::BTreeMap;
use std::time::Duration;

use paxpay_localnet::Factory;
use paxpay_protocol::live::{Answer, Draft, Shape, Submission, Version};
use paxpay_rpc::live::Link;
use paxpay_sdk::Result;
use tokio::time::{sleep, timeout};

use super::world::World;
use crate::internal;

/// One of several spends of the same coins, with every answer that it has got.
pub(super) struct Variant {
    pub(super) draft: Draft,
    pub(super) submission: Submission,
    pub(super) answers: BTreeMap<usize, Answer>,
}

pub(super) struct Attempt {
    /// What the coins are worth.
    pub(super) value: u64,
    pub(super) variants: Vec<Variant>,
}

/// Makes two rivals or, for a split view, one per honest validator, each with another payment left
/// out.
async fn attempt(world: &World, split_view: bool) -> Result<Attempt> {
    let (members, file) = (world.net.members(), world.net.network().file());
    let honest: Vec<_> = (0..members.len())
        .filter(|member| !world.liars.contains(member))
        .collect();
    let policy = members[honest[0]].server().policy_page(0).await;
    let policy = policy.map_err(internal)?.verify(file)?;
    let mut relations = vec![Version::FIRST, Version::SECOND];
    relations.retain(|relation| policy.header.terms.admits(*relation));
    let mut factory = Factory::new(file, Version::SECOND);
    factory.policy = policy;
    let mut plan = factory.plan(if split_view {
        Shape::Wide
    } else {
        Shape::Standard
    });
    plan.payments
        .iter_mut()
        .for_each(|payment| payment.amount = 10);
    plan.payments.truncate(honest.len());
    let mut variants = Vec::new();
    for number in 0..if split_view { plan.payments.len() } else { 2 } {
        // While the policy admits both relations, the rivals take them in turn.
        let mut plan = plan.clone();
        plan.relation = relations[number % relations.len()];
        plan.payments[if split_view { number } else { 0 }].amount =
            if split_view { 0 } else { 10 + number as u64 };
        let (draft, submission) = factory.submission(&plan)?;
        let answers = world
            .liars
            .iter()
            .map(|liar| Ok((*liar, members[*liar].sign_anything(&submission)?)))
            .collect::<Result<_>>()?;
        variants.push(Variant {
            draft,
            submission,
            answers,
        });
    }
    for round in 0..2 {
        for (place, member) in honest.iter().enumerate() {
            let number = if split_view {
                place + round
            } else {
                world.pick(0..2)
            } % variants.len();
            let answer = timeout(
                Duration::from_secs(1),
                members[*member].submit(variants[number].submission.clone()),
            )
            .await;
            variants[number]
                .answers
                .extend(answer.into_iter().flatten().map(|answer| (*member, answer)));
        }
        sleep(world.span(0..10_000)).await;
    }
    world.note(if split_view {
        "split view"
    } else {
        "double spend"
    });
    Ok(Attempt {
        value: plan.inputs.iter().map(|input| input.coin.value).sum(),
        variants,
    })
}

pub(super) async fn run(world: &World) -> Result<Vec<Attempt>> {
    sleep(world.span(0..30_000)).await;
    Ok(vec![attempt(world, world.chance(0.2)).await?])
}
