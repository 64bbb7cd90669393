//! Forced witnesses for the circuits of provable history.

use paxpay_circuits::{AuditWitness, Chunk, Conclusion};
use paxpay_protocol::hashes::power_of_two;
use paxpay_protocol::{
    CHUNK_ENTRIES, CheckpointOpening, ComplianceCoin, Counters, Element, Entry, EntryKind, Field,
    Owner, Period, Rho, Rule, State, Subject, TALLIES, Tally, Version, hashes,
};

use crate::fixture::{native, under_each_relation, under_later_relations};

under_later_relations!(
    a_tally_takes_exactly_the_entries_of_its_periods,
    attack_22_a_checkpoint_in_the_audited_period_does_not_close_it
);

under_each_relation!(
    honest_witnesses_pass_and_leave_no_variable_free,
    an_entry_left_out_changed_or_reordered_reaches_neither_the_next_state_nor_the_coin,
    a_payee_cannot_be_disguised_by_bits_that_the_history_does_not_keep,
    no_total_can_be_shaved_or_lie_outside_its_range,
    an_old_compliance_coin_or_another_holders_name_does_not_open_the_checkpoint
);

fn entries() -> Vec<Entry> {
    let entry = |number: u64| {
        let kind = [
            EntryKind::Paid,
            EntryKind::Received,
            EntryKind::Paid,
            EntryKind::Redeemed,
        ][number as usize % 4];
        let payee = Element(
            if kind == EntryKind::Paid {
                100 + number % 3
            } else {
                0
            }
            .into(),
        );
        Entry {
            kind,
            amount: 10 * (number + 1),
            payee,
            blinding: Element(number.into()),
            period: Period::NONE,
            is_outright: false,
        }
    };
    (0..CHUNK_ENTRIES as u64).map(entry).collect()
}

/// Paid are 10, 30, 50, 70, 90 and 110, to 100, 102, 101, 100, 102 and 101; received are 20, 60 and
/// 100.
fn tallies() -> [Tally; TALLIES] {
    let exactly = |total| Tally {
        at_least: 0,
        counts: false,
        low: total,
        high: total,
        ..Tally::EMPTY
    };
    [
        exactly(360),
        Tally {
            payees: vec![Element(100.into()), Element(102.into())],
            ..exactly(200)
        },
        Tally {
            kind: Some(EntryKind::Received),
            counts: true,
            at_least: 60,
            ..exactly(2)
        },
        Tally {
            counts: true,
            ..exactly(6)
        },
    ]
}

fn chunk(entries: &[Entry]) -> Chunk {
    let (tallies, before) = (tallies(), State::default());
    Chunk {
        after: before.after(entries, &tallies, 7.into()),
        tallies,
        before,
        entries: entries.to_vec(),
    }
}

fn conclusion(relation: Version) -> Conclusion {
    let last = chunk(&entries()).after;
    let coin = ComplianceCoin {
        owner: Owner::from_field(5.into()),
        rho: Rho::from_field(6.into()),
        generation: 1,
        tier: 2,
        total: 600,
        history: last.history,
        counters: Counters::default(),
    };
    let opening = CheckpointOpening {
        coin,
        salt: 8.into(),
        other_messages: [1, 2].map(Into::into),
        blindings: [3, 4, 5].map(Into::into),
        own_first_rho: None,
    };
    Conclusion {
        tallies: tallies(),
        subject: Subject {
            carried: last.carried(9.into()).commitment(relation),
            ..opening.subject(native(relation), Period::NONE)
        },
        opening,
        last,
        carried_blinding: 9.into(),
    }
}

fn broken(relation: Version, witness: AuditWitness) -> Vec<Rule> {
    witness
        .compile(relation)
        .unwrap()
        .broken_rules(&witness.assign(relation))
        .unwrap()
        .into_iter()
        .collect()
}

fn chunk_breaks(relation: Version, change: impl FnOnce(&mut Chunk)) -> Vec<Rule> {
    let mut chunk = Box::new(chunk(&entries()));
    change(&mut chunk);
    broken(relation, AuditWitness::History(chunk))
}

fn conclusion_breaks(relation: Version, change: impl FnOnce(&mut Conclusion)) -> Vec<Rule> {
    let mut conclusion = Box::new(conclusion(relation));
    change(&mut conclusion);
    broken(relation, AuditWitness::Checkpoint(conclusion))
}

