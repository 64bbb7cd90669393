//! Changes of committee, with a cheat among the members.

use std::fs;

use paxpay_blindsig::SecretKey;
use paxpay_client::{read_armored, write_public};
use paxpay_protocol::{Bytes, CheckedNetwork, CircuitKeys, NetworkFile, ValidatorKey};

use super::*;
use crate::rounds::KeyedParty;

const PROVING_KEY: &[u8] = b"a proving key";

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
        Self::with_verifying_key(Vec::new())
    }

    fn with_verifying_key(verifying_key: Vec<u8>) -> Self {
        let circuit = CircuitKeys {
            name: "mint".into(),
            version: 1,
            relation: 1,
            retired: false,
            list_depth: 16,
            proving_key_hash: Bytes(blake3::hash(PROVING_KEY).into()),
            proving_key_bytes: PROVING_KEY.len() as u64,
            verifying_key,
        };
        let folder = tempfile::tempdir().unwrap();
        let secret = SecretKey::random(&mut rand::thread_rng());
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

    fn key_name(&self) -> String {
        self.network.config().circuits[0].file_name()
    }

    fn plan(&self, name: &str, size: usize) -> Planned {
        let root = self.folder.path().join(name);
        let names: Vec<_> = (0..size).map(|place| format!("heir-{place}")).collect();
        let cards = names
            .iter()
            .map(|name| card(&root, name, Role::Validator))
            .collect();
        write_public(
            &root.join("exchange/keys").join(self.key_name()),
            PROVING_KEY,
        )
        .unwrap();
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
    fn install(&self, home: &Path, keys: Option<&Path>) -> Result<PathBuf> {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(self.change.install(home, keys, Settings::default()))
    }

    /// Takes the first `count` steps, as every member. No validator runs, so they agree without asking any.
    fn take_steps(&self, count: usize) {
        let (change, fingerprint) = (&self.change, self.change.fingerprint());
        for step in 0..count {
            for path in if [0, 4].contains(&step) {
                &self.dealer_keys
            } else {
                &self.homes
            } {
                match step {
                    0 => change.deal(path, &fingerprint).map(drop),
                    1 => change.confirm(path, &fingerprint).map(drop),
                    2 => change.sign(path).map(drop),
                    3 => self.install(path, None).map(drop),
                    _ => change.sign_agreement(path).map(drop),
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
    let cheat = KeyedParty {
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
    first.take_steps(5);
    second.take_steps(3);
    let agree = |number| second.change.sign_agreement(&present.key(number));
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
    planned.take_steps(5);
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

fn installed(home: &Path) -> CheckedNetwork {
    let text = read_text(home.join("network.toml")).unwrap();
    CheckedNetwork::proposed(NetworkFile::parse(&text).unwrap()).unwrap()
}

#[test]
fn v26_a_repeated_install_takes_the_later_file_and_never_an_earlier_one() {
    let present = Present::new();
    let mut planned = present.plan("next", 4);
    planned.take_steps(4);
    let home = planned.homes[0].clone();
    let exchange = present.folder.path().join("next/exchange");
    assert_eq!(installed(&home).rank(), (2, false, 1001));
    assert!(CheckedNetwork::parse(installed(&home).text()).is_err());

    let mut config = present.network.config().clone();
    config.version += 1;
    let mut update = present.network.unchecked().revised(config);
    for key_file in &planned.dealer_keys {
        update.sign(&read_armored(key_file, present.network.id()).unwrap());
    }
    let mut take_steps_from = |text: &str, count| {
        fs::write(exchange.join("network.toml"), text).unwrap();
        planned.change = CommitteeChange::open(&exchange).unwrap();
        planned.take_steps(count);
        installed(&home).rank()
    };
    let (earlier, later) = (present.network.text(), &update.to_text().unwrap());
    assert_eq!(take_steps_from(later, 4), (2, false, 1002));
    assert_eq!(take_steps_from(earlier, 4), (2, false, 1002));
    take_steps_from(later, 5);
    assert_eq!(take_steps_from(later, 4), (2, true, 1002));
}

#[test]
fn v21_install_never_replaces_the_file_that_a_present_validator_runs_from() {
    let present = Present::new();
    let planned = present.plan("next", 4);
    planned.take_steps(3);
    let home = &planned.homes[0];
    fs::write(home.join("network.toml"), present.network.text()).unwrap();
    assert_fails(
        planned.install(home, None),
        "",
        "the file of another committee",
    );
    assert_eq!(installed(home).text(), present.network.text());
    assert!(!home.join("validator-5").exists());
}

#[test]
fn v26_a_plan_whose_network_file_would_be_too_long_is_refused_before_any_deal() {
    let small = Present::new();
    let planned = small.plan("next", 4);
    planned.take_steps(5);
    let room = NetworkFile::MAX_BYTES - planned.change.next_network().unwrap().text().len();

    // The key is written in hexadecimal, and the length of a few numbers varies.
    let present = Present::with_verifying_key(vec![0; room / 2 - 16]);
    let fitting = present.plan("fitting", 4);
    fitting.take_steps(5);
    assert!(CheckedNetwork::parse(fitting.change.next_network().unwrap().text()).is_ok());

    let root = present.folder.path().join("larger");
    let cards = (0..5).map(|place| card(&root, &format!("heir-{place}"), Role::Validator));
    let planned = CommitteeChange::plan(
        root.join("exchange"),
        &present.network,
        vec![1, 2, 3],
        cards.collect(),
    );
    assert_fails(planned, "with these members", "plan a smaller committee");
    assert!(!root.join("exchange").exists());
}

#[test]
fn v27_install_finds_the_proving_keys_beside_the_network_file_and_refuses_wrong_ones() {
    let present = Present::new();
    let planned = present.plan("next", 4);
    planned.take_steps(3);
    let (home, wrong) = (&planned.homes[0], present.folder.path().join("wrong"));
    write_public(&wrong.join(present.key_name()), "another key").unwrap();
    assert_fails(
        planned.install(home, Some(&wrong)),
        "",
        "Nothing was installed",
    );
    assert!(
        ["keys", "validator-5", "network.toml"]
            .iter()
            .all(|name| !home.join(name).exists())
    );
    planned.install(home, None).unwrap();
    assert_eq!(
        fs::read(home.join("keys").join(present.key_name())).unwrap(),
        PROVING_KEY
    );
}
