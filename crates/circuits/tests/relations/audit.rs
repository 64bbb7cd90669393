//! Forced witnesses for the circuits of provable history.

use paxpay_circuits::{AuditWitness, Chunk, Conclusion};
use paxpay_protocol::audit::{CHUNK_ENTRIES, CheckpointOpening, State, TALLIES, Tally};
use paxpay_protocol::coin::{ComplianceCoin, Entry, EntryKind};
use paxpay_protocol::hashes::power_of_two;
use paxpay_protocol::relation::Rule;
use paxpay_protocol::{Element, Field};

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
            kind: EntryKind::Received,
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

fn conclusion() -> Conclusion {
    let last = chunk(&entries()).after;
    let coin = ComplianceCoin {
        owner: Element(5.into()),
        rho: Element(6.into()),
        generation: 1,
        tier: 2,
        total: 600,
        history: last.history,
    };
    let opening = CheckpointOpening {
        coin,
        salt: 8.into(),
        other_messages: [1, 2].map(Into::into),
        blindings: [3, 4, 5].map(Into::into),
    };
    Conclusion {
        tallies: tallies(),
        subject: opening.subject(),
        opening,
        last,
    }
}

fn broken(witness: AuditWitness) -> Vec<Rule> {
    witness
        .compile()
        .unwrap()
        .broken_rules(&witness.assign())
        .unwrap()
        .into_iter()
        .collect()
}

fn chunk_breaks(change: impl FnOnce(&mut Chunk)) -> Vec<Rule> {
    let mut chunk = Box::new(chunk(&entries()));
    change(&mut chunk);
    broken(AuditWitness::History(chunk))
}

fn conclusion_breaks(change: impl FnOnce(&mut Conclusion)) -> Vec<Rule> {
    let mut conclusion = Box::new(conclusion());
    change(&mut conclusion);
    broken(AuditWitness::Checkpoint(conclusion))
}

#[test]
fn honest_witnesses_pass_and_leave_no_variable_free() {
    assert!(tallies().iter().all(|tally| tally.holds(&entries())));
    assert_eq!(chunk_breaks(|short| *short = chunk(&entries()[..5])), []);
    for (witness, blank) in [
        AuditWitness::History(Box::new(chunk(&entries()))),
        AuditWitness::Checkpoint(Box::new(conclusion())),
    ]
    .into_iter()
    .zip(AuditWitness::blanks())
    {
        let (matrices, assignment) = (blank.compile().unwrap().matrices, witness.assign());
        assert_eq!(matrices.broken_constraints(&assignment).unwrap(), [0; 0]);
        assert_eq!(
            matrices
                .free_variables(&assignment, Field::from(1))
                .unwrap(),
            [0; 0]
        );
    }
}

#[test]
fn an_entry_left_out_changed_or_reordered_reaches_neither_the_next_state_nor_the_coin() {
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
            chunk_breaks(|chunk| forge(&mut chunk.entries)),
            [Rule::AuditState]
        );
        let mut forged = entries();
        forge(&mut forged);
        assert_eq!(
            conclusion_breaks(|conclusion| conclusion.last.history = chunk(&forged).after.history),
            [Rule::Commitment]
        );
    }
}

#[test]
fn a_payee_cannot_be_disguised_by_bits_that_the_history_does_not_keep() {
    assert!(
        chunk_breaks(|chunk| chunk.entries[0].payee.0 += power_of_two(252)).contains(&Rule::Range)
    );
}

#[test]
fn no_total_can_be_shaved_or_lie_outside_its_range() {
    for tally in 0..TALLIES {
        assert_eq!(
            chunk_breaks(|chunk| chunk.after.totals[tally] -= Field::from(1)),
            [Rule::AuditState]
        );
        assert_eq!(
            conclusion_breaks(|conclusion| conclusion.tallies[tally].high -= 1),
            [Rule::Tally]
        );
        assert_eq!(
            conclusion_breaks(|conclusion| conclusion.tallies[tally].low += 1),
            [Rule::Tally]
        );
    }
}

#[test]
fn an_old_compliance_coin_or_another_holders_name_does_not_open_the_checkpoint() {
    let old = conclusion_breaks(|conclusion| {
        (conclusion.last, conclusion.tallies) = (State::default(), [Tally::EMPTY; TALLIES]);
        (
            conclusion.opening.coin.history,
            conclusion.opening.coin.total,
        ) = (Element::default(), 0);
    });
    assert_eq!(old, [Rule::Commitment]);
    assert_eq!(
        conclusion_breaks(|conclusion| conclusion.subject.owner.0 += Field::from(1)),
        [Rule::Commitment]
    );
    assert_eq!(
        conclusion_breaks(|conclusion| conclusion.subject.generation = 0),
        [Rule::Commitment]
    );
}
