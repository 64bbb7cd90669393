//! A payment that has been planned, and can be shown before it is made.

use paxpay_client::{Amount, Result};
use paxpay_common::discreet_debug;
use paxpay_protocol::{Address, Id, PlannedPayment};
use serde::Serialize;

use super::early_proof::EarlyProof;
use super::planner::{Planner, Route};
use crate::wallet::ledger::history::recipient;
use crate::wallet::state::Wallet;

/// What [`Wallet::execute`](crate::Wallet::execute) will do. Making a plan sends and reserves
/// nothing for this payment, so one that is not wanted is simply dropped. As a sync does, it first
/// finishes any transfer that an earlier call has left pending.
#[derive(Serialize)]
pub struct PaymentPlan {
    to: Option<Address>,
    amount: Amount,
    memo: String,
    coins: Vec<Amount>,
    change: Amount,
    proofs: usize,
    per_transfer: Option<Amount>,
    remaining: Option<Amount>,
    earlier: Option<Id>,
    direct: bool,
    #[serde(skip)]
    pub(crate) payer: Address,
    #[serde(skip)]
    pub(crate) payment: PlannedPayment,
    /// When the payment's request expires, in Unix seconds.
    #[serde(skip)]
    pub(crate) expires: Option<u64>,
    /// The transfers to make, or `None` if an earlier call has made the payment.
    #[serde(skip)]
    pub(crate) route: Option<Route>,
    #[serde(skip)]
    pub(crate) early_proof: Option<EarlyProof>,
}
discreet_debug!(PaymentPlan, proofs);

impl PaymentPlan {
    /// The plan for a payment that was made, or begun, in the transfer `earlier`.
    pub(crate) fn repeat(wallet: &Wallet, payment: PlannedPayment, earlier: Id) -> Self {
        Self {
            earlier: Some(earlier),
            ..Self::without_route(wallet, payment)
        }
    }

    pub(crate) fn new(planner: &Planner, payment: PlannedPayment, route: Route) -> Result<Self> {
        let (rules, currency) = (planner.rules()?, planner.wallet.network().currency());
        let per_transfer = Some(currency.amount(rules.limits().per_transfer));
        let counted = rules.counted(std::slice::from_ref(&payment)) as u64;
        Ok(Self {
            coins: route
                .coins
                .iter()
                .map(|value| currency.amount(*value))
                .collect(),
            change: currency.amount(route.change),
            proofs: route.merges.len() + 1,
            per_transfer: per_transfer.filter(|limit| !limit.is_unlimited()),
            remaining: rules
                .remaining_after(counted)
                .map(|units| currency.amount(units)),
            route: Some(route),
            ..Self::without_route(planner.wallet, payment)
        })
    }

    fn without_route(wallet: &Wallet, payment: PlannedPayment) -> Self {
        let network = wallet.network();
        Self {
            to: recipient(network, &payment),
            amount: network.currency().amount(payment.amount),
            memo: payment.memo.clone(),
            coins: Vec::new(),
            change: network.currency().amount(0u8),
            proofs: 0,
            per_transfer: None,
            remaining: None,
            earlier: None,
            direct: payment.direct.is_some() && !payment.is_redemption(),
            payer: wallet.address(),
            payment,
            expires: None,
            route: None,
            early_proof: None,
        }
    }

    /// The payee; none for a redemption.
    pub fn to(&self) -> Option<Address> {
        self.to
    }

    /// How much is paid.
    pub fn amount(&self) -> Amount {
        self.amount
    }

    /// The memo, or where a redemption is to be paid.
    pub fn memo(&self) -> &str {
        &self.memo
    }

    /// Whether the payment answers a direct request. Whoever sees that request can tell which
    /// transfer paid it.
    pub fn is_direct(&self) -> bool {
        self.direct
    }

    /// The value of each coin that the payment spends.
    pub fn coins(&self) -> &[Amount] {
        &self.coins
    }

    /// The change that comes back to the wallet.
    pub fn change(&self) -> Amount {
        self.change
    }

    /// How many proofs are needed: one for the payment, and one for each merge of coins before it.
    pub fn proofs(&self) -> usize {
        self.proofs
    }

    /// The most that one transfer may send. None without such a limit, and for a repeat.
    pub fn per_transfer(&self) -> Option<Amount> {
        self.per_transfer
    }

    /// What will be left of the lifetime limit afterwards. None without such a limit, and for a
    /// repeat.
    pub fn remaining(&self) -> Option<Amount> {
        self.remaining
    }

    /// The transfer in which an earlier call with the same idempotency key made or began this
    /// payment. The plan is then a repeat: executing it reports that transfer, and pays nothing
    /// more.
    pub fn earlier(&self) -> Option<Id> {
        self.earlier
    }
}
