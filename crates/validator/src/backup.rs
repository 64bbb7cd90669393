//! The backup format: a header, each record as two byte strings, an empty key, and BLAKE3 of all
//! that.

use std::io::{Read, Write};

use paxpay_protocol::{decode, encode};

use crate::{Store, StoreError, Table, Visitor};

const HEADER: &[u8] = b"paxpay-backup-1\n";
const MAX_FIELD_BYTES: usize = 16 << 20;

/// Writes a snapshot of `store`, and returns its number of records.
pub fn write_backup(store: &dyn Store, file: &mut dyn Write) -> Result<u64, StoreError> {
    let failed = |cause| StoreError(format!("the backup cannot be written: {cause}"));
    let (mut hasher, mut records) = (blake3::Hasher::new(), 0);
    let mut put = |bytes: &[u8]| {
        hasher
            .write_all(bytes)
            .and_then(|()| file.write_all(bytes))
            .map_err(failed)
    };
    put(HEADER)?;
    store.for_each(&mut |(table, key), value| {
        records += 1;
        put(&encode(&(table.join(&key), value)))
    })?;
    put(&[0; 4])?;
    file.write_all(hasher.finalize().as_bytes())
        .and_then(|()| file.flush())
        .map_err(failed)?;
    Ok(records)
}

/// Shows each record of a backup. They are known to be whole only once this has returned `Ok`.
pub fn read_backup(file: &mut dyn Read, visit: Visitor) -> Result<(), StoreError> {
    let damaged = || StoreError("the backup is damaged or cut short".into());
    let mut hasher = blake3::Hasher::new();
    let mut take = |length: usize| {
        let mut bytes = vec![0; length.min(MAX_FIELD_BYTES)];
        let whole = length <= MAX_FIELD_BYTES && file.read_exact(&mut bytes).is_ok();
        hasher.update(&bytes);
        whole.then_some(bytes).ok_or_else(damaged)
    };
    if take(HEADER.len())? != HEADER {
        return Err(StoreError(
            "the file is no backup, or needs a newer release of PaxPay".into(),
        ));
    }
    let mut field = || {
        let length: u32 = decode(&take(4)?, "length").map_err(|_| damaged())?;
        take(length as usize)
    };
    while let Some(key) = Some(field()?).filter(|key| !key.is_empty()) {
        visit(Table::split(&key).map_err(|_| damaged())?, field()?)?;
    }
    let mut sum = Vec::new();
    let whole = file.take(33).read_to_end(&mut sum).is_ok() && sum == hasher.finalize().as_bytes();
    whole.then_some(()).ok_or_else(damaged)
}
