use std::fs;
use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_client::{Network, Stage, read_armored};
use paxpay_protocol::{CircuitKeys, Genesis, Id, IssuerKey, NetworkFile};
use paxpay_snark::{ProvingKey, Trapdoor};

use super::*;
use crate::ceremony::{Action, Step};

const POINT: usize = 192;

/// Step 0 is the plan, 1 and 2 are powers, 3 is the opening, 4 and 5 are deltas, and 6 the keys.
fn ceremony(steps: usize) -> Table {
    let table = Table::after(3);
    (0..steps).for_each(|number| table.take_step(number));
    table
}

impl Table {
    fn take_step(&self, number: usize) {
        match number {
            0 => self.parties[4]
                .start_ceremony(crate::Blueprint::default().relation, &["standard", "mint"]),
            1 | 4 => self.parties[0].contribute(),
            2 | 5 => self.parties[1].contribute(),
            3 => self.parties[2].finalize(Phase::Powers),
            _ => self.parties[3].finalize(Phase::Circuits),
        }
        .unwrap();
    }

    fn step(&self, number: usize) -> Step {
        self.exchange
            .board
            .read(&self.exchange.step_file(number))
            .unwrap()
            .body
    }

    fn put(&self, number: usize, author: usize, step: Step) {
        self.exchange
            .board
            .write(
                &self.exchange.step_file(number),
                &self.parties[author].party.sign(step),
            )
            .unwrap();
    }

    /// What a check says once `author` has signed a changed step. The real one is then put back.
    fn cheat(
        &self,
        number: usize,
        author: usize,
        change: impl FnOnce(&mut Action),
    ) -> Result<CeremonyReport> {
        let (path, mut step) = (self.exchange.step_file(number), self.step(number));
        let honest = fs::read(&path).unwrap();
        change(&mut step.action);
        self.put(number, author, step);
        let verdict = self.parties[4].verify_ceremony();
        fs::write(path, honest).unwrap();
        verdict
    }

    /// Replaces the fourth point of a file by the first, or by the point (1, 0) of order two.
    fn spoil(&self, file: &mut Id, outside_subgroup: bool) {
        let mut bytes = fs::read(self.exchange.points_file(file)).unwrap();
        let points = bytes[16..].as_chunks_mut::<POINT>().0;
        points[3] = if outside_subgroup {
            std::array::from_fn(|index| u8::from(index == 0))
        } else {
            points[0]
        };
        *file = self.exchange.write_points(&bytes).unwrap();
    }
}

fn last_file(action: &mut Action) -> &mut Id {
    match action {
        Action::Powers { points, .. } => points,
        Action::Opening { deltas: files, .. } | Action::Deltas { points: files, .. } => {
            &mut files[1]
        }
        _ => panic!("this step has no points"),
    }
}

#[test]
fn an_altered_point_or_one_outside_the_subgroup_is_blamed_on_its_author_in_either_phase() {
    let table = ceremony(6);
    for (number, author, blamed, cause) in [
        (2, 1, "step 2, by birch: ", "its powers of tau are not"),
        (
            3,
            2,
            "step 3, by cedar: circuit `standard`: ",
            "not those of this circuit",
        ),
        (
            5,
            1,
            "step 5, by birch: circuit `standard`: ",
            "its points over delta are not",
        ),
    ] {
        let spoiled = |outside| {
            table.cheat(number, author, |action| {
                table.spoil(last_file(action), outside)
            })
        };
        assert_fails(spoiled(false), blamed, cause);
        assert_fails(spoiled(true), blamed, "outside the prime-order subgroup");
    }

    // Damage on the way is nobody's cheating, and a fresh copy mends it.
    let path = table
        .exchange
        .points_file(last_file(&mut table.step(1).action));
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..1000]).unwrap();
    assert_fails(
        table.exchange.verify_ceremony(),
        "step 1, by ash: ",
        "copy it again",
    );
    fs::write(&path, whole).unwrap();
    assert_eq!(
        table
            .exchange
            .verify_ceremony()
            .unwrap()
            .contributions
            .len(),
        4
    );
}

