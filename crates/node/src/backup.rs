//! The backup file: a header, each record as two byte strings, an empty key, and BLAKE3 of all that.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::Path;

use paxpay_validator::{Import, Standing, Store, StoreError, Table, Visitor};

use crate::Result;

const HEADER: &[u8] = b"paxpay-backup-1\n";
const MAX_FIELD_BYTES: usize = 16 << 20;

/// Writes a snapshot of `store` to a new file, whole or not at all, and returns its number of records.
pub(crate) fn write(store: &dyn Store, path: &Path) -> Result<u64> {
    Standing::of(store)?;
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let (mut file, mut hasher, mut records) = (BufWriter::new(draft.as_file()), blake3::Hasher::new(), 0);
    let mut put = |bytes: &[u8]| hasher.write_all(bytes).and_then(|()| file.write_all(bytes));
    put(HEADER)?;
    store.for_each(&mut |(table, key), value| {
        records += 1;
        put(&paxpay_protocol::encode(&(table.join(&key), value)))
            .map_err(|cause| StoreError(cause.to_string()))
    })?;
    put(&[0; 4])?;
    file.write_all(hasher.finalize().as_bytes())?;
    file.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
    draft.persist_noclobber(path).map_err(|failure| format!("{}: {}", path.display(), failure.error))?;
    Ok(File::open(folder)?.sync_all().map(|()| records)?)
}

fn read(path: &Path, visit: Visitor) -> Result<()> {
    let damaged = || format!("{} is damaged or cut short", path.display());
    let mut file = BufReader::new(File::open(path).map_err(|cause| format!("{}: {cause}", path.display()))?);
    let mut hasher = blake3::Hasher::new();
    let mut take = |length: usize| {
        let mut bytes = vec![0; length.min(MAX_FIELD_BYTES)];
        let whole = length <= MAX_FIELD_BYTES && file.read_exact(&mut bytes).is_ok();
        hasher.update(&bytes);
        whole.then_some(bytes).ok_or_else(damaged)
    };
    if take(HEADER.len())? != HEADER {
        return Err(format!("{} is no backup, or needs a newer release of PaxPay", path.display()).into());
    }
    let mut field = || -> Result<Vec<u8>> {
        let length: u32 = paxpay_protocol::decode(&take(4)?, "length")?;
        Ok(take(length as usize)?)
    };
    while let Some(key) = Some(field()?).filter(|key| !key.is_empty()) {
        visit(Table::split(&key).map_err(|_| damaged())?, field()?)?;
    }
    let mut sum = Vec::new();
    file.take(33).read_to_end(&mut sum)?;
    Ok((sum == hasher.finalize().as_bytes()).then_some(()).ok_or_else(damaged)?)
}

/// Checks the whole file, and only then opens the empty store and fills it.
pub(crate) fn restore(path: &Path, open: impl FnOnce() -> Result<std::sync::Arc<dyn Store>>) -> Result<()> {
    read(path, &mut |_, _| Ok(()))?;
    let store = open()?;
    let mut import = Import::begin(&*store)?;
    read(path, &mut |key, value| import.push(key, value))?;
    Ok(import.finish()?)
}
