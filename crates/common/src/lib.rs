//! What wallets, authorities and sheets have in common: payments and requests as callers describe them,
//! dates, pasted text, and the records in which a vault follows the logs. Applications want `paxpay-sdk`,
//! which re-exports what they need of this crate.

pub mod admission;
pub mod clock;
pub mod contract;
pub mod date;
pub mod edits;
pub mod export;
pub mod findings;
pub mod iban;
pub mod invoice_mark;
pub mod later_network;
pub mod month;
pub mod outcome;
pub mod pasted;
pub mod payment;
pub mod redemptions;
pub mod sanctions;
pub mod scan;
pub mod stamps;
pub mod timeline;
pub mod uri;
