//! The command line, real proofs, and real validator processes on RocksDB.

use paxpay_testkit::{Cluster, dev_keys, free_ports};
use serde_json::Value;

use crate::running::*;
use crate::support::*;

fn string(value: &Value) -> String {
    value.as_str().unwrap().into()
}

async fn whole_story(regulated: bool, validators: u16) {
    let (shell, mode) = (Shell::new(), if regulated { "" } else { "--plain" });
    let mut init = shell.paxpay(&format!(
        "network init net --insecure-dev-keys --validators {validators} {mode}"
    ));
    init.env(
        "XDG_CACHE_HOME",
        dev_keys::folder().ancestors().nth(2).unwrap(),
    );
    succeeded(
        init.arg("--base-port")
            .arg(free_ports(validators).unwrap().to_string()),
    )
    .await;
    let mut cluster = Cluster::start(&shell.path("net")).await.unwrap();

    let mut addresses = Vec::new();
    for name in ["alice", "bob"] {
        let address = string(
            &shell
                .run(&format!(
                    "wallet --dir {name} create --network net/network.toml"
                ))
                .await["address"],
        );
        if regulated {
            shell
                .run(&format!(
                    "{REGULATOR} attest {address} --identity {name} --out attestation"
                ))
                .await;
            assert_eq!(
                shell
                    .run(&format!("wallet --dir {name} register attestation"))
                    .await["status"],
                "confirmed"
            );
        }
        addresses.push(address);
    }
    let (alice, bob) = (&addresses[0], &addresses[1]);
    shell
        .run(&format!("{ISSUER} mint {alice} 100.00 --reference opening"))
        .await;
    if regulated {
        let mallory = stranger(cluster.network());
        shell
            .run(&format!("{REGULATOR} limits --per-transfer 50"))
            .await;
        shell
            .run(&format!("{REGULATOR} sanctions add {mallory}"))
            .await;
        assert_eq!(
            shell
                .error(&format!("wallet --dir alice pay {bob} 50.01"))
                .await["code"],
            "over_limit"
        );
        assert_eq!(
            shell
                .error(&format!("wallet --dir alice pay {mallory} 1"))
                .await["code"],
            "sanctioned"
        );
    }
    assert_eq!(
        shell.run("wallet --dir alice sync").await["available"],
        "100.00"
    );
    copy_folder(&shell.path("alice"), &shell.path("stale"));
    assert_eq!(
        shell
            .run(&format!("wallet --dir alice pay {bob} 30 --memo tickets"))
            .await["status"],
        "confirmed"
    );

    let faults = usize::from(validators - 1) / 3;
    for validator in 0..faults {
        cluster.kill(validator).await.unwrap();
    }
    assert_eq!(
        shell.run("network status --network net/network.toml").await["spare"],
        0
    );
    assert_eq!(
        shell.run("wallet --dir bob sync").await["received"][0]["memo"],
        "tickets"
    );
    let token = string(
        &shell
            .run(&format!("wallet --dir bob pay {alice} 12.50"))
            .await["token"],
    );
    assert_eq!(
        shell
            .run(&format!("wallet --dir alice receive {token}"))
            .await["amount"],
        "12.50"
    );

    for validator in 0..faults {
        cluster.restart(validator).await.unwrap();
    }
    succeeded(&mut shell.program("paxpay-double-spend", "stale net/network.toml")).await;
    assert_eq!(
        shell.run("wallet --dir alice sync").await["available"],
        "82.50"
    );
    assert_eq!(
        shell.run("wallet --dir bob balance").await["available"],
        "17.50"
    );
    assert_eq!(
        shell.run(&format!("{ISSUER} supply")).await["supply"],
        "100.00"
    );
    cluster.stop().await.unwrap();
    assert_eq!(
        shell
            .error("network status --network net/network.toml")
            .await["code"],
        "unavailable"
    );
}

#[tokio::test]
async fn real_proofs_on_a_regulated_network_of_four() {
    whole_story(true, 4).await;
}

#[tokio::test]
async fn real_proofs_on_a_plain_network_of_ten() {
    whole_story(false, 10).await;
}

