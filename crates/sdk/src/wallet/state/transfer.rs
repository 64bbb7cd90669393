//! The life of one request of the wallet's. No other module can change its state.
//!
//! Each line below is one transition. A test holds this diagram to the code.
//!
//! ```text
//! (none)    ──journal──► unsent     it has been proved
//! (none)    ──find─────► sent       a log shows it: another copy of the wallet made it
//! unsent    ──send─────► sent       it is about to be sent, or a log shows it
//! unsent    ──drop─────► dropped    a new policy forbids it, or another copy took its coins or key
//! sent      ──send─────► sent       too few validators answered
//! sent      ──hold─────► held       a new policy forbids it, or validators refuse it
//! sent      ──drop─────► dropped    it can never finish, or it is a refused registration
//! sent      ──confirm──► confirmed  a quorum has signed it
//! held      ──send─────► sent       what held it is gone, and too few validators answered
//! held      ──hold─────► held       it is still held, perhaps for another reason
//! held      ──drop─────► dropped    it can never finish
//! held      ──confirm──► confirmed  a quorum has signed it
//! dropped   ──journal──► unsent     the same registration or claim is tried again
//! dropped   ──confirm──► confirmed  the logs show that a quorum signed it after all
//! confirmed ──post─────► posted     every validator has it, or its certificate is posted or outdated
//! posted    ──post─────► posted     the same news comes a second time
//! posted    ──renew────► confirmed  a later committee has signed a new proof of it
//! ```
//!
//! A transfer can never finish if one of its coins went into a confirmed transfer, or if every
//! validator holds a later policy and no lock for it. The same goes for a claim and its escrow coin.
//! Silence moves nothing: a timeout never frees a coin.
//! The move to `sent` is stored before anything is sent.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Answers, Error, ErrorKind, Result};
use paxpay_common::Status;
use paxpay_protocol::{
    Attestation, Bytes, Certificate, CheckedNetwork, ClaimPlan, Contract, Draft, Id,
    PlannedPayment, ProofBytes, Request, Rho, Submission, TransferPlan,
};
use paxpay_vault::record;

/// The numbers by which transfers are selected from the vault. Open ones are unsent, sent or held.
pub(crate) const OPEN: u8 = 0;
pub(crate) const UNPOSTED: u8 = 1;
pub(crate) const POSTED: u8 = 2;
pub(crate) const DROPPED: u8 = 3;

/// Stands in for the proof of a request that was read from a log without it.
const NO_PROOF: ProofBytes = Bytes([0; _]);

/// What a request is meant to do, in enough detail to rebuild the whole request.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) enum Intent {
    Register(Box<Attestation>),
    Transfer(Box<TransferPlan>),
    Claim(Box<ClaimPlan>),
}

/// Why a transfer cannot finish as things stand.
#[derive(Clone, Debug, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Hold {
    pub(crate) reason: String,
    /// Whether the transfer and a rival have split the validators, so that neither can finish.
    pub(crate) by_rival: bool,
}

/// What shows that a request is final.
#[derive(Clone, Debug, Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Confirmation {
    /// The committee's signature on each output, as it was combined and not re-randomised.
    pub(crate) signatures: Vec<Bytes<96>>,
    pub(crate) certificate: Certificate,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) enum State {
    /// Journalled, and never sent from this wallet.
    Unsent,
    /// The request may have reached a validator, which may have locked its coins.
    Sent,
    Held(Hold),
    Dropped(String),
    /// The request is final, but its certificate is still to be posted, since the payee may need
    /// it.
    Confirmed(Confirmation),
    Posted(Confirmation),
}

/// What happens to a transfer that exists.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Event {
    Send,
    Hold(Hold),
    Drop(String),
    Confirm(Confirmation),
    Post,
    /// A later committee has signed the transfer too, and this is that committee's certificate.
    Renew(Certificate),
}

fn forbidden() -> Error {
    ErrorKind::Internal.because("a transfer was to make a move that its state does not allow")
}

impl State {
    /// The state of a request that has just been proved, given that of an earlier one with its id.
    fn journalled(earlier: Option<&Self>) -> Result<Self> {
        match earlier {
            None | Some(Self::Dropped(_)) => Ok(Self::Unsent),
            Some(_) => Err(forbidden()),
        }
    }

    /// The state of a request that the wallet first meets in a log.
    fn found() -> Self {
        Self::Sent
    }

    fn after(&self, event: Event) -> Result<Self> {
        use State::{Confirmed, Dropped, Held, Posted, Sent, Unsent};
        Ok(match (self, event) {
            (Unsent | Sent | Held(_), Event::Send) => Sent,
            (Unsent | Sent | Held(_), Event::Drop(reason)) => Dropped(reason),
            (Sent | Held(_), Event::Hold(hold)) => Held(hold),
            (Sent | Held(_) | Dropped(_), Event::Confirm(confirmation)) => Confirmed(confirmation),
            (Confirmed(confirmation) | Posted(confirmation), Event::Post) => {
                Posted(confirmation.clone())
            }
            (Posted(confirmation), Event::Renew(certificate)) => Confirmed(Confirmation {
                certificate,
                ..confirmation.clone()
            }),
            _ => return Err(forbidden()),
        })
    }

