//! Keeps the finished pieces of a long step in a party's private folder, so that a rerun can
//! resume.
//!
//! A contribution's secrets never leave memory, so an interrupted contribution starts anew, and
//! keeps no pieces.

use std::fs;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use paxpay_client::{
    ErrorKind, FileLock, Result, Settings, Stage, create_private_folder, file_error, write_private,
};
use paxpay_protocol::{Id, digest};
use paxpay_snark::ceremony::Workspace;

/// A file that is never written here. If a work folder has one, it holds the secrets of an
/// interrupted contribution, so it is overwritten before the folder is removed.
const SEED_FILE: &str = "seed";

/// A party's work folder, locked so that only one step runs in it at a time.
pub(super) struct Work {
    folder: PathBuf,
    /// The job that the saved pieces belong to, or `None` if no pieces are saved.
    job: Option<Id>,
    _alone: FileLock,
}

fn erase(folder: &Path) -> Result<()> {
    let overwrite = || {
        let mut file = File::options().write(true).open(folder.join(SEED_FILE))?;
        file.write_all(&[0; 512]).and_then(|()| file.sync_all())
    };
    if folder.join(SEED_FILE).exists() {
        overwrite().map_err(file_error(folder))?;
    }
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(file_error(folder))
    } else {
        Ok(())
    }
}

impl Work {
    /// Opens the work folder for a `job` that involves no secret, keeping any pieces that are
    /// there. Without a job, the folder is erased and nothing is saved.
    pub(super) fn open(home: &Path, job: Option<Id>) -> Result<Self> {
        let busy = || {
            ErrorKind::Storage.because(format!(
                "another step of the ceremony is running in {}",
                home.display()
            ))
        };
        let folder = home.join("work");
        let lock = FileLock::try_take(&home.join("work.lock"))?.ok_or_else(busy)?;
        if job.is_none() || folder.join(SEED_FILE).exists() {
            erase(&folder)?;
        }
        if job.is_some() {
            create_private_folder(&folder)?;
        }
        Ok(Self {
            folder,
            job,
            _alone: lock,
        })
    }

    /// Runs one part of the job, as one progress bar.
    pub(super) fn run<T>(
        &self,
        settings: &Settings,
        (stage, label): (Stage, &'static str),
        part: impl FnOnce(&dyn Workspace) -> Result<T, paxpay_snark::ceremony::Fault>,
    ) -> Result<T> {
        let report = settings.reporter(stage, label);
        report(0.0);
        let made = part(&Pieces {
            work: self,
            report: &report,
        });
        made.inspect(|_| report(1.0))
            .map_err(|cause| ErrorKind::Storage.because(cause.to_string()))
    }

    pub(super) fn erase(self) -> Result<()> {
        erase(&self.folder)
    }
}

/// Saves and loads the pieces of a job. A piece's file ends with a hash, so that a damaged piece,
/// or another job's, is made anew.
struct Pieces<'a> {
    work: &'a Work,
    report: &'a dyn Fn(f64),
}

impl Pieces<'_> {
    fn checksum(&self, name: &str, piece: &[u8]) -> [u8; 32] {
        digest(
            "piece of work",
            &(self.work.job, name, blake3::hash(piece).as_bytes()),
        )
        .0
    }
}

impl Workspace for Pieces<'_> {
    fn load(&self, name: &str) -> Option<Vec<u8>> {
        let file = fs::read(self.work.folder.join(name)).ok()?;
        let (piece, checksum) = file.split_last_chunk()?;
        (*checksum == self.checksum(name, piece)).then(|| piece.to_vec())
    }

    fn save(&self, name: &str, piece: &[u8]) -> Result<(), String> {
        if self.work.job.is_none() {
            return Ok(());
        }
        let file = [piece, &self.checksum(name, piece)].concat();
        write_private(self.work.folder.join(name), file).map_err(|error| error.to_string())
    }

    fn progress(&self, fraction: f64) {
        (self.report)(0.99 * fraction);
    }
}
