//! The store of an in-process validator, which can fail, be copied and be lost.

use std::sync::atomic::{AtomicBool, Ordering};

use paxpay_validator::{Changes, MemoryStore, Reader, Store, StoreError, Table, Visitor};

/// A [`Member`](crate::Member)'s store. The default one is empty.
#[derive(Default)]
pub struct Disk {
    records: MemoryStore,
    failing: AtomicBool,
}

impl Disk {
    pub(crate) fn fail_writes(&self, failing: bool) {
        self.failing.store(failing, Ordering::Relaxed);
    }

    pub(crate) fn copy(&self) -> Result<Self, StoreError> {
        let (copy, mut records) = (Self::default(), Changes::new());
        self.for_each(&mut |key, value| {
            records.insert(key, Some(value));
            Ok(())
        })?;
        copy.update(&mut |_| Ok(std::mem::take(&mut records)))?;
        Ok(copy)
    }
}

impl Reader for Disk {
    fn get(&self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, StoreError> {
        self.records.get(table, key)
    }
}

impl Store for Disk {
    fn for_each(&self, visit: Visitor) -> Result<(), StoreError> {
        self.records.for_each(visit)
    }

    fn update(
        &self,
        decide: &mut dyn FnMut(&dyn Reader) -> Result<Changes, StoreError>,
    ) -> Result<(), StoreError> {
        let failing = self.failing.load(Ordering::Relaxed);
        self.records.update(&mut |reader| {
            let changes = decide(reader)?;
            (!failing)
                .then_some(changes)
                .ok_or_else(|| StoreError("the disk is full".into()))
        })
    }
}
