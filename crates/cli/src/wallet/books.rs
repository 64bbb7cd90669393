//! The wallet's commands that receive and report.

use std::path::PathBuf;
use std::time::Duration;

use clap::Subcommand;
use paxpay_sdk::{
    Amount, Balance, Error, ErrorKind, Id, Incoming, Network, Question, Result, TransferReport,
    Wallet, pasted,
};
use serde_json::json;

use super::history::{History, HistoryArguments, redemptions_output};
use super::limits::describe_allowance;
use crate::input::{invalid, optional_amount, save, text_or_file};
use crate::output::{Output, lines, plain, with_qr_code};
use crate::table::DayOptions;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Find payments in the validators' logs, and finish what was under way.
    Sync {
        /// Read every log again from its start, and add whatever the wallet lacks.
        #[arg(long)]
        rescan: bool,
    },
    /// Take the coin in a token or a proof of payment, offline.
    Receive {
        /// The token, a file that holds it, or - for standard input.
        token: String,
    },
    /// Show the balance as of the last sync.
    Balance,
    /// List every payment as of the last sync. With a date, show a statement.
    History(History),
    /// List the final payments between two dates with a running balance, as of the last sync.
    Statement(HistoryArguments),
    /// Sync, and list what was given back to the issuer, with what came of it.
    Redemptions {
        #[command(flatten)]
        days: DayOptions,
        #[command(flatten)]
        freshness: Freshness,
    },
    /// Show where a transfer stands, after trying to finish it.
    Status {
        /// The transfer's id.
        id: String,
    },
    /// Show the account's limits, what is left of them, and when they renew.
    Limits(Freshness),
    /// Make a paxpay: request, with a QR code on a terminal.
    Request {
        /// How much; by default the payer chooses.
        amount: Option<String>,
        /// The memo that the payment will carry.
        #[arg(long, value_name = "TEXT")]
        memo: Option<String>,
        /// Draw the QR code even if the output is not a terminal.
        #[arg(long)]
        qr: bool,
        /// Let `look-up` find its payment without a sync. Whoever sees the request can then tell
        /// which transfer paid it.
        #[arg(long)]
        direct: bool,
        /// Add the key with which this wallet can refund a contract that `escrow open` makes from it.
        #[arg(long, conflicts_with = "direct")]
        escrow: bool,
    },
    /// Credit and show the payments of a direct request, without reading the logs.
    LookUp {
        /// The request, as `request --direct` printed it.
        request: String,
    },
    /// Show a payment's token again.
    Token(Slot),
    /// Write what shows anyone that a payment was made: its payee, amount, memo and any reply
    /// address.
    PaymentProof {
        #[command(flatten)]
        slot: Slot,
        /// Where to write it.
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Prove a statement about this account's history, such as "sum(paid) <= 10000", or "disclose".
    Prove {
        /// The statement. It may end in "in 2031-04" or "in 2031-01..2031-12".
        statement: String,
        /// Answer for one generation of the account alone. If there are others, the proof is incomplete.
        #[arg(long, value_name = "N")]
        generation: Option<u32>,
        /// The auditor's text, which shows that the proof is fresh.
        #[arg(long, value_name = "TEXT")]
        challenge: String,
        /// Where to write the proof.
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Write what the regulator needs to change this account's tier or address. It shows the account's total,
    /// and this period's counters.
    ReopenRequest {
        /// The new address, once this one is closed and empty.
        #[arg(long, value_name = "ADDRESS")]
        to: Option<String>,
        /// Where to write it.
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Write what the regulator needs to waive a held transfer. It shows the whole transfer, your
    /// change and your lifetime total.
    WaiverRequest {
        /// The transfer's id.
        id: String,
        /// Where to write it.
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
}

/// For a command whose answer may be wrong without news from the validators.
#[derive(clap::Args)]
pub(super) struct Freshness {
    /// Ask no validator, and answer as of the last sync.
    #[arg(long)]
    pub(super) offline: bool,
}

impl Freshness {
    pub(super) fn advice(error: Error) -> Error {
        match error.kind() {
            ErrorKind::Unavailable => error.so("For the state as of the last sync, add --offline"),
            _ => error,
        }
    }

    pub(super) async fn sync(&self, wallet: &Wallet) -> Result<()> {
        if !self.offline {
            wallet.sync().await.map_err(Self::advice)?;
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub(super) struct Slot {
    /// The transfer's id.
    id: String,
    /// Which of its payments, counted from 0, if it has several.
    #[arg(long, value_name = "N")]
    output: Option<u8>,
    /// The same, counted from 1.
    #[arg(long, value_name = "N", conflicts_with = "output", value_parser = clap::value_parser!(u8).range(1..))]
    payment: Option<u8>,
}

impl Slot {
    fn find(&self, wallet: &Wallet) -> Result<(TransferReport, u8)> {
        let report = wallet.status(wallet.find_id(&self.id)?)?;
        match self.output.or(self.payment.map(|number| number - 1)) {
            None if report.payments.len() > 1 => Err(invalid(
                "that transfer has several payments; choose one with --output",
            )),
            output => Ok((report, output.unwrap_or(0))),
        }
    }
}

pub(super) fn describe_balance(balance: &Balance, network: &Network) -> String {
    let line = |label: &str, amount| format!("{label:<10} {amount} {}", network.asset());
    let if_any = |amount: Amount| Some(amount).filter(|amount| !amount.is_zero());
    let outgoing = if_any(balance.outgoing).map(|amount| line("outgoing:", amount));
    let locked = if_any(balance.locked).map(|amount| {
        line("locked:", amount)
            + ", which two copies of this wallet, or both parties to a contract, spent at once. Sync while every validator is up."
    });
    let in_escrow =
        if_any(balance.in_escrow).map(|amount| line("in escrow:", amount) + ", for others");
    let escrow_due =
        if_any(balance.escrow_due).map(|amount| line("in escrow:", amount) + ", for this wallet");
    let warning = if_any(balance.unrecoverable).map(|amount| {
        format!(
            "{amount} is known only from tokens. Sync, or consolidate, so that the phrase \
             restores it too."
        )
    });
    lines(
        [
            line("available:", balance.available),
            line("pending:", balance.pending),
        ]
        .into_iter()
        .chain(outgoing)
        .chain(in_escrow)
        .chain(escrow_due)
        .chain(locked)
        .chain(warning),
    )
}

fn describe_transfer(what: &str, report: &TransferReport, network: &Network) -> String {
    let payments = (0..).zip(&report.payments).map(|(output, sent)| {
        let to = sent
            .to
            .map_or("the issuer".into(), |address| address.to_string());
        format!(
            "output {output}: {} {} to {to}  {}",
            sent.amount,
            network.asset(),
            plain(&sent.memo)
        )
    });
    lines(
        [format!("{what} {}: {}", report.id, report.status)]
            .into_iter()
            .chain(report.reason.clone())
            .chain(payments),
    )
}

pub(super) fn transfer_output(what: &str, report: &TransferReport, network: &Network) -> Output {
    Output::new(report, describe_transfer(what, report, network))
}

fn describe_incoming(incoming: &Incoming, network: &Network) -> String {
    format!(
        "Received {} {} in {}  {}",
        incoming.amount,
        network.asset(),
        incoming.id,
        plain(&incoming.memo)
    )
}

/// Refuses an ambiguous amount in an audit's statement. The statement would read `10.000` as ten,
/// and whoever typed it may have meant ten thousand.
fn check_amounts_in(statement: &str, network: &Network) -> Result<()> {
    let words = statement.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    // A number without a point has one reading, and may be a count or part of a month.
    let mut amounts = words.filter(|word| word.contains('.') && word.parse::<Amount>().is_ok());
    amounts.try_for_each(|amount| pasted::amount(amount, network).map(drop))
}

/// Syncs, and ignores it if no quorum answers. A transfer's status can still be shown then, as
/// `pending`.
async fn sync_if_possible(wallet: &Wallet) -> Result<()> {
    wallet.sync().await.map(drop).or_else(|error| {
        if error.kind() == ErrorKind::Unavailable {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// Finds the id that begins with `prefix`. If the wallet knows no such id, this syncs first.
pub(super) async fn find_id_or_sync(wallet: &Wallet, prefix: &str) -> Result<Id> {
    if wallet
        .find_id(prefix)
        .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    {
        sync_if_possible(wallet).await?;
    }
    wallet.find_id(prefix)
}

fn balance_output(wallet: &Wallet) -> Result<Output> {
    const FRESH: Duration = Duration::from_secs(10 * 60);
    let (balance, age) = (wallet.balance()?, wallet.since_last_sync()?);
    let hint = match age {
        None => Some("This wallet has never synced. Run `sync` to see what has come in.".into()),
        Some(age) if age < FRESH => None,
        Some(age) => {
            let minutes = humantime::format_duration(Duration::from_secs(age.as_secs() / 60 * 60));
            Some(format!(
                "The last sync was {minutes} ago. Run `sync` to see what has come in since."
            ))
        }
    };
    let mut value = json!(balance);
    value["seconds_since_sync"] = json!(age.map(|age| age.as_secs()));
    Ok(Output::new(
        value,
        lines(
            [describe_balance(&balance, wallet.network())]
                .into_iter()
                .chain(hint),
        ),
    ))
}

impl Command {
    pub(super) async fn run(self, wallet: &Wallet) -> Result<Output> {
        let network = wallet.network();
        let saved = |out: PathBuf, text: String| {
            save(&out, &text).map(|()| {
                Output::new(
                    json!({"file": out.to_string_lossy()}),
                    format!("Wrote {}.", out.display()),
                )
            })
        };
        Ok(match self {
            Self::Sync { rescan } => {
                let report = if rescan {
                    wallet.rescan().await?
                } else {
                    wallet.sync().await?
                };
                let balance = wallet.balance()?;
                let news = report
                    .received
                    .iter()
                    .map(|incoming| describe_incoming(incoming, network));
                let news = news.chain(
                    report
                        .resumed
                        .iter()
                        .map(|transfer| describe_transfer("Transfer", transfer, network)),
                );
                let notes = report.faults.iter().map(|fault| format!("note: {fault}"));
                let mut value = json!(report);
                (value["available"], value["pending"]) =
                    (json!(balance.available), json!(balance.pending));
                value["locked"] = json!(balance.locked);
                (value["in_escrow"], value["escrow_due"]) =
                    (json!(balance.in_escrow), json!(balance.escrow_due));
                Output::new(
                    value,
                    lines(
                        news.chain(notes)
                            .chain([describe_balance(&balance, network)]),
                    ),
                )
            }
            Self::Receive { token } => {
                let (incoming, is_new) = wallet.receive(&text_or_file(&token, network)?).await?;
                let mut value = json!(incoming);
                value["new"] = json!(is_new);
                Output::new(
                    value,
                    describe_incoming(&incoming, network)
                        + if is_new {
                            ""
                        } else {
                            "\nIt had been credited before, and counts once."
                        },
                )
            }
            Self::Balance => balance_output(wallet)?,
            Self::History(history) => history.run(wallet)?,
            Self::Statement(listing) => listing.statement(wallet)?,
            Self::Redemptions { days, freshness } => {
                let days = days.days()?;
                freshness.sync(wallet).await?;
                redemptions_output(wallet, days)?
            }
            Self::Status { id } => {
                let id = find_id_or_sync(wallet, &id).await?;
                if !wallet
                    .status(id)
                    .is_ok_and(|report| report.reason.is_none())
                {
                    sync_if_possible(wallet).await?;
                }
                transfer_output("Transfer", &wallet.status(id)?, network)
            }
            Self::Limits(freshness) => {
                freshness.sync(wallet).await?;
                let limits = wallet.allowance()?;
                Output::new(&limits, describe_allowance(&limits, network))
            }
            Self::Request {
                amount,
                memo,
                qr,
                direct,
                escrow,
            } => {
                let amount = optional_amount(amount, network)?;
                let request = if direct {
                    wallet.direct_request(amount, memo)
                } else if escrow {
                    wallet.escrow_request(amount, memo)
                } else {
                    wallet.request(amount, memo)
                };
                let uri = request?.to_string();
                Output::new(json!({"uri": uri}), with_qr_code(&uri, qr)?)
            }
            Self::LookUp { request } => {
                let received = wallet.look_up(&request.parse()?).await?;
                let describe = |incoming| describe_incoming(incoming, network);
                let text = match received.len() {
                    0 => "No payment of that request is final yet.".into(),
                    _ => lines(received.iter().map(describe)),
                };
                Output::new(json!({"received": received}), text)
            }
            Self::Token(slot) => {
                let (report, output) = slot.find(wallet)?;
                let token = report
                    .payments
                    .get(usize::from(output))
                    .and_then(|sent| sent.token.clone());
                token
                    .map(|token| Output::new(json!({"token": token}), token))
                    .ok_or_else(|| invalid("only a confirmed payment to a wallet has a token"))?
            }
            Self::PaymentProof { slot, out } => {
                let (report, output) = slot.find(wallet)?;
                saved(out, wallet.proof_of_payment(report.id, output)?)?
            }
            Self::Prove {
                statement,
                generation,
                challenge,
                out,
            } => {
                check_amounts_in(&statement, network)?;
                let proof = wallet
                    .prove(
                        Question::from(&statement).generation(generation),
                        &challenge,
                    )
                    .await;
                saved(out, proof?)?
            }
            Self::ReopenRequest { to, out } => {
                let to = to.as_deref().map(pasted::address).transpose()?;
                saved(out, wallet.reopening_request(to).await?)?
            }
            Self::WaiverRequest { id, out } => {
                saved(out, wallet.waiver_request(wallet.find_id(&id)?)?)?
            }
        })
    }
}
