//! New files, which only their owner can read.

use std::fs::File;
use std::path::Path;

use crate::Result;

/// Makes the file whole or not at all, and never over another.
pub(crate) fn write_new<T>(path: &Path, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let outcome = fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft
        .persist_noclobber(path)
        .map_err(|failure| format!("{}: {}", path.display(), failure.error))?;
    File::open(folder)?.sync_all()?;
    Ok(outcome)
}