    fn selector(&self) -> u8 {
        match self {
            Self::Unsent | Self::Sent | Self::Held(_) => OPEN,
            Self::Confirmed(_) => UNPOSTED,
            Self::Posted(_) => POSTED,
            Self::Dropped(_) => DROPPED,
        }
    }
}

/// One request of this wallet's, from its journalling on.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Transfer {
    pub(crate) id: Id,
    pub(crate) intent: Intent,
    /// The request, with its latest proof if it [has one](Transfer::has_proof).
    pub(crate) request: Request,
    state: State,
    pub(crate) answers: Answers,
    /// Whether the owner has asked for this transfer in this wallet folder. A transfer that was
    /// only found in a log is not proved again until the owner resumes it.
    pub(crate) consented: bool,
}
record!(
    Transfer,
    "transfer",
    2,
    |this| -> Id { this.id },
    this.state.selector()
);

impl Transfer {
    /// A request that has just been proved. `earlier` is the stored transfer with the same id.
    pub(crate) fn journal(
        id: Id,
        intent: Intent,
        request: Request,
        earlier: Option<&Self>,
    ) -> Result<Self> {
        let state = State::journalled(earlier.map(Self::state))?;
        Ok(Self {
            id,
            intent,
            request,
            state,
            answers: Answers::default(),
            consented: true,
        })
    }

    /// A request of this wallet's that a log shows, and that the wallet has no record of. Its proof
    /// is needed only if it turns out not to be final.
    pub(crate) fn find(intent: Intent, draft: &Draft) -> Self {
        Self {
            id: draft.id,
            intent,
            request: draft.request((NO_PROOF, 0), None),
            state: State::found(),
            answers: Answers::default(),
            consented: false,
        }
    }

    /// A transfer as an earlier format stored it. Only an upgrade has use for this.
    pub(crate) fn as_stored(
        id: Id,
        intent: Intent,
        request: Request,
        state: State,
        answers: Answers,
        consented: bool,
    ) -> Self {
        Self {
            id,
            intent,
            request,
            state,
            answers,
            consented,
        }
    }

