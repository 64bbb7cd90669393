//! Making transfers: paying, redeeming, refunding, merging and registering.

use paxpay_protocol::Secret;
use paxpay_protocol::armor::Armored;
use paxpay_protocol::attestation::Attestation;
use paxpay_protocol::draft::Draft;
use paxpay_protocol::note::MAX_MEMO_BYTES;
use paxpay_protocol::plan::{Destination, PlannedPayment, TransferPlan};
use paxpay_protocol::policy::{CheckedPolicy, Waiver};
use paxpay_protocol::request::Shape;
use paxpay_protocol::{Bytes, Error as ProtocolError};

use super::machine::is_open;
use super::records::{self, Holdings, Intent, Receipt, Transfer};
use super::selection::{Step, next_merge, next_step};
use super::{TransferReport, Turn, Wallet};
use crate::error::invalid;
use crate::payment::{check_key, check_text};
use crate::{Amount, Error, ErrorKind, Fault, Id, Payment, Result, Sent, Status, unix_time};

pub(super) const NOTHING_PAID: &str = "Nothing was paid";

/// One turn of spending.
pub(super) struct Spending {
    pub(super) turn: Turn,
    pub(super) policy: CheckedPolicy,
    /// Why the last sync failed. A transfer is then journalled but not sent, since this might be a
    /// stale copy of the wallet.
    pub(super) unsynced: Option<Error>,
    /// Whether anything was sent since that sync.
    stale: bool,
    faults: Vec<Fault>,
}

/// An error unless the request is confirmed. It is for requests that only prepare for something.
pub(super) fn expect_confirmed(transfer: &Transfer, what: &str) -> Result<()> {
    transfer.reason().map_or(Ok(()), |reason| {
        let kind = if is_open(transfer) {
            ErrorKind::EarlierTransfer
        } else {
            ErrorKind::Refused
        };
        Err(kind.because(format!(
            "{what}, {}, is {}: {reason}",
            transfer.id,
            transfer.status()
        )))
    })
}

impl Wallet {
    pub(super) async fn start_spending(&self) -> Result<Spending> {
        self.spending_key()?;
        let turn = self.turn().await?;
        let (policy, unsynced) = self.sync_if_reachable(&turn).await?;
        Ok(Spending {
            turn,
            policy,
            unsynced,
            stale: false,
            faults: Vec::new(),
        })
    }

    /// The latest policy known, and why the sync failed if it did.
    async fn sync_if_reachable(&self, turn: &Turn) -> Result<(CheckedPolicy, Option<Error>)> {
        match self
            .sync_in_turn(turn, self.network().settings().grace())
            .await
        {
            Ok((_, policy)) => Ok((policy, None)),
            Err(error) if error.kind() == ErrorKind::Unavailable => {
                Ok((self.known_policy()?, Some(error)))
            }
            Err(error) => Err(error),
        }
    }

    async fn freshen(&self, spending: &mut Spending) -> Result<()> {
        if std::mem::take(&mut spending.stale) {
            (spending.policy, spending.unsynced) = self.sync_if_reachable(&spending.turn).await?;
        }
        Ok(())
    }

    /// The coins that a new transfer may use, if one may be made at all.
    pub(super) fn spendable(&self, spending: &Spending) -> Result<Holdings> {
        let holdings = self.vault().read(Holdings::read)?;
        let account = holdings.account.map(|account| account.coin.rho);
        let blocks = |transfer: &&Transfer| {
            transfer.status() == Status::Pending
                || transfer.spent_rhos().any(|rho| Some(rho) == account)
        };
        holdings
            .open
            .iter()
            .find(blocks)
            .map_or(Ok(()), |earlier| {
                expect_confirmed(earlier, "an earlier transfer")
            })?;
        if self.network().is_regulated() && account.is_none() {
            let unregistered = ErrorKind::NotRegistered
                .because("this wallet is not registered; ask the regulator for an attestation");
            return Err(spending.unsynced.clone().unwrap_or(unregistered));
        }
        Ok(holdings)
    }

