//! The parties that hold a key of authority: the issuer, the regulator and arbiters, and those who draft
//! the next network file. Applications reach them through `paxpay-sdk`, with its feature `authorities`.

mod arbiter;
mod authority;
mod issuer;
mod policy_copy;
mod proposal;
mod regulator;
mod stranding;

pub use arbiter::{Arbiter, Decision};
pub use issuer::{
    Issuer, IssuerJournal, JournalEntry, JournalFilter, JournalKind, MintRun, Redemption,
    Reference, Rejection, Settlement, Settlements,
};
pub use paxpay_common::Admission;
pub use proposal::{Change, Proposal};
pub use regulator::{
    Account, AccountFile, Act, AddressStanding, Admissions, CheckedWaiver, Generation,
    LimitsChange, ListEntry, PolicyChange, PolicyView, Regulator, RegulatorJournal,
    SanctionsChange, Standing, TierLimits, WaiverReview,
};
