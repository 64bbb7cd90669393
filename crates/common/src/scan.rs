//! Reads every validator's log to its end, and files the entries of interest for later.
//!
//! Validators must not learn which entries are the reader's. So neither the calls that a scan makes
//! nor the time at which it ends depend on what it finds. The one exception is an entry whose short
//! form says too little, which makes the reader download more detail.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use paxpay_client::{Calls, Committee, Download, Fault, Outcomes, Page, Result, Stage};
use paxpay_protocol::{Cursor, Era};
use paxpay_rpc::CallError;
use paxpay_vault::Vault;
use tokio::time::Instant;

use crate::findings::{Findings, Sift};

/// Bounds both the memory of a scan and what an interruption makes it read again.
const ENTRIES_PER_SAVE: usize = 8192;
/// A scan reports its progress only if some log has this many entries left.
const LONG_SCAN_ENTRIES: u64 = 256;

/// The ways in which a scan can end without an error.
pub enum Scanned {
    /// A quorum of logs was read to the end. The faults name the validators whose logs were not.
    ToTheEnd(Vec<Fault>),
    /// The scan stopped before an entry whose short form says too little.
    NeedsWhole,
    /// The scan stopped because the committee has changed.
    LaterEra,
}

/// Reports the progress of a long scan, which is that of the slowest log in the fastest quorum.
struct Meter<'a> {
    committee: &'a Committee,
    era: Era,
    /// For each member of the committee, how many entries have been read, and what fraction of its
    /// log they are.
    logs: Vec<(u64, f64)>,
    /// The last report, once there has been one.
    reported: Option<f64>,
}

impl Meter<'_> {
    fn report(&mut self, fraction: f64) {
        if self.reported < Some(fraction) {
            self.reported = Some(fraction);
            self.committee.settings().reporter(Stage::Scan, "logs")(fraction);
        }
    }

    fn count(&mut self, validator: u16, page: &Page) {
        let (read, part) = &mut self.logs[usize::from(validator - self.era.seats().start)];
        *read += page.entries.len() as u64;
        *part = 1.0 - page.remaining as f64 / (*read as f64 + page.remaining as f64 + 1.0);
        if page.remaining >= LONG_SCAN_ENTRIES {
            self.report(0.0);
        }
        if self.reported.is_some() {
            let mut parts: Vec<_> = self.logs.iter().map(|(_, part)| *part).collect();
            parts.sort_by(f64::total_cmp);
            self.report(parts[self.era.tolerance()]);
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        if self.reported.is_some() {
            self.report(1.0);
        }
    }
}

/// Where a page is to begin.
#[derive(Clone, Copy)]
enum Start<'a> {
    /// Where earlier scans stopped, by seat.
    Saved(&'a [Cursor]),
    /// After this scan's last page.
    Next(Cursor),
}

fn read_page<'a>(
    committee: &'a Committee,
    download: &'a Download,
    validator: u16,
    start: Start<'a>,
) -> BoxFuture<'a, (u16, Result<Page, CallError>)> {
    let once = move || async move {
        match start {
            Start::Saved(cursors) => download.resume(validator, cursors).await,
            Start::Next(cursor) => download.go_on(validator, cursor).await,
        }
    };
    Box::pin(async move { (validator, committee.patiently(once).await) })
}

/// How much longer the unfinished logs may take, or `None` while no honest validator's log is known
/// to have ended. This bound keeps a faulty validator from prolonging the scan with an endless log.
fn patience(
    committee: &Committee,
    outcomes: &Outcomes<()>,
    elapsed: Duration,
    grace: Duration,
) -> Option<Duration> {
    let ended = outcomes.values().flatten().count();
    let failed = outcomes.len() - ended;
    if ended >= committee.file().quorum() || failed > committee.tolerance() {
        Some(grace.max(elapsed / 4))
    } else if ended > committee.tolerance() {
        Some(committee.settings().patience().max(4 * elapsed))
    } else {
        None
    }
}

/// Reads until a quorum of logs has ended, and the others for at least `grace` more. Without a
/// quorum it fails, but keeps what it has read.
pub async fn follow_logs(
    committee: &Committee,
    vault: &Arc<Vault>,
    grace: Duration,
    sieve: impl Sift,
) -> Result<Scanned> {
    let (settings, vault, owned) = (committee.settings(), vault.clone(), committee.clone());
    let mut findings = settings
        .offload(move || Findings::load(vault, owned.file(), sieve))
        .await?;
    let download = Download::new(committee, findings.sieve.depth())?;
    let (era, saved) = (findings.era(), findings.cursors().to_vec());
    let first_page = |validator| read_page(committee, &download, validator, Start::Saved(&saved));
    let mut calls = Calls(era.seats().map(first_page).collect());
    let mut meter = Meter {
        committee,
        era,
        logs: vec![(0, 0.0); era.size()],
        reported: None,
    };
    let (started, mut deadline) = (Instant::now(), None::<Instant>);
    let (mut outcomes, mut may_go_on) = (Outcomes::new(), true);
    while may_go_on
        && committee.era() == era
        && let Some((validator, outcome)) = calls.next(deadline).await
    {
        match outcome {
            Err(error) => drop(outcomes.insert(validator, Err(error))),
            Ok(mut page) => {
                if page.has_more() {
                    calls.0.push(read_page(
                        committee,
                        &download,
                        validator,
                        Start::Next(page.next),
                    ));
                } else if page.is_rebuilding {
                    // A log that is being rebuilt may lack final payments, so it must not count
                    // towards the quorum.
                    let cause = "it is rebuilding its log".into();
                    outcomes.insert(validator, Err(CallError::Unavailable(cause)));
                } else {
                    outcomes.insert(validator, Ok(()));
                }
                meter.count(validator, &page);
                page.skip_to(findings.cursors()[usize::from(validator)]);
                let sift = move || {
                    let may_go_on = findings.add(validator, page)?;
                    if findings.unsaved() >= ENTRIES_PER_SAVE {
                        findings.save()?;
                    }
                    Ok((findings, may_go_on))
                };
                (findings, may_go_on) = settings.offload(sift).await?;
            }
        }
        let limit = patience(committee, &outcomes, started.elapsed(), grace);
        deadline = deadline
            .into_iter()
            .chain(limit.map(|limit| Instant::now() + limit))
            .min();
    }
    settings.offload(move || findings.save()).await?;
    if !may_go_on {
        return Ok(Scanned::NeedsWhole);
    }
    if committee.era() != era {
        return Ok(Scanned::LaterEra);
    }
    committee.expect_quorum(&outcomes)?;
    Ok(Scanned::ToTheEnd(committee.faults(&outcomes)))
}
