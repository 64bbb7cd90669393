//! Checks, locks and signs a batch of requests. The steps are numbered as under "The validator's
//! step" in `docs/protocol.md`.
//!
//! Steps 2 to 4 run twice: first to spare the cost of a proof, then inside the one write, where
//! they count. No answer is returned before that write is durable.

use paxpay_protocol::{
    AcceptedKeys, Answer, Bytes, Certificate, Error, Id, LogEntry, PolicyHeader, ProofStatement,
    Purpose, Refusal, Request, Submission,
};
use paxpay_snark::Proof;
use rand::{CryptoRng, Rng};

use crate::entries::Stub;
use crate::errors::Failure;
use crate::ledger;
use crate::ledger::Ledger;
use crate::pool::expect_backed;
use crate::store::StoreError;
use crate::validator::Validator;
use crate::verifying::{Unverified, proved_statements};

/// What is left to do for one request of a batch.
enum Task<'a> {
    /// Nothing is left to do: the request was refused, or has been answered before.
    Reply(Result<Answer, Failure>),
    /// The request's proof has yet to be verified. A task still in this state after step 5 has an
    /// invalid proof.
    Verify(Box<Unverified<'a>>),
    /// The request is verified and signed, but its answer must not leave before the write.
    Write(Answer),
    /// The request is already in the log with this answer, and has now come with a certificate that
    /// must be logged.
    Certify(Answer),
}

impl Validator {
    /// Answers each submission, with one batch verification per circuit and at most one write.
    /// `rng` must be unpredictable to clients.
    pub fn answer(
        &self,
        batch: &[Submission],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Vec<Result<Answer, Failure>> {
        self.try_answer(batch, rng)
            .unwrap_or_else(|error| vec![Err(error.into()); batch.len()])
    }

    fn try_answer(
        &self,
        batch: &[Submission],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Vec<Result<Answer, Failure>>, StoreError> {
        let id_of = |submission: &Submission| submission.request.body.id(self.network().id());
        let ids: Vec<_> = batch.iter().map(id_of).collect();
        let batch = &*self.use_former_certificates(batch, &ids)?;
        let requests = || batch.iter().map(|submission| &submission.request);
        let read_ahead = |ledger: &mut Ledger| {
            ledger.fetch_for(ids.iter().zip(requests()))?;
            ledger.expect_signing()
        };
        let mut before = self.ledger();
        read_ahead(&mut before)?;

        let mut tasks = Vec::new();
        for (submission, id) in batch.iter().zip(&ids) {
            let screened = self.screen(&before, submission, id, rng);
            tasks.push(screened.unwrap_or_else(|failure| Task::Reply(Err(failure))));
        }
        self.verify_and_sign(&mut tasks, rng);

        if !tasks
            .iter()
            .any(|task| matches!(task, Task::Write(_) | Task::Certify(_)))
        {
            return self.conclude(&mut before, batch, &ids, &tasks);
        }
        ledger::update(&*self.store, |ledger| {
            read_ahead(ledger)?;
            self.conclude(ledger, batch, &ids, &tasks)
        })
    }

    /// Step 1: decodes the request strictly, and finds the key that its proof must verify under.
    fn decode<'a>(&'a self, id: &'a Id, request: &'a Request) -> Result<Unverified<'a>, Error> {
        let verifiers = self.versions.latest();
        let relation = verifiers.network().check_form(request)?;
        if let Some((pool, withdrawal)) = self.pool.as_ref().zip(request.body.withdrawal()) {
            pool.contract().check_withdrawal(withdrawal)?;
        }
        let proof =
            Proof::from_bytes(&request.proof.0).map_err(|cause| Error::invalid("proof", cause))?;
        for output in 0..request.blinded.len() {
            request.blinded_coin(output)?;
        }
        Ok(Unverified {
            id,
            request,
            relation,
            verifier: verifiers.of(request)?,
            proof,
        })
    }