fn honest_witnesses_pass_and_leave_no_variable_free(relation: Version) {
    assert!(tallies().iter().all(|tally| tally.holds(&entries())));
    assert_eq!(
        chunk_breaks(relation, |short| *short = chunk(&entries()[..5])),
        []
    );
    for (witness, blank) in [
        AuditWitness::History(Box::new(chunk(&entries()))),
        AuditWitness::Checkpoint(Box::new(conclusion(relation))),
    ]
    .into_iter()
    .zip(AuditWitness::blanks())
    {
        let matrices = blank.compile(relation).unwrap().matrices;
        let assignment = witness.assign(relation);
        assert_eq!(matrices.broken_constraints(&assignment).unwrap(), [0; 0]);
        assert_eq!(
            matrices
                .free_variables(&assignment, Field::from(1))
                .unwrap(),
            [0; 0]
        );
    }
}

fn an_entry_left_out_changed_or_reordered_reaches_neither_the_next_state_nor_the_coin(
    relation: Version,
) {
    let forgeries: [fn(&mut Vec<Entry>); 6] = [
        |entries| entries.truncate(11),
        |entries| entries[3].amount = 0,
        |entries| entries[0].amount -= 1,
        |entries| entries[0].kind = EntryKind::Received,
        |entries| entries[0].payee.0 += Field::from(1),
        |entries| entries.swap(0, 4),
    ];
    for forge in forgeries {
        assert_eq!(
            chunk_breaks(relation, |chunk| forge(&mut chunk.entries)),
            [Rule::AuditState]
        );
        let mut forged = entries();
        forge(&mut forged);
        assert_eq!(
            conclusion_breaks(relation, |conclusion| conclusion.last.history =
                chunk(&forged).after.history),
            [Rule::Commitment]
        );
    }
}

fn a_payee_cannot_be_disguised_by_bits_that_the_history_does_not_keep(relation: Version) {
    assert!(
        chunk_breaks(relation, |chunk| chunk.entries[0].payee.0 +=
            power_of_two(252))
        .contains(&Rule::Range)
    );
}

fn no_total_can_be_shaved_or_lie_outside_its_range(relation: Version) {
    for tally in 0..TALLIES {
        assert_eq!(
            chunk_breaks(relation, |chunk| chunk.after.totals[tally] -=
                Field::from(1)),
            [Rule::AuditState]
        );
        assert_eq!(
            conclusion_breaks(relation, |conclusion| conclusion.tallies[tally].high -= 1),
            [Rule::Tally]
        );
        assert_eq!(
            conclusion_breaks(relation, |conclusion| conclusion.tallies[tally].low += 1),
            [Rule::Tally]
        );
    }
}

fn an_old_compliance_coin_or_another_holders_name_does_not_open_the_checkpoint(relation: Version) {
    let old = conclusion_breaks(relation, |conclusion| {
        (conclusion.last, conclusion.tallies) = (State::default(), [Tally::EMPTY; TALLIES]);
        conclusion.subject.carried = Element::default();
        (
            conclusion.opening.coin.history,
            conclusion.opening.coin.total,
        ) = (Element::default(), 0);
    });
    assert_eq!(old, [Rule::Commitment]);
    assert_eq!(
        conclusion_breaks(relation, |conclusion| conclusion.subject.owner =
            Owner::default()),
        [Rule::Commitment]
    );
    assert_eq!(
        conclusion_breaks(relation, |conclusion| conclusion.subject.generation = 0),
        [Rule::Commitment]
    );
}

fn month(month: u8) -> Period {
    Period::of(2031, month).unwrap()
}

/// The same entries, two in each of the first five months and two from before periods. The tallies
/// take what was paid from February to April, and count the undated entries of every kind.
fn dated_chunk() -> Chunk {
    let mut entries = entries();
    for (number, entry) in (2..).zip(&mut entries[2..]) {
        entry.period = month(number / 2);
    }
    let [mut paid, _, _, mut undated] = tallies();
    paid.periods = month(2)..=month(4);
    (undated.kind, undated.periods) = (None, Period::NONE..=Period::NONE);
    let tallies = [paid, undated, Tally::EMPTY, Tally::EMPTY];
    let before = State::default();
    Chunk {
        after: before.after(&entries, &tallies, 7.into()),
        tallies,
        before,
        entries,
    }
}

