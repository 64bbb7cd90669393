//! The validators of a network's folder, as real processes on this machine.

use std::fs::File;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use paxpay_client::{ErrorKind, Network, Result, Settings};
#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

const BINARY: &str = "paxpay-validator";
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// The first of `count` consecutive loopback ports that are free just now. They lie below the range
/// that outgoing connections draw from.
pub fn free_ports(count: u16) -> Result<u16> {
    // A process hands ports out in turn, since an earlier caller may not be listening on its ports
    // yet.
    static NEXT: LazyLock<AtomicU32> =
        LazyLock::new(|| AtomicU32::new(rand::random::<u16>().into()));
    let next = || 10_000 + (NEXT.fetch_add(count.into(), Ordering::Relaxed) % 20_000) as u16;
    let is_free = |first: &u16| {
        (*first..first.saturating_add(count))
            .all(|port| TcpListener::bind(("127.0.0.1", port)).is_ok())
    };
    std::iter::repeat_with(next)
        .take(100)
        .find(is_free)
        .ok_or_else(|| ErrorKind::Unavailable.because("no free ports were found"))
}

/// Finds the program `name` beside the running one, or one folder up as it is for a test. Failing
/// that, the bare name is returned, to be looked up on the `PATH`.
pub fn find_binary(name: &str) -> PathBuf {
    let program = std::env::current_exe().unwrap_or_default();
    program
        .ancestors()
        .skip(1)
        .take(2)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .unwrap_or(name.into())
}

/// Sets one key of a `validator.toml`. `value` is TOML, so a string needs its quotes.
pub fn configure(config: &Path, key: &str, value: impl std::fmt::Display) -> Result<()> {
    let (text, start) = (std::fs::read_to_string(config)?, format!("{key} = "));
    let others: Vec<_> = text
        .lines()
        .filter(|line| !line.starts_with(&start))
        .collect();
    paxpay_client::write_private(config, format!("{}\n{start}{value}\n", others.join("\n")))
}

/// Running validators, counted from 0. They are killed when this is dropped.
pub struct Cluster {
    folder: PathBuf,
    network: Network,
    first_seat: usize,
    processes: Vec<Option<Child>>,
    log_levels: Option<&'static str>,
}

impl Cluster {
    /// Starts every validator in `folder`, and waits until each answers. Each logs to
    /// `validator.log` in its own folder.
    pub async fn start(folder: &Path) -> Result<Self> {
        Self::start_logging(folder, None).await
    }

    /// Like [`Cluster::start`], with `log_levels` in place of this process's `PAXPAY_LOG`.
    pub async fn start_logging(folder: &Path, log_levels: Option<&'static str>) -> Result<Self> {
        let network =
            Network::open_as_operator(folder.join("network.toml"), Settings::default()).await?;
        let size = network.file().size();
        let mut cluster = Self {
            folder: folder.to_owned(),
            first_seat: network.file().era().seats().start.into(),
            network,
            processes: (0..size).map(|_| None).collect(),
            log_levels,
        };
        (0..size).try_for_each(|validator| cluster.spawn(validator))?;
        cluster.wait_until_up().await.map(|()| cluster)
    }

    /// The network that the validators serve.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The folder of one validator.
    pub fn home(&self, validator: usize) -> PathBuf {
        self.folder
            .join(format!("validator-{}", self.first_seat + validator + 1))
    }

    fn spawn(&mut self, validator: usize) -> Result<()> {
        let home = self.home(validator);
        let log = File::options()
            .create(true)
            .append(true)
            .open(home.join("validator.log"));
        let log = log
            .map_err(|cause| ErrorKind::NotFound.because(format!("{}: {cause}", home.display())))?;
        let mut command = Command::new(find_binary(BINARY));
        command
            .args(["run", "--config"])
            .arg(home.join("validator.toml"))
            .envs(self.log_levels.map(|levels| ("PAXPAY_LOG", levels)))
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log);
        let missing = |cause| {
            ErrorKind::NotFound.because(format!(
                "cannot run {BINARY}, which the package paxpay-node installs: {cause}"
            ))
        };
        self.processes[validator] = Some(command.kill_on_drop(true).spawn().map_err(missing)?);
        Ok(())
    }

    /// The validators that have ended since the last call, each with the last line of its log.
    pub fn reap(&mut self) -> Vec<String> {
        let mut ended = Vec::new();
        for validator in 0..self.processes.len() {
            if self.processes[validator]
                .take_if(|child| !matches!(child.try_wait(), Ok(None)))
                .is_some()
            {
                let log = std::fs::read_to_string(self.home(validator).join("validator.log"))
                    .unwrap_or_default();
                ended.push(format!(
                    "validator {} has ended: {}",
                    validator + 1,
                    log.lines().last().unwrap_or("its log is empty")
                ));
            }
        }
        ended
    }

    async fn wait_until_up(&mut self) -> Result<()> {
        let deadline = tokio::time::Instant::now() + START_TIMEOUT;
        while tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let health = self.network.health().await;
            if let Some(ended) = self.reap().into_iter().next() {
                return Err(ErrorKind::Unavailable.because(ended));
            }
            let members = || health.validators.iter().zip(&self.processes);
            let are_up = members().all(|(member, process)| {
                member.version.is_some() || member.handover.is_some() || process.is_none()
            });
            // With fewer than a quorum running, a validator that has just started waits for ever.
            let can_sign = self.processes.iter().flatten().count() >= health.quorum;
            if are_up && !(can_sign && members().any(|(member, _)| member.awaits_peers)) {
                return Ok(());
            }
        }
        Err(ErrorKind::Unavailable.because("the validators did not come up in time"))
    }

    /// Kills a validator if it is running, and starts it again on the store that it left.
    pub async fn restart(&mut self, validator: usize) -> Result<()> {
        self.kill(validator).await?;
        self.spawn(validator)?;
        self.wait_until_up().await
    }

    /// Ends a validator with SIGKILL.
    pub async fn kill(&mut self, validator: usize) -> Result<()> {
        if let Some(mut child) = self.processes[validator].take() {
            child.kill().await?;
        }
        Ok(())
    }

    /// A running validator's process id.
    pub fn process_id(&self, validator: usize) -> Option<u32> {
        self.processes.get(validator)?.as_ref()?.id()
    }

    /// Asks every validator to finish its calls, and waits until all have ended.
    pub async fn stop(mut self) -> Result<()> {
        #[cfg(unix)]
        for process in (0..self.processes.len())
            .filter_map(|validator| Pid::from_raw(self.process_id(validator)?.try_into().ok()?))
        {
            kill_process(process, Signal::TERM).map_err(std::io::Error::from)?;
        }
        for child in self.processes.iter_mut().flatten() {
            #[cfg(windows)]
            child.start_kill()?;
            child.wait().await?;
        }
        Ok(())
    }
}
