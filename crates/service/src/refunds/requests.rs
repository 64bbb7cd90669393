//! Requests for refunds. A request only says what is wanted. Whether it has been paid is read from the
//! wallet's books, so no machine has to report back, and none can lie about it.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_common::{InvoiceId, timestamp, unix_time};
use paxpay_protocol::{Bytes, digest};
use paxpay_sdk::{Amount, ErrorKind, Id, Refund, Result, Status};
use paxpay_vault::{Index, Shelf, Transaction, damaged, record};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::file::ServiceFile;

/// The most requests that may be unpaid at once.
pub(crate) const MAX_OPEN: usize = 1000;
const OPEN: u8 = 0;
const ENDED: u8 = 1;

pub(crate) type RequestId = Bytes<16>;

/// What a request takes from one of its invoice's payments.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
struct Share {
    payment: Id,
    output: u8,
    units: u64,
}

#[derive(Clone, BorshSerialize, BorshDeserialize)]
struct RefundRequest {
    id: RequestId,
    invoice: InvoiceId,
    /// The amount that the caller named, if any.
    asked: Option<u64>,
    shares: Vec<Share>,
    created: u64,
    is_cancelled: bool,
    /// Whether the request has been seen to be paid, which spares looking at it again.
    is_paid: bool,
}
record!(
    RefundRequest,
    "refund request",
    1,
    |this| -> RequestId { this.id },
    if this.is_cancelled || this.is_paid {
        ENDED
    } else {
        OPEN
    }
);

/// The refund of one share of a request. Every machine derives the same idempotency key, so it is paid once.
pub(crate) fn refund_of(request: RequestId, payment: Id, output: u8) -> Refund {
    Refund::of(payment)
        .output(output)
        .key(format!("request {request} output {output}"))
}

fn requests_for(invoice: InvoiceId) -> Shelf {
    Shelf::of("refund requests", &invoice)
}

/// Where a refund stands.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RefundState {
    /// Some of it waits for the machine with the spending key.
    Waiting,
    /// It has been sent, and is not final yet.
    Pending,
    Paid,
    Cancelled,
}

/// A request for a refund.
#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Refund)]
pub(crate) struct RefundView {
    #[schema(value_type = String)]
    pub(crate) id: RequestId,
    pub(crate) invoice: String,
    pub(crate) state: RefundState,
    amount: String,
    #[schema(format = DateTime)]
    created: String,
    /// What it takes from each of the invoice's payments.
    pub(crate) parts: Vec<RefundPart>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct RefundPart {
    /// The transfer that paid the invoice.
    #[schema(value_type = String)]
    pub(crate) payment: Id,
    pub(crate) output: u8,
    pub(crate) amount: String,
}

impl RefundRequest {
    fn refund(&self, share: &Share) -> Refund {
        refund_of(self.id, share.payment, share.output)
    }
}

impl ServiceFile {
    fn status_of(&self, request: &RefundRequest, share: &Share) -> Result<Option<Status>> {
        Ok(self.wallet.review_refund(&request.refund(share))?.status)
    }

    /// The shares of a request for which no refund has been made or begun.
    fn unpaid_shares(&self, request: &RefundRequest) -> Result<Vec<Share>> {
        let mut unpaid = Vec::new();
        for share in &request.shares {
            unpaid.extend(
                self.status_of(request, share)?
                    .is_none()
                    .then(|| share.clone()),
            );
        }
        Ok(unpaid)
    }

    fn stored_request(store: &Transaction, id: RequestId) -> Result<RefundRequest> {
        let unknown = || ErrorKind::NotFound.because("no refund has that id");
        store.get(&id)?.ok_or_else(unknown)
    }

