//! What settling and rejecting share: taking the redemption's lock at the validators.
//!
//! The issuer decides a redemption with a mint, whose amount is zero for a settlement and the
//! redeemed amount for a rejection. The mint's reference follows from the redemption's id and a
//! round number. Validators lock each reference to one request, so only one mint wins a round.

use std::sync::Arc;

use paxpay_client::{Clearance, Error, ErrorKind, Result, RivalTest, refusals};
use paxpay_common::{MAX_REMARK_BYTES, RedemptionState, check_text, expect_unsanctioned, notice};
use paxpay_protocol::{Bytes, Draft, Id, OutcomePlan, Payee, Refusal, Request};
use paxpay_vault::Transaction;

use super::Issuer;
use super::mint::Submitted;
use super::records::{Attempt, Movement, Stage};
use super::standing::Case;
use crate::authority::Authority;
use crate::policy_copy;

pub(super) fn check_remark(what: &str, remark: Option<&String>) -> Result<()> {
    remark.map_or(Ok(()), |remark| check_text(what, remark, MAX_REMARK_BYTES))
}

pub(super) fn done_already(cause: &str) -> Error {
    ErrorKind::AlreadyExists.because(cause)
}

/// Whether so many validators have locked the mint's reference to a rival that the mint can never
/// become final.
pub(super) fn is_lost(Submitted { round, .. }: &Submitted) -> bool {
    let locked =
        refusals(&round.outcomes).filter(|refusal| matches!(refusal, Refusal::Locked { .. }));
    round.signatures.is_none() && locked.count() > 2 * round.era.tolerance()
}

/// An attempt, with its request ready to be sent.
pub(super) struct Prepared {
    pub(super) attempt: Attempt,
    pub(super) draft: Draft,
    pub(super) request: Request,
    /// Whether some request, perhaps this one, already holds the attempt's lock at the validators.
    pub(super) is_locked: bool,
}

impl Issuer {
    pub(super) fn expect_unsanctioned(store: &Transaction, holder: Payee) -> Result<()> {
        let mut entries = policy_copy::entries_for(store, holder.owner)?.into_values();
        entries.try_for_each(|entry| expect_unsanctioned(entry.into(), "the redemption's holder"))
    }

    /// Loads the case of a final redemption, whether or not it has been decided.
    pub(super) fn final_case(&self, store: &Transaction, id: Id) -> Result<Case> {
        let movement = store
            .get::<Movement>(&id)?
            .filter(|movement| movement.certified && movement.redeemed > 0);
        let unknown = || ErrorKind::NotFound.because("no final redemption has that id");
        self.case(store, movement.ok_or_else(unknown)?)
    }

    /// Loads the case of a redemption, and fails unless the redemption may be decided now. With
    /// `known_unpaid`, the caller has other books which show that it was never paid out.
    pub(super) fn open_case(
        &self,
        store: &Transaction,
        id: Id,
        known_unpaid: bool,
    ) -> Result<Case> {
        let case = self.final_case(store, id)?;
        match case.state() {
            RedemptionState::Settled => Err(done_already(
                "that redemption was settled before; do not pay it again. If the bank has bounced the payout, reject it with --bounced",
            )),
            RedemptionState::Returned => Err(done_already(
                "that redemption was rejected, and its money returned; do not pay it",
            )),
            _ if !case.movement.is_vouched_for(self.network.file().era()) => {
                Err(ErrorKind::Unavailable.because(
                    "only a former committee has signed that redemption so far; do not pay it yet",
                ))
            }
            _ if case.movement.doubtful && case.attempt.is_none() && !known_unpaid => {
                Err(done_already(
                    "that redemption is older than the register beside this key, and may have been paid. Put \
                 the original register back or, if your books show it unpaid, add --unpaid",
                ))
            }
            _ => Ok(case),
        }
    }

