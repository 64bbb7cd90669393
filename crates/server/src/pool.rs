//! A limited resource, such as connections or bytes, shared out so that no source can take all of
//! it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use paxpay_rpc::CallError;

use crate::source::Source;

struct Holdings {
    capacity: usize,
    free: usize,
    by_source: HashMap<Source, usize>,
}

impl Holdings {
    /// Whether `source` may take `amount` more. The last eighth of the capacity is kept for the
    /// trusted source, and for sources that hold less than a 128th. So a flood from one source
    /// leaves room for the others.
    fn has_room(&self, source: Source, amount: usize) -> bool {
        let (reserve, little) = (self.capacity / 8, (self.capacity / 128).max(2));
        let held = self.by_source.get(&source).copied().unwrap_or(0);
        let may_use_reserve = source == Source::TRUSTED || held < little;
        amount.saturating_add(if may_use_reserve { 0 } else { reserve }) <= self.free
    }
}

#[derive(Clone)]
pub(crate) struct Pool(Arc<Mutex<Holdings>>);

/// Room that has been taken. It is given back when this is dropped.
pub(crate) struct Allotment {
    pool: Pool,
    source: Source,
    amount: usize,
}

impl Pool {
    pub(crate) fn new(capacity: usize) -> Self {
        Self(Arc::new(Mutex::new(Holdings {
            capacity,
            free: capacity,
            by_source: HashMap::new(),
        })))
    }

    pub(crate) fn has_room_for(&self, source: Source) -> bool {
        self.0.lock().has_room(source, 1)
    }

    pub(crate) fn take(&self, source: Source, amount: usize) -> Result<Allotment, CallError> {
        let mut share = Allotment {
            pool: self.clone(),
            source,
            amount: 0,
        };
        share.grow(amount).map(|()| share)
    }
}

impl Allotment {
    pub(crate) fn amount(&self) -> usize {
        self.amount
    }

    pub(crate) fn grow(&mut self, amount: usize) -> Result<(), CallError> {
        if amount == 0 {
            return Ok(());
        }
        let mut holdings = self.pool.0.lock();
        if !holdings.has_room(self.source, amount) {
            return Err(CallError::Overloaded);
        }
        holdings.free -= amount;
        *holdings.by_source.entry(self.source).or_default() += amount;
        self.amount += amount;
        Ok(())
    }
}

impl Drop for Allotment {
    fn drop(&mut self) {
        let mut holdings = self.pool.0.lock();
        holdings.free += self.amount;
        if let Some(held) = holdings.by_source.get_mut(&self.source) {
            *held -= self.amount;
            if *held == 0 {
                holdings.by_source.remove(&self.source);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::source;

    #[test]
    fn v15_a_flood_leaves_room_for_others_and_no_address_outlives_its_share() {
        let pool = Pool::new(1024);
        let flood =
            |address| std::iter::from_fn(|| pool.take(source(address), 1).ok()).collect::<Vec<_>>();
        let floods = ["192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"].map(flood);
        assert_eq!(floods.each_ref().map(Vec::len), [896, 8, 8, 8]);
        assert!(
            pool.take(source("192.0.2.5"), 8).is_ok() && pool.take(Source::TRUSTED, 105).is_err()
        );
        drop(floods);
        let holdings = pool.0.lock();
        assert_eq!((holdings.free, holdings.by_source.len()), (1024, 0));
    }
}
