//! `paxpay wallet`.

mod books;
mod consent;
mod contact;
mod escrow;
mod history;
mod invoice;
mod limits;
mod pay;
mod pool;
mod service;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use paxpay_sdk::{Date, Helper, Network, Phrase, Restore, Result, Settings, Wallet};
use serde_json::json;

use crate::input::{armored_input, passphrase, secret_input};
use crate::output::{Output, tell};
use consent::Consent;

const PASSPHRASE: &str = "PAXPAY_PASSPHRASE";

#[derive(Args)]
pub(crate) struct Arguments {
    /// The wallet's folder.
    #[arg(long, env = "PAXPAY_WALLET", value_name = "DIR")]
    dir: PathBuf,
    /// Pay without asking, though the passphrase was typed at a prompt.
    #[arg(long, global = true)]
    yes: bool,
    /// A machine that does most of each proof's work; name two to eight. If all of them collude, they
    /// learn the spending key.
    #[arg(
        long,
        global = true,
        env = "PAXPAY_HELPERS",
        value_name = "PIN@HOST:PORT",
        value_delimiter = ','
    )]
    helper: Vec<Helper>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    New(New),
    #[command(flatten)]
    Pay(pay::Command),
    #[command(flatten)]
    Books(books::Command),
    /// Ask to be paid, and see whether you have been.
    #[command(subcommand)]
    Invoice(invoice::Command),
    /// Keep names for addresses.
    #[command(subcommand)]
    Contact(contact::Command),
    /// Buy from a stranger: money waits until a party or an arbiter names the winner.
    #[command(subcommand)]
    Escrow(escrow::Command),
    #[command(flatten)]
    Pool(pool::Command),
    #[command(flatten)]
    Service(service::Command),
    #[command(flatten)]
    Keys(Keys),
}

#[derive(Args)]
struct NetworkFile {
    /// The network file. The wallet keeps a copy.
    #[arg(long, env = "PAXPAY_NETWORK", value_name = "FILE")]
    network: PathBuf,
}

#[derive(Subcommand)]
enum New {
    /// Create a wallet, and show its recovery phrase.
    Create(NetworkFile),
    /// Rebuild a wallet from the phrase on standard input.
    Restore {
        #[command(flatten)]
        file: NetworkFile,
        /// Skip what was logged before this day, as in 2031-04-17. It must be no later than the day
        /// on which the wallet was created.
        #[arg(long, value_name = "DATE", alias = "from")]
        since: Option<String>,
    },
    /// Create a watch-only wallet from the viewing key on standard input.
    Watch(NetworkFile),
}

#[derive(Subcommand)]
enum Keys {
    /// Show the address.
    Address,
    /// Show the recovery phrase. Whoever has it has the money.
    Phrase,
    /// Show the key that reads every payment, past and future, and spends nothing.
    ViewingKey,
    /// Change the passphrase. The new one comes from a prompt or PAXPAY_NEW_PASSPHRASE.
    ChangePassphrase,
    /// Copy the wallet into a new folder, with its invoices and contacts, while it may be in use.
    Backup {
        /// The new folder.
        to: PathBuf,
    },
    /// Take a later network file, if no validator can be reached to get it from.
    UpdateNetwork(NetworkFile),
}

/// Whether the text has all 24 words. Half of a phrase may pass for a valid shorter one, so the
/// prompt counts the words.
fn has_all_words(text: &str) -> bool {
    let words = text.split(|c: char| !c.is_alphabetic());
    words.filter(|word| !word.is_empty()).count() >= 24
}

