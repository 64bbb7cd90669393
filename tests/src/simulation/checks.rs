//! What must hold at the end of every run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use paxpay_blindsig::BlindSignature;
use paxpay_protocol::{
    Action, Answer, Era, LogEntry, NewCoin, Opening, Period, SecondTerms, Version,
};
use paxpay_sdk::{Date, Direction, Id, PaymentRequest, Result, Status, Wallet};
use paxpay_testkit::internal;

use super::chain::pool_equals;
use super::cheat::Attempt;
use super::deal::Deal;
use super::losses::log_of;
use super::users::{FUNDS, Order, User};
use super::world::World;

/// For each request, what each honest validator has logged of it, by seat.
type Logs = HashMap<Id, BTreeMap<u16, LogEntry>>;

fn ensure(condition: bool, violation: impl ToString) -> Result<()> {
    condition.then_some(()).ok_or_else(|| internal(violation))
}

/// The entries that honest validators have ever signed, and the requests that hold locks in the latest era.
fn honest_logs(world: &World) -> Result<(Logs, HashSet<Id>)> {
    let (mut logs, mut locking, file) = (Logs::new(), HashSet::new(), world.net.network().file());
    let id_of = |entry: &LogEntry| entry.submission.request.body.id(file.id());
    let mut entries = world.seen.lock().lost_entries.clone();
    for member in world
        .net
        .all_members()
        .iter()
        .filter(|member| !world.is_liar(member))
    {
        let log = log_of(&member.validator())?;
        locking.extend(log.iter().filter(|_| member.era() == file.era()).map(id_of));
        entries.extend(log.into_iter().map(|entry| (member.seat(), entry)));
    }
    for (seat, entry) in entries {
        if entry.answer == Answer::UNSIGNED {
            world.note("unsigned entry");
        } else {
            logs.entry(id_of(&entry))
                .or_default()
                .entry(seat)
                .or_insert(entry);
        }
    }
    Ok((logs, locking))
}

/// The requests that have a certificate of some era, or would with the liars' receipts. No two may
/// share a lock.
fn final_requests(world: &World, logs: &Logs) -> Result<HashSet<Id>> {
    let (mut locks, mut ids) = (HashSet::new(), HashSet::new());
    let is_final = |entries: &BTreeMap<u16, LogEntry>| {
        let has_quorum = |era: &Era| {
            era.count_in(entries) + world.liars_and_honest(*era).0.len() >= era.quorum()
        };
        world.net.network().file().eras().iter().any(has_quorum)
    };
    for (id, entries) in logs.iter().filter(|(_, entries)| is_final(entries)) {
        let keys = entries
            .values()
            .take(1)
            .flat_map(|entry| entry.submission.request.body.action.lock_keys());
        ensure(
            keys.into_iter().all(|key| locks.insert(key)),
            "safety: two final requests spend one coin",
        )?;
        ids.insert(*id);
    }
    Ok(ids)
}

/// Checks that the cheat gains nothing by pooling the shares for equal coins across all of its
/// rival requests.
fn cheat_gains_nothing(world: &World, logs: &Logs, attempt: &Attempt) -> Result<()> {
    let file = world.net.network().file();
    let mut coins = HashMap::<_, (u64, &Opening, BTreeMap<_, _>)>::new();
    let members = world.net.all_members();
    for variant in &attempt.variants {
        let logged = logs.get(&variant.draft.id).cloned().unwrap_or_default();
        let is_durable =
            |seat: &u16| world.is_liar(&members[usize::from(*seat)]) || logged.contains_key(seat);
        ensure(
            variant.answers.keys().all(is_durable),
            "safety: a validator answered for a request that it has not logged",
        )?;
        for (output, (coin, opening)) in variant
            .draft
            .coins
            .iter()
            .zip(&variant.draft.openings)
            .enumerate()
        {
            let NewCoin::Money(coin) = coin else { continue };
            let shares = &mut coins
                .entry(coin.digest())
                .or_insert((coin.value, opening, BTreeMap::new()))
                .2;
            for (member, answer) in variant
                .answers
                .iter()
                .chain(logged.iter().map(|(member, entry)| (member, &entry.answer)))
            {
                shares.entry(*member).or_insert(
                    BlindSignature::from_bytes(&answer.shares[output].0).map_err(internal)?,
                );
            }
        }
    }
    let is_signed_in = |era: &Era, opening: &Opening, shares: &BTreeMap<u16, BlindSignature>| {
        let by_place =
            |(seat, share): (&u16, &BlindSignature)| Some((era.place_of(*seat)?, *share));
        let blind =
            BlindSignature::aggregate(&shares.iter().filter_map(by_place).collect::<Vec<_>>());
        let unblind = |blind: BlindSignature| {
            blind.unblind(
                file.committee(),
                &opening.base,
                &opening.blinding,
                &mut rand::thread_rng(),
            )
        };
        blind.is_ok_and(|blind| file.committee().verify(&opening.message, &unblind(blind)))
    };
    let gained: u64 = coins
        .into_values()
        .filter(|(value, opening, shares)| {
            *value > 0
                && file
                    .eras()
                    .iter()
                    .any(|era| is_signed_in(era, opening, shares))
        })
        .map(|(value, ..)| value)
        .sum();
    ensure(
        gained <= attempt.value,
        format!("safety: coins worth {} became {gained}", attempt.value),
    )
}