    /// Makes one move of the diagram. Any other is refused, and changes nothing.
    pub(crate) fn apply(&mut self, event: Event) -> Result<()> {
        self.state = self.state.after(event)?;
        Ok(())
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn status(&self) -> Status {
        match self.state {
            State::Unsent | State::Sent => Status::Pending,
            State::Held(_) => Status::Held,
            State::Dropped(_) => Status::Dropped,
            State::Confirmed(_) | State::Posted(_) => Status::Confirmed,
        }
    }

    /// Why the transfer is not confirmed, or `None` if it is.
    pub(crate) fn reason(&self) -> Option<String> {
        match &self.state {
            State::Unsent | State::Sent => Some(
                "no quorum of validators has accepted it yet; any later call will finish it".into(),
            ),
            State::Held(Hold { reason, .. }) | State::Dropped(reason) => Some(reason.clone()),
            State::Confirmed(_) | State::Posted(_) => None,
        }
    }

    pub(crate) fn confirmation(&self) -> Option<&Confirmation> {
        match &self.state {
            State::Confirmed(confirmation) | State::Posted(confirmation) => Some(confirmation),
            _ => None,
        }
    }

    /// Whether the transfer's certificate comes from an earlier committee than the network's
    /// present one.
    pub(crate) fn is_of_former_era(&self, file: &CheckedNetwork) -> bool {
        self.confirmation()
            .is_some_and(|confirmation| confirmation.certificate.era(file) != Some(file.era()))
    }

    /// The request with its certificate, if the transfer is final.
    pub(crate) fn certified(&self) -> Option<Submission> {
        Some(Submission {
            request: self.request.clone(),
            certificate: Some(self.confirmation()?.certificate.clone()),
        })
    }

    /// Whether the transfer may still finish, and so reserves its coins.
    pub(crate) fn is_open(&self) -> bool {
        self.state.selector() == OPEN
    }

    /// Whether the request has its proof, which one that was found in a log may lack. Without a
    /// proof it cannot be sent, and the policy that it was made under is not known.
    pub(crate) fn has_proof(&self) -> bool {
        self.request.proof != NO_PROOF
    }

    pub(crate) fn is_unsent(&self) -> bool {
        matches!(self.state, State::Unsent)
    }

    pub(crate) fn is_held_by_rival(&self) -> bool {
        matches!(&self.state, State::Held(hold) if hold.by_rival)
    }

    /// Whether the transfer's latest proof was made under a waiver.
    pub(crate) fn is_waived(&self) -> bool {
        self.request
            .policy
            .is_some_and(|header| header.terms.waiver_for.is_some())
    }

    pub(crate) fn plan(&self) -> Option<&TransferPlan> {
        match &self.intent {
            Intent::Transfer(plan) => Some(plan),
            Intent::Register(_) | Intent::Claim(_) => None,
        }
    }

    /// Whether the request claims an escrow. A claim spends none of the wallet's own coins, so an
    /// open claim holds up no other transfer.
    pub(crate) fn is_claim(&self) -> bool {
        matches!(self.intent, Intent::Claim(_))
    }

    /// The contract that the transfer funds, if any.
    pub(crate) fn contract(&self) -> Option<Contract> {
        Some(self.plan()?.contract(&self.request.body)?.0)
    }

    pub(crate) fn payments(&self) -> &[PlannedPayment] {
        self.plan().map_or(&[], |plan| &plan.payments)
    }

    pub(crate) fn spent_rhos(&self) -> impl Iterator<Item = Rho> {
        self.plan().into_iter().flat_map(TransferPlan::spent_rhos)
    }

    pub(crate) fn spends(&self, rho: Rho) -> bool {
        self.spent_rhos().any(|spent| spent == rho)
    }

    /// Whether the two are different transfers that spend one coin.
    pub(crate) fn is_rival_of(&self, other: &Self) -> bool {
        self.id != other.id && self.spent_rhos().any(|rho| other.spends(rho))
    }

    /// Fails unless the transfer is confirmed. This suits a request that only prepares for
    /// something else, such as a merge. `what` names the request in the error.
    pub(crate) fn expect_confirmed(&self, what: &str) -> Result<()> {
        let Some(reason) = self.reason() else {
            return Ok(());
        };
        let kind = if self.is_open() {
            ErrorKind::EarlierTransfer
        } else {
            ErrorKind::Refused
        };
        Err(kind.because(format!(
            "{what}, {}, is {}: {reason}",
            self.id,
            self.status()
        )))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn hold(reason: &str) -> Hold {
        Hold {
            reason: reason.into(),
            by_rival: false,
        }
    }

    fn name(state: &State) -> &'static str {
        match state {
            State::Unsent => "unsent",
            State::Sent => "sent",
            State::Held(_) => "held",
            State::Dropped(_) => "dropped",
            State::Confirmed(_) => "confirmed",
            State::Posted(_) => "posted",
        }
    }

    fn every_state() -> [State; 6] {
        [
            State::Unsent,
            State::Sent,
            State::Held(hold("old")),
            State::Dropped("old".into()),
            State::Confirmed(Confirmation::default()),
            State::Posted(Confirmation::default()),
        ]
    }

    fn every_event() -> [(&'static str, Event); 6] {
        [
            ("send", Event::Send),
            ("hold", Event::Hold(hold("new"))),
            ("drop", Event::Drop("new".into())),
            ("confirm", Event::Confirm(Confirmation::default())),
            ("post", Event::Post),
            ("renew", Event::Renew(Certificate::default())),
        ]
    }

    /// Every move that the code allows: the state before, the event, and the state after.
    fn moves() -> BTreeSet<[&'static str; 3]> {
        let mut moves = BTreeSet::from([
            ["(none)", "journal", name(&State::journalled(None).unwrap())],
            ["(none)", "find", name(&State::found())],
        ]);
        for state in every_state() {
            let mut outcomes = vec![("journal", State::journalled(Some(&state)))];
            outcomes.extend(every_event().map(|(label, event)| (label, state.after(event))));
            for (label, outcome) in outcomes {
                moves.extend(outcome.map(|next| [name(&state), label, name(&next)]));
            }
        }
        moves
    }

    #[test]
    fn the_diagram_shows_every_transition_and_no_other() {
        let arrow_in = |line: &'static str| {
            let words: Vec<_> = line.strip_prefix("//! ")?.split_whitespace().collect();
            let label = words.get(1)?.strip_suffix('►')?.trim_matches('─');
            Some([words[0], label, words[2]])
        };
        let drawn: BTreeSet<_> = include_str!("transfer.rs")
            .lines()
            .filter_map(arrow_in)
            .collect();
        assert_eq!(drawn, moves());
    }

    #[test]
    fn a_final_transfer_stays_final_and_one_that_may_be_locked_is_never_unsent_again() {
        for [from, _, to] in moves() {
            let is_final = |state| ["confirmed", "posted"].contains(&state);
            assert!(!is_final(from) || is_final(to));
            assert!(!["sent", "held"].contains(&from) || to != "unsent");
            assert!(from != "unsent" || ["sent", "dropped"].contains(&to));
        }
    }

    #[test]
    fn posting_keeps_the_confirmation_and_a_new_hold_replaces_the_old() {
        let confirmation = Confirmation {
            signatures: vec![Bytes([7; 96])],
            ..Confirmation::default()
        };
        let posted = State::Confirmed(confirmation.clone())
            .after(Event::Post)
            .unwrap();
        assert!(matches!(posted, State::Posted(kept) if kept == confirmation));
        let held = State::Held(hold("old"))
            .after(Event::Hold(hold("new")))
            .unwrap();
        assert!(matches!(held, State::Held(kept) if kept == hold("new")));
    }

    #[test]
    fn the_stored_selectors_never_change() {
        assert_eq!(
            every_state().map(|state| state.selector()),
            [0, 0, 0, 3, 1, 2]
        );
    }
}
