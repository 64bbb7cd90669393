//! What would do harm later is refused at the start, or before anyone signs.

use std::fs;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::Arc;

use paxpay_protocol::{
    CircuitKeys, HeldList, HeldPolicy, Limits, List, Owner, PolicyTerms, RegulatorKey, Restriction,
    Secret, Shape, Submission, TIERS, TransferPlan, Version,
};
use paxpay_sdk::founding::Blueprint;
use paxpay_sdk::{Change, LimitsChange, Network, Proposal, Settings};
use paxpay_testkit::{Factory, configure, dev_keys, find_binary};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::running::{Live, Shell, Store, blueprint, config};
use crate::support::{amount, eventually};

/// The line with which a validator's start ends: its error, or that it is serving.
async fn outcome_of_start(mut run: Command) -> String {
    let mut process = run.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
    loop {
        let line = lines.next_line().await.unwrap().unwrap();
        if line.starts_with("error:") || line.contains("serving") {
            drop(process.kill().await);
            return line;
        }
    }
}

#[tokio::test]
async fn v27_a_replica_without_its_reservations_table_is_refused_at_the_start() {
    let mut live = Live::on(Store::Postgres, &blueprint(false, 1)).await;
    live.cluster.kill(0).await.unwrap();
    let (server, owner) = (live.postgres.as_ref().unwrap(), live.store(0));
    let as_owner = |statement: &str| server.execute(&owner, statement).unwrap();
    as_owner(
        "DROP TABLE paxpay_reservations; CREATE ROLE limited LOGIN;
         REVOKE CREATE ON SCHEMA public FROM PUBLIC;
         GRANT ALL ON paxpay_records, paxpay_turn TO limited",
    );
    let limited = owner.replace("paxpay@", "limited@");
    configure(&live.shell.path(config(0)), "store", format!("{limited:?}")).unwrap();

    let said = outcome_of_start(live.node(0, "run")).await;
    let (_, advice) = said.split_once("owner run ").expect(&said);
    let (create, grant) = advice.split_once("; ").unwrap();
    as_owner(create);
    let said = outcome_of_start(live.node(0, "run")).await;
    assert!(said.contains("may not use"), "{said}");
    as_owner(&grant.replace("this role", "limited"));
    let said = outcome_of_start(live.node(0, "run")).await;
    assert!(said.contains("serving"), "{said}");
}

#[tokio::test]
async fn v27_a_validator_that_could_never_keep_its_successor_is_refused_at_the_start() {
    let mut live = Live::on(Store::RocksDb, &blueprint(false, 1)).await;
    live.cluster.kill(0).await.unwrap();
    let mut run = live.node(0, "run");
    if rustix::process::geteuid().is_root() {
        // Root heeds a folder's mode only without this capability.
        run = live
            .shell
            .program("setpriv", "--bounding-set=-dac_override");
        run.arg(find_binary("paxpay-validator"));
        run.args(["run", "--config", &config(0)]);
    }
    let home = live.cluster.home(0);
    fs::set_permissions(&home, Permissions::from_mode(0o500)).unwrap();
    let said = outcome_of_start(run).await;
    fs::set_permissions(&home, Permissions::from_mode(0o700)).unwrap();
    assert!(said.contains("successor.toml cannot be made"), "{said}");
}

/// A regulated network with only the standard transfer of relation 1, and its regulator's key.
async fn on_first_relation() -> (Live, RegulatorKey) {
    let (blueprint, shell) = (blueprint(true, 4).for_relation(1), Shell::new());
    let founded = dev_keys::found_with(&blueprint, &["standard"], &Settings::default()).unwrap();
    founded.write(&shell.path("net")).unwrap();
    (Live::serve(shell, None).await, founded.regulator.unwrap())
}

async fn add_second_relation(live: &Live) {
    let blueprint = Blueprint::of(live.network.file()).for_relation(2);
    let keys = dev_keys::keys(&blueprint, &["standard"], &Settings::default()).unwrap();
    let change = Change::AddCircuits(CircuitKeys::list_to_text(&keys).unwrap());
    let mut proposal = Proposal::new(&live.network, [change]).unwrap();
    for validator in 0..3 {
        let key = live.cluster.home(validator).join("validator.key");
        proposal.sign(key).unwrap();
    }
    let text = proposal.to_text().unwrap();
    live.network.publish_update(&text).await.unwrap();
    fs::write(live.shell.path("net/network.toml"), text).unwrap();
}

