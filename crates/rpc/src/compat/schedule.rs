//! Lets a simulation fix the order of events on its thread: when background work ends, and the
//! jitter of retries. Secrets never come from here.
//!
//! This reaches servers made by `Server::start` and networks with a custom transport. The `paxpay`
//! and `paxpay-validator` programs use neither.

use std::cell::RefCell;

use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::scheduler::Scheduler;

/// The scheduler that obeys [`make_repeatable`].
#[doc(hidden)]
pub const AMBIENT_SCHEDULER: Scheduler = Scheduler {
    run: |job| Box::pin(async { drop(offload(job).await) }),
    jitter,
};

thread_local! {
    static SEEDED: RefCell<Option<StdRng>> = const { RefCell::new(None) };
}

/// From now on, this thread does background work on the spot, and draws jitter from `seed`.
pub fn make_repeatable(seed: u64) {
    SEEDED.set(Some(StdRng::seed_from_u64(seed)));
}

/// Whether [`make_repeatable`] was called on this thread.
pub fn is_repeatable() -> bool {
    SEEDED.with_borrow(Option::is_some)
}

/// A number from 0 to 1.
pub fn jitter() -> f64 {
    SEEDED.with_borrow_mut(|seeded| seeded.as_mut().map_or_else(rand::random, Rng::r#gen))
}

/// Runs CPU-bound or blocking work off the async threads.
pub async fn offload<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, tokio::task::JoinError> {
    if !is_repeatable() {
        return tokio::task::spawn_blocking(work).await;
    }
    let outcome = work();
    // A caller can be dropped after its work has taken effect, as it can with threads.
    tokio::task::yield_now().await;
    Ok(outcome)
}
