//! The connection to a PaxPay committee, and the errors, amounts and settings that all of its users
//! share. Applications want `paxpay-sdk`, which re-exports everything that is promised here.

mod amount;
mod committee;
mod currency;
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

pub use amount::Amount;
pub use committee::{Fault, FormerLog, HandoverPhase, HandoverProgress, Health, MemberHealth};
pub use error::{Error, ErrorKind, Result};
pub use files::{WAITING, write_private};
pub use helper::Helper;
pub use network::Network;
pub use prover::Prover;
pub use settings::{Progress, Settings, Stage};
pub use text::read_text;
pub use transport::Transport;

/// What only PaxPay's own crates share. This is no promise.
#[doc(hidden)]
pub mod internal {
    pub use crate::committee::{
        Answers, Calls, Clearance, Committee, Found, Outcomes, PolicySurvey, Posting, RivalTest,
        Round, Shares, Signatures, refusals,
    };
    pub use crate::currency::Currency;
    pub use crate::error::{invalid, quoted, require};
    pub use crate::files::{
        FileLock, create_private_folder, file_error, folder_of, lock_file, sync_folder,
        write_public,
    };
    pub use crate::logs::{Download, Feed, Page, Recent, Standing};
    pub use crate::proofs::{Job, LocalProver, Verifiers};
    pub use crate::text::{decode_text, read_armored, read_bytes};
    pub use paxpay_snark::head_start::HeadStart;
}