    /// Steps 1 to 4: the checks that come before the costly proof. Returns what is left to do for
    /// the request.
    fn screen<'a>(
        &'a self,
        ledger: &Ledger,
        submission: &'a Submission,
        id: &'a Id,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Task<'a>, Failure> {
        ledger.expect_accepting()?;
        let Submission {
            request,
            certificate,
        } = submission;
        let unverified = self.decode(id, request)?;
        if let Some(certificate) = certificate {
            self.verify_certificate(certificate, id)?;
        }
        if let Some(stored) = ledger.entry_of(id)? {
            let brings_certificate =
                certificate.is_some() && stored.submission.certificate.is_none();
            // Logging the certificate would grow the log. Before the peers have answered, that
            // could take the log past their cursors, and hide a rollback.
            if brings_certificate && self.awaits_peers() {
                return Err(Failure::AwaitingPeers);
            }
            return Ok(if brings_certificate {
                Task::Certify(stored.answer)
            } else {
                Task::Reply(Ok(stored.answer))
            });
        }
        if let Some(stub) = ledger.stub_of(id)? {
            // A late certificate for an archived request is logged with a new copy of that request,
            // which has to be verified. Otherwise signing again is enough.
            let brings_certificate = certificate.is_some() && !stub.logs_certificate();
            if !brings_certificate || !stub.has_coins_of(request) {
                return Ok(Task::Reply(Ok(self.sign_again(submission, id, stub, rng)?)));
            }
        }
        let policy = self.policy_in(ledger)?;
        // The signature on the validator's own policy was checked when it took that policy.
        if request.policy != Some(policy) {
            request.verify_authority(self.network(), id, AcceptedKeys::Any)?;
        }
        // This check comes before `check_current`, since only a refusal for an old policy lets a
        // wallet drop its transfer.
        let admitted = check_admissible(ledger, submission, id, &policy);
        // A store that may have been rolled back can be trusted that a lock is held, but not that
        // one is free.
        let is_locked = matches!(admitted, Err(Failure::Refused(Refusal::Locked { .. })));
        if self.awaits_peers() && !is_locked {
            return Err(Failure::AwaitingPeers);
        }
        admitted?;
        if !is_certified(ledger, submission, id)? {
            self.check_current(request, id)?;
            expect_backed(self.pool.as_ref(), ledger, id, &request.body)??;
        } else if ledger.position_of(id)?.is_none() {
            self.check_vouched(ledger, request, id)?;
        }
        Ok(Task::Verify(Box::new(unverified)))
    }

    /// Verifies a certificate, and requires it to be of this validator's own committee. No other
    /// may override a lock.
    pub(crate) fn verify_certificate(
        &self,
        certificate: &Certificate,
        id: &Id,
    ) -> Result<(), Error> {
        certificate.verify(self.network(), id)?;
        let is_own = certificate.era(self.network()) == Some(self.era);
        Error::unless(is_own, "certificate", "it is another committee's")
    }

