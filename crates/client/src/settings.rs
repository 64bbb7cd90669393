//! How a network is reached, and how proofs are made.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use paxpay_protocol::{CheckedNetwork, CircuitKeys};
use paxpay_rpc::Scheduler;

use crate::error::{Result, invalid};
use crate::helper::Helper;
use crate::prover::Prover;
use crate::route::Route;
use crate::transport::Transport;

const TIMEOUT: Duration = Duration::from_secs(15);
const GRACE: Duration = Duration::from_millis(200);
/// The default timeout through a proxy is longer, since a new Tor circuit takes seconds, and some
/// fail.
const TIMEOUT_THROUGH_PROXY: Duration = Duration::from_secs(60);
const GRACE_THROUGH_PROXY: Duration = Duration::from_secs(2);

/// The kind of long job that a [`Progress`] report is about.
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
    /// Reading the logs, if that takes two pages or more.
    Scan,
}

/// How far a long job is.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The job.
    pub stage: Stage,
    /// The circuit that the job is for, or in a ceremony also `powers` or `transcript`. For a scan
    /// it is `logs`.
    pub circuit: &'static str,
    /// How much of the job is done, from 0 to 1. Every job that succeeds reports both ends.
    pub fraction: f64,
}

/// Options for a [`Network`](crate::Network). The default reads `PAXPAY_PROXY` and
/// `PAXPAY_KEYS_DIR`.
#[derive(Clone)]
pub struct Settings {
    timeout: Option<Duration>,
    proxy: Option<String>,
    /// Whether the proxy was named in a call, and not only by the environment.
    names_proxy: bool,
    /// Whether some validator is reached through a proxy, which lengthens timeouts and leases.
    /// `Committee::new` sets this.
    pub(crate) is_slow: bool,
    pub(crate) key_folders: Vec<PathBuf>,
    pub(crate) key_cache: Option<PathBuf>,
    pub(crate) table_bytes: usize,
    pub(crate) proof_memory_mb: Option<u32>,
    pub(crate) helpers: Vec<Helper>,
    pub(crate) progress: Arc<dyn Fn(Progress) + Send + Sync>,
    pub(crate) scheduler: Scheduler,
    pub(crate) transport: Option<Arc<dyn Transport>>,
    pub(crate) prover: Option<Arc<dyn Prover>>,
}

impl Default for Settings {
    fn default() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        Self {
            timeout: None,
            is_slow: false,
            names_proxy: false,
            proxy: variable("PAXPAY_PROXY").map(|proxy| proxy.to_string_lossy().into_owned()),
            key_folders: variable("PAXPAY_KEYS_DIR")
                .map(PathBuf::from)
                .into_iter()
                .collect(),
            key_cache: dirs::cache_dir().map(|cache| cache.join("paxpay").join("keys")),
            table_bytes: 0,
            proof_memory_mb: None,
            helpers: Vec::new(),
            progress: Arc::new(|_| ()),
            scheduler: Scheduler::THREADS,
            transport: None,
            prover: None,
        }
    }
}

