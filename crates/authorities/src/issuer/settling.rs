//! Settling a redemption: getting the right to pay it out, which only one call ever gets.
//!
//! A call succeeds only by winning a lock with a request that it has just drawn at random. So a
//! copy or a backup of the register cannot succeed by sending the same request again. A call that
//! fails or is dropped abandons its attempt. The next call first finishes that attempt, which shows
//! that nobody else has won the attempt's round, and then competes for the next round.

use std::collections::HashSet;

use paxpay_client::{Error, ErrorKind, Result, invalid, refusals, require};
use paxpay_common::{RedemptionState, discreet_debug, iban_problem};
use paxpay_protocol::Id;
use paxpay_vault::Transaction;
use serde::Serialize;

use super::Issuer;
use super::deciding::{Prepared, check_remark, done_already};
use super::records::{Attempt, Stage};
use super::standing::{Case, Redemption};
use crate::authority::Authority;

const MOST_IDS: usize = 1000;

/// The options of [`Issuer::settle`].
#[derive(Clone, Default)]
pub struct Settlement {
    reference: Option<String>,
    known_unpaid: bool,
    is_unchecked: bool,
}
discreet_debug!(Settlement, known_unpaid);

impl Settlement {
    /// Gives the bank's reference for the payout, of up to 70 bytes, which the holder sees.
    #[must_use]
    pub fn reference(mut self, reference: impl Into<String>) -> Self {
        self.reference = Some(reference.into());
        self
    }

    /// Says that other books show that the redemption was never paid out. This is needed if the
    /// redemption is older than the register, or if a crash has cut its settlement off. A backup
    /// that was taken during a settlement looks the same as such a crash, so look at those books
    /// first.
    #[must_use]
    pub fn known_unpaid(mut self, known_unpaid: bool) -> Self {
        self.known_unpaid = known_unpaid;
        self
    }

    /// Whether to accept a destination that looks like a mistyped IBAN.
    #[must_use]
    pub fn unchecked(mut self, is_unchecked: bool) -> Self {
        self.is_unchecked = is_unchecked;
        self
    }
}

/// What came of settling several redemptions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Settlements {
    /// The redemptions that this call settled. Pay these out, and no others.
    pub settled: Vec<Redemption>,
    /// Why the call stopped before it had settled every redemption, if it did.
    pub stopped: Option<String>,
}

/// A guard for a stored attempt that the caller has not been told of yet. If the call fails or is
/// dropped first, nobody will pay the redemption out, so dropping the guard marks the attempt as
/// abandoned.
struct Unreported(Option<(Issuer, Attempt)>);

impl Drop for Unreported {
    fn drop(&mut self) {
        let Some((issuer, own)) = self.0.take() else {
            return;
        };
        let id = own.plan.redemption;
        let abandon = |store: &Transaction| match store.get::<Attempt>(&id)? {
            Some(stored) if stored.plan == own.plan => issuer.replace_attempt(
                store,
                id,
                Some(&stored),
                Some(&Attempt {
                    stage: Stage::Abandoned,
                    ..own
                }),
            ),
            _ => Ok(()),
        };
        if let Err(error) = issuer.register.write(abandon) {
            tracing::error!(%id, %error, "a settlement has failed, and the register does not say so");
        }
    }
}

impl Issuer {
    fn case_to_settle(&self, store: &Transaction, id: Id, terms: &Settlement) -> Result<Case> {
        let case = self.open_case(store, id, terms.known_unpaid)?;
        if let Some(holder) = case.details.holder {
            Self::expect_unsanctioned(store, holder)?;
        }
        let problem = case.movement.destination.as_deref().and_then(iban_problem);
        match (&case.attempt, problem) {
            (Some(attempt), _) if attempt.is_rejection() => Err(done_already(
                "that redemption is being rejected; reject it again to finish",
            )),
            (
                Some(Attempt {
                    stage: Stage::Begun,
                    ..
                }),
                _,
            ) if !terms.known_unpaid => Err(done_already(
                "a settlement of that redemption is under way, or was cut off and may have been paid. If \
                 your books show it unpaid, add --unpaid",
            )),
            (None, Some(problem)) if !terms.is_unchecked => Err(invalid(format!(
                "{problem}. Reject the redemption or, if that is no IBAN, add --unchecked"
            ))),
            _ => Ok(case),
        }
    }

    async fn expect_final(&self, prepared: &Prepared) -> Result<()> {
        let round = self.send_attempt(prepared).await?.round;
        if round.signatures.is_some() {
            return Ok(());
        }
        let cause = match refusals(&round.outcomes).next() {
            Some(refusal) => format!("no quorum has accepted the settlement ({refusal})"),
            None => "no quorum has answered".into(),
        };
        Err(ErrorKind::Unavailable
            .because(cause)
            .so("Do not pay it yet; settle it again"))
    }

