//! The validator's step, for a batch of requests. The numbers are those of `docs/protocol.md`.
//!
//! Steps 2 to 4 run twice: first to spare the cost of a proof, then inside the one write, where
//! they count. No answer is returned before that write is durable.

use paxpay_protocol::authority::{Purpose, signed_by};
use paxpay_protocol::certificate::{Answer, LogEntry, Submission};
use paxpay_protocol::policy::PolicyHeader;
use paxpay_protocol::request::{Action, Request};
use paxpay_protocol::statement::Statement;
use paxpay_protocol::{Bytes, Error, Field, Id, Refusal};
use paxpay_snark::{Proof, Verifier};
use rand::{CryptoRng, Rng};

use crate::ledger::{self, Ledger};

use crate::{Failure, StoreError, Validator};

/// A request whose proof is still to be verified.
struct Unverified<'a> {
    id: Id,
    verifier: &'a Verifier,
    proof: Proof,
    statement: Statement,
    inputs: Vec<Field>,
}

enum Stage<'a> {
    Done(Result<Answer, Failure>),
    Unverified(Box<Unverified<'a>>),
    /// It has an answer, which must not leave before the write.
    Unwritten(Id, Answer),
}

impl Validator {
    /// Answers each submission, with one batch verification per circuit and at most one write.
    /// `rng` must be unpredictable to clients.
    pub fn process(
        &self,
        batch: &[Submission],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Vec<Result<Answer, Failure>> {
        self.try_process(batch, rng)
            .unwrap_or_else(|error| vec![Err(error.into()); batch.len()])
    }

    fn try_process(
        &self,
        batch: &[Submission],
        rng: &mut (impl Rng + CryptoRng),
    ) -> Result<Vec<Result<Answer, Failure>>, StoreError> {
        let ids: Vec<_> = batch
            .iter()
            .map(|submission| submission.request.body.id(self.network().id()))
            .collect();
        let read_ahead = |ledger: &mut Ledger| {
            ledger.fetch_for(
                ids.iter()
                    .zip(batch.iter().map(|submission| &submission.request)),
            )?;
            ledger.expect_signing()
        };
        let mut before = self.ledger();
        read_ahead(&mut before)?;
        let screen = |(submission, id): (_, &Id)| {
            self.screen(&before, submission, *id)
                .unwrap_or_else(|failure| Stage::Done(Err(failure)))
        };
        let mut stages: Vec<_> = batch.iter().zip(&ids).map(screen).collect();
        let mut verifiers: Vec<&Verifier> = Vec::new();
        for stage in &stages {
            if let Stage::Unverified(request) = stage
                && !verifiers
                    .iter()
                    .any(|seen| std::ptr::eq(*seen, request.verifier))
            {
                verifiers.push(request.verifier);
            }
        }
        verifiers
            .into_iter()
            .for_each(|verifier| self.verify_and_sign(verifier, &mut stages, rng));

        let outcomes = |ledger: &mut Ledger| {
            let outcome = |(submission, stage): (_, &Stage)| match stage {
                Stage::Done(outcome) => Ok(outcome.clone()),
                Stage::Unverified(_) => Ok(Err(Refusal::InvalidProof.into())),
                Stage::Unwritten(id, answer) => match self.commit(ledger, submission, id, answer) {
                    Err(Failure::Store(error)) => Err(error),
                    outcome => Ok(outcome),
                },
            };
            batch.iter().zip(&stages).map(outcome).collect()
        };
        if stages
            .iter()
            .any(|stage| matches!(stage, Stage::Unwritten(..)))
        {
            ledger::update(&*self.store, |ledger| {
                read_ahead(ledger).and_then(|()| outcomes(ledger))
            })
        } else {
            outcomes(&mut before)
        }
    }

    /// Step 1.
    pub(crate) fn decode(&self, request: &Request) -> Result<(&Verifier, Proof), Error> {
        request.check_form(self.network().is_regulated())?;
        let proof =
            Proof::from_bytes(&request.proof.0).map_err(|cause| Error::invalid("proof", cause))?;
        (0..request.blinded.len()).try_for_each(|output| request.blinded_coin(output).map(drop))?;
        Ok((
            self.verifier(
                request.body.action.circuit().name(),
                request.circuit_version,
            )?,
            proof,
        ))
    }

    /// Steps 1 to 4.
    fn screen(
        &self,
        ledger: &Ledger,
        submission: &Submission,
        id: Id,
    ) -> Result<Stage<'_>, Failure> {
        let Submission {
            request,
            certificate,
        } = submission;
        let (verifier, proof) = self.decode(request)?;
        certificate
            .iter()
            .try_for_each(|certificate| certificate.verify(self.network(), &id))?;
        if let Some(stored) = ledger.entry_of(&id)? {
            let news = certificate.is_some() && stored.submission.certificate.is_none();
            return Ok(if news {
                Stage::Unwritten(id, stored.answer)
            } else {
                Stage::Done(Ok(stored.answer))
            });
        }
        let policy = self.policy_in(ledger)?;
        if request.policy != Some(policy) {
            self.check_authentic(request, &id)?;
        }
        if certificate.is_none() {
            self.check_current(request, &id)?;
        }
        check_admissible(ledger, submission, &id, &policy)?;
        let statement = Statement::of(request, &id)?;
        Ok(Stage::Unverified(Box::new(Unverified {
            id,
            verifier,
            proof,
            inputs: statement.public_inputs(),
            statement,
        })))
    }

