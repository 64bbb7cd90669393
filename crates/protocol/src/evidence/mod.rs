//! What a holder shows others: that a payment was made, what a held transfer does, and facts about
//! an account's history.

mod audit;
mod contract_copy;
mod voucher;
mod waiver;

pub use audit::{
    AuditProof, CHECKPOINT_CIRCUIT, CHUNK_ENTRIES, Chain, CheckpointOpening, Evidence,
    HISTORY_CIRCUIT, PAYEES, STATE_TAG, State, Subject, TALLIES, TOTAL_BITS, Tally, challenge_hash,
    checkpoint_inputs, history_inputs,
};
pub use contract_copy::ContractCopy;
pub use voucher::{Token, Voucher};
pub use waiver::{OpenedTransfer, ReopeningRequest, WaiverRequest};
