//! `paxpay-validator`: one member of a PaxPay committee.

mod archive;
mod backup;
mod config;
mod failure;
mod files;
mod mend;
mod recover;
mod serve;
mod stores;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser};
use paxpay_rpc::TlsKey;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tracing_subscriber::EnvFilter;

use config::{Config, LogFormat};
use failure::Result;
use files::write_new;
use serve::initialise;
use stores::Access;

const FEWEST_OPEN_FILES: u64 = 32;

#[derive(Args)]
struct Home {
    /// The path of validator.toml.
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

/// Runs one validator of a PaxPay network.
#[derive(Parser)]
#[command(name = "paxpay-validator", version)]
enum Command {
    /// Serve until SIGTERM or Ctrl-C.
    Run(Home),
    /// Create an empty store, for a validator that has never signed. Its peers refuse any other.
    Init(Home),
    /// Write a snapshot of the store, which may be in use, to a new file.
    Backup {
        #[command(flatten)]
        home: Home,
        /// The file to write.
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Fill the store from a backup, moving an outdated one aside. It signs nothing until it is
    /// recovered.
    Restore {
        #[command(flatten)]
        home: Home,
        /// The backup.
        file: PathBuf,
    },
    /// Get the locks of a lost, damaged, restored or rolled-back store from the peers' logs.
    Recover(Home),
    /// Move a stopped validator's store into the empty one that another configuration names.
    Migrate {
        #[command(flatten)]
        home: Home,
        /// The validator.toml that names the new store.
        #[arg(long, value_name = "FILE")]
        to: PathBuf,
    },
    /// Read every segment of the archive, and name those that are missing or damaged.
    CheckArchive(Home),
    /// Make a stopped validator's missing or damaged segments again, from its peers.
    MendArchive(Home),
    /// Make a TLS key, unless the file exists, and print its pin for `paxpay network update`.
    TlsKey {
        /// The PEM file, with the certificate and the private key.
        file: PathBuf,
        /// The validator's host:port, which a new certificate names.
        #[arg(long, value_name = "HOST:PORT", default_value = "localhost:0")]
        endpoint: String,
    },
}

impl Home {
    fn load(&self) -> Result<Config> {
        let config = Config::load(&self.config)?;
        let filter = EnvFilter::try_from_env("PAXPAY_LOG").unwrap_or_else(|_| "info".into());
        let logs = tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(std::io::stderr)
            .log_internal_errors(false);
        match config.log_format {
            LogFormat::Json => logs.json().init(),
            LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).init(),
        }
        Ok(config)
    }
}

fn tls_pin(path: &Path, endpoint: &str) -> Result<String> {
    if !path.exists() {
        let pem = TlsKey::generate(endpoint)?;
        write_new(path, |mut file| Ok(file.write_all(pem.as_bytes())?))?;
    }
    Ok(TlsKey::from_pem(&config::read_secret(path)?)?
        .pin()
        .to_string())
}

impl Command {
    /// Runs the command, and returns the text to print at its end.
    fn run(self) -> Result<String> {
        Ok(match self {
            Self::Run(home) => serve::run(home.load()?).map(|()| String::new())?,
            Self::Init(home) => {
                initialise(&home.load()?).map(|()| "The store is initialised.".into())?
            }
            Self::Backup { home, out } => {
                let (records, segments) = backup::write(&home.load()?.store(), &out)?;
                let archived = match segments {
                    0 => String::new(),
                    _ => format!(
                        "\nIt refers to {segments} segments in the archive, which it does not contain."
                    ),
                };
                format!("Wrote {records} records to {}.{archived}", out.display())
            }
            Self::Restore { home, file } => backup::restore(&home.load()?, &file)?,
            Self::CheckArchive(home) => {
                let config = home.load()?;
                let count = archive::check_all(
                    &*config.store().open(Access::Snapshot)?,
                    config.archive()?,
                )?;
                format!("All {count} segments are whole.")
            }
            Self::MendArchive(home) => mend::run(&home.load()?)?,
            Self::Recover(home) => recover::run(&home.load()?)?,
            Self::Migrate { home, to } => {
                let from = home.load()?.store().open(Access::Existing)?;
                let target = Config::load(&to)?;
                archive::check_latest(&*from, target.archive()?)
                    .map_err(|cause| format!("{}: {cause}. Nothing was migrated", to.display()))?;
                paxpay_validator::migrate(&*from, &*target.store().open(Access::OrCreate)?)?;
                format!(
                    "Migrated. Run the validator with {}; the old store never signs again.",
                    to.display()
                )
            }
            Self::TlsKey { file, endpoint } => tls_pin(&file, &endpoint)?,
        })
    }
}

/// Raises the process's limit on open files as far as it may, and fails if that is still too low.
/// With too few, tokio would panic as it starts.
fn claim_open_files() -> Result<()> {
    let allowed = getrlimit(Resource::Nofile).maximum;
    _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: allowed,
            maximum: allowed,
        },
    );
    match getrlimit(Resource::Nofile).current {
        Some(files) if files < FEWEST_OPEN_FILES => Err(format!(
            "this process may open only {files} files, and needs at least {FEWEST_OPEN_FILES}; \
             raise `ulimit -n`"
        )
        .into()),
        _ => Ok(()),
    }
}

fn run() -> Result<()> {
    let printed = match Command::try_parse() {
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => help.print(),
        Ok(command) => {
            claim_open_files()?;
            command
                .run()?
                .lines()
                .try_for_each(|line| writeln!(std::io::stdout(), "{line}"))
        }
    };
    match printed {
        // A broken pipe means that the reader wanted no more output, which is no failure.
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => Err(format!(
            "the command was carried out, but its output could not be written: {cause}"
        )
        .into()),
        _ => Ok(()),
    }
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            drop(writeln!(std::io::stderr(), "error: {error}"));
            ExitCode::FAILURE
        }
    }
}
