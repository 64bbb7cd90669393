//! Runs calls on the library's own threads, so that none holds up the app's, and stops them when the
//! app no longer waits.

use std::io;
use std::sync::{Arc, LazyLock};

use paxpay_sdk::{Error, ErrorKind};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::error::{PaxPayError, Result};

static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(Runtime::new);

/// Stops the calls that it is given to. Kotlin needs none, since cancelling a coroutine stops its call.
/// Swift does, since UniFFI does not pass on the cancellation of a task.
#[derive(Default, uniffi::Object)]
pub struct Cancellation(CancellationToken);

#[uniffi::export]
impl Cancellation {
    /// A cancellation that has not been used.
    #[uniffi::constructor]
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes each call that has this cancellation fail with `Cancelled`, now or when it is made.
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

/// The last argument of a call that may wait.
pub(crate) type Cancel = Option<Arc<Cancellation>>;

fn internal(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Internal.because(cause.to_string())
}

/// Runs `work` until it ends, `cancel` is used, or this future is dropped. The SDK's calls may be
/// dropped at any point without loss.
pub(crate) async fn run<T: Send + 'static>(
    cancel: Cancel,
    work: impl Future<Output = paxpay_sdk::Result<T>> + Send + 'static,
) -> Result<T> {
    let token = cancel.map(|cancel| cancel.0.clone()).unwrap_or_default();
    if token.is_cancelled() {
        return Err(PaxPayError::Cancelled);
    }
    let task = AbortOnDropHandle::new(RUNTIME.as_ref().map_err(internal)?.spawn(work));
    let ended = token
        .run_until_cancelled(task)
        .await
        .ok_or(PaxPayError::Cancelled)?;
    Ok(ended.map_err(internal)??)
}

/// Like [`run`], for work that only reads the wallet's file.
pub(crate) async fn read<T: Send + 'static>(
    work: impl FnOnce() -> paxpay_sdk::Result<T> + Send + 'static,
) -> Result<T> {
    run(None, async {
        tokio::task::spawn_blocking(work).await.map_err(internal)?
    })
    .await
}
