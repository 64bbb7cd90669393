//! Later versions of the network file, on validator processes with TLS.

use paxpay_protocol::{CircuitKeys, EPOCHS_PER_KEY, Refusal};
use paxpay_rpc::{GrpcClient, Link};
use paxpay_sdk::{Change, ErrorKind, Issuer, Network, Proposal, Regulator, Status};
use paxpay_testkit::{Factory, configure, free_ports};

use crate::running::*;
use crate::support::*;

const UPDATE: &str = "network update --network net/network.toml";

async fn with_tls() -> Live {
    let mut blueprint = blueprint(true, 4);
    blueprint.tls = true;
    Live::with(&blueprint, &["standard", "mint", "register"]).await
}

async fn update(live: &Live, changes: &str) {
    let shell = &live.shell;
    shell
        .run(&format!("{UPDATE} propose {changes} --out proposal"))
        .await;
    std::fs::copy(shell.path("proposal"), shell.path("copy")).unwrap();
    for (number, file) in [(1, "proposal"), (2, "proposal"), (4, "copy")] {
        shell
            .run(&format!(
                "{UPDATE} sign {file} --key net/validator-{number}/validator.key"
            ))
            .await;
    }
    assert!(
        shell.error(&format!("{UPDATE} publish proposal")).await["message"]
            .as_str()
            .unwrap()
            .contains("needs 3")
    );
    shell.run(&format!("{UPDATE} publish proposal copy")).await;
    std::fs::remove_file(shell.path("proposal")).unwrap();
}

#[tokio::test]
async fn an_endpoint_moves_and_tls_pins_overlap_while_a_wallet_keeps_paying() {
    let mut live = with_tls().await;
    let alice = live.registered_wallet("alice").await;
    let bob = live.wallet("bob").await;
    live.mint(&alice, "100").await;
    let alice = reopened(&alice, simulating()).await;
    let stale = Network::from_text(live.network.file().text(), simulating());
    let stale = stale.await.unwrap();
    let first = live.network.file().config().clone();
    let moved = format!("127.0.0.1:{}", free_ports(1).unwrap());
    for pins in [&first.tls_pins[1][..], &[]] {
        assert!(
            GrpcClient::at(&first.endpoints[0], pins, live.network.id(), None)
                .unwrap()
                .status()
                .await
                .is_err()
        );
    }

    let made = live
        .shell
        .program("paxpay-validator", "tls-key net/validator-1/next.pem")
        .output()
        .await
        .unwrap();
    let (pin, file) = (text(&made), live.shell.path(config(0)));
    configure(&file, "tls", "'next.pem'").unwrap();
    live.cluster.kill(0).await.unwrap();
    assert!(live.node_error(0, "run").await.contains("does not pin"));
    update(&live, &format!("--endpoint 1={moved} --add-pin 1={pin}")).await;
    pay(&alice, to(&bob, "1")).await;
    configure(&file, "listen", format!("{moved:?}")).unwrap();
    live.cluster.restart(0).await.unwrap();
    // A check of health that learns of the move asks at the new endpoint.
    let member = stale.health().await.validators.remove(0);
    assert!(member.endpoint == moved && member.version.is_some());
    update(&live, &format!("--remove-pin 1={}", first.tls_pins[0][0])).await;
    live.cluster.kill(1).await.unwrap();
    pay(&alice, to(&bob, "1")).await;

    assert_eq!(reopened(&alice, simulating()).await.network().version(), 3);
    let unaware = reopened(&bob, simulating()).await;
    assert_eq!(
        (unaware.network().version(), synced(&unaware).await),
        (1, "2.00".into())
    );
}

