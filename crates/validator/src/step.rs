//! The validator's step, for a batch of requests. The numbers are those of `docs/protocol.md`.
//!
//! Steps 2 to 4 run twice: first to spare the cost of a proof, then inside the one write, where
//! they count. No answer is returned before that write is durable.

use paxpay_protocol::live::{
    AcceptedKeys, Answer, Certificate, LogEntry, PolicyHeader, Purpose, Relation, Request,
    Statement, Submission,
};
use paxpay_protocol::{Bytes, Error, Field, Id, Refusal};
use paxpay_snark::{Proof, Verifier};
use rand::{CryptoRng, Rng};

use crate::entries::Stub;
use crate::errors::Failure;
use crate::ledger::{self, Ledger};
use crate::store::StoreError;
use crate::validator::Validator;

/// A well-formed request's proof, with the relation and the key that it must be checked under.
struct Decoded<'a> {
    relation: &'static dyn Relation,
    verifier: &'a Verifier,
    proof: Proof,
}

/// A proof with all that it takes to verify it.
struct Unverified<'a> {
    verifier: &'a Verifier,
    proof: Proof,
    statement: Statement,
    inputs: Vec<Field>,
}

impl<'a> Decoded<'a> {
    /// This hashes to the curve once per output, so it is left until the cheap checks have passed.
    fn with_statement(self, request: &Request, id: &Id) -> Result<Unverified<'a>, Error> {
        let statement = Statement::of(request, id)?;
        Ok(Unverified {
            verifier: self.verifier,
            proof: self.proof,
            inputs: self.relation.public_inputs(&statement),
            statement,
        })
    }
}

/// Whether each proof is valid. The proofs under one key are verified as one batch.
fn verify_all(proofs: &[&Unverified], rng: &mut (impl Rng + CryptoRng)) -> Vec<bool> {
    let key_of = |place: &usize| std::ptr::from_ref(proofs[*place].verifier);
    let mut places: Vec<_> = (0..proofs.len()).collect();
    places.sort_by_key(key_of);
    let mut verdicts = vec![false; proofs.len()];
    for group in places.chunk_by(|one, other| key_of(one) == key_of(other)) {
        let claim_at = |place: &usize| (&proofs[*place].proof, &proofs[*place].inputs[..]);
        let batch: Vec<_> = group.iter().map(claim_at).collect();
        let results = proofs[group[0]].verifier.verify_batch(&batch, rng);
        for (place, is_valid) in group.iter().zip(results) {
            verdicts[*place] = is_valid;
        }
    }
    verdicts
}

/// What is left to do for one request of a batch.
enum Task<'a> {
    /// Nothing: it was refused, or has been answered before.
    Reply(Result<Answer, Failure>),
    Verify(Box<Unverified<'a>>),
    /// It is verified and has an answer, which must not leave before the write.
    Write(Answer),
    /// It is in the log with this answer, and has brought its certificate.
    Certify(Answer),
}

impl Validator {
    /// Answers each submission, with one batch verification per circuit and at most one write.
    /// `rng` must be unpredictable to clients.
    #[doc(hidden)]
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
        let batch = &*self.use_former_certificates(batch, &ids, rng)?;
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
        self.verify_and_sign(&ids, &mut tasks, rng);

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

