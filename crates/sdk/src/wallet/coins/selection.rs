//! Chooses which coins to spend. Nothing here touches the vault or the network, so a dry run can
//! play all of a payment's transfers through.
//!
//! Under an intake cap the choice is narrower: change is free to spend, but a coin that was
//! received as a payment counts against the cap when it is spent.

use std::collections::VecDeque;

use paxpay_protocol::{Shape, Usage};

use super::index::IndexedCoin;

/// One transfer on the way to a payment. Coins are given by their places in the wallet's list.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub(crate) shape: Shape,
    pub(crate) coins: Vec<usize>,
    /// False for a merge, which pays nothing and so uses up no limit.
    pub(crate) pays: bool,
}

fn smallest_shape(coins: usize, payments: usize) -> Shape {
    if coins <= Shape::Standard.inputs() && payments <= Shape::Standard.recipients() {
        Shape::Standard
    } else {
        Shape::Wide
    }
}

fn largest_first(values: &[u64]) -> Vec<usize> {
    let mut order: Vec<_> = (0..values.len()).collect();
    order.sort_by_key(|coin| std::cmp::Reverse(values[*coin]));
    order
}

/// A wide proof and a sweep each cost about three standard ones, so fewer coins than this are merged
/// in pairs.
const FEWEST_FOR_A_LARGE_MERGE: usize = 4;

/// Merges as many of `coins` as is worthwhile. `widest` is the shape with the most input slots.
fn merge(coins: &[usize], widest: Shape) -> Step {
    let shape = if coins.len() >= FEWEST_FOR_A_LARGE_MERGE {
        widest
    } else {
        Shape::Standard
    };
    Step {
        shape,
        coins: coins.iter().copied().take(shape.inputs()).collect(),
        pays: false,
    }
}

/// Up to `count` coins that are worth `amount`. The largest of them is as small as it can be, then
/// the next largest, and so on.
fn smallest_that_suffice(
    values: &[u64],
    ascending: &[usize],
    amount: u64,
    count: usize,
) -> Option<Vec<usize>> {
    if amount == 0 {
        return Some(Vec::new());
    }
    let suffices_as_largest = |place: &usize| {
        let with_next_smaller = ascending[..=*place].iter().rev().take(count);
        with_next_smaller
            .map(|coin| u128::from(values[*coin]))
            .sum::<u128>()
            >= u128::from(amount)
    };
    let place = (0..ascending.len()).find(suffices_as_largest)?;
    let (coin, smaller) = (ascending[place], &ascending[..place]);
    let others = smallest_that_suffice(
        values,
        smaller,
        amount.saturating_sub(values[coin]),
        count - 1,
    )?;
    Some([vec![coin], others].concat())
}

/// The transfer that makes `payments` payments of `amount` in all, or `None` if the coins that fit
/// into it are worth too little.
///
/// It spends the smallest coins that suffice with no further proof. If another copy of the wallet
/// spends at the same moment, the two can lock each other's coins, and the others are then out of
/// harm's way.
pub(crate) fn paying_step(values: &[u64], amount: u64, payments: usize) -> Option<Step> {
    let (order, shape) = (largest_first(values), smallest_shape(0, payments));
    let ascending: Vec<_> = order.into_iter().rev().collect();
    let worth = |coins: &Vec<usize>| {
        coins
            .iter()
            .map(|coin| u128::from(values[*coin]))
            .sum::<u128>()
    };
    let choices = (1..=shape.inputs())
        .filter_map(|count| smallest_that_suffice(values, &ascending, amount, count));
    let mut coins = choices.min_by_key(worth)?;
    // Spare input slots cost nothing, so they are filled with coins that are worth less than the
    // payment, as long as the change still fits into one coin.
    for coin in ascending
        .into_iter()
        .take_while(|coin| values[*coin] < amount)
    {
        let change = worth(&coins) + u128::from(values[coin]) - u128::from(amount);
        if coins.len() == shape.inputs() || change > u128::from(u64::MAX) {
            break;
        }
        if !coins.contains(&coin) {
            coins.push(coin);
        }
    }
    Some(Step {
        shape,
        coins,
        pays: true,
    })
}

/// The next merge towards holding one coin, smallest coins first.
pub(crate) fn next_merge(values: &[u64], widest: Shape) -> Option<Step> {
    let mut sum = Some(0u64);
    let fits = |coin: &usize| {
        sum = sum.and_then(|sum| sum.checked_add(values[*coin]));
        sum.is_some()
    };
    let coins: Vec<_> = largest_first(values)
        .into_iter()
        .rev()
        .take_while(fits)
        .collect();
    (coins.len() > 1).then(|| merge(&coins, widest))
}

/// One transfer of several. Its coins are numbered as a wallet would list them if it kept the spent
/// ones: first those that it began with, and then the change of each earlier transfer in turn.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Played {
    pub(crate) step: Step,
    pub(crate) change: u64,
}

