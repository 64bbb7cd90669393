//! The regulator's commands, for people who have several addresses and for addresses that look
//! alike.

use paxpay_protocol::{Field, NetworkTag, Owner, Payee, Version};
use paxpay_sdk::{Address, ErrorKind, Payment, Wallet};
use serde_json::Value;

use crate::running::*;
use crate::support::*;

async fn regulate(live: &Live, arguments: String) -> Value {
    live.shell.run(&format!("{REGULATOR} {arguments}")).await
}

async fn refused(live: &Live, arguments: String) -> String {
    live.shell.error(&format!("{REGULATOR} {arguments}")).await["message"]
        .as_str()
        .unwrap()
        .into()
}

/// A regulated network on which Alice and Bob are registered, and have 100 each.
async fn with_alice_and_bob() -> (Live, Wallet, Wallet) {
    with_alice_and_bob_under(Version::NEWEST).await
}

async fn with_alice_and_bob_under(relation: Version) -> (Live, Wallet, Wallet) {
    let live = Live::on(
        Store::RocksDb,
        &blueprint(true, 1).for_relation(relation.number()),
    )
    .await;
    let alice = live.registered_wallet("alice").await;
    let bob = live.registered_wallet("bob").await;
    live.mint(&alice, "100").await;
    live.mint(&bob, "100").await;
    (live, alice, bob)
}

/// Attests the next generation of a person at `wallet`, registers it, and returns what the command
/// said.
async fn reopen(live: &Live, identity: &str, wallet: &Wallet, flags: &str) -> Value {
    let address = wallet.address();
    let account = regulate(
        live,
        format!("attest {address} --identity {identity} --forget {flags} --out file"),
    )
    .await;
    wallet
        .register(account["attestation"].as_str().unwrap())
        .await
        .unwrap();
    account
}

/// Another address with the same low 168 bits.
fn twin_of(live: &Live, address: Address) -> Address {
    let payee = address.payee(live.network.id()).unwrap();
    let owner = Owner::from_field(
        payee.owner.field() + Field::from(1u128 << 100) * Field::from(1u128 << 100),
    );
    Address::new(NetworkTag::of(live.network.id()), Payee { owner, ..payee })
}

under_first_and_newest_relation!(
    attack_20_m2_an_address_with_anothers_list_key_is_neither_listed_nor_attested
);
async fn attack_20_m2_an_address_with_anothers_list_key_is_neither_listed_nor_attested(
    relation: Version,
) {
    let (live, alice, bob) = with_alice_and_bob_under(relation).await;
    let (twin, other) = (twin_of(&live, alice.address()), stranger(&live.network));
    std::fs::write(live.shell.path("list"), format!("{other}\n{twin}\n")).unwrap();
    for command in [
        format!("sanctions add {twin}"),
        "sanctions import list --replace".into(),
        format!("attest {twin} --identity mallory --out file"),
        format!("attest {twin} --identity bob --forget --out file"),
        format!("close {twin}"),
        format!("sanctions add {other} {}", twin_of(&live, other)),
    ] {
        assert!(
            refused(&live, command.clone())
                .await
                .contains("shares its list key"),
            "{command}"
        );
    }
    assert_eq!(regulate(&live, "policy show".into()).await["epoch"], 0);
    pay(&alice, to(&bob, "1")).await;

    // In the other order, the forgery is there first.
    let forged = twin_of(&live, other);
    regulate(&live, format!("sanctions add {forged}")).await;
    for command in [
        format!("attest {other} --identity carol --out file"),
        format!("sanctions add {other}"),
    ] {
        assert!(refused(&live, command).await.contains(&forged.to_string()));
    }
    regulate(&live, format!("sanctions remove {forged}")).await;
    regulate(&live, format!("attest {other} --identity carol --out file")).await;
}

#[tokio::test]
async fn m3_a_sanction_follows_the_person_to_every_address() {
    let (live, old, bob) = with_alice_and_bob().await;
    let new = live.wallet("new").await;
    live.mint(&new, "5").await;
    regulate(&live, format!("sanctions add {}", old.address())).await;
    let account = reopen(&live, "alice", &new, "").await;
    failure(new.pay(to(&bob, "1")).await, ErrorKind::Sanctioned);
    failure(bob.pay(to(&new, "1")).await, ErrorKind::Sanctioned);
    assert!(account["warning"].as_str().unwrap().contains("sanctioned"));

    let warning =
        regulate(&live, format!("sanctions remove {}", old.address())).await["warning"].clone();
    assert_eq!(
        warning,
        format!(
            "This also frees {}, another address of \"alice\".",
            new.address()
        )
    );
    pay(&new, to(&bob, "1")).await;
    std::fs::write(live.shell.path("list"), old.address().to_string()).unwrap();
    regulate(&live, "sanctions import list --replace".into()).await;
    failure(new.pay(to(&bob, "1")).await, ErrorKind::Sanctioned);
}

