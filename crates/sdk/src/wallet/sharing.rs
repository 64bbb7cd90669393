//! Payments that wait for the wallet's turn, and whose callers let them share a proof.
//!
//! Whoever gets the turn pays for some of the others too. It need not tell them: each has an
//! idempotency key, and so finds in its own turn that it has been paid.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use paxpay_protocol::live::{PlannedPayment, Shape};

use super::planner::{Planner, earlier_payment};

/// A wide proof costs about three standard ones, so fewer payments are quicker apart.
const FEWEST_TO_SHARE: usize = 3;
/// How many of the waiting payments one transfer considers.
const MOST_CONSIDERED: usize = 64;

#[derive(Default)]
struct Queue {
    /// By the order in which they came.
    payments: BTreeMap<u64, PlannedPayment>,
    joined: u64,
}

#[derive(Default)]
pub(super) struct Waiting(Mutex<Queue>);

/// A payment's place among those that wait. Dropping it takes the payment out.
pub(super) struct Place<'a>(&'a Waiting, u64);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.0.lock().payments.remove(&self.1);
    }
}

impl Waiting {
    /// The payment must have a key.
    pub(super) fn join(&self, payment: PlannedPayment) -> Place<'_> {
        let mut queue = self.0.lock();
        let number = queue.joined;
        queue.joined += 1;
        queue.payments.insert(number, payment);
        Place(self, number)
    }

    /// Those that have waited longest.
    pub(super) fn foremost(&self) -> Vec<PlannedPayment> {
        let queue = self.0.lock();
        let foremost = queue.payments.values().take(MOST_CONSIDERED);
        foremost.cloned().collect()
    }
}

/// `own`, and those of `waiting` that can go into one transfer with it, if they are enough. Any
/// that cannot be paid is left to meet its error in its own turn.
pub(super) fn group(
    planner: &Planner,
    own: PlannedPayment,
    waiting: Vec<PlannedPayment>,
) -> Option<Vec<PlannedPayment>> {
    let admit = |group: &mut Vec<PlannedPayment>, payment: PlannedPayment| {
        let is_new = group.iter().all(|other| other.key != payment.key)
            && matches!(earlier_payment(planner.books, &payment), Ok(None));
        group.push(payment);
        if !is_new || planner.route(group).is_err() {
            group.pop();
        }
    };
    let mut group = Vec::new();
    admit(&mut group, own);
    for payment in waiting {
        if (1..Shape::Wide.recipients()).contains(&group.len()) {
            admit(&mut group, payment);
        }
    }
    (group.len() >= FEWEST_TO_SHARE).then_some(group)
}
