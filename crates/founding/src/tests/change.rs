//! Changes of committee, with a cheat among the members.

use std::fs;

use paxpay_blindsig::SecretKey;
use paxpay_protocol::Bytes;
use paxpay_protocol::live::{CheckedNetwork, CircuitKeys, NetworkFile, ValidatorKey};

use super::*;
use crate::rounds::Party;
use paxpay_client::internal::read_armored;

/// A network of four in the folder `net`, whose fourth key is lost.
struct Present {
    folder: TempDir,
    network: CheckedNetwork,
}

/// A planned change, and its new members' private folders.
struct Planned {
    change: CommitteeChange,
    homes: Vec<PathBuf>,
    dealer_keys: Vec<PathBuf>,
}

impl Present {
    fn new() -> Self {
        let circuit = CircuitKeys {
            name: "mint".into(),
            version: 1,
            relation: 1,
            retired: false,
            list_depth: 16,
            proving_key_hash: Bytes([0; 32]),
            proving_key_bytes: 0,
            verifying_key: Vec::new(),
        };
        let (folder, secret) = (
            tempfile::tempdir().unwrap(),
            SecretKey::random(&mut rand::thread_rng()),
        );
        let founded = Blueprint::default()
            .deal(&secret, vec![circuit], false)
            .unwrap();
        founded.write(&folder.path().join("net")).unwrap();
        Self {
            folder,
            network: founded.network,
        }
    }

    fn key(&self, number: usize) -> PathBuf {
        self.folder
            .path()
            .join(format!("net/validator-{number}/validator.key"))
    }

    fn plan(&self, name: &str, size: usize) -> Planned {
        let root = self.folder.path().join(name);
        let names: Vec<_> = (0..size).map(|place| format!("heir-{place}")).collect();
        let cards = names
            .iter()
            .map(|name| card(&root, name, Role::Validator))
            .collect();
        Planned {
            change: CommitteeChange::plan(
                root.join("exchange"),
                &self.network,
                vec![3, 1, 2],
                cards,
            )
            .unwrap(),
            homes: names.iter().map(|name| root.join(name)).collect(),
            dealer_keys: (1..=3).map(|number| self.key(number)).collect(),
        }
    }
}

impl Planned {
    /// Takes the first `count` steps, as every member.
    fn take_steps(&self, count: usize) {
        let (change, fingerprint) = (&self.change, self.change.fingerprint());
        for step in 0..count {
            for path in if [0, 3].contains(&step) {
                &self.dealer_keys
            } else {
                &self.homes
            } {
                match step {
                    0 => change.deal(path, &fingerprint).map(drop),
                    1 => change.confirm(path, &fingerprint).map(drop),
                    2 => change.sign(path).map(drop),
                    3 => change.agree(path, &fingerprint).map(drop),
                    _ => change.install(path, None).map(drop),
                }
                .unwrap();
            }
        }
    }
}

#[test]
fn a_committee_of_any_size_gets_shares_of_the_same_key_and_each_step_can_be_run_again() {
    for size in [1, 4, 7] {
        let present = Present::new();
        let planned = present.plan("next", size);
        planned.take_steps(5);
        let next = planned.change.next_network().unwrap();
        planned.take_steps(5);
        assert_eq!(planned.change.next_network().unwrap().text(), next.text());

        assert!(
            next.id() == present.network.id() && next.committee() == present.network.committee()
        );
        assert_eq!((next.era().number(), next.size()), (2, size));
        next.check_share_keys().unwrap();
        assert!(present.network.successor(next.text()).unwrap().is_some());
        assert!(next.successor(present.network.text()).unwrap().is_none());
        let key_file = planned.homes[0].join("validator-5/validator.key");
        let key: ValidatorKey = read_armored(&key_file, next.id()).unwrap();
        assert_eq!(next.seat_of(&key).unwrap(), Some(4));
    }
}

#[test]
fn a_dealer_who_deals_another_secret_than_its_share_is_named() {
    let present = Present::new();
    let Planned { change, homes, .. } = &{
        let planned = present.plan("next", 4);
        planned.take_steps(1);
        planned
    };
    let key: ValidatorKey = read_armored(&present.key(2), present.network.id()).unwrap();
    let cheat = Party {
        board: change.board.clone(),
        place: change.board.dealers[1],
        signer: key.signer(),
        secret: key.dealing_secret(),
        former_share: Some(SecretKey::random(&mut rand::thread_rng())),
    };
    let deal = cheat.deal().unwrap();
    let confirm = || change.confirm(&homes[0], &change.fingerprint());
    assert_fails(confirm(), "validator-2: ", "another secret than its share");
    fs::remove_file(deal).unwrap();
    assert_fails(confirm(), "validator-2: its deal is missing", "");
}

