//! The life of one request.
//!
//! ```text
//!  proved ─► unsent ─► sent ──── a quorum signs ────────────────────────► confirmed
//!              │        │ ▲                                                   ▲
//!              │        │ └─ a new policy that it meets: proved again         │
//!              │        ├─ one that it breaks, or a rival's locks ─► held ────┘
//!              ▼        ▼                                             │
//!           dropped ◄─ every validator has a later policy and no lock,◄┘
//!                      or one of its coins went into a confirmed transfer
//! ```
//!
//! Each arrow is one database transaction, and the one into `sent` comes before any sending.
//! Silence moves nothing: a timeout never frees a coin.

use paxpay_protocol::Refusal;
use paxpay_protocol::certificate::Submission;
use paxpay_protocol::draft::Draft;
use paxpay_protocol::policy::{CheckedPolicy, PolicyHeader, Waiver};
use paxpay_protocol::request::Request;

use super::digest::{claim_keys, confirm};
use super::records::{
    self, HELD_BY_RIVAL, Intent, KnownPolicy, OPEN, OwnedAccount, OwnedCoin, Stage, Transfer,
    UNPOSTED,
};
use super::{Turn, Wallet};
use crate::network::{Answers, Outcomes, refusals};
use crate::vault::Transaction;
use crate::{Fault, Result, Status};

/// How often one call follows a policy that keeps changing, before it answers `pending`.
const MAX_ROUNDS: usize = 4;

fn is_waived(transfer: &Transfer) -> bool {
    transfer
        .request
        .policy
        .is_some_and(|header| header.terms.waiver_for.is_some())
}

/// Whether a transfer that is known to be final makes this one impossible, or one that another copy
/// of the wallet has sent makes this unsent one unwanted.
fn is_superseded(store: &Transaction, transfer: &Transfer) -> Result<bool> {
    for rho in transfer.spent_rhos() {
        if store.get::<OwnedCoin>(&rho)?.is_some_and(|coin| coin.spent)
            || store
                .get::<OwnedAccount>(&rho)?
                .is_some_and(|coin| coin.spent)
        {
            return Ok(true);
        }
    }
    if !matches!(transfer.stage, Stage::Unsent) {
        return Ok(false);
    }
    for key in transfer.key_uses() {
        if records::payment_with_key(store, &key.hash)?
            .is_some_and(|(other, _)| other.id != transfer.id)
        {
            return Ok(true);
        }
    }
    Ok(store
        .all::<Transfer>(OPEN)?
        .iter()
        .any(|other| are_rivals(other, transfer)))
}

fn are_rivals(one: &Transfer, other: &Transfer) -> bool {
    one.id != other.id
        && one
            .spent_rhos()
            .any(|rho| other.spent_rhos().any(|own| own == rho))
}

impl Wallet {
    pub(super) fn known_policy(&self) -> Result<CheckedPolicy> {
        let known = self.vault().read(|store| store.get::<KnownPolicy>(&()))?;
        Ok(known.map_or_else(
            || self.network().file().first_policy().clone(),
            |known| known.0,
        ))
    }

    pub(super) async fn refresh_policy(&self) -> Result<CheckedPolicy> {
        let known = self.known_policy()?;
        if !self.network().is_regulated() {
            return Ok(known);
        }
        let before = known.header;
        let latest = KnownPolicy(self.network().current_policy(known).await?);
        if latest.0.header != before {
            self.vault().write(|store| store.put(&latest))?;
        }
        Ok(latest.0)
    }

    /// The proved request. `header` is `policy`'s own, or a waiver with the same list.
    async fn prove_request(
        &self,
        intent: &Intent,
        draft: &Draft,
        header: PolicyHeader,
        policy: &CheckedPolicy,
    ) -> Result<Request> {
        let key = self.spending_key()?;
        let (witness, header) = match intent {
            Intent::Transfer(plan) => {
                let header = plan.compliance.map(|_| header);
                (
                    plan.witness(
                        draft,
                        key,
                        header.as_ref().map(|header| (&header.terms, &policy.tree)),
                    )?,
                    header,
                )
            }
            Intent::Register(_) => {
                let mut witness = draft.witness(None);
                witness.secrets.ask = *key.ask();
                (witness, None)
            }
        };
        Ok(draft.request(self.network().prove(witness).await?, header))
    }

    /// Proves a new request and journals it, unsent.
    pub(super) async fn journal(
        &self,
        _turn: &Turn,
        intent: Intent,
        draft: &Draft,
        policy: &CheckedPolicy,
    ) -> Result<Transfer> {
        let nothing_happened = |error: crate::Error| error.so("Nothing was sent; a retry is safe");
        let request = self
            .prove_request(&intent, draft, policy.header, policy)
            .await
            .map_err(nothing_happened)?;
        let transfer = Transfer {
            id: draft.id,
            intent,
            request,
            stage: Stage::Unsent,
            answers: Answers::default(),
            consented: true,
        };
        self.vault()
            .write(|store| {
                store
                    .put(&transfer)
                    .and_then(|()| claim_keys(store, &transfer))
            })
            .map_err(nothing_happened)?;
        Ok(transfer)
    }