/// A wallet's coins while transfers are played through.
struct Table {
    /// The number and the value of each unspent coin.
    unspent: VecDeque<(usize, u64)>,
    first_change: usize,
    widest: Shape,
    played: Vec<Played>,
}

impl Table {
    /// Plays one transfer, whose coins are given by their positions in `unspent`. The change is put
    /// at the front of `unspent`.
    fn make(&mut self, step: Step, paid: u64) -> Option<()> {
        let spent: Vec<_> = step
            .coins
            .iter()
            .map(|place| self.unspent[*place])
            .collect();
        let mut places = step.coins;
        places.sort_unstable();
        for place in places.into_iter().rev() {
            self.unspent.remove(place);
        }
        let worth: u128 = spent.iter().map(|(_, value)| u128::from(*value)).sum();
        let change = u64::try_from(worth - u128::from(paid)).ok()?;
        if change > 0 {
            self.unspent
                .push_front((self.first_change + self.played.len(), change));
        }
        let coins = spent.into_iter().map(|(number, _)| number).collect();
        self.played.push(Played {
            step: Step { coins, ..step },
            change,
        });
        Some(())
    }

    /// Merges the largest coins, until `slots` coins are worth `amount`.
    fn merge_for(&mut self, amount: u64, slots: usize) -> Option<()> {
        self.unspent
            .make_contiguous()
            .sort_by_key(|(_, value)| std::cmp::Reverse(*value));
        let (mut needed, mut sum) = (0, 0u128);
        while sum < u128::from(amount) {
            sum += u128::from(self.unspent.get(needed)?.1);
            needed += 1;
        }
        // The change of each merge is the largest coin, so the coins stay in order.
        while needed > slots {
            let surplus = needed - slots + 1;
            let largest: Vec<_> = (0..surplus.min(self.widest.inputs())).collect();
            let step = merge(&largest, self.widest);
            needed -= step.coins.len() - 1;
            self.make(step, 0)?;
        }
        Some(())
    }
}

/// Works out every transfer, merges included, that is needed to make these groups of payments. Each
/// group is given as its sum and its count, and is paid by one transfer.
pub(crate) fn play(
    values: Vec<u64>,
    groups: impl Iterator<Item = (u64, usize)>,
    widest: Shape,
) -> Option<Vec<Played>> {
    let mut table = Table {
        widest,
        first_change: values.len(),
        unspent: values.into_iter().enumerate().collect(),
        played: Vec::new(),
    };
    for (amount, payments) in groups {
        table.merge_for(amount, smallest_shape(0, payments).inputs())?;
        let values: Vec<_> = table.unspent.iter().map(|(_, value)| *value).collect();
        table.make(paying_step(&values, amount, payments)?, amount)?;
    }
    Some(table.played)
}

/// How much of the intake cap and of the quota these transfers would use. The transfer that pays
/// gives `redeemed` back to the issuer, which does not count as intake.
pub(crate) fn usage_of(played: &[Played], held: &[IndexedCoin], redeemed: u64) -> Usage {
    let mut usage = Usage {
        transfers: played.len(),
        ..Usage::default()
    };
    for Played { step, .. } in played {
        let spent = step.coins.iter().filter_map(|number| held.get(*number));
        let received: u128 = spent.map(IndexedCoin::intake).sum();
        usage.intake += received.saturating_sub(if step.pays { redeemed.into() } else { 0 });
    }
    usage
}

