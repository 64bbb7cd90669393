//! Checks audit proofs and proofs of payment, offline and from the network file alone.
//!
//! An audit proof rests on a *checkpoint*: a transfer that pays nothing, and commits to the
//! auditor's challenge and the account's history. A *chain* of proofs works through that history in
//! chunks, and its last proof ties the result to the checkpoint.

mod language;

use paxpay_client::{Amount, ErrorKind, Network, Result, invalid};
use paxpay_common::pasted::armored;
use paxpay_common::{Direction, Month, Movements, Supply, check_key, discreet_debug, fingerprint};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    Address, AuditProof, Bytes, CHECKPOINT_CIRCUIT, Chain, Circuit, Element, Entry, EntryKind,
    Evidence, HISTORY_CIRCUIT, Id, Payee, Shape, State, Subject, TALLIES, Tally, Version, Voucher,
    challenge_hash, checkpoint_context, checkpoint_inputs, hashes, history_inputs,
};
use serde::Serialize;

pub(crate) use language::Assertion;

const NOT_COVERED: [&str; 3] = [
    "Payments received count only once they have been spent or merged.",
    "A payment shows that money was given up for that address, not that its owner could read the \
     note.",
    "Nothing after the checkpoint is covered.",
];

const EARLIER_GENERATIONS: &str =
    "The account has earlier generations, which the proof leaves out.";
const LATER_GENERATIONS: &str =
    "That generation was retired, and the proof leaves out what came after it.";
const UNKNOWN_GENERATIONS: &str = "Before relation 3, a proof cannot show whether the account has a later \
    generation. The regulator knows.";
const BETWEEN_GENERATIONS: &str = "Each earlier generation is covered up to a checkpoint of its own, which was \
    also made after the challenge was set.";
const NOT_COVERED_BY_PERIODS: &str = "An entry belongs to the period that it was booked in. If the regulator \
    kept the one before it open, the holder could book in that one.";
const ESCROW_AS_PAID: &str = "Money put into escrow counts as paid to the contract's payee, even if it came \
    back. What comes out of an escrow counts as received.";
const ESCROW_APART: &str = "Money put into escrow counts towards an upper bound on payments, and never \
    towards a lower one. What comes out of an escrow counts as received.";
const MISFIT: &str = "its evidence does not fit its statement";
const UNDATED: &str = "The history has entries that name no period, and the statement leaves them out. They are from \
    before the regulator's first period, or from its start.";

/// One entry of a disclosed history.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct DisclosedEntry {
    /// Which way the money went.
    #[serde(rename = "type")]
    pub direction: Direction,
    /// The entry's amount.
    pub amount: Amount,
    /// For a payment, what [`Auditor::fingerprint`] gives for its payee.
    pub payee: Option<String>,
    /// The period that the entry was booked in, or `None` if it is from before the first period.
    pub period: Option<Month>,
    /// Whether the entry is a payment that is known to have gone to its payee. Any other payment
    /// may have been put into escrow, and have come back.
    pub outright: bool,
}
discreet_debug!(DisclosedEntry, direction);

/// What an audit proof was found to show.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct AuditReport {
    /// The address whose history the proof is about.
    pub address: Address,
    /// The last generation of the account that the proof covers.
    pub generation: u32,
    /// The first generation of the account that the proof covers.
    pub first_generation: u32,
    /// A sentence that says which generations the proof is known to leave out, if any. Such a proof
    /// says nothing about the account as a whole.
    pub incomplete: Option<&'static str>,
    /// The transfer, made after the challenge was set, up to which the history is complete.
    pub checkpoint: Id,
    /// The era of the committee that certified the checkpoint. Whoever has stolen the keys of a former
    /// committee could forge a checkpoint of its era.
    pub era: u32,
    /// The statement, as the holder wrote it.
    pub statement: String,
    /// What was proved, in plain words.
    pub proved: Vec<String>,
    /// In a disclosure, every entry.
    pub entries: Vec<DisclosedEntry>,
    /// Whether the history has entries from before periods. Only a disclosure and a statement about
    /// periods show that.
    pub undated_entries: Option<bool>,
    /// What this proof does not show.
    pub not_covered: Vec<&'static str>,
}
discreet_debug!(AuditReport, generation);

