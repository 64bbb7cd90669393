//! Collects the receipts in the peers' logs, until those for one request make a certificate.
//!
//! Receipts are stored in the same write that moves the cursor past them. So no cursor waits for a
//! quorum, and no receipt is lost while its request could still become final.

use std::collections::BTreeMap;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{Answer, Bytes, Certificate, Cursor, Error, Id, LockKey, LogEntry, Request};
use rand::{CryptoRng, Rng};

use crate::entries::hash_of_coins;
use crate::errors::Failure;
use crate::id_list::IdList;
use crate::ledger;
use crate::ledger::{Ledger, named_key};
use crate::locks::key_of_displaced;
use crate::store::{StoreError, Table};
use crate::unsigned::UNSIGNED;
use crate::validator::Validator;

/// The ids that have a [`Receipts`] record.
const COLLECTING: IdList = IdList("collecting");
/// Counts the records whose request this validator has not signed.
const REFUSED_KEY: &[u8] = b"refused count";

fn key_of_record(id: &Id) -> Vec<u8> {
    named_key("receipts", id)
}

/// What one peer's log says of a request.
#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
struct Signing {
    receipt: Bytes<64>,
    /// The hash of the blinded coins that the peer has logged.
    coins: Bytes<32>,
}

/// The receipts that peers have given for one request. The record is kept until the request is both
/// certified and signed here, or is displaced.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Receipts {
    /// Each peer's receipt, which has been verified.
    by_seat: BTreeMap<u16, Signing>,
    lock_keys: Vec<LockKey>,
    /// The verified request, for as long as this validator has not signed it.
    refused: Option<Request>,
}

impl Receipts {
    /// How many peers have logged the request with these very blinded coins.
    pub(crate) fn signers_of(&self, request: &Request) -> usize {
        let coins = hash_of_coins(request);
        let signings = self.by_seat.values();
        signings.filter(|signing| signing.coins == coins).count()
    }
}

/// What is new in one entry of a peer's log, all of it verified.
struct News<'a> {
    id: Id,
    request: &'a Request,
    signing: Option<Signing>,
    certificate: Option<&'a Certificate>,
    /// Whether this validator had not signed the request when the entry was checked. The request's
    /// proof has then been verified too.
    is_refused: bool,
}

impl Ledger<'_> {
    fn fetch_receipts(&mut self, ids: &[Id]) -> Result<(), StoreError> {
        COLLECTING.fetch(self, ids)?;
        let keys = ids
            .iter()
            .flat_map(|id| [key_of_record(id), key_of_displaced(id)]);
        self.fetch(keys.map(|key| (Table::Meta, key)).collect())
    }

    pub(crate) fn receipts(&self, id: &Id) -> Result<Option<Receipts>, StoreError> {
        self.get(Table::Meta, &key_of_record(id))
    }

    fn refused_count(&self) -> Result<u64, StoreError> {
        Ok(self.get(Table::Meta, REFUSED_KEY)?.unwrap_or(0))
    }

    /// A lower bound on how many valid requests the validator holds and has not signed. It is the
    /// larger of two counts and not their sum, because what a recovery has found is mostly met
    /// again, and refused, while catching up.
    pub(crate) fn unsigned_requests(&self) -> Result<u64, StoreError> {
        Ok(UNSIGNED.count(self)?.max(self.refused_count()?))
    }

    pub(crate) fn set_receipts(
        &mut self,
        id: &Id,
        record: Option<&Receipts>,
    ) -> Result<(), StoreError> {
        let earlier = self.receipts(id)?;
        if earlier.as_ref() == record {
            return Ok(());
        }
        let refusals = |record: Option<&Receipts>| {
            u64::from(record.is_some_and(|record| record.refused.is_some()))
        };
        let (gone, added) = (refusals(earlier.as_ref()), refusals(record));
        if gone != added {
            let count = (self.refused_count()? + added).saturating_sub(gone);
            self.put(Table::Meta, REFUSED_KEY, &count);
        }
        self.put_or_delete(key_of_record(id), record);
        match record {
            Some(_) => COLLECTING.insert(self, id),
            None => COLLECTING.remove(self, id).map(drop),
        }
    }
}