#[test]
fn attack_26_no_validator_agrees_to_two_successors_and_no_file_names_another() {
    let present = Present::new();
    let (first, second) = (present.plan("first", 4), present.plan("second", 4));
    first.take_steps(4);
    second.take_steps(3);
    let agree = |number| {
        second
            .change
            .agree(present.key(number), &second.change.fingerprint())
    };
    assert_fails(
        agree(1),
        "this validator has agreed to another committee",
        "",
    );
    agree(4).unwrap();
    let refusal = second.change.next_network().err().unwrap().to_string();
    assert!(
        refusal.starts_with("1 present members have agreed, and it takes 3"),
        "{refusal}"
    );

    // With more faulty members than it bears, a holder of the first file still takes no other.
    for number in 1..=2 {
        fs::remove_file(present.key(number).with_extension("agreed")).unwrap();
        agree(number).unwrap();
    }
    let [first, second] = [first, second].map(|planned| planned.change.next_network().unwrap());
    let taken = first.successor(second.text()).map_err(Into::into);
    assert_fails(taken, "invalid network file", "another committee");
}

#[test]
fn an_edited_succession_is_refused() {
    let present = Present::new();
    let planned = present.plan("next", 4);
    planned.take_steps(4);
    let next = planned.change.next_network().unwrap();
    let agreement = next
        .unchecked()
        .agreement_by(&read_armored(&present.key(1), next.id()).unwrap());
    for (old, new, cause) in [
        (
            agreement.unwrap().to_string(),
            "00".repeat(64),
            "has not agreed",
        ),
        (
            present.network.config().endpoints[0].clone(),
            "127.0.0.1:1".into(),
            "has not signed",
        ),
        (
            next.members()[5].receipt_key.to_string(),
            next.members()[0].receipt_key.to_string(),
            "share a key",
        ),
        ("format = 2".into(), "format = 1".into(), "does not fit"),
    ] {
        let edited = NetworkFile::parse(&next.text().replace(&old, &new)).unwrap();
        assert_fails(
            CheckedNetwork::new(edited).map_err(Into::into),
            "invalid network file",
            cause,
        );
    }
}

#[test]
fn a_bad_plan_or_a_step_by_the_wrong_party_is_refused_with_its_cause() {
    let present = Present::new();
    let root = present.folder.path();
    let plan = |dealers: &[usize], card: Card| {
        CommitteeChange::plan(
            root.join("exchange"),
            &present.network,
            dealers.into(),
            vec![card],
        )
    };
    let ash = card(root, "ash", Role::Validator);
    assert_fails(
        plan(&[1, 2], ash.clone()),
        "it takes at least 3 dealers",
        "",
    );
    assert_fails(plan(&[1, 2, 2], ash.clone()), "a dealer is named twice", "");
    assert_fails(
        plan(&[0, 1, 2], ash.clone()),
        "a dealer is one of the validators 1 to 4",
        "",
    );
    assert_fails(
        plan(&[1, 2, 3], card(root, "bank", Role::Issuer)),
        "the card of bank",
        "",
    );
    let endpoint = present.network.config().endpoints.first().cloned();
    assert_fails(
        plan(
            &[1, 2, 3],
            Card {
                endpoint,
                ..ash.clone()
            },
        ),
        "ash has the endpoint",
        "",
    );
    let signing_key = present.network.members()[0].receipt_key;
    assert_fails(
        plan(
            &[1, 2, 3],
            Card {
                signing_key,
                ..ash.clone()
            },
        ),
        "ash has served",
        "",
    );

    let change = plan(&[1, 2, 3], ash.clone()).unwrap();
    assert_fails(plan(&[1, 2, 4], ash), "", "holds another plan");
    assert_fails(
        change.deal(present.key(1), "0000"),
        "this plan has another fingerprint",
        "",
    );
    assert_fails(
        change.deal(present.key(4), &change.fingerprint()),
        "the plan does not name",
        "",
    );
    assert_fails(
        change.sign(root.join("bank")),
        "the plan lacks the card of bank",
        "",
    );
}
