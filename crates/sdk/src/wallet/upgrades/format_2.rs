//! Format 2 gives a held transfer the field `by_rival`. In format 1 only the first words of the
//! reason told that a rival held it.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::internal::Answers;
use paxpay_protocol::live::{Certificate, Request};
use paxpay_protocol::{Bytes, Id};

use crate::Result;
use crate::vault::{Transaction, record};
use crate::wallet::machine::{Confirmation, Hold, Intent, State, Transfer};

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

pub(super) fn rewrite(store: &Transaction) -> Result<()> {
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
