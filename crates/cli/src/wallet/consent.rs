//! Asking before money leaves. Only someone who has just typed the passphrase is asked, so that no
//! script ever waits.

use std::sync::atomic::Ordering;

use paxpay_sdk::{Amount, ErrorKind, Network, PaymentPlan, Result, Sent, Wallet};

use crate::input::invalid;
use crate::output::tell;
use crate::terminal::{IS_ASKING, read_answer};

#[derive(Clone, Copy)]
pub(super) struct Consent {
    pub(super) is_needed: bool,
}

impl Consent {
    /// Makes a payment. If there is someone to ask, this shows a `plan`, proves it while they read, and pays
    /// exactly that. Otherwise it awaits `pay`.
    pub(super) async fn pay(
        self,
        wallet: &Wallet,
        plan: impl AsyncFn() -> Result<PaymentPlan>,
        pay: impl Future<Output = Result<Sent>>,
    ) -> Result<Sent> {
        if !self.is_needed {
            return pay.await;
        }
        let mut agreed = None;
        loop {
            let mut plan = plan().await?;
            let intention = format!("About to {}", describe_plan(&plan, wallet.network()));
            // A repeat pays nothing more, and a no could not take the earlier payment back.
            if plan.earlier().is_none() && agreed.as_ref() != Some(&intention) {
                IS_ASKING.store(true, Ordering::Relaxed);
                wallet.start_proof(&mut plan).await?;
                self.get(async { Ok(intention.clone()) }).await?;
                IS_ASKING.store(false, Ordering::Relaxed);
                agreed = Some(intention);
            }
            match wallet.execute(plan).await {
                Err(error) if error.kind() == ErrorKind::StalePlan => {}
                outcome => return outcome,
            }
        }
    }

    /// Asks the user to confirm what `describe` says, and fails unless they do. `describe` runs
    /// only if there is someone to ask.
    pub(super) async fn get(self, describe: impl Future<Output = Result<String>>) -> Result<()> {
        if !self.is_needed {
            return Ok(());
        }
        tell(&format!("{}\nGo ahead? [y/N]", describe.await?));
        match &*read_answer()?.trim().to_lowercase() {
            "y" | "yes" => Ok(()),
            _ => Err(invalid("it was not confirmed. Nothing was paid")),
        }
    }
}

/// Describes a planned payment, as in "pay 12.50 EUR to pax1…", with the memo on a line of its own.
pub(super) fn describe_plan(plan: &PaymentPlan, network: &Network) -> String {
    let money = |amount: Amount| format!("{amount} {}", network.asset());
    match plan.to() {
        None if network.file().genesis().pool.is_some() => {
            format!("give up {}, in a {}", money(plan.amount()), plan.memo())
        }
        None => format!("redeem {} to {:?}", money(plan.amount()), plan.memo()),
        Some(payee) if plan.memo().is_empty() => format!("pay {} to {payee}", money(plan.amount())),
        Some(payee) => format!(
            "pay {} to {payee}\nmemo: {:?}",
            money(plan.amount()),
            plan.memo()
        ),
    }
}
