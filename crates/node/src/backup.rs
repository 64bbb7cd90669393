//! `paxpay-validator backup` and `restore`.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;
use std::sync::Arc;

use paxpay_protocol::{CheckedNetwork, ValidatorKey};
use paxpay_validator::{
    Changes, Import, MemoryStore, OpenError, Segments, Store, StoreState, Table, Validator,
    Visitor, read_backup, write_backup,
};

use crate::config::Config;
use crate::files::write_new;
use crate::stores::{Access, DAMAGED, Location};
use crate::{Result, archive};

/// Writes a snapshot to a new file, whole or not at all. Returns the number of its records, and the
/// number of archived segments of entries that it relies on.
pub(crate) fn write(store: &Location, path: &Path) -> Result<(u64, u64)> {
    let store = store.open(Access::Snapshot)?;
    if StoreState::of(&*store)? == StoreState::Incomplete {
        return Err(StoreState::Incomplete.into());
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

/// Checks the whole file, and returns a store in memory with only the records that describe the
/// backup as a whole, such as its owner and its segments. Those are told by their short keys in
/// [`Table::Meta`], where a record about a single request has a 32-byte hash in its key.
fn outline(path: &Path) -> Result<Arc<dyn Store>> {
    let (outline, mut records) = (MemoryStore::default(), Changes::new());
    read(path, &mut |key, value| {
        if key.0 == Table::Meta && key.1.len() < 32 {
            records.insert(key, Some(value));
        }
        Ok(())
    })?;
    outline.update(&mut |_| Ok(std::mem::take(&mut records)))?;
    Ok(Arc::new(outline))
}

/// The validator that a restore is for.
struct Owner {
    network: Arc<CheckedNetwork>,
    key: ValidatorKey,
    has_peers: bool,
}

impl Owner {
    fn of(config: &Config) -> Result<Self> {
        let (network, key) = config.network_and_key()?;
        let era = network.seat_of(&key)?.and_then(|seat| network.era_of(seat));
        Ok(Self {
            has_peers: era.ok_or(OpenError::NotAMember)?.size() > 1,
            network: Arc::new(network),
            key,
        })
    }

    /// The state of a store. It is an error if the store is another validator's, or of a newer
    /// format.
    fn standing_of(&self, store: Arc<dyn Store>) -> Result<StoreState, OpenError> {
        match Validator::open(self.network.clone(), &self.key, store) {
            Ok(_) => Ok(StoreState::Signing),
            Err(OpenError::NotSigning(standing)) => Ok(standing),
            Err(error) => Err(error),
        }
    }

    /// Decides whether a restore may replace the present store, which is `None` if it is too
    /// damaged to open. That store may hold locks which the backup lacks, so replacing it is safe
    /// only if `recover` can get them back from the peers.
    fn may_replace(&self, store: Option<Arc<dyn Store>>) -> Result<()> {
        match store.map(|store| self.standing_of(store)) {
            // Nothing was ever signed from an unfinished copy.
            Some(Ok(StoreState::Incomplete)) => return Ok(()),
            // Restoring here would give the validator two stores that sign.
            Some(Ok(StoreState::Moved)) => return Err(StoreState::Moved.into()),
            Some(Err(OpenError::Store(error))) if error.summary() == DAMAGED => {}
            Some(Err(error)) => return Err(error.into()),
            Some(Ok(_)) | None => {}
        }
        if !self.has_peers {
            return Err("this validator has a store, and no peers. That store may hold locks which the \
                        backup lacks, and their coins could then be spent twice. It was left as it is"
                .into());
        }
        Ok(())
    }
}

/// Fills the store from a backup, and says what it did. Nothing is written until the file, its
/// owner and the archive have been checked, so a restore that is refused can be run again.
pub(crate) fn restore(config: &Config, path: &Path) -> Result<String> {
    let (owner, archive, outline) = (Owner::of(config)?, config.archive()?, outline(path)?);
    let refused = |cause: String| format!("{}: {cause}. Nothing was restored", path.display());
    let standing = owner.standing_of(outline.clone());
    standing.map_err(|cause| refused(cause.to_string()))?;
    archive::check_latest(&*outline, archive).map_err(|cause| refused(cause.to_string()))?;

    let (store, aside) = config
        .store()
        .open_empty(&|store| owner.may_replace(store))?;
    if let Some(place) = &aside {
        tracing::info!(place, "the store that was here has been moved aside");
    }
    let mut import = Import::begin(&*store)?;
    read(path, &mut |key, value| import.push(key, value))?;
    import.finish()?;
    let moved = aside.map(|place| format!("\nThe store that was here is kept in {place}."));
    Ok(format!(
        "Restored. Now run `paxpay-validator recover`.{}",
        moved.unwrap_or_default()
    ))
}
