//! Settling and rejecting, with registers that are copied and rolled back.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use paxpay_protocol::Refusal;
use paxpay_sdk::{
    Days, ErrorKind, Id, Issuer, JournalFilter, JournalKind, RedemptionOrder, RedemptionState,
    Rejection, Settlement, Status, Wallet,
};
use paxpay_testkit::{Behaviour, Devnet};
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};

use super::{IBAN, MISTYPED_IBAN, column};
use crate::support::*;

/// A new folder with the key and the register that are in `folder` now.
fn back_up(net: &Devnet, folder: &Path) -> PathBuf {
    let backup = net.new_path();
    std::fs::create_dir(&backup).unwrap();
    for name in ["issuer.key", "issuer.key.db"] {
        std::fs::copy(folder.join(name), backup.join(name)).unwrap();
    }
    backup
}

async fn open(net: &Devnet, folder: &Path) -> Issuer {
    Issuer::open(net.network(), folder.join("issuer.key"))
        .await
        .unwrap()
}

async fn redeem(wallet: &Wallet, text: &str) -> Id {
    let order = RedemptionOrder::new(amount(text), IBAN).anonymous(false);
    wallet.redeem(order).await.unwrap().id
}

async fn outcomes(wallet: &Wallet) -> BTreeMap<Id, (RedemptionState, Option<String>)> {
    wallet.sync().await.unwrap();
    let reports = wallet.redemptions(Days::default()).unwrap().into_iter();
    reports
        .map(|report| (report.id, (report.state, report.remark)))
        .collect()
}

#[tokio::test]
async fn after_a_random_run_with_rollbacks_the_journal_matches_the_supply_and_nothing_is_paid_twice()
 {
    let net = plain_devnet().await;
    let rng = &mut rand::rngs::StdRng::seed_from_u64(20);
    let holder = net.funded_wallet(amount("1000")).await.unwrap();
    let mut folder = back_up(&net, net.folder());
    let (mut issuer, mut backups) = (open(&net, &folder).await, vec![back_up(&net, &folder)]);
    let (mut redeemed, mut decided, mut supply, mut stopped) =
        (Vec::<(Id, u64)>::new(), BTreeMap::new(), 1000, 0);
    for step in 0..90 {
        let units = rng.gen_range(1..20);
        match (rng.gen_range(0..9), redeemed.choose(rng).copied()) {
            (0, _) => {
                issuer
                    .mint(
                        holder.address(),
                        amount(&units.to_string()),
                        &format!("deposit {step}"),
                    )
                    .await
                    .unwrap();
                supply += units;
            }
            (1, _) => backups.push(back_up(&net, &folder)),
            (2, _) => {
                folder = back_up(&net, backups.choose(rng).unwrap());
                issuer = open(&net, &folder).await;
            }
            (action @ 3..=6, Some((id, units))) => {
                let outcome = match action {
                    3 => issuer
                        .reject(id, Rejection::default().known_unpaid(true))
                        .await
                        .map(|_| RedemptionState::Returned),
                    _ => issuer.settle_unpaid(id).await.map(|settled| settled.state),
                };
                if let Entry::Vacant(undecided) = decided.entry(id) {
                    undecided.insert(outcome.unwrap());
                    supply += if action == 3 { units } else { 0 };
                } else {
                    failure(outcome, ErrorKind::AlreadyExists);
                    stopped += 1;
                }
            }
            _ => {
                redeemed.push((redeem(&holder, &units.to_string()).await, units));
                supply -= units;
            }
        }
    }
    let returned = decided
        .values()
        .filter(|state| **state == RedemptionState::Returned)
        .count();
    assert!(stopped > 5 && returned > 0 && decided.len() > returned);

    let supply = format!("{supply}.00");
    assert_eq!(synced(&holder).await, supply);
    for issuer in [issuer, open(&net, &backups[0]).await] {
        let entries = issuer
            .journal(JournalFilter::default())
            .await
            .unwrap()
            .entries;
        let of_kind = |kind| entries.iter().filter(move |entry| entry.kind == kind);
        let sum = |kind| {
            of_kind(kind)
                .map(|entry| entry.amount.to_minor_units(2).unwrap() / 100)
                .sum::<u64>()
        };
        assert_eq!(
            format!(
                "{}.00",
                sum(JournalKind::Mint) + sum(JournalKind::Return) - sum(JournalKind::Redemption)
            ),
            supply
        );
        assert_eq!(
            [
                entries.last().unwrap().supply.to_string(),
                issuer.supply().await.unwrap().supply.to_string()
            ],
            [&*supply; 2]
        );
        let decisions = of_kind(JournalKind::Settlement).chain(of_kind(JournalKind::Return));
        assert_eq!(
            BTreeMap::from_iter(decisions.map(|entry| (entry.id, entry.state.unwrap()))),
            decided
        );
        assert_eq!(
            issuer.open_redemptions().await.unwrap().len(),
            redeemed.len() - decided.len()
        );
    }
    let told = outcomes(&restored(&net, &holder).await.unwrap()).await;
    assert!(
        redeemed
            .iter()
            .all(|(id, _)| told[id].0 == *decided.get(id).unwrap_or(&RedemptionState::Open))
    );
}

