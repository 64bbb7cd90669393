//! Exact decimal amounts, and their conversion to and from the minor units that coins hold.

use std::fmt;
use std::str::FromStr;

use paxpay_protocol::{Genesis, MAX_DECIMALS};

use crate::Error;
use crate::error::{Result, invalid, quoted};

const MAX_WHOLE_DIGITS: usize = 26;

/// An amount of the network's asset, in whole units and decimals, such as `12.50`. It is never
/// negative and never rounded. `Display` writes it out; `Debug` keeps it out of logs.
#[derive(Clone, Copy)]
pub struct Amount {
    /// The amount in units of 10^-[`MAX_DECIMALS`], whatever the asset's own decimals.
    atoms: u128,
    /// How many decimals are written.
    decimals: u8,
}

fn atoms_per_minor_unit(decimals: u8) -> u128 {
    10u128.pow(u32::from(MAX_DECIMALS.saturating_sub(decimals)))
}

impl Amount {
    pub(crate) fn from_minor_units(units: impl Into<u128>, decimals: u8) -> Self {
        Self {
            atoms: units.into().saturating_mul(atoms_per_minor_unit(decimals)),
            decimals,
        }
    }

    /// Whether the amount is zero.
    pub fn is_zero(self) -> bool {
        self.atoms == 0
    }

    /// Whether this is the largest amount that a coin can hold, by which a policy says that there
    /// is no limit.
    pub fn is_unlimited(self) -> bool {
        self == Self::from_minor_units(u64::MAX, self.decimals)
    }

    /// A limit as people read it: the amount, or `no limit`.
    pub fn as_limit(self) -> String {
        if self.is_unlimited() {
            "no limit".into()
        } else {
            self.to_string()
        }
    }

    /// The amount in minor units of an asset with this many decimals, if it fits one coin exactly.
    pub fn to_minor_units(self, decimals: u8) -> Result<u64> {
        let unit = atoms_per_minor_unit(decimals);
        if !self.atoms.is_multiple_of(unit) {
            return Err(invalid(format!(
                "the amount {self} has more than the asset's {decimals} decimals"
            )));
        }
        let largest = Self::from_minor_units(u64::MAX, decimals);
        u64::try_from(self.atoms / unit)
            .map_err(|_| invalid(format!("the amount {self} is above the largest, {largest}")))
    }
}

impl FromStr for Amount {
    type Err = Error;

    /// Reads digits with an optional point: no sign, exponent or grouping.
    fn from_str(text: &str) -> Result<Self> {
        let refuse = |cause: &str| {
            Err(invalid(format!(
                "{} is not an amount: {cause}",
                quoted(text)
            )))
        };
        let (whole, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
        if whole.starts_with(['-', '−', '(']) {
            return refuse("it is negative");
        }
        if whole.len() + fraction.len() == 0
            || !whole
                .bytes()
                .chain(fraction.bytes())
                .all(|byte| byte.is_ascii_digit())
        {
            return refuse("write digits with an optional point, such as 12.50");
        }
        let whole = whole.trim_start_matches('0');
        let significant = fraction.trim_end_matches('0');
        let width = usize::from(MAX_DECIMALS);
        if significant.len() > width {
            return refuse("it has too many decimals");
        }
        match format!("{whole}{significant:0<width$}").parse() {
            Ok(atoms) if whole.len() <= MAX_WHOLE_DIGITS => Ok(Self {
                atoms,
                decimals: fraction.len().min(width) as u8,
            }),
            _ => refuse("it is too large"),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let one = atoms_per_minor_unit(0);
        let whole = self.atoms / one;
        let fraction = self.atoms % one / atoms_per_minor_unit(self.decimals);
        match usize::from(self.decimals) {
            0 => f.pad(&whole.to_string()),
            width => f.pad(&format!("{whole}.{fraction:0width$}")),
        }
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Amount(..)")
    }
}

impl PartialEq for Amount {
    fn eq(&self, other: &Self) -> bool {
        self.atoms == other.atoms
    }
}

impl Eq for Amount {}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.atoms.cmp(&other.atoms)
    }
}

impl serde::Serialize for Amount {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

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

    /// Converts an amount that is to be paid into minor units. It fails if the amount is zero, or
    /// does not fit one coin exactly.
    pub fn positive_units(&self, amount: Amount) -> Result<u64> {
        match amount.to_minor_units(self.decimals)? {
            0 => Err(invalid("the amount is zero")),
            units => Ok(units),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cents(text: &str) -> Result<u64> {
        text.parse::<Amount>()?.to_minor_units(2)
    }

    #[test]
    fn exact_amounts_are_read_and_written_back() {
        for (text, expected) in [
            ("12.50", 1250),
            ("12.5", 1250),
            (" 7 ", 700),
            (".05", 5),
            ("3.", 300),
            ("1.2500", 125),
            ("0", 0),
        ] {
            assert_eq!(cents(text).unwrap(), expected);
        }
        for (units, decimals) in [(0, 0), (5, 2), (1250, 2), (u64::MAX, 0), (u64::MAX, 12)] {
            let text = Amount::from_minor_units(units, decimals).to_string();
            assert_eq!(
                text.parse::<Amount>()
                    .unwrap()
                    .to_minor_units(decimals)
                    .unwrap(),
                units
            );
        }
        assert_eq!(Amount::from_minor_units(5u8, 2).to_string(), "0.05");
    }

    #[test]
    fn f4_floats_negatives_exponents_extra_decimals_and_overflow_are_refused() {
        let huge = "9".repeat(500);
        for text in [
            "",
            ".",
            "-1",
            "+1",
            "1e3",
            "NaN",
            "inf",
            "0x10",
            "1,5",
            "1.2.3",
            "١٢",
            "0.001",
            "0.30000000000000004",
            &huge,
        ] {
            assert!(cents(text).is_err(), "{text}");
        }
        assert_eq!(cents("184467440737095516.15").unwrap(), u64::MAX);
        assert!(
            cents("184467440737095516.16")
                .unwrap_err()
                .to_string()
                .ends_with("184467440737095516.15")
        );
    }
}
