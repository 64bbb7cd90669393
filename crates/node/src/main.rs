//! `paxpay-validator`: one member of a PaxPay committee.

mod config;
mod rocks;

use std::error::Error;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Parser;
use paxpay_rpc::{GrpcClient, ValidatorApi};
use paxpay_server::{CatchUpTiming, Server};
use paxpay_validator::{OpenError, Validator};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use config::Config;
use rocks::RocksStore;

/// How long calls under way may take to finish after SIGTERM.
const DRAIN: Duration = Duration::from_secs(5);

/// Runs one validator of a PaxPay network.
#[derive(Parser)]
#[command(name = "paxpay-validator", version)]
enum Command {
    /// Serve until SIGTERM or Ctrl-C.
    Run {
        /// The path of validator.toml.
        #[arg(long)]
        config: PathBuf,
    },
    /// Create an empty store. A validator that has signed before, and starts empty, counts as faulty.
    Init {
        /// The path of validator.toml.
        #[arg(long)]
        config: PathBuf,
    },
}

fn initialise(config: &Config) -> Result<(), Box<dyn Error>> {
    let (network, key) = config.network_and_key()?;
    Ok(Validator::initialise(&network, &key, &RocksStore::open(&config.store, true)?, rand::random())?)
}

fn open_store(config: &Config) -> Result<RocksStore, Box<dyn Error>> {
    let marker = config.first_run_marker();
    if marker.exists() {
        // Already initialised means that an earlier first run stopped just before this.
        initialise(config).or_else(|error| match error.downcast_ref() {
            Some(OpenError::AlreadyInitialised) => Ok(()),
            _ => Err(error),
        })?;
        std::fs::remove_file(marker)?;
    }
    if !RocksStore::exists(&config.store) {
        let advice = "Without its locks this validator could sign a spent coin. If it has never signed, run `paxpay-validator init`";
        return Err(format!("there is no store at {}. {advice}", config.store.display()).into());
    }
    Ok(RocksStore::open(&config.store, false)?)
}

fn run(config: Config) -> Result<(), Box<dyn Error>> {
    let (network, key) = config.network_and_key()?;
    let store = Arc::new(open_store(&config)?);
    let validator = Validator::open(Arc::new(network), &key, store.clone())?;
    let served = tokio::runtime::Runtime::new()?.block_on(serve(validator, config));
    // RocksDB must close before the process exits, and the workers hold it until their queue is empty.
    while Arc::strong_count(&store) > 1 {
        std::thread::sleep(Duration::from_millis(10));
    }
    served
}

async fn serve(validator: Validator, config: Config) -> Result<(), Box<dyn Error>> {
    let (network, index) = (validator.network().clone(), validator.index());
    let mut peers = Vec::new();
    for (peer, endpoint) in (0..).zip(&network.config().endpoints).filter(|(peer, _)| *peer != index) {
        peers.push((peer, Arc::new(GrpcClient::new(endpoint, network.id(), None)?) as Arc<dyn ValidatorApi>));
    }
    let workers =
        config.workers.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    let server = Server::start(validator, workers, config.proving_keys)?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let listener = tokio::net::TcpListener::bind(config.listen).await;
    let listener = listener.map_err(|cause| format!("cannot listen on {}: {cause}", config.listen))?;
    tracing::info!(validator = index + 1, network = %network.id(), listen = %config.listen, "serving");

    let (stop, stopping) = tokio::sync::oneshot::channel();
    let drain = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("stopping");
        let _ = stop.send(());
        tokio::time::sleep(DRAIN).await;
    };
    tokio::select! {
        served = server.clone().serve(listener, async { stopping.await.unwrap_or(()) }) => served?,
        followed = server.catch_up(peers, CatchUpTiming::default()) => followed?,
        () = drain => {}
    }
    Ok(())
}

fn main() -> ExitCode {
    let filter = EnvFilter::try_from_env("PAXPAY_LOG").unwrap_or_else(|_| "info".into());
    let colour = std::io::stderr().is_terminal();
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).with_ansi(colour).init();
    let outcome = || match Command::parse() {
        Command::Run { config } => run(Config::load(&config)?),
        Command::Init { config } => initialise(&Config::load(&config)?),
    };
    outcome().map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