impl AuditReport {
    /// Fails if the proof is [incomplete](AuditReport::incomplete).
    pub fn expect_complete(&self) -> Result<()> {
        self.incomplete.map_or(Ok(()), |gap| {
            Err(ErrorKind::Incomplete.because(format!("the audit is incomplete. {gap}")))
        })
    }
}

/// Checks audit proofs and proofs of payment. It needs no key, and only [`Auditor::supply`] contacts anyone.
#[derive(Clone, Debug)]
pub struct Auditor(Network);

/// Checks the auditor's challenge, and hashes it with the holder's keys. The holder and the auditor
/// both use this, so that they get the same hash.
pub(crate) fn read_challenge(challenge: &str, holder: &Payee) -> Result<Bytes<32>> {
    check_key("challenge", challenge).map(|()| challenge_hash(challenge.trim(), holder))
}

/// The state in which a chain starts: that of an empty history or, in a disclosure, the state after
/// the disclosed entries.
pub(crate) fn first_state(disclosed: &[Entry]) -> State {
    State::default().after(disclosed, &[Tally::EMPTY; TALLIES], 0.into())
}

/// Removes the bounds from tallies. That suits every generation but the last, because a statement
/// bounds only the totals over all generations.
pub(crate) fn unbounded(tallies: &[Tally; TALLIES]) -> [Tally; TALLIES] {
    tallies.clone().map(|tally| Tally {
        low: 0,
        high: Tally::UNBOUNDED,
        ..tally
    })
}

/// What a proof of payment shows.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct VerifiedPayment {
    /// The final request that made the payment.
    pub id: Id,
    /// Who was paid.
    pub to: Address,
    /// The amount that was paid.
    pub amount: Amount,
    /// What the payee was told.
    pub memo: String,
}
discreet_debug!(VerifiedPayment);

fn expect(condition: bool, cause: &str) -> Result<()> {
    Ok(paxpay_protocol::Error::unless(
        condition,
        AuditProof::KIND,
        cause,
    )?)
}

impl Auditor {
    /// Counts the money in circulation, from the validators' logs.
    pub async fn supply(&self) -> Result<Supply> {
        let movements = Movements::new(self.0.committee());
        movements.update().await?;
        let (minted, redeemed) = movements.totals();
        Supply::of(minted, redeemed, self.0.currency())
    }

    /// An auditor on `network`.
    pub fn new(network: &Network) -> Self {
        Self(network.clone())
    }

    /// The fingerprint by which a disclosed history names the payee with this address.
    pub fn fingerprint(&self, address: &Address) -> Result<String> {
        Ok(fingerprint(Element(hashes::payee_bits(
            address.payee(self.0.id())?.owner.field(),
        ))))
    }

    /// Checks a proof of payment, and returns what it shows.
    ///
    /// [`Wallet::proof_of_payment`](crate::Wallet::proof_of_payment) has an example.
    pub fn verify_payment(&self, proof: &str) -> Result<VerifiedPayment> {
        let voucher = armored::<Voucher>(proof, self.0.id())?;
        let (id, signed) = voucher.verify(self.0.file())?;
        Ok(VerifiedPayment {
            id,
            to: self.0.address_of(voucher.payee),
            amount: self.0.currency().amount(signed.coin.value),
            memo: voucher.note.memo,
        })
    }

    /// Checks an audit proof that answers `challenge`. This takes about a millisecond per entry of
    /// the history. A proof that leaves out a generation of the account fails as
    /// [`Incomplete`](ErrorKind::Incomplete).
    ///
    /// [`Wallet::prove`](crate::Wallet::prove) has an example.
    pub fn verify(&self, proof: &str, challenge: &str) -> Result<AuditReport> {
        let report = self.verify_in_part(proof, challenge)?;
        report.expect_complete().map(|()| report)
    }

