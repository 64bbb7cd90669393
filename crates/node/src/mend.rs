//! `paxpay-validator mend-archive`.

use std::sync::Arc;

use paxpay_server::mend_archive;
use paxpay_validator::{SegmentFault, Validator};

use crate::Result;
use crate::config::Config;
use crate::serve::peers_of;
use crate::stores::Access;

/// Rebuilds each segment that the archive has lost, from the peers' logs.
pub(crate) fn run(config: &Config) -> Result<String> {
    let (network, key) = config.network_and_key()?;
    let archive = config
        .archive()?
        .ok_or("the configuration names no archive")?;
    let validator = Validator::open(
        Arc::new(network),
        &key,
        config.store().open(Access::Existing)?,
    )?;
    let validator = Arc::new(validator.with_archive(archive, config.kept_entries()));

    let (all, mut lost) = (validator.archived_segments()?, Vec::new());
    for segment in &all {
        match validator.check_segment(*segment) {
            Ok(()) => {}
            Err(SegmentFault::Lost(_)) => lost.push(*segment),
            Err(unreachable) => return Err(unreachable.into()),
        }
    }
    let count = lost.len();
    if count == 0 {
        return Ok(format!("All {} segments are whole.", all.len()));
    }
    if validator.era().size() == 1 {
        return Err("this validator has no peers to mend its archive from; put a copy back".into());
    }
    let mend = async {
        let mended = mend_archive(&validator, &peers_of(&validator)?, lost).await;
        mended.map_err(|cause| format!("{cause}. What was mended stays so; run this again").into())
    };
    let mended: Result<()> = tokio::runtime::Runtime::new()?.block_on(mend);
    mended.map(|()| {
        format!(
            "Mended {count} of {} segments. Start the validator.",
            all.len()
        )
    })
}