#[test]
fn a_replayed_or_reordered_contribution_is_blamed_in_either_phase() {
    let table = ceremony(6);
    let verify = || table.parties[4].verify_ceremony();
    for first in [1, 4] {
        let (earlier, later) = (table.step(first), table.step(first + 1));
        let blamed = |number: usize, name| format!("step {number}, by {name}: ");
        let replay =
            |author| table.cheat(first + 1, author, |action| *action = earlier.action.clone());
        assert_fails(
            replay(3),
            &blamed(first + 1, "dogwood"),
            "does not prove knowledge",
        );
        assert_fails(
            replay(0),
            &blamed(first + 1, "ash"),
            "has contributed to this phase before",
        );
        assert_fails(
            table.cheat(first, 3, |_| ()),
            &blamed(first, "dogwood"),
            "does not prove knowledge",
        );

        table.put(first + 1, 0, earlier.clone());
        assert_fails(
            verify(),
            &blamed(first + 1, "ash"),
            "replayed or out of order",
        );
        table.put(first, 1, later.clone());
        assert_fails(
            verify(),
            &blamed(first, "birch"),
            "replayed or out of order",
        );
        table.put(
            first,
            1,
            Step {
                previous: earlier.previous,
                ..later.clone()
            },
        );
        assert_fails(
            verify(),
            &blamed(first, "birch"),
            "does not prove knowledge",
        );
        fs::remove_file(table.exchange.step_file(first)).unwrap();
        assert_fails(verify(), &format!("step {first}: "), ".step");
        table.put(first, 0, earlier);
        table.put(first + 1, 1, later);
    }
    assert_eq!(verify().unwrap().phase, Phase::Circuits);
}

#[test]
fn keys_for_another_circuit_or_committee_are_blamed_on_their_author() {
    let table = ceremony(7);
    let blueprint = table.exchange.roster.blueprint();
    let committee = table.exchange.board.committee().unwrap();
    let plan = table.cheat(0, 2, |action| {
        let Action::LaterPlan { circuits, .. } = action else {
            panic!()
        };
        circuits[0].1.0 = tiny_circuit(&blueprint, "mint", committee.share_keys[2])
            .unwrap()
            .digest();
    });
    assert_fails(plan, "step 0, by cedar: ", "`mint` is another circuit");
    let opening = table.cheat(3, 2, |action| {
        let Action::Opening { fixed, deltas } = action else {
            panic!()
        };
        fixed.reverse();
        deltas.reverse();
    });
    assert_fails(
        opening,
        "step 3, by cedar: circuit `mint`: ",
        "not those of this circuit",
    );
    let keys = table.cheat(6, 3, |action| {
        let (Action::Keys(keys), rng) = (action, &mut rand::thread_rng()) else {
            panic!()
        };
        let matrices = tiny_circuit(&blueprint, "mint", committee.key).unwrap();
        keys[0] = blueprint
            .export_key(
                "mint",
                &ProvingKey::generate(matrices, &Trapdoor::random(rng), &|_| ()).unwrap(),
            )
            .0;
    });
    assert_fails(
        keys,
        "step 6, by dogwood: circuit `mint`: ",
        "not those that the ceremony gives",
    );
    assert_fails(
        table.cheat(6, 3, |action| *action = Action::Keys(Vec::new())),
        "step 6, by dogwood: ",
        "too few",
    );
}

#[test]
fn a_phase_cannot_be_closed_with_one_contributor_or_without_a_party_that_contributed() {
    let table = ceremony(1);
    let closer = &table.parties[2];
    assert_fails(closer.finalize(Phase::Powers), "phase 1 has 0 of the 2", "");
    table.take_step(1);
    assert_fails(closer.finalize(Phase::Powers), "phase 1 has 1 of the 2", "");
    assert_fails(
        closer.finalize(Phase::Circuits),
        "phase 1 is still open",
        "",
    );

    table.parties[3].contribute().unwrap();
    fs::remove_file(table.exchange.step_file(2)).unwrap();
    table.take_step(2);
    assert_fails(
        table.parties[3].finalize(Phase::Powers),
        "phase 1 lacks the contribution of dogwood",
        "",
    );
    table.take_step(3);
    assert_fails(
        table.parties[3].contribute(),
        "phase 1 lacks the contribution of dogwood",
        "",
    );
    assert_fails(
        closer.finalize(Phase::Circuits),
        "phase 2 has 0 of the 2",
        "",
    );
    assert_fails(
        closer.assemble(),
        "phase 2 of the ceremony is still open",
        "",
    );

    let opening = table.step(3).action;
    assert_fails(
        table.cheat(2, 2, |action| *action = opening),
        "step 2, by cedar: phase 1 has 1 of the 2",
        "",
    );
}