    fn move_to(&self, transfer: &mut Transfer, stage: Stage) -> Result<()> {
        transfer.stage = stage;
        self.vault().write(|store| store.put(transfer))
    }

    /// Gives the owner's consent, and with a waiver, proves the transfer under it.
    pub(super) async fn release(
        &self,
        transfer: &mut Transfer,
        waiver: Option<Waiver>,
    ) -> Result<()> {
        if let Some(Waiver(header)) = waiver {
            let draft = self.redraft(&transfer.intent, &transfer.request.body)?;
            transfer.request = self
                .prove_request(
                    &transfer.intent,
                    &draft,
                    header,
                    self.network().file().first_policy(),
                )
                .await?;
        }
        transfer.consented = true;
        self.vault().write(|store| store.put(transfer))
    }

    /// Proves the transfer under `policy` if it needs that and may have it. Else says what stands
    /// in the way.
    async fn follow_policy(
        &self,
        transfer: &mut Transfer,
        draft: &Draft,
        policy: &CheckedPolicy,
    ) -> Result<Option<String>> {
        let outdated = |header: &PolicyHeader| {
            *header != policy.header && header.terms.epoch <= policy.header.terms.epoch
        };
        let request = &transfer.request;
        let retired = self
            .network()
            .file()
            .circuit(
                request.body.action.circuit().name(),
                request.circuit_version,
            )?
            .retired;
        if is_waived(transfer) || !(retired || request.policy.as_ref().is_some_and(outdated)) {
            return Ok(None);
        }
        if let Some(Err(breach)) = transfer.plan().map(|plan| self.check_plan(plan, policy)) {
            return Ok(Some(format!(
                "the policy changed while it was under way: {breach}"
            )));
        }
        if !transfer.consented {
            return Ok(Some(
                "it was found in a log, proved under an earlier policy; resume it if it is still \
                 wanted"
                    .into(),
            ));
        }
        transfer.request = self
            .prove_request(&transfer.intent, draft, policy.header, policy)
            .await?;
        self.vault()
            .write(|store| store.put(transfer))
            .map(|()| None)
    }

    /// Whether no validator holds a lock for the transfer, or ever will. Its proofs' epochs only
    /// rise, so the latest is the highest.
    fn is_free_everywhere(&self, transfer: &Transfer, outcomes: &Outcomes<()>) -> bool {
        let proved_for = transfer
            .request
            .policy
            .map_or(u64::MAX, |header| header.terms.epoch);
        let past_it = refusals(outcomes).filter(
            |refusal| matches!(refusal, Refusal::PolicyReplaced { epoch } if *epoch > proved_for),
        );
        !is_waived(transfer)
            && transfer.answers.len() == 0
            && past_it.count() == self.network().file().size()
    }

    /// What follows if more validators refuse it than may be faulty.
    fn after_refusals(&self, transfer: &Transfer, outcomes: &Outcomes<()>) -> Option<Stage> {
        let lasting = |refusal: &&Refusal| {
            !matches!(
                refusal,
                Refusal::PolicyReplaced { .. } | Refusal::Behind { .. }
            )
        };
        // One refusal is enough if it names a rival that this wallet has itself found to be real.
        let names_own_rival = |refusal: &&Refusal| {
            let Refusal::Locked { holder } = refusal else {
                return false;
            };
            let rival = self
                .vault()
                .read(|store| store.get::<Transfer>(holder))
                .ok()
                .flatten();
            rival.is_some_and(|rival| is_open(&rival) && are_rivals(&rival, transfer))
        };
        let refusal = refusals(outcomes)
            .filter(lasting)
            .nth(self.network().tolerance())
            .or_else(|| refusals(outcomes).find(names_own_rival))?;
        Some(match (&transfer.intent, refusal) {
            (Intent::Register(_), Refusal::Locked { .. }) => Stage::Dropped(
                "this identity or address is registered already in that generation".into(),
            ),
            (Intent::Register(_), other) => {
                Stage::Dropped(format!("the validators refused it: {other}"))
            }
            (_, Refusal::Locked { holder }) => Stage::Held(format!(
                "{HELD_BY_RIVAL}, {holder}, has locked one of its coins"
            )),
            (_, other) => Stage::Held(format!("the validators refused it: {other}")),
        })
    }

