//! The store's folder, held by one process at a time.

use std::fs::{File, TryLockError};
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::{fs, io};

use paxpay_validator::StoreError;

use super::counter;
use super::errors::{file_error, in_use};

/// The files that belong to the store. An operator may keep others in the same folder.
pub(super) fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_ours = |name: &str| {
        let is_numbered = name
            .split_once('.')
            .is_some_and(|(number, _)| number.parse::<u64>().is_ok());
        let prefixes = [
            "CURRENT",
            "IDENTITY",
            "LOCK",
            "LOG",
            "MANIFEST-",
            "OPTIONS-",
            counter::FILE_NAME,
        ];
        is_numbered || prefixes.iter().any(|prefix| name.starts_with(prefix))
    };
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(is_ours) {
            files.push(entry.path());
        }
    }
    Ok(files)
}

/// How many bytes the store's files take.
pub(super) fn bytes_in(folder: &Path) -> Result<u64, StoreError> {
    let files = files_in(folder).map_err(file_error)?;
    // A compaction may delete a file after it was listed.
    let found = files.iter().filter_map(|file| file.metadata().ok());
    Ok(found.map(|file| file.len()).sum())
}

pub(super) fn holds_a_store(folder: &Path) -> bool {
    ["CURRENT", counter::FILE_NAME]
        .iter()
        .any(|name| folder.join(name).exists())
}

/// The store's folder, locked against other processes until this is dropped.
pub(super) struct HeldFolder {
    pub(super) path: PathBuf,
    lock: File,
    /// The user and the group that the validator runs as, going by whose folder this is.
    owner: (u32, u32),
}

impl HeldFolder {
    pub(super) fn take(path: &Path) -> Result<Self, StoreError> {
        let path = std::path::absolute(path).map_err(file_error)?;
        let nearest = path.ancestors().find_map(|folder| folder.metadata().ok());
        let owner = nearest.map_or((0, 0), |folder| (folder.uid(), folder.gid()));
        let lock = fs::create_dir_all(&path)
            .and_then(|()| File::open(&path))
            .map_err(file_error)?;
        match lock.try_lock() {
            Ok(()) => {
                let held = Self { path, lock, owner };
                // The files are handed back now as well as on drop, so that the folder has the
                // right owner even if this process is killed.
                held.hand_back().map_err(file_error).map(|()| held)
            }
            Err(TryLockError::WouldBlock) => Err(in_use()),
            Err(TryLockError::Error(cause)) => Err(file_error(cause)),
        }
    }

    /// Moves the store's files into a new folder inside this one, and returns the new folder.
    pub(super) fn set_aside(&self, prefix: &str) -> io::Result<PathBuf> {
        let aside = tempfile::Builder::new()
            .prefix(prefix)
            .tempdir_in(&self.path)?
            .keep();
        // The counter's file is made if need be, and moved last. While it is here, even empty, the
        // files that an interruption leaves behind cannot pass for a whole store.
        File::options()
            .create(true)
            .append(true)
            .open(self.path.join(counter::FILE_NAME))?;
        self.lock.sync_all()?;
        let mut files = files_in(&self.path)?;
        files.sort_by_key(|file| file.ends_with(counter::FILE_NAME));
        for file in files {
            fs::rename(&file, aside.join(file.file_name().unwrap_or_default()))?;
        }
        self.lock.sync_all().map(|()| aside)
    }

    /// When run as root, gives the store's files to the folder's owner. The service runs as that
    /// user, and could not use files that root has made.
    fn hand_back(&self) -> io::Result<()> {
        let (user, group) = self.owner;
        if user == 0 || !rustix::process::geteuid().is_root() {
            return Ok(());
        }
        for path in files_in(&self.path)?.iter().chain([&self.path]) {
            lchown(path, Some(user), Some(group))?;
        }
        Ok(())
    }
}

impl Drop for HeldFolder {
    fn drop(&mut self) {
        if let Err(error) = self.hand_back() {
            tracing::error!(
                %error,
                "cannot give the store's files back to the owner of their folder"
            );
        }
        // Closing alone would leave the folder locked while a forked child has the descriptor.
        drop(self.lock.unlock());
    }
}
