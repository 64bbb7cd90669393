//! `paxpay committee next`, and what keeps the present members from agreeing too early. All validators are
//! real processes.

use std::cell::Cell;
use std::fs;

use paxpay_sdk::{Change, HandoverPhase, HandoverProgress, Issuer, Network, Proposal, Wallet};
use paxpay_testkit::free_ports;
use rustix::process::{Pid, Resource, Rlimit, prlimit};
use serde_json::{Value, json};
use tokio::process::Child;

use super::processes::{destroy_founders, run_node};
use crate::running::*;
use crate::support::*;

/// Three members stay, one joins, and one leaves.
const ASH: &str = "--key net/validator-1/validator.key --dir ash";
const BIRCH: &str = "--key net/validator-2/validator.key --dir birch";
const CEDAR: &str = "--key net/validator-3/validator.key --dir cedar";
const JOINER: &str = "--dir elm";
const LEAVER: &str = "--key net/validator-4/validator.key";
const NEW_MEMBERS: [&str; 4] = ["ash", "birch", "cedar", "elm"];

/// A network in which Alice has 100, and a plan that replaces its fourth member.
struct Planned {
    live: Live,
    alice: Wallet,
    bob: Wallet,
    fingerprint: String,
    /// How many commands have been run.
    commands: Cell<usize>,
}

impl Planned {
    async fn new() -> Self {
        let live = Live::start(true, 4).await;
        let alice = live.registered_wallet("alice").await;
        let bob = live.registered_wallet("bob").await;
        live.mint(&alice, "100").await;
        let mut planned = Self {
            live,
            alice,
            bob,
            fingerprint: String::new(),
            commands: Cell::new(0),
        };
        let mut plan =
            "committee plan --exchange exchange --network net/network.toml --dealers 1,2,3"
                .to_owned();
        for (name, port) in NEW_MEMBERS.iter().zip(free_ports(4).unwrap()..) {
            let endpoint = format!("127.0.0.1:{port}");
            planned
                .run(&format!(
                    "keygen validator --dir {name} --name {name} --endpoint {endpoint}"
                ))
                .await;
            plan += &format!(" {name}/{name}.card");
        }
        planned.fingerprint = planned.run(&plan).await["fingerprint"]
            .as_str()
            .unwrap()
            .into();
        planned
    }

    async fn run(&self, arguments: &str) -> Value {
        self.commands.set(self.commands.get() + 1);
        self.live.shell.run(arguments).await
    }

    /// Runs `next` for one member, who must take just these steps.
    async fn next(&self, member: &str, steps: &[&str]) -> Value {
        let fingerprint = if steps.contains(&"accept") {
            &self.fingerprint
        } else {
            ""
        };
        let progress = self
            .run(&format!(
                "committee next --exchange exchange {member} --yes {fingerprint}"
            ))
            .await;
        assert_eq!(progress["done"], json!(steps), "{progress}");
        progress
    }

    /// Everything until each new member has signed. The last one to sign installs at once.
    async fn sign(&self) {
        let first = self.next(ASH, &["accept", "deal"]).await;
        assert_eq!(first["files"], json!(["exchange/rounds/validator-1.deal"]));
        assert_eq!(
            first["waiting"]["parties"],
            json!(["validator-2", "validator-3"])
        );
        self.next(BIRCH, &["accept", "deal"]).await;
        self.next(CEDAR, &["accept", "deal", "confirm"]).await;
        self.next(JOINER, &["accept", "confirm"]).await;
        self.next(ASH, &["confirm"]).await;
        self.next(BIRCH, &["confirm", "sign"]).await;
        self.next(CEDAR, &["sign"]).await;
        self.next(JOINER, &["sign"]).await;
        let last = self.next(ASH, &["sign", "install"]).await;
        assert_eq!(last["config"], "ash/validator-5/validator.toml");
        assert_eq!(last["waiting"]["step"], "start");
    }

    async fn install(&self) {
        self.sign().await;
        for member in [BIRCH, CEDAR, JOINER] {
            self.next(member, &["install"]).await;
        }
    }

    /// Waits until `holds` is true of each new validator.
    async fn until_each(&self, holds: impl Fn(&HandoverProgress) -> bool) {
        let path = self.live.shell.path("elm/network.toml");
        let heirs = Network::open_as_operator(path, simulating()).await.unwrap();
        eventually(async || {
            let members = heirs.health().await.validators;
            members
                .iter()
                .all(|member| member.handover.as_ref().is_some_and(&holds))
        })
        .await;
    }

    /// Starts the new validators, and waits until they have caught up.
    async fn start(&self) -> Vec<Child> {
        let start =
            |(name, number)| run_node(&self.live.shell, &format!("{name}/validator-{number}"));
        let processes = NEW_MEMBERS.iter().zip(5..).map(start).collect();
        self.until_each(|handover| handover.logs.iter().all(|log| log.unread == Some(0)))
            .await;
        processes
    }

    async fn until_taken_over(&self) {
        // The member who publishes may be quick enough to close within the same command.
        self.until_each(|handover| match handover.phase {
            HandoverPhase::Open => handover.logs.iter().all(|log| log.taken),
            phase => phase == HandoverPhase::Closed,
        })
        .await;
    }

