//! The certificates that a validator keeps beside its log, so that final requests outlive lost
//! stores.

use std::collections::BTreeMap;

use paxpay_protocol::{Certificate, Id};

use crate::errors::Failure;
use crate::ledger;
use crate::ledger::Ledger;
use crate::segments::{SEGMENT_ENTRIES, Segment};
use crate::store::{StoreError, Table};
use crate::validator::Validator;

impl Ledger<'_> {
    /// Reads ahead the log positions and the certificates of these requests.
    pub(crate) fn fetch_certificates(&mut self, ids: &[Id]) -> Result<(), StoreError> {
        let keys_of =
            |id: &Id| [Table::Requests, Table::Certificates].map(|table| (table, id.0.to_vec()));
        self.fetch(ids.iter().flat_map(keys_of).collect())
    }

    /// The request's certificate, if the store itself holds it. The archive is not read.
    pub(crate) fn certificate(&self, id: &Id) -> Result<Option<Certificate>, StoreError> {
        self.get(Table::Certificates, &id.0)
    }

    /// The segment of the archive that holds the request's certificate.
    fn segment_of_certificate(&self, id: &Id) -> Result<Option<Segment>, StoreError> {
        let stub = self.stub_of(id)?;
        if !stub.is_some_and(|stub| stub.has_archived_certificate()) {
            return Ok(None);
        }
        let segment_at = |position| Segment::Certificates(position / SEGMENT_ENTRIES);
        Ok(self.position_of(id)?.map(segment_at))
    }

    /// Whether the store or the archive has the request's certificate.
    pub(crate) fn keeps_certificate(&self, id: &Id) -> Result<bool, StoreError> {
        Ok(self.raw(Table::Certificates, &id.0)?.is_some()
            || self.segment_of_certificate(id)?.is_some())
    }

    /// Stores the request's certificate, unless one is kept already. The caller must have verified
    /// it, and checked that it is of the validator's own era.
    pub(crate) fn keep_certificate(
        &mut self,
        id: &Id,
        certificate: &Certificate,
    ) -> Result<(), StoreError> {
        if !self.keeps_certificate(id)? {
            self.raise_format()?;
            self.put(Table::Certificates, &id.0, certificate);
        }
        Ok(())
    }
}

impl Validator {
    /// The certificate of each request, or `None` where the validator keeps none. This may read the
    /// archive.
    pub fn certificates(&self, ids: &[Id]) -> Result<Vec<Option<Certificate>>, StoreError> {
        let (mut ledger, mut found) = (self.ledger(), Vec::new());
        // The certificates are read first, so that one which moves meanwhile is found in the
        // archive.
        ledger.fetch(
            ids.iter()
                .map(|id| (Table::Certificates, id.0.to_vec()))
                .collect(),
        )?;
        ledger.fetch_positions(ids)?;
        let mut archived = BTreeMap::<_, Vec<_>>::new();
        for (place, id) in ids.iter().enumerate() {
            found.push(ledger.certificate(id)?);
            if let (None, Some(segment)) = (&found[place], ledger.segment_of_certificate(id)?) {
                archived.entry(segment).or_default().push(place);
            }
        }
        for (segment, places) in archived {
            let certificates = self.archived_certificates(segment)?;
            for place in places {
                found[place] = certificates.get(&ids[place]).cloned();
            }
        }
        Ok(found)
    }

    /// Whether [`Validator::certificates`] would read the archive for these requests.
    pub fn has_archived_certificates(&self, ids: &[Id]) -> Result<bool, StoreError> {
        let mut ledger = self.ledger();
        ledger.fetch_positions(ids)?;
        for id in ids {
            if ledger.segment_of_certificate(id)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Verifies and stores the certificates that a peer has handed over. If any new one is invalid,
    /// none is stored.
    pub fn keep_certificates(&self, certificates: &[(Id, Certificate)]) -> Result<(), Failure> {
        let ids: Vec<_> = certificates.iter().map(|(id, _)| *id).collect();
        let (mut before, mut news) = (self.ledger(), Vec::new());
        before.fetch_certificates(&ids)?;
        for (id, certificate) in certificates {
            if !before.keeps_certificate(id)? {
                self.verify_certificate(certificate, id)?;
                news.push((id, certificate));
            }
        }
        if news.is_empty() {
            return Ok(());
        }
        Ok(ledger::update(&*self.store, |ledger| {
            ledger.fetch_certificates(&ids)?;
            let keep =
                |(id, certificate): &(&Id, &Certificate)| ledger.keep_certificate(id, certificate);
            news.iter().try_for_each(keep)
        })?)
    }
}
