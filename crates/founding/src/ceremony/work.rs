//! The unfinished work of a long step, in a party's private folder, from which a rerun goes on.
//!
//! A contribution can only be resumed with the same secrets, so their seed lies here too. It is
//! overwritten and removed before the contribution is published.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{Id, Secret};
use paxpay_snark::ceremony::Workspace;

use crate::validator_folder::write_key;
use paxpay_client::internal::read_armored;
use paxpay_client::internal::{FileLock, create_private_folder, file_error};
use paxpay_client::{ErrorKind, Result, Settings, Stage, write_private};

const SEED_FILE: &str = "seed";

#[derive(BorshSerialize, BorshDeserialize)]
struct Seed {
    job: Id,
    secret: Secret,
}

impl Armored for Seed {
    const KIND: &'static str = "ceremony seed";
}

pub(super) struct Work {
    folder: PathBuf,
    pub(super) seed: Secret,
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
    /// Takes up the work of `job`, and erases any other job's.
    pub(super) fn open(home: &Path, job: &Id) -> Result<Self> {
        let busy = || {
            ErrorKind::Storage.because(format!(
                "another step of the ceremony is running in {}",
                home.display()
            ))
        };
        let (folder, lock) = (
            home.join("work"),
            FileLock::try_take(&home.join("work.lock"))?.ok_or_else(busy)?,
        );
        let seed = match read_armored::<Seed>(&folder.join(SEED_FILE), job) {
            Ok(seed) if seed.job == *job => seed,
            _ => {
                erase(&folder)?;
                create_private_folder(&folder)?;
                let seed = Seed {
                    job: *job,
                    secret: Secret::random(&mut rand::rngs::OsRng),
                };
                write_key(&folder.join(SEED_FILE), &seed, job).map(|()| seed)?
            }
        };
        Ok(Self {
            folder,
            seed: seed.secret,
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

/// A piece's file ends with a keyed hash, so that a damaged piece, or another seed's, is made anew.
struct Pieces<'a> {
    work: &'a Work,
    report: &'a dyn Fn(f64),
}

impl Pieces<'_> {
    fn checksum(&self, name: &str, piece: &[u8]) -> [u8; 32] {
        self.work
            .seed
            .tag("piece of work", &(name, blake3::hash(piece).as_bytes()))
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
        let file = [piece, &self.checksum(name, piece)].concat();
        write_private(self.work.folder.join(name), file).map_err(|error| error.to_string())
    }

    fn progress(&self, fraction: f64) {
        (self.report)(0.99 * fraction);
    }
}