    fn agreement(&self, number: usize) -> String {
        let key = format!("net/validator-{number}/validator.key");
        format!(
            "committee agree --exchange exchange --key {key} {}",
            self.fingerprint
        )
    }

    async fn assert_refused(&self, command: &str, code: &str, cause: &str) {
        let error = self.live.shell.error(command).await;
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }

    async fn is_agreed(&self, file: &str) -> bool {
        Network::open(self.live.shell.path(file)).await.is_ok()
    }
}

#[tokio::test]
async fn committee_next_replaces_one_member_of_four_in_25_commands() {
    let mut planned = Planned::new().await;
    planned.install().await;
    let _heirs = planned.start().await;
    let first = planned.next(ASH, &["agree"]).await;
    assert_eq!(first["waiting"]["step"], "agree");
    planned.next(BIRCH, &["agree"]).await;
    pay(&planned.alice, to(&planned.bob, "1")).await;
    // Whether this member's validator has taken over by the end of the command is a race.
    let publishing = planned
        .run(&format!("committee next --exchange exchange {CEDAR} --yes"))
        .await;
    let done = publishing["done"].as_array().unwrap();
    assert_eq!(done[..3], ["agree", "publish", "update"]);
    planned.until_taken_over().await;
    pay(&planned.alice, to(&planned.bob, "2")).await;

    let staying = planned.next(ASH, &["update", "close"]).await;
    assert!(staying["may_retire"] == false && staying["waiting"]["step"] == "close");
    planned.next(BIRCH, &["update", "close"]).await;
    let joining = planned.next(JOINER, &["update", "close"]).await;
    assert!(joining["finished"] == true && joining["may_retire"] == false);
    let last = planned.next(CEDAR, &["close"][..4 - done.len()]).await;
    let leaving = planned.next(LEAVER, &["accept"]).await;
    assert!(last["may_retire"] == true && leaving["may_retire"] == true);
    assert_eq!(planned.commands.get(), 25);

    destroy_founders(&mut planned.live).await;
    assert_eq!(planned.next(JOINER, &[]).await["finished"], true);
    let path = planned
        .live
        .shell
        .path(leaving["network"].as_str().unwrap());
    let network = Network::open_with(path, simulating()).await.unwrap();
    assert_eq!(network.health().await.spare, 1);
    pay(&planned.alice, to(&planned.bob, "3")).await;
    assert_eq!(synced(&planned.bob).await, "6.00");
}

#[tokio::test]
async fn committee_next_asks_for_the_fingerprint_once_and_before_what_cannot_be_undone() {
    let planned = Planned::new().await;
    let (shell, fingerprint) = (&planned.live.shell, &planned.fingerprint);
    let next = format!("committee next --exchange exchange {ASH}");
    let stops_before = async |arguments: &str, step: &str| {
        let output = shell.paxpay(arguments).output().await.unwrap();
        let progress: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(
            output.status.code() == Some(3) && progress["waiting"]["step"] == step,
            "{progress}"
        );
    };
    stops_before(&format!("{next} --yes"), "accept").await;
    planned
        .assert_refused(
            &format!("{next} --yes 0000"),
            "wrong_network",
            "another fingerprint",
        )
        .await;
    let declined = [("than the exchange:", &fingerprint[..]), ("[y/N]", "n")];
    assert!(
        at_prompts(shell, &next, &declined)
            .await
            .contains("It waits for your consent")
    );
    stops_before(&next, "deal").await;
    assert!(!shell.path("exchange/rounds").exists());
    let shown = at_prompts(shell, &next, &[("[y/N]", "y")]).await;
    assert!(
        shown.contains("Done: dealt.") && shown.contains("validator-2, validator-3 to deal"),
        "{shown}"
    );

    // Another plan in the same place is not taken for the one that was accepted.
    fs::remove_dir_all(shell.path("exchange")).unwrap();
    shell.run("committee plan --exchange exchange --network net/network.toml --dealers 1,2,3 ash/ash.card").await;
    stops_before(&format!("{next} --yes"), "accept").await;
}

/// Lets no file of these validators grow, so that they answer and read no further.
fn fill_disks(processes: &[Child]) {
    for process in processes {
        let (id, current) = (Pid::from_raw(process.id().unwrap() as i32), Some(1));
        prlimit(
            id,
            Resource::Fsize,
            Rlimit {
                current,
                maximum: None,
            },
        )
        .unwrap();
    }
}

