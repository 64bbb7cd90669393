//! Files that are replaced whole, private folders, and locks.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod private;

use std::fs::File;
use std::io;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use fs4::{FileExt, TryLockError};
use tempfile::NamedTempFile;
use tokio::time::Instant;

use crate::{Error, ErrorKind, Result};

/// The `tracing` target of the warnings that say what a call is waiting for. They are meant for the
/// user.
pub const WAITING: &str = "paxpay::waiting";
const FIRST_NOTICE: Duration = Duration::from_secs(1);
const LATER_NOTICES: Duration = Duration::from_secs(30);

/// Turns a failure to use `path` into an error that names it.
pub fn file_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let kind = match cause.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::AlreadyExists => ErrorKind::AlreadyExists,
            _ => ErrorKind::Storage,
        };
        kind.because(format!("{}: {cause}", path.display()))
    }
}

/// Creates the folder, and any above it, so that only their owner can enter them.
pub fn create_private_folder(path: &Path) -> Result<()> {
    private::create_folders(path).map_err(file_error(path))
}

/// A new file in `folder` that only its owner can read. It is deleted unless it is persisted.
pub fn private_draft(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().make_in(folder, private::create_file)
}

/// The folder that holds `path`, even if that is a bare file name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Makes a rename or a new name in `folder` survive a power cut.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()
    } else {
        Ok(())
    }
}

/// Replaces the file at `path`, whole or not at all, by one that only its owner can read.
pub fn write_private(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path.as_ref(), contents.as_ref(), private_draft)
}

/// Like [`write_private`], for a file that others may read. Its folder is made if need be.
pub fn write_public(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    std::fs::create_dir_all(folder_of(path)).map_err(file_error(path))?;
    let draft =
        |folder: &Path| tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
    replace(path, contents.as_ref(), draft)
}

fn replace(
    path: &Path,
    contents: &[u8],
    draft: fn(&Path) -> io::Result<NamedTempFile>,
) -> Result<()> {
    let write = || {
        let mut file = draft(folder_of(path))?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        sync_folder(folder_of(path))
    };
    write().map_err(file_error(path))
}

/// A lock on a file, held until this is dropped or its process dies.
pub struct FileLock(File);

impl Drop for FileLock {
    /// Unlocks explicitly, since closing alone would leave the file locked while a forked child has
    /// the descriptor.
    fn drop(&mut self) {
        let _ = FileExt::unlock(&self.0);
    }
}

impl FileLock {
    /// Takes the lock on the file at `path`, which is created if need be. Returns `None` if the
    /// lock is held already.
    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        let opened = match private::create_file(path) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                File::options().read(true).write(true).open(path)
            }
            created => created,
        };
        let file = opened.map_err(file_error(path))?;
        match FileExt::try_lock(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(file_error(path)(cause)),
        }
    }
}

/// Waits for the lock for as long as it takes, since its holder may be in the middle of a long
/// payout. After a second it logs a warning under [`WAITING`]. `doing` says there what the holder
/// is busy with, such as "is fetching the same proving key".
pub async fn lock_file(path: &Path, doing: &str) -> Result<FileLock> {
    let mut next_notice = Instant::now() + FIRST_NOTICE;
    loop {
        if let Some(mut lock) = FileLock::try_take(path)? {
            // The process id is written only to tell waiters who holds the lock, so a full disk
            // must not fail the lock.
            drop(
                lock.0
                    .set_len(0)
                    .and_then(|()| write!(lock.0, "{}", std::process::id())),
            );
            return Ok(lock);
        }
        if Instant::now() >= next_notice {
            let holder =
                holder_of(path).map_or("another process".into(), |id| format!("process {id}"));
            tracing::warn!(
                target: WAITING,
                "waiting for {holder}, which {doing} and holds the lock {path:?}"
            );
            next_notice = Instant::now() + LATER_NOTICES;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

fn holder_of(lock: &Path) -> Option<u32> {
    io::read_to_string(File::open(lock).ok()?.take(16))
        .ok()?
        .parse()
        .ok()
}