    /// Like [`Auditor::verify`], but it also takes a proof about only some generations of the account.
    pub fn verify_in_part(&self, proof: &str, challenge: &str) -> Result<AuditReport> {
        self.0.expect_regulated()?;
        self.check(&armored::<AuditProof>(proof, self.0.id())?, challenge)
    }

    /// Checks that a generation's checkpoint is final, and answers the challenge. Returns its id.
    fn check_checkpoint(&self, evidence: &Evidence, challenge: &Bytes<32>) -> Result<Id> {
        let (file, body) = (self.0.file(), &evidence.checkpoint);
        file.relation(body.relation)?;
        let id = body.id(file.id());
        evidence.certificate.verify(file, &id)?;
        expect(
            body.action.circuit() == Circuit::Transfer(Shape::Standard),
            "its checkpoint is no standard transfer",
        )?;
        expect(
            body.context == checkpoint_context(challenge, &evidence.context_salt),
            "it answers another challenge, or for another address",
        )?;
        Ok(id)
    }

    pub(crate) fn check(&self, proof: &AuditProof, challenge: &str) -> Result<AuditReport> {
        let challenge = &read_challenge(challenge, &proof.holder)?;
        let (network, last) = (&self.0, &proof.last);
        let checkpoint = self.check_checkpoint(last, challenge)?;
        let relation = last.checkpoint.relation;
        let generations: Vec<_> = proof.earlier.iter().chain([last]).collect();
        for (earlier, next) in generations.iter().zip(&generations[1..]) {
            self.check_checkpoint(earlier, challenge)?;
            let follows = earlier.generation.checked_add(1) == Some(next.generation);
            expect(follows && earlier.checkpoint.relation == relation, MISFIT)?;
        }

        let statement = Assertion::parse(&proof.statement, network, relation)?;
        let names_periods = statement.last_period().is_some();
        expect(
            !names_periods || relation != Version::FIRST,
            "it is of relation 1, which knows no periods",
        )?;
        expect(names_periods || !proof.has_undated_entries, MISFIT)?;
        let disclosed = generations.iter().flat_map(|evidence| &evidence.disclosed);
        let entries: Vec<_> = disclosed
            .map(|entry| self.disclosed(entry))
            .collect::<Result<_>>()?;
        self.check_generations(proof, &statement)?;

        let (mut proved, undated_entries) = match statement {
            Assertion::Disclose => (
                vec![format!(
                    "its history has exactly the {} entries shown",
                    entries.len()
                )],
                Some(entries.iter().any(|entry| entry.period.is_none())),
            ),
            Assertion::Clauses(clauses, _) => (
                clauses.into_iter().map(|clause| clause.words).collect(),
                names_periods.then_some(proof.has_undated_entries),
            ),
        };
        let mut not_covered = Vec::from(NOT_COVERED);
        not_covered.extend(match relation {
            Version::FIRST => &[UNKNOWN_GENERATIONS][..],
            Version::SECOND => &[UNKNOWN_GENERATIONS, ESCROW_AS_PAID],
            _ => &[ESCROW_APART],
        });
        not_covered.extend((!proof.earlier.is_empty()).then_some(BETWEEN_GENERATIONS));
        not_covered.extend(names_periods.then_some(NOT_COVERED_BY_PERIODS));
        if proof.has_undated_entries {
            not_covered.push(UNDATED);
        } else if names_periods {
            proved.push("its history has no entry from before periods".into());
        }
        let first_generation = generations[0].generation;
        let is_retired = relation >= Version::THIRD && !proof.is_latest;
        let eras = generations
            .iter()
            .filter_map(|evidence| evidence.certificate.era(network.file()));
        Ok(AuditReport {
            address: network.address_of(proof.holder),
            generation: last.generation,
            first_generation,
            incomplete: (first_generation > 0)
                .then_some(EARLIER_GENERATIONS)
                .or(is_retired.then_some(LATER_GENERATIONS)),
            checkpoint,
            era: eras.map(|era| era.number()).min().unwrap_or(1),
            statement: proof.statement.clone(),
            proved,
            entries,
            undated_entries,
            not_covered,
        })
    }

