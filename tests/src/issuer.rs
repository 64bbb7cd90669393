//! Minting, redeeming and the supply.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::future::join_all;
use paxpay_protocol::Certificate;
use paxpay_rpc::Link;
use paxpay_sdk::{ErrorKind, Issuer, Network, Status};
use paxpay_testkit::{Behaviour, Message, Tap};
use rand::{Rng, SeedableRng};

use crate::running::{ISSUER, Live};
use crate::support::*;

#[tokio::test]
async fn v1_a_repeated_mint_changes_the_supply_once() {
    let net = devnet().await;
    let (issuer, bob) = (net.issuer(), net.wallet().await.unwrap());
    let first = issuer
        .mint(bob.address(), amount("5"), "deposit-1")
        .await
        .unwrap();
    net.members()
        .iter()
        .for_each(|member| member.restart().unwrap());
    assert_eq!(
        issuer
            .mint(bob.address(), amount("5.0"), "deposit-1")
            .await
            .unwrap()
            .id,
        first.id
    );
    failure(
        issuer.mint(bob.address(), amount("6"), "deposit-1").await,
        ErrorKind::KeyConflict,
    );

    let opening = [to(&bob, "1"), to(&bob, "1"), to(&bob, "2").key("account-3")];
    for (dry_run, due) in [(true, "4"), (false, "4"), (false, "0")] {
        assert_eq!(
            issuer
                .mint_many(&opening, paxpay_sdk::MintRun::from(None).dry_run(dry_run))
                .await
                .unwrap()
                .due,
            amount(due)
        );
    }
    assert_eq!(
        (issuer.supply().await.unwrap().supply, synced(&bob).await),
        (amount("9"), "9.00".into())
    );
}

#[tokio::test]
async fn attack_10_a_redemption_is_settled_once_and_only_on_a_certificate() {
    let net = scripted_devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let issuer = net.issuer();
    behave(&net, 2..4, Behaviour::IgnoreSubmissions);
    let id = alice
        .redeem_to(amount("40"), "IBAN 1", None)
        .await
        .unwrap()
        .id;
    failure(issuer.settle_one(id).await, ErrorKind::NotFound);
    assert_eq!(issuer.supply().await.unwrap().supply, amount("100"));

    behave(&net, 2..4, Behaviour::Honest);
    assert_eq!(
        alice.sync().await.unwrap().resumed[0].status,
        Status::Confirmed
    );
    let mut submission = whole_log(&*net.members()[0])
        .await
        .pop()
        .unwrap()
        .submission;
    let answers = join_all(
        net.members()
            .iter()
            .map(|member| Link::submit(&**member, submission.clone())),
    )
    .await;
    for (left_out, member) in (0..).zip(net.members()) {
        let receipts = (0..)
            .zip(&answers)
            .filter(|(signer, _)| *signer != left_out)
            .map(|(signer, answer)| (signer, answer.as_ref().unwrap().receipt));
        submission.certificate = Some(Certificate(receipts.collect()));
        Link::submit(&**member, submission.clone()).await.unwrap();
    }
    assert_eq!(issuer.redemptions().await.unwrap().len(), 1);
    assert_eq!(issuer.settle_one(id).await.unwrap().to.unwrap(), "IBAN 1");
    let again = Issuer::open(net.network(), net.folder().join("issuer.key"))
        .await
        .unwrap();
    failure(again.settle_one(id).await, ErrorKind::AlreadyExists);
    assert_eq!(again.supply().await.unwrap().supply, amount("60"));
}

#[tokio::test]
async fn after_a_random_run_the_supply_is_the_sum_of_all_balances() {
    let (net, rng) = (devnet().await, &mut rand::rngs::StdRng::seed_from_u64(1));
    let wallets: Vec<_> = join_all((0..4).map(|_| net.wallet()))
        .await
        .into_iter()
        .map(Result::unwrap)
        .collect();
    let (mut expected, mut done) = ([0u64; 4], [0; 4]);
    for _ in 0..60 {
        let action = rng.gen_range(0..4);
        let from = rng.gen_range(0..4);
        let into = rng.gen_range(0..4);
        let units = rng.gen_range(1..30);
        let (wallet, text) = (&wallets[from], units.to_string());
        match action {
            0 => {
                net.fund(wallet, amount(&(3 * units).to_string()))
                    .await
                    .unwrap();
                expected[from] += 3 * units;
            }
            1 => drop(wallet.consolidate().await.unwrap()),
            _ if units > expected[from] => {
                failure(
                    wallet.pay(to(&wallets[into], &text)).await,
                    ErrorKind::InsufficientFunds,
                );
                continue;
            }
            2 => {
                pay(wallet, to(&wallets[into], &text)).await;
                expected[from] -= units;
                expected[into] += units;
            }
            _ => {
                wallet.redeem_to(amount(&text), "bank", None).await.unwrap();
                expected[from] -= units;
            }
        }
        done[action] += 1;
    }
    assert!(done.iter().all(|count| *count > 2));
    assert_eq!(
        join_all(wallets.iter().map(synced)).await,
        expected.map(|units| format!("{units}.00"))
    );
    assert_eq!(
        net.issuer().supply().await.unwrap().supply,
        amount(&expected.iter().sum::<u64>().to_string())
    );
}