    /// Step 1.
    fn decode(&self, request: &Request) -> Result<Decoded<'_>, Error> {
        let verifiers = self.versions.latest();
        let relation = verifiers.network().check_form(request)?;
        let proof =
            Proof::from_bytes(&request.proof.0).map_err(|cause| Error::invalid("proof", cause))?;
        for output in 0..request.blinded.len() {
            request.blinded_coin(output)?;
        }
        Ok(Decoded {
            relation,
            verifier: verifiers.of(request)?,
            proof,
        })
    }

    /// Steps 1 to 4.
    fn screen(
        &self,
        ledger: &Ledger,
        submission: &Submission,
        id: &Id,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Task<'_>, Failure> {
        ledger.expect_accepting()?;
        let Submission {
            request,
            certificate,
        } = submission;
        let decoded = self.decode(request)?;
        if let Some(certificate) = certificate {
            self.verify_certificate(certificate, id)?;
        }
        if let Some(stored) = ledger.entry_of(id)? {
            let brings_certificate =
                certificate.is_some() && stored.submission.certificate.is_none();
            return Ok(if brings_certificate {
                Task::Certify(stored.answer)
            } else {
                Task::Reply(Ok(stored.answer))
            });
        }
        if let Some(stub) = ledger.stub_of(id)? {
            // A certificate is logged with a new copy of its request, which has to be verified.
            let brings_certificate = certificate.is_some() && !stub.is_certified;
            if !brings_certificate || !stub.has_coins_of(submission) {
                return Ok(Task::Reply(Ok(self.sign_again(submission, id, stub, rng)?)));
            }
        }
        let policy = self.policy_in(ledger)?;
        // The signature on the validator's own policy was checked when it took that policy.
        if request.policy != Some(policy) {
            request.verify_authority(self.network(), id, AcceptedKeys::Any)?;
        }
        // A refusal for an old policy comes first, since only that lets a wallet drop its transfer.
        check_admissible(ledger, submission, id, &policy)?;
        if certificate.is_none() {
            self.check_current(request, id)?;
        }
        Ok(Task::Verify(Box::new(decoded.with_statement(request, id)?)))
    }

    /// Only a certificate of its own committee passes a lock.
    pub(crate) fn verify_certificate(
        &self,
        certificate: &Certificate,
        id: &Id,
    ) -> Result<(), Error> {
        certificate.verify(self.network(), id)?;
        let is_own = certificate.era(self.network()) == Some(self.era);
        Error::unless(is_own, "certificate", "it is another committee's")
    }

    /// Checks requests from another validator's log. If one is such as no honest validator logs, it
    /// refuses them all.
    pub(crate) fn verify_logged(
        &self,
        requests: &[(&Id, &Request)],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<(), Failure> {
        let mut proofs = Vec::new();
        for (id, request) in requests {
            let decoded = self.decode(request)?;
            request.verify_authority(self.network(), id, AcceptedKeys::Any)?;
            proofs.push(decoded.with_statement(request, id)?);
        }
        let proofs: Vec<_> = proofs.iter().collect();
        if verify_all(&proofs, rng).contains(&false) {
            return Err(Refusal::InvalidProof.into());
        }
        Ok(())
    }

    /// The answer to a request whose entry is archived. Shares are deterministic, so signing the same
    /// blinded coins gives the same answer. Any other coins get the receipt alone.
    fn sign_again(
        &self,
        submission: &Submission,
        id: &Id,
        stub: Stub,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Answer, Error> {
        let mut statement = Statement::of(&submission.request, id)?;
        if !stub.has_coins_of(submission) {
            statement.outputs.clear();
        }
        Ok(self.sign(id, &statement, rng))
    }

    /// Former keys and retired circuits count only for what is already final. A policy stays in
    /// force until the next, whichever key signed it.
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

    /// Step 5. It signs each request whose proof is valid, and leaves the others as they are.
    fn verify_and_sign(&self, ids: &[Id], tasks: &mut [Task], rng: &mut (impl Rng + CryptoRng)) {
        let (mut places, mut proofs) = (Vec::new(), Vec::new());
        for (place, task) in tasks.iter().enumerate() {
            if let Task::Verify(proof) = task {
                places.push(place);
                proofs.push(&**proof);
            }
        }
        let verdicts = verify_all(&proofs, rng);
        let mut answers = Vec::new();
        for ((place, proof), is_valid) in places.into_iter().zip(proofs).zip(verdicts) {
            if is_valid {
                answers.push((place, self.sign(&ids[place], &proof.statement, rng)));
            }
        }
        for (place, answer) in answers {
            tasks[place] = Task::Write(answer);
        }
    }

    pub(crate) fn sign(
        &self,
        id: &Id,
        statement: &Statement,
        rng: &mut (impl Rng + CryptoRng),
    ) -> Answer {
        let share_of = |(base, blinded): &_| Bytes(self.share.sign(base, blinded, rng).to_bytes());
        Answer {
            shares: statement.outputs.iter().map(share_of).collect(),
            receipt: self
                .signer
                .sign_for(Purpose::Receipt, self.network().id(), id),
        }
    }

    /// Each request's outcome. A failure of the store fails them all, so that nothing is written.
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

    /// Step 6. A refusal changes nothing.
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
            if submission.certificate.is_some() && !stub.is_certified {
                ledger.take_locks(id, &keys)?;
                ledger.log_again(id, entry, (self.clock)())?;
            }
            return Ok(answer.clone());
        }
        if let Some(stored) = ledger.entry_of(id)? {
            if let Some(certificate) = &submission.certificate
                && stored.submission.certificate.is_none()
            {
                // A recovery may have found rivals of it since it was logged.
                ledger.take_locks(id, &keys)?;
                ledger.log_certificate(id, certificate.clone(), (self.clock)())?;
            }
            return Ok(stored.answer);
        }
        check_admissible(ledger, submission, id, &self.policy_in(ledger)?)?;
        ledger.take_locks(id, &keys)?;
        ledger.log_request(id, entry, (self.clock)())?;
        Ok(answer.clone())
    }
}

/// Steps 3 and 4, which a certificate skips.
fn check_admissible(
    ledger: &Ledger,
    submission: &Submission,
    id: &Id,
    held: &PolicyHeader,
) -> Result<(), Failure> {
    if submission.certificate.is_some() {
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
        // The other refusal would tell the wallet that it may drop the transfer.
        Some(_) if holds_locks => {
            let cause = "it holds locks here, and was proved under a policy that has been replaced";
            Err(Refusal::Superseded(cause.into()).into())
        }
        Some(_) => Err(Refusal::PolicyReplaced { epoch }.into()),
    }
}
