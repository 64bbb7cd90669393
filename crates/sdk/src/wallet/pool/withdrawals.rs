//! Withdrawing money from the wallet, for tokens out of the pool.

use paxpay_client::{Amount, ErrorKind, Result, invalid, require};
use paxpay_common::{Sent, check_key, discreet_debug};
use paxpay_contract::{ChainCall, PoolContract, Subject, checksummed};
use paxpay_pool::calls_for;
use paxpay_protocol::{ChainAddress, Destination, Id, PlannedPayment, Withdrawal};

use crate::wallet::spend::orders::nothing_paid;
use crate::wallet::spend::pay::{Order, pay_once, show_plan};
use crate::wallet::spend::plan::PaymentPlan;
use crate::wallet::state::{Wallet, changes};

/// A withdrawal to be made.
#[derive(Clone)]
pub struct WithdrawalOrder {
    amount: Amount,
    to: ChainAddress,
    fee: Option<Amount>,
    key: Option<String>,
}
discreet_debug!(WithdrawalOrder);

impl WithdrawalOrder {
    /// An order for the pool to pay `amount` to an address on its chain. Both are public.
    pub fn new(amount: Amount, to: ChainAddress) -> Self {
        Self {
            amount,
            to,
            fee: None,
            key: None,
        }
    }

    /// What whoever makes the pool's call earns, out of the amount. With a fee, `to` needs no gas.
    #[must_use]
    pub fn fee(mut self, fee: Amount) -> Self {
        self.fee = Some(fee);
        self
    }

    /// An idempotency key, as for a [`Payment`](crate::Payment).
    #[must_use]
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Checks the order, and turns it into a redemption with the withdrawal's context.
    fn payment(&self, wallet: &Wallet) -> Result<PlannedPayment> {
        let (network, currency) = (wallet.network(), wallet.network().currency());
        let contract = PoolContract::of(network.file())?;
        let fee = self
            .fee
            .map_or(Ok(0), |fee| fee.to_minor_units(network.decimals()))?;
        let withdrawal = Withdrawal {
            amount: currency.positive_units(self.amount)?,
            to: self.to,
            fee,
        };
        if withdrawal.amount > contract.terms().largest {
            return Err(ErrorKind::OverLimit.because(format!(
                "the pool pays at most {} at a time",
                currency.money(contract.terms().largest)
            )));
        }
        contract.check_withdrawal(withdrawal)?;
        require(
            self.to != contract.terms().token,
            "that is the token's own address, where tokens are lost",
        )?;
        self.key
            .iter()
            .try_for_each(|key| check_key("idempotency key", key))?;
        Ok(PlannedPayment {
            memo: format!(
                "withdrawal to {}, with a fee of {}",
                checksummed(self.to),
                currency.amount(fee)
            ),
            key: self
                .key
                .as_ref()
                .map(|key| wallet.viewer().hash_idempotency_key(key)),
            direct: Some(withdrawal.context()),
            ..PlannedPayment::new(
                Destination::Issuer(network.file().issuer().note_key),
                withdrawal.amount,
            )
        })
    }
}

/// # Withdrawals
impl Wallet {
    /// Gives money up for tokens out of the pool. Once the result is confirmed, the pool pays as soon as a relayer
    /// makes its call, or you make [that call](Wallet::withdrawal_call) yourself. [`Wallet::deposit`] has an example.
    pub async fn withdraw(&self, order: WithdrawalOrder) -> Result<Sent> {
        Box::pin(pay_once(
            self,
            Order::of(order.payment(self).map_err(nothing_paid)?),
        ))
        .await
    }

    /// Like [`Wallet::plan`], for [`Wallet::withdraw`].
    pub async fn plan_withdrawal(&self, order: WithdrawalOrder) -> Result<PaymentPlan> {
        show_plan(self, order.payment(self).map_err(nothing_paid)?).await
    }

    /// The call with which anyone can have the pool pay a confirmed withdrawal. It holds until the committee changes,
    /// and this then gives a new one.
    pub async fn withdrawal_call(&self, id: Id) -> Result<ChainCall> {
        let transfer = self
            .read(move |store| changes::transfer(store, &id))
            .await?;
        let subject = Subject::of(id, &transfer.request.body)
            .ok_or_else(|| invalid("that transfer is no withdrawal"))?;
        transfer.expect_confirmed("the withdrawal")?;
        self.network().expect_route().await?;
        let contract = PoolContract::of(self.network().file())?;
        calls_for(self.network().committee(), &contract, &[(id, subject)])
            .await?
            .swap_remove(0)
    }
}
