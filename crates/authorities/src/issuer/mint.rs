//! Creating money.

use paxpay_client::{
    Amount, Answers, Error, ErrorKind, Found, Posting, Result, Round, invalid, refusals,
};
use paxpay_common::{
    KeyedRow, Payment, Payout, PayoutRow, Run, Sent, Status, check_key, discreet_debug,
    expect_open, expect_unedited, key_rows,
};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::{
    Address, Bytes, Draft, FirstRelation, IssuerKey, Payee, Purpose, Refusal, Request, Signer,
    Submission, Voucher,
};
use paxpay_vault::Transaction;

use super::Issuer;
use super::keys::{Minted, MintedRow, Order, needs_unnoted_mints};
use super::records::{Movement, Ordered};
use crate::authority::Authority;
use crate::policy_copy;

const NOTHING_MINTED: &str = "Nothing was minted";

/// The name of one mint, such as the bank's reference for a deposit. A `&str` or a `&String`
/// converts into this.
#[derive(Clone)]
pub struct Reference {
    text: String,
    may_repeat: bool,
}
discreet_debug!(Reference, may_repeat);

impl<T: AsRef<str> + ?Sized> From<&T> for Reference {
    fn from(text: &T) -> Self {
        Self {
            text: text.as_ref().into(),
            may_repeat: false,
        }
    }
}

impl Reference {
    /// Whether to mint even though a sheet or another mint has used this reference. By default that
    /// is refused, since it is more often one deposit seen twice.
    #[must_use]
    pub fn may_repeat(self, may_repeat: bool) -> Self {
        Self { may_repeat, ..self }
    }
}

/// How a sheet is minted. A [`Run`], or its name as an `Option<&str>`, converts into this.
#[derive(Clone, Debug, Default)]
pub struct MintRun {
    run: Run,
    repeats_keys: bool,
    is_dry: bool,
}

impl<T: Into<Run>> From<T> for MintRun {
    fn from(run: T) -> Self {
        Self {
            run: run.into(),
            ..Self::default()
        }
    }
}

impl MintRun {
    /// Whether to mint under a key that another run, or a single mint, has used already. By default
    /// that is refused, since it is more often one deposit seen twice. A run still mints each
    /// of its keys only once.
    #[must_use]
    pub fn repeat_keys(mut self, repeats_keys: bool) -> Self {
        self.repeats_keys = repeats_keys;
        self
    }

    /// Whether only to check the sheet, and mint nothing.
    #[must_use]
    pub fn dry_run(self, is_dry: bool) -> Self {
        Self { is_dry, ..self }
    }
}

/// A row of a sheet that is still to be minted.
struct DueRow {
    index: usize,
    draft: Draft,
    order: Order,
}

/// What came of sending a mint.
pub(super) struct Submitted {
    pub(super) round: Round,
    /// Whether the mint is final, and either every validator has signed it or a quorum has logged
    /// its certificate.
    is_posted: bool,
}

impl Issuer {
    fn signer(&self) -> Result<Signer> {
        let current = self.key.0.as_of(&self.network.file().issuer().signing_key);
        Ok(IssuerKey(current.ok_or_else(|| {
            invalid("that is not this network's current issuer key; nothing was minted")
        })?)
        .signer())
    }

    /// Brings the register's copy of the regulator's list up to date, and reads the logs if the
    /// register never has. The list is downloaded only if it has changed.
    pub(super) async fn update_list(&self) -> Result<()> {
        let committee = self.network.committee();
        self.begin_books().await?;
        let known = self
            .read(|issuer, store| policy_copy::header(store, &issuer.network))
            .await?;
        let found = committee
            .latest_list(&committee.survey_policy().await?, known)
            .await?;
        self.keep_network().await?;
        if let Found::Downloaded(policy) = found {
            self.write(move |issuer, store| {
                let entries = policy.list.into_entries();
                policy_copy::save(store, &issuer.network, policy.header, &entries)
            })
            .await?;
        }
        Ok(())
    }

    pub(super) async fn prepare(&self) -> Result<()> {
        let updated = self.update_list().await;
        updated.map_err(|error| error.so("Nothing was minted; a retry is safe"))
    }

    /// Drafts a mint. A repeated mint is safe because it has the same id, and the id covers the
    /// relation. So a mint always names relation 1, whichever relation's keys prove it.
    pub(super) fn draft(&self, to: Payee, units: u64, reference: &str) -> Result<Draft> {
        Ok(Draft::mint(
            &FirstRelation,
            &self.key,
            to,
            units,
            reference,
            self.network.id(),
        )?)
    }

    pub(super) fn expect_payable(store: &Transaction, payee: Payee) -> Result<()> {
        let mut entries = policy_copy::entries_for(store, payee.owner)?.into_values();
        entries.try_for_each(|entry| expect_open(entry.into(), "the recipient"))
    }

    fn check(&self, order: &Order) -> Result<()> {
        self.register.read(|store| {
            Self::expect_payable(store, order.payee)?;
            self.expect_fresh_key(store, order)
        })
    }

