//! How a network is reached, and how proofs are made.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use paxpay_protocol::relation::Witness;
use paxpay_protocol::request::ProofBytes;
use paxpay_rpc::ValidatorApi;

use crate::error::invalid;
use crate::{Network, Result};

/// A long job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Making a circuit's keys.
    Setup,
    /// Fetching a proving key.
    Download,
    /// Making a proof.
    Prove,
    /// Contributing to a ceremony.
    Contribute,
    /// Checking a ceremony.
    Verify,
}

/// How far a long job is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The job.
    pub stage: Stage,
    /// The circuit that it is for, or in a ceremony also `powers` or `transcript`.
    pub circuit: &'static str,
    /// From 0 to 1. Every job that succeeds reports both ends.
    pub fraction: f64,
}

/// Reaches validators by other means than gRPC, as an in-process network does.
pub trait Transport: Send + Sync {
    /// The validator at this place in the committee, counted from 0.
    fn connect(&self, validator: usize) -> Result<Arc<dyn ValidatorApi>>;
}

/// Makes proofs by other means than this process's prover. Its proofs are verified all the same.
#[async_trait]
pub trait Prover: Send + Sync {
    /// A proof of the witness's statement.
    async fn prove(&self, network: &Network, witness: Witness) -> Result<ProofBytes>;
}

/// Options for a [`Network`]. The default reads `PAXPAY_PROXY` and `PAXPAY_KEYS_DIR`.
#[derive(Clone)]
pub struct Settings {
    pub(crate) timeout: Duration,
    pub(crate) proxy: Option<String>,
    pub(crate) key_folders: Vec<PathBuf>,
    pub(crate) key_cache: Option<PathBuf>,
    pub(crate) progress: Arc<dyn Fn(Progress) + Send + Sync>,
    pub(crate) transport: Option<Arc<dyn Transport>>,
    pub(crate) prover: Option<Arc<dyn Prover>>,
}

impl Default for Settings {
    fn default() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        Self {
            timeout: Duration::from_secs(15),
            proxy: variable("PAXPAY_PROXY").map(|proxy| proxy.to_string_lossy().into_owned()),
            key_folders: variable("PAXPAY_KEYS_DIR")
                .map(PathBuf::from)
                .into_iter()
                .collect(),
            key_cache: dirs::cache_dir().map(|cache| cache.join("paxpay").join("keys")),
            progress: Arc::new(|_| ()),
            transport: None,
            prover: None,
        }
    }
}

impl Settings {
    /// How long a silent validator is retried. 15 seconds by default, and an hour at most.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: timeout.min(Duration::from_secs(3600)),
            ..self
        }
    }

    /// Makes every connection through the SOCKS5 proxy at `host:port`, such as Tor's.
    #[must_use]
    pub fn proxy(self, proxy: impl Into<String>) -> Self {
        Self {
            proxy: Some(proxy.into()),
            ..self
        }
    }

    /// One more folder to look for proving keys in.
    #[must_use]
    pub fn key_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.key_folders.push(folder.into());
        self
    }

    /// Where fetched proving keys are kept; by default, `paxpay/keys` in the user's cache.
    #[must_use]
    pub fn key_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            key_cache: Some(folder.into()),
            ..self
        }
    }

    /// Hears how far long jobs are. It is called from any thread, and must not block.
    #[must_use]
    pub fn on_progress(self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self {
            progress: Arc::new(listener),
            ..self
        }
    }

    /// Replaces gRPC.
    #[must_use]
    pub fn transport(self, transport: Arc<dyn Transport>) -> Self {
        Self {
            transport: Some(transport),
            ..self
        }
    }

    /// Replaces the prover.
    #[must_use]
    pub fn prover(self, prover: Arc<dyn Prover>) -> Self {
        Self {
            prover: Some(prover),
            ..self
        }
    }

    pub(crate) fn checked_proxy(&self) -> Result<Option<&str>> {
        let Some(proxy) = &self.proxy else {
            return Ok(None);
        };
        let proxy = proxy
            .trim_start_matches("socks5h://")
            .trim_start_matches("socks5://");
        if proxy.contains("://")
            || proxy
                .rsplit_once(':')
                .is_none_or(|(_, port)| port.parse::<u16>().is_err())
        {
            return Err(invalid(
                "the proxy must be a SOCKS5 proxy's host:port, such as 127.0.0.1:9050",
            ));
        }
        Ok(Some(proxy))
    }

    pub(crate) fn reporter(
        &self,
        stage: Stage,
        circuit: &'static str,
    ) -> impl Fn(f64) + Send + Sync + use<> {
        let listener = self.progress.clone();
        move |fraction| {
            listener(Progress {
                stage,
                circuit,
                fraction,
            })
        }
    }

    /// How long the last validators are waited for, once a quorum has answered.
    pub(crate) fn grace(&self) -> Duration {
        (self.timeout / 4).min(Duration::from_millis(200))
    }
}
