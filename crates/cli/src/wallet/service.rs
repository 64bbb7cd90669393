//! `paxpay wallet serve`, and the commands around it: API keys, webhooks, and refunds that wait.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use paxpay_sdk::{Error, Result, Sent, Status, Wallet};
use paxpay_service::{
    ApiKey, Config, DueRefund, Exposure, Scope, Service, ServiceFile, fetch_refunds,
};
use serde_json::json;
use zeroize::Zeroizing;

use super::consent::Consent;
use crate::input::{invalid, optional_amount};
use crate::output::{Output, counted, lines};
use crate::table::{cell, table};
use crate::terminal::stop_requested;

#[derive(Subcommand)]
pub(super) enum Command {
    /// Serve a shop: an HTTP API, webhooks and checkout pages, until stopped.
    Serve(Serve),
    /// Make, list and revoke the keys of the shop's API.
    #[command(subcommand)]
    ApiKey(KeyCommand),
    /// See which webhooks have not arrived, and send webhooks again.
    #[command(subcommand)]
    Webhooks(WebhookCommand),
    /// Fetch, show and pay the refunds that wait at a shop's service. Its API key comes from PAXPAY_API_KEY.
    Refunds(Refunds),
}

#[derive(Args)]
pub(super) struct Serve {
    /// The address to listen on. Any but loopback needs TLS or --behind-proxy.
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7300")]
    listen: String,
    /// The URL at which customers reach the service, as in https://pay.example.com.
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// The shop's name, for the checkout page.
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
    /// Send every event to this URL, signed with PAXPAY_WEBHOOK_SECRET. Give up to eight.
    #[arg(long, value_name = "URL")]
    webhook: Vec<String>,
    /// Allow webhooks by plain HTTP to other machines, on a network that you trust.
    #[arg(long)]
    plain_webhooks: bool,
    /// The TLS certificate with its chain, in PEM.
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM.
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A proxy speaks TLS for this service, and the network between the two is trusted.
    #[arg(long, conflicts_with = "tls_cert")]
    behind_proxy: bool,
}

#[derive(Subcommand)]
pub(super) enum KeyCommand {
    /// Make a key, and show it this once.
    Create {
        /// What the key may do. Each scope includes those before it.
        #[arg(long, value_name = "read|invoices|pay")]
        scope: Scope,
        /// The most that a `pay` key may pay within any 24 hours [default: 100].
        #[arg(long, value_name = "AMOUNT")]
        daily_cap: Option<String>,
        /// What you call the key.
        #[arg(long, value_name = "TEXT", default_value = "")]
        name: String,
    },
    /// List the keys, without their secrets.
    List,
    /// Revoke a key. A running service refuses it at once.
    Revoke {
        /// The key's id.
        id: String,
    },
}

#[derive(Subcommand)]
pub(super) enum WebhookCommand {
    /// List the webhooks that have not arrived.
    List,
    /// Have the service send those again at once, also the ones that it has given up.
    Replay {
        /// Instead send every event after the one with this cursor, whether or not it has arrived. 0 sends all.
        #[arg(long, value_name = "CURSOR")]
        after: Option<u64>,
    },
}

#[derive(Args)]
pub(super) struct Refunds {
    /// The service's URL.
    #[arg(long, value_name = "URL")]
    from: String,
    /// Pay nothing if the refunds add up to more than this.
    #[arg(long, value_name = "AMOUNT")]
    at_most: Option<String>,
    /// Only show what is due.
    #[arg(long)]
    dry_run: bool,
}

fn secret_in(variable: &str) -> Option<Zeroizing<String>> {
    std::env::var(variable)
        .ok()
        .map(Zeroizing::new)
        .filter(|secret| !secret.is_empty())
}

/// Each open checkout page holds a connection, and many systems allow a process only 1,024 files at first.
#[cfg(unix)]
fn allow_more_files() {
    use rustix::process::{Resource, getrlimit, setrlimit};
    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit
        .current
        .map(|files| files.max(limit.maximum.unwrap_or(u64::MAX).min(8192)));
    // With fewer files the service still runs, and accepts fewer connections.
    let _ = setrlimit(Resource::Nofile, limit);
}

async fn resolve(listen: &str) -> Result<SocketAddr> {
    let found = tokio::net::lookup_host(listen)
        .await
        .ok()
        .and_then(|mut addresses| addresses.next());
    found.ok_or_else(|| invalid("--listen takes a host and a port, as in 127.0.0.1:7300"))
}

impl Serve {
    async fn run(self, wallet: &Wallet, json: bool) -> Result<Output> {
        #[cfg(unix)]
        allow_more_files();
        let (stop, mut config) = (stop_requested(false)?, Config::default());
        config.listen = resolve(&self.listen).await?;
        config.exposure = match self.tls_cert.zip(self.tls_key) {
            Some((certificate, key)) => Exposure::Tls { certificate, key },
            None if self.behind_proxy => Exposure::BehindProxy,
            None => Exposure::Loopback,
        };
        (config.public_url, config.name) = (self.public_url, self.name);
        (config.webhooks, config.allows_plain_webhooks) = (self.webhook, self.plain_webhooks);
        config.webhook_secret = secret_in("PAXPAY_WEBHOOK_SECRET")
            .map(|secret| secret.parse())
            .transpose()?;
        let service = Service::bind(wallet.clone(), config).await?;
        let (listen, url) = (service.address(), service.url());
        let text = format!("The shop listens on {listen}, and is at {url}\nCtrl-C stops it.");
        let shown = Output::new(json!({"listen": listen, "url": url}), text).shown(json);
        service.run(stop).await.map(|()| shown)
    }
}