    pub(super) fn too_little(
        &self,
        spending: &Spending,
        holdings: &Holdings,
        needed: u128,
    ) -> Error {
        let [available, needed] =
            [holdings.available(), needed].map(|units| self.network().money(units));
        spending.unsynced.clone().unwrap_or_else(|| {
            ErrorKind::InsufficientFunds
                .because(format!("{needed} is needed, and {available} is available"))
        })
    }

    async fn launch(
        &self,
        spending: &mut Spending,
        intent: Intent,
        draft: &Draft,
    ) -> Result<Transfer> {
        let mut transfer = self
            .journal(&spending.turn, intent, draft, &spending.policy)
            .await?;
        // Proving took seconds, in which another copy of the wallet may have spent.
        spending.stale = spending.unsynced.is_none();
        if spending.stale {
            let sent = async {
                match self
                    .scan(&spending.turn, self.network().settings().grace())
                    .await
                {
                    Err(error) if error.kind() == ErrorKind::Unavailable => return Ok(Vec::new()),
                    scanned => scanned?,
                };
                transfer = self
                    .vault()
                    .read(|store| records::transfer(store, &draft.id))?;
                if is_open(&transfer) {
                    self.advance(&spending.turn, &mut transfer, &mut spending.policy)
                        .await
                } else {
                    Ok(Vec::new())
                }
            };
            let note = format!(
                "Transfer {} is journalled and may have gone through: sync, and do not pay again",
                draft.id
            );
            spending.faults = sent.await.map_err(|error: Error| error.so(&note))?;
        }
        Ok(transfer)
    }

    pub(super) async fn make_transfer(
        &self,
        spending: &mut Spending,
        holdings: &Holdings,
        step: &Step,
        payments: &[PlannedPayment],
        challenge: Option<Bytes<32>>,
    ) -> Result<Transfer> {
        let plan = TransferPlan {
            secret: Secret::random(&mut rand::thread_rng()),
            shape: step.shape,
            time: unix_time(),
            inputs: step
                .coins
                .iter()
                .map(|coin| holdings.coins[*coin].signed)
                .collect(),
            compliance: holdings.account,
            payments: payments.to_vec(),
            challenge,
        };
        let draft = plan.draft(
            plan.serials(self.spending_key()?),
            self.viewing(),
            self.network().id(),
        )?;
        self.launch(spending, Intent::Transfer(Box::new(plan)), &draft)
            .await
    }

    /// Makes the payments in one transfer, after as many merges as that takes.
    pub(super) async fn pay_together(
        &self,
        spending: &mut Spending,
        payments: &[PlannedPayment],
    ) -> Result<Transfer> {
        let total: u128 = payments
            .iter()
            .map(|payment| u128::from(payment.amount))
            .sum();
        loop {
            self.freshen(spending).await?;
            let prepare = || {
                let holdings = self.spendable(spending)?;
                let account = holdings.account.as_ref().map(|account| &account.coin);
                self.check_payments(account, payments, &spending.policy)?;
                self.check_sender(account, total, &spending.policy)?;
                let step = u64::try_from(total)
                    .ok()
                    .and_then(|total| next_step(&holdings.values(), total, payments.len()));
                step.ok_or_else(|| self.too_little(spending, &holdings, total))
                    .map(|step| (step, holdings))
            };
            let (step, holdings) = prepare().map_err(|error| error.so(NOTHING_PAID))?;
            if step.pays {
                return self
                    .make_transfer(spending, &holdings, &step, payments, None)
                    .await;
            }
            let merge = self
                .make_transfer(spending, &holdings, &step, &[], None)
                .await?;
            expect_confirmed(&merge, "a merge of coins")
                .map_err(|error| error.so("Nothing was paid; a retry is safe"))?;
        }
    }

