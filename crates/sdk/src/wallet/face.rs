//! [`Wallet`], whose methods check their arguments and hand the work to a part.

use std::path::Path;

use futures::Stream;
use paxpay_client::{Amount, ErrorKind, Network, Result, Settings, require};
use paxpay_common::date::Date;
use paxpay_common::pasted::armored;
use paxpay_common::payment::{Payment, Payout, Sent};
use paxpay_common::uri::PaymentRequest;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    Address, Attestation, Draft, FirstRelation, Id, Party, PlannedPayment, ViewingKey, Waiver,
};
use paxpay_vault::Credential;
use zeroize::Zeroizing;

use super::account::phrase::Phrase;
use super::account::{audits as prove, opening, reopening};
use super::coins::consolidation::consolidate;
use super::escrow::reports::{Escrow, Escrows};
use super::escrow::steps as escrow;
use super::ledger::history::{HistoryEntry, HistoryPage, history, history_page};
use super::ledger::reports::{Allowance, Balance, Reports, TransferReport};
use super::payouts::paying::PlannedPayout;
use super::spend::orders::{Orders, RedemptionOrder};
use super::spend::plan::PaymentPlan;
use super::spend::preparing::prepare;
use super::spend::refund::{Refund, refund};
use super::spend::sender::Sender;
use super::spend::session::{Reading, Session};
use super::spend::sharing::pay_shared;
use super::state::handle::Books;
use super::sync::direct::look_up;
use super::sync::following::{Follower, POLL};
use super::sync::inbox::{Inbox, Incoming};
use super::sync::syncing::{SyncReport, rescan, sync, sync_restored};

/// A wallet. Clones share it, and calls from any number of tasks or processes queue.
///
/// The async methods never decrypt or sync to disk on the async threads. The others read the
/// wallet's file on the thread that calls them.
#[derive(Clone)]
pub struct Wallet {
    pub(crate) books: Books,
    pub(crate) sender: Sender,
    allows_edits: bool,
}

impl std::fmt::Debug for Wallet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Wallet").field(&self.folder()).finish()
    }
}

impl Wallet {
    fn new(books: Books) -> Self {
        Self {
            sender: Sender::new(books.clone()),
            books,
            allows_edits: false,
        }
    }

