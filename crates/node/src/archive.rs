//! The archive of a validator's old log entries: a folder, or an S3-compatible bucket.

mod bucket;
mod folder;
mod waiting;

use std::path::Path;
use std::sync::Arc;

use paxpay_validator::{Archive, Segments, Store};

use crate::Result;
use bucket::Bucket;
use folder::Folder;

/// `place` is `s3://BUCKET/PREFIX`, or a folder relative to `folder`. Nothing is contacted or made yet.
pub(crate) fn open(place: &str, folder: &Path) -> Result<Arc<dyn Archive>> {
    Ok(match place.split_once("://") {
        Some(("s3", bucket)) => Arc::new(Bucket::open(bucket)?),
        Some(_) => return Err("`archive` must be a folder, or s3://BUCKET/PREFIX".into()),
        None => Arc::new(Folder::open(&folder.join(place))?),
    })
}

/// How many segments the store has in its archive. It is an error if it has some, and no archive.
pub(crate) fn expect_named(store: &dyn Store, archive: Option<&Arc<dyn Archive>>) -> Result<u64> {
    match (Segments::count_in(store)?, archive) {
        (count @ 1.., None) => Err(format!(
            "the store has moved {count} segments of its log to an archive, and the configuration names none; \
             set `archive`"
        )
        .into()),
        (count, _) => Ok(count),
    }
}

/// Checks that the archive is the store's, by its latest segment.
pub(crate) fn check_latest(store: &dyn Store, archive: Option<Arc<dyn Archive>>) -> Result<()> {
    let latest = expect_named(store, archive.as_ref())?.checked_sub(1);
    if let Some((archive, latest)) = archive.zip(latest) {
        Segments::new(archive).check(store, latest)?;
    }
    Ok(())
}

/// Reads every segment, and returns how many there are.
pub(crate) fn check_all(store: &dyn Store, archive: Option<Arc<dyn Archive>>) -> Result<u64> {
    const MOST_NAMED: usize = 20;
    let count = expect_named(store, archive.as_ref())?;
    let segments = Segments::new(archive.ok_or("the configuration names no archive")?);
    let problems = (0..count).filter_map(|number| segments.check(store, number).err());
    let problems: Vec<_> = problems.take(MOST_NAMED).map(|problem| problem.0).collect();
    if problems.is_empty() {
        Ok(count)
    } else {
        Err(problems.join("\n").into())
    }
}