    /// The refunds that are still to be made for a request as it stands now, each with its units.
    pub(crate) fn refunds_due(&self, id: RequestId) -> Result<Vec<(Refund, u64)>> {
        let request = self.vault.read(|store| Self::stored_request(store, id))?;
        let currency = self.wallet.network().currency();
        let due = |share: Share| {
            (
                request.refund(&share).amount(currency.amount(share.units)),
                share.units,
            )
        };
        let unpaid = self.unpaid_shares(&request)?.into_iter();
        Ok(unpaid.filter(|_| !request.is_cancelled).map(due).collect())
    }

    pub(crate) fn refund_view(&self, id: RequestId) -> Result<RefundView> {
        self.view(&self.vault.read(|store| Self::stored_request(store, id))?)
    }

    fn view(&self, request: &RefundRequest) -> Result<RefundView> {
        let (shares, currency) = (&request.shares, self.wallet.network().currency());
        let statuses = shares
            .iter()
            .map(|share| self.status_of(request, share))
            .collect::<Result<Vec<_>>>()?;
        let part = |share: &Share| RefundPart {
            payment: share.payment,
            output: share.output,
            amount: currency.amount(share.units).to_string(),
        };
        Ok(RefundView {
            id: request.id,
            invoice: request.invoice.to_string(),
            // The other machine may have paid a request that was cancelled meanwhile.
            state: match statuses.contains(&None) {
                true if request.is_cancelled => RefundState::Cancelled,
                true => RefundState::Waiting,
                false
                    if statuses
                        .iter()
                        .all(|status| *status == Some(Status::Confirmed)) =>
                {
                    RefundState::Paid
                }
                false => RefundState::Pending,
            },
            amount: currency
                .amount(
                    shares
                        .iter()
                        .map(|share| u128::from(share.units))
                        .sum::<u128>(),
                )
                .to_string(),
            created: timestamp(request.created),
            parts: shares.iter().map(part).collect(),
        })
    }

    fn requests_of(store: &Transaction, invoice: InvoiceId) -> Result<Vec<RefundRequest>> {
        let ids = Index(store).all::<RequestId>(requests_for(invoice))?;
        let mut requests: Vec<RefundRequest> = ids
            .iter()
            .map(|id| store.get(id)?.ok_or_else(damaged))
            .collect::<Result<_>>()?;
        requests.sort_by_key(|request| request.created);
        Ok(requests)
    }

    /// What neither a refund nor a waiting request has taken of each refundable payment of the invoice.
    fn free_shares(
        &self,
        store: &Transaction,
        id: RequestId,
        invoice: InvoiceId,
    ) -> Result<Vec<Share>> {
        // What waits is read before what is left. A refund that is paid in between then counts twice, and
        // never not at all.
        let mut waiting = Vec::new();
        for other in Self::requests_of(store, invoice)?
            .iter()
            .filter(|other| !other.is_cancelled)
        {
            waiting.extend(self.unpaid_shares(other)?);
        }
        let (payments, mut free) = (
            self.wallet.invoice(&invoice.to_string())?.payments,
            Vec::new(),
        );
        for payment in payments.iter().filter(|payment| payment.reply_to.is_some()) {
            let (payment, output) = (payment.id, payment.output);
            let review = self.wallet.review_refund(&refund_of(id, payment, output))?;
            let left = review
                .left
                .to_minor_units(self.wallet.network().decimals())?;
            let taken = waiting
                .iter()
                .filter(|share| (share.payment, share.output) == (payment, output));
            let units = taken.fold(left, |left, share| left.saturating_sub(share.units));
            // If this file comes from a backup, the request may have been paid before. It must then take
            // from the same payments again.
            let place = if review.status.is_some() {
                0
            } else {
                free.len()
            };
            if units > 0 {
                free.insert(
                    place,
                    Share {
                        payment,
                        output,
                        units,
                    },
                );
            }
        }
        Ok(free)
    }

