//! Files that people bring: payout sheets and lists of addresses.

mod addresses;
mod cleaning;
mod number;
mod payments;

pub use addresses::read_addresses;
pub use payments::read_payments;
