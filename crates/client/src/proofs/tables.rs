//! Decides when a proving key gets tables, and keeps them within the settings' budget.

use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_protocol::{Circuit, Shape};
use paxpay_snark::ProvingKey;

/// Held while tables are built. Keys are shared within a process, so two networks could otherwise
/// build the same tables at once.
static BUILDING: Mutex<()> = Mutex::new(());

/// A key whose tables are freed when this is dropped.
struct WithTables(Arc<ProvingKey>);

impl Drop for WithTables {
    fn drop(&mut self) {
        self.0.keep_tables(0);
    }
}

/// Keeps tables for the key of the latest standard transfer, since that shape makes nearly every payment.
pub(super) struct TableKeeper {
    bytes: usize,
    kept: Arc<Mutex<Option<WithTables>>>,
}

impl TableKeeper {
    pub(super) fn new(bytes: usize) -> Self {
        let kept = Arc::default();
        Self { bytes, kept }
    }

    /// Notes that `key` has just been used, and starts its tables if they are due. They are built on
    /// one thread of their own, so that no proof waits for them.
    pub(super) fn note_use(&self, circuit: &str, key: Arc<ProvingKey>) {
        let is_standard = circuit == Circuit::Transfer(Shape::Standard).name();
        if self.bytes == 0 || !is_standard || key.has_tables() {
            return;
        }
        let (bytes, kept) = (self.bytes, self.kept.clone());
        let build = move || {
            if let Some(_alone) = BUILDING.try_lock().filter(|_| !key.has_tables()) {
                let mut kept = kept.lock();
                *kept = None;
                *kept = key.keep_tables(bytes).then_some(WithTables(key));
            }
        };
        if let Err(cause) = std::thread::Builder::new()
            .name("tables".into())
            .spawn(build)
        {
            tracing::warn!(%cause, "cannot start to build the prover's tables");
        }
    }
}
