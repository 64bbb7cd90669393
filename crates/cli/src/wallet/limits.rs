//! What `wallet limits` prints.

use std::fmt::Display;

use paxpay_sdk::{Allowance, Network, Redemptions};

use crate::output::lines;

fn line(label: &str, value: impl Display) -> String {
    format!("{label:<13} {value}")
}

/// The line for one of the limits that renew each period, or `None` if that limit is not set.
fn renewing<T: Display>(label: &str, left: Option<T>, limit: Option<T>) -> Option<String> {
    Some(line(label, format!("{} left of {}", left?, limit?)))
}

pub(super) fn describe_allowance(limits: &Allowance, network: &Network) -> String {
    let Allowance {
        tier,
        generation,
        epoch,
        ..
    } = limits;
    let asset = network.asset();
    let mut text = vec![
        format!("Tier {tier}, generation {generation}, under policy epoch {epoch}, in {asset}:"),
        line("per transfer:", limits.per_transfer.as_limit()),
        line("lifetime:", limits.lifetime.as_limit()),
        line("sent:", limits.sent),
        line(
            "left:",
            if limits.lifetime.is_unlimited() {
                limits.lifetime.as_limit()
            } else {
                limits.remaining.to_string()
            },
        ),
    ];
    if !limits.locked.is_zero() {
        text.push(line("locked:", limits.locked));
    }
    let by_period = [
        renewing("to send:", limits.per_period_left, limits.per_period),
        renewing("to take in:", limits.intake_left, limits.intake),
        renewing("transfers:", limits.transfers_left, limits.transfers),
    ];
    if by_period.iter().any(Option::is_some) {
        text.push(match limits.period.zip(limits.renews) {
            Some((period, next)) => format!("In {period}, until the regulator opens {next}:"),
            None => "Until the regulator sets a period:".into(),
        });
        text.extend(by_period.into_iter().flatten());
    }
    if limits.redemptions == Redemptions::Exempt {
        text.push("What you redeem does not count as sent.".into());
    }
    lines(text.into_iter().chain(limits.blocked.clone()))
}
