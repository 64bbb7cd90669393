//! Finds what the pool owes, and has it pay.

use paxpay_chain::Receipt;
use paxpay_client::{Amount, ErrorKind, Result};
use paxpay_common::{DAY_SECONDS, timestamp};
use paxpay_contract::{ChainCall, Subject};
use paxpay_protocol::Id;
use serde::Serialize;

use crate::consents::{calls_for, handover_call};
use crate::pool::{GasKey, Pool, failure};

/// A call that the pool is waiting for.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Due {
    /// The id of the withdrawal or the refund. A handover has none.
    pub id: Option<Id>,
    /// What the caller earns.
    pub fee: Amount,
    /// The call, or `None` while too few validators consent to it.
    pub call: Option<ChainCall>,
    #[serde(skip)]
    subject: Option<Subject>,
}

/// What came of one call.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Relayed {
    /// The id of the withdrawal or the refund. A handover has none.
    pub id: Option<Id>,
    /// The transaction, if one has succeeded.
    pub receipt: Option<Receipt>,
    /// Why the pool has not paid yet. It stays payable.
    pub problem: Option<String>,
}

fn fee_of(subject: &Subject) -> u64 {
    match subject {
        Subject::Withdrawal(_, withdrawal) => withdrawal.fee,
        _ => 0,
    }
}

impl Pool {
    /// The calls that the pool is waiting for: final withdrawals and refunds with a fee of at least `least_fee`.
    /// After a change of committee there is only the handover, which must come first.
    pub async fn due(&self, least_fee: Amount) -> Result<Vec<Due>> {
        let (committee, contract, currency) = (
            self.network.committee(),
            self.chain.contract(),
            self.network.currency(),
        );
        let least_fee = least_fee.to_minor_units(self.network.decimals())?;
        self.movements.update().await?;
        let block = self.latest().await?;
        let pools_era = self.chain.state(block).await.map_err(failure)?.era;
        if pools_era != committee.era().number() {
            let former = committee
                .file()
                .era_before(committee.era())
                .filter(|former| former.number() == pools_era);
            let cause = format!(
                "the pool is in era {pools_era}, and the validators are in era {}",
                committee.era().number()
            );
            let call = handover_call(
                committee,
                contract,
                former.ok_or_else(|| ErrorKind::Unavailable.because(cause))?,
            )
            .await?;
            return Ok(vec![Due {
                id: None,
                fee: currency.amount(0u8),
                call: Some(call),
                subject: None,
            }]);
        }
        let finals = self
            .movements
            .select(|movement| movement.is_final)
            .into_iter();
        let subjects =
            finals.filter_map(|(id, movement)| Some((id, Subject::of(id, &movement.body)?)));
        let unpaid = self
            .unpaid(
                subjects
                    .filter(|(_, subject)| fee_of(subject) >= least_fee)
                    .collect(),
                block,
            )
            .await?;
        let calls = calls_for(committee, contract, &unpaid).await?;
        let due = |((id, subject), call): ((Id, Subject), Result<ChainCall>)| Due {
            id: Some(id),
            fee: currency.amount(fee_of(&subject)),
            call: call.ok(),
            subject: Some(subject),
        };
        Ok(unpaid.into_iter().zip(calls).map(due).collect())
    }

    /// Says when to call again, if the daily cap has put a withdrawal off to a later day.
    async fn postponement(&self, due: &Due) -> Result<Option<String>> {
        let Some(Subject::Withdrawal(id, withdrawal)) = due.subject else {
            return Ok(None);
        };
        let block = self.latest().await?;
        let day = self
            .chain
            .booked_day(id, withdrawal.amount, block)
            .await
            .map_err(failure)?;
        let start = day.saturating_mul(DAY_SECONDS);
        Ok((start > block.time()).then(|| {
            format!(
                "the daily cap has put it off. Submit it again within 24 hours from {}",
                timestamp(start)
            )
        }))
    }

    async fn relay(&self, due: Due, key: &GasKey) -> Result<Relayed> {
        let sent = match &due.call {
            Some(call) => self.send(call, key).await,
            None => Err(ErrorKind::Refused.because("too few validators consent to it so far")),
        };
        let (receipt, problem) = match sent {
            Ok(receipt) => (Some(receipt), None),
            // One call that the token refuses must not hold up the others.
            Err(error) if error.kind() == ErrorKind::Refused => (None, Some(error.to_string())),
            Err(error) => return Err(error),
        };
        Ok(Relayed {
            id: due.id,
            receipt,
            problem: self.postponement(&due).await?.or(problem),
        })
    }

    /// Makes every call that is [due](Pool::due). The address of `key` pays for the gas, and earns the fees.
    pub async fn submit(&self, key: &GasKey, least_fee: Amount) -> Result<Vec<Relayed>> {
        let mut relayed = Vec::new();
        loop {
            let mut has_handed_over = false;
            for due in self.due(least_fee).await? {
                let outcome = self.relay(due, key).await?;
                has_handed_over |= outcome.id.is_none() && outcome.problem.is_none();
                relayed.push(outcome);
            }
            if !has_handed_over {
                return Ok(relayed);
            }
        }
    }
}
