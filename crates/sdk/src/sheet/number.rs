//! Amounts as spreadsheets write them. Where a spelling has two readings, it is refused.

use crate::{Amount, Result};
use paxpay_client::internal::{invalid, quoted};

const SYMBOLS: [(&str, &str); 5] = [
    ("EUR", "€"),
    ("USD", "$"),
    ("GBP", "£"),
    ("JPY", "¥"),
    ("INR", "₹"),
];

fn without_asset<'a>(cell: &'a str, asset: &str) -> &'a str {
    let symbol = SYMBOLS
        .iter()
        .find(|(code, _)| code.eq_ignore_ascii_case(asset))
        .map(|(_, symbol)| *symbol);
    // A code with digits in it could be part of the number.
    let mut marks = [asset]
        .into_iter()
        .filter(|code| code.bytes().all(|byte| byte.is_ascii_alphabetic()))
        .chain(symbol);
    marks
        .find_map(|mark| cell.strip_prefix(mark).or_else(|| cell.strip_suffix(mark)))
        .unwrap_or(cell)
        .trim()
}

/// Whether `whole` is digits in groups, such as `1,234,567` or the Indian `12,34,567`.
fn is_grouped(whole: &str, separator: char) -> bool {
    let groups: Vec<_> = whole.split(separator).map(str::len).collect();
    let [1..=3, ref middle @ .., 3] = groups[..] else {
        return false;
    };
    !whole.starts_with('0') && middle.iter().all(|length| (2..=3).contains(length))
}

/// `point_is_decimal` says that `1.250` can only be a decimal fraction.
pub(super) fn read_amount(cell: &str, asset: &str, point_is_decimal: bool) -> Result<Amount> {
    let number = without_asset(cell, asset);
    let not_an_amount = || {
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
        [(_, mark @ ('.' | ','))]
            if is_grouped(number, mark) && !(mark == '.' && point_is_decimal) =>
        {
            let (thousands, decimal) = (number.replace(mark, ""), number.replace(mark, "."));
            return Err(invalid(format!(
                "{} could mean {thousands} or {decimal}; write it with no separator, or with \
                 other than three decimals",
                quoted(cell)
            )));
        }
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
        ];
        for (cell, expected) in clear {
            assert!(
                read_amount(cell, "EUR", false).unwrap() == expected.parse().unwrap(),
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
            "12%",
            "",
            "1 2",
            "1.2.3",
            "1,250.000,00",
        ] {
            assert!(read_amount(cell, "EUR", false).is_err(), "{cell}");
        }
        assert!(read_amount("1.250", "KWD", true).unwrap() == "1.25".parse().unwrap());
        assert!(read_amount("1,250", "KWD", true).is_err());
    }
}
