//! A network's pool on a chain.

use std::path::PathBuf;

use paxpay_sdk::Result;
use paxpay_sdk::pool::{GasKey, Pool as Sdk, WithdrawalOrder, chain_address};
use pyo3::prelude::*;

use crate::failure::raise;
use crate::handle::Handle;
use crate::inputs::optional_amount;
use crate::job::Job;
use crate::network::Network;

/// A withdrawal from Python, as a tuple of the amount, the address, the fee and the key.
#[derive(FromPyObject)]
pub(crate) struct Withdrawing(String, String, Option<String>, Option<String>);

impl Withdrawing {
    pub(crate) fn order(self) -> Result<WithdrawalOrder> {
        let Self(amount, to, fee, key) = self;
        let order = WithdrawalOrder::new(amount.parse()?, chain_address(&to)?);
        let order = optional_amount(fee)?
            .into_iter()
            .fold(order, WithdrawalOrder::fee);
        Ok(key.into_iter().fold(order, WithdrawalOrder::key))
    }
}

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Pool(Handle<Sdk>);

impl From<Sdk> for Pool {
    fn from(pool: Sdk) -> Self {
        Self(Handle::new("pool", pool))
    }
}

#[pymethods]
impl Pool {
    #[new]
    fn new(network: &Network, url: &str) -> PyResult<Self> {
        Sdk::open(&network.0.get()?, url)
            .map(Self::from)
            .map_err(raise)
    }

    fn status(&self) -> PyResult<Job> {
        let pool = self.0.get()?;
        Job::json(async move {
            let status = pool.status().await?;
            status.expect_covered().map(|()| status)
        })
    }

    fn due(&self, min_fee: String) -> PyResult<Job> {
        let pool = self.0.get()?;
        Job::json(async move { pool.due(min_fee.parse()?).await })
    }

    fn submit(&self, gas_key: PathBuf, min_fee: String) -> PyResult<Job> {
        let pool = self.0.get()?;
        Job::json(async move { pool.submit(&GasKey::read(gas_key)?, min_fee.parse()?).await })
    }

    fn refund(&self, depositor: String, data: String) -> PyResult<Job> {
        let pool = self.0.get()?;
        Job::json(async move { pool.refund(chain_address(&depositor)?, &data).await })
    }
}
