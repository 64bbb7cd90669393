//! Getting back a deposit that can never be minted.

use paxpay_chain::DepositState;
use paxpay_client::{Answers, ErrorKind, Result, refusals};
use paxpay_contract::{ChainCall, Subject};
use paxpay_protocol::{Action, ChainAddress, Deposit, Draft, Refusal, Submission};

use crate::consents::calls_for;
use crate::pool::{Pool, failure};

fn minted() -> paxpay_client::Error {
    ErrorKind::AlreadyExists
        .because("that deposit has been minted, or is being minted, so it cannot be refunded")
}

impl Pool {
    /// The next call towards the refund of a deposit, given its sender and the data of its transaction. That is
    /// `cancel`, which only the depositor can make, and once that is final `refund`, which anyone can.
    ///
    /// Cancel only a deposit that its wallet cannot resume. A mint that races its refund can freeze it.
    pub async fn refund(&self, depositor: ChainAddress, data: &str) -> Result<ChainCall> {
        let (committee, contract) = (self.network.committee(), self.chain.contract());
        let (_, name, _) = contract.read_deposit_call(depositor, data)?;
        match self
            .chain
            .deposit(name, self.latest().await?)
            .await
            .map_err(failure)?
        {
            None => {
                return Err(
                    ErrorKind::NotFound.because("the pool has no such deposit from that address")
                );
            }
            Some((DepositState::Refunded, ..)) => {
                return Err(ErrorKind::AlreadyExists.because("that deposit has been refunded"));
            }
            Some((DepositState::Cancelled, ..)) => {}
            Some((DepositState::Received, id, tokens)) => {
                self.movements.update().await?;
                let is_backed = |deposit: Deposit| {
                    deposit.name == name && contract.tokens(deposit.amount) == tokens
                };
                let mints = self.movements.select(|movement| matches!(movement.body.action, Action::Deposit(deposit) if is_backed(deposit)));
                return if mints.contains_key(&id) {
                    Err(minted())
                } else {
                    Ok(contract.cancellation(name))
                };
            }
        }
        let draft = Draft::refund(name, self.network.id())?;
        let request = draft.request(self.network.prove(draft.witness(None)).await?, None);
        let round = committee
            .submit(
                &draft,
                &Submission {
                    request,
                    certificate: None,
                },
                Answers::default(),
                None,
            )
            .await?;
        if round.signatures.is_none() {
            let locked = refusals(&round.outcomes)
                .filter(|refusal| matches!(refusal, Refusal::Locked { .. }));
            if locked.count() > committee.tolerance() {
                return Err(minted());
            }
            committee
                .expect_quorum(&round.outcomes)
                .map_err(|error| error.so("Try again once the cancellation is final"))?;
        }
        calls_for(committee, contract, &[(draft.id, Subject::Refund(name))])
            .await?
            .swap_remove(0)
    }
}
