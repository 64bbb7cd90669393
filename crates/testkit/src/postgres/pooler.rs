//! A real PgBouncer on loopback, in front of a test's PostgreSQL.

use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};

use paxpay_client::{ErrorKind, Result};
use tempfile::TempDir;

use super::{Postgres, new_folder, unprivileged, wait_until};
use crate::free_ports;

/// Finds PgBouncer on the `PATH`, or where Debian puts it.
fn program() -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = std::env::split_paths(&path)
        .chain(["/usr/sbin".into()])
        .map(|folder| folder.join("pgbouncer"));
    candidates
        .find(|file| file.is_file())
        .ok_or_else(|| ErrorKind::NotFound.because("PgBouncer is not installed"))
}

/// A throwaway pooler that may give each transaction another connection. It ends when this is
/// dropped.
pub struct Pooler {
    port: u16,
    process: Child,
    _folder: TempDir,
}

impl Pooler {
    /// Starts a pooler that serves every database of `server`.
    pub fn start(server: &Postgres) -> Result<Self> {
        let (folder, port) = (new_folder()?, free_ports(1)?);
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={} user=paxpay\n[pgbouncer]\nlisten_addr = \
             127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = \
             transaction\nserver_round_robin = 1\nmin_pool_size = 4\n",
            server.port()
        );
        let file = folder.path().join("pgbouncer.ini");
        std::fs::write(&file, settings)?;
        super::hand_over(&file)?;
        let process = unprivileged(&program()?, &folder)
            .arg(file)
            .stderr(Stdio::null())
            .spawn()?;
        let pooler = Self {
            port,
            process,
            _folder: folder,
        };
        wait_until(
            || TcpStream::connect(("127.0.0.1", port)).is_ok(),
            "PgBouncer did not start",
        )
        .map(|()| pooler)
    }

    /// The loopback port that the pooler listens on.
    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        drop(self.process.kill().and_then(|()| self.process.wait()));
    }
}
