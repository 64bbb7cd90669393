//! Checks the store about once a second, so that nobody who asks after its health has to wait for
//! it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use paxpay_rpc::Scheduler;
use paxpay_validator::Validator;
use tokio::time::Instant;

const INTERVAL: Duration = Duration::from_secs(1);
/// A check that takes longer than this shows that the store hangs.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
enum Check {
    Due,
    Started(Instant),
    Ended(Instant),
}

#[derive(Clone)]
pub(crate) struct StoreWatch {
    validator: Arc<Validator>,
    check: Arc<Mutex<Check>>,
    scheduler: Scheduler,
}

impl StoreWatch {
    pub(crate) fn new(validator: Arc<Validator>, scheduler: Scheduler) -> Self {
        Self {
            scheduler,
            validator,
            check: Arc::new(Mutex::new(Check::Due)),
        }
    }

    /// Why the store is not fit to sign from, in words that are safe to tell any caller. If a check
    /// is due, this starts one in the background.
    pub(crate) fn trouble(&self) -> Option<String> {
        let mut check = self.check.lock();
        let hangs = match *check {
            Check::Started(at) => at.elapsed() > PATIENCE,
            Check::Ended(at) if at.elapsed() < INTERVAL => false,
            Check::Due | Check::Ended(_) => {
                *check = Check::Started(Instant::now());
                tokio::spawn(self.clone().run_check());
                false
            }
        };
        let failure = self
            .validator
            .store_health()
            .trouble
            .map(|error| error.summary().to_owned());
        failure.or(hangs.then(|| "it does not answer, or waits for its standby".into()))
    }

    async fn run_check(self) {
        let validator = self.validator.clone();
        _ = self.scheduler.offload(move || check(&validator)).await;
        *self.check.lock() = Check::Ended(Instant::now());
    }
}

fn check(validator: &Validator) {
    let before = validator.store_health().trouble;
    match validator.check_store() {
        Err(error) if before.as_ref() == Some(&error) => {}
        Err(error) => tracing::error!(%error),
        Ok(()) => {
            if before.is_some() {
                tracing::info!("the store works again");
            }
            // Another replica may have stored a later network file.
            if let Err(error) = validator.reload_network() {
                tracing::error!(%error);
            }
        }
    }
}
