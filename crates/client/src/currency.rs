//! Between amounts as people write them, and the minor units that coins hold.

use paxpay_protocol::Genesis;

use crate::amount::Amount;
use crate::error::{Result, invalid};

/// A network's asset.
pub struct Currency {
    code: String,
    decimals: u8,
}

impl Currency {
    pub(crate) fn of(genesis: &Genesis) -> Self {
        Self {
            code: genesis.asset.clone(),
            decimals: genesis.decimals,
        }
    }

    /// The amount that so many minor units make.
    pub fn amount(&self, minor_units: impl Into<u128>) -> Amount {
        Amount::from_minor_units(minor_units, self.decimals)
    }

    /// An amount with the asset's code, for messages.
    pub fn money(&self, minor_units: impl Into<u128>) -> String {
        format!("{} {}", self.amount(minor_units), self.code)
    }

    /// The minor units of an amount that is to be paid.
    pub fn positive_units(&self, amount: Amount) -> Result<u64> {
        match amount.to_minor_units(self.decimals)? {
            0 => Err(invalid("the amount is zero")),
            units => Ok(units),
        }
    }
}