impl KeyCommand {
    fn run(self, file: &ServiceFile, wallet: &Wallet) -> Result<Output> {
        let row = |key: &ApiKey| {
            [
                key.id.clone(),
                key.scope.to_string(),
                cell(key.daily_cap),
                key.created.clone(),
                key.name.clone(),
            ]
        };
        let list = |keys: &[ApiKey]| {
            table(
                ["id", "scope", "daily cap", "created", "name"],
                keys.iter().map(row),
                "No API keys.",
            )
        };
        Ok(match self {
            Self::Create {
                scope,
                daily_cap,
                name,
            } => {
                let (key, secret) =
                    file.create_key(scope, &name, optional_amount(daily_cap, wallet.network())?)?;
                let mut shown = json!(key);
                shown["key"] = secret.as_str().into();
                let text = format!(
                    "{}\n\nThis is the key. It cannot be shown again:\n{}",
                    list(&[key]),
                    *secret
                );
                Output::new(shown, text).if_lost("A key was made. Revoke it, and make another.")
            }
            Self::List => {
                let keys = file.keys()?;
                Output::new(json!({"keys": keys}), list(&keys))
            }
            Self::Revoke { id } => {
                let key = file.revoke_key(&id)?;
                Output::new(
                    json!({"id": key.id, "revoked": true}),
                    format!("Key {} is revoked.", key.id),
                )
            }
        })
    }
}

impl WebhookCommand {
    fn run(self, file: &ServiceFile) -> Result<Output> {
        Ok(match self {
            Self::List => {
                let webhooks = file.undelivered()?;
                let rows = webhooks.iter().map(|webhook| {
                    let next = webhook
                        .next_attempt
                        .clone()
                        .unwrap_or_else(|| "given up".into());
                    [
                        webhook.event.clone(),
                        webhook.url.clone(),
                        webhook.attempts.to_string(),
                        next,
                        cell(webhook.problem.as_ref()),
                    ]
                });
                let text = table(
                    ["event", "url", "attempts", "next attempt", "problem"],
                    rows,
                    "Every webhook has arrived.",
                );
                Output::new(json!({"webhooks": webhooks}), text)
            }
            Self::Replay { after: None } => {
                let count = file.retry_webhooks()?;
                Output::new(
                    json!({"replayed": count}),
                    format!(
                        "The service will send {} again.",
                        counted(count, "webhook", "webhooks")
                    ),
                )
            }
            Self::Replay {
                after: Some(cursor),
            } => {
                file.replay_webhooks(cursor)?;
                Output::new(
                    json!({"after": cursor}),
                    "The service will send those events again.",
                )
            }
        })
    }
}

fn list_refunds(due: &[DueRefund]) -> String {
    let row = |refund: &DueRefund| {
        [
            refund.invoice.clone(),
            refund.amount.to_string(),
            refund.to.to_string(),
        ]
    };
    table(
        ["invoice", "amount", "to"],
        due.iter().map(row),
        "No refund is due.",
    )
}

impl Refunds {
    async fn run(self, wallet: &Wallet, consent: Consent) -> Result<Output> {
        let network = wallet.network();
        let key = secret_in("PAXPAY_API_KEY")
            .ok_or_else(|| invalid("set PAXPAY_API_KEY to a `read` key of the service"))?;
        let at_most = optional_amount(self.at_most, network)?;
        let (mut due, mut problems, mut units) = (Vec::new(), Vec::new(), 0u128);
        for checked in fetch_refunds(wallet, &self.from, &key).await? {
            match checked {
                Ok(refund) => {
                    units += u128::from(refund.amount.to_minor_units(network.decimals())?);
                    due.push(refund);
                }
                Err(problem) => problems.push(problem),
            }
        }
        let (total, money) = (
            network.currency().amount(units),
            network.currency().money(units),
        );
        if let Some(most) = at_most.filter(|most| total > *most) {
            return Err(invalid(format!(
                "the refunds add up to {money}, which is more than {most}. Nothing was paid"
            )));
        }
        let (mut text, mut paid) = (vec![list_refunds(&due)], Vec::<Sent>::new());
        if !self.dry_run && !due.is_empty() {
            consent
                .get(async { Ok(format!("{}\nAbout to refund {money} in all", text[0])) })
                .await?;
            for refund in &due {
                match refund.pay(wallet).await {
                    Ok(sent) => {
                        text.push(format!(
                            "Refund of {} for invoice {}: {}",
                            sent.amount, refund.invoice, sent.status
                        ));
                        paid.push(sent);
                    }
                    // A payer who has been sanctioned since must not hold up the other refunds.
                    Err(problem) => problems.push(problem.at(format!("refund {}", refund.request))),
                }
            }
        }
        let is_unfinished = paid.iter().any(|sent| sent.status != Status::Confirmed);
        let output = Output::new(
            json!({"due": due, "total": total, "paid": paid}),
            lines(text),
        );
        Ok(match Error::all(problems) {
            Ok(()) => output.unfinished_if(is_unfinished),
            Err(problem) => output.failing(&problem),
        })
    }
}

impl Command {
    pub(super) async fn run(self, wallet: &Wallet, consent: Consent, json: bool) -> Result<Output> {
        match self {
            Self::Serve(serve) => serve.run(wallet, json).await,
            Self::ApiKey(command) => command.run(&ServiceFile::of(wallet)?, wallet),
            Self::Webhooks(command) => command.run(&ServiceFile::of(wallet)?),
            Self::Refunds(refunds) => refunds.run(wallet, consent).await,
        }
    }
}
