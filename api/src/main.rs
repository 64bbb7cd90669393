//! Lists a crate's public API, and checks that one list keeps the promises of another.

mod flags;
mod inline;
mod python;
mod rust;

use std::error::Error;
use std::process::ExitCode;

const USAGE: &str = "usage: paxpay-api list RUSTDOC_JSON
       paxpay-api inline JSON_FOLDER LIBRARY OTHER_LIBRARIES...
       paxpay-api keeps rust|flags|python RELEASED_LIST TODAYS_LIST";

/// Each line that is not indented, with the indented lines beneath it.
fn sections(list: &str) -> Vec<(&str, Vec<&str>)> {
    let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in list.lines() {
        match sections.last_mut() {
            Some((_, members)) if line.starts_with(' ') => members.push(line.trim()),
            _ => sections.push((line, Vec::new())),
        }
    }
    sections
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["list", file] => {
            rust::list(file)?.iter().for_each(|item| println!("{item}"));
            Ok(ExitCode::SUCCESS)
        }
        ["inline", folder, library, ref others @ ..] => {
            println!("{}", inline::inline(folder.as_ref(), library, others)?);
            Ok(ExitCode::SUCCESS)
        }
        ["keeps", kind, released, today] => {
            let find_breaks = match kind {
                "rust" => rust::breaks,
                "flags" => flags::breaks,
                "python" => python::breaks,
                _ => return Err(USAGE.into()),
            };
            let breaks = find_breaks(
                &std::fs::read_to_string(released)?,
                &std::fs::read_to_string(today)?,
            );
            breaks
                .iter()
                .for_each(|item| eprintln!("removed or changed: {item}"));
            Ok(if breaks.is_empty() {
                ExitCode::SUCCESS
            } else {
                ExitCode::FAILURE
            })
        }
        _ => Err(USAGE.into()),
    }
}
