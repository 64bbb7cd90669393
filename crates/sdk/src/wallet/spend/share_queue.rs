//! Payments that wait for the wallet's turn, and whose callers let them share a proof.
//!
//! Whoever gets the turn pays for some of the others too. It need not tell them: each has an
//! idempotency key, and so finds in its own turn that it has been paid.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use paxpay_protocol::PlannedPayment;

/// How many of the waiting payments one transfer considers.
const MOST_CONSIDERED: usize = 64;

#[derive(Default)]
struct Queue {
    /// By the order in which they came.
    payments: BTreeMap<u64, PlannedPayment>,
    joined: u64,
}

#[derive(Default)]
pub(crate) struct Waiting(Mutex<Queue>);

/// A payment's place among those that wait. Dropping it takes the payment out.
pub(crate) struct Place<'a>(&'a Waiting, u64);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.0.lock().payments.remove(&self.1);
    }
}

impl Waiting {
    /// The payment must have a key.
    pub(crate) fn join(&self, payment: PlannedPayment) -> Place<'_> {
        let mut queue = self.0.lock();
        let number = queue.joined;
        queue.joined += 1;
        queue.payments.insert(number, payment);
        Place(self, number)
    }

    /// Those that have waited longest.
    pub(crate) fn foremost(&self) -> Vec<PlannedPayment> {
        let queue = self.0.lock();
        let foremost = queue.payments.values().take(MOST_CONSIDERED);
        foremost.cloned().collect()
    }
}