/// Whether a confirmed order kept to the policy. That is so if it was waived, or accepted under a
/// policy that allows it and is no older than the one in force when it was first sent. The only
/// address that is ever sanctioned is the first user's.
fn complied(
    world: &World,
    logs: &Logs,
    users: &[User],
    sender: usize,
    order: &Order,
    id: &Id,
) -> bool {
    let (floor, suspect) = (
        world
            .seen
            .lock()
            .epoch_when_sent
            .get(id)
            .copied()
            .unwrap_or(0),
        users[0].wallet.address(),
    );
    let policies = logs
        .get(id)
        .into_iter()
        .flat_map(BTreeMap::values)
        .filter_map(|entry| entry.submission.request.policy);
    policies.map(|header| header.terms).any(|terms| {
        let second = SecondTerms::or_unset(&terms).limits[0];
        let is_exempt = order.to.is_none() && second.exempts_redemptions;
        let limit = terms.limits[0].per_transfer.min(second.sending);
        let is_barred = terms.entries > 0 && (sender == 0 || order.to == Some(suspect));
        terms.waiver_for == Some(*id)
            || (terms.epoch >= floor
                && !is_barred
                && (is_exempt || 100 * order.units as u64 <= limit))
    })
}

/// Checks that no transfer of relation 1 was signed under a policy that has a period or its limits.
fn relations_were_admitted(world: &World, logs: &Logs) -> Result<()> {
    for entries in logs.values() {
        for entry in entries.values() {
            let request = &entry.submission.request;
            let second = request.policy.and_then(|header| header.terms.second);
            ensure(
                request.body.relation != Version::FIRST
                    || !second.is_some_and(|terms| terms.sets_a_term()),
                "safety: relation 1 was signed under terms that it cannot enforce",
            )?;
        }
        let request = entries
            .values()
            .next()
            .map(|entry| &entry.submission.request);
        if let Some(request) =
            request.filter(|request| matches!(request.body.action, Action::Transfer(_)))
        {
            let periods = request
                .policy
                .map(|header| SecondTerms::or_unset(&header.terms).periods);
            world.note(
                match (request.body.relation, periods.unwrap_or_default().current) {
                    (Version::FIRST, _) => "transfer of relation 1",
                    (_, Period::NONE) => "transfer of the newest relation",
                    _ => "transfer in a period",
                },
            );
        }
    }
    Ok(())
}

/// Plays the confirmed orders in some sequence that overdraws nobody, and returns the balances.
fn serialise(users: &[User]) -> Result<Vec<usize>> {
    let mut balances = vec![FUNDS; users.len()];
    let confirmed = |(sender, user): (usize, &'_ User)| {
        user.orders
            .iter()
            .filter(|order| order.confirmed.is_some())
            .map(|order| (sender, order.to, order.units))
            .collect::<Vec<_>>()
    };
    let orders: Vec<_> = users.iter().enumerate().flat_map(confirmed).collect();
    let payee = |to| {
        users
            .iter()
            .position(|user| Some(user.wallet.address()) == to)
    };
    let orders: Vec<_> = orders
        .into_iter()
        .map(|(sender, to, units)| (sender, payee(to), units))
        .collect();
    ensure(
        play(&mut balances, &orders),
        "safety: the confirmed payments have no legal order",
    )
    .map(|()| balances)
}

fn play(balances: &mut Vec<usize>, orders: &[(usize, Option<usize>, usize)]) -> bool {
    orders.is_empty()
        || orders
            .iter()
            .enumerate()
            .any(|(next, (sender, payee, units))| {
                let Some(left) = balances[*sender].checked_sub(*units) else {
                    return false;
                };
                let mut after = balances.clone();
                after[*sender] = left;
                payee.iter().for_each(|payee| after[*payee] += units);
                play(&mut after, &[&orders[..next], &orders[next + 1..]].concat()) && {
                    *balances = after;
                    true
                }
            })
}

