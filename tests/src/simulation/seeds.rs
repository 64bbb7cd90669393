//! The seeded simulation. `./x simulate FIRST LAST` runs more seeds than the few here.

use std::collections::BTreeMap;

use super::simulate;

/// Few seeds end with an escrow refunded. If a change moves this one's events, `./x simulate` finds
/// another.
const SEED_WITH_A_REFUND: u64 = 14;

/// Few need a waiver, either.
const SEED_WITH_A_WAIVER: u64 = 18;

/// Here a liar alone dates a payment that two committees have inherited.
const SEED_WITH_A_FALSE_DATE: u64 = 263;

fn committee(seed: u64) -> usize {
    [4, 5, 7][seed as usize % 3]
}

fn seed(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().unwrap())
}

#[test]
fn simulation_finds_no_violation() {
    let mut events = BTreeMap::<_, usize>::new();
    let is_default = std::env::var_os("PAXPAY_FIRST_SEED").is_none();
    let seeds = seed("PAXPAY_FIRST_SEED", 1)..=seed("PAXPAY_LAST_SEED", 11);
    let chosen = [
        SEED_WITH_A_REFUND,
        SEED_WITH_A_WAIVER,
        SEED_WITH_A_FALSE_DATE,
    ];
    for seed in seeds.chain(chosen.into_iter().filter(|_| is_default)) {
        let summary =
            simulate(seed, committee(seed)).unwrap_or_else(|violation| panic!("{violation}"));
        println!("seed {seed}: {:?}", summary.events);
        summary
            .events
            .into_iter()
            .for_each(|(event, count)| *events.entry(event).or_default() += count);
    }
    println!("{events:?}");
    assert!(events.contains_key("confirmed"));
    // A run in which nothing went wrong would prove nothing. A chosen range of seeds may be too
    // short for all.
    if is_default {
        for event in [
            "double spend",
            "pending",
            "held",
            "validator crash",
            "lost store",
            "rollback",
            "wallet crash",
            "restore",
            "lookup",
            "double claim",
            "change of committee",
            "forged log",
            "escrow paid",
            "escrow refunded",
            "transfer of relation 1",
            "transfer of the newest relation",
            "transfer in a period",
            "waiver",
            "deposit",
            "withdraw",
            "refund",
            "handOver",
            "re-org",
        ] {
            assert!(
                events.contains_key(event),
                "no seed had a {event}: {events:?}"
            );
        }
    }
}

#[test]
fn a_seed_fixes_every_event_of_a_simulation() {
    let [first, again, other] = [0, 0, 3].map(|seed| simulate(seed, committee(seed)).unwrap());
    assert!(first == again && first.trace != other.trace);
}
