//! `paxpay-validator backup` and `restore`.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use paxpay_validator::{Import, Standing, Visitor, read_backup, write_backup};

use crate::Result;
use crate::stores::{Access, Location};

/// Writes a snapshot to a new file, whole or not at all, and returns its number of records.
pub(crate) fn write(store: &Location, path: &Path) -> Result<u64> {
    let store = store.open(Access::Snapshot)?;
    if Standing::of(&*store)? == Standing::Incomplete {
        return Err(Standing::Incomplete.into());
    }
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let records = write_backup(&*store, &mut BufWriter::new(draft.as_file()))?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path).map_err(|failure| format!("{}: {}", path.display(), failure.error))?;
    Ok(File::open(folder)?.sync_all().map(|()| records)?)
}

fn read(path: &Path, visit: Visitor) -> Result<()> {
    let file = File::open(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    Ok(read_backup(&mut BufReader::new(file), visit)
        .map_err(|cause| format!("{}: {}", path.display(), cause.0))?)
}

/// Checks the whole file, and only then fills the empty store.
pub(crate) fn restore(store: &Location, path: &Path) -> Result<()> {
    read(path, &mut |_, _| Ok(()))?;
    let store = store.open(Access::OrCreate)?;
    let mut import = Import::begin(&*store)?;
    read(path, &mut |key, value| import.push(key, value))?;
    Ok(import.finish()?)
}