    /// The payment that was made with this one's key, if its details are the same.
    pub(super) fn earlier_payment(
        &self,
        payment: &PlannedPayment,
    ) -> Result<Option<(Transfer, u8)>> {
        let Some(hash) = payment.key else {
            return Ok(None);
        };
        let earlier = self
            .vault()
            .read(|store| records::payment_with_key(store, &hash))?;
        let is_same = |made: &PlannedPayment| match (made.to, payment.to) {
            // The issuer's key may have been replaced meanwhile.
            (Destination::Issuer(_), Destination::Issuer(_)) => {
                (made.amount, &made.memo) == (payment.amount, &payment.memo)
            }
            _ => made == payment,
        };
        match earlier.as_ref().filter(|(transfer, output)| {
            !transfer
                .payments()
                .get(usize::from(*output))
                .is_some_and(is_same)
        }) {
            Some((other, _)) => Err(ErrorKind::KeyConflict.because(format!(
                "that key was used for a different payment, in transfer {}",
                other.id
            ))),
            None => Ok(earlier),
        }
    }

    async fn pay_planned(&self, payment: PlannedPayment) -> Result<Sent> {
        let earlier = || {
            self.earlier_payment(&payment)
                .map_err(|error| error.so(NOTHING_PAID))
        };
        if let Some((transfer, output)) = earlier()?.filter(|(transfer, _)| !is_open(transfer)) {
            return self.sent(&transfer, output, Vec::new());
        }
        let mut spending = self.start_spending().await?;
        let (transfer, output) = match earlier()? {
            Some(earlier) => earlier,
            None => {
                let own = self
                    .pay_together(&mut spending, std::slice::from_ref(&payment))
                    .await?;
                // If it yielded to another copy's payment with the same key, that one is the
                // answer.
                earlier()?.unwrap_or((own, 0))
            }
        };
        self.sent(&transfer, output, spending.faults)
    }

    pub(super) fn key_hash(&self, key: Option<&str>) -> Option<Bytes<32>> {
        key.map(|key| self.viewing().hash_idempotency_key(key))
    }

    /// Pays, merging coins first if it must. An error means that nothing was paid, unless it says
    /// otherwise. Look at the status: `pending` will finish, and must not be paid again.
    pub async fn pay(&self, payment: Payment) -> Result<Sent> {
        let (payee, amount) = payment
            .check(self.network())
            .map_err(|error| error.so(NOTHING_PAID))?;
        let key = self.key_hash(payment.key.as_deref());
        self.pay_planned(PlannedPayment {
            to: Destination::Wallet(payee),
            amount,
            memo: payment.memo,
            with_reply_address: payment.reply_address,
            key,
        })
        .await
    }

    /// Gives money back to the issuer, who pays it out to `destination`: up to 128 bytes that only
    /// the issuer can read. The amount is public.
    pub async fn redeem(
        &self,
        amount: Amount,
        destination: &str,
        key: Option<&str>,
    ) -> Result<Sent> {
        check_text("destination", destination, MAX_MEMO_BYTES)?;
        check_key("destination", destination)?;
        key.iter()
            .try_for_each(|key| check_key("idempotency key", key))?;
        let (to, amount) = (
            Destination::Issuer(self.network().file().issuer().note_key),
            self.network().positive_units(amount)?,
        );
        self.pay_planned(PlannedPayment {
            to,
            amount,
            memo: destination.into(),
            with_reply_address: false,
            key: self.key_hash(key),
        })
        .await
    }

