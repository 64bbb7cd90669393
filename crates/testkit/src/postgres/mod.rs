//! A real PostgreSQL server on loopback, for tests and benchmarks of validators that scale out.

mod pooler;

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use paxpay_client::{ErrorKind, Result};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::{free_ports, internal};
pub use pooler::Pooler;

/// The user `nobody`, since PostgreSQL does not run as root.
const UNPRIVILEGED: u32 = 65_534;

/// Finds the folder that has all of PostgreSQL's programs: in `PAXPAY_POSTGRES_BIN`, on the `PATH`,
/// or where Debian puts them.
fn programs() -> Result<PathBuf> {
    let variables =
        ["PAXPAY_POSTGRES_BIN", "PATH"].map(|name| std::env::var_os(name).unwrap_or_default());
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|version| version.path().join("bin"));
    let mut folders = variables
        .iter()
        .flat_map(std::env::split_paths)
        .chain(debian);
    folders
        .find(|folder| {
            ["initdb", "postgres", "pg_isready", "createdb", "psql"]
                .iter()
                .all(|name| folder.join(name).is_file())
        })
        .ok_or_else(|| {
            ErrorKind::NotFound.because(
                "PostgreSQL's programs were not found; install it, or set PAXPAY_POSTGRES_BIN",
            )
        })
}

/// Gives `path` to the unprivileged user, if this process is root and so runs the programs as that
/// user.
fn hand_over(path: &Path) -> Result<()> {
    if geteuid().is_root() {
        std::os::unix::fs::chown(path, Some(UNPRIVILEGED), Some(UNPRIVILEGED))?;
    }
    Ok(())
}

fn new_folder() -> Result<TempDir> {
    let folder = tempfile::tempdir_in("/var/tmp")?;
    hand_over(folder.path()).map(|()| folder)
}

fn unprivileged(program: &Path, folder: &TempDir) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(folder.path())
        .stdin(Stdio::null())
        .env_clear();
    if geteuid().is_root() {
        command.uid(UNPRIVILEGED).gid(UNPRIVILEGED);
    }
    command
}

/// Blocks until `is_done`, or fails after two minutes with `failure`.
fn wait_until(mut is_done: impl FnMut() -> bool, failure: &str) -> Result<()> {
    for _ in 0..1200 {
        if is_done() {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Err(internal(failure))
}

/// A throwaway server, which ends when this is dropped.
pub struct Postgres {
    folder: TempDir,
    port: u16,
    process: Option<Child>,
}

impl Postgres {
    /// Creates and starts a server. This blocks for a second or two.
    pub fn start() -> Result<Self> {
        let mut server = Self::empty()?;
        server.run(
            "initdb",
            &[
                "-D",
                "data",
                "-U",
                "paxpay",
                "-A",
                "trust",
                "--no-sync",
                "--no-locale",
            ],
        )?;
        server.restart().map(|()| server)
    }

    fn empty() -> Result<Self> {
        Ok(Self {
            folder: new_folder()?,
            port: free_ports(1)?,
            process: None,
        })
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Result<Command> {
        let mut command = unprivileged(&programs()?.join(program), &self.folder);
        command.args(arguments);
        command
            .env("PGHOST", "127.0.0.1")
            .env("PGPORT", self.port.to_string())
            .env("PGUSER", "paxpay");
        Ok(command)
    }

    /// Runs one of PostgreSQL's programs against this server, and returns what it printed.
    fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let output = self.command(program, arguments)?.output()?;
        if !output.status.success() {
            return Err(internal(format!(
                "{program}: {}",
                String::from_utf8_lossy(&output.stderr)
            )));
        }
        Ok(String::from_utf8_lossy(&output.stdout).trim().into())
    }

    /// The URL of a new, empty database.
    pub fn new_database(&self) -> Result<String> {
        let name = format!("validator_{}", rand::random::<u32>());
        self.run("createdb", &[&name])
            .map(|_| format!("postgres://paxpay@127.0.0.1:{}/{name}", self.port))
    }

    /// Runs one statement in the database at `url`.
    pub fn execute(&self, url: &str, statement: &str) -> Result<()> {
        self.run("psql", &["-X", "-c", statement, url]).map(drop)
    }

    /// Runs one statement in the server's own database, and returns its rows, one to a line.
    pub fn query(&self, statement: &str) -> Result<String> {
        self.run("psql", &["-X", "-A", "-t", "-c", statement, "postgres"])
    }

    /// The loopback port that the server listens on.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Starts a copy of this server as a synchronous standby. From now on, this server's commits
    /// wait for the standby.
    pub fn start_standby(&self) -> Result<Self> {
        let mut standby = Self::empty()?;
        let primary = format!("port={}", self.port);
        standby.run(
            "pg_basebackup",
            &[
                "-D",
                "data",
                "-d",
                &primary,
                "-R",
                "-c",
                "fast",
                "--no-sync",
            ],
        )?;
        standby.restart()?;
        self.query("ALTER SYSTEM SET synchronous_standby_names = '*'")?;
        self.query("SELECT pg_reload_conf()")?;
        let is_synchronous = || {
            self.query("SELECT sync_state FROM pg_stat_replication")
                .is_ok_and(|state| state == "sync")
        };
        wait_until(is_synchronous, "the standby did not become synchronous").map(|()| standby)
    }

    /// Makes a standby a primary, which has no standby of its own.
    pub fn promote(&self) -> Result<()> {
        let promoted = self.query("SELECT pg_promote()")? == "t";
        promoted
            .then_some(())
            .ok_or_else(|| internal("the standby was not promoted"))
    }

    /// Restarts the server with TLS, from PEM text that holds its certificate and its key.
    pub fn serve_tls(&mut self, pem: &str) -> Result<()> {
        for name in ["data/server.crt", "data/server.key"] {
            paxpay_client::write_private(self.folder.path().join(name), pem)?;
            hand_over(&self.folder.path().join(name))?;
        }
        self.query("ALTER SYSTEM SET ssl = on")?;
        self.restart()
    }

    /// The process id of the server, whose children do its work.
    pub fn process_id(&self) -> Option<u32> {
        self.process.as_ref().map(Child::id)
    }

    /// Ends all of the server's processes at once, with no checkpoint, as a crash would.
    pub fn kill(&mut self) -> Result<()> {
        if let Some(mut process) = self.process.take() {
            kill_process(Pid::from_child(&process), Signal::QUIT).map_err(std::io::Error::from)?;
            process.wait()?;
        }
        Ok(())
    }

    /// Kills the server if it is running, and starts it on the data that it left.
    pub fn restart(&mut self) -> Result<()> {
        self.kill()?;
        let mut command = self.command(
            "postgres",
            &["-D", "data", "-h", "127.0.0.1", "-k", "", "-N", "300"],
        )?;
        self.process = Some(
            command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?,
        );
        wait_until(
            || self.run("pg_isready", &[]).is_ok(),
            "PostgreSQL did not start",
        )
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.kill());
    }
}
