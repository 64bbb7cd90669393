//! What wallets, authorities and sheets have in common: payments and requests as callers describe them,
//! dates, pasted text, and the records in which a vault follows the logs. Applications want `paxpay-sdk`,
//! which re-exports what they need of this crate.

mod admission;
mod clock;
mod contract;
mod date;
mod edits;
mod export;
mod findings;
mod iban;
mod invoice_mark;
mod later_network;
mod outcome;
pub mod pasted;
mod payment;
mod policy;
mod scan;
mod stored_list;
mod supply;
mod timeline;
mod uri;

pub use admission::*;
pub use clock::*;
pub use contract::*;
pub use date::*;
pub use edits::*;
pub use export::*;
pub use findings::*;
pub use iban::*;
pub use invoice_mark::*;
pub use later_network::*;
pub use outcome::*;
pub use payment::*;
pub use policy::*;
pub use scan::*;
pub use stored_list::*;
pub use supply::*;
pub use timeline::*;
pub use uri::*;
