//! Amounts as people and spreadsheets write them. Where a spelling has two readings, it is refused.

use paxpay_client::{Amount, Result, invalid, quoted};

use super::cleaning::{is_invisible, words_of};
use super::units::{is_foreign_unit, names_of};

/// What is known of a lone separator before three digits, as in `1.250`.
#[derive(Clone, Copy, PartialEq)]
pub enum Point {
    /// Nothing tells a decimal separator from one of thousands.
    Unknown,
    /// A point is a decimal separator. A comma could separate either decimals or thousands.
    Decimal,
    /// A workbook also stores the cell's numeric value, whose size settles the question.
    ValueIs(f64),
}

/// Strips the asset's code, sign or name from the start or the end of a cell.
fn without_asset<'a>(cell: &'a str, asset: &str) -> &'a str {
    let without = |name: &str| {
        let is_name = |part: &str| part.eq_ignore_ascii_case(name);
        let at_start = cell
            .split_at_checked(name.len())
            .filter(|(start, _)| is_name(start));
        let at_end = || cell.split_at_checked(cell.len().checked_sub(name.len())?);
        let at_end = || {
            at_end()
                .filter(|(_, end)| is_name(end))
                .map(|(rest, _)| rest)
        };
        at_start.map(|(_, rest)| rest).or_else(at_end)
    };
    // A code with digits in it could be part of the number.
    let names = names_of(asset).filter(|name| !name.contains(|c: char| c.is_ascii_digit()));
    let rests = names.filter_map(without);
    rests.min_by_key(|rest| rest.len()).unwrap_or(cell).trim()
}

/// Whether `whole` is digits in groups, such as `1,234,567` or the Indian `12,34,567`.
fn is_grouped(whole: &str, separator: char) -> bool {
    let groups: Vec<_> = whole.split(separator).map(str::len).collect();
    let [1..=3, ref middle @ .., 3] = groups[..] else {
        return false;
    };
    !whole.starts_with('0') && middle.iter().all(|length| (2..=3).contains(length))
}

/// Reads a number in scientific notation, such as `1.275E+01`. A number with fewer decimals than
/// its exponent gives `None`, since a spreadsheet writes that form when it has dropped digits.
fn without_exponent(number: &str) -> Option<Amount> {
    let (mantissa, exponent) = number.split_once(['e', 'E'])?;
    let (first, decimals) = mantissa.split_once(['.', ','])?;
    let (moved, rest) = decimals.split_at_checked(exponent.parse().ok()?)?;
    let amount = format!("{first}{moved}.{rest}").parse().ok();
    amount.filter(|_| first.len() == 1)
}

/// Reads an amount of `asset` in any usual spelling, unless that has two readings.
pub fn read_amount(cell: &str, asset: &str, point: Point) -> Result<Amount> {
    const MOST_BYTES: usize = 256;
    if cell.len() > MOST_BYTES {
        return Err(invalid(format!(
            "{} is not an amount: it is too large",
            quoted(cell)
        )));
    }
    let visible: String = cell.chars().filter(|c| !is_invisible(*c)).collect();
    let number = without_asset(visible.trim().trim_matches(['"', '\'']), asset);
    if let Some(amount) = without_exponent(number) {
        return Ok(amount);
    }
    let not_an_amount = || {
        let is_foreign = |word: &String| {
            !word.starts_with(|c: char| c.is_ascii_digit()) && is_foreign_unit(word, asset)
        };
        if words_of(number).iter().any(is_foreign) {
            return invalid(format!("{} is not an amount of {asset}", quoted(cell)));
        }
        number
            .parse::<Amount>()
            .err()
            .unwrap_or_else(|| invalid(format!("{} is not an amount", quoted(cell))))
    };
    let marks: Vec<_> = number
        .char_indices()
        .filter(|(_, c)| !c.is_ascii_digit())
        .collect();
    let (whole, fraction) = match marks[..] {
        [(at, mark @ ('.' | ','))] if is_grouped(number, mark) => match point {
            Point::ValueIs(value) if value >= 999.5 && !number.starts_with("999") => (number, ""),
            Point::ValueIs(value) if value >= 1000.0 => (number, ""),
            Point::ValueIs(_) => (&number[..at], &number[at + 1..]),
            Point::Decimal if mark == '.' => (&number[..at], &number[at + 1..]),
            Point::Decimal | Point::Unknown => {
                let (thousands, decimal) = (number.replace(mark, ""), number.replace(mark, "."));
                return Err(invalid(format!(
                    "{} could mean {thousands} or {decimal}; write it with no separator, or with \
                     other than three decimals",
                    quoted(cell)
                )));
            }
        },
        [.., (at, mark @ ('.' | ','))]
            if marks.iter().filter(|(_, other)| *other == mark).count() == 1 =>
        {
            (&number[..at], &number[at + 1..])
        }
        _ => (number, ""),
    };
    let digits = match whole.chars().find(|c| !c.is_ascii_digit()) {
        None => whole.to_owned(),
        Some(separator)
            if (separator.is_whitespace() || ".,'’".contains(separator))
                && is_grouped(whole, separator) =>
        {
            whole.replace(separator, "")
        }
        Some(_) => return Err(not_an_amount()),
    };
    format!("{digits}.{fraction}")
        .parse()
        .map_err(|_| not_an_amount())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn f2_each_spelling_has_one_reading_or_is_refused() {
        let clear = [
            ("12,50", "12.5"),
            ("12.50", "12.5"),
            ("1250", "1250"),
            ("1,250.00", "1250"),
            ("1.250,00", "1250"),
            ("1 250,5", "1250.5"),
            ("1\u{202f}250", "1250"),
            ("1'250.10", "1250.1"),
            ("1,250,000", "1250000"),
            ("12,34,567.00", "1234567"),
            ("0,250", "0.25"),
            ("€12.50", "12.5"),
            ("12,50 EUR", "12.5"),
            ("1234,500", "1234.5"),
            ("5 euros", "5"),
            ("1.275E+01", "12.75"),
            ("\u{202a}eur 5\u{202c}", "5"),
        ];
        for (cell, expected) in clear {
            assert!(
                read_amount(cell, "EUR", Point::Unknown).unwrap() == expected.parse().unwrap(),
                "{cell}"
            );
        }
        for cell in [
            "1,250",
            "1.250",
            "12,5,0",
            "1,25.00",
            "$5",
            "5 USD",
            "-5",
            "(5)",
            "5-",
            "1E+03",
            "1.23457E+11",
            "12%",
            "",
            "1 2",
            "1.2.3",
            "1,250.000,00",
        ] {
            assert!(read_amount(cell, "EUR", Point::Unknown).is_err(), "{cell}");
        }
        assert!(read_amount("1.250", "KWD", Point::Decimal).unwrap() == "1.25".parse().unwrap());
        assert!(read_amount("1,250", "KWD", Point::Decimal).is_err());
    }
}
