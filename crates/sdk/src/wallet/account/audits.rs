//! Answers an audit. The wallet first makes a checkpoint in each generation of the account, which
//! is a transfer that pays nothing and commits to the auditor's challenge. It then proves the
//! statement about the history up to those checkpoints.

use std::collections::HashMap;
use std::sync::Arc;

use paxpay_circuits::{AuditWitness, Chunk, Conclusion};
use paxpay_client::{ErrorKind, Network, ProofJob, Result, invalid};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    AuditProof, Bytes, CHECKPOINT_CIRCUIT, CHUNK_ENTRIES, Chain, CheckpointOpening, CircuitKeys,
    ComplianceCoin, Element, Entry, Evidence, Field, HISTORY_CIRCUIT, Period, ProofBytes, Relation,
    Secret, Shape, State, Subject, TALLIES, Tally, Version,
};
use paxpay_vault::damaged;

use crate::Auditor;
use crate::audit::{Assertion, first_state, read_challenge, unbounded};
use crate::wallet::spend::drafted::Drafted;
use crate::wallet::spend::planner::Planner;
use crate::wallet::spend::session::{Reading, Session};
use crate::wallet::state::{POSTED, Transfer, UNPOSTED, Wallet};

/// The entries that make up the account's history, in order.
fn entries_of(wallet: &Wallet, account: &ComplianceCoin) -> Result<Vec<Entry>> {
    let mut by_history_before = HashMap::new();
    for state in [POSTED, UNPOSTED] {
        let transfers: Vec<Transfer> = wallet.vault().read(|store| store.all(state))?;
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

fn expect_true(statement: &Assertion, entries: &[Entry]) -> Result<()> {
    let Assertion::Clauses(clauses, _) = statement else {
        return Ok(());
    };
    for (number, clause) in (1..).zip(clauses) {
        if let Some(broken) = clause.tallies.iter().find(|tally| !tally.holds(entries)) {
            let hint = if broken.only_outright {
                "a lower bound counts neither escrows nor payments from before relation 3; each of those \
                 has a proof of payment"
            } else {
                "a payment received counts only once it has been spent or consolidated"
            };
            return Err(ErrorKind::FalseStatement.because(format!(
                "clause {number} is not true of this account's history ({hint})"
            )));
        }
    }
    Ok(())
}

/// Fails unless the statement's periods are over, since its checkpoint must be booked in a later
/// period.
fn expect_over(current: Period, booked_from: Period) -> Result<()> {
    if current >= booked_from {
        return Ok(());
    }
    Err(invalid(format!(
        "the statement's periods are not over: it can be proved once the regulator has opened \
         {booked_from}, and the current period is {current}"
    )))
}

/// The generations that the proof will cover, oldest first, each with its entries.
///
/// If a generation is `chosen`, only that one is covered. Otherwise it is the latest generation
/// and, under relation 3, the earlier ones back to the first gap.
fn histories(latest: &Planner, chosen: Option<u32>) -> Result<Vec<(u32, Vec<Entry>)>> {
    latest.expect_ready()?;
    let last = chosen.or(latest.holdings.account().map(|account| account.generation));
    let covers_all = chosen.is_none() && latest.relation()?.version() >= Version::THIRD;
    let mut histories = Vec::new();
    for generation in (0..=last.unwrap_or(0)).rev() {
        let planner = match latest.for_generation(generation) {
            Err(error) if error.kind() == ErrorKind::NotFound && !histories.is_empty() => break,
            found => found?,
        };
        // An earlier generation may be frozen, which is one reason to open the next.
        match (planner.expect_ready(), planner.holdings.account()) {
            (Ok(()), Some(account)) => {
                histories.push((generation, entries_of(planner.wallet, account)?))
            }
            (Err(error), _) if histories.is_empty() => return Err(error),
            _ => break,
        }
        if !covers_all {
            break;
        }
    }
    histories.reverse();
    Ok(histories)
}

/// Makes a checkpoint in one generation, and returns the confirmed transfer with the entries that
/// come before it.
async fn checkpoint(
    session: &mut Session<'_>,
    generation: u32,
    challenge: Bytes<32>,
) -> Result<(Transfer, Vec<Entry>)> {
    let prepare = move |latest: &Planner| {
        let planner = latest.for_generation(generation)?;
        let account = planner.holdings.account().ok_or_else(damaged)?;
        let pays_nothing = Drafted::new(
            &planner,
            Shape::Standard,
            Vec::new(),
            Vec::new(),
            Some(challenge),
        )?;
        Ok((entries_of(planner.wallet, account)?, pays_nothing))
    };
    let (entries, drafted) = session.with_planner(prepare).await?;
    let checkpoint = session.launch(drafted).await?;
    checkpoint.expect_confirmed("the checkpoint")?;
    Ok((checkpoint, entries))
}

/// Makes the checkpoints that an audit needs, after checking that the statement is true of the
/// history.
async fn checkpoints(
    mut session: Session<'_>,
    statement: &str,
    challenge: Bytes<32>,
    generation: Option<u32>,
) -> Result<Vec<(Transfer, Vec<Entry>)>> {
    session.expect_synced()?;
    let statement = statement.to_owned();
    let check = move |latest: &Planner| {
        let histories = histories(latest, generation)?;
        let statement = Assertion::parse(
            &statement,
            latest.wallet.network(),
            latest.relation()?.version(),
        )?;
        expect_over(latest.rules()?.booking.period, statement.booked_from()?)?;
        let (generations, entries): (Vec<_>, Vec<_>) = histories.into_iter().unzip();
        expect_true(&statement, &entries.concat()).map(|()| generations)
    };
    let mut checkpoints = Vec::new();
    for generation in session.with_planner(check).await? {
        checkpoints.push(checkpoint(&mut session, generation, challenge).await?);
    }
    Ok(checkpoints)
}

fn fresh_blinding() -> Field {
    Secret::random(&mut rand::thread_rng()).derive_field("state blinding", &())
}

/// Makes the chains of proofs that end at one checkpoint.
struct ChainProver<'a> {
    network: &'a Network,
    /// The relation that the checkpoint was made under.
    relation: &'static dyn Relation,
    opening: CheckpointOpening,
    subject: Subject,
    /// Whether another generation follows, which takes the totals over.
    carries: bool,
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
        let job = ProofJob {
            name,
            compile: Box::new(move || Ok(circuit.compile(relation)?.matrices)),
            assign: Box::new(move || Ok(witness.assign(relation))),
        };
        self.network
            .prover()
            .prove(job, self.keys(name)?, None)
            .await
    }

    /// Proves one chain over the `hidden` entries. Also returns the state with which the next
    /// generation's chain would start.
    async fn prove(
        &self,
        tallies: [Tally; TALLIES],
        mut state: State,
        hidden: &[Entry],
    ) -> Result<(Chain, State)> {
        let mut chunks = Vec::new();
        for entries in hidden.chunks(CHUNK_ENTRIES) {
            let (before, after) = (state, state.after(entries, &tallies, fresh_blinding()));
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
        let (carried, mut subject) = (state.carried(fresh_blinding()), self.subject);
        if self.carries {
            subject.carried = carried.commitment(self.relation.version());
        }
        let conclusion = Conclusion {
            tallies,
            subject,
            opening: self.opening.clone(),
            last: state,
            carried_blinding: carried.blinding,
        };
        let conclusion = self
            .prove_part(AuditWitness::Checkpoint(Box::new(conclusion)))
            .await?;
        Ok((Chain { chunks, conclusion }, carried))
    }
}

/// Proves one generation's part of an audit. `carried` holds each chain's state from the generation
/// before, and is updated with the states for the next generation.
async fn prove_generation(
    wallet: &Wallet,
    (checkpoint, entries): (Transfer, Vec<Entry>),
    (statement, chains): (&Assertion, &[[Tally; TALLIES]]),
    carried: &mut Vec<State>,
    is_last: bool,
) -> Result<Evidence> {
    let (Some(plan), Some(confirmation)) = (checkpoint.plan(), checkpoint.confirmation()) else {
        return Err(ErrorKind::Internal.because("the checkpoint has no certificate"));
    };
    let (network, body) = (wallet.network(), &checkpoint.request.body);
    let relation = network.file().relation(body.relation)?;
    let opening = CheckpointOpening::new(&wallet.redraft(&checkpoint.intent, body)?)?;
    let (disclosed, hidden, carries) = match statement {
        Assertion::Disclose => (entries, Vec::new(), false),
        Assertion::Clauses(..) => (Vec::new(), entries, !is_last),
    };
    let prover = ChainProver {
        network,
        relation,
        subject: Subject {
            is_latest: is_last && plan.shows_latest,
            ..opening.subject(relation, statement.booked_from()?)
        },
        opening,
        carries,
    };
    let (starts, mut proved) = (std::mem::take(carried), Vec::new());
    for (number, tallies) in chains.iter().enumerate() {
        let start = starts
            .get(number)
            .copied()
            .unwrap_or_else(|| first_state(&disclosed));
        let tallies = if is_last {
            tallies.clone()
        } else {
            unbounded(tallies)
        };
        let (chain, next) = prover.prove(tallies, start, &hidden).await?;
        proved.push(chain);
        carried.extend(carries.then_some(next));
    }
    Ok(Evidence {
        generation: prover.subject.generation,
        checkpoint: body.clone(),
        certificate: confirmation.certificate.clone(),
        context_salt: plan.context_salt(),
        disclosed,
        chains: proved,
        carried: carried
            .iter()
            .map(|state| state.commitment(body.relation))
            .collect(),
    })
}

/// Proves `statement` for the auditor who set `challenge`, and returns the proof's text. Unless a
/// `generation` is given, the proof is about the whole account.
pub(crate) async fn answer_audit(
    wallet: &Wallet,
    statement: &str,
    challenge: &str,
    generation: Option<u32>,
) -> Result<String> {
    let (network, holder) = (wallet.network(), wallet.viewer().public_keys());
    network.expect_regulated()?;
    // A mistyped statement is refused even if no validator can be reached.
    Assertion::parse(statement, network, Version::NEWEST)?;
    let challenge_hash = read_challenge(challenge, &holder)?;
    let session = Session::begin(wallet, Reading::Always).await?;
    let mut earlier = checkpoints(session, statement, challenge_hash, generation).await?;
    let is_undated =
        |(_, entries): &(_, Vec<Entry>)| entries.iter().any(|entry| entry.period == Period::NONE);
    let has_undated_entries = earlier.iter().any(is_undated);
    let last = earlier.pop().ok_or_else(damaged)?;

    let relation = last.0.request.body.relation;
    let is_latest = last.0.plan().is_some_and(|plan| plan.shows_latest);
    let parsed = Assertion::parse(statement, network, relation)?;
    let has_undated_entries = has_undated_entries && parsed.last_period().is_some();
    let (chains, mut carried, mut proved) =
        (parsed.chains(has_undated_entries), Vec::new(), Vec::new());
    for part in earlier {
        proved.push(prove_generation(wallet, part, (&parsed, &chains), &mut carried, false).await?);
    }
    let version_of = |circuit| {
        network
            .file()
            .current_keys(relation, circuit)
            .map(|keys| keys.version)
    };
    let proof = AuditProof {
        statement: statement.trim().into(),
        holder,
        circuit_versions: [
            version_of(HISTORY_CIRCUIT)?,
            version_of(CHECKPOINT_CIRCUIT)?,
        ],
        earlier: proved,
        last: prove_generation(wallet, last, (&parsed, &chains), &mut carried, true).await?,
        is_latest,
        has_undated_entries,
    };

    // The holder checks its own answer as the auditor will, so that a wrong one never leaves.
    let challenge = challenge.to_owned();
    let check = move |wallet: &Wallet| {
        Auditor::new(wallet.network()).check(&proof, &challenge)?;
        Ok(proof.to_text(wallet.network().id()))
    };
    wallet.offload(check).await
}
