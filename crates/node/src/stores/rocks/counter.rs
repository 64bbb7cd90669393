//! A file beside the database that counts the writes which the validator may have sent answers for.
//!
//! RocksDB cannot tell a write-ahead log that has lost its end from one that a power cut tore, so
//! it drops the end and carries on. The counter tells the two apart. It is synced after each write
//! and before any answer, so it never counts a write that a power cut tore, and always counts one
//! that was answered for.

use std::fs::File;
use std::io;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

pub(super) const FILE_NAME: &str = "ANSWERED";
const HEADER: &[u8; 16] = b"paxpay writes 1\n";
/// Counts go into two disk blocks in turn. If a power cut tears one, the other holds the count
/// before.
const SLOT_BYTES: usize = 4096;

fn slot(count: u64) -> Vec<u8> {
    let text = [&HEADER[..], &count.to_le_bytes()].concat();
    [&text[..], blake3::hash(&text).as_bytes()].concat()
}

fn count_in(bytes: &[u8]) -> Option<u64> {
    let count = u64::from_le_bytes(*bytes.strip_prefix(HEADER)?.first_chunk()?);
    bytes.starts_with(&slot(count)).then_some(count)
}

pub(super) struct WriteCounter(File);

impl WriteCounter {
    /// The count in the folder's counter, or `None` if that is missing or damaged.
    pub(super) fn read(folder: &Path) -> io::Result<Option<u64>> {
        let mut bytes = Vec::new();
        match File::open(folder.join(FILE_NAME)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?.take(2 * SLOT_BYTES as u64).read_to_end(&mut bytes)?,
        };
        Ok(bytes.chunks(SLOT_BYTES).filter_map(count_in).max())
    }

    /// Replaces the folder's counter, whole or not at all.
    pub(super) fn create(folder: &Path, count: u64) -> io::Result<Self> {
        let (mut draft, mut block) = (tempfile::NamedTempFile::new_in(folder)?, slot(count));
        block.resize(SLOT_BYTES, 0);
        draft.write_all(&block.repeat(2))?;
        draft.as_file().sync_all()?;
        let file = draft.persist(folder.join(FILE_NAME))?;
        File::open(folder)?.sync_all()?;
        Ok(Self(file))
    }

    pub(super) fn record(&self, count: u64) -> io::Result<()> {
        self.0
            .write_all_at(&slot(count), count % 2 * SLOT_BYTES as u64)?;
        self.0.sync_data()
    }
}
