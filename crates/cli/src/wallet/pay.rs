//! The wallet's commands that make transfers.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use paxpay_sdk::{Amount, Network, Payment, PaymentPlan, Result, Wallet, pasted, read_text};
use serde_json::json;

use super::books::transfer_output;
use crate::input::{TableOptions, invalid, optional_amount};
use crate::output::{Output, counted};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Open the account that the regulator's attestation allows.
    Register {
        /// The file from the regulator.
        attestation_file: PathBuf,
    },
    /// Pay an address, a paxpay: request, or every row of a sheet.
    Pay(Pay),
    /// Pay a payment back to its reply address, once.
    Refund {
        /// The id of the payment that came in.
        id: String,
        /// A part of it; by default, all.
        #[arg(allow_negative_numbers = true)]
        amount: Option<String>,
    },
    /// Give money back to the issuer. The amount is public.
    Redeem {
        /// How much.
        #[arg(allow_negative_numbers = true)]
        amount: String,
        /// Where the issuer is to pay, such as an IBAN. Only the issuer can read it.
        #[arg(long, value_name = "TEXT")]
        to: String,
        /// An idempotency key: with it, a repeat redeems nothing more.
        #[arg(long)]
        key: Option<String>,
    },
    /// Merge all coins into one. This sends nothing, but counts against a quota and an intake cap.
    Consolidate,
    /// Let a held transfer go on.
    Resume {
        /// The transfer's id.
        id: String,
        /// The regulator's waiver, if the transfer breaks the policy.
        #[arg(long, value_name = "FILE")]
        waiver: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(super) struct Pay {
    /// An address, or a paxpay: request.
    #[arg(required_unless_present = "csv")]
    address: Option<String>,
    /// How much, such as 12.50, unless the request says.
    #[arg(allow_negative_numbers = true)]
    amount: Option<String>,
    /// Up to 128 bytes that only the payee can read.
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    memo: Option<String>,
    /// An idempotency key: with it, a repeat pays nothing more. With --csv, the name of the run.
    #[arg(long)]
    key: Option<String>,
    /// Tell the payee this wallet's address, so that it can refund.
    #[arg(long)]
    reply_address: bool,
    /// A CSV file or a workbook with addresses and amounts, and optionally memos and keys.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["address", "memo"])]
    csv: Option<PathBuf>,
    #[command(flatten)]
    table: TableOptions,
    /// Go on though rows that this run has paid have left the sheet. An edited row is paid again.
    #[arg(long, conflicts_with = "address")]
    allow_edits: bool,
    /// Make every check, and show what paying would take, without paying.
    #[arg(long)]
    dry_run: bool,
}

fn plan_output(plan: &PaymentPlan, network: &Network) -> Output {
    let money = |amount: Amount| format!("{amount} {}", network.asset());
    let payee = plan.to().map(|to| to.to_string()).unwrap_or_default();
    let mut text = vec![format!("Would pay {} to {payee}", money(plan.amount()))];
    if !plan.memo().is_empty() {
        text.push(format!("memo: {:?}", plan.memo()));
    }
    if plan.is_direct() {
        text.push("The request is direct: whoever sees it can tell which transfer paid it.".into());
    }
    match plan.earlier() {
        Some(id) => text.push(format!(
            "That key was used in transfer {id}, so nothing more would be paid."
        )),
        None => text.push(format!(
            "It would take {}, spend {}, and give {} in change.",
            counted(plan.proofs(), "proof", "proofs"),
            counted(plan.coins().len(), "coin", "coins"),
            money(plan.change())
        )),
    }
    if let Some(remaining) = plan.remaining() {
        text.push(format!(
            "{} would be left of the lifetime limit.",
            money(remaining)
        ));
    }
    text.push("Nothing was paid.".into());
    Output::new(plan, text.join("\n"))
}

impl Pay {
    async fn pay_sheet(&self, wallet: &Wallet, file: &Path) -> Result<Output> {
        let (network, run) = (wallet.network(), self.key.as_deref());
        let rows = self.table.open(file)?.payments(network)?;
        let with_reply = |payment: Payment| payment.reply_address(self.reply_address);
        let payments: Vec<_> = rows.items.into_iter().map(with_reply).collect();
        let wallet = wallet.allow_edits(self.allow_edits);
        let payout = if self.dry_run {
            wallet.plan_many(&payments, run).await
        } else {
            wallet.pay_many(&payments, run).await
        }?;
        Ok(Output::payout(&payout, self.dry_run, network).ignoring(&rows.ignored))
    }

    async fn run(self, wallet: &Wallet) -> Result<Output> {
        let network = wallet.network();
        if let Some(file) = &self.csv {
            return self.pay_sheet(wallet, file).await;
        }
        self.table.expect_unused()?;
        let mut request = pasted::request(&self.address.unwrap_or_default(), network)?;
        if request.memo.is_some() && self.memo.is_some() && request.memo != self.memo {
            return Err(invalid(
                "the request has a memo of its own, which its payee will look for",
            ));
        }
        request.memo = request.memo.or(self.memo);
        let payment = request
            .payment(optional_amount(self.amount, network)?)?
            .reply_address(self.reply_address);
        let payment = match self.key {
            Some(key) => payment.key(key),
            None => payment,
        };
        let output = if self.dry_run {
            plan_output(&wallet.plan(payment).await?, network)
        } else {
            Output::sent("Payment", &wallet.pay(payment).await?, network)
        };
        let describe = |name: &String| format!("the request's {name:?}");
        Ok(output.ignoring(&request.ignored().iter().map(describe).collect::<Vec<_>>()))
    }
}

impl Command {
    pub(super) async fn run(self, wallet: &Wallet) -> Result<Output> {
        let network = wallet.network();
        Ok(match self {
            Self::Pay(pay) => pay.run(wallet).await?,
            Self::Register { attestation_file } => {
                let report = wallet.register(&read_text(attestation_file)?).await?;
                transfer_output("Registration", &report, network).with_status(report.status)
            }
            Self::Refund { id, amount } => Output::sent(
                "Refund",
                &wallet
                    .refund(id.parse()?, optional_amount(amount, network)?)
                    .await?,
                network,
            ),
            Self::Redeem { amount, to, key } => Output::sent(
                "Redemption",
                &wallet
                    .redeem(pasted::amount(&amount, network)?, &to, key.as_deref())
                    .await?,
                network,
            ),
            Self::Consolidate => {
                let merges = wallet.consolidate().await?;
                Output::new(
                    json!({"merges": merges}),
                    format!(
                        "Consolidated, in {}.",
                        counted(merges, "transfer", "transfers")
                    ),
                )
            }
            Self::Resume { id, waiver } => {
                let waiver = waiver.map(read_text).transpose()?;
                let report = wallet
                    .resume(id.parse()?, waiver.as_ref().map(|text| text.as_str()))
                    .await?;
                transfer_output("Transfer", &report, network).with_status(report.status)
            }
        })
    }
}
