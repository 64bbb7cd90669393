//! A real PostgreSQL server on loopback, for tests and benchmarks of validators that scale out.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use paxpay_sdk::{ErrorKind, Result};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::{free_ports, internal};

/// The user `nobody`, since PostgreSQL does not run as root.
const UNPRIVILEGED: u32 = 65_534;

/// The folder with all of its programs: `PAXPAY_POSTGRES_BIN`, the `PATH`, or where Debian puts it.
fn programs() -> Result<PathBuf> {
    let variables = ["PAXPAY_POSTGRES_BIN", "PATH"].map(|name| std::env::var_os(name).unwrap_or_default());
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|version| version.path().join("bin"));
    let mut folders = variables.iter().flat_map(std::env::split_paths).chain(debian);
    folders
        .find(|folder| {
            ["initdb", "postgres", "pg_isready", "createdb", "psql"]
                .iter()
                .all(|name| folder.join(name).is_file())
        })
        .ok_or_else(|| {
            ErrorKind::NotFound
                .because("PostgreSQL's programs were not found; install it, or set PAXPAY_POSTGRES_BIN")
        })
}

/// A throwaway server, which ends when this is dropped.
pub struct Postgres {
    folder: TempDir,
    port: u16,
    process: Option<Child>,
}

impl Postgres {
    /// Creates and starts one. It blocks for a second or two.
    pub fn start() -> Result<Self> {
        let mut server = Self {
            folder: tempfile::tempdir_in(Path::new("/var/tmp"))?,
            port: free_ports(1)?,
            process: None,
        };
        if geteuid().is_root() {
            std::os::unix::fs::chown(server.folder.path(), Some(UNPRIVILEGED), Some(UNPRIVILEGED))?;
        }
        server.run("initdb", &["-D", "data", "-U", "paxpay", "-A", "trust", "--no-sync", "--no-locale"])?;
        server.restart().map(|()| server)
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(programs()?.join(program));
        command.args(arguments).current_dir(self.folder.path()).stdin(Stdio::null()).env_clear();
        command.env("PGHOST", "127.0.0.1").env("PGPORT", self.port.to_string()).env("PGUSER", "paxpay");
        if geteuid().is_root() {
            command.uid(UNPRIVILEGED).gid(UNPRIVILEGED);
        }
        Ok(command)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<()> {
        let output = self.command(program, arguments)?.output()?;
        output
            .status
            .success()
            .then_some(())
            .ok_or_else(|| internal(format!("{program}: {}", String::from_utf8_lossy(&output.stderr))))
    }

    /// The URL of a new, empty database.
    pub fn new_database(&self) -> Result<String> {
        let name = format!("validator_{}", rand::random::<u32>());
        self.run("createdb", &[&name]).map(|()| format!("postgres://paxpay@127.0.0.1:{}/{name}", self.port))
    }

    /// Runs one statement in the database at `url`.
    pub fn execute(&self, url: &str, statement: &str) -> Result<()> {
        self.run("psql", &["-X", "-c", statement, url])
    }

    /// The process id of the server, whose children do its work.
    pub fn process_id(&self) -> Option<u32> {
        self.process.as_ref().map(Child::id)
    }

    /// Ends every process of it at once, with no checkpoint, as a crash would.
    pub fn kill(&mut self) -> Result<()> {
        if let Some(mut process) = self.process.take() {
            kill_process(Pid::from_child(&process), Signal::QUIT).map_err(std::io::Error::from)?;
            process.wait()?;
        }
        Ok(())
    }

    /// Starts it on the data that it left.
    pub fn restart(&mut self) -> Result<()> {
        self.kill()?;
        let mut command =
            self.command("postgres", &["-D", "data", "-h", "127.0.0.1", "-k", "", "-N", "300"])?;
        self.process = Some(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        for _ in 0..1200 {
            std::thread::sleep(Duration::from_millis(100));
            if self.run("pg_isready", &[]).is_ok() {
                return Ok(());
            }
        }
        Err(internal("PostgreSQL did not start"))
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        drop(self.kill());
    }
}
