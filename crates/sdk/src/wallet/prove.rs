//! Answering an audit: a checkpoint, then proofs about the history up to it.

use std::collections::HashMap;

use paxpay_circuits::{AuditWitness, Chunk, Conclusion};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::audit::{
    AuditProof, CHECKPOINT_CIRCUIT, CHUNK_ENTRIES, Chain, CheckpointOpening, HISTORY_CIRCUIT,
    State, TALLIES, Tally,
};
use paxpay_protocol::coin::{ComplianceCoin, Entry};
use paxpay_protocol::request::{ProofBytes, Shape};
use paxpay_protocol::{Element, Secret};

use super::Wallet;
use super::records::{SETTLED, Stage, Transfer, UNPOSTED};
use super::selection::Step;
use super::spend::expect_confirmed;
use crate::audit::{Statement, first_state, read_challenge};
use crate::{Auditor, ErrorKind, Result, blocking};

impl Wallet {
    /// The entries that make up the account's history, in order.
    fn entries_of(&self, account: &ComplianceCoin) -> Result<Vec<Entry>> {
        let mut by_history_before = HashMap::new();
        for state in [SETTLED, UNPOSTED] {
            for plan in self
                .vault()
                .read(|store| store.all::<Transfer>(state))?
                .iter()
                .filter_map(Transfer::plan)
            {
                let spent = plan
                    .compliance
                    .filter(|spent| spent.coin.generation == account.generation);
                by_history_before.extend(
                    spent
                        .map(|spent| (spent.coin.history, plan.entries()))
                        .filter(|(_, entries)| !entries.is_empty()),
                );
            }
        }
        let (mut history, mut entries) = (Element::default(), Vec::new());
        while history != account.history {
            let incomplete = || {
                ErrorKind::Unavailable.because(
                    "a transfer of this account has not been found in the logs yet; sync again",
                )
            };
            let next = by_history_before.remove(&history).ok_or_else(incomplete)?;
            history = next
                .iter()
                .fold(history, |history, entry| entry.extend(history));
            entries.extend(next);
        }
        Ok(entries)
    }

    /// A confirmed checkpoint and the entries up to it, if the statement holds for them.
    async fn checkpoint(
        &self,
        statement: &Statement,
        challenge: &str,
    ) -> Result<(Transfer, Vec<Entry>)> {
        let challenge = read_challenge(challenge, &self.viewing().payee())?;
        let mut spending = self.start_spending().await?;
        spending.unsynced.clone().map_or(Ok(()), Err)?;
        let holdings = self.spendable(&spending)?;
        let account = holdings.account.map(|account| account.coin);
        let entries = self
            .compute(&spending.turn, move |wallet| {
                account.map_or(Ok(Vec::new()), |account| wallet.entries_of(&account))
            })
            .await?;
        if let Statement::Clauses(clauses) = statement
            && let Some(number) = clauses
                .iter()
                .position(|clause| !clause.tallies.iter().all(|tally| tally.holds(&entries)))
        {
            let hint = "a payment received counts only once it has been spent or consolidated";
            return Err(ErrorKind::FalseStatement.because(format!(
                "clause {} is not true of this account's history ({hint})",
                number + 1
            )));
        }
        let pays_nothing = Step {
            shape: Shape::Standard,
            coins: Vec::new(),
            pays: false,
        };
        let checkpoint = self
            .make_transfer(
                &mut spending,
                &holdings,
                &pays_nothing,
                &[],
                Some(challenge),
            )
            .await?;
        expect_confirmed(&checkpoint, "the checkpoint").map(|()| (checkpoint, entries))
    }

    async fn prove_part(&self, witness: AuditWitness) -> Result<ProofBytes> {
        let keys = self.network().file().current_circuit(witness.name())?;
        self.network()
            .prove_assignment(witness.name(), keys, move || Ok(witness.assign()))
            .await
    }

    async fn prove_chain(
        &self,
        tallies: [Tally; TALLIES],
        mut state: State,
        hidden: &[Entry],
        opening: &CheckpointOpening,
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
            chunks.push((
                after.commitment(),
                self.prove_part(AuditWitness::History(Box::new(chunk)))
                    .await?,
            ));
            state = after;
        }
        let conclusion = Conclusion {
            tallies,
            subject: opening.subject(),
            opening: opening.clone(),
            last: state,
        };
        Ok(Chain {
            chunks,
            conclusion: self
                .prove_part(AuditWitness::Checkpoint(Box::new(conclusion)))
                .await?,
        })
    }

    /// Proves `statement` about this account's whole history, for [`Auditor::verify`]. The
    /// statement `disclose` shows every entry; any other shows only that it holds, and roughly
    /// how many entries there are. It makes a checkpoint, which pays nothing, so even a
    /// sanctioned wallet can answer.
    pub async fn prove(&self, statement: &str, challenge: &str) -> Result<String> {
        let network = self.network().clone();
        network.expect_regulated()?;
        let parsed = Statement::parse(statement, &network)?;
        let (checkpoint, entries) = self.checkpoint(&parsed, challenge).await?;
        let (Some(plan), Stage::Confirmed { certificate, .. }) =
            (checkpoint.plan(), &checkpoint.stage)
        else {
            return Err(ErrorKind::Internal.because("the checkpoint has no certificate"));
        };
        let opening =
            CheckpointOpening::new(&self.redraft(&checkpoint.intent, &checkpoint.request.body)?)?;
        let (disclosed, hidden) = if matches!(parsed, Statement::Disclose) {
            (entries, Vec::new())
        } else {
            (Vec::new(), entries)
        };
        let mut chains = Vec::new();
        for tallies in parsed.chains() {
            chains.push(
                self.prove_chain(tallies, first_state(&disclosed), &hidden, &opening)
                    .await?,
            );
        }
        let version = |name| {
            network
                .file()
                .current_circuit(name)
                .map(|keys| keys.version)
        };
        let proof = AuditProof {
            statement: statement.trim().into(),
            holder: self.viewing().payee(),
            generation: opening.coin.generation,
            checkpoint: checkpoint.request.body.clone(),
            certificate: certificate.clone(),
            context_salt: plan.context_salt(),
            circuit_versions: [version(HISTORY_CIRCUIT)?, version(CHECKPOINT_CIRCUIT)?],
            disclosed,
            chains,
        };
        let challenge = challenge.to_owned();
        blocking(move || {
            Auditor::new(&network)
                .check(&proof, &challenge)
                .map(|_| proof.to_text(network.id()))
        })
        .await
    }
}