/// Chooses coins that are worth at least `amount`, of which those received as payments are worth at
/// most `room`. `ascending` holds every available coin, smallest first.
///
/// The best choice is a subset-sum problem, so this heuristic may miss a solution. It takes all the
/// change. Then it takes the smallest received coin that makes up the rest or, while none does, the
/// largest that fits.
pub(crate) fn within(
    ascending: &[IndexedCoin],
    amount: u128,
    mut room: u128,
) -> Option<Vec<IndexedCoin>> {
    let (mut chosen, payments): (Vec<IndexedCoin>, Vec<_>) =
        ascending.iter().partition(|coin| coin.is_change);
    let change: u128 = chosen.iter().map(|coin| u128::from(coin.value)).sum();
    let (mut lacking, mut smaller) = (amount.saturating_sub(change), &payments[..]);
    while lacking > 0 {
        smaller = &smaller[..smaller.partition_point(|coin| coin.intake() <= room)];
        let too_small = smaller.partition_point(|coin| coin.intake() < lacking);
        let coin = *smaller.get(too_small).or(smaller.last())?;
        chosen.push(coin);
        (lacking, room) = (lacking.saturating_sub(coin.intake()), room - coin.intake());
        smaller = &smaller[..smaller.len() - 1];
    }
    Some(chosen)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    fn count_transfers(
        values: Vec<u64>,
        groups: impl Iterator<Item = (u64, usize)>,
    ) -> Option<usize> {
        play(values, groups, Shape::Wide).map(|played| played.len())
    }

    #[test]
    fn a_later_transfer_names_the_change_of_an_earlier_one() {
        let played = play(vec![1, 5, 6, 7], [(17, 1)].into_iter(), Shape::Wide).unwrap();
        let summary: Vec<_> = played
            .iter()
            .map(|each| (&each.step.coins[..], each.change))
            .collect();
        assert_eq!(summary, [(&[3, 2][..], 13), (&[4, 1][..], 1)]);
    }

    #[test]
    fn any_amount_within_the_balance_is_reached_and_none_above_it() {
        let rng = &mut rand::rngs::StdRng::seed_from_u64(1);
        for _ in 0..500 {
            let ceiling = [5, 1000, u64::MAX][rng.gen_range(0..3)];
            let values: Vec<u64> = (0..rng.gen_range(1..20))
                .map(|_| rng.gen_range(1..=ceiling))
                .collect();
            let balance = values
                .iter()
                .fold(0u64, |sum, value| sum.saturating_add(*value));
            let payments = rng.gen_range(1..=8);
            for amount in [1, rng.gen_range(1..=balance), balance] {
                let transfers =
                    count_transfers(values.clone(), [(amount, payments)].into_iter()).unwrap();
                assert!(transfers < values.len().max(2));
            }
            assert!(
                balance == u64::MAX
                    || count_transfers(values, [(balance + 1, payments)].into_iter()).is_none()
            );
        }
    }

    #[test]
    fn many_coins_are_swept_fifteen_at_a_time_and_a_few_are_merged_in_pairs() {
        let shapes = |coins: usize| -> Vec<_> {
            let played = play(
                vec![1; coins],
                [(coins as u64, 1)].into_iter(),
                Shape::Sweep,
            )
            .unwrap();
            played
                .iter()
                .map(|each| (each.step.shape, each.step.coins.len()))
                .collect()
        };
        let (pair, full) = ((Shape::Standard, 2), (Shape::Sweep, 16));
        assert_eq!(shapes(4), [pair, pair, pair]);
        assert_eq!(shapes(5), [(Shape::Sweep, 4), pair]);
        assert_eq!(shapes(33), [full, full, pair, pair]);
    }

    #[test]
    fn m7_a_payment_risks_the_smallest_coins_that_suffice() {
        let spent = |values: &[u64], amount| -> Vec<u64> {
            paying_step(values, amount, 1)
                .unwrap()
                .coins
                .iter()
                .map(|coin| values[*coin])
                .collect()
        };
        assert_eq!(spent(&[1_000_000, 500], 100), [500]);
        assert_eq!(spent(&[1_000_000, 500], 500), [500]);
        assert_eq!(spent(&[300, 1_000_000, 300], 500), [300, 300]);
        assert_eq!(spent(&[100, 50, 40, 1], 51), [50, 1]);
        assert_eq!(spent(&[1_000_000, 500], 501), [1_000_000, 500]);
    }

    #[test]
    fn spare_slots_sweep_dust_and_no_change_overflows() {
        assert_eq!(
            paying_step(&[5, 100, 1], 50, 1),
            Some(Step {
                shape: Shape::Standard,
                coins: vec![1, 2],
                pays: true
            })
        );
        assert_eq!(paying_step(&[u64::MAX, 9], 1, 1).unwrap().coins, [1]);
        let (half, most) = (u64::MAX / 2, u64::MAX - 1);
        assert_eq!(
            paying_step(&[most, most, half - 1], u64::MAX, 8)
                .unwrap()
                .coins
                .len(),
            2
        );
        assert_eq!(next_merge(&[u64::MAX, 9], Shape::Wide), None);
        assert_eq!(
            next_merge(&[4, 3, 2, 1, 5], Shape::Wide),
            Some(Step {
                shape: Shape::Wide,
                coins: vec![3, 2, 1, 0],
                pays: false
            })
        );
    }

    use paxpay_protocol::Rho;

    #[test]
    fn change_comes_first_and_payments_only_as_far_as_they_fit() {
        let coins = [
            (5, false),
            (10, true),
            (20, false),
            (30, false),
            (500, false),
        ]
        .map(|(value, is_change)| IndexedCoin {
            value,
            rho: Rho::default(),
            is_change,
        });
        let values = |amount, room| {
            within(&coins, amount, room)
                .map(|chosen| Vec::from_iter(chosen.iter().map(|coin| coin.value)))
        };
        assert_eq!(values(10, 0), Some(vec![10]));
        assert_eq!(values(11, 4), None);
        assert_eq!(values(16, 100), Some(vec![10, 20]));
        assert_eq!(values(65, 55), Some(vec![10, 30, 20, 5]));
        assert_eq!(values(66, 499), None);
        assert_eq!(values(66, 500), Some(vec![10, 500]));
    }
}
