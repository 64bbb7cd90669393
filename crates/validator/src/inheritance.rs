//! Takes over from the former committee's sealed logs. "Changing the committee" in
//! `docs/protocol.md` has the steps, and argues why they are safe.
//!
//! The new member, or heir, *takes* an old log once it has read all that the log's seal covers. It
//! *inherits* a request by locking it without signing it. It signs such a request only when that is
//! shown to be final, or passes the validator's ordinary step.

use std::borrow::Cow;

use paxpay_protocol::{
    Certificate, Closing, Cursor, Era, HandoverReport, Id, LogEntry, OldLog, Phase, ProofStatement,
    Refusal, Request, Seal, StampedEntry, Submission,
};
use rand::{CryptoRng, Rng};
use rayon::prelude::*;

use crate::errors::Failure;
use crate::ledger;
use crate::ledger::{Ledger, LockRecord};
use crate::pool::Pooled;
use crate::store::StoreError;
use crate::tenure::{Handover, Reading};
use crate::unsigned::UNSIGNED;
use crate::validator::Validator;

/// How many inherited requests are signed with one write.
const BATCH: usize = 64;

/// A request that the former committee has made final, and that is to be signed again.
pub(crate) struct Due {
    pub(crate) id: Id,
    pub(crate) request: Request,
    /// When the request was accepted, and an upper bound on that time, as
    /// [`Unsigned::times`](crate::unsigned::Unsigned::times) returns them.
    pub(crate) times: (Option<u64>, Option<u64>),
}

/// A request that the former committee has made final, with this validator's answer.
pub(crate) struct Final {
    pub(crate) id: Id,
    stamped: StampedEntry,
    /// An upper bound on the time at which the former committee accepted the request.
    pub(crate) latest_time: Option<u64>,
}

impl Final {
    pub(crate) fn request(&self) -> &Request {
        &self.stamped.entry.submission.request
    }

    /// Locks and logs the request, unless this validator has already signed it or a rival. Rivals
    /// that are only inherited are displaced.
    pub(crate) fn log(&self, ledger: &mut Ledger, order: Option<u64>) -> Result<(), StoreError> {
        let id = &self.id;
        let keys = self.request().body.action.lock_keys();
        if ledger.position_of(id)?.is_none() && !ledger.has_signed_rival(id, &keys)? {
            ledger.take_locks(id, &keys)?;
            ledger.log_inherited(id, self.stamped.clone(), order)?;
        }
        ledger.forget_unsigned(id)
    }
}

/// Decides which unsigned requests are inherited. A request is locked if so many of the `taken`
/// logs hold it that it could be final, and no rival has been signed here. The others are freed and
/// forgotten.
fn weigh(ledger: &mut Ledger, taken: &[u16], former: Era) -> Result<(), StoreError> {
    let fewest_holders = taken.len() - 2 * former.tolerance();
    for id in UNSIGNED.all(ledger)? {
        let Some(record) = ledger.unsigned(&id)? else {
            continue;
        };
        let keys = record.lock_keys();
        if record.holders_among(taken) >= fewest_holders && !ledger.has_signed_rival(&id, &keys)? {
            ledger.share_locks(&id, &keys)?;
            ledger.set_claim(
                &id,
                Some(&LockRecord {
                    keys,
                    certified: false,
                }),
            );
        } else {
            ledger.give_up_locks(&id, &keys)?;
            ledger.set_claim(&id, None);
            ledger.forget_unsigned(&id)?;
        }
    }
    Ok(())
}

/// How many inherited requests a further log could free, or show to be final.
fn count_doubtful(ledger: &Ledger) -> Result<u64, StoreError> {
    match ledger.handover()? {
        Some(handover)
            if handover.phase == Phase::Open && !handover.logs.iter().all(Reading::is_taken) =>
        {
            UNSIGNED.count(ledger)
        }
        _ => Ok(0),
    }
}

fn malformed(cause: impl Into<String>) -> Failure {
    Refusal::Malformed(cause.into()).into()
}

impl Validator {
    /// How far the validator has come in taking over from the former committee.
    pub fn phase(&self) -> Result<Phase, StoreError> {
        self.ledger().phase()
    }

