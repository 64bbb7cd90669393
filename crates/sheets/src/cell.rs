//! One cell, and the amount or the exact text in it.

use paxpay_client::{Amount, Network, Result, invalid, require};
use paxpay_common::pasted::{Point, read_amount, trim};

pub(super) const UNCOMPUTED: &str = "a formula has no stored value; open the workbook in a spreadsheet, recalculate it, and save it";

#[derive(Clone, Default)]
pub(super) struct Cell {
    /// The text that the cell shows.
    pub(super) text: String,
    /// The number behind the text, if the cell is a number in a workbook.
    pub(super) value: Option<f64>,
    /// Whether the cell is a formula that no spreadsheet has worked out.
    pub(super) is_uncomputed: bool,
}

/// Rounds a number to the 15 digits that a spreadsheet keeps, so that 0.1 + 0.2 is 0.3.
pub(super) fn to_15_digits(value: f64) -> f64 {
    format!("{value:.14e}").parse().unwrap_or(value)
}

/// A decimal number in minor units, with a half rounded up.
fn rounded(number: &str, decimals: usize) -> Option<u128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let width = decimals + 1;
    let tenths: u128 = format!("{whole}{fraction:0<width$.width$}").parse().ok()?;
    Some(tenths.checked_add(5)? / 10)
}

impl Cell {
    pub(super) fn text(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    pub(super) fn uncomputed() -> Self {
        Self {
            is_uncomputed: true,
            ..Self::text("(a formula)")
        }
    }

    /// The cell's text, for uses in which every character counts, such as a memo or an identity.
    /// This fails for a formula without a value, and for a number that a spreadsheet has cut short.
    pub(super) fn exact_text(&self) -> Result<&str> {
        require(!self.is_uncomputed, UNCOMPUTED)?;
        require(
            self.value.is_none_or(|value| value.abs() < 1e15),
            "a spreadsheet has rounded a number of over 15 digits; format its column as text, and type it again",
        )?;
        Ok(trim(&self.text))
    }

    /// The cell's amount, and whether it had to be rounded. A workbook's number is rounded only if
    /// the cell shows exactly the asset's decimals. Under any other format, the cell must show the
    /// very number that it holds.
    pub(super) fn amount(&self, point: Point, network: &Network) -> Result<(Amount, bool)> {
        require(!self.is_uncomputed, UNCOMPUTED)?;
        let shown = read_amount(
            trim(&self.text),
            network.asset(),
            self.value.map_or(point, Point::ValueIs),
        )?;
        let stored = self.value.map(|value| to_15_digits(value).to_string());
        let Some(stored) = stored.filter(|stored| stored.parse().ok() != Some(shown)) else {
            return Ok((shown, false));
        };
        let (digits, decimals) = (shown.to_string(), usize::from(network.decimals()));
        let shown_decimals = digits
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len());
        // The shown text may be one minor unit off, since a half such as 1.005 is stored as the
        // double just below it. A format that scales the number is much further off, and is
        // refused.
        if shown_decimals == decimals
            && let Some((units, shown)) = rounded(&stored, decimals).zip(rounded(&digits, decimals))
            && units.abs_diff(shown) <= 1
        {
            return Ok((network.currency().amount(units), true));
        }
        Err(invalid(format!(
            "the cell shows {shown}, and holds {stored}; format it as a plain number with {decimals} decimals"
        )))
    }
}