/// Where a validator stands with one request in a peer's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acquaintance {
    /// The validator has signed the request.
    Signed,
    /// The validator has not signed the request, but keeps its certificate.
    Certified,
    /// The validator has neither signed the request nor seen its certificate.
    Unknown,
}

/// What came of collecting a page's receipts.
pub struct Collected {
    /// The requests that are now certified, and not signed here.
    pub due: Vec<Request>,
    /// Whether the page held a receipt or a certificate that was lacking.
    pub has_news: bool,
}

impl Validator {
    /// Whether the validator has signed each of these requests, or else keeps its certificate.
    pub fn acquaintance_with(&self, ids: &[Id]) -> Result<Vec<Acquaintance>, StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_certificates(ids)?;
        let acquaintance = |id| {
            Ok(match ledger.position_of(id)? {
                Some(_) => Acquaintance::Signed,
                None if ledger.keeps_certificate(id)? => Acquaintance::Certified,
                None => Acquaintance::Unknown,
            })
        };
        ids.iter().map(acquaintance).collect()
    }

    /// Collects the receipts and certificates in a page of the log of `peer`, and moves that log's
    /// cursor to `next`. Each entry comes with its id. If the page has an entry that no honest peer
    /// would log, nothing is stored.
    pub fn collect_receipts(
        &self,
        peer: u16,
        entries: &[(Id, LogEntry)],
        next: Cursor,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Collected, Failure> {
        let news = self.verify_news(peer, entries, rng)?;
        let ids: Vec<_> = news.iter().map(|news| news.id).collect();
        Ok(ledger::update(&*self.store, |ledger| {
            ledger.fetch_for(news.iter().map(|news| (&news.id, news.request)))?;
            ledger.fetch_receipts(&ids)?;
            let mut due = Vec::new();
            for news in &news {
                let record = add_news(ledger, peer, news)?;
                due.extend(self.file_receipts(ledger, &news.id, record)?);
            }
            let has_news = ledger.has_changes();
            ledger.set_peer_cursor(peer, next)?;
            Ok(Collected { due, has_news })
        })?)
    }

    fn verify_news<'a>(
        &self,
        peer: u16,
        entries: &'a [(Id, LogEntry)],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Vec<News<'a>>, Failure> {
        let (mut ledger, mut all_news, mut unproved) = (self.ledger(), Vec::new(), Vec::new());
        ledger.fetch_certificates(&Vec::from_iter(entries.iter().map(|(id, _)| *id)))?;
        for (id, LogEntry { submission, answer }) in entries {
            let request = &submission.request;
            let is_refused = ledger.position_of(id)?.is_none();
            let is_certified = ledger.keeps_certificate(id)?;
            if is_certified && !is_refused {
                continue;
            }
            let certificate = submission.certificate.as_ref().filter(|_| !is_certified);
            if let Some(certificate) = certificate {
                self.verify_certificate(certificate, id)?;
            }
            let signing = (*answer != Answer::UNSIGNED).then(|| Signing {
                receipt: answer.receipt,
                coins: hash_of_coins(request),
            });
            let is_own = |signing: Signing| self.network().is_receipt(peer, id, &signing.receipt);
            Error::unless(
                signing.is_none_or(is_own),
                "log",
                "it holds a receipt that is not its validator's",
            )?;
            if signing.is_none() && certificate.is_none() {
                continue;
            }
            if is_refused && !is_known_valid(&ledger, id, request)? {
                unproved.push((id, request));
            }
            all_news.push(News {
                id: *id,
                request,
                signing,
                certificate,
                is_refused,
            });
        }
        self.verify_logged(&unproved, rng)?;
        Ok(all_news)
    }

    /// Makes a certificate from the record if it has a quorum, and then stores the record, or
    /// deletes it if it is no longer needed. Returns the request if that is certified but not
    /// signed here.
    fn file_receipts(
        &self,
        ledger: &mut Ledger,
        id: &Id,
        mut record: Receipts,
    ) -> Result<Option<Request>, StoreError> {
        let is_signed = ledger.position_of(id)?.is_some();
        record.refused.take_if(|_| is_signed);
        let has_quorum = record.by_seat.len() + usize::from(is_signed) >= self.era.quorum();
        if has_quorum && !ledger.keeps_certificate(id)? {
            let of_peers = record
                .by_seat
                .iter()
                .map(|(seat, signing)| (*seat, signing.receipt));
            let own = is_signed.then(|| (self.index(), self.receipt_for(id)));
            ledger.keep_certificate(id, &Certificate(of_peers.chain(own).collect()))?;
        }
        let is_certified = ledger.keeps_certificate(id)?;
        if is_certified && is_signed {
            // A recovery may have found rivals of the request since it was signed.
            ledger.settle_locks(id, &record.lock_keys)?;
        }
        let has_served = match is_certified {
            true => is_signed,
            false => ledger.is_displaced(id, &record.lock_keys)?,
        };
        ledger.set_receipts(id, (!has_served).then_some(&record))?;
        Ok(record.refused.filter(|_| is_certified))
    }

    /// Whether the validator is still collecting receipts for any request.
    pub fn is_collecting(&self) -> Result<bool, StoreError> {
        Ok(COLLECTING.count(&self.ledger())? > 0)
    }

    /// The requests for which the validator is still collecting receipts.
    pub fn collecting(&self) -> Result<Vec<Id>, StoreError> {
        COLLECTING.all(&mut self.ledger())
    }

    /// The deposits and refunds among these requests that `peer` has signed, and this validator has not.
    pub fn awaiting_chain(&self, ids: &[Id], peer: u16) -> Result<Vec<Request>, StoreError> {
        let (mut ledger, mut requests) = (self.ledger(), Vec::new());
        ledger.fetch_receipts(ids)?;
        for id in ids {
            let record = ledger
                .receipts(id)?
                .filter(|record| record.by_seat.contains_key(&peer));
            let refused = record.and_then(|record| record.refused);
            requests.extend(refused.filter(|request| request.body.action.rests_on_chain()));
        }
        Ok(requests)
    }

    /// Goes through the receipts of these requests again, since certificates may have come for them
    /// or for their rivals. Returns the requests that are certified but not signed here.
    pub fn review_receipts(&self, ids: &[Id]) -> Result<Vec<Request>, StoreError> {
        ledger::update_if_needed(&*self.store, |ledger| {
            ledger.fetch_certificates(ids)?;
            ledger.fetch_receipts(ids)?;
            let mut due = Vec::new();
            for id in ids {
                if let Some(record) = ledger.receipts(id)? {
                    due.extend(self.file_receipts(ledger, id, record)?);
                }
            }
            Ok(due)
        })
    }
}

