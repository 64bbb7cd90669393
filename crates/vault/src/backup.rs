//! Copying a vault that may be in use. The copy stays encrypted, so this needs no key.

use std::path::Path;

use paxpay_client::{Result, file_error, folder_of, private_draft, sync_folder};
use rusqlite::backup::{Backup, StepResult};

use crate::database::{connect, locked, storage};

/// The copy's next record gets a place this much further on. A place that the original has given out since
/// is then no record's in the copy, and so a cursor from that time cannot skip anything.
const SKIPPED_PLACES: i64 = 1 << 32;

/// Writes one consistent state of the vault at `original` to the new file `copy`, whole or not at all.
pub fn back_up(original: &Path, copy: &Path) -> Result<()> {
    let draft = private_draft(folder_of(copy)).map_err(file_error(copy))?;
    let (source, mut target) = (connect(original)?, connect(draft.path())?);
    // All pages are copied in one step, since a write between two steps would start the copy again.
    let step = Backup::new(&source, &mut target).and_then(|backup| backup.step(-1));
    if step.map_err(storage)? != StepResult::Done {
        return Err(locked());
    }
    let skip = "UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'records'";
    target.execute(skip, [SKIPPED_PLACES]).map_err(storage)?;
    drop(target);
    draft
        .persist_noclobber(copy)
        .map_err(|failure| file_error(copy)(failure.error))?;
    sync_folder(folder_of(copy)).map_err(file_error(copy))
}
