//! `paxpay issuer`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_sdk::{Issuer, MintRun, Reference, Result, Run, Settings, pasted};
use serde_json::json;

use crate::input::{Authority, TableOptions};
use crate::output::Output;
use crate::redemptions;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    authority: Authority,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Create money. The same reference never mints twice.
    Mint {
        /// The recipient.
        #[arg(required_unless_present = "csv", requires_all = ["amount", "reference"])]
        address: Option<String>,
        /// How much, such as 12.50.
        #[arg(allow_negative_numbers = true)]
        amount: Option<String>,
        /// What the money is for, such as a deposit's number. With --csv, the name of the run.
        #[arg(long, value_name = "TEXT")]
        reference: Option<String>,
        /// Mint each row of a CSV file or a workbook with addresses, amounts and, optionally, keys.
        #[arg(long, value_name = "FILE", conflicts_with = "address")]
        csv: Option<PathBuf>,
        #[command(flatten)]
        table: TableOptions,
        /// Go on though rows that this run has minted have left the sheet. An edited row is minted
        /// again.
        #[arg(long, conflicts_with = "address")]
        allow_edits: bool,
        /// Check the sheet and show its total, without minting.
        #[arg(long, conflicts_with = "address")]
        dry_run: bool,
        /// Mint a key even though another run, or a single mint, has used it.
        #[arg(long)]
        repeat_keys: bool,
    },
    #[command(flatten)]
    Redemptions(redemptions::Command),
    /// Total the money in circulation from the logs.
    Supply,
    /// Add a new secret to the key file, and show its public keys for `network update`.
    ReplaceKey,
}

impl Arguments {
    pub(crate) async fn run(self, settings: Settings) -> Result<Output> {
        let network = self.authority.network(settings).await?;
        let issuer = Issuer::open(&network, &self.authority.key).await?;
        Ok(match self.command {
            Command::Mint {
                csv: Some(sheet),
                reference,
                dry_run,
                repeat_keys,
                table,
                allow_edits,
                ..
            } => {
                let rows = table.open(&sheet)?.payments(&network)?;
                let run = Run::from(reference.as_deref()).allow_edits(allow_edits);
                let options = MintRun::from(run).repeat_keys(repeat_keys).dry_run(dry_run);
                let payout = issuer.mint_many(&rows.items, options);
                Output::payout(&payout.await?, dry_run, &network).ignoring(&rows.ignored)
            }
            Command::Mint {
                address,
                amount,
                reference,
                repeat_keys,
                table,
                ..
            } => {
                table.expect_unused()?;
                let [address, amount, reference] =
                    [address, amount, reference].map(Option::unwrap_or_default);
                Output::sent(
                    "Mint",
                    &issuer
                        .mint(
                            pasted::address(&address)?,
                            pasted::amount(&amount, &network)?,
                            Reference::from(&reference).may_repeat(repeat_keys),
                        )
                        .await?,
                    &network,
                )
            }
            Command::Redemptions(command) => command.run(&issuer, &network).await?,
            Command::ReplaceKey => Issuer::replace_key(&network, &self.authority.key)
                .map(|key| Output::new(json!({"public_key": key}), key))?,
            Command::Supply => {
                let supply = issuer.supply().await?;
                Output::new(
                    &supply,
                    format!(
                        "{} {} in circulation: {} minted, {} redeemed.",
                        supply.supply,
                        network.asset(),
                        supply.minted,
                        supply.redeemed
                    ),
                )
            }
        })
    }
}
