//! An arbiter.

use std::path::PathBuf;

use paxpay_sdk::{Arbiter as Sdk, Network as SdkNetwork, Result};
use pyo3::prelude::*;

use crate::handle::Handle;
use crate::job::{Job, off_thread};
use crate::network::Network;

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Arbiter(Handle<Sdk>);

fn opening(
    network: &Network,
    open: impl FnOnce(&SdkNetwork) -> Result<Sdk> + Send + 'static,
) -> PyResult<Job> {
    let network = network.0.get()?;
    Job::object(async move {
        let arbiter = off_thread(move || open(&network)).await?;
        Ok(Arbiter(Handle::new("arbiter", arbiter)))
    })
}

#[pymethods]
impl Arbiter {
    #[staticmethod]
    fn create(network: &Network, key_file: PathBuf) -> PyResult<Job> {
        opening(network, |network| Sdk::create(network, key_file))
    }

    #[staticmethod]
    fn open(network: &Network, key_file: PathBuf, new_register: bool) -> PyResult<Job> {
        opening(network, move |network| {
            if new_register {
                Sdk::open_with_new_register(network, key_file)
            } else {
                Sdk::open(network, key_file)
            }
        })
    }

    fn close(&self) -> PyResult<Job> {
        Job::dropping(self.0.take()?)
    }

    fn key(&self) -> PyResult<String> {
        Ok(self.0.get()?.key())
    }

    fn review(&self, contract: String) -> PyResult<Job> {
        let arbiter = self.0.get()?;
        Job::blocking(move || arbiter.review(&contract))
    }

    fn decide(&self, contract: String, winner: String) -> PyResult<Job> {
        let arbiter = self.0.get()?;
        Job::blocking(move || arbiter.decide(&contract, winner.parse()?))
    }

    fn decisions(&self) -> PyResult<Job> {
        let arbiter = self.0.get()?;
        Job::blocking(move || arbiter.decisions())
    }
}
