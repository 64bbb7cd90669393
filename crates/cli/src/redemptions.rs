//! The issuer's commands for redemptions, and its journal.

use clap::{Args, Subcommand};
use paxpay_sdk::{
    Issuer, JournalFilter, Network, Redemption, Rejection, Result, Settlement, pasted,
};
use serde_json::json;

use crate::output::{Output, counted, lines};
use crate::table::{DayOptions, abridged, cell, for_spreadsheets, labelled_time, short, table};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List what holders have given back.
    Redemptions {
        /// Only those that are neither settled nor returned.
        #[arg(long)]
        open: bool,
    },
    /// Claim redemptions for paying out. It succeeds once per id, even from a backup of the register.
    Settle(Settle),
    /// Return a redemption's money to its holder, once.
    Reject(Reject),
    /// List mints, redemptions, settlements and returns, with the supply after each.
    Journal(Journal),
}

#[derive(Args)]
pub(crate) struct Settle {
    /// The redemption's id.
    id: String,
    /// The ids of further redemptions.
    more: Vec<String>,
    /// The bank's reference for the payout, of up to 70 bytes. The holders see it.
    #[arg(long, value_name = "TEXT")]
    reference: Option<String>,
    /// It is older than the register or was cut off, and other books show that it was never paid out.
    #[arg(long)]
    unpaid: bool,
    /// Accept a destination that looks like a mistyped IBAN.
    #[arg(long)]
    unchecked: bool,
}

#[derive(Args)]
pub(crate) struct Reject {
    /// The redemption's id.
    id: String,
    /// Up to 70 bytes, which the holder sees.
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Where to return the money. It is needed unless the redemption proves who made it.
    #[arg(long, value_name = "ADDRESS")]
    to: Option<String>,
    /// It is older than the register, and other books show that it was never paid out.
    #[arg(long)]
    unpaid: bool,
    /// It was settled, and the bank has sent the payout back.
    #[arg(long, conflicts_with = "unpaid")]
    bounced: bool,
}

#[derive(Args)]
pub(crate) struct Journal {
    #[command(flatten)]
    days: DayOptions,
    /// Only one kind of line: mint, redemption, settlement or return.
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// Only lines with exactly this reference, or of the run with this name.
    #[arg(long, value_name = "TEXT")]
    reference: Option<String>,
    /// Only lines for this address.
    #[arg(long)]
    address: Option<String>,
    /// Print CSV that is safe to open in a spreadsheet.
    #[arg(long)]
    csv: bool,
}

fn describe(redemptions: &[Redemption], network: &Network) -> String {
    let rows = redemptions.iter().map(|redemption| {
        [
            redemption.id.to_string(),
            redemption.time.clone(),
            format!("{} {}", redemption.amount, network.asset()),
            redemption.state.to_string(),
            redemption
                .to
                .clone()
                .unwrap_or("(its note cannot be read)".into()),
            cell(redemption.warning.as_ref().or(redemption.remark.as_ref())),
        ]
    });
    table(
        ["id", "time", "amount", "state", "to", "remark"],
        rows,
        "No redemptions.",
    )
}

impl Settle {
    async fn run(self, issuer: &Issuer, network: &Network) -> Result<Output> {
        let terms = Settlement::default()
            .known_unpaid(self.unpaid)
            .unchecked(self.unchecked);
        let terms = self
            .reference
            .into_iter()
            .fold(terms, Settlement::reference);
        let ids = [vec![self.id], self.more].concat();
        let outcome = issuer.settle(&issuer.find_ids(&ids).await?, terms).await?;
        let stopped = outcome
            .stopped
            .as_ref()
            .map(|reason| format!("Stopped: {reason}\nPay out only those above."));
        let text = lines(
            [describe(&outcome.settled, network)]
                .into_iter()
                .chain(stopped),
        );
        let output = match &outcome.settled[..] {
            [only] if ids.len() == 1 => Output::new(only, text),
            _ => Output::new(&outcome, text).unfinished_if(outcome.stopped.is_some()),
        };
        let settled = counted(outcome.settled.len(), "redemption is", "redemptions are");
        Ok(output.if_lost(format!(
            "{settled} settled, and yours to pay out; `redemptions` shows which."
        )))
    }
}

impl Reject {
    async fn run(self, issuer: &Issuer, network: &Network) -> Result<Output> {
        let to = self.to.as_deref().map(pasted::address).transpose()?;
        let terms = to.into_iter().fold(
            Rejection::default()
                .known_unpaid(self.unpaid)
                .bounced(self.bounced),
            Rejection::to,
        );
        let terms = self.reason.into_iter().fold(terms, Rejection::reason);
        let id = issuer.find_ids(&[self.id]).await?[0];
        Ok(Output::sent(
            "Return",
            &issuer.reject(id, terms).await?,
            network,
        ))
    }
}

impl Journal {
    async fn run(self, issuer: &Issuer) -> Result<Output> {
        let kind = self.kind.as_deref().map(str::parse).transpose()?;
        let address = self.address.as_deref().map(pasted::address).transpose()?;
        let filter = kind.into_iter().fold(
            JournalFilter::default().days(self.days.days()?),
            JournalFilter::kind,
        );
        let filter = address.into_iter().fold(filter, JournalFilter::address);
        let journal = issuer
            .journal(
                self.reference
                    .into_iter()
                    .fold(filter, JournalFilter::reference),
            )
            .await?;
        if self.csv {
            return Ok(Output::new(&journal, for_spreadsheets(journal.to_csv()?)));
        }
        let rows = journal.entries.iter().map(|entry| {
            [
                labelled_time(&entry.time, entry.first_seen),
                entry.kind.to_string(),
                entry.amount.to_string(),
                entry.supply.to_string(),
                short(entry.id),
                cell(entry.state),
                entry.to.clone().unwrap_or_else(|| abridged(entry.address)),
                cell(entry.reference.as_ref().or(entry.run.as_ref())),
            ]
        });
        let headings = [
            "time",
            "type",
            "amount",
            "supply",
            "id",
            "state",
            "to",
            "reference",
        ];
        Ok(Output::new(&journal, table(headings, rows, "No lines.")))
    }
}

impl Command {
    pub(crate) async fn run(self, issuer: &Issuer, network: &Network) -> Result<Output> {
        match self {
            Self::Redemptions { open } => {
                let redemptions = if open {
                    issuer.open_redemptions().await
                } else {
                    issuer.redemptions().await
                }?;
                Ok(Output::new(
                    json!({"redemptions": redemptions}),
                    describe(&redemptions, network),
                ))
            }
            Self::Settle(settle) => settle.run(issuer, network).await,
            Self::Reject(reject) => reject.run(issuer, network).await,
            Self::Journal(journal) => journal.run(issuer).await,
        }
    }
}
