//! How the records of an older wallet are rewritten. Each format that changed one has a file.

mod format_2;
mod format_3;

use paxpay_vault::Upgrade;

/// Every upgrade of a wallet's records, in the order of their formats.
pub(crate) const UPGRADES: &[Upgrade] = &[
    Upgrade {
        format: 2,
        rewrite: format_2::rewrite,
    },
    Upgrade {
        format: 3,
        rewrite: format_3::rewrite,
    },
];
