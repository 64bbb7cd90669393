//! Turns chosen coins and payments into a request that lacks only its proof.

use paxpay_client::Result;
use paxpay_common::unix_time;
use paxpay_protocol::{
    Booking, Bytes, Coin, Draft, NewCoin, PlannedPayment, Rho, Secret, Shape, Signed, TransferPlan,
    Version,
};

use super::planner::{Planner, Route, Source};
use super::rules::redeemed_by;
use crate::wallet::state::Intent;

/// A transfer that is ready to be proved.
#[derive(Clone)]
pub(crate) struct Drafted(pub(crate) Intent, pub(crate) Draft);

impl Drafted {
    /// The first transfer of a route: its first merge, or else the one that makes the `payments`.
    pub(crate) fn first_of(
        planner: &Planner,
        route: &Route,
        payments: Vec<PlannedPayment>,
    ) -> Result<Self> {
        let (leg, payments) = match route.merges.first() {
            Some(merge) => (merge, Vec::new()),
            None => (&route.paying, payments),
        };
        let rhos: Vec<Rho> = leg.sources.iter().filter_map(Source::held).collect();
        Self::new(planner, leg.shape, planner.coins(&rhos)?, payments, None)
    }

    /// A transfer that spends `inputs` and the planner's compliance coin, if the policy allows it.
    pub(crate) fn new(
        planner: &Planner,
        shape: Shape,
        inputs: Vec<Signed<Coin>>,
        payments: Vec<PlannedPayment>,
        challenge: Option<Bytes<32>>,
    ) -> Result<Self> {
        let (wallet, file) = (planner.wallet, planner.wallet.network().file());
        let (relation, booking) = (planner.relation_for(&payments)?, planner.rules()?.booking);
        // A transfer that redeems nothing must not depend on the exemption, which may be withdrawn
        // while it is under way.
        let exempts_redemption = booking.exempts_redemption && redeemed_by(&payments) > 0;
        let shows_latest = challenge.is_some()
            && relation.version() >= Version::THIRD
            && planner.rules()?.check_generation().is_ok();
        let plan = TransferPlan {
            shows_latest,
            relation: relation.version(),
            secret: Secret::random(&mut rand::thread_rng()),
            shape,
            time: unix_time(),
            inputs,
            compliance: planner.holdings.account,
            payments,
            challenge,
            booking: Booking {
                exempts_redemption,
                ..booking
            },
        };
        planner.check(&plan)?;
        let serials = plan.serials(wallet.identity().spending_key()?);
        let draft = plan.draft(relation, serials, wallet.viewer(), file.id())?;
        Ok(Self(Intent::Transfer(Box::new(plan)), draft))
    }

    /// The `rho` of the transfer's change.
    pub(crate) fn change(&self) -> Rho {
        let change = self.1.coins.iter().find_map(|coin| match coin {
            NewCoin::Money(coin) if coin.is_change => Some(coin.rho),
            _ => None,
        });
        change.unwrap_or_default()
    }
}