/// Whether this very request, with its proof, has been verified before.
fn is_known_valid(ledger: &Ledger, id: &Id, request: &Request) -> Result<bool, StoreError> {
    let (record, unsigned) = (ledger.receipts(id)?, ledger.unsigned(id)?);
    Ok(
        record.is_some_and(|record| record.refused.as_ref() == Some(request))
            || unsigned.is_some_and(|unsigned| unsigned.forms().contains(request)),
    )
}

/// Keeps the entry's certificate, and returns the request's record with the entry in it.
fn add_news(ledger: &mut Ledger, peer: u16, news: &News) -> Result<Receipts, StoreError> {
    if let Some(certificate) = news.certificate {
        ledger.keep_certificate(&news.id, certificate)?;
    }
    let mut record = ledger.receipts(&news.id)?.unwrap_or_else(|| Receipts {
        by_seat: BTreeMap::new(),
        lock_keys: news.request.body.action.lock_keys(),
        refused: None,
    });
    record
        .by_seat
        .extend(news.signing.map(|signing| (peer, signing)));
    let has_fewer_signers =
        |kept: &Request| record.signers_of(kept) < record.signers_of(news.request);
    if news.is_refused && record.refused.as_ref().is_none_or(has_fewer_signers) {
        record.refused = Some(news.request.clone());
    }
    Ok(record)
}