    /// Takes `asked` from the free shares in their order, or all of them.
    fn take_shares(&self, mut free: Vec<Share>, asked: Option<u64>) -> Result<Vec<Share>> {
        let total: u128 = free.iter().map(|share| u128::from(share.units)).sum();
        let mut wanted = asked.map_or(total, u128::from);
        if total == 0 || wanted > total {
            return Err(ErrorKind::InvalidInput.because(format!(
                "{} of that invoice can be refunded. That is what its payers with a reply address have paid, \
                 less the refunds that are paid or waiting",
                self.wallet.network().currency().money(total)
            )));
        }
        for share in &mut free {
            share.units = share.units.min(wanted.try_into().unwrap_or(u64::MAX));
            wanted -= u128::from(share.units);
        }
        free.retain(|share| share.units > 0);
        Ok(free)
    }

    /// Stores a request for a refund, or finds the one that `key` has made for this invoice.
    pub(crate) fn request_refund(
        &self,
        invoice: InvoiceId,
        amount: Option<Amount>,
        key: &str,
    ) -> Result<RequestId> {
        let asked = amount
            .map(|amount| self.wallet.network().currency().positive_units(amount))
            .transpose()?;
        let hash = digest("refund request", &(invoice, key));
        let id = Bytes(std::array::from_fn(|place| hash.0[place]));
        self.vault
            .write(|store| match store.get::<RefundRequest>(&id)? {
                Some(earlier) if earlier.asked == asked => Ok(id),
                Some(_) => Err(ErrorKind::KeyConflict
                    .because("that Idempotency-Key has asked for another amount")),
                None => {
                    let is_full = || {
                        Ok::<_, paxpay_sdk::Error>(
                            store.all::<RefundRequest>(OPEN)?.len() >= MAX_OPEN,
                        )
                    };
                    if is_full()? && self.still_open(store)?.len() >= MAX_OPEN {
                        return Err(ErrorKind::OverLimit.because(format!(
                            "{MAX_OPEN} refunds are waiting; pay or cancel some first"
                        )));
                    }
                    let shares = self.take_shares(self.free_shares(store, id, invoice)?, asked)?;
                    let request = RefundRequest {
                        id,
                        invoice,
                        asked,
                        shares,
                        created: unix_time(),
                        is_cancelled: false,
                        is_paid: false,
                    };
                    Index(store).put(requests_for(invoice), &id.0, 0)?;
                    store.put(&request).map(|()| id)
                }
            })
    }

    /// The requests that are neither paid nor cancelled. This marks those that turn out to be paid.
    fn still_open(&self, store: &Transaction) -> Result<Vec<RefundView>> {
        let mut open = Vec::new();
        for request in store.all::<RefundRequest>(OPEN)? {
            match self.view(&request)? {
                view if view.state == RefundState::Paid => store.put(&RefundRequest {
                    is_paid: true,
                    ..request
                })?,
                view => open.push(view),
            }
        }
        Ok(open)
    }

    pub(crate) fn open_refunds(&self) -> Result<Vec<RefundView>> {
        self.vault.write(|store| self.still_open(store))
    }

    pub(crate) fn refunds_of(&self, invoice: InvoiceId) -> Result<Vec<RefundView>> {
        self.wallet.invoice(&invoice.to_string())?;
        let requests = self.vault.read(|store| Self::requests_of(store, invoice))?;
        requests.iter().map(|request| self.view(request)).collect()
    }

    /// Cancels what has not been sent of a request.
    pub(crate) fn cancel_refund(&self, id: RequestId) -> Result<RefundView> {
        self.vault.write(|store| {
            let mut request = Self::stored_request(store, id)?;
            match self.unpaid_shares(&request)? {
                unpaid if unpaid.is_empty() => {
                    return Err(ErrorKind::AlreadyExists
                        .because("that refund has been sent, and cannot be cancelled"));
                }
                unpaid if unpaid == request.shares => request.is_cancelled = true,
                unpaid => request.shares.retain(|share| !unpaid.contains(share)),
            }
            store.put(&request).and_then(|()| self.view(&request))
        })
    }
}
