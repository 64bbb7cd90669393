//! Proves a request, sends it, and records what came of it.

use std::sync::Arc;

use paxpay_client::{ErrorKind, Fault, Outcomes, Posting, Result, Signatures, refusals};
use paxpay_protocol::{
    CheckedPolicy, Draft, Era, Id, PolicyHeader, Refusal, Request, Submission, Waiver, Witness,
};
use paxpay_vault::Transaction;

use super::reserving::{Way, clear_the_way};
use super::round_outcome::Case;
use super::rules::{Rules, check_claim, claim_relation};
use crate::wallet::escrow::contracts::settled_by;
use crate::wallet::ledger::sent_times::await_stamps;
use crate::wallet::state::changes::{confirm, is_superseded, open_rivals, put_with_keys};
use crate::wallet::state::{
    Event, Hold, Intent, OPEN, State, Transfer, Turn, UNPOSTED, Wallet, changes,
};

/// How many times one call submits a transfer while the policy keeps changing, before it gives up
/// and leaves the transfer pending.
pub(super) const MAX_ROUNDS: usize = 4;

/// A request's witness, and `header` if the request carries one.
pub(crate) fn witness_of(
    wallet: &Wallet,
    intent: &Intent,
    draft: &Draft,
    header: PolicyHeader,
    policy: &CheckedPolicy,
) -> Result<(Witness, Option<PolicyHeader>)> {
    let key = wallet.identity().spending_key()?;
    Ok(match intent {
        Intent::Transfer(plan) if plan.compliance.is_some() => (
            plan.witness(
                draft,
                key,
                Some((&header.terms, policy.tree(plan.relation)?)),
            )?,
            Some(header),
        ),
        Intent::Transfer(plan) => (plan.witness(draft, key, None)?, None),
        Intent::Claim(plan) => {
            let network = wallet.network();
            let header = network.is_regulated().then_some(header);
            let relation = claim_relation(network, policy)?;
            let tree = policy.tree(relation)?;
            let policy = header.as_ref().map(|header| (&header.terms, tree));
            (
                plan.witness(relation, draft, key, policy, network.id())?,
                header,
            )
        }
        Intent::Register(_) => {
            let mut witness = draft.witness(None);
            witness.secrets.ask = *key.ask();
            (witness, None)
        }
    })
}

/// The steps that take a wallet's requests to the validators.
#[derive(Clone, Copy)]
pub(crate) struct Sender<'a>(pub(crate) &'a Wallet);

