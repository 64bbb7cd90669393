//! `paxpay-validator run`.

use std::convert::Infallible;
use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use paxpay_protocol::{CheckedNetwork, Era};
use paxpay_rpc::{GrpcClient, TlsKey};
use paxpay_server::{CatchUpTiming, KeepSuccessor, Listener, Peer, Server};
use paxpay_validator::{OpenError, Validator};
use rustix::process::{Resource, getrlimit};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};

use crate::config::Config;
use crate::files::{expect_creatable, write_new};
use crate::stores::Access;
use crate::{Result, archive};

const DEFAULT_MAX_CONNECTIONS: usize = 2048;
const CLOSING_PATIENCE: Duration = Duration::from_secs(15);

fn connect(
    network: &CheckedNetwork,
    seats: impl Iterator<Item = u16>,
) -> Result<Vec<Peer>, paxpay_protocol::Error> {
    let peer = |seat: u16| {
        Ok((
            seat,
            Arc::new(GrpcClient::new(network, seat.into(), None)?) as _,
        ))
    };
    seats.map(peer).collect()
}

/// The other members of the validator's own committee.
pub(crate) fn peers_of(validator: &Validator) -> Result<Vec<Peer>, paxpay_protocol::Error> {
    let others = validator
        .era()
        .seats()
        .filter(|seat| *seat != validator.index());
    connect(validator.network(), others)
}

/// Connections get half of the open files at most, so that the store always has its own.
fn connection_limit(wanted: usize) -> usize {
    getrlimit(Resource::Nofile)
        .current
        .map_or(wanted, |files| wanted.min(files as usize / 2))
}

/// The TLS key to serve with. Unless a load balancer holds the key, this refuses one that the
/// network file does not pin, since no wallet would accept it, and refuses to serve in the clear
/// off loopback.
fn checked_tls(config: &Config, validator: &Validator) -> Result<Option<TlsKey>> {
    let tls = config.tls_key()?;
    let route = validator.network().route(validator.index());
    let (endpoint, pins) = route.ok_or(OpenError::NotAMember)?;
    if config
        .advertise
        .as_ref()
        .is_some_and(|advertised| *advertised != endpoint)
    {
        tracing::warn!(
            listed = endpoint,
            "`advertise` differs from the network file, which is what wallets go by"
        );
    }
    match &tls {
        Some(key) if !config.behind_tls_proxy && !pins.contains(&key.pin()) => Err(format!(
            "the network file does not pin this TLS key, {}; add it with `paxpay network \
                 update`",
            key.pin()
        )
        .into()),
        None if !config.behind_tls_proxy
            && (!config.listen.ip().is_loopback() || !pins.is_empty()) =>
        {
            Err(
                "this validator needs TLS: set `tls`, or `behind_tls_proxy` if a load balancer \
                 holds its key"
                    .into(),
            )
        }
        _ => Ok(tls),
    }
}

/// The runtime that serves connections. It gets half as many threads as there are workers, since
/// connections take far less time than proofs, and more threads would waste time waking each other.
fn runtime_for(server: Arc<Server>, workers: usize) -> std::io::Result<Runtime> {
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(workers.div_ceil(2))
        .on_thread_park(move || server.pause_if_busy())
        .enable_all()
        .build()
}

