//! Takes in the former committee's logs, a page of each at a time.
//!
//! Each request is noted with the logs that hold it. While the validator is in `Phase::Following`,
//! it signs and logs a request as soon as a quorum's receipts show it to be final. Once it serves
//! wallets, it looks only at the requests that it has inherited, since any other is in too few logs
//! to be final.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use paxpay_protocol::{
    Action, Bytes, Certificate, Era, Id, LogDigest, Phase, Refusal, Request, digest,
};
use rand::{CryptoRng, Rng};
use rayon::prelude::*;

use crate::errors::Failure;
use crate::inheritance::{Due, Final};
use crate::ledger;
use crate::ledger::Ledger;
use crate::pool::expect_backed;
use crate::store::StoreError;
use crate::tenure::Handover;
use crate::unsigned::Unsigned;
use crate::validator::Validator;

/// A request from the old logs, with its hashes. The logs that hold it share one of these, so that
/// it is hashed only once.
pub struct OldRequest {
    id: Id,
    /// The hash of the whole request, with its proof. Requests with one id can differ in form, for
    /// example when one was proved again.
    form: Id,
    request: Request,
}

impl OldRequest {
    /// Hashes a request of the network with this id.
    pub fn new(request: Request, network: &Id) -> Self {
        Self {
            id: request.body.id(network),
            form: digest("request's form", &request),
            request,
        }
    }

    /// The request's id, and what the request does.
    pub fn action(&self) -> (Id, &Action) {
        (self.id, &self.request.body.action)
    }
}

/// One entry of a former member's log. Nothing in it has been checked.
pub struct OldEntry {
    /// The request that the former member logged.
    pub request: Arc<OldRequest>,
    /// The member's receipt, or zeros if it logged the request without signing it.
    pub receipt: Bytes<64>,
    /// The certificate that the entry was logged with.
    pub certificate: Option<Certificate>,
    /// When the member accepted the request, in Unix seconds.
    pub time: Option<u64>,
}

/// Consecutive entries of a former member's log.
pub struct OldPage {
    /// The seat of the member whose log this is.
    pub seat: u16,
    /// The incarnation of that log, which changes when the log is rebuilt.
    pub incarnation: u64,
    /// The position of the first entry.
    pub start: u64,
    /// The entries.
    pub entries: Vec<OldEntry>,
}

/// A page that continues its log from where reading had stopped, reduced to the entries that may
/// still matter.
struct Sifted<'a> {
    seat: u16,
    place: usize,
    /// The digest of the old log up to the page's end.
    digest: LogDigest,
    /// The entries whose requests may still matter.
    news: Vec<&'a OldEntry>,
}

/// What one round of pages says of the requests in them. It is gathered first, and then stored in
/// one write.
struct Harvest {
    former: Era,
    phase: Phase,
    /// The requests that are not due to be signed yet.
    records: HashMap<Id, Unsigned>,
    /// Every request, in the order in which they were first seen.
    order: Vec<Id>,
    /// The requests to sign, in the order in which they were shown to be final.
    due: Vec<Due>,
    /// The ids of the requests in `due`.
    final_ids: HashSet<Id>,
}

impl Validator {
    /// Takes in at most one page of each old log. A page that does not continue its log from where
    /// reading had stopped is passed over.
    ///
    /// The outcome for each page is whether it held a request that was not yet known to be final,
    /// or else the reason why it was not taken in.
    pub fn read_old_logs(
        &self,
        pages: &[OldPage],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Vec<Result<bool, Refusal>>, StoreError> {
        let mut before = self.ledger();
        let (Some(former), Some(known)) = (self.former_era(), before.unclosed_handover()?) else {
            return Ok(vec![Ok(false); pages.len()]);
        };
        let mut sifted = Vec::new();
        for page in pages {
            sifted.push(self.sift(&mut before, page, former, &known)?);
        }
        let outcomes = self.verify_pages(&before, &sifted, former, rng)?;

        let mut handover = known.clone();
        let mut harvest = Harvest {
            former,
            phase: known.phase,
            records: HashMap::new(),
            order: Vec::new(),
            due: Vec::new(),
            final_ids: HashSet::new(),
        };
        for (page, outcome) in sifted.iter().zip(&outcomes) {
            if let (Some(page), Ok(_)) = (page, outcome) {
                handover.logs[page.place].digest = page.digest;
                self.note_page(&before, &mut harvest, page)?;
            }
        }
        if handover != known {
            let finals = self.sign_finals(&harvest.due);
            ledger::update(&*self.store, |ledger| {
                // Another replica may have read the same pages.
                if ledger.handover()?.as_ref() == Some(&known) {
                    self.store_harvest(ledger, &harvest, &finals, handover.clone())?;
                }
                Ok(())
            })?;
        }
        Ok(outcomes)
    }

    /// Adds the page to its log's digest, and picks out the entries that may still matter. Returns
    /// `None` for a page that is to be passed over.
    fn sift<'a>(
        &self,
        ledger: &mut Ledger,
        page: &'a OldPage,
        former: Era,
        handover: &Handover,
    ) -> Result<Option<Sifted<'a>>, StoreError> {
        let Some(place) = former.place_of(page.seat) else {
            return Ok(None);
        };
        let mut log = handover.logs[place];
        if log.digest.end.incarnation != page.incarnation {
            log.digest = LogDigest::empty(page.incarnation);
        }
        if log.is_taken() || page.start != log.digest.end.position {
            return Ok(None);
        }
        let ids: Vec<_> = page.entries.iter().map(|entry| entry.request.id).collect();
        ledger.fetch_positions(&ids)?;
        ledger.fetch_unsigned(&ids)?;

