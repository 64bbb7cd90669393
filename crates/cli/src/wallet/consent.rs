//! Asking before money leaves. Only someone who has just typed the passphrase is asked, so that no
//! script ever waits.

use std::fs::File;
use std::io::{BufRead, BufReader};

use paxpay_sdk::{Amount, Network, PaymentPlan, Result};

use crate::input::invalid;
use crate::output::tell;

#[derive(Clone, Copy)]
pub(super) struct Consent {
    pub(super) is_needed: bool,
}

impl Consent {
    /// Asks the user to confirm what `describe` says, and fails unless they do. `describe` runs
    /// only if there is someone to ask.
    pub(super) async fn get(self, describe: impl Future<Output = Result<String>>) -> Result<()> {
        if !self.is_needed {
            return Ok(());
        }
        tell(&format!("{}\nGo ahead? [y/N]", describe.await?));
        // The answer is read from the terminal, as the passphrase was, whatever standard input is.
        let mut answer = String::new();
        BufReader::new(File::open("/dev/tty")?).read_line(&mut answer)?;
        match &*answer.trim().to_lowercase() {
            "y" | "yes" => Ok(()),
            _ => Err(invalid("it was not confirmed. Nothing was paid")),
        }
    }
}

/// Describes a planned payment, as in "pay 12.50 EUR to pax1…", with the memo on a line of its own.
pub(super) fn describe_plan(plan: &PaymentPlan, network: &Network) -> String {
    let money = |amount: Amount| format!("{amount} {}", network.asset());
    match plan.to() {
        None => format!("redeem {} to {:?}", money(plan.amount()), plan.memo()),
        Some(payee) if plan.memo().is_empty() => format!("pay {} to {payee}", money(plan.amount())),
        Some(payee) => format!(
            "pay {} to {payee}\nmemo: {:?}",
            money(plan.amount()),
            plan.memo()
        ),
    }
}
