//! What commands read besides plain arguments: secrets, which never come from an argument, and
//! files. Saving a file without overwriting one of another kind is here too.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use paxpay_sdk::{
    Amount, Error, ErrorKind, HiddenRows, Network, Result, Settings, Sheet, pasted, read_text,
};
use zeroize::Zeroizing;

use crate::terminal::{MAX_INPUT_BYTES, read_lines};

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    ErrorKind::InvalidInput.because(message)
}

/// The files of the issuer, the regulator or an arbiter.
#[derive(Args)]
pub(crate) struct Authority {
    /// The network file.
    #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
    network: PathBuf,
    /// The key file. A register is kept beside it: back both up.
    #[arg(long, env = "PAXPAY_KEY", value_name = "FILE")]
    pub(crate) key: PathBuf,
}

impl Authority {
    pub(crate) async fn network(&self, settings: Settings) -> Result<Network> {
        Network::open_with(&self.network, settings).await
    }
}

/// How a file with a table is read.
#[derive(Args)]
pub(crate) struct TableOptions {
    /// Which column is which, by heading or number, as in address=To,amount=3,memo=Text. The role
    /// `ignore` passes over a column whose remarks do not apply.
    #[arg(long, value_name = "ROLE=COLUMN,…")]
    columns: Option<String>,
    /// The sheet of a workbook, if several hold addresses.
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The encoding of a text file that is not UTF-8 and has no byte-order mark, such as windows-1250.
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// What becomes of rows that a workbook hides or filters out.
    #[arg(long, value_name = "skip|include")]
    hidden_rows: Option<HiddenRows>,
}

impl TableOptions {
    pub(crate) fn open(&self, file: &Path) -> Result<Sheet> {
        let sheet = self.sheet.iter().fold(Sheet::open(file)?, Sheet::tab);
        let sheet = self.hidden_rows.into_iter().fold(sheet, Sheet::hidden_rows);
        let sheet = self
            .encoding
            .as_deref()
            .into_iter()
            .try_fold(sheet, Sheet::encoding)?;
        self.columns
            .as_deref()
            .into_iter()
            .try_fold(sheet, Sheet::columns)
    }

    /// Refuses these options where no file is read.
    pub(crate) fn expect_unused(&self) -> Result<()> {
        match (&self.columns, &self.sheet, &self.encoding, self.hidden_rows) {
            (None, None, None, None) => Ok(()),
            _ => Err(invalid(
                "--columns, --sheet, --encoding and --hidden-rows apply only to a file, with --csv",
            )),
        }
    }
}

pub(crate) fn optional_amount(text: Option<String>, network: &Network) -> Result<Option<Amount>> {
    text.map(|text| pasted::amount(&text, network)).transpose()
}

/// Reads a passphrase from the environment variable, or else from the terminal. With `twice`, the
/// terminal asks for it two times, as befits a new one.
pub(crate) fn passphrase(variable: &str, twice: bool) -> Result<Zeroizing<String>> {
    if let Some(value) = std::env::var_os(variable) {
        return value
            .into_string()
            .map(Zeroizing::new)
            .map_err(|_| invalid(format!("{variable} is not valid UTF-8")));
    }
    let unavailable = || {
        invalid(format!(
            "there is no terminal to ask for the passphrase; set {variable}"
        ))
    };
    if !std::io::stdin().is_terminal() && !std::io::stderr().is_terminal() {
        return Err(unavailable());
    }
    let ask = |prompt| {
        rpassword::prompt_password(prompt)
            .map(Zeroizing::new)
            .map_err(|_| unavailable())
    };
    let first = ask(if twice {
        "New passphrase: "
    } else {
        "Passphrase: "
    })?;
    if twice && ask("Once more: ")? != first {
        return Err(invalid("the two passphrases differ"));
    }
    Ok(first)
}

/// Reads a secret from standard input. On a terminal the text is not echoed, and is read until
/// `is_whole` accepts it.
pub(crate) fn secret_input(
    prompt: &str,
    is_whole: impl Fn(&str) -> bool,
) -> Result<Zeroizing<String>> {
    if std::io::stdin().is_terminal() {
        return read_lines(prompt, is_whole);
    }
    let mut text = Zeroizing::new(String::with_capacity(MAX_INPUT_BYTES + 1));
    let read = std::io::stdin()
        .take(MAX_INPUT_BYTES as u64 + 1)
        .read_to_string(&mut text);
    read.map_err(|_| invalid("standard input is not valid UTF-8"))
        .map(|_| text)
}

/// A token or a key from standard input.
pub(crate) fn armored_input(prompt: &str, network: &Network) -> Result<Zeroizing<String>> {
    secret_input(prompt, |text| {
        !text.trim().is_empty() && !pasted::is_cut_short(text, network)
    })
}

/// Reads a token or a proof from an argument, which is the text itself, a file's name, or `-` for
/// standard input.
pub(crate) fn text_or_file(argument: &str, network: &Network) -> Result<Zeroizing<String>> {
    match argument {
        "-" => armored_input("Token: ", network),
        name if Path::new(name).is_file() => read_text(name),
        text => Ok(Zeroizing::new(text.to_owned())),
    }
}

/// Refuses a path that holds a key, a wallet, or anything else whose text does not begin with
/// `kind`, and a path whose folder is missing.
pub(crate) fn expect_replaceable(path: &Path, kind: &str) -> Result<()> {
    if path.exists()
        && !read_text(path).is_ok_and(|old| old.trim().is_empty() || old.starts_with(kind))
    {
        return Err(ErrorKind::AlreadyExists.because(format!(
            "{} holds something else, and was left as it is",
            path.display()
        )));
    }
    if path
        .parent()
        .is_some_and(|folder| !folder.as_os_str().is_empty() && !folder.is_dir())
    {
        return Err(
            ErrorKind::NotFound.because(format!("the folder of {} does not exist", path.display()))
        );
    }
    Ok(())
}

/// Saves what a command made, but never over a file of another kind.
pub(crate) fn save(path: &Path, text: &str) -> Result<()> {
    expect_replaceable(path, text.split_inclusive(':').next().unwrap_or(text))?;
    paxpay_sdk::write_private(path, format!("{text}\n"))
}
