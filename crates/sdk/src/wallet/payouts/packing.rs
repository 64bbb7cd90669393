//! Packs payments into few transfers, each with at most eight and within the per-transfer limit.
//!
//! The best packing is NP-hard. This keeps the rows' order if that is already best, and else takes
//! the better of first-fit and of spreading the amounts evenly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use paxpay_protocol::Shape;

const SLOTS: usize = Shape::Wide.recipients();

/// Puts each row, in the given order, into the first group that has a free slot and room for its
/// amount.
fn first_fit(order: &[usize], amounts: &[u64], limit: u64) -> Vec<Vec<usize>> {
    let mut groups: Vec<(u64, Vec<usize>)> = Vec::new();
    for &row in order {
        match groups
            .iter_mut()
            .find(|(room, rows)| rows.len() < SLOTS && *room >= amounts[row])
        {
            Some((room, rows)) => {
                *room -= amounts[row];
                rows.push(row);
            }
            None => groups.push((limit - amounts[row], vec![row])),
        }
    }
    groups.into_iter().map(|(_, rows)| rows).collect()
}

/// Gives each row to the emptiest of `count` groups that has a slot.
fn spread(order: &[usize], amounts: &[u64], limit: u64, count: usize) -> Option<Vec<Vec<usize>>> {
    let mut groups = vec![Vec::new(); count];
    let mut by_room: BinaryHeap<_> = (0..count).map(|group| (limit, Reverse(group))).collect();
    for &row in order {
        let (room, Reverse(group)) = by_room.pop()?;
        let room = room.checked_sub(amounts[row])?;
        groups[group].push(row);
        if groups[group].len() < SLOTS {
            by_room.push((room, Reverse(group)));
        }
    }
    Some(groups)
}

/// The rows of each transfer. Every amount must be from 1 to `limit`.
pub(crate) fn pack(amounts: &[u64], limit: u64) -> Vec<Vec<usize>> {
    let total: u128 = amounts.iter().copied().map(u128::from).sum();
    let mut fewest = amounts
        .len()
        .div_ceil(SLOTS)
        .max(total.div_ceil(u128::from(limit.max(1))) as usize);
    let mut order: Vec<_> = (0..amounts.len()).collect();
    let mut best = first_fit(&order, amounts, limit);
    if best.len() > fewest {
        order.sort_by_key(|row| Reverse(amounts[*row]));
        best = std::cmp::min_by_key(best, first_fit(&order, amounts, limit), Vec::len);
    }
    while fewest < best.len() {
        let count = fewest.midpoint(best.len() - 1);
        match spread(&order, amounts, limit, count) {
            Some(groups) => best = groups,
            None => fewest = count + 1,
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn every_row_is_packed_once_within_both_bounds() {
        let rng = &mut rand::rngs::StdRng::seed_from_u64(1);
        for _ in 0..200 {
            let (limit, largest) = (rng.gen_range(100..1000), rng.gen_range(1..=100));
            let amounts: Vec<u64> = (0..rng.gen_range(0..100))
                .map(|_| rng.gen_range(1..=largest))
                .collect();
            let groups = pack(&amounts, limit);
            assert!(groups.iter().all(|rows| (1..=SLOTS).contains(&rows.len())
                && rows.iter().map(|row| amounts[*row]).sum::<u64>() <= limit));
            let mut rows = groups.concat();
            rows.sort_unstable();
            assert!(rows.into_iter().eq(0..amounts.len()));
        }
    }

    #[test]
    fn cases_with_a_known_best_reach_it() {
        assert_eq!(pack(&[1; 300], u64::MAX).len(), 38);
        assert_eq!(pack(&[40, 40, 40, 60, 60, 60], 100).len(), 3);
        assert_eq!(pack(&[&[45; 4][..], &[1; 28]].concat(), 100).len(), 4);
    }
}