#[tokio::test]
async fn of_two_copies_that_decide_at_once_exactly_one_succeeds() {
    let net = plain_devnet().await;
    let holder = net.funded_wallet(amount("100")).await.unwrap();
    let copy = open(&net, &back_up(&net, net.folder())).await;
    let (first, second) = (redeem(&holder, "1").await, redeem(&holder, "2").await);
    let (one, other) = tokio::join!(net.issuer().settle_one(first), copy.settle_one(first));
    assert!(one.is_ok() != other.is_ok());
    let (settled, returned) = tokio::join!(
        net.issuer().settle_one(second),
        copy.reject(second, Rejection::default())
    );
    assert!(settled.is_ok() != returned.is_ok());
    assert_eq!(
        synced(&holder).await,
        if settled.is_ok() { "97.00" } else { "99.00" }
    );
}

#[tokio::test]
async fn a_settlement_that_got_no_answer_is_finished_once_even_if_it_was_backed_up_meanwhile() {
    let net = scripted_devnet().await;
    let holder = net.funded_wallet(amount("100")).await.unwrap();
    let id = redeem(&holder, "5").await;
    behave(&net, 0..2, Behaviour::LoseAnswers);
    failure(net.issuer().settle_one(id).await, ErrorKind::Unavailable);
    behave(&net, 0..2, Behaviour::Honest);
    let backup = open(&net, &back_up(&net, net.folder())).await;
    assert!(
        net.issuer().open_redemptions().await.unwrap()[0]
            .warning
            .as_ref()
            .unwrap()
            .contains("unfinished")
    );
    failure(
        net.issuer().reject(id, Rejection::default()).await,
        ErrorKind::AlreadyExists,
    );

    assert!(net.issuer().settle_one(id).await.unwrap().settled);
    assert!(
        failure(backup.settle_unpaid(id).await, ErrorKind::AlreadyExists).contains("another copy")
    );
    assert!(backup.redemptions().await.unwrap()[0].settled);
}

#[tokio::test]
async fn a_backup_does_not_split_the_validators_over_a_settlement_that_half_of_them_have_signed() {
    let net = scripted_devnet().await;
    let holder = net.funded_wallet(amount("100")).await.unwrap();
    let id = redeem(&holder, "5").await;
    let backup = open(&net, &back_up(&net, net.folder())).await;
    behave(
        &net,
        0..2,
        Behaviour::Refuse(Refusal::Malformed("not now".into())),
    );
    failure(net.issuer().settle_one(id).await, ErrorKind::Unavailable);
    behave(&net, 0..2, Behaviour::Honest);

    failure(
        backup.reject(id, Rejection::default()).await,
        ErrorKind::AlreadyExists,
    );
    assert!(net.issuer().settle_one(id).await.unwrap().settled);
}

