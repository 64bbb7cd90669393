//! Reviewing a request for a waiver, and signing one.

use paxpay_protocol::armor::Armored;
use paxpay_protocol::live::{
    Body, OpenedTransfer, Opening, Owner, Period, Policy, Request, SecondTerms, Submission, Waiver,
    WaiverRequest,
};
use paxpay_protocol::{Bytes, Refusal};
use paxpay_rpc::CallError;
use paxpay_snark::Proof;
use serde::Serialize;

use super::Regulator;
use super::holders::Holder;
use super::journal::Deed;
use crate::listing::Listing;
use crate::pasted::armored;
use crate::payment::discreet_debug;
use crate::{Amount, ErrorKind, Id, Month, Result};
use paxpay_client::internal::{invalid, require};

/// What a waiver would allow.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct WaiverReview {
    /// The held transfer.
    pub id: Id,
    /// Its sender: the address if the register knows it, else `apk` in hexadecimal.
    pub sender: String,
    /// Its recipients, named likewise, and their amounts.
    pub payments: Vec<(String, Amount)>,
    /// What it gives back to the issuer.
    pub redeemed: Amount,
    /// The period that it is booked in, which the waiver opens for it alone.
    pub period: Option<Month>,
    /// Whether some validators have signed it, and fewer than a quorum. None if they were not
    /// asked, or too few answered.
    pub held: Option<bool>,
    /// What the validators and the list say of it, a sentence to a line.
    pub findings: Option<String>,
    /// None under relation 1.
    #[serde(skip)]
    booked: Option<Period>,
    /// The sender's `apk`.
    #[serde(skip)]
    owner: Owner,
}
discreet_debug!(WaiverReview, id, held);

/// How many validators said what of one request.
#[derive(Default)]
struct Tally {
    signed: usize,
    locked_by_rival: usize,
    /// They hold its locks from the committee before, and have not signed it.
    inherited: usize,
    silent: usize,
}

impl Regulator {
    fn open_request(&self, request: &WaiverRequest) -> Result<OpenedTransfer> {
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
            })
        })
    }

    /// Says what the transfer in a wallet's request does, offline. Anyone can write a request for a
    /// transfer that they never sent, to get round the limits. Only [`Regulator::check_waiver`]
    /// finds that out.
    pub fn review_waiver(&self, request: &str) -> Result<WaiverReview> {
        let request = armored::<WaiverRequest>(request, self.network.id())?;
        self.review(&self.open_request(&request)?)
    }

    /// The transfer, with points that prove nothing in place of its proof and its blinded coins.
    /// Those are not part of its id, so a validator that has signed it repeats its answer, and
    /// any other refuses it.
    fn enquiry(&self, body: &Body, id: &Id) -> Result<Submission> {
        let (file, circuit) = (self.network.file(), body.action.circuit());
        let keys = file.current_keys(body.relation, circuit.name()).map_err(|_| {
            invalid(format!(
                "it is of relation {}, which is retired; the validators must reinstate that before a waiver can help",
                body.relation
            ))
        })?;
        // A verifying key begins with a point of G1 and one of G2, as a proof does.
        let points = keys
            .verifying_key
            .iter()
            .take(2 * Proof::BYTES / 3)
            .cycle()
            .take(Proof::BYTES);
        let blinded = Opening::new(id, 0, 0u8.into(), 1u8.into()).blinded;
        let request = Request {
            body: body.clone(),
            blinded: vec![Bytes(blinded.to_bytes()); circuit.outputs(true)],
            proof: Bytes::from_slice(&points.copied().collect::<Vec<_>>(), "verifying key")?,
            circuit_version: keys.version,
            policy: Some(file.initial_policy().header),
            issuer_signature: None,
        };
        file.check_form(&request)?;
        Ok(Submission {
            request,
            certificate: None,
        })
    }

    async fn ask_validators(&self, body: &Body, id: &Id) -> Result<Tally> {
        let committee = self.network.committee();
        committee
            .in_latest_era(|| self.ask_one_committee(body, id))
            .await
    }

    async fn ask_one_committee(&self, body: &Body, id: &Id) -> Result<Tally> {
        let (enquiry, route) = (
            self.enquiry(body, id)?,
            self.network.committee().isolated()?,
        );
        let (mut calls, mut tally) = (
            route.call_all(|validator| validator.submit(enquiry.clone())),
            Tally::default(),
        );
        while let Some((validator, outcome)) = calls.next(None).await {
            match outcome {
                Ok(answer) if route.file().is_receipt(validator, id, &answer.receipt) => {
                    tally.signed += 1
                }
                Err(CallError::Refused(Refusal::Locked { .. })) => tally.locked_by_rival += 1,
                // The enquiry names keys in use, so only locks of its own get it this refusal.
                Err(CallError::Refused(Refusal::Superseded(_))) => tally.inherited += 1,
                Err(CallError::Refused(_)) => {}
                _ => tally.silent += 1,
            }
        }
        Ok(tally)
    }

    fn verdict(&self, tally: &Tally) -> (Option<bool>, String) {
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
            _ => (
                Some(true),
                format!("It is held: {signed} of {size} validators have signed it."),
            ),
        }
    }

    /// What a waiver would lift besides the limits on payments, which the review shows by itself.
    fn booking_findings(&self, opened: &OpenedTransfer, policy: &Policy) -> Result<Vec<String>> {
        let (mut findings, counters) = (Vec::new(), opened.counters);
        if opened.generation < Listing::of(&policy.list, opened.sender).lowest_generation {
            findings.push(format!(
                "Its generation, {}, is retired. What it spends would be missing from an audit of the next.",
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

    /// Like [`Regulator::review_waiver`], and asks the validators whether the transfer is really
    /// held, and whether anyone in it is sanctioned.
    pub async fn check_waiver(&self, request: &str) -> Result<WaiverReview> {
        let request = armored::<WaiverRequest>(request, self.network.id())?;
        let opened = self.open_request(&request)?;
        let (tally, latest) = futures::join!(
            self.ask_validators(request.body(), &opened.id),
            self.latest()
        );
        let (review, opened) = self
            .offload(move |regulator| Ok((regulator.review(&opened)?, opened)))
            .await?;
        let (held, verdict) = self.verdict(&tally?);
        let mut findings = vec![verdict];
        match latest {
            Ok((_, policy)) => {
                let recipients = opened
                    .payments
                    .iter()
                    .zip(&review.payments)
                    .map(|((owner, _), (name, _))| (owner, name));
                for (owner, name) in [(&opened.sender, &review.sender)]
                    .into_iter()
                    .chain(recipients)
                {
                    let barred = Listing::of(&policy.list, *owner).expect_open(name).err();
                    findings.extend(barred.map(|barred| format!("{barred}.")));
                }
                findings.extend(self.booking_findings(&opened, &policy)?);
            }
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                findings
                    .push("The list could not be fetched, so sanctions were not looked up.".into());
            }
            Err(error) => return Err(error),
        }
        Ok(WaiverReview {
            held,
            findings: Some(findings.join("\n")),
            ..review
        })
    }

    /// Signs the waiver that lets the reviewed transfer, and no other, finish. A waiver is final:
    /// it does not expire, and no later limit or sanction stops it. A transfer that was found
    /// not to be held is refused.
    pub fn waive(&self, review: &WaiverReview) -> Result<String> {
        if review.held == Some(false) {
            return Err(invalid(format!(
                "nothing was waived. {}",
                review.findings.as_deref().unwrap_or_default()
            )));
        }
        let waiver = Waiver::new(
            review.id,
            review.booked,
            &self.current_key()?,
            self.network.file(),
        );
        self.register.write(|store| {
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
