//! Candidates: transfers that claim to be this wallet's, on the word of too few validators.
//!
//! The logs are read without proofs, and whoever has the viewing key can write a plan that the
//! wallet opens. So the wallet accepts a transfer as its own only with a valid proof, or once more
//! validators have signed it than may be faulty. Until then the transfer reserves nothing, is not
//! shown, and cannot be resumed.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::Id;
use paxpay_vault::{Transaction, record};

use crate::wallet::ledger::history_index::{Line, add_line};
use crate::wallet::state::{OPEN, Transfer};

/// How many proofs one scan asks for.
const MOST_ASKED: u32 = 64;

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Candidate(pub(crate) Transfer);
record!(Candidate, "candidate", 1, |this| -> Id { this.0.id });

fn lines_of(transfer: &Transfer) -> impl Iterator<Item = Line> {
    let outputs = (0..).zip(transfer.payments());
    outputs.map(|(output, _)| Line::Sent((transfer.id, output)))
}

/// Stores a candidate. It gets its lines of the history already, so that a restore lists payments
/// in the order of the logs.
pub(crate) fn put_candidate(store: &Transaction, transfer: Transfer) -> Result<()> {
    lines_of(&transfer).try_for_each(|line| add_line(store, line))?;
    store.put(&Candidate(transfer))
}

/// Deletes a candidate whose proof could not be fetched, unless a validator that signed it has yet
/// to answer.
pub(crate) fn dismiss(
    store: &Transaction,
    id: Id,
    has_answered: impl Fn(u16) -> bool,
) -> Result<()> {
    let Some(Candidate(transfer)) = store.get(&id)? else {
        return Ok(());
    };
    if !transfer.answers.signers().all(has_answered) {
        return Ok(());
    }
    lines_of(&transfer).try_for_each(|line| store.delete::<Line>(&line))?;
    store.delete::<Candidate>(&id)
}

/// The open transfers and the candidates that lack a proof.
pub(crate) fn unproved(store: &Transaction) -> Result<Vec<Id>> {
    let candidates = store.page::<Candidate>(0, 0, MOST_ASKED)?.into_iter();
    let mut transfers = store.all::<Transfer>(OPEN)?;
    transfers.retain(|transfer| !transfer.has_proof());
    transfers.extend(candidates.map(|(_, Candidate(transfer))| transfer));
    Ok(transfers.iter().map(|transfer| transfer.id).collect())
}