#[test]
fn the_parties_that_may_be_faulty_cannot_close_a_phase_among_themselves() {
    let table = ceremony(7);
    let keys = table.step(6).action;
    (5..7).for_each(|number| fs::remove_file(table.exchange.step_file(number)).unwrap());
    let previous = table.parties[4].contribute().unwrap().transcript;
    let cause = "phase 2 has 1 of the 2 contributions by validators";
    assert_fails(table.parties[0].finalize(Phase::Circuits), cause, "");
    table.put(
        6,
        0,
        Step {
            previous,
            action: keys,
        },
    );
    assert_fails(table.parties[2].assemble(), "step 6, by ash: ", cause);
}

#[test]
fn a_contribution_to_an_earlier_ceremony_does_not_pass_for_a_new_one() {
    let table = ceremony(2);
    fs::remove_file(table.parties[0].home.join("contribution-1")).unwrap();
    assert_fails(
        table.parties[0].contribute(),
        "the exchange holds a contribution of ash",
        "replayed",
    );
}

#[test]
fn a_validator_signs_one_network_for_a_roster_and_cannot_be_framed() {
    let table = ceremony(7);
    let (ash, copy) = (&table.parties[0], |name: &str| {
        table.exchange.folder.join(format!("network/{name}.toml"))
    });
    ash.assemble().unwrap();
    let strangers = ceremony(7);
    strangers.parties[1].assemble().unwrap();
    fs::copy(
        strangers.exchange.folder.join("network/birch.toml"),
        copy("birch"),
    )
    .unwrap();
    assert_fails(ash.assemble(), "birch: ", "does not bear its signature");

    let signed = fs::read(copy("ash")).unwrap();
    table.put(6, 2, table.step(6));
    assert_fails(
        ash.assemble(),
        "ash has signed the network file of another ceremony",
        "",
    );
    assert_eq!(fs::read(copy("ash")).unwrap(), signed);
}

#[test]
fn m23_a_contribution_keeps_no_secret_on_disk_and_starts_anew_after_an_interruption() {
    let table = ceremony(1);
    let home = &table.parties[0].home;
    fs::create_dir(home.join("work")).unwrap();
    fs::write(home.join("work/seed"), "an earlier release's").unwrap();
    // It stops at the first report after `stop` of the work, as a killed process would.
    let run = |stop: f64| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let (log, work) = (seen.clone(), home.join("work"));
        let settings = Settings::default().on_progress(move |progress| {
            if progress.stage == Stage::Contribute {
                log.lock().push(work.exists());
                assert!(progress.fraction <= stop, "interrupted");
            }
        });
        let party = Founder::open(
            home,
            Exchange {
                settings,
                ..table.exchange.clone()
            },
        )
        .unwrap();
        let finished = std::thread::spawn(move || party.contribute().unwrap())
            .join()
            .is_ok();
        (finished, seen.lock().iter().copied().max())
    };
    assert_eq!(run(0.5), (false, Some(false)));
    assert!(!table.exchange.step_file(1).exists());
    assert_eq!(run(1.0), (true, Some(false)));
    assert_eq!(run(1.0), (true, None));
    assert_eq!(
        table
            .exchange
            .verify_ceremony()
            .unwrap()
            .contributions
            .len(),
        1
    );
}

