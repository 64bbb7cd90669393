//! What a checkout page shows of an invoice.

use askama::Template;
use paxpay_common::{end_time, unix_time};
use paxpay_sdk::{Amount, Invoice, InvoiceState, Result};

use crate::shop::Shop;

/// What the customer is told, and asked to do.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Stage {
    Open,
    /// A part has been paid, and the page asks for the rest.
    Rest,
    /// The time is up, and the wallet has yet to see whether a payment came.
    Checking,
    Paid,
    Expired,
    /// The time is up, and only a part has been paid.
    Short,
    Cancelled,
}

#[derive(Template)]
#[template(path = "checkout.html")]
pub(super) struct Page {
    token: String,
    shop: String,
    asset: String,
    invoice: Invoice,
    stage: Stage,
    is_stale: bool,
    pub(super) seconds_left: Option<u64>,
    redirect: Option<String>,
}

#[derive(Template)]
#[template(path = "missing.html")]
pub(super) struct Missing;

impl Page {
    /// This call blocks.
    pub(super) fn of(shop: &Shop, invoice: &str, token: &str) -> Result<Self> {
        let (is_stale, invoice) = (shop.is_stale(), shop.wallet().invoice(invoice)?);
        let expires = invoice.expires.as_deref().and_then(end_time);
        let seconds_left = expires.map(|expires| expires.saturating_sub(unix_time()));
        let stage = match (invoice.state, seconds_left == Some(0)) {
            _ if invoice.is_covered() => Stage::Paid,
            (InvoiceState::Cancelled, _) => Stage::Cancelled,
            (InvoiceState::Expired, _) => Stage::Expired,
            (InvoiceState::Underpaid, is_over) if (is_over || invoice.late) && !is_stale => {
                Stage::Short
            }
            (InvoiceState::Underpaid, false) if !invoice.late => Stage::Rest,
            (InvoiceState::Unpaid, false) => Stage::Open,
            _ => Stage::Checking,
        };
        Ok(Self {
            token: token.into(),
            shop: shop.name.clone().unwrap_or_else(|| "the shop".into()),
            asset: shop.wallet().network().asset().into(),
            redirect: shop.redirect_of(&invoice.id)?,
            invoice,
            stage,
            is_stale,
            seconds_left,
        })
    }

    /// The request that the page asks the customer to pay, if any.
    pub(super) fn request(&self) -> Option<&str> {
        let uri = self.invoice.due_uri.as_ref().unwrap_or(&self.invoice.uri);
        matches!(self.stage, Stage::Open | Stage::Rest).then_some(uri)
    }

    /// Changes whenever the page must be drawn again.
    pub(super) fn version(&self) -> String {
        format!(
            "{}-{}-{}",
            self.stage,
            self.invoice.received,
            u8::from(self.is_stale)
        )
    }

    fn can_change(&self) -> bool {
        matches!(self.stage, Stage::Open | Stage::Rest | Stage::Checking)
    }

    fn amount(&self) -> Amount {
        if self.stage == Stage::Rest {
            self.invoice.due
        } else {
            self.invoice.amount
        }
    }

    fn headline(&self) -> &'static str {
        match self.stage {
            Stage::Open => "Waiting for your payment",
            Stage::Rest => "Please pay the rest",
            Stage::Checking => "Time is up. Checking for your payment",
            Stage::Paid => "Paid. Thank you",
            Stage::Expired => "This invoice has expired",
            Stage::Short => "This invoice was only partly paid",
            Stage::Cancelled => "This invoice was cancelled",
        }
    }

    /// The time left, to the minute, for a browser that runs no script.
    fn rough_time_left(&self) -> String {
        match self.seconds_left.unwrap_or(0) / 60 {
            0 => "under a minute".into(),
            minutes @ ..120 => format!("{minutes} min"),
            minutes @ ..2880 => format!("{} hours", minutes / 60),
            minutes => format!("{} days", minutes / 1440),
        }
    }
}
