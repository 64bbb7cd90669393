//! Rejecting a redemption, which mints its money again for its holder.

use paxpay_client::internal::{invalid, require};
use paxpay_protocol::encryption::check_note_key;

use super::Issuer;
use super::deciding::{check_remark, done_already};
use super::records::{Attempt, Stage};
use crate::payment::discreet_debug;
use crate::vault::{Transaction, damaged};
use crate::{Address, Id, RedemptionState, Result, Sent, Status};

/// How to reject.
#[derive(Clone, Default)]
pub struct Rejection {
    reason: Option<String>,
    to: Option<Address>,
    known_unpaid: bool,
}
discreet_debug!(Rejection, known_unpaid);

impl Rejection {
    /// Up to 70 bytes, which the holder sees.
    #[must_use]
    pub fn reason(self, reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..self
        }
    }

    /// Where to return the money, in place of the address that the redemption gives, if any.
    #[must_use]
    pub fn to(self, address: Address) -> Self {
        Self {
            to: Some(address),
            ..self
        }
    }

    /// As for a [`Settlement`](crate::Settlement::known_unpaid).
    #[must_use]
    pub fn known_unpaid(self, known_unpaid: bool) -> Self {
        Self {
            known_unpaid,
            ..self
        }
    }
}

impl Issuer {
    /// The attempt that is under way, or a new one. Also says whether it is new.
    fn attempt_to_reject(
        &self,
        store: &Transaction,
        id: Id,
        terms: Rejection,
    ) -> Result<(Attempt, bool)> {
        let case = self.open_case(store, id, terms.known_unpaid)?;
        let named = terms
            .to
            .map(|address| address.payee_on(self.network.id()))
            .transpose()?;
        match &case.attempt {
            Some(earlier) if earlier.is_rejection() => {
                let is_same = named.is_none() || named == earlier.plan.to;
                require(
                    is_same,
                    "that redemption is being returned to another address already",
                )?;
                Ok((earlier.clone(), false))
            }
            Some(_) => Err(done_already(
                "a settlement of that redemption has begun; settle it again to finish",
            )),
            None => {
                let unknown = || {
                    invalid(
                        "that redemption gives no address to return its money to; name one (--to)",
                    )
                };
                let to = named.or(case.details.holder).ok_or_else(unknown)?;
                check_note_key(&to.note_key)?;
                Self::expect_payable(store, to)?;
                Ok((
                    self.new_attempt(&case, RedemptionState::Returned, Some(to), terms.reason)?,
                    true,
                ))
            }
        }
    }

    /// Returns a redemption's money. That happens at most once, and never to one that has been settled,
    /// even from a copy or a backup of the register. After `pending`, call again.
    pub async fn reject(&self, id: Id, terms: Rejection) -> Result<Sent> {
        check_remark("reason", terms.reason.as_ref())?;
        self.update_books().await?;
        self.prepare().await?;
        let (attempt, is_new) = self
            .read(move |issuer, store| issuer.attempt_to_reject(store, id, terms))
            .await?;
        let prepared = if is_new {
            let prepared = self.prepare_new_attempt(attempt.clone(), None).await?;
            self.write(move |issuer, store| {
                issuer.replace_attempt(store, id, None, Some(&attempt))
            })
            .await?;
            prepared
        } else {
            self.prepare_attempt(attempt).await?
        };
        let round = self.send_attempt(&prepared).await?.round;
        let (begun, advice) = (prepared.attempt, "no quorum has answered; reject it again");
        let sent = self.report(
            &prepared.draft,
            begun.plan.to.ok_or_else(damaged)?,
            round,
            advice,
        )?;
        if sent.status == Status::Confirmed {
            let reported = Attempt {
                stage: Stage::Reported,
                ..begun
            };
            self.write(move |issuer, store| {
                store
                    .put(&reported)
                    .and_then(|()| issuer.post_movement(store, id))
            })
            .await?;
        }
        Ok(sent)
    }
}
