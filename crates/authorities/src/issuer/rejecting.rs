//! Rejecting a redemption, which mints its money again for its holder.

use paxpay_client::{Result, invalid, require};
use paxpay_common::{RedemptionState, Sent, Status, discreet_debug};
use paxpay_protocol::encryption::check_note_key;
use paxpay_protocol::{Address, Id, ListStatus, Payee};
use paxpay_vault::{Record, Transaction, damaged};

use super::Issuer;
use super::deciding::{Prepared, check_remark, done_already, is_lost};
use super::mint::Submitted;
use super::records::{Attempt, Bounce, Stage};
use super::standing::Case;
use crate::authority::Authority;
use crate::policy_copy;

/// The options of [`Issuer::reject`].
#[derive(Clone, Default)]
pub struct Rejection {
    reason: Option<String>,
    to: Option<Address>,
    known_unpaid: bool,
    has_bounced: bool,
}
discreet_debug!(Rejection, known_unpaid);

impl Rejection {
    /// Gives a reason of up to 70 bytes, which the holder sees.
    #[must_use]
    pub fn reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// Returns the money to this address in place of the holder's. An address is needed unless the
    /// redemption proves who made it.
    #[must_use]
    pub fn to(mut self, address: Address) -> Self {
        self.to = Some(address);
        self
    }

    /// Says that other books show that the redemption was never paid out, as
    /// [`Settlement::known_unpaid`](crate::Settlement::known_unpaid) does.
    #[must_use]
    pub fn known_unpaid(mut self, known_unpaid: bool) -> Self {
        self.known_unpaid = known_unpaid;
        self
    }

    /// Says that the redemption was settled, and that the bank has sent the payout back.
    #[must_use]
    pub fn bounced(mut self, has_bounced: bool) -> Self {
        self.has_bounced = has_bounced;
        self
    }
}

impl Issuer {
    /// Plans a new attempt to return the money in `round`. The money goes to the proved holder,
    /// even at a closed address, or else to an address that a mint could go to.
    fn new_return(
        &self,
        store: &Transaction,
        case: &Case,
        round: u32,
        terms: Rejection,
    ) -> Result<Attempt> {
        let unproved = || {
            invalid(
                "that redemption does not prove who made it; find out, and name their address (--to)",
            )
        };
        let to = match self.named_in(&terms)? {
            Some(named) => named,
            None => Self::unmoved(store, case.sender.ok_or_else(unproved)?)?,
        };
        check_note_key(&to.note_key)?;
        if let Some(holder) = case.details.holder {
            Self::expect_unsanctioned(store, holder)?;
        }
        if Some(to) != case.sender {
            Self::expect_payable(store, to)?;
        }
        self.new_attempt(
            case,
            round,
            RedemptionState::Returned,
            Some(to),
            terms.reason,
        )
    }

    /// Gives `holder` back, unless its address is closed and has a retired generation. The account
    /// may then have moved, and money at the old address could never be spent.
    fn unmoved(store: &Transaction, holder: Payee) -> Result<Payee> {
        let listing = ListStatus::of(
            &policy_copy::entries_for(store, holder.owner)?,
            holder.owner,
        );
        require(
            !listing.closed || listing.lowest_generation == 0,
            "the holder may have moved to another address; ask the regulator, and name it (--to)",
        )?;
        Ok(holder)
    }

    fn named_in(&self, terms: &Rejection) -> Result<Option<Payee>> {
        Ok(terms
            .to
            .map(|address| address.payee(self.network.id()))
            .transpose()?)
    }

    /// Takes up the attempt that is under way, and fails if the caller now names another address.
    fn resumed(&self, earlier: &Attempt, terms: &Rejection) -> Result<Attempt> {
        let is_same = self
            .named_in(terms)?
            .is_none_or(|named| Some(named) == earlier.plan.to);
        require(
            is_same,
            "that redemption is being returned to another address already",
        )?;
        Ok(earlier.clone())
    }

    /// The attempt with which to reject an open redemption: the one under way, or else a new one.
    /// The flag says whether it is new.
    fn attempt_to_reject(
        &self,
        store: &Transaction,
        id: Id,
        terms: Rejection,
    ) -> Result<(Attempt, bool)> {
        let case = self.open_case(store, id, terms.known_unpaid)?;
        match &case.attempt {
            Some(earlier) if earlier.is_rejection() => Ok((self.resumed(earlier, &terms)?, false)),
            Some(_) => Err(done_already(
                "a settlement of that redemption has begun; settle it again to finish",
            )),
            None => Ok((self.new_return(store, &case, 0, terms)?, true)),
        }
    }