    /// Checks each chain through all the generations. Each generation carries its totals on to the
    /// next, and only the last one's totals are compared with the statement's bounds. A disclosure
    /// has no totals.
    fn check_generations(&self, proof: &AuditProof, statement: &Assertion) -> Result<()> {
        let chains = statement.chains(proof.has_undated_entries);
        let relation = proof.last.checkpoint.relation;
        let discloses = matches!(statement, Assertion::Disclose);
        let booked_from = statement.booked_from()?;
        let mut carried: &[Element] = &[];
        for (place, evidence) in proof.earlier.iter().chain([&proof.last]).enumerate() {
            let is_last = place == proof.earlier.len();
            let fits = if discloses {
                evidence.chains.iter().all(|chain| chain.chunks.is_empty())
            } else {
                evidence.disclosed.is_empty()
            };
            let to_carry = if is_last || discloses {
                0
            } else {
                chains.len()
            };
            expect(
                fits && evidence.chains.len() == chains.len() && evidence.carried.len() == to_carry,
                MISFIT,
            )?;
            let fresh = first_state(&evidence.disclosed).commitment(relation);
            for (number, (tallies, chain)) in chains.iter().zip(&evidence.chains).enumerate() {
                let subject = Subject {
                    commitment: evidence.checkpoint.commitment,
                    owner: proof.holder.owner,
                    generation: evidence.generation,
                    booked_from,
                    is_latest: is_last && proof.is_latest,
                    carried: evidence.carried.get(number).copied().unwrap_or_default(),
                };
                let start = carried.get(number).copied().unwrap_or(fresh);
                let tallies = if is_last {
                    tallies.clone()
                } else {
                    unbounded(tallies)
                };
                self.check_chain(proof, chain, &tallies, start, &subject)?;
            }
            carried = &evidence.carried;
        }
        Ok(())
    }

    fn disclosed(&self, entry: &Entry) -> Result<DisclosedEntry> {
        // Higher bits do not enter the history, and could disguise a payee.
        if entry.payee.0 != hashes::payee_bits(entry.payee.0) {
            return Err(invalid(
                "the audit proof names a payee that no history can hold",
            ));
        }
        let (direction, payee) = match entry.kind {
            EntryKind::Paid => (Direction::Paid, Some(fingerprint(entry.payee))),
            EntryKind::Received => (Direction::Received, None),
            EntryKind::Redeemed => (Direction::Redeemed, None),
        };
        Ok(DisclosedEntry {
            direction,
            amount: self.0.currency().amount(entry.amount),
            payee,
            period: Month::of(entry.period),
            outright: entry.is_outright,
        })
    }

    fn check_chain(
        &self,
        proof: &AuditProof,
        chain: &Chain,
        tallies: &[Tally; TALLIES],
        mut state: Element,
        subject: &Subject,
    ) -> Result<()> {
        let relation = proof.last.checkpoint.relation;
        let keys = |name| {
            let keys = self.0.file().circuit(
                name,
                proof.circuit_versions[usize::from(name == CHECKPOINT_CIRCUIT)],
            )?;
            expect(
                keys.relation == relation.number(),
                "its circuits are not those of its checkpoint's relation",
            )?;
            expect(
                !keys.retired,
                "it was made with a circuit that has been retired",
            )
            .map(|()| keys)
        };
        for (next, chunk) in &chain.chunks {
            expect(
                self.0.verifiers().verify(
                    keys(HISTORY_CIRCUIT)?,
                    chunk,
                    &history_inputs(relation, state, *next, tallies),
                )?,
                "the proof of a chunk is not valid",
            )?;
            state = *next;
        }
        let concludes = self.0.verifiers().verify(
            keys(CHECKPOINT_CIRCUIT)?,
            &chain.conclusion,
            &checkpoint_inputs(relation, subject, state, tallies),
        )?;
        expect(
            concludes,
            "it does not show the statement for that checkpoint's whole history",
        )
    }
}