#[tokio::test]
async fn real_proofs_pay_a_sheet_in_one_wide_transfer_and_a_rerun_pays_nothing() {
    let live = Live::start(false, 1).await;
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "100").await;
    std::fs::write(
        live.shell.path("pay.csv"),
        format!("address,amount\n{0},1\n{0},2\n{0},2\n", bob.address()),
    )
    .unwrap();
    for (flag, proofs, available) in [("--dry-run", 1, "0.00"), ("", 1, "5.00"), ("", 0, "5.00")] {
        let payout = live
            .shell
            .run(&format!("wallet --dir alice pay --csv pay.csv {flag}"))
            .await;
        assert_eq!(
            (&payout["total"], &payout["proofs"]),
            (&"5.00".into(), &proofs.into())
        );
        assert_eq!(synced(&bob).await, available);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn w8_real_proofs_eight_threads_and_two_processes_each_pay_once() {
    let live = Live::start(false, 4).await;
    let (alice, bob) = (live.wallet("alice").await, live.wallet("bob").await);
    live.mint(&alice, "100").await;
    let runtime = tokio::runtime::Handle::current();
    let thread = |number: usize| {
        let alice = alice.clone();
        let payment = to(&bob, "1").key(format!("order-{}", number % 6));
        let runtime = runtime.clone();
        tokio::task::spawn_blocking(move || runtime.block_on(pay(&alice, payment)))
    };
    let process = async |key| {
        live.shell
            .run(&format!(
                "wallet --dir alice pay {} 10 --key {key}",
                bob.address()
            ))
            .await
    };
    let (threads, ..) = tokio::join!(
        futures::future::try_join_all((0..8).map(thread)),
        process("a"),
        process("b")
    );
    let threads = threads.unwrap();
    assert_eq!(
        (threads[0].id, threads[1].id),
        (threads[6].id, threads[7].id)
    );
    assert_eq!(
        (synced(&alice).await, synced(&bob).await),
        ("74.00".into(), "26.00".into())
    );
}

#[tokio::test]
async fn w14_real_proofs_a_missing_short_or_foreign_key_says_how_to_get_it_and_a_served_one_is_fetched()
 {
    let live = Live::start(false, 1).await;
    let shell = &live.shell;
    let name = live.network.file().circuit("mint", 1).unwrap().file_name();
    let key = std::fs::read(dev_keys::folder().join(&name)).unwrap();
    std::fs::remove_file(shell.path("net/keys")).unwrap();
    std::fs::create_dir(shell.path("keys")).unwrap();
    std::fs::copy(shell.path("net/network.toml"), shell.path("network.toml")).unwrap();
    let mint = format!(
        "issuer --network network.toml --key net/issuer.key mint {} 1 --reference r",
        stranger(&live.network)
    );

    let foreign: Vec<u8> = key.iter().rev().copied().collect();
    for (contents, cause) in [
        (None, "is missing"),
        (Some(&key[..1000]), "is cut short"),
        (Some(&foreign[..]), "not this network's"),
    ] {
        contents
            .iter()
            .for_each(|contents| std::fs::write(shell.path("keys").join(&name), contents).unwrap());
        let error = shell.error(&mint).await;
        let message = string(&error["message"]);
        assert!(
            error["code"] == "proving_key"
                && message.contains(cause)
                && message.contains("PAXPAY_KEYS_DIR"),
            "{error}"
        );
    }

    // A download that was cut off goes on, even from a validator whose own start of the file is
    // bad.
    let cache = shell.path("cache/paxpay/keys").join(&name);
    let piece = paxpay_rpc::KEY_PIECE_BYTES;
    std::fs::write(cache.with_extension("part"), &key[..piece]).unwrap();
    std::fs::create_dir(shell.path("net/keys")).unwrap();
    std::fs::write(
        shell.path("net/keys").join(&name),
        [&foreign[..piece], &key[piece..]].concat(),
    )
    .unwrap();
    assert_eq!(shell.run(&mint).await["status"], "confirmed");
    assert!(std::fs::read(cache).unwrap() == key);
}
