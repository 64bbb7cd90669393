//! A wallet.

use std::path::PathBuf;
use std::time::Duration;

use futures::{Stream, StreamExt};
use paxpay_sdk::pool::chain_address;
use paxpay_sdk::{
    Date, InvoiceFilter, InvoiceTerms, Question, RedemptionOrder, Refund, Restore, Result, Run,
    Statement, Wallet as Sdk, history_csv, pasted,
};
use pyo3::prelude::*;
use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;

use crate::handle::Handle;
use crate::inputs::{
    ListOrFile, Order, Row, Span, ignoring, listed, optional_amount, request_json, secret,
};
use crate::job::{Job, off_thread};
use crate::network::Network;
use crate::plan::Plan;
use crate::pool::Withdrawing;
use crate::settings::Settings;

/// A redemption from Python, as a tuple of the amount, the destination, the key, whether it is
/// anonymous, and whether it is unchecked.
#[derive(FromPyObject)]
struct Redeeming(String, String, Option<String>, Option<bool>, bool);

impl Redeeming {
    fn order(self) -> Result<RedemptionOrder> {
        let Self(amount, to, key, anonymous, unchecked) = self;
        let order = RedemptionOrder::new(amount.parse()?, to).unchecked(unchecked);
        let order = anonymous
            .into_iter()
            .fold(order, RedemptionOrder::anonymous);
        Ok(key.into_iter().fold(order, RedemptionOrder::key))
    }
}

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Wallet {
    wallet: Handle<Sdk>,
    /// A sender that is dropped when the wallet is closed, which ends every wait in `next_event`.
    open: Handle<watch::Sender<()>>,
}

impl From<Sdk> for Wallet {
    fn from(wallet: Sdk) -> Self {
        Self {
            wallet: Handle::new("wallet", wallet),
            open: Handle::new("wallet", watch::Sender::new(())),
        }
    }
}

impl Wallet {
    pub(crate) fn get(&self) -> PyResult<Sdk> {
        self.wallet.get()
    }

    /// A job that ends with the stream's first item, or with nothing if the wallet is closed meanwhile.
    fn first_of<T: Serialize>(
        &self,
        mut events: impl Stream<Item = Result<T>> + Send + Unpin + 'static,
    ) -> PyResult<Job> {
        let mut open = self.open.with(|open| open.subscribe())?;
        Job::json(async move {
            tokio::select! {
                event = events.next() => event.transpose(),
                _ = open.changed() => Ok(None),
            }
        })
    }
}

#[pymethods]
impl Wallet {
    #[staticmethod]
    fn create(folder: PathBuf, network: &Network, passphrase: &str) -> PyResult<Job> {
        let (network, passphrase) = (network.0.get()?, secret(passphrase));
        Job::object(async move {
            Ok(Self::from(
                Sdk::create(folder, &network, &passphrase).await?.0,
            ))
        })
    }

    #[staticmethod]
    fn restore(
        folder: PathBuf,
        network: &Network,
        phrase: &str,
        passphrase: &str,
        since: Option<String>,
    ) -> PyResult<Job> {
        let (network, [phrase, passphrase]) = (network.0.get()?, [phrase, passphrase].map(secret));
        Job::object(async move {
            let phrase = phrase.parse()?;
            let since = since.map(|date| date.parse::<Date>()).transpose()?;
            let from = since
                .into_iter()
                .fold(Restore::from(&phrase), Restore::since);
            let wallet = Sdk::restore(folder, &network, from, &passphrase).await;
            wallet.map(Self::from)
        })
    }

    #[staticmethod]
    fn watch(
        folder: PathBuf,
        network: &Network,
        viewing_key: &str,
        passphrase: &str,
    ) -> PyResult<Job> {
        let (network, [key, passphrase]) =
            (network.0.get()?, [viewing_key, passphrase].map(secret));
        Job::object(async move {
            Sdk::watch(folder, &network, &key, &passphrase)
                .await
                .map(Self::from)
        })
    }

    #[staticmethod]
    fn open(folder: PathBuf, passphrase: &str, settings: &Settings) -> PyResult<Job> {
        let (settings, passphrase) = (settings.sdk.clone(), secret(passphrase));
        Job::object(async move {
            Sdk::open_with(folder, &passphrase, settings)
                .await
                .map(Self::from)
        })
    }

    fn close(&self) -> PyResult<Job> {
        let (wallet, _open) = (self.wallet.take()?, self.open.take()?);
        Job::json(async move {
            if let Some(wallet) = wallet {
                wallet.flush().await;
            }
            Ok(())
        })
    }