impl New {
    async fn run(self, folder: &Path, settings: Settings) -> Result<Output> {
        let (Self::Create(file) | Self::Restore { file, .. } | Self::Watch(file)) = &self;
        let network = Network::open_with(&file.network, settings).await?;
        let (mut caveat, mut warning) = (String::new(), None);
        let wallet = match self {
            Self::Create(_) => {
                let (wallet, phrase) =
                    Wallet::create(folder, &network, &passphrase(PASSPHRASE, true)?).await?;
                let (address, words) = (wallet.address(), phrase.words());
                let today = Date::today().to_string();
                let text = format!(
                    "Address: {address}\n\nWrite these words down. They alone restore the wallet, \
                     and whoever has them has the money:\n{}\n\nNote today's date too, {today}. \
                     With it, a restore is quicker.",
                    *words
                );
                return Ok(Output::new(
                    json!({"address": address, "phrase": *words, "created": today}),
                    text,
                )
                .if_lost("The wallet was created. Run `phrase`, and write its words down."));
            }
            Self::Restore { since, .. } => {
                let since: Option<Date> = since.map(|date| date.parse()).transpose()?;
                let phrase: Phrase = secret_input("Recovery phrase: ", has_all_words)?.parse()?;
                warning = phrase.warning();
                warning
                    .iter()
                    .for_each(|warning| tell(&format!("warning: {warning}")));
                let passphrase = passphrase(PASSPHRASE, true)?;
                match since {
                    Some(date) => {
                        caveat = format!(
                            "\nThe logs were read from {date} on. If the wallet is older, run \
                             `sync --rescan` before you pay."
                        );
                        Wallet::restore(
                            folder,
                            &network,
                            Restore::from(&phrase).since(date),
                            &passphrase,
                        )
                        .await?
                    }
                    None => Wallet::restore(folder, &network, &phrase, &passphrase).await?,
                }
            }
            Self::Watch(_) => {
                Wallet::watch(
                    folder,
                    &network,
                    &armored_input("Viewing key: ", &network)?,
                    &passphrase(PASSPHRASE, true)?,
                )
                .await?
            }
        };
        wallet.flush().await;
        let (address, balance) = (wallet.address(), wallet.balance()?);
        let text = format!(
            "Address: {address}\n{}{caveat}",
            if wallet.is_watch_only() {
                "Sync to read its payments.".into()
            } else {
                books::describe_balance(&balance, &network)
            }
        );
        Ok(Output::new(
            json!({
                "address": address,
                "available": balance.available,
                "pending": balance.pending,
                "warning": warning,
            }),
            text,
        ))
    }
}

impl Keys {
    async fn run(self, wallet: &Wallet) -> Result<Output> {
        let one = |name: &str, value: &str| Output::new(json!({name: value}), value);
        Ok(match self {
            Self::Address => one("address", &wallet.address().to_string()),
            Self::Phrase => one("phrase", &wallet.phrase()?.words()),
            Self::ViewingKey => one("viewing_key", &wallet.viewing_key()),
            Self::Backup { to } => {
                wallet.back_up(&to).await?;
                let folder = to.display().to_string();
                Output::new(
                    json!({"backup": folder}),
                    format!("{folder} holds a backup, under the same passphrase."),
                )
            }
            Self::UpdateNetwork(file) => {
                wallet
                    .update_network(&paxpay_sdk::read_text(file.network)?)
                    .await?;
                let version = wallet.network().version();
                Output::new(
                    json!({"version": version}),
                    format!("The wallet has version {version} of the network file."),
                )
            }
            Self::ChangePassphrase => {
                wallet
                    .change_passphrase(&passphrase("PAXPAY_NEW_PASSPHRASE", true)?)
                    .await?;
                Output::new(json!({"changed": true}), "The passphrase has been changed.")
            }
        })
    }
}

impl Arguments {
    pub(crate) async fn run(self, settings: Settings, json: bool) -> Result<Output> {
        if self.helper.len() > 1 {
            tell(&format!(
                "note: proofs are made with {} helpers. If all of them collude, they learn the spending key.",
                self.helper.len()
            ));
        }
        let settings = self.helper.into_iter().fold(settings, Settings::helper);
        let open = async || {
            Wallet::open_with(&self.dir, &passphrase(PASSPHRASE, false)?, settings.clone()).await
        };
        let consent = Consent {
            is_needed: !self.yes && std::env::var_os(PASSPHRASE).is_none(),
        };
        let wallet;
        let output = match self.command {
            Command::New(command) => return command.run(&self.dir, settings).await,
            Command::Keys(command) => return command.run(&open().await?).await,
            Command::Contact(command) => return command.run(&open().await?),
            Command::Invoice(command) => {
                wallet = open().await?;
                command.run(&wallet).await
            }
            Command::Pay(command) => {
                wallet = open().await?;
                command.run(&wallet, consent).await
            }
            Command::Pool(command) => {
                wallet = open().await?;
                command.run(&wallet, consent, json).await
            }
            Command::Service(command) => {
                wallet = open().await?;
                command.run(&wallet, consent, json).await
            }
            Command::Escrow(command) => {
                wallet = open().await?;
                command.run(&wallet, consent).await
            }
            Command::Books(command) => {
                wallet = open().await?;
                command.run(&wallet).await
            }
        };
        // The result is shown first: it does not depend on the certificates that are still being
        // posted.
        let output = output
            .unwrap_or_else(|error| Output::error(&error))
            .shown(json);
        wallet.flush().await;
        Ok(output)
    }
}