    /// Wins the redemption's lock at the validators. The stored attempt stays at [`Stage::Begun`]
    /// until `mark_reported`.
    async fn settle_case(
        &self,
        case: Case,
        reference: Option<String>,
    ) -> Result<(Case, Unreported)> {
        let id = case.movement.id;
        if let Some(earlier) = case.attempt.clone() {
            self.expect_final(&self.prepare_attempt(earlier).await?)
                .await?;
        }
        let draw = move |issuer: &Self| {
            let attempt = issuer.new_attempt(
                &case,
                case.attempt
                    .as_ref()
                    .map_or(0, |earlier| earlier.plan.round + 1),
                RedemptionState::Settled,
                case.details.holder,
                reference,
            )?;
            Ok((attempt, case))
        };
        let (attempt, mut case) = self.offload(draw).await?;
        let earlier = case.attempt.take();
        let prepared = self
            .prepare_new_attempt(attempt.clone(), earlier.clone())
            .await?;
        let begin = move |issuer: &Self| {
            issuer.register.write(|store| {
                issuer.replace_attempt(store, id, earlier.as_ref(), Some(&attempt))
            })?;
            Ok(Unreported(Some((issuer.clone(), attempt))))
        };
        let unreported = self.offload(begin).await?;
        self.expect_final(&prepared).await?;
        case.attempt = Some(prepared.attempt);
        Ok((case, unreported))
    }

    /// Marks the redemptions as settled, in one write and at the last moment. A call that is killed
    /// before then has told nobody to pay, so each of its redemptions can be settled again.
    fn mark_reported(&self, store: &Transaction, cases: Vec<Case>) -> Result<Vec<Redemption>> {
        let mark = |mut case: Case| {
            let begun = case.attempt.clone();
            if let Some(attempt) = &mut case.attempt {
                attempt.stage = Stage::Reported;
            }
            self.replace_attempt(
                store,
                case.movement.id,
                begun.as_ref(),
                case.attempt.as_ref(),
            )?;
            Ok(self.redemption(&case))
        };
        cases.into_iter().map(mark).collect()
    }

    /// Claims up to 1,000 redemptions for paying out. The call checks them all, and then settles
    /// them one by one. An error means that none was settled. Otherwise pay out just the
    /// redemptions that it returns, and only after it has returned.
    ///
    /// Settling succeeds once per id, even for a copy or a backup of the register, and never for a
    /// holder who is known to be sanctioned. A call that fails or is dropped can be made again.
    ///
    /// ```
    /// use paxpay_sdk::{RedemptionOrder, Settlement};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let (issuer, alice) = (net.issuer(), net.funded_wallet("100.00".parse()?).await?);
    /// let iban = "DE89370400440532013000";
    /// alice.redeem(RedemptionOrder::new("40.00".parse()?, iban)).await?;
    ///
    /// let open = issuer.open_redemptions().await?;
    /// let ids: Vec<_> = open.iter().map(|redemption| redemption.id).collect();
    /// let outcome = issuer.settle(&ids, Settlement::default().reference("batch-9")).await?;
    ///
    /// // Now, and only now, tell the bank to pay.
    /// let due = &outcome.settled[0];
    /// assert_eq!(due.amount.to_string(), "40.00");
    /// assert_eq!(due.to.as_deref(), Some(iban));
    /// assert!(issuer.open_redemptions().await?.is_empty());
    /// assert!(issuer.settle(&ids, Settlement::default()).await.is_err());
    /// # Ok(()) }
    /// ```
    pub async fn settle(&self, ids: &[Id], terms: Settlement) -> Result<Settlements> {
        check_remark("reference", terms.reference.as_ref())?;
        require(
            (1..=MOST_IDS).contains(&ids.len()),
            format!("one call settles 1 to {MOST_IDS} redemptions"),
        )?;
        require(
            HashSet::<&Id>::from_iter(ids).len() == ids.len(),
            "a redemption is named twice; nothing was settled",
        )?;
        self.update_books().await?;
        self.update_list().await?;
        let (ids, reference) = (ids.to_vec(), terms.reference.clone());
        let check_all = move |issuer: &Self, store: &Transaction| {
            let (mut cases, mut problems) = (Vec::new(), Vec::new());
            for id in &ids {
                match issuer.case_to_settle(store, *id, &terms) {
                    Ok(case) => cases.push(case),
                    Err(problem) if ids.len() == 1 => return Err(problem),
                    Err(problem) => problems.push(problem.at(id)),
                }
            }
            Error::all(problems)
                .map_err(|error| error.so("Nothing was settled"))
                .map(|()| cases)
        };
        let (mut won, mut stopped) = (Vec::new(), None);
        for case in self.read(check_all).await? {
            let id = case.movement.id;
            match Box::pin(self.settle_case(case, reference.clone())).await {
                Ok(settled) => won.push(settled),
                Err(error) if won.is_empty() => return Err(error),
                Err(error) => {
                    stopped = Some(error.at(id).to_string());
                    break;
                }
            }
        }
        let (cases, unreported): (Vec<_>, Vec<_>) = won.into_iter().unzip();
        // The guards move into the closure that writes, so that a dropped call abandons its
        // attempts only after that write.
        let report = move |issuer: &Self| {
            let settled = issuer
                .register
                .write(|store| issuer.mark_reported(store, cases))?;
            Ok((settled, unreported))
        };
        let (settled, mut unreported) = self.offload(report).await?;
        for heard in &mut unreported {
            heard.0 = None;
        }
        Ok(Settlements { settled, stopped })
    }
}