    /// The issuer's or the regulator's signature, by the latest `keys` of their keys.
    fn check_signature(&self, request: &Request, id: &Id, keys: usize) -> Result<(), Error> {
        let network = self.network();
        let [regulator, issuer] = [network.regulator_keys(), network.issuer_keys()]
            .map(|all| &all[..all.len().min(keys)]);
        match (
            &request.body.action,
            &request.issuer_signature,
            &request.policy,
        ) {
            (Action::Register(attestation), ..) => attestation.verify(network.id(), regulator),
            (_, Some(signature), _) => Error::unless(
                signed_by(issuer, Purpose::Mint, network.id(), id, signature),
                "mint",
                "it is not signed by this network's issuer",
            ),
            (.., Some(header)) => {
                Error::unless(
                    header.terms.waiver_for.is_none_or(|waived| waived == *id),
                    "waiver",
                    "it is for another request",
                )?;
                header.verify(network, regulator)
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn check_authentic(&self, request: &Request, id: &Id) -> Result<(), Error> {
        self.check_signature(request, id, usize::MAX)
    }

    /// Former keys and retired circuits count only for what is already final. A policy stays in
    /// force until the next, whichever key signed it.
    fn check_current(&self, request: &Request, id: &Id) -> Result<(), Refusal> {
        let (name, version) = (
            request.body.action.circuit().name(),
            request.circuit_version,
        );
        if self.network().circuit(name, version)?.retired {
            return Err(Refusal::Superseded(format!(
                "version {version} of the `{name}` circuit is retired"
            )));
        }
        let under_policy = request
            .policy
            .is_some_and(|header| header.terms.waiver_for.is_none());
        if !under_policy && self.check_signature(request, id, 1).is_err() {
            return Err(Refusal::Superseded(
                "it is signed by a key that has been replaced".into(),
            ));
        }
        Ok(())
    }

    /// Step 5, for the requests of one circuit. Those with a bad proof stay unverified.
    fn verify_and_sign(
        &self,
        verifier: &Verifier,
        stages: &mut [Stage],
        rng: &mut (impl Rng + CryptoRng),
    ) {
        let mut positions = Vec::new();
        let mut claims = Vec::new();
        for (position, stage) in stages.iter().enumerate() {
            if let Stage::Unverified(request) = stage
                && std::ptr::eq(request.verifier, verifier)
            {
                positions.push((position, request));
                claims.push((&request.proof, &request.inputs[..]));
            }
        }
        let verdicts = verifier.verify_batch(&claims, rng);
        let mut signed = Vec::new();
        for ((position, request), _) in positions
            .into_iter()
            .zip(verdicts)
            .filter(|(_, valid)| *valid)
        {
            let share = |(base, blinded): &_| Bytes(self.share.sign(base, blinded, rng).to_bytes());
            let shares = request.statement.outputs.iter().map(share).collect();
            let receipt = self
                .signer
                .sign(Purpose::Receipt, self.network().id(), &request.id);
            signed.push((
                position,
                Stage::Unwritten(request.id, Answer { shares, receipt }),
            ));
        }
        signed
            .into_iter()
            .for_each(|(position, stage)| stages[position] = stage);
    }

    /// Step 6. A refusal changes nothing.
    fn commit(
        &self,
        ledger: &mut Ledger,
        submission: &Submission,
        id: &Id,
        answer: &Answer,
    ) -> Result<Answer, Failure> {
        let keys = submission.request.body.action.lock_keys();
        if let Some(mut stored) = ledger.entry_of(id)? {
            if stored.submission.certificate.is_none() && submission.certificate.is_some() {
                stored
                    .submission
                    .certificate
                    .clone_from(&submission.certificate);
                // A recovery may have found rivals of it since it was logged.
                ledger.take_locks(id, &keys)?;
                ledger.append(id, &stored)?;
            }
            return Ok(stored.answer);
        }
        check_admissible(ledger, submission, id, &self.policy_in(ledger)?)?;
        ledger.take_locks(id, &keys)?;
        ledger.append(
            id,
            &LogEntry {
                submission: submission.clone(),
                answer: answer.clone(),
            },
        )?;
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
    for key in submission.request.body.action.lock_keys() {
        if let Some(holder) = ledger.lock_holder(&key)?.filter(|holder| holder != id) {
            return Err(Refusal::Locked { holder }.into());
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
        Some(_) => Err(Refusal::PolicyReplaced { epoch }.into()),
    }
}