#[tokio::test]
async fn a_key_without_its_register_settles_no_earlier_redemption_unasked() {
    let net = plain_devnet().await;
    let alice = net.funded_wallet(amount("100")).await.unwrap();
    let copy = net.new_path();
    let earlier = alice.redeem_to(amount("1"), "bank", None).await.unwrap().id;
    std::fs::copy(net.folder().join("issuer.key"), &copy).unwrap();
    let issuer = Issuer::open(net.network(), copy).await.unwrap();
    assert!(
        failure(issuer.settle_one(earlier).await, ErrorKind::AlreadyExists)
            .contains("may have been paid")
    );
    issuer
        .settle_one(alice.redeem_to(amount("2"), "bank", None).await.unwrap().id)
        .await
        .unwrap();
    issuer.settle_unpaid(earlier).await.unwrap();
    failure(
        issuer.settle_unpaid(earlier).await,
        ErrorKind::AlreadyExists,
    );
}

#[tokio::test]
async fn m6_a_key_that_was_minted_under_any_run_stops_the_sheet() {
    let live = Live::start(false, 1).await;
    let (shell, bob) = (&live.shell, live.wallet("bob").await);
    let address = bob.address();
    shell
        .run(&format!("{ISSUER} mint {address} 20 --reference dep-1"))
        .await;
    std::fs::write(
        shell.path("sheet"),
        format!("address,amount,key\n{address},5,dep-2\n{address},20,dep-1\n"),
    )
    .unwrap();
    let error = shell
        .error(&format!("{ISSUER} mint --csv sheet --reference monday"))
        .await;
    assert!(
        error["code"] == "key_conflict" && error["message"].as_str().unwrap().starts_with("line 3"),
        "{error}"
    );
    assert_eq!(synced(&bob).await, "20.00");

    shell
        .run(&format!(
            "{ISSUER} mint --csv sheet --reference monday --repeat-keys"
        ))
        .await;
    assert_eq!(
        shell
            .run(&format!("{ISSUER} mint --csv sheet --reference monday"))
            .await["due"],
        "0.00"
    );
    for again in [
        "--csv sheet --reference tuesday --dry-run".into(),
        format!("{address} 6 --reference dep-2"),
    ] {
        assert!(
            shell.error(&format!("{ISSUER} mint {again}")).await["message"]
                .to_string()
                .contains("monday")
        );
    }
    assert_eq!(synced(&bob).await, "45.00");

    // A new register finds the single mint in the logs.
    std::fs::remove_file(shell.path("net/issuer.key.db")).unwrap();
    assert_eq!(
        shell
            .error(&format!("{ISSUER} mint --csv sheet --reference friday"))
            .await["code"],
        "key_conflict"
    );
}

#[tokio::test]
async fn w18_a_mint_fetches_the_list_only_when_it_has_changed() {
    let net = devnet().await;
    let (regulator, listed) = (net.regulator().unwrap(), strangers(net.network(), 5000));
    regulator.add_sanctions(&listed).await.unwrap();
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let tap = Tap::new(net.transport(), move |_, message| {
        counter.fetch_add(matches!(message, Message::OtherRequest).into(), Relaxed);
        async { Ok(()) }
    });
    let network = Network::from_text(net.network().file().text(), net.settings().transport(tap))
        .await
        .unwrap();
    let calls_to_refuse = async |address| {
        let issuer = Issuer::open(&network, net.folder().join("issuer.key"))
            .await
            .unwrap();
        calls.store(0, Relaxed);
        failure(
            issuer.mint(address, amount("1"), "r").await,
            ErrorKind::Sanctioned,
        );
        calls.load(Relaxed)
    };
    // Each of the four validators is asked for its status, and the list has two pages.
    assert!(calls_to_refuse(listed[0]).await >= 4 + 2);
    regulator
        .set_limits(0, Some(amount("5")), None)
        .await
        .unwrap();
    assert_eq!(calls_to_refuse(listed[1]).await, 4);
    let latecomer = stranger(net.network());
    regulator.add_sanctions(&[latecomer]).await.unwrap();
    assert!(calls_to_refuse(latecomer).await >= 4 + 2);
}