impl Settings {
    /// How long a silent validator is retried. By default that is 15 seconds, or 60 through a
    /// proxy. It is an hour at most.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout.min(Duration::from_secs(3600)));
        self
    }

    /// Makes every connection through the SOCKS5 proxy at `host:port` or, with `none`, directly.
    /// The default, `tor`, reaches all but this machine through the system's Tor. A wallet
    /// remembers the choice.
    ///
    /// Unless there is a choice, an issuer and a regulator connect directly.
    #[must_use]
    pub fn proxy(self, proxy: impl Into<String>) -> Self {
        Self {
            proxy: Some(proxy.into()),
            names_proxy: true,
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
    pub fn key_cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.key_cache = Some(folder.into());
        self
    }

    /// Keeps a wallet from proofs that need more than this many megabytes. By default there is no limit.
    ///
    /// A wallet that cannot afford the wider shapes merges coins two at a time, and pays one payee with
    /// each transfer. Any other proof that is too large is refused before it begins. Proofs that
    /// helpers or a [`Prover`] make are not limited.
    #[must_use]
    pub fn proof_memory_mb(mut self, megabytes: u32) -> Self {
        self.proof_memory_mb = Some(megabytes);
        self
    }

    /// Fails if a proof under these keys needs more memory than [`Settings::proof_memory_mb`] allows.
    pub fn expect_memory_for(&self, keys: &CircuitKeys) -> Result<()> {
        let is_local = self.prover.is_none() && self.helpers.is_empty();
        let needed = paxpay_snark::memory_to_prove(keys.proving_key_bytes).div_ceil(1_000_000);
        match self
            .proof_memory_mb
            .filter(|limit| is_local && u64::from(*limit) < needed)
        {
            None => Ok(()),
            Some(limit) => Err(invalid(format!(
                "a `{}` proof needs about {needed} MB of memory, and the settings allow {limit}. \
                 Raise `proof_memory_mb`, or use helpers",
                keys.name
            ))),
        }
    }

    /// Lets a wallet that stays open spend this many megabytes on tables that make its proofs quicker.
    /// By default it spends none. Under 200 buys nothing, and 600 most of what can be had.
    ///
    /// The tables are built in the background after the first standard transfer, or the first
    /// `prepare`, and are freed with the network.
    #[must_use]
    pub fn table_memory_mb(self, megabytes: u32) -> Self {
        let table_bytes = usize::try_from(u64::from(megabytes) * 1_000_000).unwrap_or(usize::MAX);
        Self {
            table_bytes,
            ..self
        }
    }

    /// Adds a helper. There must be two to eight, if any. They then do most of each proof's work,
    /// and no proving key is fetched. A [`Prover`] that has been set takes precedence over them.
    ///
    /// Each helper sees a random share of the proof's secrets, and learns nothing as long as one of
    /// the others is honest. **If they all collude, they learn the spending key.**
    #[must_use]
    pub fn helper(mut self, helper: Helper) -> Self {
        self.helpers.push(helper);
        self
    }

    /// Reaches the validators through `transport` instead of gRPC.
    #[must_use]
    pub fn transport(mut self, transport: Arc<dyn Transport>) -> Self {
        self.transport = Some(transport);
        self
    }

    /// Makes the proofs of requests with `prover` instead of this process's own.
    #[must_use]
    pub fn prover(mut self, prover: Arc<dyn Prover>) -> Self {
        self.prover = Some(prover);
        self
    }

    /// Replaces the threads that run blocking work, so that a simulation can fix the order of
    /// events.
    #[must_use]
    pub fn with_scheduler(self, scheduler: Scheduler) -> Self {
        Self { scheduler, ..self }
    }

    /// Sets a listener for the progress of long jobs. It is called from any thread, and must not
    /// block.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Arc::new(listener);
        self
    }

    /// How long a silent validator is retried.
    pub fn patience(&self) -> Duration {
        self.timeout.unwrap_or(if self.is_slow {
            TIMEOUT_THROUGH_PROXY
        } else {
            TIMEOUT
        })
    }

    /// The proxy that [`Settings::proxy`] or the environment has chosen, if any.
    pub fn chosen_proxy(&self) -> Option<&str> {
        self.proxy.as_deref()
    }

    /// The choice of proxy that a wallet should remember. Only one made with [`Settings::proxy`]
    /// counts, since the environment's holds only for this process.
    pub fn lasting_proxy(&self) -> Option<&str> {
        self.chosen_proxy().filter(|_| self.names_proxy)
    }

    /// These settings for a party that need not hide its IP address. It connects directly, unless a
    /// proxy was chosen.
    #[must_use]
    pub fn in_the_open(self) -> Self {
        Self {
            proxy: self.proxy.or(Some("none".into())),
            ..self
        }
    }

    /// The folders in which proving keys are looked for.
    pub fn key_folders(&self) -> &[PathBuf] {
        &self.key_folders
    }

    /// Where blocking work runs.
    pub fn scheduler(&self) -> Scheduler {
        self.scheduler
    }

    /// Whether proofs are made with helpers.
    pub fn has_helpers(&self) -> bool {
        self.prover.is_none() && !self.helpers.is_empty()
    }

    /// Runs work that computes, decrypts or touches the disk, off the async threads.
    pub async fn offload<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.scheduler.offload(work).await?
    }

    /// Whether these settings and `other` reach the validators by the same transport and proxy.
    pub(crate) fn has_route_of(&self, other: &Self) -> bool {
        let same_transport = match (&self.transport, &other.transport) {
            (Some(one), Some(other)) => Arc::ptr_eq(one, other),
            (one, other) => one.is_none() && other.is_none(),
        };
        same_transport && self.proxy == other.proxy
    }

    pub(crate) fn route(&self) -> Result<Route<'_>> {
        Route::parse(self.chosen_proxy())
    }

    /// The SOCKS5 proxy through which a wallet reaches `endpoint`, a `host:port`, or `None` if it connects
    /// directly. This fails if that needs Tor, and Tor does not run.
    pub async fn proxy_to(&self, endpoint: &str) -> Result<Option<&str>> {
        let route = self.route()?;
        route
            .expect_open(&[endpoint])
            .await
            .map(|()| route.proxy_for(endpoint))
    }

    /// Whether some member of the file's latest committee is reached through a proxy.
    pub(crate) fn uses_proxy_for(&self, file: &CheckedNetwork) -> Result<bool> {
        let (route, mut endpoints) = (self.route()?, file.config().endpoints.iter());
        Ok(self.transport.is_none()
            && endpoints.any(|endpoint| route.proxy_for(endpoint).is_some()))
    }

    /// A callback that reports to the listener what fraction of one job is done.
    pub fn reporter(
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
    pub fn grace(&self) -> Duration {
        (self.patience() / 4).min(if self.is_slow {
            GRACE_THROUGH_PROXY
        } else {
            GRACE
        })
    }
}
