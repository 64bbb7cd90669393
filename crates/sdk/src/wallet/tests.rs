//! The index of coins and the promises, on a vault of their own.

use std::collections::BTreeSet;

use paxpay_client::Shares;
use paxpay_common::Cursors;
use paxpay_protocol::{Bytes, Coin, Cursor, Era, Owner, Rho, Secret, Shape, decode, encode};
use paxpay_vault::{Credential, Transaction, Vault};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use tempfile::TempDir;

use super::coins::holdings::Holdings;
use super::coins::index::{CoinIndex, IndexedCoin, Totals, put_coin};
use super::coins::selection::play;
use super::state::OwnedCoin;
use super::sync::loose_ends::has_evicted;
use super::sync::promises::{Promise, key_of, lapse_promises, may_be_final, promised, put_promise};

fn vault_with(unspent: &[OwnedCoin]) -> (Vault, TempDir) {
    let (folder, key) = (tempfile::tempdir().unwrap(), Secret([7; 32]));
    let fill = |store: &Transaction| CoinIndex::create(store, unspent);
    let vault = Vault::create(&folder.path().join("db"), Credential::Key(&key), fill);
    (vault.unwrap(), folder)
}

fn owned(
    IndexedCoin {
        value,
        rho,
        is_change,
    }: IndexedCoin,
    spent: bool,
) -> OwnedCoin {
    let coin = Coin {
        is_change,
        value,
        owner: Owner::default(),
        rho,
    };
    OwnedCoin {
        signed: decode(&encode(&(coin, Bytes([0; 96]))), "coin").unwrap(),
        spent,
        recoverable: value % 2 == 0,
    }
}

fn coins_worth(values: impl Iterator<Item = u64>) -> Vec<IndexedCoin> {
    let coin = |(number, value): (u64, u64)| IndexedCoin {
        value,
        rho: Rho::from_field(number.into()),
        is_change: false,
    };
    (0..).zip(values).map(coin).collect()
}

fn assert_indexes(store: &Transaction, expected: &BTreeSet<IndexedCoin>, value: u64) {
    let (index, mut up, mut down) = (CoinIndex::read(store).unwrap(), Vec::new(), Vec::new());
    let into = |found: &mut Vec<_>, coin| {
        found.push(coin);
        true
    };
    index.walk_up(value, |coin| into(&mut up, coin)).unwrap();
    index
        .walk_down(value, |coin| into(&mut down, coin))
        .unwrap();
    assert!(
        up.iter()
            .eq(expected.iter().filter(|coin| coin.value >= value))
    );
    assert!(
        down.iter()
            .eq(expected.iter().rev().filter(|coin| coin.value <= value))
    );

    let values = || expected.iter().map(|coin| u128::from(coin.value));
    let totals = Totals::read(store).unwrap();
    assert_eq!(
        (totals.coins, totals.value),
        (expected.len() as u64, values().sum())
    );
    assert_eq!(
        totals.unrecoverable,
        values().filter(|value| value % 2 == 1).sum()
    );
}

#[test]
fn the_index_agrees_with_a_sorted_set_as_it_grows_splits_and_empties() {
    let rng = &mut StdRng::seed_from_u64(1);
    // Many equal values, and then ever smaller ones, which come before every node's first key.
    let equal = std::iter::repeat_with(|| rng.gen_range(1000..1020)).take(700);
    let mut coins = coins_worth(equal.chain((600..1000).rev()));
    let upgraded: Vec<_> = coins[..300]
        .iter()
        .map(|coin| owned(*coin, false))
        .collect();
    let (vault, _folder) = vault_with(&upgraded);
    let mut expected: BTreeSet<_> = coins[..300].iter().copied().collect();
    let changes = |store: &Transaction| {
        upgraded.iter().try_for_each(|coin| store.put(coin))?;
        for spent in [false, true] {
            for (step, coin) in coins.iter().enumerate() {
                put_coin(store, &owned(*coin, spent))?;
                put_coin(store, &owned(*coin, spent))?;
                expected.remove(coin);
                expected.extend((!spent).then_some(*coin));
                if step % 50 == 0 {
                    assert_indexes(store, &expected, rng.gen_range(900..1030));
                }
            }
            assert_indexes(store, &expected, 0);
            coins.shuffle(rng);
        }
        Ok(())
    };
    vault.write(changes).unwrap();
}

