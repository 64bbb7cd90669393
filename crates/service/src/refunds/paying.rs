//! The side of the machine with the spending key: fetching the refunds that wait at a service, and checking
//! each against the wallet's own books.
//!
//! The service is not trusted. It chooses only which payment to refund and how much. The address comes from
//! this wallet's record of that payment, and the wallet never refunds more than came in.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use paxpay_common::discreet_debug;
use paxpay_sdk::{Address, Amount, Error, ErrorKind, Id, Refund, Result, Sent, Status, Wallet};
use serde::{Deserialize, Serialize};

use super::requests::{RefundPart, RefundView, refund_of};
use crate::failure::ErrorBody;
use crate::web::{base_url, client, is_onion, is_private, unreachable, web_url};

const MAX_ANSWER_BYTES: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_secs(120);

/// A refund that the wallet's own books allow, and that it has not made.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct DueRefund {
    /// The id of the request at the service.
    pub request: String,
    /// The invoice that the payment was for.
    pub invoice: String,
    /// The transfer that is refunded.
    pub payment: Id,
    /// How much is refunded.
    pub amount: Amount,
    /// The payer's reply address.
    pub to: Address,
    #[serde(skip)]
    refund: Refund,
}
discreet_debug!(DueRefund);

impl DueRefund {
    /// Pays the refund. However often that is done, it is paid once.
    pub async fn pay(&self, wallet: &Wallet) -> Result<Sent> {
        wallet.refund_with(self.refund.clone()).await
    }
}

#[derive(Deserialize)]
struct Listed {
    refunds: Vec<RefundView>,
}

async fn download(wallet: &Wallet, service: &str, api_key: &str) -> Result<Vec<RefundView>> {
    let url = web_url(
        "service's URL",
        &format!("{}/v1/refunds", base_url("service's URL", service)?),
    )?;
    let host = url
        .host_str()
        .unwrap_or_default()
        .replace("localhost", "127.0.0.1");
    let endpoint = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    let exposed = || {
        ErrorKind::InvalidInput
            .because("the service's URL must begin with https://, since the API key is sent there")
    };
    if !is_private(&url) && !is_onion(&url) {
        return Err(exposed());
    }
    let proxy = wallet.network().settings().proxy_to(&endpoint).await?;
    if !is_private(&url) && proxy.is_none() {
        return Err(exposed());
    }
    let client = client(proxy, TIMEOUT)?;
    let mut answer = client
        .get(url)
        .bearer_auth(api_key.trim())
        .send()
        .await
        .map_err(unreachable)?;
    let (status, mut body) = (answer.status(), Vec::new());
    while let Some(chunk) = answer.chunk().await.map_err(unreachable)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Err(ErrorKind::Refused.because("its answer has more than 4 MiB"));
        }
    }
    match (serde_json::from_slice(&body), serde_json::from_slice(&body)) {
        (Ok(Listed { refunds }), _) if status.is_success() => Ok(refunds),
        (_, Ok(ErrorBody { error })) => {
            Err(ErrorKind::Refused.because(format!("{status}: {:.200}", error.message)))
        }
        _ => Err(ErrorKind::Refused.because(format!(
            "it answered {status}, and not as a PaxPay service does"
        ))),
    }
}

/// The parts that have been accepted so far, so that together they stay within each payment.
#[derive(Default)]
struct Accepted {
    parts: HashSet<(String, Id, u8)>,
    units: HashMap<(Id, u8), u64>,
}

impl Accepted {
    /// Checks one part of a request. Returns `None` if it has been paid.
    fn check(
        &mut self,
        wallet: &Wallet,
        request: &RefundView,
        part: &RefundPart,
    ) -> Result<Option<DueRefund>> {
        let (network, refuse) = (wallet.network(), |cause: &str| {
            Err(ErrorKind::Refused.because(cause).so("It was not paid"))
        });
        let units = network.currency().positive_units(part.amount.parse()?)?;
        let amount = network.currency().amount(units);
        let refund = refund_of(request.id, part.payment, part.output).amount(amount);
        let review = wallet.review_refund(&refund)?;
        if let Some(status) = review.status.filter(|status| *status != Status::Confirmed) {
            return Err(ErrorKind::EarlierTransfer
                .because(format!("it has been sent, and is still {status}")));
        }
        if review.status.is_some()
            || !self
                .parts
                .insert((request.id.to_string(), part.payment, part.output))
        {
            return Ok(None);
        }
        if review.invoice.as_ref() != Some(&request.invoice) {
            return refuse("that payment was not for the invoice which the service names");
        }
        let taken = self.units.entry((part.payment, part.output)).or_default();
        if network
            .currency()
            .amount(u128::from(*taken) + u128::from(units))
            > review.left
        {
            return refuse("that is more than is left of the payment");
        }
        *taken += units;
        Ok(Some(DueRefund {
            request: request.id.to_string(),
            invoice: request.invoice.clone(),
            payment: part.payment,
            amount,
            to: review.to,
            refund,
        }))
    }
}

/// Fetches the refunds that wait at the service with this URL, syncs, and checks each against the wallet's
/// own books. Each item is a refund that is due, or the reason why one cannot be paid now. This pays nothing.
pub async fn fetch_refunds(
    wallet: &Wallet,
    service: &str,
    api_key: &str,
) -> Result<Vec<Result<DueRefund>>> {
    let requests = download(wallet, service, api_key)
        .await
        .map_err(|error| error.at("the service"))?;
    wallet.sync().await?;
    let wallet = wallet.clone();
    let check_all = move || {
        let (mut accepted, mut checked) = (Accepted::default(), Vec::new());
        for request in &requests {
            for part in &request.parts {
                let named = |error: Error| error.at(format!("refund {}", request.id));
                checked.extend(
                    accepted
                        .check(&wallet, request, part)
                        .map_err(named)
                        .transpose(),
                );
            }
        }
        checked
    };
    tokio::task::spawn_blocking(check_all)
        .await
        .map_err(|cause| ErrorKind::Internal.because(cause.to_string()))
}