    /// Verifies requests from another validator's log. If any is one that no honest validator would
    /// log, they are all refused.
    pub(crate) fn verify_logged(
        &self,
        requests: &[(&Id, &Request)],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<(), Failure> {
        let mut proofs = Vec::new();
        for (id, request) in requests {
            proofs.push(self.decode(id, request)?);
            request.verify_authority(self.network(), id, AcceptedKeys::Any)?;
        }
        let proofs: Vec<_> = proofs.iter().collect();
        if proved_statements(&proofs, rng).iter().any(Option::is_none) {
            return Err(Refusal::InvalidProof.into());
        }
        Ok(())
    }

    /// The answer to a request whose entry is archived. Shares are deterministic, so signing the
    /// same blinded coins gives the same answer. Any other coins get the receipt alone.
    fn sign_again(
        &self,
        submission: &Submission,
        id: &Id,
        stub: Stub,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Answer, Error> {
        let mut statement = ProofStatement::of(&submission.request, id)?;
        if !stub.has_coins_of(&submission.request) {
            statement.outputs.clear();
        }
        Ok(self.sign(id, &statement, rng))
    }

    /// Refuses a request that relies on a retired circuit or on an authority's former key, since
    /// those count only for requests that are already final. A policy is exempt: it stays in force
    /// until the next, whichever key signed it.
    fn check_current(&self, request: &Request, id: &Id) -> Result<(), Refusal> {
        let keys = self.network().keys_of(request)?;
        if keys.retired {
            let cause = format!(
                "version {} of the `{}` circuit is retired",
                keys.version, keys.name
            );
            return Err(Refusal::Superseded(cause));
        }
        let under_policy = request
            .policy
            .is_some_and(|header| header.terms.waiver_for.is_none());
        if under_policy {
            return Ok(());
        }
        request
            .verify_authority(self.network(), id, AcceptedKeys::Current)
            .map_err(|_| Refusal::Superseded("it is signed by a key that has been replaced".into()))
    }

    /// Refuses a certified request of a retired circuit, unless more peers than may be faulty have
    /// logged the same blinded coins. Such a proof may be forged, and could get a second message
    /// signed under a base that others have signed.
    fn check_vouched(&self, ledger: &Ledger, request: &Request, id: &Id) -> Result<(), Failure> {
        if !self.network().keys_of(request)?.retired {
            return Ok(());
        }
        let signers = ledger
            .receipts(id)?
            .map_or(0, |record| record.signers_of(request));
        if signers > self.era.tolerance() {
            return Ok(());
        }
        let cause =
            "its circuit is retired, and too few of this validator's peers have logged its coins";
        Err(Refusal::Superseded(cause.into()).into())
    }

    /// Step 5: verifies the proofs, and signs each request whose proof is valid. The other tasks
    /// are left as they are.
    fn verify_and_sign(&self, tasks: &mut [Task], rng: &mut (impl Rng + CryptoRng)) {
        let (mut places, mut proofs) = (Vec::new(), Vec::new());
        for (place, task) in tasks.iter().enumerate() {
            if let Task::Verify(proof) = task {
                places.push(place);
                proofs.push(&**proof);
            }
        }
        let (mut signed_places, mut proved) = (Vec::new(), Vec::new());
        let statements = proved_statements(&proofs, rng);
        for ((place, proof), statement) in places.into_iter().zip(proofs).zip(&statements) {
            if let Some(statement) = statement {
                signed_places.push(place);
                proved.push((proof.id, statement));
            }
        }
        let answers = self.sign_each(&proved, rng);
        for (place, answer) in signed_places.into_iter().zip(answers) {
            tasks[place] = Task::Write(answer);
        }
    }

    pub(crate) fn receipt_for(&self, id: &Id) -> Bytes<64> {
        self.signer.sign(Purpose::Receipt, self.network().id(), id)
    }

    pub(crate) fn sign(
        &self,
        id: &Id,
        statement: &ProofStatement,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Answer {
        self.sign_each(&[(id, statement)], rng).swap_remove(0)
    }

    /// Makes the answer to each request. All their outputs are signed together, which is faster
    /// than one by one.
    pub(crate) fn sign_each(
        &self,
        proved: &[(&Id, &ProofStatement)],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Vec<Answer> {
        let outputs: Vec<_> = proved
            .iter()
            .flat_map(|(_, statement)| statement.outputs.iter().copied())
            .collect();
        let mut shares = self
            .share
            .sign_each(&outputs, rng)
            .into_iter()
            .map(|share| Bytes(share.to_bytes()));
        let answer = |(id, statement): &(&Id, &ProofStatement)| Answer {
            shares: shares.by_ref().take(statement.outputs.len()).collect(),
            receipt: self.receipt_for(id),
        };
        proved.iter().map(answer).collect()
    }

    /// Commits the signed requests, and returns the outcome of every request. A failure of the
    /// store fails them all, so that nothing is written.
    fn conclude(
        &self,
        ledger: &mut Ledger,
        batch: &[Submission],
        ids: &[Id],
        tasks: &[Task],
    ) -> Result<Vec<Result<Answer, Failure>>, StoreError> {
        let mut outcomes = Vec::new();
        for ((submission, id), task) in batch.iter().zip(ids).zip(tasks) {
            outcomes.push(match task {
                Task::Reply(outcome) => outcome.clone(),
                Task::Verify(_) => Err(Refusal::InvalidProof.into()),
                Task::Write(answer) | Task::Certify(answer) => {
                    if matches!(task, Task::Certify(_)) && ledger.stub_of(id)?.is_some() {
                        return Err(StoreError("an entry has just moved to the archive".into()));
                    }
                    match self.commit(ledger, submission, id, answer) {
                        Err(Failure::Store(error)) => return Err(error),
                        outcome => outcome,
                    }
                }
            });
        }
        Ok(outcomes)
    }

    /// Step 6: repeats steps 2 to 4 inside the write, then locks and logs the request. A refusal
    /// changes nothing.
    fn commit(
        &self,
        ledger: &mut Ledger,
        submission: &Submission,
        id: &Id,
        answer: &Answer,
    ) -> Result<Answer, Failure> {
        ledger.expect_accepting()?;
        let keys = submission.request.body.action.lock_keys();
        let entry = LogEntry {
            submission: submission.clone(),
            answer: answer.clone(),
        };
        if let Some(stub) = ledger.stub_of(id)? {
            if let Some(certificate) = &submission.certificate
                && !stub.logs_certificate()
            {
                ledger.take_locks(id, &keys)?;
                ledger.log_again(id, entry, (self.clock)())?;
                ledger.keep_certificate(id, certificate)?;
            }
            return Ok(answer.clone());
        }
        if let Some(stored) = ledger.entry_of(id)? {
            if let Some(certificate) = &submission.certificate
                && stored.submission.certificate.is_none()
            {
                // A recovery may have found rivals of the request since it was logged.
                ledger.take_locks(id, &keys)?;
                ledger.log_certificate(id, certificate.clone(), (self.clock)())?;
                ledger.keep_certificate(id, certificate)?;
            }
            return Ok(stored.answer);
        }
        check_admissible(ledger, submission, id, &self.policy_in(ledger)?)?;
        ledger.take_locks(id, &keys)?;
        ledger.log_request(id, entry, (self.clock)())?;
        if let Some(certificate) = &submission.certificate {
            ledger.keep_certificate(id, certificate)?;
        }
        if ledger.keeps_certificate(id)? {
            ledger.set_receipts(id, None)?;
        }
        Ok(answer.clone())
    }
}

/// Whether the request comes with a certificate, or the store keeps one for it.
fn is_certified(ledger: &Ledger, submission: &Submission, id: &Id) -> Result<bool, StoreError> {
    Ok(submission.certificate.is_some() || ledger.keeps_certificate(id)?)
}

/// Steps 3 and 4: no rival may hold a lock, and the request's policy must be the `held` one or a
/// waiver. A certified request skips both.
fn check_admissible(
    ledger: &Ledger,
    submission: &Submission,
    id: &Id,
    held: &PolicyHeader,
) -> Result<(), Failure> {
    if is_certified(ledger, submission, id)? {
        return Ok(());
    }
    let mut holds_locks = false;
    for key in submission.request.body.action.lock_keys() {
        match ledger.lock_holder(&key)? {
            Some(holder) if holder != *id => return Err(Refusal::Locked { holder }.into()),
            holder => holds_locks |= holder.is_some(),
        }
    }
    let epoch = held.terms.epoch;
    match submission
        .request
        .policy
        .filter(|header| header.terms != held.terms && header.terms.waiver_for.is_none())
    {
        None => Ok(()),
        Some(header) if header.terms.epoch > epoch => Err(Refusal::Behind { epoch }.into()),
        // `PolicyReplaced` would tell the wallet that no lock is held, and that it may drop the
        // transfer.
        Some(_) if holds_locks => {
            let cause = "it holds locks here, and was proved under a policy that has been replaced";
            Err(Refusal::Superseded(cause.into()).into())
        }
        Some(_) => Err(Refusal::PolicyReplaced { epoch }.into()),
    }
}
