//! Sets what the pool holds against what it owes.

use std::collections::BTreeSet;

use paxpay_client::{Amount, ErrorKind, Result};
use paxpay_common::{Movement, Supply, unix_time};
use paxpay_contract::Subject;
use paxpay_protocol::{ChainAddress, Id};
use serde::Serialize;

use crate::pool::{Pool, failure};

/// A node whose latest block is older than this may lack deposits that the validators have seen.
const STALE_SECONDS: u64 = 60;

/// A pool's books, as of one block. Amounts are rounded down to the asset's decimals.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PoolStatus {
    /// The pool's address.
    pub address: ChainAddress,
    /// The number of the block.
    pub block: u64,
    /// The era whose members the pool knows.
    pub era: u32,
    /// Whether the pool takes no deposit, withdrawal or refund.
    pub paused: bool,
    /// The tokens that the pool holds.
    pub balance: Amount,
    /// The money in circulation.
    #[serde(flatten)]
    pub supply: Supply,
    /// The deposits that are neither minted nor refunded.
    pub unminted: Amount,
    /// The final withdrawals that the pool has not paid.
    pub unpaid: Amount,
    /// The ids of those withdrawals.
    pub unpaid_ids: Vec<Id>,
    /// By how much the balance falls short of the supply, `unminted` and `unpaid` together, rounded up.
    pub shortfall: Amount,
    /// By how much it exceeds them, as when someone has sent tokens straight to the pool.
    pub surplus: Amount,
}

impl PoolStatus {
    /// Fails if the pool falls short.
    pub fn expect_covered(&self) -> Result<()> {
        let cause = format!("the pool holds {} less than it owes", self.shortfall);
        self.shortfall
            .is_zero()
            .then_some(())
            .ok_or_else(|| ErrorKind::Shortfall.because(cause))
    }
}

impl Pool {
    /// Sets the pool's balance against the supply and what is in flight. This needs no key.
    ///
    /// The logs are read before the block is chosen, and again after. Each mint of the first reading then has its
    /// deposit in the block, and each withdrawal that the block has paid is in the second.
    pub async fn status(&self) -> Result<PoolStatus> {
        let (chain, contract, currency) =
            (&self.chain, self.chain.contract(), self.network.currency());
        self.movements.update().await?;
        let (minted_before, _) = self.movements.totals();
        let block = self.latest().await?;
        let state = chain.state(block).await.map_err(failure)?;
        self.expect_token(block).await?;
        let balance = chain
            .balance_of(self.address(), block)
            .await
            .map_err(failure)?;
        let deposited = chain.net_deposits(block).await.map_err(failure)?;
        self.movements.update().await?;

        if contract.tokens(minted_before) > deposited
            && block.time() < unix_time().saturating_sub(STALE_SECONDS)
        {
            let cause = "the validators have minted more than the chain node's latest block has received, and that block is old. Ask a node that is up to date";
            return Err(ErrorKind::Unavailable.because(cause));
        }
        let withdrawals = self
            .movements
            .select(|movement| movement.body.withdrawal().is_some());
        let subject_of =
            |(id, movement): (&Id, &Movement)| Some((*id, Subject::of(*id, &movement.body)?));
        let unpaid = self
            .unpaid(withdrawals.iter().filter_map(subject_of).collect(), block)
            .await?;
        let unpaid = BTreeSet::from_iter(unpaid.into_iter().map(|(id, _)| id));
        withdrawals
            .keys()
            .filter(|id| !unpaid.contains(id))
            .for_each(|id| self.movements.note_paid(*id));
        let (minted, redeemed) = self.movements.totals();
        let unpaid_ids: Vec<_> = unpaid
            .into_iter()
            .filter(|id| withdrawals[id].is_final)
            .collect();
        let unpaid: u128 = unpaid_ids
            .iter()
            .map(|id| u128::from(withdrawals[id].body.action.public_amounts().1))
            .sum();

        // Whatever was minted beyond the deposits is owed too, and has no tokens behind it.
        let owed = deposited
            .max(contract.tokens(minted_before))
            .saturating_sub(contract.tokens(redeemed - unpaid));
        let missing = owed.saturating_sub(balance);
        let has_fraction = contract.tokens(contract.units(missing)) < missing;
        Ok(PoolStatus {
            address: self.address(),
            block: block.number(),
            era: state.era,
            paused: state.is_paused,
            balance: currency.amount(contract.units(balance)),
            supply: Supply::of(minted, redeemed, currency)?,
            unminted: currency.amount(contract.units(deposited).saturating_sub(minted)),
            unpaid: currency.amount(unpaid),
            unpaid_ids,
            shortfall: currency.amount(contract.units(missing).saturating_add(has_fraction.into())),
            surplus: currency.amount(contract.units(balance.saturating_sub(owed))),
        })
    }
}