    /// Pays what came in transfer `id`, or a part of it, back to its reply address. A transfer is
    /// refunded at most once, so a repeat is safe.
    pub async fn refund(&self, id: Id, amount: Option<Amount>) -> Result<Sent> {
        let receipts = || {
            self.vault().read(|store| {
                (0..Shape::Wide.recipients() as u8)
                    .map(|output| store.get::<Receipt>(&(id, output)))
                    .collect::<Result<Vec<_>>>()
            })
        };
        if receipts()?.iter().all(Option::is_none) {
            self.sync().await?;
        }
        let notes: Vec<_> = receipts()?
            .into_iter()
            .flatten()
            .map(|receipt| receipt.note)
            .collect();
        if notes.is_empty() {
            return Err(ErrorKind::NotFound
                .because("this wallet received nothing in a transfer with that id"));
        }
        let payer = notes
            .iter()
            .find_map(|note| note.reply_to)
            .ok_or_else(|| invalid("the payer gave no reply address"))?;
        let received = self.network().amount(
            notes
                .iter()
                .map(|note| u128::from(note.value))
                .sum::<u128>(),
        );
        if amount.is_some_and(|amount| amount > received) {
            return Err(invalid(format!(
                "a refund can be at most the {received} that was received"
            )));
        }
        let refund = Payment::to(self.network().address_of(payer), amount.unwrap_or(received));
        self.pay(
            refund
                .memo(format!("refund of {id}"))
                .key(format!("\0refund {id}")),
        )
        .await
    }

    /// Merges all available coins into one, and returns how many transfers that took. It uses up no
    /// limit.
    pub async fn consolidate(&self) -> Result<usize> {
        let (mut spending, mut merges) = (self.start_spending().await?, 0);
        loop {
            self.freshen(&mut spending).await?;
            spending.unsynced.clone().map_or(Ok(()), Err)?;
            let holdings = self.spendable(&spending)?;
            let unrecoverable = holdings.coins.iter().position(|coin| !coin.recoverable);
            let sweep = || {
                Some(Step {
                    shape: Shape::Standard,
                    coins: vec![unrecoverable?],
                    pays: false,
                })
            };
            let Some(step) = next_merge(&holdings.values()).or_else(sweep) else {
                return Ok(merges);
            };
            expect_confirmed(
                &self
                    .make_transfer(&mut spending, &holdings, &step, &[], None)
                    .await?,
                "a merge of coins",
            )?;
            merges += 1;
        }
    }

    /// Opens the account that the regulator's attestation allows. A repeat is safe.
    pub async fn register(&self, attestation: &str) -> Result<TransferReport> {
        let file = self.network().file();
        self.network().expect_regulated()?;
        let attestation = Attestation::from_text(attestation, file.id())?;
        attestation.verify(file.id(), file.regulator_keys())?;
        let draft = Draft::registration(&attestation, self.viewing(), file.id())?;
        let mut spending = self.start_spending().await?;
        let transfer = match self
            .vault()
            .read(|store| store.get::<Transfer>(&draft.id))?
        {
            Some(earlier) if earlier.status() != Status::Dropped => earlier,
            _ => {
                self.launch(
                    &mut spending,
                    Intent::Register(Box::new(attestation)),
                    &draft,
                )
                .await?
            }
        };
        if transfer.status() == Status::Dropped {
            expect_confirmed(&transfer, "the registration")?;
        }
        self.report(&transfer)
    }

    /// Lets a held transfer go on: with the owner's consent alone if it was found by a restore, or
    /// with the regulator's `waiver` if it breaks the policy.
    pub async fn resume(&self, id: Id, waiver: Option<&str>) -> Result<TransferReport> {
        let file = self.network().file();
        let waiver = waiver
            .map(|text| Waiver::from_text(text, file.id()))
            .transpose()?;
        if let Some(Waiver(header)) = &waiver {
            header.verify(file, file.regulator_keys())?;
            ProtocolError::unless(
                header.terms.waiver_for == Some(id),
                Waiver::KIND,
                "it is for another transfer",
            )?;
        }
        let mut spending = self.start_spending().await?;
        let mut transfer = self.vault().read(|store| records::transfer(store, &id))?;
        if is_open(&transfer) {
            self.release(&mut transfer, waiver).await?;
            if spending.unsynced.is_none() {
                self.advance(&spending.turn, &mut transfer, &mut spending.policy)
                    .await?;
            }
        }
        self.report(&transfer)
    }
}
