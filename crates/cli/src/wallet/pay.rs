//! The wallet's commands that make transfers.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use paxpay_sdk::{
    Amount, Payment, PaymentPlan, RedemptionOrder, Refund, Result, Run, Wallet, pasted, read_text,
};
use serde_json::json;

use super::books::{find_id_or_sync, transfer_output};
use super::consent::{Consent, describe_plan};
use crate::input::{TableOptions, invalid, optional_amount};
use crate::output::{Output, counted};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Open the account that the regulator's attestation allows.
    Register {
        /// The file from the regulator.
        attestation_file: PathBuf,
    },
    /// Pay a contact, an address, a paxpay: request, or every row of a sheet.
    Pay(Pay),
    /// Pay a payment back to its reply address, whole or in parts.
    Refund(RefundOptions),
    /// Give money back to the issuer. The amount is public.
    Redeem(Redeem),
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
pub(super) struct RefundOptions {
    /// The id of the payment that came in.
    id: String,
    /// A part of it; by default, all that is left.
    #[arg(allow_negative_numbers = true)]
    amount: Option<String>,
    /// Only the payment with this output, counted from 0, if the transfer made several.
    #[arg(long, value_name = "N")]
    output: Option<u8>,
    /// Tells this refund from others of the same payment. With it, a repeat pays nothing more.
    #[arg(long)]
    key: Option<String>,
}

#[derive(Args)]
pub(super) struct Redeem {
    /// How much.
    #[arg(allow_negative_numbers = true)]
    amount: String,
    /// Where the issuer is to pay, such as an IBAN. Only the issuer can read it.
    #[arg(long, value_name = "TEXT")]
    to: String,
    /// An idempotency key: with it, a repeat redeems nothing more.
    #[arg(long)]
    key: Option<String>,
    /// Keep this wallet's address from the issuer, who then cannot say that it has settled, and must ask
    /// where to return the money if it rejects. This is the default on a plain network.
    #[arg(long)]
    anonymous: bool,
    /// Tell the issuer this wallet's address. This is the default on a regulated network.
    #[arg(long, conflicts_with = "anonymous")]
    reply_address: bool,
    /// Accept a destination that looks like a mistyped IBAN.
    #[arg(long)]
    unchecked: bool,
    /// Make every check, and show what redeeming would take, without redeeming.
    #[arg(long)]
    dry_run: bool,
}

