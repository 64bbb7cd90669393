//! The connection to a PaxPay committee, and the errors, amounts and settings that all of its users
//! share. Applications want `paxpay-sdk`, which re-exports what they need of this crate.

mod amount;
mod committee;
mod error;
mod files;
mod helper;
mod logs;
mod network;
mod proofs;
mod prover;
mod route;
mod settings;
mod text;
mod transport;

pub use amount::{Amount, Currency};
pub use committee::{
    Answers, Calls, Clearance, Committee, Fault, FormerLog, Found, HandoverPhase, HandoverProgress,
    Health, MemberHealth, Outcomes, PolicySurvey, Posting, RivalTest, Round, Shares, Signatures,
    refusals,
};
pub use error::{Error, ErrorKind, Result, invalid, quoted, require};
pub use files::{
    FileLock, WAITING, create_private_folder, file_error, folder_of, lock_file, private_draft,
    sync_folder, write_private, write_public,
};
pub use helper::Helper;
pub use logs::{Download, Feed, FeedStatus, Page, Recent};
pub use network::Network;
pub use paxpay_snark::head_start::HeadStart;
pub use proofs::{LocalProver, ProofJob, Verifiers};
pub use prover::Prover;
pub use settings::{Progress, Settings, Stage};
pub use text::{decode_text, read_armored, read_bytes, read_text};
pub use transport::Transport;