    fn flush(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            wallet.flush().await;
            Ok(())
        })
    }

    fn network(&self) -> PyResult<Network> {
        Ok(self.get()?.network().clone().into())
    }

    fn folder(&self) -> PyResult<PathBuf> {
        Ok(self.get()?.folder().into())
    }

    fn address(&self) -> PyResult<String> {
        Ok(self.get()?.address().to_string())
    }

    fn is_watch_only(&self) -> PyResult<bool> {
        Ok(self.get()?.is_watch_only())
    }

    fn viewing_key(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::secret(async move { Ok(wallet.viewing_key()) })
    }

    fn phrase(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::secret(async move { Ok(wallet.phrase()?.words()) })
    }

    fn change_passphrase(&self, passphrase: &str) -> PyResult<Job> {
        let (wallet, passphrase) = (self.get()?, secret(passphrase));
        Job::json(async move { wallet.change_passphrase(&passphrase).await })
    }

    fn update_network(&self, text: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.update_network(&text).await })
    }

    fn register(&self, attestation: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.register(&attestation).await })
    }

    fn pay(&self, order: Order, share_proof: bool, again: bool) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            let payment = order.payment_from(&wallet, again).await?;
            wallet.pay(payment.share_proof(share_proof)).await
        })
    }

    fn reopening_request(&self, to: Option<String>) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            wallet
                .reopening_request(to.as_deref().map(pasted::address).transpose()?)
                .await
        })
    }

    fn whole_balance(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.whole_balance().await })
    }

    fn prepare(&self, likely: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.prepare(likely.parse()?).await })
    }

    fn plan(&self, order: Order, again: bool, start_proof: bool) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::object(async move {
            let payment = order.payment_from(&wallet, again).await?;
            Plan::of(&wallet, wallet.plan(payment).await?, start_proof).await
        })
    }

    fn plan_redemption(&self, order: Redeeming, start_proof: bool) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::object(async move {
            let plan = wallet.plan_redemption(order.order()?).await?;
            Plan::of(&wallet, plan, start_proof).await
        })
    }

    fn execute(&self, plan: &Plan) -> PyResult<Job> {
        let (wallet, plan) = (self.get()?, plan.take()?);
        Job::json(async move { wallet.execute(plan).await })
    }

    fn pay_many(
        &self,
        rows: ListOrFile<Row>,
        run: Option<String>,
        dry_run: bool,
        allow_edits: bool,
    ) -> PyResult<Job> {
        let wallet = self.get()?;
        let run = Run::from(run.as_deref()).allow_edits(allow_edits);
        Job::json(async move {
            let network = wallet.network().clone();
            let (payments, ignored) = off_thread(move || rows.payments(&network)).await?;
            let payout = if dry_run {
                wallet.plan_many(&payments, run).await
            } else {
                wallet.pay_many(&payments, run).await
            };
            Ok(ignoring(json!(payout?), ignored))
        })
    }

    fn redeem(&self, order: Redeeming) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.redeem(order.order()?).await })
    }

    fn deposit(&self, amount: String, depositor: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            wallet
                .deposit(amount.parse()?, chain_address(&depositor)?)
                .await
        })
    }

    fn resume_deposit(&self, depositor: String, data: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            wallet
                .resume_deposit(chain_address(&depositor)?, &data)
                .await
        })
    }

    fn wait_for_deposit(&self, id: String, longest_ms: Option<u64>) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            wallet
                .wait_for_deposit(id.parse()?, longest_ms.map(Duration::from_millis))
                .await
        })
    }

    fn deposits(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.deposits().await })
    }

    fn withdraw(&self, order: Withdrawing) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.withdraw(order.order()?).await })
    }

    fn plan_withdrawal(&self, order: Withdrawing, start_proof: bool) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::object(async move {
            let plan = wallet.plan_withdrawal(order.order()?).await?;
            Plan::of(&wallet, plan, start_proof).await
        })
    }

    fn withdrawal_call(&self, id: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            let finder = wallet.clone();
            wallet
                .withdrawal_call(off_thread(move || finder.find_id(&id)).await?)
                .await
        })
    }

    fn redemptions(&self, span: Span) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.redemptions(span.days()?))
    }

    fn refund(
        &self,
        id: String,
        amount: Option<String>,
        output: Option<u8>,
        key: Option<String>,
    ) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            let finder = wallet.clone();
            let refund = Refund::of(off_thread(move || finder.find_id(&id)).await?);
            let refund = optional_amount(amount)?
                .into_iter()
                .fold(refund, Refund::amount);
            let refund = output.into_iter().fold(refund, Refund::output);
            wallet
                .refund_with(key.into_iter().fold(refund, Refund::key))
                .await
        })
    }

    fn create_invoice(
        &self,
        amount: String,
        memo: String,
        life_ms: Option<u64>,
        direct: bool,
        ask_reply_address: bool,
        order_id: Option<String>,
    ) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            let terms = InvoiceTerms::new(amount.parse()?)
                .memo(memo)
                .direct(direct)
                .ask_reply_address(ask_reply_address);
            let terms = order_id.into_iter().fold(terms, InvoiceTerms::order_id);
            wallet
                .create_invoice(
                    life_ms
                        .map(Duration::from_millis)
                        .into_iter()
                        .fold(terms, InvoiceTerms::expires_in),
                )
                .await
        })
    }

    fn invoice(&self, id: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.invoice(&id))
    }

    fn invoices(&self, state: Option<String>) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.invoices(state.as_deref().map(str::parse).transpose()?))
    }

    fn invoice_page(
        &self,
        state: Option<String>,
        order_id: Option<String>,
        span: Span,
        before: Option<u64>,
        limit: usize,
    ) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || {
            let state = state.as_deref().map(str::parse).transpose()?;
            wallet.invoice_page(
                &InvoiceFilter {
                    state,
                    order_id,
                    days: span.days()?,
                },
                before,
                limit,
            )
        })
    }

    fn cancel_invoice(&self, id: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.cancel_invoice(&id).await })
    }

    fn activity_page(&self, cursor: u64, limit: usize) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.activity_page(cursor, limit))
    }

    fn back_up(&self, folder: PathBuf) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.back_up(folder).await })
    }

    fn check_invoice(&self, id: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.check_invoice(&id).await })
    }

    fn wait_for_invoice(&self, id: String, longest_ms: Option<u64>) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            wallet
                .wait_for_invoice(&id, longest_ms.map(Duration::from_millis))
                .await
        })
    }

    fn statement(&self, span: Span, as_csv: bool) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || listed(&wallet.statement(span.days()?)?, as_csv, Statement::to_csv))
    }

    fn seconds_since_sync(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || Ok(wallet.since_last_sync()?.map(|age| age.as_secs())))
    }

    fn add_contact(&self, name: String, address: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.add_contact(&name, pasted::address(&address)?))
    }

    fn remove_contact(&self, name: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.remove_contact(&name))
    }

    fn contacts(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.contacts())
    }

    fn consolidate(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.consolidate().await })
    }

    fn resume(&self, id: String, waiver: Option<String>) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            let finder = wallet.clone();
            wallet
                .resume(
                    off_thread(move || finder.find_id(&id)).await?,
                    waiver.as_deref(),
                )
                .await
        })
    }

    fn sync(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.sync().await })
    }

    fn rescan(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.rescan().await })
    }

    fn request(&self, amount: Option<String>, memo: Option<String>, direct: bool) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            let amount = optional_amount(amount)?;
            let request = if direct {
                wallet.direct_request(amount, memo)
            } else {
                wallet.request(amount, memo)
            };
            Ok(request_json(&request?))
        })
    }

    fn escrow_request(&self, amount: Option<String>, memo: Option<String>) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || {
            Ok(request_json(
                &wallet.escrow_request(optional_amount(amount)?, memo)?,
            ))
        })
    }

    fn open_escrow(&self, order: Order, arbiter: String, terms: Option<&[u8]>) -> PyResult<Job> {
        let (wallet, terms) = (self.get()?, terms.map(<[u8]>::to_vec));
        Job::json(async move {
            let payment = order.payment_from(&wallet, false).await?;
            wallet
                .open_escrow(payment, &arbiter, terms.as_deref())
                .await
        })
    }

    fn escrow(&self, contract: String, offline: bool) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            if offline {
                wallet.known_escrow(&contract).await
            } else {
                wallet.escrow(&contract).await
            }
        })
    }

    fn accept_arbiter(&self, key: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.accept_arbiter(&key))
    }

    fn reject_arbiter(&self, key: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.reject_arbiter(&key))
    }

    fn escrows(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.escrows())
    }

    fn release_escrow(&self, contract: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.release_escrow(&contract).await })
    }

    fn refund_escrow(&self, contract: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.refund_escrow(&contract).await })
    }

    fn claim_escrow(&self, contract: String, verdict: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.claim_escrow(&contract, &verdict).await })
    }

    fn look_up(&self, request: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move { wallet.look_up(&request.parse()?).await })
    }

    fn receive(&self, token: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            let (payment, is_new) = wallet.receive(&token).await?;
            Ok(json!({"payment": payment, "is_new": is_new}))
        })
    }

    /// The first incoming payment after `cursor`, or nothing if the wallet is closed meanwhile.
    fn next_event(&self, cursor: u64) -> PyResult<Job> {
        self.first_of(self.get()?.events(cursor))
    }

    /// Like `next_event`, with the changes of invoices too.
    fn next_activity(&self, cursor: u64) -> PyResult<Job> {
        self.first_of(self.get()?.activity(cursor))
    }

    fn balance(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.balance())
    }

    fn allowance(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.allowance())
    }

    fn history(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.history())
    }

    fn history_page(&self, before: Option<u64>, limit: usize) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.history_page(before, limit))
    }

    fn history_csv(&self) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || history_csv(&wallet.history()?))
    }

    fn status(&self, id: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.status(wallet.find_id(&id)?))
    }

    fn proof_of_payment(&self, id: String, output: u8) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.proof_of_payment(wallet.find_id(&id)?, output))
    }

    fn waiver_request(&self, id: String) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::blocking(move || wallet.waiver_request(wallet.find_id(&id)?))
    }

    fn prove(
        &self,
        statement: String,
        challenge: String,
        generation: Option<u32>,
    ) -> PyResult<Job> {
        let wallet = self.get()?;
        Job::json(async move {
            wallet
                .prove(
                    Question::from(&statement).generation(generation),
                    &challenge,
                )
                .await
        })
    }
}
