//! `paxpay-validator recover`.

use std::sync::Arc;

use paxpay_rpc::Scheduler;
use paxpay_validator::{OpenError, Recovery};

use crate::config::Config;
use crate::serve::peers_of;
use crate::{Result, archive};

/// Gets the store's locks back from the peers' logs. The store may sign again only if enough logs
/// were read to make a quorum with this validator.
pub(crate) fn run(config: &Config) -> Result<String> {
    let (network, key) = config.network_and_key()?;
    let era = network
        .seat_of(&key)?
        .and_then(|seat| network.era_of(seat))
        .ok_or(OpenError::NotAMember)?;
    let chain_node = config.chain_node(&network)?;
    let (store, damaged) = config.store().open_to_recover(era.size() > 1)?;
    archive::expect_named(&*store, config.archive()?.as_ref())?;
    if let Some(folder) = damaged {
        tracing::warn!(
            folder = %folder.display(),
            "the store was damaged, so its files were moved aside"
        );
    }
    let needed = era.quorum() - 1;
    let recovery = Arc::new(Recovery::begin(
        Arc::new(network),
        &key,
        store,
        rand::random(),
    )?);
    let validator = recovery.validator();
    let read = async {
        Ok::<_, paxpay_protocol::Error>(
            paxpay_server::recover(
                &recovery,
                &peers_of(validator)?,
                chain_node,
                Scheduler::THREADS,
            )
            .await,
        )
    };
    let outcomes = tokio::runtime::Runtime::new()?.block_on(read)?;

    let unread: Vec<_> = outcomes
        .iter()
        .filter_map(|(peer, outcome)| {
            Some(format!(
                "validator {}: {}",
                peer + 1,
                outcome.as_ref().err()?
            ))
        })
        .collect();
    let (read, unread) = (outcomes.len() - unread.len(), unread.join("; "));
    if read < needed {
        return Err(format!(
            "only {read} peers' logs were read, and it takes {needed} ({unread}). The store signs \
             nothing; run this again"
        )
        .into());
    }
    Arc::into_inner(recovery)
        .ok_or("the recovery is still at work")?
        .finish()?;
    if outcomes.is_empty() {
        return Ok(
            "This validator has no peers, so it signs again with only the locks that are in its \
             store. Any coin whose lock the store has lost can be spent a second time."
                .into(),
        );
    }
    let next = "Start it, and wait until `paxpay network status` shows it as healthy: it is rebuilding \
                its log until then.";
    let missed = if unread.is_empty() {
        unread
    } else {
        format!(" ({unread})")
    };
    Ok(format!(
        "Recovered from the logs of {read} of {} peers{missed}.\n{next}",
        outcomes.len()
    ))
}
