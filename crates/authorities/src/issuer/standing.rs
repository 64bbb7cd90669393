//! Where a redemption stands, by the logs and by this register's own attempts.

use paxpay_client::{Amount, Result};
use paxpay_common::{RedemptionState, discreet_debug, iban_problem, timestamp};
use paxpay_protocol::{Address, Bytes, Id, OutcomePlan, Payee};
use paxpay_vault::Transaction;
use serde::Serialize;

use super::Issuer;
use super::records::{Attempt, Bounce, Details, FinalMint, Movement, ProvedHolder, Stage};

/// Money that a holder has given back, for the issuer to pay out by other means.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Redemption {
    /// The id of the final transfer that gave the money back.
    pub id: Id,
    /// The amount to pay out.
    pub amount: Amount,
    /// Where the holder asks to be paid, or `None` if the redemption's note cannot be read.
    pub to: Option<String>,
    /// Whether `state` is [`RedemptionState::Settled`].
    pub settled: bool,
    /// Whether the redemption is open, settled or returned.
    pub state: RedemptionState,
    /// When the validators logged the redemption or, if they gave no time, when this register first
    /// saw it. The form is RFC 3339.
    pub time: String,
    /// Who redeemed, and so where a rejection would return the money. Only a redemption of relation
    /// 3 that is not anonymous proves this address.
    pub return_to: Option<Address>,
    /// The bank's reference or the reason for a rejection, if this register decided the redemption
    /// and was given one.
    pub remark: Option<String>,
    /// What stands in the way of settling the redemption, if anything does.
    pub warning: Option<String>,
}
discreet_debug!(Redemption, id, settled);

/// All that the register knows of one redemption.
pub(super) struct Case {
    pub(super) movement: Movement,
    pub(super) details: Details,
    /// The final mint of round 0, which has settled or rejected the redemption.
    pub(super) decision: Option<FinalMint>,
    /// This register's own attempt, unless a mint from another register has decided the redemption.
    pub(super) attempt: Option<Attempt>,
    /// The holder's address, if the redemption proves it.
    pub(super) sender: Option<Payee>,
    /// The first round that no final mint has taken.
    pub(super) next_round: u32,
    /// The final mint that has returned the money after a settlement.
    pub(super) bounced_by: Option<FinalMint>,
    /// This register's own attempt to return the money after a settlement.
    pub(super) bounce: Option<Attempt>,
}

impl Case {
    /// Where the redemption stands. A settlement by this register counts only once its caller has
    /// been told.
    pub(super) fn state(&self) -> RedemptionState {
        let is_return = match (&self.attempt, &self.decision) {
            _ if self.bounced_by.is_some() => true,
            _ if self
                .bounce
                .as_ref()
                .is_some_and(|own| own.stage == Stage::Reported) =>
            {
                true
            }
            (_, Some(decision)) if decision.amount > 0 => true,
            _ if self.movement.settled => false,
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
        let bounce = self
            .bounce
            .as_ref()
            .filter(|_| self.state() == RedemptionState::Returned);
        bounce.or(self.attempt.as_ref())?.remark.clone()
    }

    fn warning(&self) -> Option<String> {
        Some(match &self.attempt {
            _ if self.state() == RedemptionState::Settled && self.bounce.is_some() => {
                "the return of its bounced payout is unfinished; reject it again".into()
            }
            _ if self.state() != RedemptionState::Open => return None,
            Some(attempt) if attempt.is_rejection() => {
                "its rejection is unfinished; reject it again".into()
            }
            Some(Attempt {
                stage: Stage::Begun,
                ..
            }) => "its settlement is under way, or was cut off".into(),
            Some(_) => "its settlement is unfinished; settle it again".into(),
            None if self.movement.doubtful => {
                "it is older than this register, and may have been paid".into()
            }
            None => iban_problem(self.movement.destination.as_ref()?)?,
        })
    }
}

impl Issuer {
    /// The reference, as the validators see it, of the mint that decides a redemption in `round`.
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
        let (id, mut next_round, mut bounced_by) =
            (movement.id, u32::from(decision.is_some()), None);
        while next_round > 0
            && let Some(later) = store.get::<FinalMint>(&self.lock_of(&id, next_round))?
        {
            bounced_by = bounced_by.or(Some(later).filter(|later| later.amount > 0));
            next_round += 1;
        }
        let details = Details::of(store, id)?;
        Ok(Case {
            attempt: store.get(&id)?.filter(stands),
            sender: store.get::<ProvedHolder>(&id)?.and(details.holder),
            next_round,
            bounced_by,
            bounce: store.get(&id)?.map(|Bounce(attempt)| attempt),
            details,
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
            return_to: case.sender.map(|holder| self.network.address_of(holder)),
            remark: case.remark(),
            warning: case.warning(),
        }
    }
}