pub(crate) fn run(config: Config) -> Result<()> {
    let (network, key) = config.network_and_key()?;
    let chain_node = config.chain_node(&network)?;
    let successor = config.successor_file();
    expect_creatable(&successor).map_err(|cause| {
        format!(
            "{} cannot be made: {cause}. A validator writes that file before it gives its seal to the \
             next committee, so the folder of its configuration must be writable, and must last",
            successor.display()
        )
    })?;
    let max_connections =
        connection_limit(config.max_connections.unwrap_or(DEFAULT_MAX_CONNECTIONS));
    if config.first_run_marker().exists() {
        // An initialised store means that another replica got here first, or that an earlier run
        // stopped before it removed the marker.
        initialise(&config).or_else(|error| match error.downcast_ref() {
            Some(OpenError::AlreadyInitialised) => Ok(()),
            _ => Err(error),
        })?;
        std::fs::remove_file(config.first_run_marker()).or_else(|error| {
            if config.first_run_marker().exists() {
                Err(error)
            } else {
                Ok(())
            }
        })?;
    }
    let store = config.store().open(Access::Existing)?;
    let mut validator = Validator::open(Arc::new(network), &key, store.clone())?;
    let archive = config.archive()?;
    archive::check_before_running(&*store, archive.clone())?;
    if let Some(archive) = archive {
        validator = validator.with_archive(archive, config.kept_entries());
    }
    let validator = Arc::new(validator);
    validator.await_peers()?;
    let tls = checked_tls(&config, &validator)?;
    let server = Server::start(
        validator.clone(),
        config.workers(),
        config.proving_keys.clone(),
    )?;
    chain_node
        .into_iter()
        .for_each(|node| server.read_chain(node));
    let runtime = runtime_for(server.clone(), config.workers())?;
    let served = runtime.block_on(serve(server, validator, tls, &config, max_connections));
    runtime.shutdown_timeout(CLOSING_PATIENCE);
    // The store must close before the process exits, and the workers hold it until their queue is
    // empty. The wait is bounded, since a worker that waits for an absent PostgreSQL standby holds
    // the store for ever. Such a worker has sent no answer for its write, so exiting loses nothing.
    let stopping = Instant::now();
    while Arc::strong_count(&store) > 1 && stopping.elapsed() < CLOSING_PATIENCE {
        std::thread::sleep(Duration::from_millis(10));
    }
    served
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    Ok(TcpListener::bind(address)
        .await
        .map_err(|cause| format!("cannot listen on {address}: {cause}"))?)
}

fn keep_successor(path: PathBuf) -> KeepSuccessor {
    Arc::new(move |text| {
        if path.exists() {
            return Ok(());
        }
        write_new(&path, |mut file| Ok(file.write_all(text.as_bytes())?))
            .map_err(|cause| cause.to_string())
    })
}

/// Follows the peers and any former committee, and starts again with the new endpoints whenever the
/// network file changes. Ends with an error if the peers show that the store has been rolled back.
async fn follow_peers(server: &Server, validator: &Validator) -> Result<()> {
    loop {
        let network = server.network();
        let replaced = async {
            while Arc::ptr_eq(network, server.network()) {
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        };
        let former = connect(
            network,
            validator.former_era().into_iter().flat_map(Era::seats),
        )?;
        let inherit = async {
            server.inherit(former, CatchUpTiming::default()).await;
            std::future::pending::<Infallible>().await
        };
        tokio::select! {
            found = server.watch_for_rollback(peers_of(validator)?, CatchUpTiming::default()) =>
                return Err(found.into()),
            never = inherit => match never {},
            followed = server.follow_peers(peers_of(validator)?, CatchUpTiming::default()) => {
                followed.unwrap_or_else(|error| tracing::warn!(
                    %error,
                    "cannot start to follow the peers"
                ));
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
            () = replaced => tracing::info!(
                version = server.network().config().version,
                "took a later network file"
            ),
        }
    }
}

async fn serve(
    server: Arc<Server>,
    validator: Arc<Validator>,
    tls: Option<TlsKey>,
    config: &Config,
    max_connections: usize,
) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // With a handler for SIGXFSZ, a write beyond the limit on file sizes fails instead of ending
    // the process.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    let listener = Listener {
        socket: bind(config.listen).await?,
        tls,
        max_connections,
    };
    if let Some(address) = config.metrics {
        tokio::spawn(server.clone().serve_metrics(bind(address).await?));
    }
    tracing::info!(
        validator = validator.index() + 1,
        network = %server.network().id(),
        listen = %config.listen,
        "serving"
    );
    let shutdown = async {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("stopping");
    };
    tokio::select! {
        served = server.clone().serve_behind(listener, config.trusted_proxies.clone(), shutdown) =>
            Ok(served?),
        followed = follow_peers(&server, &validator) => followed,
        never = server.keep_log(keep_successor(config.successor_file()), CatchUpTiming::default()) =>
            match never {},
    }
}

pub(crate) fn initialise(config: &Config) -> Result<()> {
    let (network, key) = config.network_and_key()?;
    Ok(Validator::initialise(
        &network,
        &key,
        &*config.store().open(Access::OrCreate)?,
        rand::random(),
    )?)
}
