//! A planned payment.

use paxpay_sdk::{ErrorKind, PaymentPlan, Result, Wallet};
use pyo3::prelude::*;

use crate::failure::raise;
use crate::handle::Handle;

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Plan {
    plan: Handle<PaymentPlan>,
    json: String,
}

impl Plan {
    pub(crate) async fn of(
        wallet: &Wallet,
        mut plan: PaymentPlan,
        start_proof: bool,
    ) -> Result<Self> {
        if start_proof {
            wallet.start_proof(&mut plan).await?;
        }
        Ok(Self {
            json: serde_json::json!(plan).to_string(),
            plan: Handle::new("plan", plan),
        })
    }

    /// Takes the plan out, so that it can be executed only once.
    pub(crate) fn take(&self) -> PyResult<PaymentPlan> {
        let cause = "this plan was handed to `execute` before, and this call paid nothing";
        self.plan
            .take()?
            .ok_or_else(|| raise(ErrorKind::StalePlan.because(cause)))
    }
}

#[pymethods]
impl Plan {
    fn json(&self) -> &str {
        &self.json
    }
}
