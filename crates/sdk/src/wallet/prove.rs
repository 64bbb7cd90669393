//! Answering an audit: a checkpoint, then proofs about the history up to it.

use std::collections::HashMap;
use std::sync::Arc;

use paxpay_circuits::live::{AuditWitness, Chunk, Conclusion};
use paxpay_client::internal::{Job, invalid};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::live::{
    AuditProof, CHECKPOINT_CIRCUIT, CHUNK_ENTRIES, Chain, CheckpointOpening, CircuitKeys,
    ComplianceCoin, Entry, HISTORY_CIRCUIT, Period, ProofBytes, Relation, Shape, State, TALLIES,
    Tally,
};
use paxpay_protocol::{Bytes, Element, Secret};

use super::books::Books;
use super::drafted::Drafted;
use super::machine::{POSTED, Transfer, UNPOSTED};
use super::planner::Planner;
use super::sender::Sender;
use super::session::{Reading, Session};
use crate::audit::{Statement, first_state, read_challenge};
use crate::{Auditor, ErrorKind, Network, Result};

/// The entries that make up the account's history, in order.
fn entries_of(books: &Books, account: &ComplianceCoin) -> Result<Vec<Entry>> {
    let mut by_history_before = HashMap::new();
    for state in [POSTED, UNPOSTED] {
        let transfers: Vec<Transfer> = books.vault().read(|store| store.all(state))?;
        for plan in transfers.iter().filter_map(Transfer::plan) {
            let entries = plan.entries();
            if let Some(spent) = plan.compliance
                && spent.coin.generation == account.generation
                && !entries.is_empty()
            {
                by_history_before.insert(spent.coin.history, entries);
            }
        }
    }
    let (mut history, mut entries) = (Element::default(), Vec::new());
    while history != account.history {
        let Some(next) = by_history_before.remove(&history) else {
            let cause = "a transfer of this account has not been found in the logs yet; sync again";
            return Err(ErrorKind::Unavailable.because(cause));
        };
        history = Entry::extend_all(history, &next);
        entries.extend(next);
    }
    Ok(entries)
}

fn expect_true(statement: &Statement, entries: &[Entry]) -> Result<()> {
    let Statement::Clauses(clauses, _) = statement else {
        return Ok(());
    };
    for (number, clause) in (1..).zip(clauses) {
        if !clause.tallies.iter().all(|tally| tally.holds(entries)) {
            return Err(ErrorKind::FalseStatement.because(format!(
                "clause {number} is not true of this account's history (a payment received counts \
                 only once it has been spent or consolidated)"
            )));
        }
    }
    Ok(())
}

/// A statement about periods needs a checkpoint in a later one.
fn expect_over(current: Period, booked_from: Period) -> Result<()> {
    if current >= booked_from {
        return Ok(());
    }
    Err(invalid(format!(
        "the statement's periods are not over: it can be proved once the regulator has opened \
         {booked_from}, and the current period is {current}"
    )))
}

/// A confirmed checkpoint and the entries up to it, if the statement holds for them.
async fn checkpoint(
    mut session: Session<'_>,
    statement: &Statement,
    challenge: Bytes<32>,
    generation: Option<u32>,
) -> Result<(Transfer, Vec<Entry>)> {
    session.expect_synced()?;
    let booked_from = statement.booked_from()?;
    let prepare = move |latest: &Planner| {
        let chosen = generation
            .map(|generation| latest.for_generation(generation))
            .transpose()?;
        let planner = chosen.as_ref().unwrap_or(latest);
        planner.expect_ready()?;
        expect_over(planner.rules()?.booking.period, booked_from)?;
        let entries = match planner.holdings.account() {
            Some(account) => entries_of(planner.books, account)?,
            None => Vec::new(),
        };
        let pays_nothing = Drafted::new(
            planner,
            Shape::Standard,
            Vec::new(),
            Vec::new(),
            Some(challenge),
        )?;
        Ok((entries, pays_nothing))
    };
    let (entries, drafted) = session.with_planner(prepare).await?;
    expect_true(statement, &entries)?;
    let checkpoint = session.launch(drafted).await?;
    checkpoint.expect_confirmed("the checkpoint")?;
    Ok((checkpoint, entries))
}

/// Makes the chains of proofs that end at one checkpoint.
struct ChainProver<'a> {
    network: &'a Network,
    /// The checkpoint's.
    relation: &'static dyn Relation,
    opening: CheckpointOpening,
    booked_from: Period,
}

