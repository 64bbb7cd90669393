//! Checking what others prove, offline, from the network file alone.

mod language;

use paxpay_protocol::armor::Armored;
use paxpay_protocol::live::{
    AuditProof, CHECKPOINT_CIRCUIT, Chain, Circuit, Entry, EntryKind, HISTORY_CIRCUIT, Payee,
    Period, Shape, State, Subject, TALLIES, Tally, Version, Voucher, challenge_hash,
    checkpoint_context, checkpoint_inputs, hashes, history_inputs,
};
use paxpay_protocol::{Bytes, Element};
use serde::Serialize;

use crate::pasted::armored;
use crate::payment::{check_key, discreet_debug};
use crate::{Address, Amount, Direction, Id, Month, Network, Result, VerifiedPayment};
pub(crate) use language::Statement;
use paxpay_client::internal::invalid;

const NOT_COVERED: [&str; 4] = [
    "Payments received count only once they have been spent or merged.",
    "A payment shows that money was given up for that address, not that its owner could read the \
     note.",
    "Other generations of this account, and other addresses, are not covered.",
    "Nothing after the checkpoint is covered.",
];

const NOT_COVERED_BY_PERIODS: &str = "An entry belongs to the period that it was booked in. While the \
     one before it was still open, the holder could book in that one.";
const ESCROW: &str = "Money put into escrow counts as paid to the contract's payee, even if it came \
    back. What comes out of an escrow counts as received.";
const UNDATED: &str = "The history has entries that name no period, and the statement leaves them out. They are from \
    before the regulator's first period, or from its start.";

/// One entry of a disclosed history.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct DisclosedEntry {
    /// Which way the money went.
    #[serde(rename = "type")]
    pub direction: Direction,
    /// How much.
    pub amount: Amount,
    /// For a payment, what [`Auditor::fingerprint`] gives for its payee.
    pub payee: Option<String>,
    /// The period that it was booked in; none if it is from before periods.
    pub period: Option<Month>,
}
discreet_debug!(DisclosedEntry, direction);

/// What an audit proof was found to show.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct AuditReport {
    /// Whose history it is about.
    pub address: Address,
    /// The generation of that account.
    pub generation: u32,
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

/// Checks audit proofs and proofs of payment. It needs no key, and contacts nobody.
#[derive(Clone, Debug)]
pub struct Auditor(Network);

/// The challenge as both sides read it.
pub(crate) fn read_challenge(challenge: &str, holder: &Payee) -> Result<Bytes<32>> {
    check_key("challenge", challenge).map(|()| challenge_hash(challenge.trim(), holder))
}

/// Where a chain starts: at nothing or, in a disclosure, after the entries shown.
pub(crate) fn first_state(disclosed: &[Entry]) -> State {
    State::default().after(disclosed, &[Tally::EMPTY; TALLIES], 0.into())
}

pub(crate) fn fingerprint(payee_bits: Element) -> String {
    Bytes::<32>(std::array::from_fn(|byte| payee_bits.to_bytes()[byte])).to_string()
}

fn expect(condition: bool, cause: &str) -> Result<()> {
    Ok(paxpay_protocol::Error::unless(
        condition,
        AuditProof::KIND,
        cause,
    )?)
}

impl Auditor {
    /// An auditor on `network`.
    pub fn new(network: &Network) -> Self {
        Self(network.clone())
    }

    /// How a disclosed history names the payee with this address.
    pub fn fingerprint(&self, address: &Address) -> Result<String> {
        Ok(fingerprint(Element(hashes::payee_bits(
            address.payee_on(self.0.id())?.owner.field(),
        ))))
    }

    /// Checks a proof of payment.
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

    /// Checks an answer to `challenge`. This takes about a millisecond per entry of the history.
    pub fn verify(&self, proof: &str, challenge: &str) -> Result<AuditReport> {
        self.0.expect_regulated()?;
        self.check(&armored::<AuditProof>(proof, self.0.id())?, challenge)
    }

