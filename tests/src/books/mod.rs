//! The books of a shop, the issuer and the regulator.

mod command_line;
mod issuer;
mod regulator;
mod shop;

const IBAN: &str = "DE89 3704 0044 0532 0130 00";
const MISTYPED_IBAN: &str = "DE89 3704 0044 0532 0310 00";

/// One column of a CSV text.
fn column(text: &str, heading: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let place = reader
        .headers()
        .unwrap()
        .iter()
        .position(|other| other == heading)
        .unwrap();
    reader
        .records()
        .map(|row| row.unwrap()[place].to_owned())
        .collect()
}
