//! An archive in a folder, which a validator's replicas may share.
//!
//! A segment is written as a draft, `NAME#…`, and then renamed. Its writer holds the draft's lock,
//! so a draft that can be locked was left by a process that has ended.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use paxpay_validator::Archive;

use super::waiting::{Waiter, expect_segment_size};
use crate::Result;

/// Listing a large archive takes a while, so a process looks for drafts only this often.
const SWEEP_PAUSE: Duration = Duration::from_secs(60 * 60);
/// A draft whose suffix is a plain number comes from a writer that takes no lock and reuses its
/// numbers. It counts as abandoned once it has not changed for this long, which is far longer than
/// a put may take.
const UNLOCKED_DRAFT_LIFE: Duration = Duration::from_secs(10 * 60);

pub(super) struct Folder {
    path: PathBuf,
    swept: Mutex<Option<Instant>>,
    waiter: Waiter,
}

fn remove_if_abandoned(path: &Path) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A segment's name begins with its hash. An operator may keep other files in the folder.
    let is_segment = |name: &str| {
        let hash = name.split_once('.').map(|(hash, _)| hash);
        hash.is_some_and(|hash| blake3::Hash::from_hex(hash).is_ok())
    };
    let Some((_, suffix)) = name.split_once('#').filter(|(name, _)| is_segment(name)) else {
        return Ok(());
    };
    // NFS grants an exclusive lock only on a file that is open for writing.
    let draft = File::options().write(true).open(path)?;
    let age = draft.metadata()?.modified()?.elapsed().unwrap_or_default();
    let may_be_in_use = suffix.parse::<u64>().is_ok() && age < UNLOCKED_DRAFT_LIFE;
    if !may_be_in_use && draft.try_lock().is_ok() {
        fs::remove_file(path)?;
    }
    Ok(())
}

/// Removes the drafts that their writers have abandoned.
fn sweep(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        match remove_if_abandoned(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                tracing::warn!(%error, path = %path.display(), "cannot remove a segment's draft");
            }
            _ => {}
        }
    }
    Ok(())
}

fn create_durably(folder: &Path) -> io::Result<()> {
    let missing = folder.ancestors().take_while(|path| !path.exists()).count();
    fs::create_dir_all(folder)?;
    let mut parents = folder.ancestors().skip(1).take(missing);
    parents.try_for_each(|parent| File::open(parent)?.sync_all())
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<()> {
    // No draft's name is used twice. So if a sweep removes this draft before it is locked, the put
    // just fails, and can never rename another writer's unfinished file.
    let mut draft = tempfile::Builder::new()
        .prefix(&format!("{name}#draft-"))
        .rand_bytes(12)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    // Where locks are not supported, a sweep cannot take one either, and removes nothing.
    drop(draft.as_file().try_lock());
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(folder.join(name))?;
    File::open(folder)?.sync_all()
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => file?,
    };
    let (size, mut bytes) = (file.metadata()?.len(), Vec::new());
    expect_segment_size(size)?;
    file.take(size).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

impl Folder {
    /// The folder is made by the first put, so that a mistyped name leaves nothing behind.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        let nearest = path.ancestors().find(|folder| folder.exists());
        let is_usable = nearest.is_some_and(|nearest| {
            let may_create = || rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK).is_ok();
            nearest.is_dir() && (nearest == path || may_create())
        });
        if !is_usable {
            return Err(format!(
                "the archive {} is no folder, and cannot be made",
                path.display()
            )
            .into());
        }
        Ok(Self {
            path,
            swept: Mutex::default(),
            waiter: Waiter::new()?,
        })
    }

    /// Whether this put should first remove abandoned drafts. A process's first put always does,
    /// since it repeats any put that was interrupted when the last process was killed.
    fn is_sweep_due(&self) -> bool {
        let mut swept = self.swept.lock();
        let is_due = swept.is_none_or(|swept| swept.elapsed() >= SWEEP_PAUSE);
        if is_due {
            *swept = Some(Instant::now());
        }
        is_due
    }

    /// Runs `work` on another thread, since a folder on a network can hang for ever.
    fn in_time<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let path = self.path.clone();
        let call = async { Ok(tokio::task::spawn_blocking(move || work(&path)).await??) };
        let outcome = self.waiter.wait(call);
        outcome.map_err(|cause| format!("{}: {cause}", self.path.display()))
    }
}

impl Archive for Folder {
    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), String> {
        let (name, is_sweep_due) = (name.to_owned(), self.is_sweep_due());
        self.in_time(move |folder| {
            create_durably(folder)?;
            if is_sweep_due {
                sweep(folder)?;
            }
            write(folder, &name, &bytes)
        })
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        let name = name.to_owned();
        self.in_time(move |folder| read(&folder.join(name)))
    }
}