#[test]
fn a_payment_looks_at_few_coins_and_still_risks_no_large_one_while_small_ones_suffice() {
    let values = [(1, 2000), (60, 2000), (1_000_000, 100)];
    let values = values
        .into_iter()
        .flat_map(|(value, count)| vec![value; count]);
    let coins: Vec<_> = coins_worth(values)
        .into_iter()
        .map(|coin| owned(coin, false))
        .collect();
    let (vault, _folder) = vault_with(&coins);
    let spent_on = |amount: u64| {
        let choices = vault.read(|store| Holdings::read(store)?.choices(store, &[amount]));
        let values: Vec<_> = choices.unwrap().iter().map(|coin| coin.value).collect();
        let played = play(values.clone(), [(amount, 1)].into_iter(), Shape::Wide).unwrap();
        let numbers = played.iter().flat_map(|played| &played.step.coins);
        (
            values.len(),
            numbers
                .filter_map(|number| values.get(*number))
                .sum::<u64>(),
        )
    };
    for (amount, risked) in [(1, 1), (100, 120), (121, 1_000_001), (3_000_000, 3_000_000)] {
        let (looked_at, spent) = spent_on(amount);
        assert!(looked_at <= 130);
        assert_eq!(spent, risked);
    }
    assert_eq!(spent_on(100_122_000), (4100, 100_122_000));
}

/// A promise of one unit, which the first `signers` validators have signed.
fn promise(number: u32, signers: u16, since: u64) -> Promise {
    let note = encode(&(1u64, Rho::default(), [0u8; 32], "", None::<u8>));
    let mut shares = Shares::default();
    (0..signers).for_each(|validator| shares.insert(validator, Bytes([0; 48])));
    let slot = (paxpay_protocol::digest("test", &number), 0);
    Promise::new(slot, decode(&note, "note").unwrap(), shares, since)
}

#[test]
fn promises_lapse_by_number_and_by_age_and_only_one_signers_oldest_are_deleted() {
    const WEEK: u64 = 7 * 24 * 3600;
    let (vault, _folder) = vault_with(&[]);
    let mut promises = vec![promise(0, 2, 0)];
    promises.extend((1..=4100).map(|number| promise(number, 1, u64::from(number > 4000))));
    let put_all = |store: &Transaction| {
        promises
            .iter()
            .try_for_each(|each| put_promise(store, each))
    };
    vault.write(put_all).unwrap();
    for (now, pending) in [(WEEK - 1, 256), (WEEK, 100), (WEEK + 1, 0)] {
        lapse_promises(&vault, now).unwrap();
        assert_eq!(
            vault
                .read(|store| promised(store, &Default::default()))
                .unwrap(),
            pending
        );
    }
    let is_kept = |number: usize| {
        let key = key_of(promises[number].slot, &promises[number].note);
        vault
            .read(|store| store.get::<Promise>(&key))
            .unwrap()
            .is_some()
    };
    assert_eq!(
        [0, 1, 4, 5, 4100].map(is_kept),
        [true, false, false, true, true]
    );
}

#[tokio::test]
async fn v25_one_share_is_a_loose_end_of_its_era_even_once_it_has_lapsed_or_was_evicted() {
    let (vault, _folder) = vault_with(&[]);
    let net = paxpay_testkit::Devnet::builder().start().await.unwrap();
    let first = net.network().file().era();
    let second = first.next(4);
    let by_era = |holds: fn(&Transaction, Era) -> paxpay_client::Result<bool>| {
        [first, second].map(|era| vault.read(|store| holds(store, era)).unwrap())
    };
    let put_and_lapse = |numbers: std::ops::Range<u32>| {
        let put_all = |store: &Transaction| {
            store.put(&Cursors(vec![Cursor::default(); 4]))?;
            numbers
                .clone()
                .try_for_each(|number| put_promise(store, &promise(number, 1, 0)))
        };
        vault.write(put_all).unwrap();
        lapse_promises(&vault, u64::MAX).unwrap();
    };
    assert_eq!(by_era(may_be_final), [false, false]);
    put_and_lapse(0..1);
    assert_eq!(by_era(may_be_final), [true, false]);
    put_and_lapse(1..4096);
    assert_eq!(by_era(has_evicted), [false, false]);
    put_and_lapse(4096..4097);
    assert_eq!(by_era(has_evicted), [true, false]);
}
