//! `paxpay wallet escrow`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_sdk::{Escrow, EscrowState, Network, Party, Result, Wallet};
use serde_json::json;

use super::books::Freshness;
use super::consent::Consent;
use crate::contract::{ExpectedTerms, describe_contract, given, read_terms};
use crate::input::{expect_replaceable, invalid, optional_amount, save};
use crate::output::{Output, lines};
use crate::table::{cell, table};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Put money into escrow for a payee, and write the contract.
    Open(Open),
    /// As the payer, give way for good, and write the verdict for the payee.
    Release(Concession),
    /// As the payee, give way for good, and write the verdict for the payer.
    Refund(Concession),
    /// Take the money of a contract that a verdict gives to this wallet. A repeat is safe.
    Claim {
        /// The contract, a file that holds it, or its id.
        contract: String,
        /// The verdict, or a file that holds it.
        verdict: String,
    },
    /// Show where a contract stands, after a sync.
    Show {
        /// The contract, a file that holds it, or its id.
        contract: String,
        #[command(flatten)]
        expected: ExpectedTerms,
        /// Accept the arbiter with this key, and fail unless the contract names it and is safely funded.
        #[arg(long, value_name = "KEY")]
        arbiter: Option<String>,
        /// Write the contract again.
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        #[command(flatten)]
        freshness: Freshness,
    },
    /// As a seller, trust an arbiter. Contracts under any other are doubtful.
    AcceptArbiter {
        /// The arbiter's key.
        key: String,
        /// Trust it no more.
        #[arg(long)]
        undo: bool,
    },
    /// List every contract as of the last sync.
    List,
}