#[tokio::test]
async fn assembly_waits_for_every_validator_and_a_rerun_replaces_nothing() {
    let table = ceremony(7);
    (0..7)
        .filter(|number| ![1, 2, 4, 5].contains(number))
        .for_each(|number| table.take_step(number));
    let (ash, issuer) = (&table.parties[0], &table.parties[4]);
    assert_eq!(ash.assemble().unwrap().waiting_for, VALIDATORS[1..]);
    assert!(!ash.home.join("network.toml").exists());
    let copy = |name: &str| table.exchange.folder.join(format!("network/{name}.toml"));
    fs::copy(copy("ash"), copy("birch")).unwrap();
    assert_fails(ash.assemble(), "birch: ", "does not bear its signature");
    table.parties[1..]
        .iter()
        .for_each(|party| drop(party.assemble().unwrap()));

    let Assembly {
        files,
        ceremony,
        network: id,
        ..
    } = ash.assemble().unwrap();
    let network = Network::open(&files[0]).await.unwrap();
    let key: IssuerKey = read_armored(&issuer.home.join("issuer.key"), &id).unwrap();
    assert_eq!(key.public(), *network.file().issuer());
    assert!(matches!(
        network.file().genesis().origin,
        Origin::Ceremony { transcript, .. } if transcript == ceremony.transcript
    ));
    let tls = paxpay_rpc::TlsKey::from_pem(&read_text(files[1].with_file_name("tls.pem")).unwrap())
        .unwrap();
    assert_eq!(network.file().config().tls_pins[0], [tls.pin()]);
    let first_run = files[1].with_file_name("store.first-run");
    fs::remove_file(&first_run).unwrap();
    assert!(ash.assemble().unwrap().files == files && !first_run.exists());

    assert_eq!(ceremony.check_network(&network), Ok(vec![]));
    let key = |party: &Founder| {
        read_armored(
            &party.assemble().unwrap().files[1].with_file_name("validator.key"),
            &id,
        )
        .unwrap()
    };
    let keys: Vec<_> = table.parties[..4].iter().map(key).collect();
    let colluded = async |change: fn(&mut Genesis, &mut Vec<CircuitKeys>)| {
        let mut genesis = network.file().genesis().clone();
        let mut config = network.file().config().clone();
        change(&mut genesis, &mut config.circuits);
        let text = NetworkFile::signed(genesis, config, &keys)
            .to_text()
            .unwrap();
        fs::write(copy("cedar"), &text).unwrap();
        ceremony.check_network(
            &Network::from_text(&text, Settings::default())
                .await
                .unwrap(),
        )
    };
    assert_fails(
        colluded(|genesis, _| genesis.decimals = 3).await,
        "the network has another",
        "terms",
    );
    assert_fails(
        colluded(|genesis, _| genesis.origin = Origin::Dealer).await,
        "the network names another origin",
        "",
    );
    let retired = colluded(|_, circuits| {
        circuits.push(CircuitKeys {
            version: 2,
            ..circuits[0].clone()
        });
        (circuits[0].verifying_key, circuits[0].retired) =
            (circuits[1].verifying_key.clone(), true);
    });
    let stranger = "version 1 of the network's circuit \"mint\"";
    assert_eq!(retired.await, Ok(vec![stranger.into()]));
    let in_use =
        colluded(|_, circuits| circuits[0].verifying_key = circuits[1].verifying_key.clone());
    assert_fails(in_use.await, stranger, "not from this ceremony");
    assert_fails(ash.assemble(), "cedar: ", "signed another network file");
}

#[tokio::test]
async fn a_ceremony_founds_a_pooled_network_whose_members_hold_its_chain_keys() {
    let folder = tempfile::tempdir().unwrap();
    let (root, token) = (folder.path(), paxpay_protocol::ChainAddress([7; 20]));
    let terms = Blueprint {
        pool: Some(pool_terms(1, token, 6, 100, 1000)),
        ..Blueprint::default()
    };
    let mut cards = Vec::from(VALIDATORS.map(|name| card(root, name, Role::Validator)));
    assert_fails(
        draft_with(root.join("exchange"), cards.clone(), &terms),
        "ash must",
        "with --pooled",
    );
    for card in &mut cards {
        let file = Card::add_chain_key(&root.join(&card.name)).unwrap();
        *card = Card::from_text(&read_text(file).unwrap()).unwrap();
    }
    let chain_keys = Vec::from_iter(cards.iter().filter_map(|card| card.chain_key));
    cards.push(card(root, "watchdog", Role::Regulator));
    let exchange = draft_with(root.join("exchange"), cards, &terms).unwrap();
    let table = Table::around(folder, exchange).and_rounds(3);
    table.parties[4]
        .start_ceremony(terms.relation, &["standard", "mint", "register"])
        .unwrap();
    (1..7).for_each(|number| table.take_step(number));
    table
        .parties
        .iter()
        .for_each(|party| drop(party.assemble().unwrap()));

    let Assembly {
        files, network: id, ..
    } = table.parties[0].assemble().unwrap();
    let network = Network::open(&files[0]).await.unwrap();
    let (file, genesis) = (network.file(), network.file().genesis());
    assert!(genesis.pool == terms.pool && genesis.issuer.is_none());
    assert_eq!(file.chain_keys(file.era()), chain_keys);
    let key: paxpay_protocol::ValidatorKey =
        read_armored(&files[1].with_file_name("validator.key"), &id).unwrap();
    assert_eq!(
        paxpay_contract::ChainKey::of_member(key.receipts_secret())
            .unwrap()
            .address(),
        chain_keys[0]
    );
    assert!(read_text(&files[1]).unwrap().contains("\nchain = "));
}
