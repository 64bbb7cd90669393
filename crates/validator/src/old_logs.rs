//! Reading the former committee's logs, side by side.
//!
//! Each request is noted with the logs that hold it. While the validator still follows, it signs and
//! logs a request as soon as a quorum's receipts show it to be final. Once it serves wallets, it looks
//! only at the requests that it has inherited: any other is in too few logs to be final.

use std::collections::{BTreeSet, HashMap};

use paxpay_protocol::live::{Era, LogDigest, LogEntry, Phase, Request, StampedEntry};
use paxpay_protocol::{Id, Refusal, digest};
use rand::{CryptoRng, Rng};

use crate::errors::Failure;
use crate::inheritance::Final;
use crate::ledger::{self, Ledger};
use crate::store::StoreError;
use crate::tenure::Handover;
use crate::unsigned::Unsigned;
use crate::validator::Validator;

/// Consecutive entries of a former member's log.
pub struct OldPage {
    /// That member's seat.
    pub seat: u16,
    /// Names its log.
    pub incarnation: u64,
    /// The position of the first entry.
    pub start: u64,
    /// The entries.
    pub entries: Vec<StampedEntry>,
}

/// An entry whose request may still matter.
struct News<'a> {
    id: Id,
    /// The hash of the whole request, with its proof.
    form: Id,
    stamped: &'a StampedEntry,
}

impl News<'_> {
    fn request(&self) -> &Request {
        &self.stamped.entry.submission.request
    }
}

/// A page that goes on where its log was left.
struct Sifted<'a> {
    seat: u16,
    place: usize,
    /// The log up to the page's end.
    digest: LogDigest,
    news: Vec<News<'a>>,
}

/// What some pages say of the requests in them.
struct Harvest {
    former: Era,
    phase: Phase,
    /// The requests that are not final yet.
    records: HashMap<Id, Unsigned>,
    /// Every request, in the order in which they were first seen.
    order: Vec<Id>,
    /// In the order in which they were shown to be final.
    finals: Vec<(Id, Final)>,
}

impl Validator {
    /// Takes in at most one page of each old log. For each it says whether it brought a request that
    /// was not known to be final, or why no honest member could have logged it. A page that does not
    /// go on where its log was left is passed over.
    #[doc(hidden)]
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
            finals: Vec::new(),
        };
        for (page, outcome) in sifted.iter().zip(&outcomes) {
            if let (Some(page), Ok(_)) = (page, outcome) {
                handover.logs[page.place].digest = page.digest;
                for news in &page.news {
                    self.note_sighting(&before, &mut harvest, page.seat, news, rng)?;
                }
            }
        }
        if handover != known {
            ledger::update(&*self.store, |ledger| {
                // Another replica may have read the same pages.
                if ledger.handover()?.as_ref() == Some(&known) {
                    self.store_harvest(ledger, &harvest, handover.clone())?;
                }
                Ok(())
            })?;
        }
        Ok(outcomes)
    }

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
        let id_of = |stamped: &StampedEntry| {
            stamped
                .entry
                .submission
                .request
                .body
                .id(self.network().id())
        };
        let ids: Vec<_> = page.entries.iter().map(id_of).collect();
        ledger.fetch_positions(&ids)?;
        ledger.fetch_unsigned(ids.iter())?;

        let mut news = Vec::new();
        for (id, stamped) in ids.into_iter().zip(&page.entries) {
            log.digest.add(&id);
            let matters = match handover.phase {
                Phase::Following => ledger.position_of(&id)?.is_none(),
                Phase::Open | Phase::Closed => ledger.unsigned(&id)?.is_some(),
            };
            if matters {
                let form = digest("request's form", &stamped.entry.submission.request);
                news.push(News { id, form, stamped });
            }
        }
        Ok(Some(Sifted {
            seat: page.seat,
            place,
            digest: log.digest,
            news,
        }))
    }

    /// A request that more logs hold than may be faulty has been verified by an honest member. Any other
    /// is verified here, unless it is known in this very form.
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
                holders.entry(news.form).or_default().insert(page.seat);
            }
        }
        let mut outcomes = Vec::new();
        for page in pages {
            let (all, mut unproved) =
                (page.as_ref().map_or(&[][..], |page| &page.news), Vec::new());
            for news in all
                .iter()
                .filter(|news| holders[&news.form].len() <= former.tolerance())
            {
                let known = ledger.unsigned(&news.id)?;
                if !known.is_some_and(|known| known.forms().contains(news.request())) {
                    unproved.push((&news.id, news.request()));
                }
            }
            outcomes.push(match self.verify_logged(&unproved, rng) {
                Ok(()) => Ok(!all.is_empty()),
                Err(Failure::Refused(refusal)) => Err(refusal),
                Err(Failure::Store(error)) => return Err(error),
            });
        }
        Ok(outcomes)
    }

    fn note_sighting(
        &self,
        ledger: &Ledger,
        harvest: &mut Harvest,
        seat: u16,
        news: &News,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<(), StoreError> {
        let (id, network, former) = (news.id, self.network(), harvest.former);
        let LogEntry { submission, answer } = &news.stamped.entry;
        let mut record = match harvest.records.remove(&id) {
            Some(record) => record,
            None if harvest.finals.iter().any(|(signed, _)| *signed == id) => return Ok(()),
            None => {
                harvest.order.push(id);
                ledger
                    .unsigned(&id)?
                    .unwrap_or_else(|| Unsigned::of(submission.request.clone()))
            }
        };
        let has_signed = network.is_receipt(seat, &id, &answer.receipt);
        record.sight(seat, &submission.request, has_signed, news.stamped.time);

        // A landmark promises that a quorum of logs has each entry before it, so no certificate will do.
        if harvest.phase == Phase::Following
            && record.is_signed_by_quorum(former)
            && let Some(request) = record.vouched_form(former)
            && let Some(signed) = self.sign_final(&id, request, record.times(former), rng)
        {
            harvest.finals.push((id, signed));
            return Ok(());
        }
        if let Some(certificate) = submission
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
        mut handover: Handover,
    ) -> Result<(), StoreError> {
        let finals = harvest.finals.iter();
        ledger.fetch_for(finals.clone().map(|(id, signed)| (id, signed.request())))?;
        ledger.fetch_unsigned(harvest.order.iter())?;
        for (id, signed) in finals {
            let latest = handover
                .latest_time
                .max(signed.latest_time.map(|time| time.min((self.clock)())));
            handover.latest_time = latest;
            signed.log(ledger, id, latest)?;
        }
        for (id, record) in harvest
            .order
            .iter()
            .filter_map(|id| harvest.records.get_key_value(id))
        {
            // Another replica may have signed the request, or a wallet had it signed or displaced.
            let is_wanted = handover.phase == Phase::Following || ledger.unsigned(id)?.is_some();
            if is_wanted && ledger.position_of(id)?.is_none() {
                ledger.put_unsigned(id, record)?;
            }
        }
        if handover.phase == Phase::Following {
            ledger.add_landmark(self.identity.incarnation, &handover)?;
        }
        ledger.set_handover(&handover);
        Ok(())
    }
}