/// Checks that each direct request to this user finds the payment that was confirmed for it, and no
/// other.
async fn lookups_agree(world: &World, payee: &User, users: &[User]) -> Result<()> {
    for order in users.iter().flat_map(|payer| &payer.orders) {
        let is_due = |request: &PaymentRequest| {
            request.is_direct() && request.address == payee.wallet.address()
        };
        if let Some(request) = order.request()?.filter(is_due) {
            let found = payee.wallet.look_up(&request).await?;
            ensure(
                found.iter().map(|payment| payment.id).eq(order.confirmed),
                format!("the lookup for {} finds {found:?}", order.key),
            )?;
            world.note("lookup");
        }
    }
    Ok(())
}

/// Checks that no liar's clock has moved a payment out of the days of the run.
fn times_are_true(user: &User) -> Result<()> {
    for entry in user.wallet.history()? {
        let day: Date = entry.time.get(..10).unwrap_or_default().parse()?;
        ensure(
            (user.created..=Date::today()).contains(&day),
            format!("a payment is dated {day}"),
        )?;
    }
    Ok(())
}

/// Checks that a restore from each user's phrase finds every payment that the user's wallet knows
/// as confirmed.
pub(super) async fn restores_find_all(world: &Arc<World>, users: &[User]) -> Result<()> {
    let confirmed = |wallet: &Wallet| {
        let history = wallet
            .history()?
            .into_iter()
            .filter(|entry| entry.status == Status::Confirmed);
        let ids: HashSet<_> = history.map(|entry| entry.id).collect();
        Ok::<_, paxpay_sdk::Error>((wallet.balance()?.available, ids))
    };
    for (number, user) in users.iter().enumerate() {
        let known = confirmed(&user.wallet)?;
        let found = confirmed(&user.restored_so_far(world).await?)?;
        ensure(
            known.0 == found.0 && known.1.is_subset(&found.1),
            format!(
                "a restore of user {number} finds {} of {}, in {} of {} payments",
                found.0,
                known.0,
                found.1.len(),
                known.1.len()
            ),
        )?;
    }
    Ok(())
}

pub(super) async fn all(
    world: &Arc<World>,
    users: &[User],
    deal: Option<&Deal>,
    attempts: &[Attempt],
    deposited: usize,
) -> Result<()> {
    let (logs, locking) = honest_logs(world)?;
    let certified = final_requests(world, &logs)?;
    relations_were_admitted(world, &logs)?;
    attempts
        .iter()
        .try_for_each(|attempt| cheat_gains_nothing(world, &logs, attempt))?;

    let balances = serialise(users)?;
    for (number, (user, expected)) in users.iter().zip(&balances).enumerate() {
        ensure(
            !user
                .dropped
                .iter()
                .any(|id| locking.contains(id) || certified.contains(id)),
            "safety: a transfer that was reported as dropped holds locks",
        )?;
        for (order, id) in user
            .orders
            .iter()
            .filter_map(|order| Some((order, order.confirmed?)))
        {
            ensure(
                certified.contains(&id),
                format!("safety: {} is confirmed without a quorum", order.key),
            )?;
            ensure(
                complied(world, &logs, users, number, order, &id),
                format!("safety: {} broke the policy in force", order.key),
            )?;
        }
        lookups_agree(world, user, users).await?;
        user.wallet.sync().await?;
        times_are_true(user)?;
        let available = user.wallet.balance()?.available;
        ensure(
            available == expected.to_string().parse()?,
            format!("user {number} has {available} instead of {expected}"),
        )?;
        let received = user.wallet.history()?.into_iter().filter(|entry| {
            entry.direction == Direction::Received && entry.memo.starts_with("order")
        });
        let due = users
            .iter()
            .flat_map(|payer| &payer.orders)
            .filter(|order| order.to == Some(user.wallet.address()));
        let (mut received, mut due): (Vec<_>, Vec<_>) = (
            received.map(|entry| entry.id).collect(),
            due.filter_map(|order| order.confirmed).collect(),
        );
        received.sort();
        due.sort();
        ensure(
            received == due,
            format!("liveness: user {number} has not received exactly what was confirmed"),
        )?;
    }
    let mut held = balances.iter().sum::<usize>();
    if let Some(deal) = deal {
        deal.check(world).await?;
        held += 2 * FUNDS;
    }
    if world.net.chain().is_ok() {
        let withdrawn = FUNDS * users.len() - balances.iter().sum::<usize>();
        return pool_equals(world, (held + deposited).to_string().parse()?, withdrawn).await;
    }
    let supply = world.net.issuer().supply().await?.supply;
    ensure(
        supply == held.to_string().parse()?,
        format!("safety: the supply is {supply}, and the balances are {balances:?}"),
    )
}
