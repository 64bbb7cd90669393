//! Reviewing a request for a waiver, and signing one.

use std::ops::Deref;

use paxpay_client::{Amount, Result, invalid, require};
use paxpay_common::pasted::armored;
use paxpay_common::{Month, discreet_debug, expect_open, expect_unsanctioned};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    HeldPolicy, Id, ListStatus, OpenedTransfer, Owner, Period, SecondTerms, Version, Waiver,
    WaiverRequest,
};
use paxpay_vault::Transaction;
use serde::Serialize;

use super::Regulator;
use super::enquiry::Tally;
use super::holders::Holder;
use super::journal::Deed;
use crate::authority::Authority;
use crate::policy_copy;

/// What a waiver would allow.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct WaiverReview {
    /// The id of the transfer that the waiver is for.
    pub id: Id,
    /// The transfer's sender: the address if the register knows it, else the `apk` in hexadecimal.
    pub sender: String,
    /// Each recipient, named in the same way as the sender, and the amount that it gets.
    pub payments: Vec<(String, Amount)>,
    /// The amount that the transfer gives back to the issuer.
    pub redeemed: Amount,
    /// The period that the transfer is booked in. The waiver opens that period for this transfer
    /// alone.
    pub period: Option<Month>,
    /// Whether the transfer is held at the validators. This is `None` if they were not asked, or
    /// their answers do not settle it.
    pub held: Option<bool>,
    /// What the validators and the list say of the transfer, one sentence to a line.
    pub findings: Option<String>,
    /// The period in the form that the waiver signs. Relation 1 has no periods.
    #[serde(skip)]
    booked: Option<Period>,
    /// The sender's `apk`.
    #[serde(skip)]
    owner: Owner,
    /// Whether the latest policy was found to retire the sender's generation.
    #[serde(skip)]
    is_retired: bool,
}
discreet_debug!(WaiverReview, id, held);

/// A review that has been checked against the validators and the latest list, as
/// [`Regulator::waive`] requires.
#[derive(Clone, Debug, Serialize)]
pub struct CheckedWaiver(WaiverReview);

impl Deref for CheckedWaiver {
    type Target = WaiverReview;

    fn deref(&self) -> &WaiverReview {
        &self.0
    }
}

fn is_retired(opened: &OpenedTransfer, policy: &HeldPolicy) -> bool {
    opened.generation < policy.list.status(opened.sender).lowest_generation
}

/// Whether the opened transfer, which is of `relation`, keeps to a policy.
fn meets(opened: &OpenedTransfer, relation: Version, policy: &HeldPolicy) -> bool {
    let (terms, tier) = (&policy.header.terms, usize::from(opened.tier));
    let second = SecondTerms::or_unset(terms);
    let (limits, renewing, counters) = (terms.limits[tier], second.limits[tier], opened.counters);
    let paid: u128 = opened
        .payments
        .iter()
        .map(|(_, amount)| u128::from(*amount))
        .sum();
    let counted = paid
        + u128::from(if renewing.exempts_redemptions {
            0
        } else {
            opened.redeemed
        });
    let is_open = |(owner, _): &(Owner, u64)| expect_open(policy.list.status(*owner), "").is_ok();
    let keeps_limits = counted <= limits.per_transfer.into()
        && opened.total <= limits.lifetime
        && counters.sent <= renewing.sending;
    terms.admits(relation)
        && opened
            .period
            .is_none_or(|period| second.periods.contains(period))
        && (counted == 0 || keeps_limits)
        && counters.intake <= renewing.intake
        && counters.transfers <= renewing.transfers
        && !is_retired(opened, policy)
        && opened.payments.iter().all(is_open)
}

impl Regulator {
    pub(super) fn open_request(&self, request: &WaiverRequest) -> Result<OpenedTransfer> {
        let relation = self.network.file().relation(request.body().relation)?;
        Ok(request.verify(relation, self.network.id())?)
    }

    fn review(&self, opened: &OpenedTransfer) -> Result<WaiverReview> {
        self.register.read(|store| {
            let payment = |(owner, units): &(Owner, u64)| {
                Ok((
                    self.name_of(store, *owner)?,
                    self.network.currency().amount(*units),
                ))
            };
            Ok(WaiverReview {
                id: opened.id,
                sender: self.name_of(store, opened.sender)?,
                payments: opened.payments.iter().map(payment).collect::<Result<_>>()?,
                redeemed: self.network.currency().amount(opened.redeemed),
                period: opened.period.and_then(Month::of),
                held: None,
                findings: None,
                booked: opened.period,
                owner: opened.sender,
                is_retired: false,
            })
        })
    }

    /// Shows what the transfer in a wallet's waiver request does, offline. Anyone can write a
    /// request for a transfer that they never sent, to get round the limits. Only
    /// [`Regulator::check_waiver`] finds that out.
    pub fn review_waiver(&self, request: &str) -> Result<WaiverReview> {
        let request = armored::<WaiverRequest>(request, self.network.id())?;
        self.review(&self.open_request(&request)?)
    }

