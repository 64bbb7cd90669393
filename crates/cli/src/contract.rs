//! What the commands of wallets and arbiters share about contracts.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use paxpay_sdk::{Contract, ErrorKind, Network, Result, read_text};
use zeroize::Zeroizing;

use crate::input::{armored_input, invalid};

const MAX_TERMS_BYTES: u64 = 64 << 20;

/// The bytes of a file of terms. They are hashed as they are, so they are not read as text.
pub(crate) fn read_terms(path: &Path) -> Result<Vec<u8>> {
    let mut terms = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_TERMS_BYTES + 1).read_to_end(&mut terms));
    let length =
        read.map_err(|cause| ErrorKind::NotFound.because(format!("{}: {cause}", path.display())))?;
    if length as u64 > MAX_TERMS_BYTES {
        return Err(invalid(
            "the terms may have at most 64 MiB; name a larger file in them by its hash",
        ));
    }
    Ok(terms)
}

/// Reads a contract or a verdict from an argument. The argument is the text itself, an id or the
/// start of one, a file's name, or `-` for standard input.
pub(crate) fn given(argument: &str, prompt: &str, network: &Network) -> Result<Zeroizing<String>> {
    let is_itself =
        argument.contains(':') || argument.trim().bytes().all(|byte| byte.is_ascii_hexdigit());
    match argument {
        "-" => armored_input(prompt, network),
        text if is_itself && !Path::new(text).is_file() => Ok(Zeroizing::new(text.to_owned())),
        name => read_text(name),
    }
}

#[derive(Args)]
pub(crate) struct ExpectedTerms {
    /// Fail unless this file holds the contract's terms, byte for byte.
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
}

/// Whether `terms` differ from the contract's only in what an editor or a mail program changes
/// unseen: line ends, final newlines, and a byte-order mark.
fn has_terms_as_text(contract: &Contract, terms: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(terms) else {
        return false;
    };
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    ["\n", "\r\n", "\r"].into_iter().any(|line_end| {
        let body = text.trim_end_matches('\n').replace('\n', line_end);
        let is_with = |mark: &str, ends| {
            contract.has_terms([mark, &body, &line_end.repeat(ends)].concat().as_bytes())
        };
        (0..=2).any(|ends| is_with("", ends) || is_with("\u{feff}", ends))
    })
}

impl ExpectedTerms {
    pub(crate) fn check(&self, contract: &Contract) -> Result<()> {
        let Some(file) = &self.terms else {
            return Ok(());
        };
        let terms = read_terms(file)?;
        if contract.has_terms(&terms) {
            return Ok(());
        }
        let refusal = invalid(format!(
            "{} does not hold the contract's terms, whose SHA-256 is {}",
            file.display(),
            contract.terms
        ));
        Err(match has_terms_as_text(contract, &terms) {
            true => refusal.so("It differs only in its line ends, a byte-order mark or a last newline; get the file unchanged"),
            false => refusal,
        })
    }
}

pub(crate) fn describe_contract(contract: &Contract, network: &Network) -> String {
    let Contract {
        id,
        payer,
        payee,
        amount,
        terms,
        arbiter,
        ..
    } = contract;
    let asset = network.asset();
    format!(
        "contract: {id}\namount:   {amount} {asset}\npayer:    {payer}\npayee:    {payee}\narbiter:  {arbiter}\nterms:    {terms}"
    )
}
