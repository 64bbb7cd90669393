//! Renewal: has the present committee sign a transfer that only a former committee has confirmed.
//!
//! The transfer keeps its id, so its coins get the same signatures as before, and nothing is paid
//! twice.

use std::sync::Arc;

use paxpay_client::{Answers, ErrorKind, Outcomes, Posting, Result, refusals};
use paxpay_protocol::{CheckedPolicy, Id, Search, StampedEntry, Submission, Waiver};
use paxpay_vault::Transaction;

use super::sender::{MAX_ROUNDS, Sender, asks_for_new_proof};
use crate::wallet::state::{Circumstances, Event, Obstacle, Renewal, Transfer, Turn, changes};

impl Sender<'_> {
    fn circumstances(&self, policy: &CheckedPolicy) -> Circumstances {
        (policy.header.terms.epoch, self.0.network().version())
    }

    /// Marks a former committee's certificate as posted, unless too few validators have answered.
    /// If the present committee could not use the certificate, this also stores a `Renewal` for the
    /// transfer.
    async fn note_posting(&self, turn: &Turn, id: Id, posting: Posting) -> Result<()> {
        if posting == Posting::Unanswered {
            return Ok(());
        }
        let note = move |store: &Transaction| {
            let mut transfer = changes::transfer(store, &id)?;
            transfer.apply(Event::Post)?;
            if posting == Posting::Outdated {
                store.put_new(&Renewal::untried(id))?;
            }
            store.put(&transfer)
        };
        self.0.write(turn, note).await
    }

    /// Asks whether a quorum of the present committee has logged its own receipt for a transfer.
    /// This takes the place of posting a certificate when the wallet has only found the transfer in
    /// the logs, and so has no proof to send.
    async fn look_up(&self, id: Id) -> Result<Posting> {
        let committee = self.0.network().committee();
        let grace = self.0.network().settings().grace();
        let found = committee.search(Search::Id(id), grace).await?;
        committee.expect_quorum(&found)?;
        let has_signed = |seat: u16, entries: &[StampedEntry]| {
            let mut receipts = entries.iter().map(|stamped| &stamped.entry.answer.receipt);
            receipts.any(|receipt| committee.file().is_receipt(seat, &id, receipt))
        };
        let signers = found.iter().filter(|(seat, entries)| {
            entries
                .as_ref()
                .is_ok_and(|entries| has_signed(**seat, entries))
        });
        Ok(if signers.count() >= committee.file().quorum() {
            Posting::Logged
        } else {
            Posting::Outdated
        })
    }

    /// Posts a former committee's certificate, and waits for the outcome, since a renewal may have to follow.
    pub(crate) async fn post_former_certificate(
        &self,
        turn: &Turn,
        transfer: &Transfer,
    ) -> Result<Posting> {
        let posting = match transfer.certified().filter(|_| transfer.has_proof()) {
            Some(submission) => {
                self.0
                    .network()
                    .committee()
                    .post_certificate(&submission)
                    .await
            }
            None => self.look_up(transfer.id).await?,
        };
        self.note_posting(turn, transfer.id, posting)
            .await
            .map(|()| posting)
    }

    /// The reason why a round without a quorum would fail again, if more validators have refused it
    /// than may be faulty. `flaw` is what the wallet itself knows to be wrong with the proof.
    fn lasting_cause(&self, flaw: Option<String>, outcomes: &Outcomes<()>) -> Option<String> {
        let refusal = refusals(outcomes).nth(self.0.network().committee().tolerance())?;
        Some(flaw.unwrap_or_else(|| format!("the validators refused it: {refusal}")))
    }

    /// Sends the transfer to the present committee, after proving it again if that is necessary and
    /// allowed.
    async fn renew(
        &self,
        turn: &Turn,
        transfer: &mut Transfer,
        policy: &mut Arc<CheckedPolicy>,
    ) -> Result<()> {
        let (committee, draft) = (self.0.network().committee(), self.redraft(transfer).await?);
        let mut cause = None;
        for _ in 0..MAX_ROUNDS {
            let version = committee.version();
            let flaw = self.follow_policy(turn, transfer, &draft, policy).await?;
            let flaw = flaw.map(|flaw| self.with_advice(transfer, flaw));
            if !transfer.has_proof() {
                cause = flaw;
                break;
            }
            // Even a flawed proof is sent, since another copy of the wallet may have had it signed.
            let submission = Submission {
                request: transfer.request.clone(),
                certificate: None,
            };
            let round = committee
                .submit(&draft, &submission, Answers::default(), Some(policy))
                .await?;
            if let Some(signatures) = round.signatures {
                transfer.answers = round.answers;
                transfer.apply(Event::Renew(signatures.certificate))?;
                let renewed = transfer.clone();
                let save = move |store: &Transaction| {
                    store.put(&renewed)?;
                    store.delete::<Renewal>(&renewed.id)
                };
                self.0.write(turn, save).await?;
                self.post_certificate(transfer);
                return Ok(());
            }
            if asks_for_new_proof(&round.outcomes)
                && let Ok(newer) = self.0.refresh_policy(turn).await
                && (newer.header != policy.header || committee.version() != version)
            {
                *policy = newer;
                continue;
            }
            cause = self.lasting_cause(flaw, &round.outcomes);
            break;
        }
        let met_under = self.circumstances(policy);
        let renewal = Renewal {
            id: transfer.id,
            obstacle: cause.map(|reason| Obstacle { reason, met_under }),
        };
        self.0.write(turn, move |store| store.put(&renewal)).await
    }

    /// Adds the advice to ask for a waiver to `flaw`, if a waiver could help.
    fn with_advice(&self, transfer: &Transfer, flaw: String) -> String {
        let takes_waiver = transfer
            .plan()
            .is_some_and(|plan| plan.compliance.is_some());
        if takes_waiver && transfer.consented && self.retirement(transfer).is_none() {
            format!("{flaw}. Ask the regulator for a waiver, and resume it with that")
        } else {
            flaw
        }
    }

    /// Tries each renewal that may succeed now. Returns the transfers of all renewals, whether they
    /// were tried or not.
    pub(crate) async fn renew_all(
        &self,
        turn: &Turn,
        policy: &mut Arc<CheckedPolicy>,
    ) -> Result<Vec<Transfer>> {
        let mut transfers = Vec::new();
        for renewal in self.0.read(|store| store.all::<Renewal>(0)).await? {
            let mut transfer = self.stored(renewal.id).await?;
            if renewal.is_due(self.circumstances(policy)) {
                self.renew(turn, &mut transfer, policy).await?;
            }
            transfers.push(transfer);
        }
        Ok(transfers)
    }

    /// Resumes a transfer that a former committee has confirmed, and returns it. The wallet may not know that
    /// it needs a renewal, since every former member may have accepted it.
    pub(crate) async fn resume_final(
        &self,
        turn: &Turn,
        id: Id,
        waiver: Option<Waiver>,
        policy: &mut Arc<CheckedPolicy>,
    ) -> Result<Transfer> {
        if self
            .0
            .read(move |store| store.get::<Renewal>(&id))
            .await?
            .is_none()
        {
            match self
                .post_former_certificate(turn, &self.stored(id).await?)
                .await?
            {
                Posting::Outdated => {}
                Posting::Logged => return self.stored(id).await,
                Posting::Unanswered => {
                    return Err(ErrorKind::Unavailable.because(
                        "that transfer is confirmed, but too few validators have said whether the present \
                         committee has signed it too; try again",
                    ));
                }
            }
        }
        let mut transfer = self.stored(id).await?;
        self.release(turn, &mut transfer, waiver).await?;
        self.renew(turn, &mut transfer, policy)
            .await
            .map(|()| transfer)
    }
}