#[tokio::test]
async fn v21_nobody_agrees_or_publishes_until_a_quorum_of_heirs_has_caught_up() {
    let planned = Planned::new().await;
    let (shell, agree) = (&planned.live.shell, planned.agreement(1));
    planned.install().await;
    planned
        .assert_refused(&agree, "unavailable", "ash, birch, cedar, elm to start")
        .await;
    let proposed = fs::read_to_string(shell.path("ash/network.toml")).unwrap();
    assert!(!planned.is_agreed("ash/network.toml").await);
    planned.alice.update_network(&proposed).await.unwrap_err();
    assert!(
        planned
            .live
            .client(0)
            .publish_network(proposed)
            .await
            .is_err()
    );

    let fall_behind = async |heirs: &[Child]| {
        fill_disks(&heirs[2..]);
        pay(&planned.alice, to(&planned.bob, "1")).await;
    };
    let restart = async |heirs: Vec<Child>| {
        for mut heir in heirs {
            heir.kill().await.unwrap();
        }
        planned.start().await
    };
    let heirs = planned.start().await;
    planned
        .assert_refused(
            "network status --network ash/network.toml",
            "unavailable",
            "healthy",
        )
        .await;
    fall_behind(&heirs).await;
    planned
        .assert_refused(&agree, "unavailable", "cedar, elm to catch up")
        .await;
    assert!(!shell.path("net/validator-1/validator.agreed").exists());

    let heirs = restart(heirs).await;
    for number in 1..=3 {
        shell.run(&planned.agreement(number)).await;
    }
    fall_behind(&heirs).await;
    let publish = "committee publish --exchange exchange --network net/network.toml";
    planned
        .assert_refused(publish, "unavailable", "cedar, elm to catch up")
        .await;
    pay(&planned.alice, to(&planned.bob, "1")).await;
    assert_eq!(planned.alice.network().file().era().number(), 1);

    let _heirs = restart(heirs).await;
    shell.run(publish).await;
    planned.until_taken_over().await;
    shell.run("network status --network ash/network.toml").await;
    shell
        .run("committee close --network birch/network.toml --key birch/validator-6/validator.key")
        .await;
    assert!(
        planned.is_agreed("ash/network.toml").await
            && planned.is_agreed("birch/network.toml").await
    );

    // Three members have not closed, so nobody agrees to the change after this one.
    let endpoint = format!("127.0.0.1:{}", free_ports(1).unwrap());
    shell
        .run(&format!(
            "keygen validator --dir fir --name fir --endpoint {endpoint}"
        ))
        .await;
    let plan =
        "committee plan --exchange later --network net/network.toml --dealers 5,6,7 fir/fir.card";
    let fingerprint = shell.run(plan).await["fingerprint"]
        .as_str()
        .unwrap()
        .to_owned();
    let keys = ["ash/validator-5", "birch/validator-6", "cedar/validator-7"]
        .map(|folder| format!("--key {folder}/validator.key"));
    for key in &keys {
        shell
            .run(&format!(
                "committee deal --exchange later {key} {fingerprint}"
            ))
            .await;
    }
    shell
        .run(&format!(
            "committee next --exchange later --dir fir {fingerprint}"
        ))
        .await;
    let agree = format!("committee agree --exchange later {} {fingerprint}", keys[0]);
    let unclosed = "validator-5, validator-7, validator-8 to close the last handover";
    planned.assert_refused(&agree, "refused", unclosed).await;
}

#[tokio::test]
async fn v26_next_carries_an_update_of_the_network_file_into_the_change() {
    let planned = Planned::new().await;
    let (shell, network) = (&planned.live.shell, &planned.live.network);
    planned.install().await;
    let _heirs = planned.start().await;
    let key = Issuer::replace_key(network, shell.path("net/issuer.key")).unwrap();
    let mut proposal = Proposal::new(network, [Change::IssuerKey(key)]).unwrap();
    for number in 1..=3 {
        proposal
            .sign(shell.path(format!("net/validator-{number}/validator.key")))
            .unwrap();
    }
    network
        .publish_update(&proposal.to_text().unwrap())
        .await
        .unwrap();
    planned
        .assert_refused(&planned.agreement(1), "refused", "moved on to version 2")
        .await;

    planned.next(JOINER, &["update", "sign"]).await;
    planned.next(ASH, &["sign"]).await;
    planned.next(BIRCH, &["sign", "update", "agree"]).await;
    planned.next(ASH, &["update", "agree"]).await;
    shell
        .run(&format!("committee next --exchange exchange {CEDAR} --yes"))
        .await;
    planned.until_taken_over().await;
    let status = shell.run("network status --network elm/network.toml").await;
    assert_eq!(status["validators"][3]["network_version"], 1002);
}

#[tokio::test]
async fn v27_install_fetches_the_proving_keys_or_writes_nothing() {
    let planned = Planned::new().await;
    let shell = &planned.live.shell;
    planned.sign().await;
    for keys in &planned.live.network.file().config().circuits {
        let installed = fs::read(shell.path("ash/keys").join(keys.file_name())).unwrap();
        assert_eq!(blake3::hash(&installed), keys.proving_key_hash.0);
    }
    fs::remove_file(shell.path("net/keys")).unwrap();
    fs::remove_dir_all(shell.path("cache")).unwrap();
    let install = "committee install --exchange exchange --dir elm";
    planned
        .assert_refused(install, "proving_key", "Nothing was installed")
        .await;
    assert!(
        ["keys", "validator-8", "network.toml"]
            .iter()
            .all(|name| !shell.path("elm").join(name).exists())
    );
    shell.run(&format!("{install} --keys ash/keys")).await;
}
