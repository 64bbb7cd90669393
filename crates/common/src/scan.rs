//! Reads every validator's log to its end, for a reader that keeps what is of interest.
//!
//! Validators must not learn which entries are the reader's. So neither the calls that a scan makes
//! nor the time at which it ends depend on what it finds. The one exception is an entry whose short
//! form says too little, which makes the reader download more detail.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use paxpay_client::{Calls, Committee, Download, Fault, Outcomes, Page, Result, Stage};
use paxpay_protocol::{Cursor, Era};
use paxpay_rpc::{CallError, Depth};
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

/// Whatever keeps the results of a scan. Its methods may block.
pub(crate) trait LogReader: Send + 'static {
    /// How much of each entry has to be downloaded.
    fn depth(&self) -> Depth;
    /// The era whose logs are read, and the position that has been reached in each log, by seat.
    fn positions(&self) -> (Era, Vec<Cursor>);
    /// Takes in a page, and moves past it. Returns false, and stays before it, if an entry says too little.
    fn read(&mut self, validator: u16, page: Page) -> Result<bool>;
    /// Ends a scan, however that has gone.
    fn finish(&mut self) -> Result<()>;
}

impl<S: Sift> LogReader for Findings<S> {
    fn depth(&self) -> Depth {
        self.sieve.depth()
    }

    fn positions(&self) -> (Era, Vec<Cursor>) {
        (self.era(), self.cursors().to_vec())
    }

    fn read(&mut self, validator: u16, mut page: Page) -> Result<bool> {
        page.skip_to(self.cursors()[usize::from(validator)]);
        let may_go_on = self.add(validator, page)?;
        if self.unsaved() >= ENTRIES_PER_SAVE {
            self.save()?;
        }
        Ok(may_go_on)
    }

    fn finish(&mut self) -> Result<()> {
        self.save()
    }
}

/// Reads the logs from where the vault has stopped, and files there what `sieve` picks. It ends once a quorum of logs
/// has, and the others have had at least `grace` more. Without a quorum it fails, but keeps what it has read.
pub async fn follow_logs(
    committee: &Committee,
    vault: &Arc<Vault>,
    grace: Duration,
    sieve: impl Sift,
) -> Result<Scanned> {
    let (vault, owned) = (vault.clone(), committee.clone());
    let findings = committee
        .settings()
        .offload(move || Findings::load(vault, owned.file(), sieve));
    read_logs(committee, grace, findings.await?).await
}

/// Like [`follow_logs`], for any reader.
pub(crate) async fn read_logs(
    committee: &Committee,
    grace: Duration,
    mut reader: impl LogReader,
) -> Result<Scanned> {
    let (settings, download) = (
        committee.settings(),
        Download::new(committee, reader.depth())?,
    );
    let (era, saved) = reader.positions();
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
            Ok(page) => {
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
                let read = move || {
                    reader
                        .read(validator, page)
                        .map(|may_go_on| (reader, may_go_on))
                };
                (reader, may_go_on) = settings.offload(read).await?;
            }
        }
        let limit = patience(committee, &outcomes, started.elapsed(), grace);
        deadline = deadline
            .into_iter()
            .chain(limit.map(|limit| Instant::now() + limit))
            .min();
    }
    settings.offload(move || reader.finish()).await?;
    if !may_go_on {
        return Ok(Scanned::NeedsWhole);
    }
    if committee.era() != era {
        return Ok(Scanned::LaterEra);
    }
    committee.expect_quorum(&outcomes)?;
    Ok(Scanned::ToTheEnd(committee.faults(&outcomes)))
}
