//! Finds the requests that could never finish once some circuits are retired.
//!
//! A request that some validators have locked, but no quorum has signed, keeps its coins locked. Its
//! wallet can prove it again under newer keys, but only under keys of the same relation.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures::future::try_join_all;
use parking_lot::Mutex;
use paxpay_client::{Committee, Download, ErrorKind, HandoverPhase, Network, Result, invalid};
use paxpay_protocol::{Body, CheckedNetwork, Id, LockKey};
use paxpay_rpc::{CallError, Depth, Listed};

const MOST_NAMED: usize = 5;

/// A relation's number, and the name of one of its circuits.
pub(crate) type RelationCircuit<'a> = (u32, &'a str);

struct Unfinished {
    signers: BTreeSet<u16>,
    locks: Vec<LockKey>,
}

/// Which of the counted requests are final, and who has signed the others. Each final request takes
/// about 50 bytes of memory.
#[derive(Default)]
struct Tally {
    unfinished: HashMap<Id, Unfinished>,
    finished: HashSet<Id>,
}

impl Tally {
    /// Counts one log's entry, and says whether that has shown the request to be final.
    fn count(&mut self, file: &CheckedNetwork, seat: u16, listed: &Listed, body: &Body) -> bool {
        let id = body.id(file.id());
        if self.finished.contains(&id) {
            return false;
        }
        let request = self.unfinished.entry(id).or_insert_with(|| Unfinished {
            signers: BTreeSet::new(),
            locks: body.action.lock_keys(),
        });
        let is_valid = |receipt| file.is_receipt(seat, &id, receipt);
        if listed.receipt.as_ref().is_some_and(is_valid) {
            request.signers.insert(seat);
        }
        let certificate = listed.certificate.as_ref();
        let is_final = request.signers.len() >= file.quorum()
            || certificate.is_some_and(|certificate| certificate.verify(file, &id).is_ok());
        if is_final {
            self.unfinished.remove(&id);
            self.finished.insert(id);
        }
        is_final
    }
}

/// Calls `visit` for each entry of one validator's log, up to the end that the log had when its
/// first page was read.
async fn read_log(
    committee: &Committee,
    download: &Download,
    seat: u16,
    visit: impl Fn(&Listed, &Body),
) -> Result<(), CallError> {
    let first = || download.go_on(seat, Default::default());
    let mut page = committee.patiently(first).await?;
    let end = page.next.position.saturating_add(page.remaining);
    loop {
        for (listed, content) in &page.entries {
            let lacking = || CallError::bad_answer("it lists an entry without its body");
            visit(listed, content.body().ok_or_else(lacking)?);
        }
        if !page.has_more() || page.next.position >= end {
            return Ok(());
        }
        let next = page.next;
        page = committee.patiently(|| download.go_on(seat, next)).await?;
    }
}

fn unknown(cause: String) -> paxpay_client::Error {
    ErrorKind::Unavailable.because(format!(
        "it cannot be told whether this retirement would strand half-signed transfers, since {cause}"
    ))
}

/// Reads the logs of the whole committee. Every log is needed, since a lock at one validator is
/// enough to hold a wallet's coins.
async fn read_logs(committee: &Committee, visit: impl Fn(u16, &Listed, &Body)) -> Result<()> {
    let (download, visit) = (&Download::new(committee, Depth::Body)?, &visit);
    let read = |seat: u16| async move {
        let visit = |listed: &Listed, body: &Body| visit(seat, listed, body);
        let outcome = read_log(committee, download, seat, visit).await;
        outcome.map_err(|cause| unknown(format!("validator {}'s log is unread: {cause}", seat + 1)))
    };
    try_join_all(committee.era().seats().map(read)).await?;
    Ok(())
}

/// Fails unless every validator has closed its handover, if the committee has ever changed. Only
/// then do the logs show all that the committee has inherited.
async fn expect_whole_logs(network: &Network) -> Result<()> {
    let file = network.file();
    if file.era_before(file.era()).is_none() {
        return Ok(());
    }
    for member in network.health().await.validators {
        if member.handover.map(|progress| progress.phase) != Some(HandoverPhase::Closed) {
            let number = member.validator;
            return Err(unknown(format!(
                "validator {number} shows no closed handover"
            )));
        }
    }
    Ok(())
}

/// The half-signed requests of these circuits, less those that have lost to a rival.
async fn half_signed(
    network: &Network,
    circuits: &BTreeSet<RelationCircuit<'_>>,
) -> Result<Vec<Id>> {
    let committee = network.committee();
    let file = network.file();
    let tally = Mutex::<Tally>::default();
    read_logs(committee, |seat, listed, body| {
        if circuits.contains(&(body.relation.number(), body.action.circuit().name())) {
            tally.lock().count(file, seat, listed, body);
        }
    })
    .await?;
    let suspects = std::mem::take(&mut *tally.lock()).unfinished;
    if suspects.is_empty() {
        return Ok(Vec::new());
    }

    // A second reading of the logs clears the requests that were only in flight, and those that
    // have a final rival.
    let locks = suspects.values().flat_map(|request| &request.locks);
    let (contested, spent) = (locks.collect::<BTreeSet<_>>(), Mutex::new(BTreeSet::new()));
    read_logs(committee, |seat, listed, body| {
        let locks = body.action.lock_keys();
        if locks.iter().any(|lock| contested.contains(lock))
            && tally.lock().count(file, seat, listed, body)
        {
            spent.lock().extend(locks);
        }
    })
    .await?;
    let spent = spent.into_inner();
    let is_open = |request: &Unfinished| !request.locks.iter().any(|lock| spent.contains(lock));
    let open = suspects.iter().filter(|(_, request)| is_open(request));
    Ok(open.map(|(id, _)| *id).collect())
}

/// Fails if the logs hold half-signed requests of these circuits, or cannot all be read.
pub(crate) async fn expect_none_half_signed(
    network: &Network,
    circuits: &BTreeSet<RelationCircuit<'_>>,
) -> Result<()> {
    let era = network.file().era();
    expect_whole_logs(network).await?;
    let stranded = half_signed(network, circuits).await?;
    if network.file().era() != era {
        return Err(unknown("the committee has changed".into()));
    }
    if stranded.is_empty() {
        return Ok(());
    }
    let named: Vec<_> = stranded
        .iter()
        .take(MOST_NAMED)
        .map(Id::to_string)
        .collect();
    Err(invalid(format!(
        "this retirement would strand half-signed transfers, {} in all, such as {}. Their coins would \
         stay locked. Wait until their wallets have finished them, with a waiver where they need one",
        stranded.len(),
        named.join(", ")
    )))
}
