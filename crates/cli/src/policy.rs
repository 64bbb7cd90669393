//! The regulator's commands that show the policy and set its limits.

use clap::{Args, Subcommand};
use paxpay_sdk::{
    Amount, LimitsChange, ListEntry, Network, PolicyChange, PolicyView, Regulator, Result,
    TierLimits, pasted,
};
use serde_json::{Value, json};

use crate::input::invalid;
use crate::output::{Output, counted, lines, validators};

#[derive(Args)]
#[command(after_help = "Each limit may be `none`, which lifts it.")]
pub(crate) struct Limits {
    /// The tier, from 0 to 3.
    #[arg(long, default_value_t = 0)]
    tier: u8,
    /// The most that one transfer may send.
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    per_transfer: Option<String>,
    /// The most that an account may ever send.
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    lifetime: Option<String>,
    /// The most that an account may send in a period.
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    per_period: Option<String>,
    /// The most that an account may take in during a period, by spending what it has been paid.
    #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
    intake: Option<String>,
    /// The most transfers that an account may make in a period, merges and audits included.
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    transfers: Option<String>,
    /// Whether what an account redeems counts as sent.
    #[arg(long, value_name = "count|exempt")]
    redemptions: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum Policy {
    /// The latest policy, with its list.
    Show,
    /// What changed between two epochs; by default, the last two.
    Diff { from: Option<u64>, to: Option<u64> },
    /// Sign the policy again, after the key or the network's relations have changed.
    Renew,
    /// Which validator holds which epoch, whether it is in force, and whether its period has passed.
    Status,
}

/// A limit, or `None` for the word that lifts it.
fn limit<T>(text: &str, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
    if text.trim().eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    parse(text).map(Some)
}

fn quota(text: &str) -> Result<u32> {
    let advice = format!(
        "--transfers takes `none`, or plain digits up to {}",
        u32::MAX
    );
    text.trim().parse().map_err(|_| invalid(advice))
}

impl Limits {
    fn change(&self, network: &Network) -> Result<LimitsChange> {
        type Setter = fn(LimitsChange, Option<Amount>) -> LimitsChange;
        let amounts: [(_, Setter); 4] = [
            (&self.per_transfer, LimitsChange::per_transfer),
            (&self.lifetime, LimitsChange::lifetime),
            (&self.per_period, LimitsChange::per_period),
            (&self.intake, LimitsChange::intake),
        ];
        let mut change = LimitsChange::default();
        for (text, set) in amounts {
            if let Some(text) = text {
                change = set(change, limit(text, |text| pasted::amount(text, network))?);
            }
        }
        if let Some(text) = &self.transfers {
            change = change.transfers(limit(text, quota)?);
        }
        if let Some(text) = &self.redemptions {
            change = change.redemptions(text.parse()?);
        }
        Ok(change)
    }

    pub(crate) async fn run(self, regulator: &Regulator, network: &Network) -> Result<Output> {
        let change = self.change(network)?;
        let policy = if change == LimitsChange::default() {
            regulator.policy().await?.0
        } else {
            regulator.change_limits(self.tier, change).await?
        };
        Ok(Output::new(&policy, with_limits(&policy)))
    }
}

fn describe_periods(policy: &PolicyView) -> Option<String> {
    let earlier = match (policy.earlier_open, policy.earlier_period) {
        (false, _) => "no earlier one is open".into(),
        (true, Some(earlier)) => format!("{earlier} is still open"),
        (true, None) => "the time before periods is still open".into(),
    };
    policy
        .period
        .map(|period| format!("The period is {period}, and {earlier}."))
}

pub(crate) fn headline(policy: &PolicyView) -> String {
    format!(
        "Policy epoch {} is {}in force; its list has {}.",
        policy.epoch,
        if policy.in_force { "" } else { "not " },
        counted(policy.entries as usize, "entry", "entries")
    )
}

/// The line `first`, followed by the policy's periods and any warning.
fn with_remarks(first: String, policy: &PolicyView) -> String {
    let remarks = describe_periods(policy)
        .into_iter()
        .chain(policy.warning.clone());
    lines([first].into_iter().chain(remarks))
}

pub(crate) fn summary(policy: &PolicyView) -> String {
    with_remarks(headline(policy), policy)
}

fn with_limits(policy: &PolicyView) -> String {
    let limits = policy.limits.iter().map(TierLimits::to_string);
    lines([summary(policy)].into_iter().chain(limits))
}

fn describe_change(change: &PolicyChange) -> String {
    let describe_scope = |policy: &PolicyView| {
        let periods = describe_periods(policy).unwrap_or("No period is set.".into());
        let relations: Vec<_> = policy.relations.iter().map(u32::to_string).collect();
        format!("{periods} Relations: {}.", relations.join(" and "))
    };
    let scopes = change
        .periods
        .iter()
        .map(|(old, new)| [old, new].map(describe_scope));
    let limits = change
        .limits
        .iter()
        .map(|(old, new)| [old, new].map(TierLimits::to_string));
    let entries = change
        .entries
        .iter()
        .map(|(old, new)| [old, new].map(ListEntry::to_string));
    let pairs = scopes.chain(limits).chain(entries);
    let heading = format!("From epoch {} to epoch {}:", change.from, change.to);
    lines(
        [heading]
            .into_iter()
            .chain(pairs.map(|[old, new]| format!("- {old}\n+ {new}"))),
    )
}

fn status_output(held: &[(PolicyView, Vec<usize>)]) -> Output {
    let as_json = |(policy, holders): &(PolicyView, Vec<usize>)| {
        json!({
            "epoch": policy.epoch,
            "in_force": policy.in_force,
            "root": policy.root,
            "validators": holders,
            "period": policy.period,
            "earlier_open": policy.earlier_open,
            "earlier_period": policy.earlier_period,
            "relations": policy.relations,
            "warning": policy.warning,
        })
    };
    let as_text = |(policy, holders): &(PolicyView, Vec<usize>)| {
        let first = format!(
            "{} It is held by {}.",
            headline(policy),
            validators(holders)
        );
        with_remarks(first, policy)
    };
    let values: Vec<Value> = held.iter().map(as_json).collect();
    Output::new(json!({"policies": values}), lines(held.iter().map(as_text)))
}

impl Policy {
    pub(crate) async fn run(self, regulator: &Regulator) -> Result<Output> {
        Ok(match self {
            Self::Show => {
                let (policy, list) = regulator.policy().await?;
                let mut value = json!(policy);
                value["list"] = json!(list);
                let entries = list.iter().map(ListEntry::to_string);
                Output::new(
                    value,
                    lines([with_limits(&policy)].into_iter().chain(entries)),
                )
            }
            Self::Diff { from, to } => {
                let change = regulator.policy_diff(from, to).await?;
                Output::new(&change, describe_change(&change))
            }
            Self::Renew => {
                let policy = regulator.renew_policy().await?;
                Output::new(&policy, summary(&policy))
            }
            Self::Status => status_output(&regulator.policy_status().await?),
        })
    }
}