#[tokio::test]
async fn leaked_keys_are_replaced_and_a_circuit_retired_with_no_loss() {
    let mut live = with_tls().await;
    live.cluster.kill(3).await.unwrap();
    let alice = live.registered_wallet("alice").await;
    let bob = live.wallet("bob").await;
    let issuer = async |key: &str| {
        Issuer::open(&live.network, live.shell.path(key))
            .await
            .unwrap()
    };
    let first_mint = issuer("net/issuer.key")
        .await
        .mint(alice.address(), amount("100"), "opening")
        .await
        .unwrap()
        .id;
    let redemption = alice
        .redeem_to(amount("10"), "bank", Some("out"))
        .await
        .unwrap()
        .id;
    for key in ["issuer.key", "regulator.key"] {
        std::fs::copy(live.shell.path("net").join(key), live.shell.path(key)).unwrap();
    }
    let first_file = live.network.file().text().to_owned();
    let stale = Network::from_text(&first_file, simulating()).await.unwrap();
    let old_request = Factory::newest(stale.file()).many(1).unwrap().remove(0);
    let leaked = Regulator::open(&stale, live.shell.path("regulator.key"))
        .await
        .unwrap();
    let forged = leaked
        .attest(&paxpay_sdk::Admission::new(bob.address(), "nobody"))
        .unwrap()
        .attestation;

    let mut changes = "--add-circuits circuits.toml".to_owned();
    for (command, flag) in [(ISSUER, "--issuer-key"), (REGULATOR, "--regulator-key")] {
        changes += &format!(
            " {flag} {}",
            live.shell.run(&format!("{command} replace-key")).await["public_key"]
                .as_str()
                .unwrap()
        );
    }
    live.mint(&bob, "1").await;
    std::fs::write(
        live.shell.path("circuits.toml"),
        CircuitKeys::list_to_text(&stale.file().config().circuits[..1]).unwrap(),
    )
    .unwrap();
    update(&live, &changes).await;
    for validator in 0..3 {
        let request = old_request.clone();
        live.client(validator).submit(request).await.unwrap();
    }
    let too_late = Factory::newest(stale.file()).many(1).unwrap().remove(0);
    update(&live, "--retire standard=1").await;
    assert!(matches!(
        refusal(live.client(0).submit(too_late).await),
        Refusal::Superseded(_)
    ));

    failure(
        issuer("issuer.key")
            .await
            .mint(bob.address(), amount("5"), "theft")
            .await,
        ErrorKind::InvalidInput,
    );
    assert!(failure(bob.register(&forged).await, ErrorKind::Refused).contains("replaced"));
    failure(
        leaked.add_sanctions(&[alice.address()]).await,
        ErrorKind::InvalidInput,
    );
    assert_eq!(
        live.shell.run(&format!("{REGULATOR} policy renew")).await["epoch"],
        EPOCHS_PER_KEY
    );

    let replaced = issuer("net/issuer.key").await;
    assert_eq!(
        replaced
            .mint(alice.address(), amount("100"), "opening")
            .await
            .unwrap()
            .id,
        first_mint
    );
    assert_eq!(
        alice
            .redeem_to(amount("10"), "bank", Some("out"))
            .await
            .unwrap()
            .id,
        redemption
    );
    assert_eq!(
        replaced.settle_one(redemption).await.unwrap().to.unwrap(),
        "bank"
    );
    assert_eq!(
        alice
            .redeem_to(amount("1"), "bank", None)
            .await
            .unwrap()
            .status,
        Status::Confirmed
    );
    assert_eq!(replaced.supply().await.unwrap().supply, amount("90"));

    // The one that was down holds only the first file, and takes all that it missed from its peers.
    std::fs::write(live.shell.path("net/network.toml"), first_file).unwrap();
    let wanted = whole_log(&*live.client(0))
        .await
        .iter()
        .map(|entry| entry.submission.request.body.context)
        .collect::<std::collections::HashSet<_>>()
        .len();
    live.cluster.restart(3).await.unwrap();
    eventually(async || {
        live.client(3)
            .status()
            .await
            .is_ok_and(|status| status.log_length >= wanted as u64 && status.network_version == 3)
    })
    .await;
}

#[tokio::test]
async fn a_file_without_a_quorum_or_that_forgets_a_key_is_refused() {
    let net = plain_devnet().await;
    let mut proposal =
        Proposal::new(net.network(), [Change::Endpoint(1, "127.0.0.1:9".into())]).unwrap();
    for number in 1..=2 {
        proposal
            .sign(
                net.folder()
                    .join(format!("validator-{number}/validator.key")),
            )
            .unwrap();
    }
    assert!(
        refusal(
            net.members()[0]
                .publish_network(proposal.to_text().unwrap())
                .await
        )
        .to_string()
        .contains("quorum")
    );
    failure(
        Proposal::new(net.network(), [Change::RetireCircuit("mint".into(), 1)]),
        ErrorKind::InvalidInput,
    );
    failure(
        Proposal::new(net.network(), [Change::Endpoint(5, "127.0.0.1:9".into())]),
        ErrorKind::InvalidInput,
    );

    let of_small_order = format!("01{}", "00".repeat(31));
    let issuer_key = format!("{of_small_order}{}", net.network().file().issuer().note_key);
    assert!(
        failure(
            Proposal::new(net.network(), [Change::IssuerKey(issuer_key)]),
            ErrorKind::InvalidInput
        )
        .contains("signing key")
    );

    let (file, mut config) = (net.network().file(), net.network().file().config().clone());
    (config.version, _) = (2, config.circuits.pop());
    let forgetful = paxpay_protocol::NetworkFile::signed(
        file.genesis().clone(),
        config,
        &net.secrets().validators,
    );
    assert!(
        failure(
            net.network().update(&forgetful.to_text().unwrap()),
            ErrorKind::InvalidInput
        )
        .contains("drops")
    );
}
