//! Choosing coins under an intake cap. Change is free to spend, and a payment that was received
//! counts against the cap when it is spent.

use paxpay_protocol::Usage;

use super::index::IndexedCoin;
use super::selection::Played;

/// What these transfers take in, and how many they are. The last one redeems `redeemed`.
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

/// Coins that are worth `amount`, of which the payments are worth at most `room`. `ascending` holds
/// every available coin.
///
/// The best choice is a subset sum, so this may miss one. It takes all the change. Then it takes the
/// smallest payment that makes up the rest or, while none does, the largest that fits.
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
    use paxpay_protocol::Rho;

    use super::*;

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
