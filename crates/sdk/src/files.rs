//! Reading text as people save it, and writing files that only their owner can read.

use std::fs::{DirBuilder, File};
use std::io::{self, Read, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};
use paxpay_protocol::Id;
use paxpay_protocol::armor::Armored;
use zeroize::Zeroizing;

use crate::error::invalid;
use crate::{Error, ErrorKind, Result};

const MAX_FILE_BYTES: u64 = 256 << 20;

pub(crate) fn file_error(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let kind = match cause.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::AlreadyExists => ErrorKind::AlreadyExists,
            _ => ErrorKind::Storage,
        };
        kind.because(format!("{}: {cause}", path.display()))
    }
}

/// A text file of up to 256 MiB, in UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark.
pub fn read_text(path: impl AsRef<Path>) -> Result<Zeroizing<String>> {
    let path = path.as_ref();
    let too_large = || invalid(format!("{} is over 256 MiB", path.display()));
    let file = File::open(path).map_err(file_error(path))?;
    let length = file.metadata().map_err(file_error(path))?.len();
    if length > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Zeroizing::new(Vec::with_capacity(length as usize + 1));
    // A pipe has no length, so the read is bounded too.
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(file_error(path))? as u64
        > MAX_FILE_BYTES
    {
        return Err(too_large());
    }
    let (encoding, mark) = match (Encoding::for_bom(&bytes), &bytes[..]) {
        (Some(marked), _) => marked,
        (_, [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..]) => {
            return Err(invalid(format!("{} is a workbook or an archive; save it as CSV", path.display())));
        }
        (_, [1..=255, 0, ..]) => (UTF_16LE, 0),
        (_, [0, 1..=255, ..]) => (UTF_16BE, 0),
        _ if str::from_utf8(&bytes).is_ok() => (encoding_rs::UTF_8, 0),
        _ => (WINDOWS_1252, 0),
    };
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
    let text = text.ok_or_else(|| invalid(format!("{} is not valid {}", path.display(), encoding.name())))?;
    Ok(Zeroizing::new(text.into_owned()))
}

pub(crate) fn read_armored<T: Armored>(path: &Path, network: &Id) -> Result<T> {
    T::from_text(&read_text(path)?, network).map_err(|error| Error::from(error).at(path.display()))
}

pub(crate) fn create_private_folder(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(file_error(path))
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a rename or a new name in `folder` survive a power cut.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Replaces the file at `path`, whole or not at all, by one that only its owner can read.
pub fn write_private(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    replace(path.as_ref(), contents.as_ref(), &tempfile::Builder::new())
}

/// Likewise, for a file that is meant for others. Its folder is made if need be.
pub(crate) fn write_public(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    std::fs::create_dir_all(folder_of(path)).map_err(file_error(path))?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    replace(path, contents.as_ref(), &builder)
}

fn replace(path: &Path, contents: &[u8], builder: &tempfile::Builder) -> Result<()> {
    let write = || {
        let mut file = builder.tempfile_in(folder_of(path))?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        sync_folder(folder_of(path))
    };
    write().map_err(file_error(path))
}

/// A lock on a file, held until this is dropped or its process dies.
pub(crate) struct FileLock(File);

impl Drop for FileLock {
    /// Closing alone would leave it locked while a forked child has the descriptor.
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

pub(crate) fn open_lock(path: &Path) -> Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path).map_err(file_error(path))
}

pub(crate) async fn lock_file(path: &Path) -> Result<FileLock> {
    let file = open_lock(path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(FileLock(file)),
            Err(std::fs::TryLockError::WouldBlock) => {
                tokio::time::sleep(std::time::Duration::from_millis(20)).await
            }
            Err(std::fs::TryLockError::Error(cause)) => return Err(file_error(path)(cause)),
        }
    }
}