#[derive(Args)]
pub(super) struct Pay {
    /// A contact's name, an address, or a paxpay: request.
    #[arg(required_unless_present = "csv")]
    address: Option<String>,
    /// How much, such as 12.50, or `all`. A request may say; of an invoice, what is still owed is paid.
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
    /// Keep this wallet's address back, though the request asks for it.
    #[arg(long, conflicts_with = "reply_address")]
    no_reply_address: bool,
    /// Pay an amount of your own on an invoice, whatever it asks and this wallet has paid.
    #[arg(long, requires = "amount")]
    again: bool,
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

pub(super) fn plan_output(plan: &PaymentPlan, wallet: &Wallet) -> Output {
    let money = |amount: Amount| format!("{amount} {}", wallet.network().asset());
    let mut text = vec![format!("Would {}", describe_plan(plan, wallet.network()))];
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

impl RefundOptions {
    async fn run(self, wallet: &Wallet, consent: Consent) -> Result<Output> {
        let (network, id) = (wallet.network(), find_id_or_sync(wallet, &self.id).await?);
        let amount = optional_amount(self.amount, network)?;
        let refund = amount.into_iter().fold(Refund::of(id), Refund::amount);
        let refund = self.output.into_iter().fold(refund, Refund::output);
        let refund = self.key.into_iter().fold(refund, Refund::key);
        let part = amount.map_or("all that is left".into(), |amount| {
            format!("{amount} {}", network.asset())
        });
        consent
            .get(async { Ok(format!("About to refund {part} of the payment {id}")) })
            .await?;
        Ok(Output::sent(
            "Refund",
            &wallet.refund_with(refund).await?,
            network,
        ))
    }
}

impl Redeem {
    async fn run(self, wallet: &Wallet, consent: Consent) -> Result<Output> {
        let network = wallet.network();
        let order = RedemptionOrder::new(pasted::amount(&self.amount, network)?, self.to);
        let order = self
            .key
            .into_iter()
            .fold(order, RedemptionOrder::key)
            .unchecked(self.unchecked);
        let choice = (self.anonymous || self.reply_address).then_some(self.anonymous);
        let order = choice.into_iter().fold(order, RedemptionOrder::anonymous);
        let plan = async || wallet.plan_redemption(order.clone()).await;
        if self.dry_run {
            return Ok(plan_output(&plan().await?, wallet));
        }
        let sent = consent
            .pay(wallet, plan, wallet.redeem(order.clone()))
            .await?;
        Ok(Output::sent("Redemption", &sent, network))
    }
}

impl Pay {
    async fn pay_sheet(&self, wallet: &Wallet, file: &Path, consent: Consent) -> Result<Output> {
        let (network, run) = (wallet.network(), self.key.as_deref());
        let rows = self.table.open(file)?.payments(network)?;
        let with_reply = |payment: Payment| payment.reply_address(self.reply_address);
        let payments: Vec<_> = rows.items.into_iter().map(with_reply).collect();
        let options = Run::from(run).allow_edits(self.allow_edits);
        let payout = if self.dry_run {
            wallet.plan_many(&payments, options).await
        } else {
            let describe = async {
                let planned = wallet.plan_many(&payments, options.clone()).await?;
                Ok(Output::payout(&planned, false, network)
                    .ignoring(&rows.ignored)
                    .text()
                    .into())
            };
            consent.get(describe).await?;
            wallet.pay_many(&payments, options).await
        }?;
        Ok(Output::payout(&payout, self.dry_run, network).ignoring(&rows.ignored))
    }

    async fn run(self, wallet: &Wallet, consent: Consent) -> Result<Output> {
        let network = wallet.network();
        if let Some(file) = &self.csv {
            return self.pay_sheet(wallet, file, consent).await;
        }
        self.table.expect_unused()?;
        let mut request = wallet.payee(&self.address.unwrap_or_default()).await?;
        if self.again {
            request = request.again()?;
        }
        if request.asks_reply_address() && !self.reply_address && !self.no_reply_address {
            return Err(invalid(
                "the payee asks for this wallet's address, so that it can refund; add --reply-address \
                 or --no-reply-address. Nothing was paid",
            ));
        }
        if request.memo.is_some() && self.memo.is_some() && request.memo != self.memo {
            return Err(invalid(
                "the request has a memo of its own, which its payee will look for",
            ));
        }
        request.memo = request.memo.or(self.memo);
        let amount = match self.amount {
            Some(word) if word.trim().eq_ignore_ascii_case("all") => {
                Some(wallet.whole_balance().await?)
            }
            amount => optional_amount(amount, network)?,
        };
        let payment = request.payment(amount)?.reply_address(self.reply_address);
        let payment = match self.key {
            Some(key) => payment.key(key),
            None => payment,
        };
        let output = if self.dry_run {
            plan_output(&wallet.plan(payment).await?, wallet)
        } else {
            let plan = async || wallet.plan(payment.clone()).await;
            let sent = consent.pay(wallet, plan, wallet.pay(payment.clone()));
            Output::sent("Payment", &sent.await?, network)
        };
        let describe = |name: &String| format!("the request's {name:?}");
        Ok(output.ignoring(&request.ignored().iter().map(describe).collect::<Vec<_>>()))
    }
}

impl Command {
    pub(super) async fn run(self, wallet: &Wallet, consent: Consent) -> Result<Output> {
        let network = wallet.network();
        Ok(match self {
            Self::Pay(pay) => pay.run(wallet, consent).await?,
            Self::Register { attestation_file } => {
                let report = wallet.register(&read_text(attestation_file)?).await?;
                transfer_output("Registration", &report, network).with_status(report.status)
            }
            Self::Refund(refund) => refund.run(wallet, consent).await?,
            Self::Redeem(redeem) => redeem.run(wallet, consent).await?,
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
                    .resume(
                        find_id_or_sync(wallet, &id).await?,
                        waiver.as_ref().map(|text| text.as_str()),
                    )
                    .await?;
                transfer_output("Transfer", &report, network).with_status(report.status)
            }
        })
    }
}
