//! What an app tells a wallet as it opens it.

use std::sync::Arc;
use std::time::Duration;

use paxpay_sdk as sdk;
use zeroize::Zeroizing;

use crate::records::{Crossing, Progress};

/// Hears how far a long job is.
#[uniffi::export(with_foreign)]
pub trait ProgressListener: Send + Sync {
    /// This is called from any thread. It must neither block nor throw.
    fn on_progress(&self, progress: Progress);
}

/// Where a wallet keeps its files, and how it reaches the validators and makes its proofs.
#[derive(Clone, uniffi::Record)]
pub struct Settings {
    /// The wallet's own folder, which the system must never clear.
    pub folder: String,
    /// A folder for proving keys, which are fetched again if it is cleared.
    pub cache_folder: String,
    /// A SOCKS5 proxy's `host:port`, or `none`. The wallet remembers it. Without one, the wallet needs Tor.
    #[uniffi(default = None)]
    pub proxy: Option<String>,
    /// Two to eight machines that do most of each proof's work, each as `PIN@HOST:PORT`. If all of them
    /// collude, they learn the spending key.
    #[uniffi(default = [])]
    pub helpers: Vec<String>,
    /// The most megabytes that a proof may need. The default keeps a wallet to the standard shape.
    #[uniffi(default = 450)]
    pub proof_memory_mb: u32,
    /// For how many seconds a silent validator is retried.
    #[uniffi(default = None)]
    pub timeout_seconds: Option<u32>,
    /// Hears of downloads, proofs and scans.
    #[uniffi(default = None)]
    pub progress: Option<Arc<dyn ProgressListener>>,
}

impl Settings {
    pub(crate) fn to_sdk(&self) -> sdk::Result<sdk::Settings> {
        let mut settings = sdk::Settings::default()
            .key_cache(&self.cache_folder)
            .proof_memory_mb(self.proof_memory_mb);
        for helper in &self.helpers {
            settings = settings.helper(helper.parse()?);
        }
        if let Some(proxy) = &self.proxy {
            settings = settings.proxy(proxy);
        }
        if let Some(seconds) = self.timeout_seconds {
            settings = settings.timeout(Duration::from_secs(seconds.into()));
        }
        if let Some(listener) = self.progress.clone() {
            settings = settings.on_progress(move |progress| listener.on_progress(progress.cross()));
        }
        Ok(settings)
    }
}

/// What locks a wallet's folder. It is an object and not a record, so that no log can print it.
#[derive(uniffi::Object)]
pub struct Unlock(pub(crate) sdk::Unlock);

#[uniffi::export]
impl Unlock {
    /// A passphrase that the user has typed.
    #[uniffi::constructor]
    pub fn passphrase(text: String) -> Self {
        Self(sdk::Unlock::from(&Zeroizing::new(text)))
    }

    /// A key of 32 random bytes that the app keeps under the device's keystore.
    #[uniffi::constructor]
    pub fn key(bytes: Vec<u8>) -> Result<Self, crate::PaxPayError> {
        Ok(Self(sdk::Unlock::key(&Zeroizing::new(bytes))?))
    }
}