    /// Takes an open request as far as it can go now. The wallet must have synced in this turn.
    pub(super) async fn advance(
        &self,
        turn: &Turn,
        transfer: &mut Transfer,
        policy: &mut CheckedPolicy,
    ) -> Result<Vec<Fault>> {
        if self.vault().read(|store| is_superseded(store, transfer))? {
            let reason =
                "another copy of this wallet made a transfer that took its coins or its key";
            return self
                .move_to(transfer, Stage::Dropped(reason.into()))
                .map(|()| Vec::new());
        }
        let (network, draft) = (
            self.network(),
            self.redraft(&transfer.intent, &transfer.request.body)?,
        );
        let mut faults = Vec::new();
        for _ in 0..MAX_ROUNDS {
            let version = network.version();
            let obstacle = self.follow_policy(transfer, &draft, policy).await?;
            if matches!(transfer.stage, Stage::Unsent) {
                match obstacle {
                    Some(reason) => {
                        return self
                            .move_to(transfer, Stage::Dropped(reason))
                            .map(|()| faults);
                    }
                    None => self.move_to(transfer, Stage::Sent)?,
                }
            }
            let submission = Submission {
                request: transfer.request.clone(),
                certificate: transfer.answers.certificate(network.file()),
            };
            let round = network
                .submit(&draft, &submission, transfer.answers.clone(), Some(policy))
                .await?;
            (transfer.answers, faults) = (round.answers, network.faults(&round.outcomes));
            if let Some(signatures) = round.signatures {
                let mut confirmed = transfer.clone();
                let record = move |wallet: &Self| {
                    let validators = wallet.network().file().size();
                    wallet
                        .vault()
                        .write(|store| {
                            confirm(store, &mut confirmed, &draft, signatures, validators)
                        })
                        .map(|()| confirmed)
                };
                *transfer = self.compute(turn, record).await?;
                self.post_certificate(transfer);
                break;
            }
            if refusals(&round.outcomes).any(|refusal| {
                matches!(
                    refusal,
                    Refusal::PolicyReplaced { .. } | Refusal::Superseded(_)
                )
            }) && let Ok(newer) = self.refresh_policy().await
                && (newer.header != policy.header || network.version() != version)
            {
                *policy = newer;
                continue;
            }
            let stage = match (obstacle, self.after_refusals(transfer, &round.outcomes)) {
                (Some(reason), _) if self.is_free_everywhere(transfer, &round.outcomes) => {
                    Stage::Dropped(reason)
                }
                // No policy, consent or waiver gets past a rival's locks, so those are what the
                // owner hears of.
                (_, Some(stage)) if stage.is_locked() => stage,
                (Some(reason), _) => Stage::Held(reason),
                (None, refused) => refused.unwrap_or(Stage::Sent),
            };
            self.move_to(transfer, stage)?;
            break;
        }
        Ok(faults)
    }

    /// Advances every open request, and posts the certificates that are still due.
    pub(super) async fn advance_all(
        &self,
        turn: &Turn,
        policy: &mut CheckedPolicy,
    ) -> Result<Vec<Transfer>> {
        if self.is_watch_only() {
            return Ok(Vec::new());
        }
        self.vault()
            .read(|store| store.all(UNPOSTED))?
            .iter()
            .for_each(|transfer| self.post_certificate(transfer));
        let mut open: Vec<Transfer> = self.vault().read(|store| store.all(OPEN))?;
        // An unsent one yields to those that another copy has sent, so they go first.
        open.sort_by_key(|transfer| matches!(transfer.stage, Stage::Unsent));
        for transfer in &mut open {
            self.advance(turn, transfer, policy).await?;
        }
        Ok(open)
    }

    /// In the background: a payment is confirmed without waiting for it.
    fn post_certificate(&self, transfer: &Transfer) {
        let Stage::Confirmed {
            certificate,
            posted: false,
            ..
        } = &transfer.stage
        else {
            return;
        };
        let submission = Submission {
            request: transfer.request.clone(),
            certificate: Some(certificate.clone()),
        };
        let (wallet, id, mut posting) = (self.clone(), transfer.id, self.0.posting.lock());
        while posting.try_join_next().is_some() {}
        posting.spawn(async move {
            let mark = |store: &Transaction| {
                let mut transfer = records::transfer(store, &id)?;
                if let Stage::Confirmed { posted, .. } = &mut transfer.stage {
                    *posted = true;
                }
                store.put(&transfer)
            };
            if !wallet.network().post_certificate(&submission).await
                || wallet.vault().write(mark).is_err()
            {
                tracing::debug!("a certificate will be posted again");
            }
        });
    }
}

/// Whether it is open, and so still reserves its coins.
pub(super) fn is_open(transfer: &Transfer) -> bool {
    matches!(transfer.status(), Status::Pending | Status::Held)
}