    pub(crate) fn check(&self, proof: &AuditProof, challenge: &str) -> Result<AuditReport> {
        let challenge = &read_challenge(challenge, &proof.holder)?;
        let (network, body) = (&self.0, &proof.checkpoint);
        network.file().relation(body.relation)?;
        let checkpoint = body.id(network.id());
        proof.certificate.verify(network.file(), &checkpoint)?;
        expect(
            body.action.circuit() == Circuit::Transfer(Shape::Standard),
            "its checkpoint is no standard transfer",
        )?;
        expect(
            body.context == checkpoint_context(challenge, &proof.context_salt),
            "it answers another challenge, or for another address",
        )?;

        let statement = Statement::parse(&proof.statement, network)?;
        let (chains, booked_from) = (
            statement.chains(proof.has_undated_entries),
            statement.booked_from()?,
        );
        let names_periods = statement.last_period().is_some();
        expect(
            !names_periods || body.relation != Version::FIRST,
            "it is of relation 1, which knows no periods",
        )?;
        expect(
            names_periods || !proof.has_undated_entries,
            "its evidence does not fit its statement",
        )?;
        let undated_entries = match statement {
            Statement::Disclose => Some(
                proof
                    .disclosed
                    .iter()
                    .any(|entry| entry.period == Period::NONE),
            ),
            Statement::Clauses(..) => names_periods.then_some(proof.has_undated_entries),
        };
        let (mut proved, fits) = match statement {
            Statement::Disclose => {
                let has_no_chunks = proof.chains.iter().all(|chain| chain.chunks.is_empty());
                (
                    vec![format!(
                        "its history has exactly the {} entries shown",
                        proof.disclosed.len()
                    )],
                    has_no_chunks,
                )
            }
            Statement::Clauses(clauses, _) => (
                clauses.into_iter().map(|clause| clause.words).collect(),
                proof.disclosed.is_empty(),
            ),
        };
        expect(
            fits && chains.len() == proof.chains.len(),
            "its evidence does not fit its statement",
        )?;
        let entries = proof
            .disclosed
            .iter()
            .map(|entry| self.disclosed(entry))
            .collect::<Result<_>>()?;
        for (tallies, chain) in chains.iter().zip(&proof.chains) {
            self.check_chain(proof, chain, tallies, booked_from)?;
        }
        let mut not_covered = Vec::from(NOT_COVERED);
        not_covered.extend((body.relation != Version::FIRST).then_some(ESCROW));
        not_covered.extend(names_periods.then_some(NOT_COVERED_BY_PERIODS));
        if proof.has_undated_entries {
            not_covered.push(UNDATED);
        } else if names_periods {
            proved.push("its history has no entry from before periods".into());
        }
        let (address, statement) = (network.address_of(proof.holder), proof.statement.clone());
        Ok(AuditReport {
            address,
            generation: proof.generation,
            checkpoint,
            era: proof
                .certificate
                .era(network.file())
                .map_or(1, |era| era.number()),
            statement,
            proved,
            entries,
            undated_entries,
            not_covered,
        })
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
        })
    }

    fn check_chain(
        &self,
        proof: &AuditProof,
        chain: &Chain,
        tallies: &[Tally; TALLIES],
        booked_from: Period,
    ) -> Result<()> {
        let relation = proof.checkpoint.relation;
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
        let mut state = first_state(&proof.disclosed).commitment(relation);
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
        let subject = Subject {
            commitment: proof.checkpoint.commitment,
            owner: proof.holder.owner,
            generation: proof.generation,
            booked_from,
        };
        let concludes = self.0.verifiers().verify(
            keys(CHECKPOINT_CIRCUIT)?,
            &chain.conclusion,
            &checkpoint_inputs(relation, &subject, state, tallies),
        )?;
        expect(
            concludes,
            "it does not show the statement for that checkpoint's whole history",
        )
    }
}
