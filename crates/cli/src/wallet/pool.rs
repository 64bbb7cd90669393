//! The wallet's commands on a pooled network.

use clap::{Args, Subcommand};
use paxpay_sdk::pool::{Deposit, DepositState, WithdrawalOrder, chain_address, checksummed};
use paxpay_sdk::{Result, Status, Wallet, pasted};
use serde_json::json;

use super::books::find_id_or_sync;
use super::consent::Consent;
use super::pay::plan_output;
use crate::chain::describe_call;
use crate::input::{invalid, optional_amount};
use crate::output::{Output, lines, tell};
use crate::table::table;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Print the calls that pay tokens into the pool, and finish once they are final. The amount is public.
    Deposit(DepositOptions),
    /// Try to finish every deposit that waits, and list them all.
    Deposits,
    /// Have the pool pay tokens to an address on its chain. The amount and the address are public.
    Withdraw(Withdraw),
    /// Print the call with which anyone can have the pool pay one of this wallet's withdrawals.
    WithdrawalCall {
        /// The withdrawal's id.
        id: String,
        /// Show a QR code even if the output is no terminal.
        #[arg(long)]
        qr: bool,
    },
}

#[derive(Args)]
pub(super) struct DepositOptions {
    /// How much.
    #[arg(allow_negative_numbers = true, required_unless_present = "resume")]
    amount: Option<String>,
    /// The address that will make the calls, and no other may. By default, that of the last deposit.
    #[arg(long, env = "PAXPAY_DEPOSITOR", value_name = "CHAIN-ADDRESS")]
    from: Option<String>,
    /// Finish a deposit that a lost folder began, given the data of its transaction.
    #[arg(long, value_name = "DATA", conflicts_with = "amount")]
    resume: Option<String>,
    /// Only print the calls. `sync` or `deposits` finishes the deposit later.
    #[arg(long)]
    no_wait: bool,
    /// Show QR codes even if the output is no terminal.
    #[arg(long)]
    qr: bool,
}

#[derive(Args)]
pub(super) struct Withdraw {
    /// How much leaves the wallet, the fee included.
    #[arg(allow_negative_numbers = true)]
    amount: String,
    /// The address that gets the tokens.
    #[arg(long, value_name = "CHAIN-ADDRESS")]
    to: String,
    /// What a relayer earns for making the pool's call. Without a fee, make that call yourself.
    #[arg(long, value_name = "AMOUNT")]
    fee: Option<String>,
    /// An idempotency key: with it, a repeat withdraws nothing more.
    #[arg(long)]
    key: Option<String>,
    /// Make every check, and show what withdrawing would take, without withdrawing.
    #[arg(long)]
    dry_run: bool,
    /// Show a QR code even if the output is no terminal.
    #[arg(long)]
    qr: bool,
}

impl DepositOptions {
    fn instructions(&self, deposit: &Deposit) -> Result<String> {
        let heading = format!(
            "Make these calls from {}, and from no other address.",
            checksummed(deposit.depositor)
        );
        let calls = deposit
            .calls
            .iter()
            .map(|call| describe_call(call, self.qr));
        Ok(lines(
            [Ok(heading)]
                .into_iter()
                .chain(calls)
                .collect::<Result<Vec<_>>>()?,
        ))
    }

    async fn run(self, wallet: &Wallet, json: bool) -> Result<Output> {
        let depositor = match &self.from {
            Some(text) => chain_address(text)?,
            None => {
                let last = wallet
                    .deposits()
                    .await?
                    .pop()
                    .map(|deposit| deposit.depositor);
                last.ok_or_else(|| {
                    invalid("name the address that pays the tokens in, with --from")
                })?
            }
        };
        let mut deposit = match (&self.resume, &self.amount) {
            (Some(data), _) => wallet.resume_deposit(depositor, data).await?,
            (None, amount) => {
                wallet
                    .deposit(
                        pasted::amount(amount.as_deref().unwrap_or_default(), wallet.network())?,
                        depositor,
                    )
                    .await?
            }
        };
        let mut text = Vec::new();
        if deposit.state == DepositState::Waiting && self.resume.is_none() {
            text.push(self.instructions(&deposit)?);
        }
        if deposit.state == DepositState::Waiting && !self.no_wait {
            // The calls must be seen before the wait. With --json, standard output holds only the result.
            match text.pop() {
                Some(calls) if json => tell(&calls),
                Some(calls) => drop(Output::new((), calls).shown(false)),
                None => {}
            }
            tell(
                "Waiting until the deposit is final on the chain. If you stop this, `deposits` finishes it.",
            );
            deposit = wallet.wait_for_deposit(deposit.id, None).await?;
        }
        text.push(format!(
            "Deposit {} of {} {}: {}",
            deposit.id,
            deposit.amount,
            wallet.network().asset(),
            deposit.state
        ));
        Ok(Output::new(&deposit, lines(text))
            .unfinished_if(deposit.state != DepositState::Confirmed))
    }
}

impl Withdraw {
    async fn run(self, wallet: &Wallet, consent: Consent) -> Result<Output> {
        let network = wallet.network();
        let order = WithdrawalOrder::new(
            pasted::amount(&self.amount, network)?,
            chain_address(&self.to)?,
        );
        let order = optional_amount(self.fee, network)?
            .into_iter()
            .fold(order, WithdrawalOrder::fee);
        let order = self.key.into_iter().fold(order, WithdrawalOrder::key);
        let plan = async || wallet.plan_withdrawal(order.clone()).await;
        if self.dry_run {
            return Ok(plan_output(&plan().await?, wallet));
        }
        let sent = consent
            .pay(wallet, plan, wallet.withdraw(order.clone()))
            .await?;
        let output = Output::sent("Withdrawal", &sent, network);
        if sent.status != Status::Confirmed {
            return Ok(output);
        }
        // The money has left whether or not the call can be had just now, so that is no error.
        let (call, mut json) = (wallet.withdrawal_call(sent.id).await.ok(), json!(sent));
        let advice = match &call {
            Some(call) => format!(
                "The pool pays once a relayer, or you, make this call. If today's cap is used up, it books a later day, which `paxpay pool submit` shows.\n{}",
                describe_call(call, self.qr)?
            ),
            None => {
                "The pool pays once a relayer, or you, make the call that `withdrawal-call` prints."
                    .into()
            }
        };
        json["call"] = json!(call);
        Ok(Output::new(json, lines([output.text().into(), advice]))
            .if_lost("The withdrawal is confirmed. Do not repeat it without its key."))
    }
}

impl Command {
    pub(super) async fn run(self, wallet: &Wallet, consent: Consent, json: bool) -> Result<Output> {
        match self {
            Self::Deposit(deposit) => deposit.run(wallet, json).await,
            Self::Withdraw(withdraw) => withdraw.run(wallet, consent).await,
            Self::Deposits => {
                let deposits = wallet.deposits().await?;
                let row = |one: &Deposit| {
                    [
                        one.time.clone(),
                        one.amount.to_string(),
                        one.state.to_string(),
                        checksummed(one.depositor),
                        one.id.to_string(),
                    ]
                };
                let text = table(
                    ["time", "amount", "state", "from", "id"],
                    deposits.iter().map(row),
                    "No deposits.",
                );
                Ok(Output::new(json!({"deposits": deposits}), text))
            }
            Self::WithdrawalCall { id, qr } => {
                let call = wallet
                    .withdrawal_call(find_id_or_sync(wallet, &id).await?)
                    .await?;
                Ok(Output::new(
                    json!({"call": call}),
                    describe_call(&call, qr)?,
                ))
            }
        }
    }
}