    /// Judges from the validators' answers whether a transfer is held, and says why in a sentence.
    ///
    /// A faulty validator can sign anything. So if no more have signed than may be faulty, the
    /// transfer counts as held only if the previous policy allowed it (`was_allowed`), since an
    /// honest validator could then have signed it too.
    fn verdict(&self, tally: &Tally, was_allowed: bool) -> (Option<bool>, String) {
        let (Tally { signed, silent, .. }, size) = (tally, self.network.file().size());
        match tally {
            _ if *signed >= self.network.file().quorum() => (
                Some(false),
                "A quorum has signed it, so it is final and needs no waiver.".into(),
            ),
            _ if tally.locked_by_rival > self.network.committee().tolerance() => (
                Some(false),
                "A rival transfer has locked its coins, which no waiver can undo.".into(),
            ),
            Tally { inherited, .. } if *inherited > self.network.committee().tolerance() => (
                Some(true),
                format!(
                    "It is held: {inherited} of {size} validators have inherited its locks unsigned."
                ),
            ),
            Tally {
                signed: 0,
                silent: 0,
                ..
            } => (
                Some(false),
                "No validator has signed it, so it is not held: its sender can drop it.".into(),
            ),
            Tally { signed: 0, .. } => (
                None,
                format!(
                    "It may never have been sent: no validator shows it, and {silent} of {size} \
                     are silent."
                ),
            ),
            _ if *signed <= self.network.committee().tolerance() && !was_allowed => (
                None,
                format!(
                    "It may never have been sent: only {signed} of {size} validators have signed it, \
                     and the policy before this one did not allow it either."
                ),
            ),
            _ => (
                Some(true),
                format!("It is held: {signed} of {size} validators have signed it."),
            ),
        }
    }

    /// Describes what a waiver would override besides the limits on the payments that the review
    /// lists: a retired generation, and the period's counters.
    fn booking_findings(
        &self,
        opened: &OpenedTransfer,
        policy: &HeldPolicy,
    ) -> Result<Vec<String>> {
        let (mut findings, counters) = (Vec::new(), opened.counters);
        if is_retired(opened, policy) {
            findings.push(format!(
                "Its generation, {}, is retired. What it spends would count against no limit of the next.",
                opened.generation
            ));
        }
        let Some(period) = opened.period else {
            return Ok(findings);
        };
        require(
            period <= SecondTerms::or_unset(&policy.header.terms).periods.current,
            format!(
                "it is booked in {period}, which no policy has opened, so no wallet has sent it"
            ),
        )?;
        let money = |units: u64| self.network.currency().money(units);
        findings.push(format!(
            "With it, the account has sent {} and taken in {} in {period}, and its count of transfers is {}.",
            money(counters.sent), money(counters.intake), counters.transfers
        ));
        Ok(findings)
    }

    /// Like [`Regulator::review_waiver`], but also asks the validators whether the transfer is
    /// really held, and checks whether anyone in it is sanctioned.
    pub async fn check_waiver(&self, request: &str) -> Result<CheckedWaiver> {
        let request = armored::<WaiverRequest>(request, self.network.id())?;
        let (opened, relation) = (self.open_request(&request)?, request.body().relation);
        let (tally, latest) = futures::join!(
            self.ask_validators(request.body(), &opened.id),
            self.latest()
        );
        let (tally, (_, policy)) = (tally?, latest?);
        let epoch = policy.header.terms.epoch;
        let look_back = move |regulator: &Self| {
            let before = |store: &Transaction| regulator.policy_before(store, epoch);
            let before = regulator.register.read(before)?;
            let was_allowed = before.is_some_and(|before| meets(&opened, relation, &before));
            Ok((regulator.review(&opened)?, opened, was_allowed))
        };
        let (review, opened, was_allowed) = self.offload(look_back).await?;
        let (held, verdict) = self.verdict(&tally, was_allowed);
        let sender = expect_unsanctioned(policy.list.status(opened.sender), &review.sender);
        let recipients = opened.payments.iter().zip(&review.payments);
        let recipients =
            recipients.map(|((owner, _), (name, _))| expect_open(policy.list.status(*owner), name));
        let barred = [sender]
            .into_iter()
            .chain(recipients)
            .filter_map(Result::err);
        let mut findings = vec![verdict];
        findings.extend(barred.map(|barred| format!("{barred}.")));
        findings.extend(self.booking_findings(&opened, &policy)?);
        Ok(CheckedWaiver(WaiverReview {
            held,
            findings: Some(findings.join("\n")),
            is_retired: is_retired(&opened, &policy),
            ..review
        }))
    }

    /// Signs a waiver that lets the reviewed transfer finish, and no other. The transfer must have
    /// been found to be held, and its generation must not be retired. A waiver is final: it does
    /// not expire, and no later limit or sanction stops it.
    pub fn waive(&self, review: &CheckedWaiver) -> Result<String> {
        if review.held != Some(true) || review.is_retired {
            return Err(invalid(format!(
                "nothing was waived. {}",
                review.findings.as_deref().unwrap_or_default()
            )));
        }
        self.waive_unchecked(review)
    }

    /// Like [`Regulator::waive`], but takes the sender's word that the transfer is held. If the
    /// transfer is not held, the waiver lets it past every limit. A sender whom this register knows
    /// to be sanctioned still gets no waiver.
    pub fn waive_unchecked(&self, review: &WaiverReview) -> Result<String> {
        let waiver = Waiver::new(
            review.id,
            review.booked,
            &self.current_key()?,
            self.network.file(),
        );
        self.register.write(|store| {
            self.adopt_past_policies(store)?;
            let listing = ListStatus::of(
                &policy_copy::entries_for(store, review.owner)?,
                review.owner,
            );
            expect_unsanctioned(listing, "the sender")
                .map_err(|error| error.so("Nothing was waived"))?;
            let payments = review
                .payments
                .iter()
                .map(|(to, amount)| format!(", paying {amount} to {to}"));
            let details = format!(
                "transfer {} from {}, redeeming {}{}",
                review.id,
                review.sender,
                review.redeemed,
                String::from_iter(payments)
            );
            let people =
                Vec::from_iter(store.get::<Holder>(&review.owner)?.map(|holder| holder.tag));
            self.record(
                store,
                Deed {
                    act: "waive",
                    details,
                    people,
                    policy: None,
                },
            )
        })?;
        Ok(waiver.to_text(self.network.id()))
    }
}
