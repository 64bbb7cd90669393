//! Creating money.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::armor::Armored;
use paxpay_protocol::authority::{IssuerKey, Purpose, Signer};
use paxpay_protocol::certificate::Submission;
use paxpay_protocol::draft::Draft;
use paxpay_protocol::voucher::Voucher;
use paxpay_protocol::{Bytes, Refusal};

use super::Issuer;
use super::keys::Order;
use crate::error::invalid;
use crate::listing::Listing;
use crate::network::{Answers, Found, refusals};
use crate::payment::{check_key, key_rows};
use crate::vault::record;
use crate::{
    Address, Amount, Error, ErrorKind, Id, Payment, Payout, PayoutRow, Result, Sent, Status,
    policy_copy,
};

const NOTHING_MINTED: &str = "Nothing was minted";

/// A mint that this register saw confirmed, so that a rerun need not prove it again.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Minted(Id);
record!(Minted, "minted", |this| -> Id { this.0 });

impl Issuer {
    fn signer(&self) -> Result<Signer> {
        let current = self.key.0.as_of(&self.network.file().issuer().signing_key);
        Ok(IssuerKey(current.ok_or_else(|| {
            invalid("that is not this network's current issuer key; nothing was minted")
        })?)
        .signer())
    }

    /// Brings the books and the register's copy of the list up to date. While the list stays as it
    /// is, that takes no download.
    async fn prepare(&self) -> Result<()> {
        let network = &self.network;
        let prepare = async {
            self.begin_books().await?;
            let known = self
                .register
                .read(|store| policy_copy::header(store, network))?;
            if let Found::Downloaded(policy) = network
                .latest_list(&network.survey_policy().await?, known)
                .await?
            {
                self.register
                    .write(|store| policy_copy::save(store, network, &policy))?;
            }
            Ok(())
        };
        prepare
            .await
            .map_err(|error: Error| error.so("Nothing was minted; a retry is safe"))
    }

    fn check(&self, order: &Order) -> Result<()> {
        self.register.read(|store| {
            for restriction in policy_copy::entries_for(store, order.payee.owner)?.into_values() {
                Listing::from(restriction).expect_open("the recipient")?;
            }
            self.expect_fresh_key(store, order)
        })
    }

    /// Creates money. The same three arguments never mint twice, so after `pending`, call again.
    pub async fn mint(&self, to: Address, amount: Amount, reference: &str) -> Result<Sent> {
        check_key("reference", reference)?;
        let (payee, units) = Payment::to(to, amount).check(&self.network)?;
        let order = Order {
            payee,
            units,
            key: Some(reference),
            run: None,
        };
        self.prepare().await?;
        self.check(&order)
            .map_err(|error| error.so(NOTHING_MINTED))?;
        self.send(
            &Draft::mint(&self.key, payee, units, reference, self.network.id())?,
            &order,
        )
        .await
    }

    /// Mints each row, after checking them all. A row's key is its reference; rows without one, and
    /// `run`, work as in [`Wallet::pay_many`](crate::Wallet::pay_many). Memos are not sent. A key
    /// that was minted outside this run stops them all, unless [`Issuer::repeat_keys`] allows
    /// it.
    pub async fn mint_many(
        &self,
        payments: &[Payment],
        run: Option<&str>,
        dry_run: bool,
    ) -> Result<Payout> {
        let keyed = key_rows(payments, run, &self.network)?;
        self.prepare().await?;
        let (mut rows, mut due, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (payment, row)) in payments.iter().zip(&keyed).enumerate() {
            let draft = Draft::mint(&self.key, row.payee, row.units, &row.key, self.network.id())?;
            let unpaid = PayoutRow::unpaid(index, payment, self.network.amount(row.units));
            let order = Order {
                payee: row.payee,
                units: row.units,
                key: payment.key.as_deref(),
                run,
            };
            if self
                .register
                .read(|store| store.get::<Minted>(&draft.id))?
                .is_some()
            {
                // The first release minted without noting the key.
                self.register.write(|store| order.note_key(store))?;
                rows.push(PayoutRow {
                    id: Some(draft.id),
                    status: Some(Status::Confirmed),
                    earlier: true,
                    ..unpaid
                });
            } else {
                problems.extend(
                    self.check(&order)
                        .err()
                        .map(|problem| problem.at(payment.place(index))),
                );
                rows.push(unpaid);
                due.push((index, draft, order));
            }
            tokio::task::yield_now().await;
        }
        Error::all(problems).map_err(|error| error.so(NOTHING_MINTED))?;
        let sum = |indices: &mut dyn Iterator<Item = usize>| {
            self.network.amount(
                indices
                    .map(|index| u128::from(keyed[index].units))
                    .sum::<u128>(),
            )
        };
        let (total, due_amount) = (
            sum(&mut (0..keyed.len())),
            sum(&mut due.iter().map(|(index, ..)| *index)),
        );
        let mut payout = Payout {
            total,
            due: due_amount,
            proofs: due.len(),
            rows,
            stopped: None,
        };
        for (index, draft, order) in due.iter().filter(|_| !dry_run) {
            payout.stopped = match self.send(draft, order).await {
                Ok(sent) => {
                    (payout.rows[*index].id, payout.rows[*index].status) =
                        (Some(sent.id), Some(sent.status));
                    sent.reason
                }
                Err(error) => Some(error.at(payments[*index].place(*index)).to_string()),
            };
            if payout.stopped.is_some() {
                break;
            }
        }
        Ok(payout)
    }

    async fn send(&self, draft: &Draft, order: &Order<'_>) -> Result<Sent> {
        let (network, payee) = (&self.network, order.payee);
        let mut request = draft.request(network.prove(draft.witness(None)).await?, None);
        request.issuer_signature =
            Some(self.signer()?.sign(Purpose::Mint, network.id(), &draft.id));
        self.claim_key(order)
            .map_err(|error| error.so(NOTHING_MINTED))?;
        let mut submission = Submission {
            request,
            certificate: None,
        };
        let round = network
            .submit(draft, &submission, Answers::default(), None)
            .await?;
        let mut sent = Sent {
            id: draft.id,
            status: Status::Pending,
            reason: Some("no quorum has answered; mint again with the same reference".into()),
            to: Some(network.address_of(payee)),
            amount: network.amount(draft.notes[0].value),
            memo: String::new(),
            token: None,
            faults: network.faults(&round.outcomes),
        };
        if let Some(signatures) = round.signatures {
            submission.certificate = Some(signatures.certificate.clone());
            if round.answers.len() == network.file().size()
                || network.post_certificate(&submission).await
            {
                self.register.write(|store| store.put(&Minted(draft.id)))?;
            }
            let voucher = Voucher::new(
                draft,
                0,
                payee,
                Bytes(signatures.outputs[0].to_bytes()),
                signatures.certificate,
            )?;
            (sent.status, sent.reason, sent.token) = (
                Status::Confirmed,
                None,
                Some(voucher.to_token(network.id())?.to_text(network.id())),
            );
        } else if let Some(refusal) = refusals(&round.outcomes).nth(2 * network.tolerance()) {
            // With fewer refusals, a faulty validator could still complete a quorum.
            return Err(match refusal {
                Refusal::Locked { .. } => ErrorKind::KeyConflict
                    .because("that reference was used for another address or amount"),
                other => {
                    ErrorKind::Refused.because(format!("the validators refused the mint: {other}"))
                }
            }
            .so(NOTHING_MINTED));
        }
        Ok(sent)
    }
}
