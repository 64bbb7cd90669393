//! Paying a payment back, in one part or in several.

use paxpay_client::{Amount, ErrorKind, Result, invalid, require};
use paxpay_common::{InvoiceMark, Payment, Sent, Status, check_key, discreet_debug};
use paxpay_protocol::{Address, Bytes, Id, Payee, PlannedPayment, encode};
use paxpay_vault::{Transaction, damaged};

use super::orders::Orders;
use super::pay::{Order, pay_once};
use crate::wallet::ledger::refunded::credits_from;
use crate::wallet::ledger::refunded::{Counting, Refunded, refunds};
use crate::wallet::state::Wallet;
use crate::wallet::state::changes::payment_with_key;

/// A refund to be made.
#[derive(Clone)]
pub struct Refund {
    of: Refunded,
    amount: Option<Amount>,
    key: Option<String>,
}
discreet_debug!(Refund);

impl Refund {
    /// A refund of all that is left of what the transfer `id` paid to this wallet.
    pub fn of(id: Id) -> Self {
        Self {
            of: Refunded { id, output: None },
            amount: None,
            key: None,
        }
    }

    /// Refunds only the payment with this [`output`](crate::Incoming::output), if the transfer made
    /// several.
    #[must_use]
    pub fn output(self, output: u8) -> Self {
        Self {
            of: Refunded {
                output: Some(output),
                ..self.of
            },
            ..self
        }
    }

    /// Refunds only this amount, and not all that is left.
    #[must_use]
    pub fn amount(mut self, amount: Amount) -> Self {
        self.amount = Some(amount);
        self
    }

    /// Sets an idempotency key, which tells this refund from other refunds of the same transfer.
    /// Each key refunds once. A refund without a key is also made only once.
    #[must_use]
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    fn key_hash(&self, wallet: &Wallet) -> Bytes<32> {
        let id = self.of.id;
        wallet
            .viewer()
            .hash_idempotency_key(&match (&self.key, self.of.output) {
                (Some(key), _) => format!("\0refund {id} key {key}"),
                (None, Some(output)) => format!("\0refund {id} output {output}"),
                (None, None) => format!("\0refund {id}"),
            })
    }
}

/// What a wallet's own books say of a refund, as of its last sync.
#[derive(Clone)]
#[non_exhaustive]
pub struct RefundReview {
    /// The reply address of the payment, to which the refund goes.
    pub to: Address,
    /// How much of the payment no other refund has taken.
    pub left: Amount,
    /// The id of the invoice that the payment's memo names.
    pub invoice: Option<String>,
    /// The status of this very refund, if it has been made or begun.
    pub status: Option<Status>,
}
discreet_debug!(RefundReview, status);

/// What can still be refunded, and to whom.
struct Refundable {
    payer: Payee,
    invoice: Option<InvoiceMark>,
    received: u128,
    left: u128,
}

/// Works out how much of a payment is left to refund. The refund whose key has the hash `own` is
/// not counted, so that repeating it gives the same result as the first time.
fn refundable(store: &Transaction, of: Refunded, own: Option<Bytes<32>>) -> Result<Refundable> {
    let credits = credits_from(store, of.id)?;
    let is_meant = |output: u8| of.output.is_none_or(|meant| meant == output);
    let meant = || credits.iter().filter(|credit| is_meant(credit.slot.1));
    if meant().next().is_none() {
        let what = if credits.is_empty() {
            "a transfer with that id"
        } else {
            "that output of the transfer"
        };
        return Err(ErrorKind::NotFound.because(format!("this wallet received nothing in {what}")));
    }
    let payer = meant().find_map(|credit| credit.note.reply_to);
    let payer = payer.ok_or_else(|| invalid("the payer gave no reply address"))?;
    let received: u128 = meant().map(|credit| u128::from(credit.note.value)).sum();

    // A payer could name another address in each output, and must not be refunded at each in full.
    let mut payers: Vec<_> = credits
        .iter()
        .filter_map(|credit| credit.note.reply_to)
        .collect();
    payers.sort_by_key(encode);
    payers.dedup();
    let (mut left, mut left_of_all) = (
        received,
        credits
            .iter()
            .map(|credit| u128::from(credit.note.value))
            .sum::<u128>(),
    );
    for payer in payers {
        for (output, refund) in refunds(store, of.id, payer, Counting::Begun)?
            .into_iter()
            .filter(|(_, refund)| refund.key != own)
        {
            left_of_all = left_of_all.saturating_sub(refund.amount.into());
            if output.is_some() && output == of.output {
                left = left.saturating_sub(refund.amount.into());
            }
        }
    }
    Ok(Refundable {
        payer,
        invoice: meant().find_map(|credit| InvoiceMark::of(&credit.note.memo)),
        received,
        left: left.min(left_of_all),
    })
}