    /// Where to resume reading the log of the former member `seat`. `None` means that no more of
    /// that log is needed.
    pub fn old_log_cursor(&self, seat: u16) -> Result<Option<Cursor>, StoreError> {
        let place = self.former_era().and_then(|former| former.place_of(seat));
        let handover = self.ledger().unclosed_handover()?;
        let log = handover
            .zip(place)
            .map(|(handover, place)| handover.logs[place]);
        Ok(log.filter(|log| !log.is_taken()).map(|log| log.digest.end))
    }

    /// Whether the validator must adopt the policy that a seal names, before it can take the sealed
    /// log.
    pub fn needs_policy_of(&self, seal: &Seal) -> Result<bool, StoreError> {
        let ledger = self.ledger();
        ledger.handover()?.map_or(Ok(false), |handover| {
            self.lacks_policy(&ledger, &handover, seal)
        })
    }

    /// The unsigned requests from the old logs for which the validator has seen no certificate.
    pub fn uncertified_inheritance(&self) -> Result<Vec<Id>, StoreError> {
        let (mut ledger, mut ids) = (self.ledger(), Vec::new());
        for id in UNSIGNED.all(&mut ledger)? {
            if ledger
                .unsigned(&id)?
                .is_some_and(|record| !record.has_certificate)
            {
                ids.push(id);
            }
        }
        Ok(ids)
    }

    /// Verifies certificates that a former member has kept, and notes that their requests are
    /// final.
    pub fn note_former_certificates(
        &self,
        certificates: &[(Id, Certificate)],
    ) -> Result<(), Failure> {
        let is_valid =
            |(id, certificate): &(Id, Certificate)| self.is_former_certificate(certificate, id);
        if !certificates.iter().all(is_valid) {
            return Err(malformed(
                "it has handed over a certificate that is not valid",
            ));
        }
        Ok(ledger::update_if_needed(&*self.store, |ledger| {
            for (id, _) in certificates {
                if let Some(mut record) = ledger.unsigned(id)? {
                    record.has_certificate = true;
                    ledger.put_unsigned(id, &record)?;
                }
            }
            Ok(())
        })?)
    }

    /// Takes the log of the former member `seat`, and returns whether it did. For that, the
    /// validator must have read all that the seal covers, and [`Validator::needs_policy_of`] must
    /// be false for the seal.
    ///
    /// Once a quorum of logs is taken, call [`Validator::sign_inherited`] after each.
    pub fn take_old_log(&self, seat: u16, seal: &Seal) -> Result<bool, Failure> {
        let former = self
            .former_era()
            .filter(|_| seal.is_of(seat, self.network()));
        let Some((former, Some(place))) = former.map(|former| (former, former.place_of(seat)))
        else {
            return Err(malformed("the seal is not that former member's"));
        };
        // A seal does not name the committee that it hands over to. So it counts only once the
        // former committee has agreed to this validator's network file.
        self.network().expect_agreed()?;
        let consent_in = |pool: &Pooled| pool.consent_in(seal, seat, self.network(), former);
        let consent = self.pool.as_ref().map(consent_in).transpose()?;
        ledger::update(&*self.store, |ledger| {
            let Some(mut handover) = ledger.unclosed_handover()? else {
                return Ok(Ok(false));
            };
            let lacks_policy = self.lacks_policy(ledger, &handover, seal)?;
            let log = &mut handover.logs[place];
            if log.digest.end != seal.log.end || lacks_policy {
                return Ok(Ok(false));
            }
            if log.digest.chain != seal.log.chain {
                return Ok(Err(malformed(
                    "the log that it showed is not the one that it sealed",
                )));
            }
            log.sealed_policy = Some(seal.policy_hash);
            let taken = handover.taken(former);
            if let Some(consent) = consent {
                ledger.keep_handover_consent(seat, consent)?;
            }
            if taken.len() >= former.quorum() {
                weigh(ledger, &taken, former)?;
                handover.phase = Phase::Open;
            }
            ledger.set_handover(&handover);
            Ok(Ok(true))
        })?
    }

