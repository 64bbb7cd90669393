//! The archive of a validator's old log entries: a folder, or an S3-compatible bucket.

mod bucket;
mod folder;
mod waiting;

use std::path::Path;
use std::sync::Arc;

use paxpay_validator::{Archive, SegmentFault, Segments, Store, StoreError};

use crate::Result;
use bucket::Bucket;
use folder::Folder;

/// `place` is `s3://BUCKET/PREFIX`, or a folder relative to `folder`. Nothing is contacted or made
/// yet.
pub(crate) fn open(place: &str, folder: &Path) -> Result<Arc<dyn Archive>> {
    Ok(match place.split_once("://") {
        Some(("s3", bucket)) => Arc::new(Bucket::open(bucket)?),
        Some(_) => return Err("`archive` must be a folder, or s3://BUCKET/PREFIX".into()),
        None => Arc::new(Folder::open(&folder.join(place))?),
    })
}

/// Fails if the store has moved segments to an archive, and the configuration names none.
pub(crate) fn expect_named(store: &dyn Store, archive: Option<&Arc<dyn Archive>>) -> Result<()> {
    match (Segments::count_in(store)?, archive) {
        (count @ 1.., None) => Err(format!(
            "the store has moved {count} segments of its log to an archive, and the configuration names none; \
             set `archive`"
        )
        .into()),
        _ => Ok(()),
    }
}

/// What is wrong with the latest segment of either kind, if anything. An archive that holds both is
/// known to be this store's.
fn fault_of_latest(
    store: &dyn Store,
    archive: Option<Arc<dyn Archive>>,
) -> Result<Option<SegmentFault>> {
    expect_named(store, archive.as_ref())?;
    let Some(segments) = archive.map(Segments::new) else {
        return Ok(None);
    };
    let mut latest = Segments::latest_in(store)?.into_iter();
    Ok(latest.find_map(|segment| segments.check(store, segment).err()))
}

/// Checks that the archive belongs to the store, by reading the latest segments.
pub(crate) fn check_latest(store: &dyn Store, archive: Option<Arc<dyn Archive>>) -> Result<()> {
    fault_of_latest(store, archive)?.map_or(Ok(()), |fault| Err(fault.into()))
}

/// Like [`check_latest`], for a validator that is about to run. Payments need no archive, so one
/// that is merely unreachable does not stop the start. It shows in the validator's health instead.
pub(crate) fn check_before_running(
    store: &dyn Store,
    archive: Option<Arc<dyn Archive>>,
) -> Result<()> {
    match fault_of_latest(store, archive)? {
        Some(SegmentFault::Lost(error)) => Err(format!(
            "{}. Is `archive` mistyped, or an incomplete copy? If the segment is lost, run \
             `paxpay-validator mend-archive`",
            error.0
        )
        .into()),
        Some(SegmentFault::Unreachable(_)) | None => Ok(()),
    }
}

/// Checks every segment, and returns how many there are. The error names the first few that fail.
pub(crate) fn check_all(store: &dyn Store, archive: Option<Arc<dyn Archive>>) -> Result<usize> {
    const MOST_NAMED: usize = 20;
    expect_named(store, archive.as_ref())?;
    let segments = Segments::new(archive.ok_or("the configuration names no archive")?);
    let all = Segments::all_in(store)?;
    let faults = all
        .iter()
        .filter_map(|segment| segments.check(store, *segment).err());
    let problems: Vec<_> = faults
        .take(MOST_NAMED)
        .map(|fault| StoreError::from(fault).0)
        .collect();
    if problems.is_empty() {
        Ok(all.len())
    } else {
        Err(problems.join("\n").into())
    }
}