        let mut news = Vec::new();
        for (id, entry) in ids.into_iter().zip(&page.entries) {
            log.digest.add(&id);
            let matters = match handover.phase {
                Phase::Following => ledger.position_of(&id)?.is_none(),
                Phase::Open | Phase::Closed => ledger.unsigned(&id)?.is_some(),
            };
            news.extend(matters.then_some(entry));
        }
        Ok(Some(Sifted {
            seat: page.seat,
            place,
            digest: log.digest,
            news,
        }))
    }

    /// Verifies the new requests in each page, and returns each page's outcome.
    ///
    /// Two kinds of request need no verifying: one that is already stored in this very form, and
    /// one that more of these pages hold than members may be faulty, since an honest member has
    /// then verified it.
    fn verify_pages(
        &self,
        ledger: &Ledger,
        pages: &[Option<Sifted>],
        former: Era,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Vec<Result<bool, Refusal>>, StoreError> {
        let mut holders = HashMap::<Id, BTreeSet<u16>>::new();
        for page in pages.iter().flatten() {
            for news in &page.news {
                holders
                    .entry(news.request.form)
                    .or_default()
                    .insert(page.seat);
            }
        }
        let mut outcomes = Vec::new();
        for page in pages {
            let (all, mut unproved) =
                (page.as_ref().map_or(&[][..], |page| &page.news), Vec::new());
            let mut backing = Ok(());
            for OldRequest { id, form, request } in all.iter().map(|news| &*news.request) {
                if holders[form].len() > former.tolerance() {
                    continue;
                }
                backing = backing.and(expect_backed(
                    self.pool.as_ref(),
                    ledger,
                    id,
                    &request.body,
                )?);
                if !(ledger.unsigned(id)?).is_some_and(|known| known.forms().contains(request)) {
                    unproved.push((id, request));
                }
            }
            let checked = backing
                .map_err(Failure::from)
                .and_then(|()| self.verify_logged(&unproved, rng));
            outcomes.push(match checked {
                Ok(()) => Ok(!all.is_empty()),
                Err(Failure::Refused(refusal)) => Err(refusal),
                Err(Failure::Store(error)) => return Err(error),
                Err(other) => return Err(StoreError(other.to_string())),
            });
        }
        Ok(outcomes)
    }

    fn note_page(
        &self,
        ledger: &Ledger,
        harvest: &mut Harvest,
        page: &Sifted,
    ) -> Result<(), StoreError> {
        let mut news = page.news.clone();
        news.retain(|entry| !harvest.final_ids.contains(&entry.request.id));
        let is_signed = |entry: &&OldEntry| {
            self.network()
                .is_receipt(page.seat, &entry.request.id, &entry.receipt)
        };
        let are_signed: Vec<_> = news.par_iter().map(is_signed).collect();
        for (entry, has_signed) in news.into_iter().zip(are_signed) {
            self.note_sighting(ledger, harvest, (page.seat, has_signed), entry)?;
        }
        Ok(())
    }

    /// Records that the log of `seat` holds the entry, and makes its request due if that completes
    /// a quorum of receipts.
    fn note_sighting(
        &self,
        ledger: &Ledger,
        harvest: &mut Harvest,
        (seat, has_signed): (u16, bool),
        entry: &OldEntry,
    ) -> Result<(), StoreError> {
        let (id, request, former) = (entry.request.id, &entry.request.request, harvest.former);
        let mut record = match harvest.records.remove(&id) {
            Some(record) => record,
            None if harvest.final_ids.contains(&id) => return Ok(()),
            None => {
                harvest.order.push(id);
                ledger
                    .unsigned(&id)?
                    .unwrap_or_else(|| Unsigned::of(request.clone()))
            }
        };
        record.sight(seat, request, has_signed, entry.time);

        // A landmark promises that a quorum of the old logs has each entry before it. So in this
        // phase a certificate alone is not enough to sign a request.
        if harvest.phase == Phase::Following
            && record.is_signed_by_quorum(former)
            && let Some(request) = record.vouched_form(former)
        {
            let (request, times) = (request.clone(), record.times(former));
            harvest.due.push(Due { id, request, times });
            harvest.final_ids.insert(id);
            return Ok(());
        }
        if let Some(certificate) = entry
            .certificate
            .as_ref()
            .filter(|_| !record.has_certificate)
        {
            record.has_certificate = self.is_former_certificate(certificate, &id);
        }
        harvest.records.insert(id, record);
        Ok(())
    }

    fn store_harvest(
        &self,
        ledger: &mut Ledger,
        harvest: &Harvest,
        finals: &[Final],
        mut handover: Handover,
    ) -> Result<(), StoreError> {
        ledger.fetch_for(finals.iter().map(|signed| (&signed.id, signed.request())))?;
        ledger.fetch_unsigned(&harvest.order)?;
        for signed in finals {
            let latest = handover
                .latest_time
                .max(signed.latest_time.map(|time| time.min((self.clock)())));
            handover.latest_time = latest;
            signed.log(ledger, latest)?;
        }
        for (id, record) in harvest
            .order
            .iter()
            .filter_map(|id| harvest.records.get_key_value(id))
        {
            // Meanwhile another replica may have signed the request, or a wallet's submission may
            // have got it signed or displaced.
            let stored = ledger.unsigned(id)?;
            let is_wanted = handover.phase == Phase::Following || stored.is_some();
            if is_wanted && ledger.position_of(id)?.is_none() {
                // A former member may have handed over the certificate since the record was read.
                let mut record = record.clone();
                record.has_certificate |= stored.is_some_and(|stored| stored.has_certificate);
                ledger.put_unsigned(id, &record)?;
            }
        }
        if handover.phase == Phase::Following {
            ledger.add_landmark(self.identity.incarnation, &handover)?;
        }
        ledger.set_handover(&handover);
        Ok(())
    }
}
