//! `paxpay prover`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Subcommand;
use paxpay_cli::helper::Worker;
use paxpay_sdk::{ErrorKind, Network, Result, Settings};
use serde_json::json;
use tokio::net::TcpListener;

use crate::output::Output;
use crate::terminal::stop_requested;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Be a helper to any wallet that can reach this port, until stopped.
    Serve {
        /// The network file.
        #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
        network: PathBuf,
        /// The address to listen on, as in 0.0.0.0:7200.
        #[arg(long, value_name = "IP:PORT")]
        listen: SocketAddr,
        /// The TLS key, which is made if the file does not exist. Wallets pin it, so keep the file.
        #[arg(long, value_name = "FILE")]
        tls_key: PathBuf,
    },
}

impl Command {
    pub(crate) async fn run(self, settings: Settings, json: bool) -> Result<Output> {
        let Self::Serve {
            network,
            listen,
            tls_key,
        } = self;
        let stop = stop_requested(false)?;
        let network = Network::open_with(network, settings).await?;
        let tls = paxpay_cli::helper::open_tls_key(&tls_key)?;
        let socket = TcpListener::bind(listen).await.map_err(|cause| {
            ErrorKind::InvalidInput.because(format!("cannot listen on {listen}: {cause}"))
        })?;
        let (pin, listen) = (tls.pin(), socket.local_addr()?);
        let endpoint = match listen.ip().is_unspecified() {
            true => format!("HOST:{}", listen.port()),
            false => listen.to_string(),
        };
        let text =
            format!("Wallets name this helper with --helper {pin}@{endpoint}\nCtrl-C stops it.");
        let shown = Output::new(json!({"pin": pin, "listen": listen}), text).shown(json);
        tokio::select! {
            never = paxpay_cli::helper::serve(socket, tls, Arc::new(Worker::new(network))) => match never {},
            () = stop => Ok(shown),
        }
    }
}