    /// Like `attempt_to_reject`, for a settled redemption whose payout has bounced. The return
    /// takes the round after the settlement's.
    fn attempt_to_bounce(
        &self,
        store: &Transaction,
        id: Id,
        terms: Rejection,
    ) -> Result<(Attempt, bool)> {
        let case = self.final_case(store, id)?;
        match (case.state(), &case.bounce) {
            (RedemptionState::Returned, _) => {
                Err(done_already("that redemption's money has been returned"))
            }
            (RedemptionState::Settled, Some(earlier)) => {
                Ok((self.resumed(earlier, &terms)?, false))
            }
            (RedemptionState::Settled, None) => {
                let after_own = case.attempt.as_ref().map_or(0, |own| own.plan.round + 1);
                Ok((
                    self.new_return(store, &case, case.next_round.max(after_own), terms)?,
                    true,
                ))
            }
            _ => Err(invalid(
                "that redemption is not settled, so no payout of it can have bounced",
            )),
        }
    }

    fn report_return(&self, prepared: &Prepared, submitted: Submitted) -> Result<Sent> {
        let to = prepared.attempt.plan.to.ok_or_else(damaged)?;
        self.report(
            &prepared.draft,
            to,
            submitted.round,
            "no quorum has answered; reject it again",
        )
    }

    /// Stores an attempt whose mint is final. `record` chooses whether it is stored as an
    /// [`Attempt`] or as a [`Bounce`].
    async fn note_returned<R: Record + 'static>(
        &self,
        begun: Attempt,
        record: fn(Attempt) -> R,
    ) -> Result<()> {
        self.write(move |issuer, store| {
            let id = begun.plan.redemption;
            store.put(&record(Attempt {
                stage: Stage::Reported,
                ..begun
            }))?;
            issuer.post_movement(store, id)
        })
        .await
    }

    async fn reject_open(&self, id: Id, terms: Rejection) -> Result<Sent> {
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
        let sent = self.report_return(&prepared, self.send_attempt(&prepared).await?)?;
        if sent.status == Status::Confirmed {
            self.note_returned(prepared.attempt, |attempt| attempt)
                .await?;
        }
        Ok(sent)
    }

    async fn reject_settled(&self, id: Id, terms: Rejection) -> Result<Sent> {
        let overtaken = || {
            done_already(
                "another call has just settled or returned that redemption; look at it again",
            )
        };
        let (attempt, is_new) = self
            .read(move |issuer, store| issuer.attempt_to_bounce(store, id, terms))
            .await?;
        let prepared = self.prepare_attempt(attempt.clone()).await?;
        // Posting notes the round's lock, so the journal knows the mint even if this call is cut off.
        let begin = move |issuer: &Self, store: &Transaction| {
            issuer.post_movement(store, id)?;
            store.put_new(&Bounce(attempt))
        };
        if is_new && (prepared.is_locked || !self.write(begin).await?) {
            return Err(overtaken());
        }
        let submitted = self
            .submit(&prepared.draft, prepared.request.clone())
            .await?;
        if is_lost(&submitted) {
            self.write(move |_, store| store.delete::<Bounce>(&id))
                .await?;
            return Err(overtaken());
        }
        let sent = self.report_return(&prepared, submitted)?;
        if sent.status == Status::Confirmed {
            self.note_returned(prepared.attempt, Bounce).await?;
        }
        Ok(sent)
    }

    /// Rejects a redemption, and returns its money to the holder. Money is returned at most once,
    /// even from a copy or a backup of the register. A settled redemption is returned only if its
    /// payout has [bounced](Rejection::bounced). If the status is `pending`, call again.
    ///
    /// ```
    /// use paxpay_sdk::{RedemptionOrder, Rejection, Status};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let (issuer, alice) = (net.issuer(), net.funded_wallet("100.00".parse()?).await?);
    /// let order = RedemptionOrder::new("40.00".parse()?, "DE89370400440532013000");
    /// let id = alice.redeem(order).await?.id;
    /// assert_eq!(alice.balance()?.available.to_string(), "60.00");
    ///
    /// let returned = issuer.reject(id, Rejection::default().reason("account closed")).await?;
    /// assert_eq!(returned.status, Status::Confirmed);
    /// alice.sync().await?;
    /// assert_eq!(alice.balance()?.available.to_string(), "100.00");
    /// # Ok(()) }
    /// ```
    pub async fn reject(&self, id: Id, terms: Rejection) -> Result<Sent> {
        check_remark("reason", terms.reason.as_ref())?;
        self.update_books().await?;
        self.prepare().await?;
        if terms.has_bounced {
            Box::pin(self.reject_settled(id, terms)).await
        } else {
            Box::pin(self.reject_open(id, terms)).await
        }
    }
}
