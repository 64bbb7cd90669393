//! Parses what people type and paste: a value with quotes, line breaks or a sentence around it.
//!
//! The command line and the Python package read their arguments through this module. Text that has
//! two readings is refused.

mod addresses;
mod armored;
mod cleaning;
mod number;
mod units;
mod uris;

pub(crate) use addresses::the_one_in;
pub use addresses::{Mention, is_wrapping, mentions};
pub use armored::{armored, holds};
pub(crate) use cleaning::MAX_TEXT_BYTES;
pub use cleaning::{trim, words_of};
pub use number::{Point, read_amount};
pub use units::{is_currency_code, is_foreign_unit, names_asset};
pub(crate) use uris::find_uri;

use paxpay_client::{Amount, Network, Result, require};
use paxpay_protocol::Address;

use crate::payment::check_text;
use crate::uri::PaymentRequest;

/// The one address in `text`.
pub fn address(text: &str) -> Result<Address> {
    check_text("address", text, MAX_TEXT_BYTES)?;
    let has_terms = find_uri(text)?.is_some_and(|uri| !uri.query.is_empty());
    require(
        !has_terms,
        "that is a payment request, whose terms would be lost here; give only its address",
    )?;
    the_one_in(text)
}

/// An amount in any usual spelling, such as `12,50` or `1,250.00 EUR`. One with two readings, such
/// as `1.000`, is refused. If the asset has three decimals or more, a point is always a decimal one.
pub fn amount(text: &str, network: &Network) -> Result<Amount> {
    let point = if network.decimals() >= 3 {
        Point::Decimal
    } else {
        Point::Unknown
    };
    read_amount(text, network.asset(), point)
}

/// The one payment request or address in `text`, if its amount has only one reading.
pub fn request(text: &str, network: &Network) -> Result<PaymentRequest> {
    let request: PaymentRequest = text.parse()?;
    if let Some(asked) = request.amount {
        amount(&asked.to_string(), network)?;
    }
    Ok(request)
}

/// Whether `text` holds the start of a token, a key or the like, and not yet its end. A prompt
/// then waits for another line.
pub fn is_cut_short(text: &str, network: &Network) -> bool {
    armored::is_cut_short(text, network.id())
}