    /// Signs each inherited request that is known to be final, or that passes the ordinary step.
    pub fn sign_inherited(&self, rng: &mut (impl Rng + CryptoRng)) -> Result<(), StoreError> {
        let (Some(former), Phase::Open) = (self.former_era(), self.phase()?) else {
            return Ok(());
        };
        if self.awaits_peers() {
            return Ok(());
        }
        let ids = UNSIGNED.all(&mut self.ledger())?;
        // Final requests go first, since they may displace rivals and so free the locks that other
        // requests need.
        for ids in ids.chunks(BATCH) {
            self.sign_those_final(ids, false, former)?;
        }
        for ids in ids.chunks(BATCH) {
            let mut batch = Vec::new();
            for id in ids {
                let forms = self
                    .ledger()
                    .unsigned(id)?
                    .map(|record| record.forms().to_vec());
                let afresh = |request| Submission {
                    request,
                    certificate: None,
                };
                batch.extend(forms.into_iter().flatten().map(afresh));
            }
            for outcome in self.answer(&batch, rng) {
                if let Err(Failure::Store(error)) = outcome {
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Closes the handover, on its operator's order.
    pub fn close_handover(&self, closing: &Closing) -> Result<(), Failure> {
        if !closing.is_of(self.index(), self.network()) {
            return Err(malformed(
                "only this validator's own key closes its handover",
            ));
        }
        match self.phase()? {
            Phase::Closed => return Ok(()),
            // While it awaits its peers, the validator cannot sign the final requests before
            // closing. Forcing is still allowed, because a peer can recover only from a validator
            // that has closed.
            _ if self.awaits_peers() && !closing.is_forced => return Err(Failure::AwaitingPeers),
            Phase::Following => {
                return Err(malformed("it has not taken a quorum of sealed logs yet"));
            }
            Phase::Open => {}
        }
        // The former members erase their keys after the close, and only those can hand the pool over.
        if self
            .pool
            .as_ref()
            .is_some_and(|pool| pool.era() < Some(self.era.number()))
        {
            return Err(malformed(
                "its chain node does not show the pool's handover as final. `paxpay pool submit` sends that",
            ));
        }
        let doubtful = count_doubtful(&self.ledger())?;
        if doubtful > 0 && !closing.is_forced {
            return Err(malformed(format!(
                "{doubtful} inherited requests are unsigned, and a log that it has not taken could free their \
                 coins or show them to be final. Force the closing only if that log is lost for good"
            )));
        }
        Ok(self.log_all_unsigned()?)
    }

    /// Reports on the handover to this validator. The seal and the counts of unread entries are
    /// left for the server to fill in.
    pub fn handover_report(&self) -> Result<HandoverReport, StoreError> {
        let ledger = self.ledger();
        let logs = ledger
            .handover()?
            .into_iter()
            .flat_map(|handover| handover.logs);
        let (phase, mut landmarks) = (ledger.phase()?, ledger.landmarks()?);
        // A recovery gives the log another incarnation, in which the earlier landmarks mean
        // nothing.
        landmarks.retain(|landmark| landmark.cursor.incarnation == self.identity.incarnation);
        Ok(HandoverReport {
            phase,
            old_logs: logs
                .map(|log| OldLog {
                    read: log.digest.end.position,
                    is_taken: log.is_taken(),
                    unread: None,
                })
                .collect(),
            doubtful: count_doubtful(&ledger)?,
            landmarks,
            seal: None,
        })
    }
}

impl Validator {
    /// Whether an heir that is still following must adopt the seal's policy, as it must if its own
    /// has an earlier epoch.
    ///
    /// If the two policies differ but share an epoch, the seal's wins once more seals name it than
    /// name the held one, and more than may be faulty. This seal is not in `handover` yet, which is
    /// why the comparison is `>=`.
    fn lacks_policy(
        &self,
        ledger: &Ledger,
        handover: &Handover,
        seal: &Seal,
    ) -> Result<bool, StoreError> {
        let held = self.policy_in(ledger)?;
        let may_lie = self.former_era().map_or(0, Era::tolerance);
        let seals_for = |hash: Id| {
            handover
                .logs
                .iter()
                .filter(|log| log.sealed_policy == Some(hash))
                .count()
        };
        let own_hash = Seal::hash_of(&held);
        let is_outvoted = seal.policy_hash != own_hash
            && seals_for(seal.policy_hash) >= may_lie.max(seals_for(own_hash));
        Ok(handover.phase == Phase::Following
            && (held.terms.epoch < seal.policy_epoch
                || held.terms.epoch == seal.policy_epoch && is_outvoted))
    }

    pub(crate) fn is_former_certificate(&self, certificate: &Certificate, id: &Id) -> bool {
        certificate.era(self.network()) == self.former_era()
            && certificate.verify(self.network(), id).is_ok()
    }

    /// Signs each of these requests, on all cores, and keeps their order.
    pub(crate) fn sign_finals(&self, due: &[Due]) -> Vec<Final> {
        let sign_batch = |due: &[Due]| {
            let requests: Vec<_> = due.iter().map(|due| (&due.id, &due.request)).collect();
            let statements = ProofStatement::of_each(&requests);
            let stated: Vec<_> = (due.iter().zip(&statements))
                .filter_map(|(due, statement)| Some((due, statement.as_ref().ok()?)))
                .collect();
            let to_sign: Vec<_> = stated
                .iter()
                .map(|(due, statement)| (&due.id, *statement))
                .collect();
            let answers = self.sign_each(&to_sign, &mut rand::thread_rng());
            let signed = stated.iter().zip(answers).map(|((due, _), answer)| {
                let submission = Submission {
                    request: due.request.clone(),
                    certificate: None,
                };
                let (time, latest_time) = due.times;
                let stamped = StampedEntry {
                    entry: LogEntry { submission, answer },
                    time,
                };
                Final {
                    id: due.id,
                    stamped,
                    latest_time,
                }
            });
            signed.collect::<Vec<_>>()
        };
        due.par_chunks(BATCH).flat_map_iter(sign_batch).collect()
    }

    /// Signs and logs each of these inherited requests that is known to be final. `are_certified`
    /// means that the caller has verified a certificate for every one.
    fn sign_those_final(
        &self,
        ids: &[Id],
        are_certified: bool,
        former: Era,
    ) -> Result<(), StoreError> {
        // A retired circuit's proof may be forged, and could get a second message signed under a
        // base that is signed already. That would let anyone forge coins.
        let is_sound =
            |form: &&Request| self.network().keys_of(form).is_ok_and(|keys| !keys.retired);
        let mut due = Vec::new();
        for id in ids {
            if let Some(record) = self.ledger().unsigned(id)?
                && (are_certified || record.has_certificate || record.is_signed_by_quorum(former))
                && let Some(form) = record
                    .vouched_form(former)
                    .or(record.forms().iter().find(is_sound))
            {
                due.push(Due {
                    id: *id,
                    request: form.clone(),
                    times: record.times(former),
                });
            }
        }
        let finals = self.sign_finals(&due);
        if finals.is_empty() {
            return Ok(());
        }
        ledger::update(&*self.store, |ledger| {
            ledger.expect_signing()?;
            for signed in &finals {
                if ledger.phase()? == Phase::Open && ledger.unsigned(&signed.id)?.is_some() {
                    signed.log(ledger, Some((self.clock)()))?;
                }
            }
            Ok(())
        })
    }

    /// Returns the batch without any certificate of an earlier committee, whose keys may have been
    /// stolen since.
    ///
    /// Until the handover is closed, a valid certificate of the committee just before still counts
    /// for an inherited request. Such a request is signed here, before its certificate is dropped.
    pub(crate) fn use_former_certificates<'b>(
        &self,
        batch: &'b [Submission],
        ids: &[Id],
    ) -> Result<Cow<'b, [Submission]>, StoreError> {
        let is_earlier = |certificate: &Certificate| {
            certificate
                .0
                .keys()
                .any(|seat| *seat < self.era.seats().start)
        };
        let has_earlier =
            |submission: &Submission| submission.certificate.as_ref().is_some_and(is_earlier);
        let Some(former) = self.former_era().filter(|_| batch.iter().any(has_earlier)) else {
            return Ok(Cow::Borrowed(batch));
        };
        let (mut batch, mut certified) = (batch.to_vec(), Vec::new());
        let is_open = self.phase()? == Phase::Open && !self.awaits_peers();
        for (submission, id) in batch.iter_mut().zip(ids) {
            if let Some(certificate) = submission.certificate.take_if(|held| is_earlier(held))
                && is_open
                && self.ledger().unsigned(id)?.is_some()
                && self.is_former_certificate(&certificate, id)
            {
                certified.push(*id);
            }
        }
        self.sign_those_final(&certified, true, former)?;
        Ok(Cow::Owned(batch))
    }
}
