//! `paxpay-validator backup` and `restore`.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;
use std::sync::Arc;

use paxpay_validator::{Import, Segments, Standing, Store, Visitor, read_backup, write_backup};

use crate::Result;
use crate::files::write_new;
use crate::stores::{Access, Location};

/// Writes a snapshot to a new file, whole or not at all, and returns its number of records, and of the
/// segments that it has in the archive.
pub(crate) fn write(store: &Location, path: &Path) -> Result<(u64, u64)> {
    let store = store.open(Access::Snapshot)?;
    if Standing::of(&*store)? == Standing::Incomplete {
        return Err(Standing::Incomplete.into());
    }
    write_new(path, |file| {
        Ok((
            write_backup(&*store, &mut BufWriter::new(file))?,
            Segments::count_in(&*store)?,
        ))
    })
}

fn read(path: &Path, visit: Visitor) -> Result<()> {
    let file = File::open(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    Ok(read_backup(&mut BufReader::new(file), visit)
        .map_err(|cause| format!("{}: {}", path.display(), cause.0))?)
}

/// Checks the whole file, and only then fills the empty store.
pub(crate) fn restore(store: &Location, path: &Path) -> Result<Arc<dyn Store>> {
    read(path, &mut |_, _| Ok(()))?;
    let store = store.open(Access::OrCreate)?;
    let mut import = Import::begin(&*store)?;
    read(path, &mut |key, value| import.push(key, value))?;
    import.finish()?;
    Ok(store)
}
