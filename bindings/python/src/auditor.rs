//! The auditor.

use pyo3::prelude::*;

use crate::handle::Handle;
use crate::job::Job;
use crate::network::Network;

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Auditor(Handle<paxpay_sdk::Auditor>);

#[pymethods]
impl Auditor {
    #[new]
    fn new(network: &Network) -> PyResult<Self> {
        Ok(Self(Handle::new(
            "auditor",
            paxpay_sdk::Auditor::new(&network.0.get()?),
        )))
    }

    fn verify(&self, proof: String, challenge: String, in_part: bool) -> PyResult<Job> {
        let auditor = self.0.get()?;
        Job::blocking(move || {
            if in_part {
                auditor.verify_in_part(&proof, &challenge)
            } else {
                auditor.verify(&proof, &challenge)
            }
        })
    }

    fn verify_payment(&self, proof: String) -> PyResult<Job> {
        let auditor = self.0.get()?;
        Job::blocking(move || auditor.verify_payment(&proof))
    }

    fn supply(&self) -> PyResult<Job> {
        let auditor = self.0.get()?;
        Job::json(async move { auditor.supply().await })
    }

    fn fingerprint(&self, address: String) -> PyResult<Job> {
        let auditor = self.0.get()?;
        Job::blocking(move || auditor.fingerprint(&paxpay_sdk::pasted::address(&address)?))
    }
}
