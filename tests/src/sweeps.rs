//! Many small coins, which relation 2 merges sixteen at a time.

use paxpay_protocol::{Circuit, Shape};
use paxpay_sdk::Wallet;
use paxpay_testkit::Devnet;

use crate::support::*;

async fn with_coins_of_one(net: &Devnet, count: usize) -> Wallet {
    let wallet = net.wallet().await.unwrap();
    let mints = vec![to(&wallet, "1"); count];
    net.issuer()
        .mint_many(&mints, Some("takings"))
        .await
        .unwrap();
    assert_eq!(synced(&wallet).await, format!("{count}.00"));
    wallet
}

async fn shapes(net: &Devnet) -> Vec<Shape> {
    let mut bodies = Vec::new();
    for entry in whole_log(&*net.members()[0]).await {
        if !bodies.contains(&entry.submission.request.body) {
            bodies.push(entry.submission.request.body);
        }
    }
    let shapes = bodies
        .iter()
        .filter_map(|body| match body.action.circuit() {
            Circuit::Transfer(shape) => Some(shape),
            _ => None,
        });
    shapes.collect()
}

#[tokio::test]
async fn a_payment_sweeps_by_itself_and_a_restore_follows_it() {
    for regulated in [true, false] {
        let net = builder().blueprint(|blueprint| {
            (blueprint.regulated, blueprint.validators) = (regulated, 1);
        });
        let net = net.start().await.unwrap();
        let shop = with_coins_of_one(&net, 40).await;
        let bob = net.wallet().await.unwrap();
        assert_eq!(shop.plan(to(&bob, "32")).await.unwrap().proofs(), 3);
        pay(&shop, to(&bob, "32")).await;
        assert_eq!(shop.consolidate().await.unwrap(), 1);
        assert_eq!(
            shapes(&net).await,
            [Shape::Sweep, Shape::Sweep, Shape::Standard, Shape::Sweep]
        );
        let again = restored(&net, &shop).await.unwrap();
        assert_eq!(
            (synced(&again).await, again.balance().unwrap().coins),
            ("8.00".into(), 1)
        );
    }
}

#[tokio::test]
async fn a_sweep_is_proved_and_accepted_real_proofs() {
    let net = devnet().await;
    let shop = with_coins_of_one(&net, 5).await;
    let settings = paxpay_sdk::Settings::default().transport(net.transport());
    let shop = reopened(
        &shop,
        settings.key_folder(paxpay_testkit::dev_keys::folder()),
    )
    .await;
    assert_eq!(shop.consolidate().await.unwrap(), 1);
    shop.flush().await;
    assert_eq!(shapes(&net).await, [Shape::Sweep]);
}
