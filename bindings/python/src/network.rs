//! A network file, and the means to reach its validators.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::handle::Handle;
use crate::job::Job;
use crate::settings::Settings;

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Network(pub(crate) Handle<paxpay_sdk::Network>);

impl From<paxpay_sdk::Network> for Network {
    fn from(network: paxpay_sdk::Network) -> Self {
        Self(Handle::new("network", network))
    }
}

#[pymethods]
impl Network {
    #[staticmethod]
    fn open(path: PathBuf, settings: &Settings) -> PyResult<Job> {
        let settings = settings.sdk.clone();
        Job::object(async move {
            paxpay_sdk::Network::open_with(path, settings)
                .await
                .map(Self::from)
        })
    }

    #[staticmethod]
    fn from_text(text: String, settings: &Settings) -> PyResult<Job> {
        let settings = settings.sdk.clone();
        Job::object(async move {
            paxpay_sdk::Network::from_text(&text, settings)
                .await
                .map(Self::from)
        })
    }

    fn id(&self) -> PyResult<String> {
        Ok(self.0.get()?.id().to_string())
    }

    fn asset(&self) -> PyResult<String> {
        Ok(self.0.get()?.asset().into())
    }

    fn decimals(&self) -> PyResult<u8> {
        Ok(self.0.get()?.decimals())
    }

    fn is_regulated(&self) -> PyResult<bool> {
        Ok(self.0.get()?.is_regulated())
    }

    fn version(&self) -> PyResult<u64> {
        Ok(self.0.get()?.version())
    }

    fn text(&self) -> PyResult<String> {
        Ok(self.0.get()?.file().text().into())
    }

    fn health(&self) -> PyResult<Job> {
        let network = self.0.get()?;
        Job::json(async move { Ok(network.health().await) })
    }

    fn update(&self, text: String) -> PyResult<Job> {
        let network = self.0.get()?;
        Job::blocking(move || network.update(&text))
    }

    fn fetch_update(&self) -> PyResult<Job> {
        let network = self.0.get()?;
        Job::json(async move { network.fetch_update().await })
    }

    fn publish_update(&self, text: String) -> PyResult<Job> {
        let network = self.0.get()?;
        Job::json(async move { network.publish_update(&text).await })
    }
}