    /// Creates `amount` of new money for the address `to`. The same three arguments never mint
    /// twice, so if the status is `pending`, call again.
    ///
    /// ```
    /// use paxpay_sdk::Status;
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let (issuer, alice) = (net.issuer(), net.wallet().await?);
    /// let mint = issuer.mint(alice.address(), "100.00".parse()?, "deposit-17").await?;
    /// assert_eq!(mint.status, Status::Confirmed);
    ///
    /// // The same deposit, seen again, creates nothing more.
    /// let again = issuer.mint(alice.address(), "100.00".parse()?, "deposit-17").await?;
    /// assert!(again.replay);
    /// alice.sync().await?;
    /// assert_eq!(alice.balance()?.available.to_string(), "100.00");
    /// # Ok(()) }
    /// ```
    pub async fn mint(
        &self,
        to: Address,
        amount: Amount,
        reference: impl Into<Reference>,
    ) -> Result<Sent> {
        let Reference {
            text: reference,
            may_repeat,
        } = reference.into();
        check_key("reference", &reference)?;
        let (payee, units) = Payment::to(to, amount).check(&self.network)?;
        let order = Order {
            payee,
            units,
            key: Some(reference.clone()),
            run: None,
            row: None,
            may_repeat,
        };
        self.prepare().await?;
        let checked = order.clone();
        let draft = self.offload(move |issuer| {
            issuer
                .check(&checked)
                .map_err(|error| error.so(NOTHING_MINTED))?;
            issuer.draft(checked.payee, checked.units, &reference)
        });
        self.send(&draft.await?, order).await
    }

    /// Mints each row, after checking them all. A row's key is its reference. Rows without a key,
    /// and the [`Run`] in `options`, work as in `Wallet::pay_many`. Memos are not sent.
    ///
    /// If some row's key was minted outside this run, nothing is minted, unless
    /// [`MintRun::repeat_keys`] allows it.
    ///
    /// ```
    /// use paxpay_sdk::{Payment, Run};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let (issuer, alice, bob) = (net.issuer(), net.wallet().await?, net.wallet().await?);
    /// let deposits = [
    ///     Payment::to(alice.address(), "100.00".parse()?).key("deposit-17"),
    ///     Payment::to(bob.address(), "25.00".parse()?).key("deposit-18"),
    /// ];
    /// let payout = issuer.mint_many(&deposits, Run::named("monday")).await?;
    /// assert_eq!(payout.stopped, None);
    /// assert_eq!(payout.due.to_string(), "125.00");
    ///
    /// // Starting the run again mints only what is missing.
    /// let again = issuer.mint_many(&deposits, Run::named("monday")).await?;
    /// assert!(again.due.is_zero());
    /// bob.sync().await?;
    /// assert_eq!(bob.balance()?.available.to_string(), "25.00");
    /// # Ok(()) }
    /// ```
    pub async fn mint_many(
        &self,
        payments: &[Payment],
        options: impl Into<MintRun>,
    ) -> Result<Payout> {
        let options = options.into();
        let (name, is_dry) = (options.run.clone().into_name(), options.is_dry);
        let run = name.as_deref();
        let keyed = key_rows(payments, run, &self.network)?;
        self.prepare().await?;
        if !options.run.allows_edits() && needs_unnoted_mints(payments, run) {
            // Only the logs show a mint whose row this register has not noted.
            self.update_books().await?;
        }
        let owned = payments.to_vec();
        let (mut payout, due) = self
            .offload(move |issuer| issuer.plan_sheet(&owned, &keyed, options))
            .await?;
        if is_dry {
            return Ok(payout);
        }
        for DueRow {
            index,
            draft,
            order,
        } in due
        {
            payout.stopped = match self.send(&draft, order).await {
                Ok(sent) => {
                    payout.rows[index].id = Some(sent.id);
                    payout.rows[index].status = Some(sent.status);
                    sent.reason
                }
                Err(error) => Some(error.at(payments[index].place(index)).to_string()),
            };
            if payout.stopped.is_some() {
                break;
            }
        }
        Ok(payout)
    }