#[derive(Args)]
pub(super) struct Open {
    /// A contact's name, an address, or a paxpay: request. Only one from `request --escrow` lets the payee refund.
    payee: String,
    /// How much, unless the request says.
    #[arg(allow_negative_numbers = true)]
    amount: Option<String>,
    /// The key of an arbiter whom both parties trust.
    #[arg(long, value_name = "KEY")]
    arbiter: String,
    /// What was agreed. The contract holds its hash; by default, that of the request's memo.
    #[arg(long, value_name = "FILE")]
    terms: Option<PathBuf>,
    /// An idempotency key: with it, a repeat funds nothing more.
    #[arg(long)]
    key: Option<String>,
    /// Where to write the contract.
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(Args)]
pub(super) struct Concession {
    /// The contract, a file that holds it, or its id.
    contract: String,
    /// Where to write the verdict.
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

fn describe(escrow: &Escrow, network: &Network) -> String {
    let heading = format!(
        "Escrow: {}. This wallet is the {}.",
        escrow.state, escrow.role
    );
    let rest = escrow
        .reason
        .clone()
        .into_iter()
        .chain([describe_contract(&escrow.contract, network)]);
    lines([heading].into_iter().chain(rest))
}

fn row(escrow: &Escrow) -> [String; 4] {
    let contract = &escrow.contract;
    [
        escrow.state.to_string(),
        escrow.role.to_string(),
        contract.amount.to_string(),
        contract.id.to_string(),
    ]
}

/// Refuses a contract that names another arbiter. A seller must check this before it delivers.
fn expect_arbiter(escrow: &Escrow, arbiter: &str) -> Result<()> {
    let named = &escrow.contract.arbiter;
    if !arbiter.trim().eq_ignore_ascii_case(named) {
        return Err(invalid(format!(
            "the contract names another arbiter, {named}"
        )));
    }
    Ok(())
}

fn expect_funded(escrow: &Escrow) -> Result<()> {
    if escrow.state != EscrowState::Funded {
        let reason = escrow.reason.as_ref().map(|reason| format!(": {reason}"));
        return Err(invalid(format!(
            "the contract's state is `{}`, not `funded`{}",
            escrow.state,
            reason.unwrap_or_default()
        )));
    }
    Ok(())
}

impl Open {
    async fn run(self, wallet: &Wallet, consent: Consent) -> Result<Output> {
        let network = wallet.network();
        let request = wallet.payee(&self.payee).await?;
        let amount = optional_amount(self.amount, network)?;
        let payment = request.payment(amount)?;
        let payment = self
            .key
            .into_iter()
            .fold(payment, |payment, key| payment.key(key));
        let terms = self.terms.as_deref().map(read_terms).transpose()?;
        expect_replaceable(&self.out, "paxpay-contract-")?;
        let money = format!("{} {}", cell(amount.or(request.amount)), network.asset());
        consent
            .get(async {
                Ok(format!(
                    "About to put {money} into escrow for {}",
                    request.address
                ))
            })
            .await?;

        let escrow = wallet
            .open_escrow(payment, &self.arbiter, terms.as_deref())
            .await?;
        let again = format!(
            "The contract was opened: `escrow show {} --out FILE` writes it",
            escrow.contract.id
        );
        save(&self.out, &escrow.contract.text)
            .map_err(|error| error.kind().because(format!("{error}. {again}")))?;
        let next = format!("Wrote {}.", self.out.display());
        let ignored: Vec<_> = request
            .ignored()
            .iter()
            .map(|name| format!("the request's {name:?}"))
            .collect();
        let output = Output::new(&escrow, lines([describe(&escrow, network), next]));
        Ok(output
            .with_status(escrow.status)
            .ignoring(&ignored)
            .if_lost(again + "."))
    }
}

impl Concession {
    async fn run(self, wallet: &Wallet, winner: Party, consent: Consent) -> Result<Output> {
        let contract = given(&self.contract, "Contract: ", wallet.network())?;
        expect_replaceable(&self.out, "paxpay-verdict-")?;
        let question = async {
            let escrow = describe(&wallet.known_escrow(&contract).await?, wallet.network());
            Ok(format!(
                "{escrow}\nAbout to give this money to the {winner}, for good."
            ))
        };
        consent.get(question).await?;
        let verdict = match winner {
            Party::Payee => wallet.release_escrow(&contract).await,
            Party::Payer => wallet.refund_escrow(&contract).await,
        }?;
        save(&self.out, &verdict)?;
        let value =
            json!({"winner": winner, "verdict": verdict, "file": self.out.to_string_lossy()});
        Ok(Output::new(
            value,
            format!(
                "Give {} to the {winner}, who can claim with it.",
                self.out.display()
            ),
        ))
    }
}

impl Command {
    pub(super) async fn run(self, wallet: &Wallet, consent: Consent) -> Result<Output> {
        let network = wallet.network();
        Ok(match self {
            Self::Open(open) => open.run(wallet, consent).await?,
            Self::Release(concession) => concession.run(wallet, Party::Payee, consent).await?,
            Self::Refund(concession) => concession.run(wallet, Party::Payer, consent).await?,
            Self::Claim { contract, verdict } => {
                let contract = given(&contract, "Contract: ", network)?;
                let verdict = given(&verdict, "Verdict: ", network)?;
                let escrow = wallet.claim_escrow(&contract, &verdict).await?;
                Output::new(&escrow, describe(&escrow, network)).with_status(escrow.status)
            }
            Self::Show {
                contract,
                expected,
                arbiter,
                out,
                freshness,
            } => {
                let contract = given(&contract, "Contract: ", network)?;
                let mut escrow = if freshness.offline {
                    wallet.known_escrow(&contract).await
                } else {
                    wallet.escrow(&contract).await.map_err(Freshness::advice)
                }?;
                expected.check(&escrow.contract)?;
                if let Some(key) = &arbiter {
                    expect_arbiter(&escrow, key)?;
                    wallet.accept_arbiter(key)?;
                    escrow = wallet.known_escrow(&contract).await?;
                    expect_funded(&escrow)?;
                }
                out.iter()
                    .try_for_each(|out| save(out, &escrow.contract.text))?;
                Output::new(&escrow, describe(&escrow, network))
            }
            Self::AcceptArbiter { key, undo: false } => {
                wallet.accept_arbiter(&key)?;
                Output::new(
                    json!({"accepted": true}),
                    "This wallet now trusts that arbiter.",
                )
            }
            Self::AcceptArbiter { key, undo: true } => {
                wallet.reject_arbiter(&key)?;
                Output::new(
                    json!({"accepted": false}),
                    "This wallet no longer trusts that arbiter.",
                )
            }
            Self::List => {
                let escrows = wallet.escrows()?;
                Output::new(
                    json!({"escrows": escrows}),
                    table(
                        ["state", "role", "amount", "id"],
                        escrows.iter().map(row),
                        "No contracts.",
                    ),
                )
            }
        })
    }
}
