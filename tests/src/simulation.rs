//! The seeded simulation. `./x simulate FIRST LAST` runs more seeds than the few here.

use std::collections::BTreeMap;

use paxpay_testkit::simulation::simulate;

fn committee(seed: u64) -> usize {
    [4, 5, 7][seed as usize % 3]
}

fn seed(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn simulation_finds_no_violation() {
    let mut events = BTreeMap::<_, usize>::new();
    for seed in seed("PAXPAY_FIRST_SEED", 1)..=seed("PAXPAY_LAST_SEED", 12) {
        let summary = simulate(seed, committee(seed)).unwrap_or_else(|violation| panic!("{violation}"));
        summary.events.into_iter().for_each(|(event, count)| *events.entry(event).or_default() += count);
    }
    println!("{events:?}");
    assert!(events.contains_key("confirmed"));
}

#[test]
fn a_seed_fixes_every_event_of_a_simulation() {
    let [first, again, other] = [0, 0, 3].map(|seed| simulate(seed, committee(seed)).unwrap());
    assert!(first == again && first.trace != other.trace);
}