    /// Checks every row, and picks out those that no earlier run has minted.
    fn plan_sheet(
        &self,
        payments: &[Payment],
        keyed: &[KeyedRow],
        options: MintRun,
    ) -> Result<(Payout, Vec<DueRow>)> {
        let (allows_edits, run) = (options.run.allows_edits(), options.run.into_name());
        let currency = self.network.currency();
        let (mut rows, mut due, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (payment, keyed)) in payments.iter().zip(keyed).enumerate() {
            let order = Order {
                payee: keyed.payee,
                units: keyed.units,
                key: payment.key.clone(),
                run: run.clone(),
                may_repeat: options.repeats_keys,
                row: Some(MintedRow {
                    reference: keyed.key.clone(),
                    run: run.clone(),
                    payee: keyed.payee,
                    units: keyed.units,
                    memo: payment.memo.clone(),
                }),
            };
            let draft = self.draft(order.payee, order.units, &keyed.key)?;
            let mut row = PayoutRow::unpaid(index, payment, currency.amount(order.units));
            if self
                .register
                .read(|store| store.get::<Minted>(&draft.id))?
                .is_some()
            {
                // A register of format 1 holds the mint without its key, so the key is noted now.
                self.register
                    .write(|store| self.note_order(store, draft.id, &order))?;
                (row.id, row.status, row.earlier) = (Some(draft.id), Some(Status::Confirmed), true);
            } else {
                if let Err(problem) = self.check(&order) {
                    problems.push(problem.at(payment.place(index)));
                }
                due.push(DueRow {
                    index,
                    draft,
                    order,
                });
            }
            rows.push(row);
        }
        Error::all(problems).map_err(|error| error.so(NOTHING_MINTED))?;
        if !allows_edits && !due.is_empty() {
            let ids = due.iter().map(|row| row.draft.id).collect();
            let left = self.left_rows(run.as_deref(), payments, keyed, &ids)?;
            expect_unedited(left, payments, &rows, run.as_deref(), &self.network)
                .map_err(|error| error.so(NOTHING_MINTED))?;
        }
        let total: u128 = keyed.iter().map(|row| u128::from(row.units)).sum();
        let due_total: u128 = due.iter().map(|row| u128::from(row.order.units)).sum();
        let payout = Payout {
            total: currency.amount(total),
            due: currency.amount(due_total),
            proofs: due.len(),
            rows,
            stopped: None,
        };
        Ok((payout, due))
    }

    pub(super) async fn signed_request(&self, draft: &Draft) -> Result<Request> {
        let mut request = draft.request(self.network.prove(draft.witness(None)).await?, None);
        request.issuer_signature = Some(self.signer()?.sign(
            Purpose::Mint,
            self.network.id(),
            &draft.id,
        ));
        Ok(request)
    }

    pub(super) async fn submit(&self, draft: &Draft, request: Request) -> Result<Submitted> {
        let (committee, mut submission) = (
            self.network.committee(),
            Submission {
                request,
                certificate: None,
            },
        );
        let round = committee
            .submit(draft, &submission, Answers::default(), None)
            .await?;
        submission.certificate = round
            .signatures
            .as_ref()
            .map(|signatures| signatures.certificate.clone());
        let is_everywhere = round.answers.count_in(round.era) == round.era.size();
        let is_posted = submission.certificate.is_some()
            && (is_everywhere || committee.post_certificate(&submission).await == Posting::Logged);
        Ok(Submitted { round, is_posted })
    }

    /// Turns the validators' answers to a mint into the caller's result. `advice` is the reason to
    /// give if the mint is still pending.
    pub(super) fn report(
        &self,
        draft: &Draft,
        payee: Payee,
        round: Round,
        advice: &str,
    ) -> Result<Sent> {
        let network = &self.network;
        let pending = Sent {
            id: draft.id,
            status: Status::Pending,
            reason: Some(advice.into()),
            to: Some(network.address_of(payee)),
            amount: network.currency().amount(draft.notes[0].value),
            memo: draft.notes[0].memo.clone(),
            token: None,
            faults: network.committee().faults(&round.outcomes),
            replay: false,
        };
        let Some(signatures) = round.signatures else {
            return self.expect_not_refused(&round).map(|()| pending);
        };
        let signature = Bytes(signatures.outputs[0].to_bytes());
        let voucher = Voucher::new(draft, 0, payee, signature, signatures.certificate)?;
        let token = voucher.to_token(network.id())?.to_text(network.id());
        Ok(Sent {
            status: Status::Confirmed,
            reason: None,
            token: Some(token),
            ..pending
        })
    }

    async fn send(&self, draft: &Draft, order: Order) -> Result<Sent> {
        let (id, payee, request) = (draft.id, order.payee, self.signed_request(draft).await?);
        let was_ordered = move |_: &Self, store: &Transaction| {
            Ok(store.get::<Ordered>(&id)?.is_some() || store.get::<Movement>(&id)?.is_some())
        };
        let replay = self.read(was_ordered).await?;
        self.claim_key(id, order)
            .await
            .map_err(|error| error.so(NOTHING_MINTED))?;
        let Submitted { round, is_posted } = self.submit(draft, request).await?;
        if is_posted {
            self.write(move |_, store| store.put(&Minted(id))).await?;
        }
        let advice = "no quorum has answered; mint again with the same reference";
        Ok(Sent {
            replay,
            ..self.report(draft, payee, round, advice)?
        })
    }

    /// A mint has failed for good only if more than twice as many validators refuse it as may be
    /// faulty. With fewer refusals, a faulty validator could still complete a quorum.
    fn expect_not_refused(&self, round: &Round) -> Result<()> {
        let error = match refusals(&round.outcomes).nth(2 * round.era.tolerance()) {
            None => return Ok(()),
            Some(Refusal::Locked { .. }) => ErrorKind::KeyConflict
                .because("that reference was used for another address or amount"),
            Some(other) => {
                ErrorKind::Refused.because(format!("the validators refused the mint: {other}"))
            }
        };
        Err(error.so(NOTHING_MINTED))
    }
}
