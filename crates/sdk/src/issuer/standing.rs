//! Where a redemption stands, by the logs and by this register's own attempts.

use paxpay_protocol::live::OutcomePlan;
use paxpay_protocol::{Bytes, Id};
use serde::Serialize;

use super::Issuer;
use super::records::{Attempt, Details, FinalMint, Movement, Stage};
use crate::clock::timestamp;
use crate::iban::iban_problem;
use crate::payment::discreet_debug;
use crate::vault::Transaction;
use crate::{Address, Amount, RedemptionState, Result};

/// Money that a holder has given back, for the issuer to pay out by other means.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Redemption {
    /// The final transfer that gave it back.
    pub id: Id,
    /// How much.
    pub amount: Amount,
    /// The holder's words on where to pay; none if its note cannot be read.
    pub to: Option<String>,
    /// Whether its state is `settled`.
    pub settled: bool,
    /// Where it stands.
    pub state: RedemptionState,
    /// The validators' time in RFC 3339 or, lacking one, when this register first saw it.
    pub time: String,
    /// Where a rejection would return the money. It is the holder's word, and no proof of who redeemed.
    pub return_to: Option<Address>,
    /// The bank's reference or the reason, if this register has decided it with one.
    pub remark: Option<String>,
    /// What stands in the way of settling it.
    pub warning: Option<String>,
}
discreet_debug!(Redemption, id, settled);

/// All that the register knows of one redemption.
pub(super) struct Case {
    pub(super) movement: Movement,
    pub(super) details: Details,
    /// The final mint that has decided it.
    pub(super) decision: Option<FinalMint>,
    /// This register's own, unless another's has decided it.
    pub(super) attempt: Option<Attempt>,
}

impl Case {
    /// A settlement of this register's own counts only once its caller has been told.
    pub(super) fn state(&self) -> RedemptionState {
        let is_return = match (&self.attempt, &self.decision) {
            _ if self.movement.settled => false,
            (_, Some(decision)) if decision.amount > 0 => true,
            (Some(attempt), _) if attempt.stage == Stage::Reported => attempt.is_rejection(),
            (None, Some(_)) => false,
            _ => return RedemptionState::Open,
        };
        if is_return {
            RedemptionState::Returned
        } else {
            RedemptionState::Settled
        }
    }

    pub(super) fn remark(&self) -> Option<String> {
        self.attempt.as_ref()?.remark.clone()
    }

    fn warning(&self) -> Option<String> {
        Some(match &self.attempt {
            _ if self.state() != RedemptionState::Open => return None,
            Some(attempt) if attempt.is_rejection() => {
                "its rejection is unfinished; reject it again".into()
            }
            Some(Attempt {
                stage: Stage::Begun,
                ..
            }) => "its settlement is under way, or was cut off".into(),
            Some(_) => "its settlement is unfinished; settle it again".into(),
            None => iban_problem(self.movement.destination.as_ref()?)?,
        })
    }
}

impl Issuer {
    pub(super) fn lock_of(&self, redemption: &Id, round: u32) -> Bytes<32> {
        OutcomePlan::reference(&self.key, redemption, round, self.network.id())
    }

    pub(super) fn case(&self, store: &Transaction, movement: Movement) -> Result<Case> {
        let decision = store.get::<FinalMint>(&self.lock_of(&movement.id, 0))?;
        let stands = |attempt: &Attempt| {
            decision
                .as_ref()
                .is_none_or(|decision| decision.id == attempt.first_mint)
        };
        Ok(Case {
            attempt: store.get(&movement.id)?.filter(stands),
            details: Details::of(store, movement.id)?,
            decision,
            movement,
        })
    }

    pub(super) fn redemption(&self, case: &Case) -> Redemption {
        Redemption {
            id: case.movement.id,
            amount: self.network.currency().amount(case.movement.redeemed),
            to: case.movement.destination.clone(),
            settled: case.state() == RedemptionState::Settled,
            state: case.state(),
            time: timestamp(case.details.time(self.network.file())),
            return_to: case
                .details
                .holder
                .map(|holder| self.network.address_of(holder)),
            remark: case.remark(),
            warning: case.warning(),
        }
    }
}
