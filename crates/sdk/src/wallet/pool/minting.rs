//! The wallet's record of a deposit, and asking the validators to mint it.
//!
//! A deposit spends no coin and holds up no payment. Its request follows from the phrase and the chain's
//! transaction, so losing this record loses nothing.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Answers, ErrorKind, Result, Round, refusals};
use paxpay_common::{DAY_SECONDS, Stamps, unix_time};
use paxpay_protocol::{Deposit, Draft, Id, Refusal, Request, Signed, Submission};
use paxpay_vault::{Transaction, damaged, record};

use crate::wallet::state::changes::{Source, credit};
use crate::wallet::state::{Credit, Turn, Wallet};

pub(super) const WAITING: u8 = 0;
pub(super) const ENDED: u8 = 1;

#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) enum Outcome {
    Minted,
    /// The deposit's refund has taken its lock.
    Refunded,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct StoredDeposit {
    pub(super) id: Id,
    pub(super) deposit: Deposit,
    /// When the owner last began or resumed the deposit.
    pub(super) asked: u64,
    /// The request with its latest proof.
    request: Request,
    pub(super) outcome: Option<Outcome>,
}
record!(
    StoredDeposit,
    "deposit",
    1,
    |this| -> Id { this.id },
    this.outcome.map_or(WAITING, |_| ENDED)
);

impl StoredDeposit {
    /// Another copy of the wallet may have had the deposit minted, and a sync has then credited it.
    pub(super) fn current_outcome(&self, store: &Transaction) -> Result<Option<Outcome>> {
        Ok(store
            .get::<Credit>(&(self.id, 0))?
            .map(|_| Outcome::Minted)
            .or(self.outcome))
    }
}

/// The steps that take a deposit to the validators.
pub(super) struct Minting<'a>(pub(super) &'a Wallet);

impl Minting<'_> {
    pub(super) async fn draft(&self, deposit: Deposit) -> Result<Draft> {
        self.0
            .offload(move |wallet| {
                Ok(Draft::deposit(
                    deposit,
                    wallet.viewer(),
                    wallet.network().id(),
                )?)
            })
            .await
    }

    async fn prove(&self, draft: &Draft) -> Result<Request> {
        Ok(draft.request(self.0.network().prove(draft.witness(None)).await?, None))
    }

    /// The record of a deposit that the owner has just asked for. It is not stored yet.
    pub(super) async fn begin(&self, deposit: Deposit, draft: &Draft) -> Result<StoredDeposit> {
        let request = self.prove(draft).await?;
        Ok(StoredDeposit {
            id: draft.id,
            deposit,
            asked: unix_time(),
            request,
            outcome: None,
        })
    }

    /// Submits the request, and proves it again if the network has retired the keys of its proof.
    async fn submit(&self, stored: &mut StoredDeposit, draft: &Draft) -> Result<Round> {
        let committee = self.0.network().committee();
        loop {
            if committee.file().keys_of(&stored.request)?.retired {
                stored.request = self.prove(draft).await?;
            }
            let submission = Submission {
                request: stored.request.clone(),
                certificate: None,
            };
            let round = committee
                .submit(draft, &submission, Answers::default(), None)
                .await?;
            if !refusals(&round.outcomes).any(|refusal| matches!(refusal, Refusal::Superseded(_)))
                || round.signatures.is_some()
            {
                return Ok(round);
            }
            committee.refresh_file().await?;
            if !committee.file().keys_of(&stored.request)?.retired {
                return Ok(round);
            }
        }
    }

    /// Offers the deposit to the validators once, and stores it with what came of that. This fails, and stores
    /// nothing, unless a quorum has accepted it or only waits for the chain.
    pub(super) async fn advance(
        &self,
        turn: &Turn,
        mut stored: StoredDeposit,
    ) -> Result<StoredDeposit> {
        let (committee, draft) = (
            self.0.network().committee(),
            self.draft(stored.deposit).await?,
        );
        let mut round = self.submit(&mut stored, &draft).await?;
        let locked =
            refusals(&round.outcomes).filter(|refusal| matches!(refusal, Refusal::Locked { .. }));
        if round.signatures.is_some() {
            stored.outcome = Some(Outcome::Minted);
        } else if locked.count() > committee.tolerance() {
            stored.outcome = Some(Outcome::Refunded);
        } else {
            let waiting = round
                .outcomes
                .values_mut()
                .filter(|outcome| **outcome == Err(Refusal::NotOnChain.into()));
            waiting.for_each(|outcome| *outcome = Ok(()));
            committee.expect_quorum(&round.outcomes)?;
        }

        let (wallet, kept) = (self.0.clone(), stored.clone());
        let signature = round
            .signatures
            .as_ref()
            .and_then(|signatures| signatures.outputs.first().copied());
        let keep = move |store: &Transaction| {
            if let Some(signature) = signature
                && store.get::<Credit>(&(kept.id, 0))?.is_none()
            {
                let note = draft.notes.into_iter().next().ok_or_else(damaged)?;
                let signed = Signed::new(note.coin(wallet.viewer().apk()), &signature);
                credit(
                    store,
                    wallet.network().file(),
                    (kept.id, 0),
                    note,
                    signed,
                    Source::Logs(Stamps::default()),
                )?;
            }
            store.put(&kept)
        };
        self.0.write(turn, keep).await?;
        // A validator whose node lags signs under the certificate, so that a restore finds a quorum of shares.
        if let Some(signatures) = round
            .signatures
            .filter(|_| round.answers.count_in(round.era) < round.era.size())
        {
            let certified = Submission {
                request: stored.request.clone(),
                certificate: Some(signatures.certificate),
            };
            committee.post_certificate(&certified).await;
        }
        Ok(stored)
    }

    /// Offers each waiting deposit that was asked for at `since` or later.
    pub(super) async fn advance_all(&self, turn: &Turn, since: u64) -> Result<()> {
        let due = move |store: &Transaction| {
            let mut due = Vec::new();
            for stored in store.all::<StoredDeposit>(WAITING)? {
                if stored.asked >= since && stored.current_outcome(store)?.is_none() {
                    due.push(stored);
                }
            }
            Ok(due)
        };
        for stored in self.0.read(due).await? {
            self.advance(turn, stored).await?;
        }
        Ok(())
    }
}

/// Offers the deposits of the last day, as part of a sync. One that was never paid in is then left alone, since it
/// would show validators whose each later sync is.
pub(crate) async fn mint_recent_deposits(wallet: &Wallet, turn: &Turn) -> Result<()> {
    match Minting(wallet)
        .advance_all(turn, unix_time().saturating_sub(DAY_SECONDS))
        .await
    {
        Err(error) if error.kind() == ErrorKind::Unavailable => Ok(()),
        outcome => outcome,
    }
}
