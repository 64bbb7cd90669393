//! The SDK's settings, with progress queued until a waiting Python thread collects it.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_sdk::Progress;
use pyo3::prelude::*;

use crate::failure::raise;
use crate::handle::refuse_fork;

/// Beyond this many reports that nobody has collected, the oldest are dropped.
const MAX_REPORTS: usize = 1024;

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Settings {
    pub(crate) sdk: paxpay_sdk::Settings,
    reports: Arc<Mutex<VecDeque<Progress>>>,
}

#[pymethods]
impl Settings {
    #[new]
    fn new(
        timeout_ms: Option<u64>,
        proxy: Option<String>,
        key_folders: Vec<PathBuf>,
        key_cache: Option<PathBuf>,
        helpers: Vec<String>,
        table_memory_mb: u32,
        proof_memory_mb: Option<u32>,
    ) -> PyResult<Self> {
        type Sdk = paxpay_sdk::Settings;
        let sdk = timeout_ms.map(Duration::from_millis).into_iter().fold(
            Sdk::default().table_memory_mb(table_memory_mb),
            Sdk::timeout,
        );
        let sdk = proof_memory_mb.into_iter().fold(sdk, Sdk::proof_memory_mb);
        let sdk = proxy.into_iter().fold(sdk, Sdk::proxy);
        let sdk = key_folders.into_iter().fold(sdk, Sdk::key_folder);
        let sdk = key_cache.into_iter().fold(sdk, Sdk::key_cache);
        let helpers: Result<Vec<_>, _> = helpers.iter().map(|helper| helper.parse()).collect();
        let sdk = helpers.map_err(raise)?.into_iter().fold(sdk, Sdk::helper);
        let reports = Arc::<Mutex<VecDeque<_>>>::default();
        let queue = reports.clone();
        let sdk = sdk.on_progress(move |report| {
            let mut queue = queue.lock();
            if queue.len() == MAX_REPORTS {
                queue.pop_front();
            }
            queue.push_back(report);
        });
        Ok(Self { sdk, reports })
    }

    /// The stage, circuit and fraction of each report since the last call.
    fn take_progress(&self) -> PyResult<Vec<(String, &'static str, f64)>> {
        refuse_fork()?;
        let fields = |report: Progress| {
            (
                format!("{:?}", report.stage).to_lowercase(),
                report.circuit,
                report.fraction,
            )
        };
        Ok(self.reports.lock().drain(..).map(fields).collect())
    }
}
