//! A payment that has been planned, and waits for the user's yes.

use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_sdk as sdk;

use crate::calls::{Cancellation, run};
use crate::error::PaxPayError;
use crate::records::{Crossing, PlanSummary, Sent};

/// A planned payment or redemption, whose proof is made while the user reads it. Freeing the plan stops
/// the proof, and leaves nothing behind.
#[derive(uniffi::Object)]
pub struct Plan {
    wallet: sdk::Wallet,
    plan: Mutex<Option<sdk::PaymentPlan>>,
}

fn used() -> sdk::Error {
    sdk::ErrorKind::StalePlan.because("that plan has been used; plan again")
}

impl Plan {
    pub(crate) async fn start(
        wallet: sdk::Wallet,
        mut plan: sdk::PaymentPlan,
    ) -> sdk::Result<Self> {
        wallet.start_proof(&mut plan).await?;
        let plan = Mutex::new(Some(plan));
        Ok(Self { wallet, plan })
    }
}

#[uniffi::export]
impl Plan {
    /// What the plan will do.
    pub fn summary(&self) -> Result<PlanSummary, PaxPayError> {
        Ok(self.plan.lock().as_ref().ok_or_else(used)?.cross())
    }

    /// Makes the payment, once. A `Pending` one is finished by the next sync, and must not be made again.
    #[uniffi::method(default(cancel = None))]
    pub async fn pay(&self, cancel: Option<Arc<Cancellation>>) -> Result<Sent, PaxPayError> {
        let (wallet, plan) = (
            self.wallet.clone(),
            self.plan.lock().take().ok_or_else(used)?,
        );
        run(cancel, async move { wallet.execute(plan).await })
            .await
            .map(Crossing::cross)
    }
}
