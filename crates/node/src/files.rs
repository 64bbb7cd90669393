//! Reading small files that may hold secrets, and writing new files that only their owner can read.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use paxpay_protocol::NetworkFile;
use zeroize::Zeroizing;

use crate::Result;

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Creates a file whole or not at all, and never replaces an existing one.
pub(crate) fn write_new<T>(path: &Path, fill: impl FnOnce(&File) -> Result<T>) -> Result<T> {
    let folder = folder_of(path);
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    let outcome = fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft
        .persist_noclobber(path)
        .map_err(|failure| format!("{}: {}", path.display(), failure.error))?;
    File::open(folder)?.sync_all()?;
    Ok(outcome)
}

/// Checks that [`write_new`] could make this file, unless it exists.
pub(crate) fn expect_creatable(path: &Path) -> std::io::Result<()> {
    if !path.exists() {
        tempfile::tempfile_in(folder_of(path))?;
    }
    Ok(())
}

/// Reads a text file of up to 1 MiB. The text is wiped when dropped, since it may hold a secret.
pub(crate) fn read(path: &Path) -> Result<Zeroizing<String>> {
    let mut text = Zeroizing::new(String::with_capacity(4096));
    let file = std::fs::File::open(path);
    file.and_then(|file| {
        file.take(NetworkFile::MAX_BYTES as u64 + 1)
            .read_to_string(&mut text)
    })
    .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    if text.len() > NetworkFile::MAX_BYTES {
        return Err(format!("{} is over 1 MiB", path.display()).into());
    }
    Ok(text)
}
