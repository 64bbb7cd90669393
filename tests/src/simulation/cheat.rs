//! A user who tries to spend coins twice, with the help of the lying validators. The cheat's coins
//! were never minted, so they are not part of the supply.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::{Answer, Certificate, Draft, Era, SecondTerms, Shape, Submission, Version};
use paxpay_rpc::Link;
use paxpay_sdk::Result;
use paxpay_testkit::{Factory, Member, internal};
use tokio::time::{sleep, timeout};

use super::world::World;

/// One of several spends of the same coins, with every answer that it has got.
pub(super) struct Variant {
    pub(super) draft: Draft,
    pub(super) submission: Submission,
    /// The validators' answers, keyed by seat.
    pub(super) answers: BTreeMap<u16, Answer>,
}

impl Variant {
    /// Sends this spend to an honest member, with a certificate if one is given, and keeps any
    /// answer.
    pub(super) async fn send_to(&mut self, member: &Member, certificate: Option<Certificate>) {
        let submission = Submission {
            certificate,
            ..self.submission.clone()
        };
        if let Ok(Ok(answer)) = timeout(Duration::from_secs(1), member.submit(submission)).await {
            self.answers.insert(member.seat(), answer);
        }
    }
}

/// One try at cheating: several requests that spend the same coins.
pub(super) struct Attempt {
    /// What the coins are worth.
    pub(super) value: u64,
    pub(super) variants: Vec<Variant>,
}

#[derive(Clone, Copy, PartialEq)]
enum Trick {
    /// Two transfers of the same coins.
    DoubleSpend,
    /// One transfer per honest validator, each with another payment left out.
    SplitView,
    /// Both parties claim one escrow coin.
    DoubleClaim,
}

/// Returns the value of some new coins, and rival requests that spend them. While the policy admits
/// several relations, the transfers take them in turn.
fn rivals(
    factory: &Factory,
    trick: Trick,
    honest: usize,
) -> Result<(u64, Vec<(Draft, Submission)>)> {
    if trick == Trick::DoubleClaim {
        return Ok((1000, factory.rival_claims(1000)?));
    }
    let mut relations = vec![Version::FIRST, Version::NEWEST];
    relations.retain(|relation| factory.policy.header.terms.admits(*relation));
    // Not even a cheat can prove a transfer that takes in more than the cap, as a wide one may.
    let cap = SecondTerms::or_unset(&factory.policy.header.terms).limits[0].intake;
    let is_split =
        trick == Trick::SplitView && factory.plan(Shape::Wide).usage().intake <= cap.into();
    let mut plan = factory.plan(if is_split {
        Shape::Wide
    } else {
        Shape::Standard
    });
    plan.payments
        .iter_mut()
        .for_each(|payment| payment.amount = 10);
    plan.payments.truncate(honest);

    let mut rivals = Vec::new();
    for number in 0..if is_split { plan.payments.len() } else { 2 } {
        let mut plan = plan.clone();
        plan.relation = relations[number % relations.len()];
        if is_split {
            plan.payments[number].amount = 0;
        } else {
            plan.payments[0].amount += number as u64;
        }
        rivals.push(factory.submission(&plan)?);
    }
    Ok((
        plan.inputs.iter().map(|input| input.coin.value).sum(),
        rivals,
    ))
}

/// Makes rival requests under the policy of an honest member of `era`, and has every liar sign them
/// all.
async fn prepare(world: &World, trick: Trick, era: Era) -> Result<Attempt> {
    let (file, (_, honest)) = (world.net.network().file(), world.liars_and_honest(era));
    let ask = async || honest[0].server().policy_page(0).await;
    let mut policy = ask().await;
    // A member of a new committee that has just restarted answers only once it has read its store.
    for _ in 0..60 {
        if policy.is_err() {
            sleep(Duration::from_secs(1)).await;
            policy = ask().await;
        }
    }
    let mut factory = Factory::newest(file);
    factory.policy = policy.map_err(internal)?.verify(file)?;

    let ((value, rivals), mut variants) = (rivals(&factory, trick, honest.len())?, Vec::new());
    let mut liars = world.net.all_members();
    liars.retain(|member| world.is_liar(member));
    for (draft, submission) in rivals {
        let of_liar = |liar: &Arc<Member>| Ok((liar.seat(), liar.sign_anything(&submission)?));
        let answers = liars.iter().map(of_liar).collect::<Result<_>>()?;
        variants.push(Variant {
            draft,
            submission,
            answers,
        });
    }
    Ok(Attempt { value, variants })
}

/// Two spends of the same coins, which no honest validator has seen.
pub(super) async fn two_spends(world: &World, era: Era) -> Result<Attempt> {
    prepare(world, Trick::DoubleSpend, era).await
}

async fn attempt(world: &World, trick: Trick, era: Era) -> Result<Attempt> {
    let Attempt {
        value,
        mut variants,
    } = prepare(world, trick, era).await?;
    let (_, honest) = world.liars_and_honest(era);
    for round in 0..2 {
        for (place, member) in honest.iter().enumerate() {
            let number = match trick {
                Trick::SplitView => (place + round) % variants.len(),
                _ => world.pick(0..2),
            };
            variants[number].send_to(member, None).await;
        }
        sleep(world.span(0..10_000)).await;
    }
    world.note(match trick {
        Trick::DoubleSpend => "double spend",
        Trick::SplitView => "split view",
        Trick::DoubleClaim => "double claim",
    });
    Ok(Attempt { value, variants })
}

/// Tries one trick on the committee of `era`, which must have taken over.
pub(super) async fn run(world: &World, era: Era) -> Result<Vec<Attempt>> {
    sleep(world.span(0..30_000)).await;
    let trick = match world.pick(0..10) {
        0..2 => Trick::SplitView,
        2..5 => Trick::DoubleClaim,
        _ => Trick::DoubleSpend,
    };
    Ok(vec![attempt(world, trick, era).await?])
}
