//! What a helper does with a share.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use paxpay_client::{ErrorKind, Network, Result};
use paxpay_protocol::Bytes;
use paxpay_snark::shared::{Share, sum_share};

/// The least time between two fetches of the network file. Without it, anyone could make a helper
/// call all the validators, over and over.
const PAUSE_BETWEEN_UPDATES: Duration = Duration::from_secs(60);

/// A helper's part of a proof: it turns a share of a wallet's secrets into sums over the points of
/// a proving key.
#[async_trait]
pub trait Work: Send + Sync {
    /// Computes the encoded sums for `share`, over the proving key with this hash.
    async fn sum(&self, key_hash: Bytes<32>, share: Share) -> Result<Vec<u8>>;
}

/// The implementation of [`Work`] that uses one network's proving keys.
pub struct Worker {
    network: Network,
    next_update: Mutex<Instant>,
}

impl Worker {
    /// Makes a worker for `network`. Each key is loaded when a share first needs it.
    pub fn new(network: Network) -> Self {
        Self {
            network,
            next_update: Mutex::new(Instant::now()),
        }
    }

    fn may_update(&self) -> bool {
        let (mut next_update, now) = (self.next_update.lock(), Instant::now());
        let is_due = now >= *next_update;
        if is_due {
            *next_update = now + PAUSE_BETWEEN_UPDATES;
        }
        is_due
    }
}

#[async_trait]
impl Work for Worker {
    async fn sum(&self, key_hash: Bytes<32>, share: Share) -> Result<Vec<u8>> {
        let find = || {
            self.network
                .file()
                .config()
                .circuits
                .iter()
                .find(|keys| keys.proving_key_hash == key_hash)
        };
        // The network may have gained keys since this helper started.
        if find().is_none() && self.may_update() {
            self.network.fetch_update().await?;
        }
        let keys = find().ok_or_else(|| {
            ErrorKind::NotFound.because("this helper's network has no such proving key")
        })?;
        let key = self.network.prover().key(keys).await?;
        let sum = move || {
            sum_share(&key, &share)
                .map_err(|cause| ErrorKind::InvalidInput.because(cause.to_string()))
        };
        self.network.settings().offload(sum).await
    }
}