fn a_tally_takes_exactly_the_entries_of_its_periods(relation: Version) {
    let breaks = |change: &dyn Fn(&mut Chunk)| {
        chunk_breaks(relation, |chunk| {
            *chunk = dated_chunk();
            change(chunk);
        })
    };
    assert_eq!(
        dated_chunk().after.totals[..2],
        [50 + 70 + 90, 2].map(Field::from)
    );
    assert_eq!(breaks(&|_| ()), []);
    for periods in [
        month(1)..=month(4),
        month(3)..=month(4),
        month(2)..=month(3),
        month(2)..=month(5),
    ] {
        assert_eq!(
            breaks(&|chunk| chunk.tallies[0].periods = periods.clone()),
            [Rule::AuditState]
        );
    }
    // An entry that is moved within the range keeps the totals, but not the history.
    assert_eq!(
        breaks(&|chunk| chunk.entries[4].period = month(3)),
        [Rule::AuditState]
    );
}

fn attack_22_a_checkpoint_in_the_audited_period_does_not_close_it(relation: Version) {
    let breaks = |booked, claimed, needed| {
        conclusion_breaks(relation, |conclusion| {
            conclusion.opening.coin.counters.period = booked;
            conclusion.subject = conclusion.opening.subject(native(relation), needed);
            conclusion.opening.coin.counters.period = claimed;
        })
    };
    assert_eq!(breaks(month(5), month(5), month(5)), []);
    assert_eq!(breaks(month(6), month(6), month(5)), []);
    assert_eq!(breaks(month(4), month(4), month(5)), [Rule::Period]);
    assert_eq!(breaks(month(4), month(5), month(5)), [Rule::Commitment]);
}

#[test]
fn attack_30_only_marked_payments_count_as_outright_and_no_mark_can_be_moved() {
    // Of the payments, only those of 10 and 30 are outright.
    let marked = || {
        let (mut entries, mut tallies, before) = (entries(), tallies(), State::default());
        (
            entries[0].is_outright,
            entries[2].is_outright,
            tallies[0].only_outright,
        ) = (true, true, true);
        Chunk {
            after: before.after(&entries, &tallies, 7.into()),
            tallies,
            before,
            entries,
        }
    };
    let breaks = |change: fn(&mut Chunk)| {
        chunk_breaks(Version::THIRD, |chunk| {
            *chunk = marked();
            change(chunk);
        })
    };
    assert_eq!(marked().after.totals[..2], [40, 200].map(Field::from));
    assert_eq!(breaks(|_| ()), []);
    assert_eq!(
        breaks(|chunk| chunk.after.totals[0] = 360.into()),
        [Rule::AuditState]
    );
    let passed_off = breaks(|chunk| {
        chunk.entries[4].is_outright = true;
        chunk.after.totals[0] += Field::from(50);
    });
    assert_eq!(passed_off, [Rule::AuditState]);
    // Relation 2 cannot open a marked entry, and so cannot leave it out either.
    let under_relation_2 = chunk_breaks(Version::SECOND, |chunk| {
        *chunk = marked();
        chunk.tallies[0].only_outright = false;
        chunk.after.totals[0] = 360.into();
    });
    assert_eq!(under_relation_2, [Rule::AuditState]);
}

#[test]
fn a_generation_carries_on_exactly_its_totals_and_no_history() {
    let carrying = |change: fn(&mut State)| {
        conclusion_breaks(Version::THIRD, |conclusion| {
            let mut carried = conclusion.last.carried(conclusion.carried_blinding);
            change(&mut carried);
            conclusion.subject.carried = carried.commitment(Version::THIRD);
        })
    };
    assert_eq!(carrying(|_| ()), []);
    assert_eq!(
        carrying(|state| state.totals[3] -= Field::from(1)),
        [Rule::AuditState]
    );
    assert_eq!(
        carrying(|state| state.history.0 += Field::from(1)),
        [Rule::AuditState]
    );
}

#[test]
fn only_a_checkpoint_that_names_its_own_sender_first_shows_the_latest_generation() {
    let claiming_latest = |owner: u8, value: u8| {
        conclusion_breaks(Version::THIRD, |conclusion| {
            let (opening, rho) = (&mut conclusion.opening, Rho::from_field(77.into()));
            opening.other_messages[0] =
                hashes::message(hashes::coin(owner.into(), rho.field(), value.into(), false));
            opening.own_first_rho = Some(rho);
            conclusion.subject = opening.subject(native(Version::THIRD), Period::NONE);
        })
    };
    assert_eq!(claiming_latest(5, 0), []);
    assert_eq!(claiming_latest(6, 0), [Rule::Generation]);
    assert_eq!(claiming_latest(5, 1), [Rule::Generation]);
}