    /// Plans a new attempt to decide a redemption. The plan has a random nonce, so no copy of the
    /// register can make the same request.
    pub(super) fn new_attempt(
        &self,
        case: &Case,
        round: u32,
        state: RedemptionState,
        to: Option<Payee>,
        remark: Option<String>,
    ) -> Result<Attempt> {
        let (id, earlier) = (case.movement.id, case.attempt.as_ref());
        let tell = |secret| notice(&id, secret, state, remark.as_deref().unwrap_or_default());
        let plan = OutcomePlan {
            redemption: id,
            round,
            nonce: Bytes(rand::random()),
            to,
            amount: if state == RedemptionState::Returned {
                case.movement.redeemed
            } else {
                0
            },
            memo: case.details.secret.map(tell).unwrap_or_default(),
        };
        let first_mint = match earlier {
            Some(earlier) => earlier.first_mint,
            None => plan.draft(&self.key, self.network.id())?.id,
        };
        Ok(Attempt {
            plan,
            first_mint,
            remark,
            stage: Stage::Begun,
        })
    }

    /// Proves the attempt's mint, and then waits for a reservation from the validators. Two copies
    /// of the register that sent at once could split the validators, and then neither would ever
    /// finish.
    pub(super) async fn prepare_attempt(&self, attempt: Attempt) -> Result<Prepared> {
        let plan = attempt.plan.clone();
        let draft = self
            .offload(move |issuer| Ok(plan.draft(&issuer.key, issuer.network.id())?))
            .await?;
        let request = self.signed_request(&draft).await?;
        let locks = draft.body.action.lock_keys();
        let keys = vec![self.key.0.first().tag("reservation", &locks)];
        let reservation = self
            .network
            .committee()
            .reservation(keys, attempt.plan.nonce, locks);
        let trusts_no_single_validator: RivalTest = Arc::new(|_| false);
        let clearance = self
            .network
            .committee()
            .reserve(&reservation, Some(trusts_no_single_validator))
            .await?;
        Ok(Prepared {
            attempt,
            draft,
            request,
            is_locked: clearance == Clearance::Locked,
        })
    }

    /// Prepares an attempt that is to follow the stored attempt `earlier`. If a rival already holds
    /// the lock, this fails, and leaves the validators to finish the rival by themselves. Sending
    /// the new attempt as well could split them for good.
    pub(super) async fn prepare_new_attempt(
        &self,
        attempt: Attempt,
        earlier: Option<Attempt>,
    ) -> Result<Prepared> {
        let prepared = self.prepare_attempt(attempt).await?;
        if prepared.is_locked {
            return self
                .give_way(prepared.attempt.plan.redemption, earlier)
                .await;
        }
        Ok(prepared)
    }

    /// Deletes the register's own attempt, and fails because another copy of the register has
    /// decided the redemption.
    async fn give_way<T>(&self, id: Id, own: Option<Attempt>) -> Result<T> {
        self.write(move |issuer, store| issuer.replace_attempt(store, id, own.as_ref(), None))
            .await?;
        Err(done_already(
            "another copy of the register has settled or rejected that redemption; do not pay it",
        ))
    }

    /// Replaces the stored attempt, unless another call has done so since `expected` was read.
    pub(super) fn replace_attempt(
        &self,
        store: &Transaction,
        id: Id,
        expected: Option<&Attempt>,
        next: Option<&Attempt>,
    ) -> Result<()> {
        if store.get::<Attempt>(&id)?.as_ref() != expected {
            return Err(done_already(
                "another call is deciding that redemption with this register; do not pay it",
            ));
        }
        match next {
            Some(next) => store.put(next)?,
            None => store.delete::<Attempt>(&id)?,
        }
        self.post_movement(store, id)
    }

    /// Sends the attempt, which must be the stored one. If a rival has won the lock for good, the
    /// register forgets the attempt and this fails.
    pub(super) async fn send_attempt(&self, prepared: &Prepared) -> Result<Submitted> {
        let submitted = self
            .submit(&prepared.draft, prepared.request.clone())
            .await?;
        if !is_lost(&submitted) {
            return Ok(submitted);
        }
        let lost = prepared.attempt.clone();
        self.give_way(lost.plan.redemption, Some(lost)).await
    }
}
