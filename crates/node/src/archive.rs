//! The archive of a validator's old log entries: a folder, or an S3-compatible bucket.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path as ObjectPath;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use paxpay_validator::{Archive, Segments, Store};
use tokio::runtime::{Builder, Runtime};

use crate::Result;

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// Several times the largest segment.
const MAX_SEGMENT_BYTES: u64 = 16 << 20;

struct ObjectArchive {
    objects: Box<dyn ObjectStore>,
    prefix: ObjectPath,
    /// It lasts as long as the process, since a runtime cannot be dropped by another's task.
    runtime: &'static Runtime,
}

impl ObjectArchive {
    fn wait<T>(&self, call: impl Future<Output = object_store::Result<T>>) -> Result<T, String> {
        let outcome = self
            .runtime
            .block_on(async { tokio::time::timeout(CALL_TIMEOUT, call).await });
        outcome
            .map_err(|_| "it timed out")?
            .map_err(|error| error.to_string())
    }
}

impl Archive for ObjectArchive {
    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), String> {
        self.wait(
            self.objects
                .put(&self.prefix.clone().join(name), bytes.into()),
        )
        .map(drop)
    }

    fn get(&self, name: &str) -> Result<Vec<u8>, String> {
        let object = self.wait(self.objects.get(&self.prefix.clone().join(name)))?;
        if object.meta.size > MAX_SEGMENT_BYTES {
            return Err("it is too large for a segment".into());
        }
        Ok(self.wait(object.bytes())?.into())
    }
}

/// The bucket's endpoint, region and credentials come from the `AWS_` variables.
#[allow(deprecated, reason = "ring, as in paxpay-rpc")]
fn bucket(name: &str) -> Result<Box<dyn ObjectStore>> {
    // It fails only if a provider is installed already.
    drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
    // Whoever needs a segment asks again, or asks another validator.
    let retry = RetryConfig {
        max_retries: 1,
        ..RetryConfig::default()
    };
    Ok(Box::new(
        AmazonS3Builder::from_env()
            .with_bucket_name(name)
            .with_retry(retry)
            .build()?,
    ))
}

/// `place` is `s3://BUCKET/PREFIX`, or a folder relative to `folder`. Nothing is contacted yet.
pub(crate) fn open(place: &str, folder: &Path) -> Result<Arc<dyn Archive>> {
    let (objects, prefix) = match place.split_once("://") {
        Some(("s3", rest)) => {
            let (name, prefix) = rest.split_once('/').unwrap_or((rest, ""));
            if name.is_empty() || name.contains('@') {
                return Err(
                    "write `archive` as s3://BUCKET/PREFIX, and put credentials in the environment"
                        .into(),
                );
            }
            (bucket(name)?, ObjectPath::parse(prefix)?)
        }
        Some(_) => return Err("`archive` must be a folder, or s3://BUCKET/PREFIX".into()),
        None => {
            let path = folder.join(place);
            std::fs::create_dir_all(&path)
                .map_err(|cause| format!("{}: {cause}", path.display()))?;
            let files = LocalFileSystem::new_with_prefix(path)?.with_fsync(true);
            (Box::new(files) as _, ObjectPath::default())
        }
    };
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()?;
    let runtime = Box::leak(Box::new(runtime));
    Ok(Arc::new(ObjectArchive {
        objects,
        prefix,
        runtime,
    }))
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
