//! What format 2 changes in a wallet:
//!
//! - A held transfer has the field `by_rival`. In format 1 only the first words of the reason told
//!   that a rival held it.
//! - A promise has the time since which it has been pending, keeps only the shares of its own
//!   output, and is found by its note as well as its slot.
//! - Credits, promises and filed entries have the validators' times.
//! - The history has lines, which hold the order that `seen_after` gave to credits.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Answers, Result};
use paxpay_common::{Stamps, unix_time, upgrade_sightings};
use paxpay_protocol::{Bytes, Certificate, Id, Note, Request};
use paxpay_vault::{Transaction, record};

use crate::wallet::ledger::history_index::{Line, add_line};
use crate::wallet::state::records::{Credit, Slot};
use crate::wallet::state::transfer::{
    Confirmation, DROPPED, Hold, Intent, OPEN, POSTED, State, Transfer, UNPOSTED,
};
use crate::wallet::sync::promises::Promise;

#[derive(BorshSerialize, BorshDeserialize)]
enum OldState {
    Unsent,
    Sent,
    Held(String),
    Dropped(String),
    Confirmed {
        signatures: Vec<Bytes<96>>,
        certificate: Certificate,
        posted: bool,
    },
}

#[derive(BorshSerialize, BorshDeserialize)]
struct OldTransfer {
    id: Id,
    intent: Intent,
    request: Request,
    state: OldState,
    answers: Answers,
    consented: bool,
}
record!(OldTransfer, "transfer", 1, |this| -> Id { this.id });

#[derive(BorshSerialize, BorshDeserialize)]
struct OldPromise {
    slot: Slot,
    note: Note,
    answers: Answers,
}
record!(OldPromise, "promise", 1, |this| -> Slot { this.slot });

#[derive(BorshSerialize, BorshDeserialize)]
struct OldCredit {
    slot: Slot,
    note: Note,
    time: u64,
    /// The vault's last place when it was first seen.
    seen_after: u64,
    in_logs: bool,
}
record!(OldCredit, "receipt", 1, |this| -> Slot { this.slot });

fn new_state(old: OldState) -> State {
    match old {
        OldState::Unsent => State::Unsent,
        OldState::Sent => State::Sent,
        OldState::Held(reason) => State::Held(Hold {
            by_rival: reason.starts_with("a rival transfer"),
            reason,
        }),
        OldState::Dropped(reason) => State::Dropped(reason),
        OldState::Confirmed {
            signatures,
            certificate,
            posted,
        } => {
            let confirmation = Confirmation {
                signatures,
                certificate,
            };
            if posted {
                State::Posted(confirmation)
            } else {
                State::Confirmed(confirmation)
            }
        }
    }
}

/// The history's lines, in the order in which format 1 listed its payments.
fn old_lines(store: &Transaction) -> Result<Vec<Line>> {
    let mut lines = Vec::new();
    for credit in store.all::<OldCredit>(0)? {
        lines.push((credit.seen_after, Line::Received(credit.slot)));
    }
    for (place, promise) in store.page::<OldPromise>(0, 0, u32::MAX)? {
        lines.push((place, Line::Received(promise.slot)));
    }
    for state in [OPEN, UNPOSTED, POSTED, DROPPED] {
        for (place, transfer) in store.page::<OldTransfer>(state, 0, u32::MAX)? {
            if let Intent::Transfer(plan) = transfer.intent {
                let outputs = (0..).zip(plan.payments);
                lines.extend(outputs.map(|(output, _)| (place, Line::Sent((transfer.id, output)))));
            }
        }
    }
    lines.sort_by_key(|(place, _)| *place);
    Ok(lines.into_iter().map(|(_, line)| line).collect())
}

/// A damaged record must not keep the owner from the rest of the wallet, such as its phrase. So the
/// upgrade goes on without what needs that record, and the history or the balance then fails.
pub(super) fn unless_damaged<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.is_damage() => Ok(None),
        read => read.map(Some),
    }
}

pub(crate) fn rewrite(store: &Transaction) -> Result<()> {
    for line in unless_damaged(old_lines(store))?.unwrap_or(vec![Line::Unreadable]) {
        add_line(store, line)?;
    }
    store.rewrite(|old: OldCredit| Credit {
        slot: old.slot,
        note: old.note,
        first_seen: old.time,
        stamps: Stamps::default(),
        in_logs: old.in_logs,
    })?;
    store.rewrite(|old: OldPromise| {
        let shares = old.answers.shares_of(old.slot.1.into());
        Promise::new(old.slot, old.note, shares, unix_time())
    })?;
    upgrade_sightings(store)?;
    store.rewrite(|old: OldTransfer| {
        let state = new_state(old.state);
        Transfer::as_stored(
            old.id,
            old.intent,
            old.request,
            state,
            old.answers,
            old.consented,
        )
    })
}

#[cfg(test)]
mod tests {
    use paxpay_protocol::{decode, encode};

    use super::*;

    /// `stored` is a state as format 1 encoded it: the variant's number, then its fields.
    fn upgraded(stored: impl BorshSerialize) -> State {
        new_state(decode(&encode(&stored), "state").unwrap())
    }

    #[test]
    fn every_state_of_format_1_keeps_its_meaning() {
        assert!(matches!(upgraded(0u8), State::Unsent));
        assert!(matches!(upgraded(1u8), State::Sent));
        for (reason, by_rival) in [
            ("a rival transfer, 07, has", true),
            ("the policy changed", false),
        ] {
            let expected = Hold {
                reason: reason.into(),
                by_rival,
            };
            assert!(matches!(upgraded((2u8, reason)), State::Held(hold) if hold == expected));
        }
        assert!(matches!(upgraded((3u8, "why")), State::Dropped(reason) if reason == "why"));
        let kept = Confirmation {
            signatures: vec![Bytes([7; 96])],
            ..Confirmation::default()
        };
        assert!(matches!(upgraded((4u8, &kept, false)), State::Confirmed(found) if found == kept));
        assert!(matches!(upgraded((4u8, &kept, true)), State::Posted(found) if found == kept));
    }
}
