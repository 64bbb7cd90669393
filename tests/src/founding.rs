//! A network with no dealer, founded on the command line by parties who share only files.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use paxpay_testkit::{Cluster, free_ports};
use serde_json::Value;

use crate::running::Shell;
use crate::support::copy_folder;

/// Four validators, and the issuer.
const PARTIES: [&str; 5] = ["ash", "birch", "cedar", "dogwood", "treasury"];

/// Each party's own machine, with its private folder `home` and its copy of `exchange`.
struct Machines([Shell; 5]);

impl Machines {
    /// Runs one party's command, and then sends its exchange to the others.
    async fn act(&self, party: usize, command: &str) -> Value {
        let answer = self.0[party]
            .run(&format!("{command} --dir home --exchange exchange"))
            .await;
        self.send_exchange(party);
        answer
    }

    fn send_exchange(&self, party: usize) {
        for other in (0..5).filter(|other| *other != party) {
            copy_folder(&self.0[party].path("exchange"), &self.0[other].path("."));
        }
    }
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_under(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.into()],
    }
}

/// A file's bytes, decoded if it is in the text form of keys and messages.
fn contents(path: &Path) -> Vec<u8> {
    let bytes = fs::read(path).unwrap();
    let armored = str::from_utf8(&bytes)
        .ok()
        .and_then(|text| text.strip_prefix("paxpay-")?.split_once(':'));
    armored
        .map(|(_, body)| URL_SAFE_NO_PAD.decode(body.trim()).unwrap())
        .unwrap_or(bytes)
}

/// The two secrets of its founder key, and a validator's two shares. A network's tag comes first.
fn secrets(machine: &Shell, party: usize) -> Vec<[u8; 32]> {
    let share = (party < 4).then(|| format!("home/validator-{}/validator.key", party + 1));
    let files = ["home/founder.key".into()].into_iter().chain(share);
    files
        .flat_map(|file: String| contents(&machine.path(file))[4..68].as_chunks().0.to_vec())
        .collect()
}

fn assert_each_holds_only_its_own_secrets(machines: &[Shell]) {
    let owned = machines
        .iter()
        .enumerate()
        .map(|(party, machine)| secrets(machine, party));
    let owned: Vec<_> = owned
        .enumerate()
        .flat_map(|(party, all)| all.into_iter().map(move |one| (party, one)))
        .collect();
    for (party, machine) in machines.iter().enumerate() {
        assert!(
            !machine.path("home/work").exists(),
            "a contribution's secrets are left"
        );
        let mut found = Vec::new();
        for file in files_under(&machine.path(".")) {
            let bytes = contents(&file);
            let holds = |secret: &[u8; 32]| memchr::memmem::find(&bytes, secret).is_some();
            found.extend(
                owned
                    .iter()
                    .filter(|(_, secret)| holds(secret))
                    .map(|(owner, _)| (*owner, file.clone())),
            );
        }
        let private = machine.path(".").join("home");
        assert!(
            found.len() >= 2
                && found
                    .iter()
                    .all(|(owner, file)| *owner == party && file.starts_with(&private)),
            "{found:?}"
        );
    }
}

#[tokio::test]
async fn real_proofs_on_a_network_that_four_validators_found_with_no_dealer() {
    let machines = Machines(PARTIES.map(|_| Shell::new()));
    let port = free_ports(4).unwrap();
    let issuer = &machines.0[4];
    for ((name, machine), port) in PARTIES.iter().zip(&machines.0).zip(port..) {
        let role = if *name == "treasury" {
            "issuer".into()
        } else {
            format!("validator --tls --endpoint 127.0.0.1:{port}")
        };
        let card = machine
            .run(&format!("keygen {role} --dir home --name {name}"))
            .await;
        fs::copy(
            machine.path(card["card"].as_str().unwrap()),
            issuer.path(name),
        )
        .unwrap();
    }
    let roster = issuer
        .run(&format!(
            "roster new --exchange exchange {}",
            PARTIES.join(" ")
        ))
        .await;
    machines.send_exchange(4);
    for party in 0..5 {
        machines
            .act(
                party,
                &format!("roster accept {}", roster["fingerprint"].as_str().unwrap()),
            )
            .await;
    }
    for round in ["deal", "confirm", "sign"] {
        assert_eq!(
            issuer.error("dkg verify --exchange exchange").await["code"],
            "not_found"
        );
        for party in 0..4 {
            machines.act(party, &format!("dkg {round}")).await;
        }
    }

    machines.act(0, "ceremony new --circuits mint").await;
    for (phase, contributors) in [(1, [0, 1]), (2, [2, 3])] {
        for party in contributors {
            machines.act(party, "ceremony contribute").await;
        }
        machines
            .act(
                contributors[1],
                &format!("ceremony finalize --phase {phase}"),
            )
            .await;
    }
    for party in [0, 1, 2, 3, 4, 0, 1, 2] {
        machines.act(party, "network assemble").await;
    }
    let verify = "ceremony verify --dir home --exchange exchange --network home/network.toml \
                  --out circuits.toml";
    let ceremony = issuer.run(verify).await;
    let contributors: Vec<_> = ceremony["contributions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| &one["by"])
        .collect();
    assert_eq!(contributors, PARTIES[..4]);
    let circuits = paxpay_protocol::CircuitKeys::list_from_text(
        &fs::read_to_string(issuer.path("circuits.toml")).unwrap(),
    );
    assert_each_holds_only_its_own_secrets(&machines.0);

    // Each validator runs from its own folder; these links only let one `Cluster` start them all.
    let user = Shell::new();
    fs::copy(issuer.path("home/network.toml"), user.path("network.toml")).unwrap();
    for (number, machine) in (1..=4).zip(&machines.0) {
        let folder = format!("validator-{number}");
        std::os::unix::fs::symlink(machine.path("home").join(&folder), user.path(folder)).unwrap();
    }
    let cluster = Cluster::start(&user.path(".")).await.unwrap();
    assert_eq!(
        circuits.unwrap(),
        cluster.network().file().config().circuits
    );
    let origin = &user.run("network status --network network.toml").await["origin"];
    assert_eq!(
        (&origin["kind"], &origin["transcript"]),
        (&"ceremony".into(), &ceremony["transcript"])
    );
    let wallet = user
        .run("wallet --dir alice create --network network.toml")
        .await;
    let mint = format!(
        "mint {} 100.00 --reference opening",
        wallet["address"].as_str().unwrap()
    );
    let minted = issuer
        .run(&format!(
            "issuer --network home/network.toml --key home/issuer.key {mint}"
        ))
        .await;
    assert_eq!(minted["status"], "confirmed");
    assert_eq!(
        user.run("wallet --dir alice sync").await["available"],
        "100.00"
    );
    cluster.stop().await.unwrap();
}