#[tokio::test]
async fn v27_a_new_policy_needs_the_newest_relation_and_the_one_in_force_is_still_taken() {
    let (mut live, regulator) = on_first_relation().await;
    let network = live.network.clone();
    let (file, committee) = (network.file(), network.committee());
    let without_second_root = |epoch| {
        let listed = Owner::from_field(7u8.into());
        let list = List::from([(listed, Restriction::default())]);
        let terms = PolicyTerms::new(epoch, [Limits::WIDEST; TIERS], &list, file.list_depth());
        let header = terms.unwrap().0.sign(&regulator, file.id());
        let list = HeldList::Sorted(list);
        HeldPolicy { header, list }
    };
    live.cluster.kill(3).await.unwrap();
    let in_force = without_second_root(1);
    committee
        .publish_policy(&in_force, &in_force.list)
        .await
        .unwrap();
    add_second_relation(&live).await;

    let refused = committee
        .publish_policy(&without_second_root(2), &in_force.list)
        .await;
    let said = refused.unwrap_err().to_string();
    assert!(said.contains("does not admit relation 2"), "{said}");
    committee
        .publish_policy(&in_force, &in_force.list)
        .await
        .unwrap();

    live.cluster.restart(3).await.unwrap();
    eventually(async || {
        let status = committee.validator(3).unwrap().status().await;
        status.is_ok_and(|status| status.policy == in_force.header)
    })
    .await;
    live.regulator().await.renew_policy().await.unwrap();
}

const UPDATE: &str = "--timeout 3 network update --network net/network.toml";

async fn submit(network: &Network, seat: u16, submission: &Submission) {
    let committee = network.committee();
    let submit = || {
        committee
            .validator(seat)
            .unwrap()
            .submit(submission.clone())
    };
    committee.patiently(submit).await.unwrap();
}

#[tokio::test]
async fn v27_a_retirement_that_would_strand_a_transfer_is_refused_unless_it_is_forced() {
    let (mut live, _) = on_first_relation().await;
    add_second_relation(&live).await;
    let network = live.network.clone();
    let mut factory = Factory::new(network.file(), Version::FIRST);
    let (finished, plan) = (factory.many(1).unwrap(), factory.plan(Shape::Standard));
    for seat in 0..4 {
        submit(&network, seat, &finished[0]).await;
    }
    let sign = |number| format!("{UPDATE} sign early --key net/validator-{number}/validator.key");
    let propose = format!("{UPDATE} propose --retire-relation 1 --out");
    for command in [format!("{propose} early"), sign(1), sign(2), sign(3)] {
        live.shell.run(&command).await;
    }

    // One validator signs a transfer, and the others move to a later policy without hearing of it.
    for validator in 1..4 {
        live.cluster.kill(validator).await.unwrap();
    }
    let (draft, half_signed) = factory.submission(&plan).unwrap();
    submit(&network, 0, &half_signed).await;
    live.cluster.kill(0).await.unwrap();
    for validator in 1..4 {
        live.cluster.restart(validator).await.unwrap();
    }
    let limit = LimitsChange::default().per_transfer(Some(amount("1000")));
    live.regulator()
        .await
        .change_limits(3, limit)
        .await
        .unwrap();
    let unknown = live.shell.error(&format!("{propose} late")).await;
    assert_eq!(unknown["code"], "unavailable", "{unknown}");

    live.cluster.restart(0).await.unwrap();
    for command in [
        format!("{propose} late"),
        format!("{UPDATE} propose --retire standard=1 --out late"),
        sign(4),
        format!("{UPDATE} publish early"),
    ] {
        let said = live.shell.error(&command).await["message"].to_string();
        assert!(
            said.contains(&format!("1 in all, such as {}", draft.id)),
            "{said}"
        );
    }
    assert!(!live.shell.path("late").exists());
    for command in [format!("{propose} forced"), sign(4)] {
        live.shell.run(&format!("{command} --force")).await;
    }

    // Once a rival has spent its coins, the transfer has nothing more to lose.
    let first_policy = Arc::new(factory.policy.clone());
    let policy = network.committee().current_policy(&first_policy).await;
    factory.policy = Arc::unwrap_or_clone(policy.unwrap());
    let rival = TransferPlan {
        secret: Secret::random(&mut rand::thread_rng()),
        ..plan
    };
    let (_, rival) = factory.submission(&rival).unwrap();
    for seat in 1..4 {
        submit(&network, seat, &rival).await;
    }
    live.shell.run(&format!("{UPDATE} publish early")).await;
}
