//! Lets a simulation fix the order of events on its thread: when background work ends, and the
//! jitter of retries. Secrets never come from here.

use std::cell::RefCell;

use paxpay_rpc::Scheduler;
use rand::Rng;
use rand::rngs::StdRng;

thread_local! {
    static SEEDED: RefCell<Option<StdRng>> = const { RefCell::new(None) };
}

const REPEATABLE: Scheduler = Scheduler {
    run: |work| {
        Box::pin(async {
            work();
            // A caller can be dropped after its work has taken effect, as it can with threads.
            tokio::task::yield_now().await;
        })
    },
    jitter: || SEEDED.with_borrow_mut(|seeded| seeded.as_mut().map_or(0.5, Rng::r#gen)),
};

/// From now on, this thread does background work on the spot, and draws jitter from `seed`.
pub fn make_repeatable(seed: u64) {
    SEEDED.set(Some(rand::SeedableRng::seed_from_u64(seed)));
}

/// The simulation's scheduler, if `make_repeatable` was called on this thread.
pub(crate) fn repeatable() -> Option<Scheduler> {
    SEEDED.with_borrow(|seeded| seeded.as_ref().map(|_| REPEATABLE))
}

/// The scheduler for the wallets and validators that this thread starts.
pub(crate) fn current() -> Scheduler {
    repeatable().unwrap_or(Scheduler::THREADS)
}