    /// A turn in which to make this payment.
    async fn session_for(&self, payment: &PlannedPayment) -> Result<Session<'_>> {
        Session::begin(
            &self.books,
            &self.sender,
            Reading::before(&self.books, payment),
        )
        .await
    }

    async fn session(&self, reading: Reading) -> Result<Session<'_>> {
        Session::begin(&self.books, &self.sender, reading).await
    }

    /// Creates a wallet in `folder`. Its phrase is the only backup that it needs.
    ///
    /// It asks the validators where their logs end, and never reads what came before. Without an
    /// answer it is created all the same, and reads from the start.
    pub async fn create(
        folder: impl AsRef<Path>,
        network: &Network,
        passphrase: &str,
    ) -> Result<(Self, Phrase)> {
        let phrase = Phrase::generate()?;
        let books = opening::create(folder.as_ref(), network, &phrase, passphrase).await?;
        Ok((Self::new(books), phrase))
    }

    /// Rebuilds a wallet from its phrase and the logs: coins, compliance coin, history, idempotency
    /// keys, and any transfer under way. If the logs cannot be read to their end, this fails;
    /// calling it again goes on from where it stopped.
    pub async fn restore(
        folder: impl AsRef<Path>,
        network: &Network,
        phrase: &Phrase,
        passphrase: &str,
    ) -> Result<Self> {
        let books = opening::create_or_resume(folder.as_ref(), network, phrase, passphrase, None);
        Self::restored(books.await?).await
    }

    /// Like [`Wallet::restore`], but it skips what was logged before the wallet was `created`.
    ///
    /// Any earlier date does too. With a later one, the wallet lacks what came before: coins,
    /// history and idempotency keys. [`Wallet::rescan`] then finds them. The validators learn the
    /// date.
    pub async fn restore_since(
        folder: impl AsRef<Path>,
        network: &Network,
        phrase: &Phrase,
        passphrase: &str,
        created: Date,
    ) -> Result<Self> {
        let (folder, created) = (folder.as_ref(), Some(created));
        let books = opening::create_or_resume(folder, network, phrase, passphrase, created);
        Self::restored(books.await?).await
    }

    async fn restored(books: Books) -> Result<Self> {
        let wallet = Self::new(books);
        let synced = sync_restored(&wallet.books, &wallet.sender).await;
        synced.map_err(|error| error.so("The restore is not complete; run it again, or sync"))?;
        Ok(wallet)
    }

    /// Creates a wallet that reads all that another does, and spends nothing.
    pub async fn watch(
        folder: impl AsRef<Path>,
        network: &Network,
        viewing_key: &str,
        passphrase: &str,
    ) -> Result<Self> {
        let key = armored::<ViewingKey>(viewing_key, network.id())?;
        let books = opening::create_watch_only(folder.as_ref(), network, key, passphrase).await?;
        Ok(Self::new(books))
    }

    /// Opens a wallet, with the default [`Settings`].
    pub async fn open(folder: impl AsRef<Path>, passphrase: &str) -> Result<Self> {
        Self::open_with(folder, passphrase, Settings::default()).await
    }

    /// Opens a wallet. It keeps its own copy of the network file. A wallet that an earlier release
    /// stored is upgraded, and that release then no longer opens it.
    pub async fn open_with(
        folder: impl AsRef<Path>,
        passphrase: &str,
        settings: Settings,
    ) -> Result<Self> {
        opening::open(folder.as_ref(), passphrase, settings)
            .await
            .map(Self::new)
    }

    /// The network that it belongs to.
    pub fn network(&self) -> &Network {
        self.books.network()
    }

    /// Takes a later network file by hand. A wallet finds one by itself while it can still reach
    /// any validator.
    pub async fn update_network(&self, text: &str) -> Result<()> {
        self.network().update(text)?;
        self.books.offload(Books::save_network).await
    }

    /// The folder that holds it.
    pub fn folder(&self) -> &Path {
        self.books.folder()
    }

    /// Where it is paid.
    pub fn address(&self) -> Address {
        self.books.address()
    }

    /// Whether it has only a viewing key.
    pub fn is_watch_only(&self) -> bool {
        self.books.identity().is_watch_only()
    }

    /// The key for [`Wallet::watch`]. It shows every past and future payment, and cannot be
    /// revoked.
    pub fn viewing_key(&self) -> Zeroizing<String> {
        Zeroizing::new(self.books.viewing_key().to_text(self.network().id()))
    }

    /// Its recovery phrase.
    pub fn phrase(&self) -> Result<Phrase> {
        self.books.identity().phrase()?.parse()
    }

    /// Encrypts it under another passphrase. Copies made earlier still open with the old one.
    pub async fn change_passphrase(&self, passphrase: &str) -> Result<()> {
        let passphrase = Zeroizing::new(passphrase.to_owned());
        let change = move |books: &Books| {
            books
                .vault()
                .set_credential(Credential::Passphrase(&passphrase))
        };
        self.books.offload(change).await
    }

    /// Finds payments in the validators' logs, and finishes whatever was under way.
    pub async fn sync(&self) -> Result<SyncReport> {
        sync(&self.books, &self.sender).await
    }

    /// Reads every log again from its start, as a restore does. It keeps all that the wallet knows,
    /// and adds whatever that lacks. If it is interrupted, [`Wallet::sync`] goes on with it.
    pub async fn rescan(&self) -> Result<SyncReport> {
        rescan(&self.books, &self.sender).await
    }

    /// Waits until the certificates of recent payments have been posted, which helps their payees
    /// when a validator is faulty. Call it before the process exits; else the next call posts them.
    pub async fn flush(&self) {
        self.sender.flush().await;
    }

    /// Opens the account that the regulator's attestation allows. A repeat is safe.
    pub async fn register(&self, attestation: &str) -> Result<TransferReport> {
        let file = self.network().file();
        self.network().expect_regulated()?;
        let attestation = armored::<Attestation>(attestation, file.id())?;
        attestation.verify(file.id(), file.regulator_keys())?;
        // A repeat is safe because it has the same id, and the id covers the relation. So a
        // registration does not follow the newest relation, as a transfer does.
        let draft = Draft::registration(
            &FirstRelation,
            &attestation,
            self.books.viewing_key(),
            file.id(),
        )?;
        self.session(Reading::IfNeeded)
            .await?
            .register(attestation, draft)
            .await
    }

    /// What the regulator needs to change this account's tier, or to move it `to` a new address. It shows
    /// the account's total and this period's counters, and is out of date after the next transfer.
    ///
    /// A move is refused until this address is closed and nothing is left in it.
    pub async fn reopening_request(&self, to: Option<Address>) -> Result<String> {
        Box::pin(reopening::request(&self.books, &self.sender, to)).await
    }

    /// Pays, merging coins first if it must. This is [`Wallet::plan`] and [`Wallet::execute`] in
    /// one.
    ///
    /// An error means that nothing was paid, unless it says otherwise. Look at the status:
    /// `pending` will finish, and must not be paid again.
    pub async fn pay(&self, payment: Payment) -> Result<Sent> {
        let may_share = payment.share_proof && payment.direct.is_none();
        let payment = self
            .books
            .offload(|books| Orders(books).payment_due(payment))
            .await?;
        if may_share {
            return Box::pin(pay_shared(&self.books, &self.sender, payment)).await;
        }
        Box::pin(Session::pay(&self.books, &self.sender, payment)).await
    }

    /// All that can be paid after a sync, as when emptying the wallet. It fails if that is nothing.
    pub async fn whole_balance(&self) -> Result<Amount> {
        self.sync().await?;
        let available = self
            .books
            .offload(|books| Reports(books).balance())
            .await?
            .available;
        if available.is_zero() {
            return Err(ErrorKind::InsufficientFunds.because("nothing is available"));
        }
        Ok(available)
    }

    /// Does part of the proof of the next payment now, so that [`Wallet::pay`] is quicker. Call it
    /// while the wallet is idle, and again after each payment.
    ///
    /// It bets on the coins that a payment of `likely` would spend, and fails if that payment would.
    /// A lost bet only saves less. It reserves nothing, and asks the validators only for a proving
    /// key that is missing. With helpers or a prover of your own it prepares nothing.
    pub async fn prepare(&self, likely: Amount) -> Result<()> {
        let head_start = Box::pin(prepare(&self.books, likely)).await?;
        *self.sender.head_start.lock() = head_start;
        Ok(())
    }

    /// Makes the checks of [`Wallet::pay`], and says what paying would take. It proves nothing and
    /// reserves nothing. As a rule it reads the logs only if the known coins fall short.
    pub async fn plan(&self, payment: Payment) -> Result<PaymentPlan> {
        let expires = payment.expires;
        let payment = self
            .books
            .offload(|books| Orders(books).payment_due(payment))
            .await?;
        let mut plan = self.session_for(&payment).await?.plan(payment).await?;
        plan.expires = expires;
        Ok(plan)
    }

    /// Like [`Wallet::plan`], for [`Wallet::redeem`].
    pub async fn plan_redemption(
        &self,
        amount: Amount,
        destination: &str,
        key: Option<&str>,
    ) -> Result<PaymentPlan> {
        let order = key.into_iter().fold(
            RedemptionOrder::new(amount, destination),
            RedemptionOrder::key,
        );
        self.plan_redemption_with(order).await
    }

    /// Like [`Wallet::plan`], for [`Wallet::redeem_with`].
    pub async fn plan_redemption_with(&self, order: RedemptionOrder) -> Result<PaymentPlan> {
        let redemption = self
            .books
            .offload(|books| Orders(books).redemption(order))
            .await?;
        self.session_for(&redemption).await?.plan(redemption).await
    }

    /// Makes a planned payment, with exactly the plan's coins. If one of them is no longer
    /// available, this fails with [`StalePlan`](crate::ErrorKind::StalePlan). The policy is checked again, since
    /// it may have changed. Errors and statuses mean what they do for [`Wallet::pay`].
    pub async fn execute(&self, plan: PaymentPlan) -> Result<Sent> {
        require(
            plan.payer == self.address(),
            "that plan is another wallet's. Nothing was paid",
        )?;
        self.session_for(&plan.payment).await?.execute(plan).await
    }

    /// Checks every row first, then pays them in as few transfers as the limits allow.
    ///
    /// Running it again pays only the rows that are missing. A row is known by its key or, lacking
    /// one, by its address, amount and memo; to pay the same rows again on purpose, name a new
    /// `run`.
    ///
    /// A row without a key is a new row once it has been edited. So if paid rows of the run have gone,
    /// and a due row may be one of them edited, this fails with [`KeyConflict`](crate::ErrorKind::KeyConflict).
    /// With no `run`, that is so if it has the address and the amount of a row of any earlier unnamed run.
    pub async fn pay_many(&self, payments: &[Payment], run: Option<&str>) -> Result<Payout> {
        self.planned_payout(payments, run)
            .await?
            .pay(payments)
            .await
    }

    /// Makes every check of [`Wallet::pay_many`], and says what it would do, without paying.
    pub async fn plan_many(&self, payments: &[Payment], run: Option<&str>) -> Result<Payout> {
        Ok(self.planned_payout(payments, run).await?.payout)
    }

    async fn planned_payout(
        &self,
        payments: &[Payment],
        run: Option<&str>,
    ) -> Result<PlannedPayout<'_>> {
        PlannedPayout::new(&self.books, &self.sender, payments, run, self.allows_edits).await
    }

    /// This wallet, with payouts that go on even if paid rows have left their run.
    #[must_use]
    pub fn allow_edits(&self, allow: bool) -> Self {
        Self {
            allows_edits: allow,
            ..self.clone()
        }
    }

    /// Gives money back to the issuer, who pays it out to `destination`: up to 128 bytes that only
    /// the issuer can read. The amount is public. On a regulated network the issuer learns this
    /// wallet's address. A mistyped IBAN is refused.
    pub async fn redeem(
        &self,
        amount: Amount,
        destination: &str,
        key: Option<&str>,
    ) -> Result<Sent> {
        let order = key.into_iter().fold(
            RedemptionOrder::new(amount, destination),
            RedemptionOrder::key,
        );
        self.redeem_with(order).await
    }

    /// Like [`Wallet::redeem`], with more choices.
    pub async fn redeem_with(&self, order: RedemptionOrder) -> Result<Sent> {
        let redemption = self
            .books
            .offload(|books| Orders(books).redemption(order))
            .await?;
        Session::pay(&self.books, &self.sender, redemption).await
    }

    /// Pays what came in transfer `id`, or a part of it, back to its reply address. This does so once
    /// for each transfer, so a repeat is safe. [`Wallet::refund_with`] makes further refunds.
    pub async fn refund(&self, id: Id, amount: Option<Amount>) -> Result<Sent> {
        self.refund_with(amount.into_iter().fold(Refund::of(id), Refund::amount))
            .await
    }

    /// Makes one of several refunds. Together they never exceed what came in, even after a restore.
    pub async fn refund_with(&self, order: Refund) -> Result<Sent> {
        Box::pin(refund(&self.books, &self.sender, order)).await
    }

    /// Merges all available coins into one, and returns how many transfers that took. It sends
    /// nothing, but counts against a quota and an intake cap, and fails with
    /// [`OverLimit`](crate::ErrorKind::OverLimit) where one of those stops it. Other calls get their turns between its
    /// transfers.
    pub async fn consolidate(&self) -> Result<usize> {
        consolidate(&self.books, &self.sender).await
    }

    /// Lets a held transfer go on: with the owner's consent alone if it was found by a restore, or
    /// with the regulator's `waiver` if it breaks the policy.
    ///
    /// For a transfer that a former committee has confirmed, it sees to it that the present one has signed
    /// it too, which its payee or the issuer may be waiting for.
    pub async fn resume(&self, id: Id, waiver: Option<&str>) -> Result<TransferReport> {
        let file = self.network().file();
        let waiver = waiver
            .map(|text| armored::<Waiver>(text, file.id()))
            .transpose()?;
        if let Some(Waiver(header)) = &waiver {
            header.verify(file, file.regulator_keys())?;
            let applies = header.terms.waiver_for == Some(id);
            paxpay_protocol::Error::unless(applies, Waiver::KIND, "it is for another transfer")?;
        }
        self.session(Reading::Always)
            .await?
            .resume(id, waiver)
            .await
    }

    /// A request to be paid at this wallet's address.
    pub fn request(&self, amount: Option<Amount>, memo: Option<String>) -> Result<PaymentRequest> {
        let currency = self.network().currency();
        let units = amount
            .map(|amount| currency.positive_units(amount))
            .transpose()?;
        PaymentRequest::new(
            self.address(),
            units.map(|units| currency.amount(units)),
            memo,
        )
    }

    /// Like [`Wallet::request`], for a payment that [`Wallet::look_up`] finds without reading the
    /// logs. Whoever sees the request can tell which transfer paid it. Make a new one for each
    /// payment.
    pub fn direct_request(
        &self,
        amount: Option<Amount>,
        memo: Option<String>,
    ) -> Result<PaymentRequest> {
        self.request(amount, memo).map(PaymentRequest::made_direct)
    }

    /// Credits the payments that answer a direct request, and returns them all, also those that were
    /// credited before. Their amounts are the payers' choice, so compare them with the request's.
    ///
    /// It finds none from a wallet of the first release, which does not know direct requests, and it
    /// fails once 32 transfers carry the request's tag. [`Wallet::sync`] finds every payment.
    pub async fn look_up(&self, request: &PaymentRequest) -> Result<Vec<Incoming>> {
        look_up(&self.books, request).await
    }

    /// Takes the coin in a token or a proof of payment, offline. Also says whether it was new: a
    /// coin is credited once, however often it is shown.
    pub async fn receive(&self, token: &str) -> Result<(Incoming, bool)> {
        let token = Zeroizing::new(token.to_owned());
        self.books
            .offload(move |books| Inbox(books).receive(&token))
            .await
    }

    /// Every incoming payment after `cursor`, in order and without end; 0 starts at the first. Save
    /// each payment's cursor with its effects, and none is lost or repeated across restarts. With a cursor of
    /// another folder it gives only errors. The stream follows the logs by itself, and goes on after an error. All the wallets of a process
    /// share one download, which lasts until the last of them is dropped.
    pub fn events(
        &self,
        cursor: u64,
    ) -> impl Stream<Item = Result<Incoming>> + Send + Unpin + use<> {
        let next = |(mut follower, cursor): (Follower, u64)| async move {
            let event = follower.after_cursor(cursor).await;
            if event.is_err() {
                tokio::time::sleep(POLL).await;
            }
            let cursor = event.as_ref().map_or(cursor, |incoming| incoming.cursor);
            Some((event, (follower, cursor)))
        };
        let follower = Follower::new(self.books.clone(), self.sender.clone());
        Box::pin(futures::stream::unfold((follower, cursor), next))
    }

    /// Proves `statement` about this account's history, for
    /// [`Auditor::verify`](crate::Auditor::verify). The statement `disclose` shows every entry; any
    /// other shows only that it holds, and roughly how many entries there are. It makes a
    /// checkpoint in each generation, which pays nothing, so even a sanctioned wallet can answer.
    pub async fn prove(&self, statement: &str, challenge: &str) -> Result<String> {
        prove::answer_audit(&self.books, &self.sender, statement, challenge, None).await
    }

    /// Like [`Wallet::prove`], about one generation of the account. If there are others, the
    /// auditor is told that the proof is incomplete.
    pub async fn prove_generation(
        &self,
        generation: u32,
        statement: &str,
        challenge: &str,
    ) -> Result<String> {
        prove::answer_audit(
            &self.books,
            &self.sender,
            statement,
            challenge,
            Some(generation),
        )
        .await
    }

    /// A request that lets a contract name this wallet's own key, so that it can refund without the
    /// arbiter. It can also be paid as any other request is.
    pub fn escrow_request(
        &self,
        amount: Option<Amount>,
        memo: Option<String>,
    ) -> Result<PaymentRequest> {
        let key = self
            .books
            .identity()
            .spending_key()?
            .verdict_secret()
            .public();
        Ok(self.request(amount, memo)?.for_escrow(key))
    }

    /// Puts a payment into escrow, until this wallet, the payee or the arbiter with this key names a
    /// winner. The contract holds the hash of `terms` or, without them, of the payment's memo.
    ///
    /// It counts against the limits as a payment does, and errors, statuses and idempotency keys mean
    /// what they do for [`Wallet::pay`].
    pub async fn open_escrow(
        &self,
        payment: Payment,
        arbiter: &str,
        terms: Option<&[u8]>,
    ) -> Result<Escrow> {
        let payment = Orders(&self.books).funding(payment, arbiter, terms)?;
        Box::pin(escrow::open(&self.books, &self.sender, payment)).await
    }

    /// Where a contract stands after a sync, given its text or its id.
    pub async fn escrow(&self, contract: &str) -> Result<Escrow> {
        Box::pin(escrow::show(&self.books, Some(&self.sender), contract)).await
    }

    /// Like [`Wallet::escrow`], offline. A payee's wallet checks the coin in the text, but cannot tell
    /// whether the contract has ended since its last sync.
    pub async fn known_escrow(&self, contract: &str) -> Result<Escrow> {
        Box::pin(escrow::show(&self.books, None, contract)).await
    }

    /// Says that this wallet, as a seller, trusts the arbiter with this key. A buyer chooses the arbiter, and
    /// may choose itself, so a contract is [doubtful](crate::EscrowState::Doubtful) until then. Only this
    /// wallet folder remembers it.
    pub fn accept_arbiter(&self, key: &str) -> Result<()> {
        escrow::accept_arbiter(&self.books, key, true)
    }

    /// Undoes [`Wallet::accept_arbiter`].
    pub fn reject_arbiter(&self, key: &str) -> Result<()> {
        escrow::accept_arbiter(&self.books, key, false)
    }

    /// Every contract that this wallet is party to, as of the last sync.
    pub fn escrows(&self) -> Result<Vec<Escrow>> {
        Escrows(&self.books).all()
    }

    /// As the payer, gives way for good. It returns the verdict with which the payee can claim.
    pub async fn release_escrow(&self, contract: &str) -> Result<String> {
        Box::pin(escrow::concede(
            &self.books,
            &self.sender,
            contract,
            Party::Payer,
        ))
        .await
    }

    /// As the payee, gives way for good. It returns the verdict with which the payer can claim.
    pub async fn refund_escrow(&self, contract: &str) -> Result<String> {
        Box::pin(escrow::concede(
            &self.books,
            &self.sender,
            contract,
            Party::Payee,
        ))
        .await
    }

    /// Takes the money of a contract that `verdict` gives to this wallet. A repeat is safe, even after
    /// a restore. Look at the status: a claim that is `pending` finishes with any later call.
    pub async fn claim_escrow(&self, contract: &str, verdict: &str) -> Result<Escrow> {
        Box::pin(escrow::claim(&self.books, &self.sender, contract, verdict)).await
    }

    /// The balance. This reads only the wallet's own file; [`Wallet::sync`] first, for news.
    pub fn balance(&self) -> Result<Balance> {
        Reports(&self.books).balance()
    }

    /// The account's limits, and what is left of them.
    pub fn allowance(&self) -> Result<Allowance> {
        Reports(&self.books).allowance()
    }

    /// Every payment, oldest first, as of the last sync.
    pub fn history(&self) -> Result<Vec<HistoryEntry>> {
        history(&self.books)
    }

    /// The latest `limit` payments, up to 10,000. With `before`, which is the
    /// [`earlier`](HistoryPage::earlier) of a page, it gives those that came before that page.
    pub fn history_page(&self, before: Option<u64>, limit: usize) -> Result<HistoryPage> {
        history_page(&self.books, before, limit)
    }

    /// Where a transfer stands, as of the last sync, with its tokens.
    pub fn status(&self, id: Id) -> Result<TransferReport> {
        Reports(&self.books).status(id)
    }

    /// What shows anyone that payment number `output` of a transfer was made: the payee, the
    /// amount, the memo and any reply address. The payee can also claim the coin from it.
    pub fn proof_of_payment(&self, id: Id, output: u8) -> Result<String> {
        Reports(&self.books).proof_of_payment(id, output)
    }

    /// What the regulator needs to waive a held transfer. It shows the sender, every recipient and
    /// amount, the change, and the account's total.
    pub fn waiver_request(&self, id: Id) -> Result<String> {
        Reports(&self.books).waiver_request(id)
    }
}