#[tokio::test]
async fn m4_a_lost_account_is_reopened_only_with_leave_to_forget_and_may_be_given_a_total() {
    let (live, alice, bob) = with_alice_and_bob().await;
    pay(&alice, to(&bob, "30")).await;
    let attest = format!(
        "attest {} --identity alice --next-generation --out file",
        alice.address()
    );
    for flags in ["", "--opening-total 30"] {
        assert!(
            refused(&live, format!("{attest} {flags}"))
                .await
                .contains("renews the account's allowances")
        );
    }
    assert_eq!(
        reopen(&live, "alice", &alice, "").await["opening_total"],
        "0.00"
    );

    regulate(&live, "retire --identity ALICE".into()).await;
    assert!(failure(alice.pay(to(&bob, "1")).await, ErrorKind::NotRegistered).contains("retired"));
    assert_eq!(
        reopen(&live, "alice", &alice, "--opening-total 30").await["warning"],
        Value::Null
    );
    pay(&alice, to(&bob, "1")).await;
    assert_eq!(alice.allowance().unwrap().sent, amount("31"));
}

#[tokio::test]
async fn m5_an_address_that_was_given_up_can_be_closed_and_stays_so_when_sanctions_change() {
    let (live, old, bob) = with_alice_and_bob().await;
    let (second, third) = (live.wallet("second").await, live.wallet("third").await);
    let warning = reopen(&live, "alice", &second, "--close-old=false").await["warning"].to_string();
    assert!(
        warning.contains(&format!("close {}", old.address())),
        "{warning}"
    );
    regulate(&live, format!("close {}", old.address())).await;
    assert!(
        !reopen(&live, "alice", &third, "--close-old").await["warning"]
            .to_string()
            .contains("close")
    );

    for edit in ["add", "remove"] {
        regulate(&live, format!("sanctions {edit} {}", third.address())).await;
    }
    for closed in [&old, &second] {
        assert!(failure(bob.pay(to(closed, "1")).await, ErrorKind::Sanctioned).contains("closed"));
    }
    let mint = format!("{ISSUER} mint {} 1 --reference late", old.address());
    assert!(
        live.shell.error(&mint).await["message"]
            .as_str()
            .unwrap()
            .contains("closed")
    );
    pay(&bob, to(&third, "1")).await;

    regulate(&live, format!("close --undo {}", old.address())).await;
    pay(&bob, Payment::to(old.address(), amount("1"))).await;
    assert!(failure(old.pay(to(&bob, "1")).await, ErrorKind::NotRegistered).contains("retired"));
}

#[tokio::test]
async fn w18_a_register_grows_by_the_change_and_still_compares_any_two_epochs() {
    let live = Live::start(true, 1).await;
    let listed = strangers(&live.network, 10_003);
    let text: String = listed[3..]
        .iter()
        .map(|address| format!("{address}\n"))
        .collect();
    std::fs::write(live.shell.path("list"), text).unwrap();
    regulate(&live, "sanctions import list".into()).await;
    let size = || {
        live.shell
            .path("net/regulator.key.db")
            .metadata()
            .unwrap()
            .len()
    };
    let before = size();
    for address in &listed[..3] {
        regulate(&live, format!("sanctions add {address}")).await;
    }
    regulate(&live, format!("sanctions remove {}", listed[9])).await;
    regulate(&live, "limits --per-transfer 5".into()).await;
    assert!(
        size() - before < 50_000,
        "one copy of the list is 530,000 bytes, and it grew by {}",
        size() - before
    );

    for (epochs, entries, limits) in [("", 0, 1), ("1 4", 3, 0), ("5 2", 3, 0), ("0 6", 10_002, 1)]
    {
        let change = regulate(&live, format!("policy diff {epochs}")).await;
        let counts = ["entries", "limits"].map(|part| change[part].as_array().unwrap().len());
        assert_eq!(counts, [entries, limits], "{epochs}");
    }
}