/// Fails if the refund is larger than what is left to refund. This check also runs within the
/// wallet's turn, so that two concurrent refunds cannot each take what is left.
fn expect_left(wallet: &Wallet, refund: &PlannedPayment) -> Result<()> {
    let of = Refunded::in_memo(&refund.memo).ok_or_else(damaged)?;
    let Refundable { received, left, .. } = wallet
        .vault()
        .read(|store| refundable(store, of, refund.key))?;
    let [received_text, left_text] =
        [received, left].map(|units| wallet.network().currency().amount(units));
    let cause = if left == received {
        format!("a refund can be at most the {received_text} that was received")
    } else {
        format!("only {left_text} of the {received_text} that was received is left to refund")
    };
    require(u128::from(refund.amount) <= left, cause)
}

/// Checks a refund, and turns it into a payment to the reply address. This call blocks.
fn plan(wallet: &Wallet, refund: &Refund) -> Result<PlannedPayment> {
    refund
        .key
        .iter()
        .try_for_each(|key| check_key("idempotency key", key))?;
    let (network, hash) = (wallet.network(), refund.key_hash(wallet));
    let (Refundable { payer, left, .. }, earlier) = wallet.vault().read(|store| {
        Ok((
            refundable(store, refund.of, Some(hash))?,
            payment_with_key(store, &hash)?,
        ))
    })?;
    require(
        left > 0 || earlier.is_some(),
        "all of that payment has been refunded",
    )?;
    let amount = refund.amount.unwrap_or(network.currency().amount(left));
    let payment = Payment::to(network.address_of(payer), amount).memo(refund.of.memo());
    let planned = PlannedPayment {
        key: Some(hash),
        ..Orders(wallet).payment(payment)?
    };
    if earlier.is_none() {
        expect_left(wallet, &planned)?;
    }
    Ok(planned)
}

/// # Refunds
impl Wallet {
    /// Looks a refund up in the wallet's own books, offline, and pays nothing. It fails if the wallet has
    /// no such payment, or the payer gave no reply address. A watch-only wallet can do this too.
    pub fn review_refund(&self, refund: &Refund) -> Result<RefundReview> {
        let (network, hash) = (self.network(), refund.key_hash(self));
        self.vault().read(|store| {
            let found = refundable(store, refund.of, Some(hash))?;
            Ok(RefundReview {
                to: network.address_of(found.payer),
                left: network.currency().amount(found.left),
                invoice: found.invoice.map(|mark| mark.id.to_string()),
                status: payment_with_key(store, &hash)?.map(|(transfer, _)| transfer.status()),
            })
        })
    }

    /// Pays all or part of a received transfer back to the payer, who must have given a [reply
    /// address](Payment::reply_address).
    ///
    /// Repeating the call is safe, and a further refund of the same transfer needs a
    /// [key](Refund::key). The refunds together never exceed what came in, even after a restore.
    ///
    /// ```
    /// use paxpay_sdk::{Payment, Refund};
    ///
    /// # #[tokio::main] async fn main() -> paxpay_sdk::Result<()> {
    /// # let net = paxpay_testkit::Devnet::builder().simulated_proofs().start().await?;
    /// # let alice = net.funded_wallet("100.00".parse()?).await?;
    /// # let shop = net.wallet().await?;
    /// let purchase = Payment::to(shop.address(), "20.00".parse()?).reply_address(true);
    /// let id = alice.pay(purchase).await?.id;
    ///
    /// let refund = shop.refund_with(Refund::of(id).amount("5.00".parse()?)).await?;
    /// assert_eq!(refund.to, Some(alice.address()));
    /// assert_eq!(shop.balance()?.available.to_string(), "15.00");
    /// # Ok(()) }
    /// ```
    pub async fn refund_with(&self, refund: Refund) -> Result<Sent> {
        let (id, has_key) = (refund.of.id, refund.key.is_some());
        if self
            .read(move |store| credits_from(store, id))
            .await?
            .is_empty()
        {
            self.sync().await?;
        }
        let payment = self.offload(move |wallet| plan(wallet, &refund)).await?;
        let order = Order {
            condition: expect_left,
            ..Order::of(payment)
        };
        Box::pin(pay_once(self, order))
            .await
            .map_err(|error| match error.kind() {
                ErrorKind::KeyConflict if !has_key => {
                    error.so("A further refund needs a key of its own (--key)")
                }
                _ => error,
            })
    }
}