impl ChainProver<'_> {
    fn keys(&self, circuit: &str) -> Result<&CircuitKeys> {
        Ok(self
            .network
            .file()
            .current_keys(self.relation.version(), circuit)?)
    }

    async fn prove_part(&self, witness: AuditWitness) -> Result<ProofBytes> {
        let (name, relation, witness) =
            (witness.name(), self.relation.version(), Arc::new(witness));
        let circuit = witness.clone();
        let job = Job {
            name,
            compile: Box::new(move || Ok(circuit.compile(relation)?.matrices)),
            assign: Box::new(move || Ok(witness.assign(relation))),
        };
        self.network
            .prover()
            .prove(job, self.keys(name)?, None)
            .await
    }

    async fn prove(
        &self,
        tallies: [Tally; TALLIES],
        mut state: State,
        hidden: &[Entry],
    ) -> Result<Chain> {
        let mut chunks = Vec::new();
        for entries in hidden.chunks(CHUNK_ENTRIES) {
            let blinding =
                Secret::random(&mut rand::thread_rng()).derive_field("state blinding", &());
            let (before, after) = (state, state.after(entries, &tallies, blinding));
            let chunk = Chunk {
                tallies: tallies.clone(),
                before,
                entries: entries.to_vec(),
                after,
            };
            let proof = self
                .prove_part(AuditWitness::History(Box::new(chunk)))
                .await?;
            chunks.push((after.commitment(self.relation.version()), proof));
            state = after;
        }
        let conclusion = Conclusion {
            tallies,
            subject: self.opening.subject(self.relation, self.booked_from),
            opening: self.opening.clone(),
            last: state,
        };
        let conclusion = self
            .prove_part(AuditWitness::Checkpoint(Box::new(conclusion)))
            .await?;
        Ok(Chain { chunks, conclusion })
    }
}

/// The text of the proof of `statement`, for the auditor who set `challenge`. By default it is about
/// the latest generation.
pub(super) async fn answer_audit(
    books: &Books,
    sender: &Sender,
    statement: &str,
    challenge: &str,
    generation: Option<u32>,
) -> Result<String> {
    let (network, holder) = (books.network(), books.viewing_key().public_keys());
    network.expect_regulated()?;
    let parsed = Statement::parse(statement, network)?;
    let challenge_hash = read_challenge(challenge, &holder)?;
    let session = Session::begin(books, sender, Reading::Always).await?;
    let (checkpoint, entries) = checkpoint(session, &parsed, challenge_hash, generation).await?;
    let (Some(plan), Some(confirmation)) = (checkpoint.plan(), checkpoint.confirmation()) else {
        return Err(ErrorKind::Internal.because("the checkpoint has no certificate"));
    };

    let body = &checkpoint.request.body;
    let prover = ChainProver {
        network,
        relation: network.file().relation(body.relation)?,
        opening: CheckpointOpening::new(&books.redraft(&checkpoint.intent, body)?)?,
        booked_from: parsed.booked_from()?,
    };
    let has_undated_entries =
        parsed.last_period().is_some() && entries.iter().any(|entry| entry.period == Period::NONE);
    let (disclosed, hidden) = match parsed {
        Statement::Disclose => (entries, Vec::new()),
        Statement::Clauses(..) => (Vec::new(), entries),
    };
    let mut chains = Vec::new();
    for tallies in parsed.chains(has_undated_entries) {
        chains.push(
            prover
                .prove(tallies, first_state(&disclosed), &hidden)
                .await?,
        );
    }
    let proof = AuditProof {
        statement: statement.trim().into(),
        holder,
        generation: prover.opening.coin.generation,
        checkpoint: body.clone(),
        certificate: confirmation.certificate.clone(),
        context_salt: plan.context_salt(),
        circuit_versions: [
            prover.keys(HISTORY_CIRCUIT)?.version,
            prover.keys(CHECKPOINT_CIRCUIT)?.version,
        ],
        disclosed,
        chains,
        has_undated_entries,
    };

    // The holder checks its own answer as the auditor will, so that a wrong one never leaves.
    let challenge = challenge.to_owned();
    let check = move |books: &Books| {
        Auditor::new(books.network()).check(&proof, &challenge)?;
        Ok(proof.to_text(books.network().id()))
    };
    books.offload(check).await
}