impl Sender<'_> {
    /// Proves a draft, and returns the request. `header` is the policy's own header, or a waiver
    /// with the same list.
    pub(crate) async fn prove(
        &self,
        intent: &Intent,
        draft: &Draft,
        header: PolicyHeader,
        policy: &CheckedPolicy,
    ) -> Result<Request> {
        let (witness, header) = witness_of(self.0, intent, draft, header, policy)?;
        let head_start = self.0.head_start().lock().clone();
        let proof = self.0.network().prove_from(witness, head_start).await?;
        Ok(draft.request(proof, header))
    }

    /// The record of a request that has just been proved. It is not stored yet.
    pub(crate) async fn new_transfer(
        &self,
        id: Id,
        intent: Intent,
        request: Request,
    ) -> Result<Transfer> {
        let earlier = self.0.read(move |store| store.get(&id)).await?;
        Transfer::journal(id, intent, request, earlier.as_ref())
    }

    /// Stores a proved transfer and its idempotency keys before it is sent, so that a crash cannot
    /// lose it.
    pub(crate) async fn journal(&self, turn: &Turn, transfer: &Transfer) -> Result<()> {
        let (transfer, network) = (transfer.clone(), self.0.network().clone());
        let journal = move |store: &Transaction| {
            await_stamps(store, network.file(), &transfer)?;
            put_with_keys(store, &transfer)
        };
        self.0.write(turn, journal).await
    }

    async fn save(&self, turn: &Turn, transfer: &Transfer) -> Result<()> {
        let transfer = transfer.clone();
        self.0.write(turn, move |store| store.put(&transfer)).await
    }

    async fn record(&self, turn: &Turn, transfer: &mut Transfer, event: Event) -> Result<()> {
        transfer.apply(event)?;
        self.save(turn, transfer).await
    }

    pub(super) async fn redraft(&self, transfer: &Transfer) -> Result<Draft> {
        let (intent, body) = (transfer.intent.clone(), transfer.request.body.clone());
        self.0
            .offload(move |wallet| wallet.redraft(&intent, &body))
            .await
    }

    /// Gives the owner's consent. With a waiver, it also proves the transfer under that waiver.
    pub(crate) async fn release(
        &self,
        turn: &Turn,
        transfer: &mut Transfer,
        waiver: Option<Waiver>,
    ) -> Result<()> {
        if let Some(Waiver(header)) = waiver {
            if let Some(reason) = self.retirement(transfer) {
                return Err(ErrorKind::Refused
                    .because(format!("no waiver can help this transfer: {reason}")));
            }
            let draft = self.redraft(transfer).await?;
            let widest = self.0.network().file().first_policy();
            transfer.request = self.prove(&transfer.intent, &draft, header, widest).await?;
        }
        transfer.consented = true;
        self.save(turn, transfer).await
    }

    /// Whether the transfer has no proof, or one that validators would refuse because it was made
    /// under an earlier policy or with retired keys.
    fn needs_new_proof(&self, transfer: &Transfer, policy: &CheckedPolicy) -> Result<bool> {
        if !transfer.has_proof() {
            return Ok(true);
        }
        let is_outdated = |header: PolicyHeader| {
            header != policy.header && header.terms.epoch <= policy.header.terms.epoch
        };
        let keys = self.0.network().file().keys_of(&transfer.request)?;
        Ok(!transfer.is_waived()
            && (keys.retired || transfer.request.policy.is_some_and(is_outdated)))
    }

    /// Why the transfer cannot be proved at all, if the network has no keys for it any more.
    pub(super) fn retirement(&self, transfer: &Transfer) -> Option<String> {
        let body = &transfer.request.body;
        let keys = self
            .0
            .network()
            .file()
            .current_keys(body.relation, body.action.circuit().name());
        // Any relation's keys prove a claim.
        (keys.is_err() && !transfer.is_claim()).then(|| {
            format!(
                "it is of relation {}, which the validators have retired",
                body.relation
            )
        })
    }

    /// Proves the transfer again under `policy`, if its proof is missing or outdated. If a new
    /// proof is needed but not allowed, this returns the reason.
    pub(super) async fn follow_policy(
        &self,
        turn: &Turn,
        transfer: &mut Transfer,
        draft: &Draft,
        policy: &CheckedPolicy,
    ) -> Result<Option<String>> {
        if !self.needs_new_proof(transfer, policy)? {
            return Ok(None);
        }
        if let Some(reason) = self.retirement(transfer) {
            return Ok(Some(reason));
        }
        let allowed = match &transfer.intent {
            Intent::Transfer(plan) => Rules::check_plan(plan, policy, self.0.network().currency()),
            Intent::Claim(plan) => check_claim(plan, policy, self.0.network()),
            Intent::Register(_) => Ok(()),
        };
        if let Err(breach) = allowed {
            return Ok(Some(format!(
                "the policy changed while it was under way: {breach}"
            )));
        }
        if !transfer.consented {
            let flaw = if transfer.has_proof() {
                "proved under an earlier policy"
            } else {
                "and no validator gives its proof"
            };
            return Ok(Some(format!(
                "it was found in a log, {flaw}; resume it if it is still wanted"
            )));
        }
        transfer.request = self
            .prove(&transfer.intent, draft, policy.header, policy)
            .await?;
        self.save(turn, transfer).await?;
        Ok(None)
    }

    /// Takes an open request as far as it can go now. Since it was proved, the wallet must have
    /// synced, or heard from a quorum that its coins are free.
    pub(crate) async fn advance(
        &self,
        turn: &Turn,
        transfer: &mut Transfer,
        policy: &mut Arc<CheckedPolicy>,
    ) -> Result<Vec<Fault>> {
        let checked = transfer.clone();
        if self
            .0
            .read(move |store| is_superseded(store, &checked))
            .await?
        {
            let reason = if transfer.is_claim() {
                "the other party has claimed the contract"
            } else {
                "another copy of this wallet made a transfer that took its coins or its key"
            };
            self.record(turn, transfer, Event::Drop(reason.into()))
                .await?;
            return Ok(Vec::new());
        }
        let (committee, draft) = (self.0.network().committee(), self.redraft(transfer).await?);
        let mut faults = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let version = committee.version();
            let obstacle = self.follow_policy(turn, transfer, &draft, policy).await?;
            if let Some(reason) = obstacle.clone().filter(|_| !transfer.has_proof()) {
                let by_rival = false;
                let hold = Event::Hold(Hold { reason, by_rival });
                self.record(turn, transfer, hold).await?;
                break;
            }
            if transfer.is_unsent() {
                if let Some(reason) = obstacle {
                    self.record(turn, transfer, Event::Drop(reason)).await?;
                    break;
                }
                self.record(turn, transfer, Event::Send).await?;
            }

            let submission = Submission {
                request: transfer.request.clone(),
                certificate: transfer.answers.certificate(committee.file()),
            };
            let round = committee
                .submit(&draft, &submission, transfer.answers.clone(), Some(policy))
                .await?;
            transfer.answers = round.answers;
            faults = committee.faults(&round.outcomes);
            if let Some(signatures) = round.signatures {
                *transfer = self
                    .confirm(turn, transfer.clone(), draft, signatures)
                    .await?;
                self.post_certificate(transfer);
                break;
            }

            if asks_for_new_proof(&round.outcomes)
                && let Ok(newer) = self.0.refresh_policy(turn).await
                && (newer.header != policy.header || committee.version() != version)
            {
                *policy = newer;
                continue;
            }
            let event = self
                .case_of(transfer, round.era, obstacle)
                .await?
                .verdict(&round.outcomes);
            self.record(turn, transfer, event).await?;
            break;
        }
        Ok(faults)
    }

    async fn confirm(
        &self,
        turn: &Turn,
        mut transfer: Transfer,
        draft: Draft,
        signatures: Signatures,
    ) -> Result<Transfer> {
        let (wallet, validators) = (self.0.clone(), self.0.network().file().size());
        let record = move |store: &Transaction| {
            confirm(
                store,
                &wallet,
                &mut transfer,
                &draft,
                signatures,
                validators,
            )?;
            Ok(transfer)
        };
        self.0.write(turn, record).await
    }

    async fn case_of(
        &self,
        transfer: &Transfer,
        era: Era,
        obstacle: Option<String>,
    ) -> Result<Case> {
        let checked = transfer.clone();
        let is_stoppable = !transfer.is_waived() && transfer.answers.count() == 0;
        let epoch = transfer.request.policy.map(|header| header.terms.epoch);
        Ok(Case {
            validators: era.size(),
            tolerance: era.tolerance(),
            is_registration: matches!(transfer.intent, Intent::Register(_)),
            obstacle,
            stoppable_after: epoch.filter(|_| is_stoppable),
            own_rivals: self
                .0
                .read(move |store| open_rivals(store, &checked))
                .await?,
        })
    }

    pub(super) async fn stored(&self, id: Id) -> Result<Transfer> {
        self.0
            .read(move |store| changes::transfer(store, &id))
            .await
    }

    /// Like [`Sender::advance`], for a request that an earlier call journalled. If that is unsent,
    /// another copy of the wallet may be about to send a rival.
    pub(crate) async fn advance_stored(
        &self,
        turn: &Turn,
        transfer: &mut Transfer,
        policy: &mut Arc<CheckedPolicy>,
    ) -> Result<()> {
        // An earlier `clear_the_way` may have read the logs, which can change the state of any
        // transfer. So the transfer is read again.
        *transfer = self.stored(transfer.id).await?;
        if transfer.is_unsent() {
            // Any new proof is made before reserving, since proving takes longer than a reservation
            // lasts.
            let draft = self.redraft(transfer).await?;
            let obstacle = self.follow_policy(turn, transfer, &draft, policy).await?;
            if obstacle.is_none()
                && clear_the_way(self.0, turn, transfer).await? == Way::Unreachable
            {
                return Ok(());
            }
            *transfer = self.stored(transfer.id).await?;
        }
        if transfer.is_open() {
            self.advance(turn, transfer, policy).await?;
        }
        Ok(())
    }

    /// Advances every open request, posts the certificates that are still due, and has the present
    /// committee sign what only a former one has signed. Returns the requests that were open or
    /// awaited such a renewal.
    pub(crate) async fn advance_all(
        &self,
        turn: &Turn,
        policy: &mut Arc<CheckedPolicy>,
    ) -> Result<Vec<Transfer>> {
        if self.0.identity().is_watch_only() {
            return Ok(Vec::new());
        }
        let unfinished = |store: &Transaction| Ok((store.all(UNPOSTED)?, worth_sending(store)?));
        let (unposted, mut open): (Vec<Transfer>, Vec<Transfer>) = self.0.read(unfinished).await?;
        for transfer in &unposted {
            if transfer.is_of_former_era(self.0.network().file()) {
                self.post_former_certificate(turn, transfer).await?;
            } else {
                self.post_certificate(transfer);
            }
        }
        let renewed = Box::pin(self.renew_all(turn, policy)).await?;
        // An unsent transfer gives way to those that another copy has sent, so they go first.
        open.sort_by_key(Transfer::is_unsent);
        for transfer in &mut open {
            self.advance_stored(turn, transfer, policy).await?;
        }
        Ok([renewed, open].concat())
    }

    /// Posts a confirmed transfer's certificate to the validators. This runs in the background,
    /// since the payment is final without it.
    pub(super) fn post_certificate(&self, transfer: &Transfer) {
        let (State::Confirmed(_), Some(submission)) = (transfer.state(), transfer.certified())
        else {
            return;
        };
        // The task keeps the set of tasks alive, so it goes on even if the wallet is dropped.
        let (wallet, id, mut posting) = (self.0.clone(), transfer.id, self.0.posting().lock());
        while posting.try_join_next().is_some() {}
        posting.spawn(async move {
            let posting = wallet
                .network()
                .committee()
                .post_certificate(&submission)
                .await;
            if posting != Posting::Logged || Sender(&wallet).mark_posted(id).await.is_err() {
                tracing::debug!("a certificate will be posted again");
            }
        });
    }

    /// Records that a transfer's certificate has been posted. This needs no turn: if another write
    /// undoes it, the certificate is merely posted again.
    async fn mark_posted(&self, id: Id) -> Result<()> {
        let mark = move |store: &Transaction| {
            let mut transfer = changes::transfer(store, &id)?;
            transfer.apply(Event::Post)?;
            store.put(&transfer)
        };
        self.0
            .offload(move |wallet| wallet.vault().write(mark))
            .await
    }

    /// Waits for the certificates that are being posted.
    pub(crate) async fn flush(&self) {
        let mut posting = std::mem::take(&mut *self.0.posting().lock());
        while posting.join_next().await.is_some() {}
    }
}

/// The open requests, except held claims of unsettled contracts. Such a claim may stay held for
/// good, and sending it before each later payment would show validators that those payments have
/// one sender.
fn worth_sending(store: &Transaction) -> Result<Vec<Transfer>> {
    let mut open = Vec::new();
    for transfer in store.all::<Transfer>(OPEN)? {
        if let (Intent::Claim(plan), State::Held(_)) = (&transfer.intent, transfer.state())
            && settled_by(store, plan.verdict.contract)?.is_none()
        {
            continue;
        }
        open.push(transfer);
    }
    Ok(open)
}

/// Whether a validator says that the policy, a key or a circuit has been replaced.
pub(super) fn asks_for_new_proof(outcomes: &Outcomes<()>) -> bool {
    refusals(outcomes).any(|refusal| {
        matches!(
            refusal,
            Refusal::PolicyReplaced { .. } | Refusal::Superseded(_)
        )
    })
}