#[tokio::test]
async fn the_holder_sees_each_outcome_and_believes_no_stranger() {
    let net = devnet().await;
    let ((holder, stranger), issuer) = (alice_and_bob(&net).await, net.issuer());
    let ids = [
        redeem(&holder, "1").await,
        redeem(&holder, "2").await,
        redeem(&holder, "3").await,
    ];
    let terms = || Settlement::default().reference("=SEPA 17");
    issuer.settle_with(ids[0], terms()).await.unwrap();
    assert!(
        failure(issuer.settle(&ids, terms()).await, ErrorKind::AlreadyExists)
            .contains("Nothing was settled")
    );
    net.fund(&stranger, amount("1")).await.unwrap();
    let forged = format!(
        "redemption {:.8} settled [{}] paid",
        ids[1].to_string(),
        "0".repeat(24)
    );
    pay(&stranger, to(&holder, "1").memo(forged)).await;
    let returned = issuer
        .reject(ids[2], Rejection::default().reason("account closed"))
        .await
        .unwrap();
    assert_eq!(
        (returned.status, returned.to),
        (Status::Confirmed, Some(holder.address()))
    );
    let expected = [
        (RedemptionState::Settled, Some("=SEPA 17".into())),
        (RedemptionState::Open, None),
        (RedemptionState::Returned, Some("account closed".into())),
    ];
    assert_eq!(
        outcomes(&holder).await,
        BTreeMap::from_iter(ids.into_iter().zip(expected))
    );
    let balance = holder.balance().unwrap();
    assert_eq!(
        (
            balance.available,
            balance.pending,
            holder.history().unwrap().len()
        ),
        (amount("98"), amount("0"), 6)
    );

    let by_reference = issuer.journal(
        JournalFilter::default()
            .reference("=SEPA 17")
            .kind(JournalKind::Settlement),
    );
    assert_eq!(
        column(&by_reference.await.unwrap().to_csv().unwrap(), "reference"),
        ["'=SEPA 17"]
    );
    let by_address = issuer
        .journal(JournalFilter::default().address(stranger.address()))
        .await
        .unwrap();
    assert_eq!(column(&by_address.to_csv().unwrap(), "type"), ["mint"]);
}

#[tokio::test]
async fn a_mistyped_iban_stops_the_holder_and_the_issuer_and_a_return_needs_an_open_address() {
    let net = devnet().await;
    let ((holder, other), issuer) = (alice_and_bob(&net).await, net.issuer());
    assert!(
        failure(
            holder.redeem_to(amount("5"), MISTYPED_IBAN, None).await,
            ErrorKind::InvalidInput
        )
        .contains("mistyped")
    );
    let order = RedemptionOrder::new(amount("5"), MISTYPED_IBAN)
        .key("once")
        .unchecked(true)
        .anonymous(true);
    let id = holder.redeem(order).await.unwrap().id;
    assert!(
        holder
            .redeem_to(amount("5"), MISTYPED_IBAN, Some("once"))
            .await
            .unwrap()
            .replay
    );
    assert!(failure(issuer.settle_one(id).await, ErrorKind::InvalidInput).contains("mistyped"));
    assert!(
        failure(
            issuer.reject(id, Rejection::default()).await,
            ErrorKind::InvalidInput
        )
        .contains("--to")
    );
    net.regulator()
        .unwrap()
        .add_sanctions(&[other.address()])
        .await
        .unwrap();
    failure(
        issuer
            .reject(id, Rejection::default().to(other.address()))
            .await,
        ErrorKind::Sanctioned,
    );
    issuer
        .reject(id, Rejection::default().to(holder.address()))
        .await
        .unwrap();
    assert_eq!(outcomes(&holder).await[&id].0, RedemptionState::Returned);
    assert_eq!(synced(&holder).await, "100.00");
}
