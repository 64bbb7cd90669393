//! The calls that read the books: events, the statement and the balance.

use std::sync::Arc;

use axum::extract::State;
use paxpay_sdk::Result;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::access::Reader;
use super::reply::{Dated, PAGE, Reply, days, reply};
use crate::failure::{ErrorBody, Parameters};
use crate::shop::Shop;
use crate::views::Event;

const MAX_STATEMENT_LINES: usize = 20_000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Position {
    /// The cursor of the last event that you have dealt with. The default starts at the first event.
    after: Option<u64>,
    /// From 1 to 1000. The default is 100.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct EventPage {
    /// The events, oldest first.
    events: Vec<Event>,
    /// The `after` of the next call.
    cursor: u64,
}

/// List events
///
/// These are the events that webhooks carry, in their order.
#[utoipa::path(get, path = "/v1/events", params(Position), responses((status = OK, description = "A page", body = Dated<EventPage>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn list_events(
    State(shop): State<Arc<Shop>>,
    _: Reader,
    Parameters(position): Parameters<Position>,
) -> Reply<EventPage> {
    reply(&shop, move |shop| {
        let after = position.after.unwrap_or(0);
        let events = shop
            .wallet()
            .activity_page(after, position.limit.unwrap_or(PAGE))?;
        Ok(EventPage {
            cursor: events.last().map_or(after, |event| event.cursor),
            events: events
                .into_iter()
                .map(|event| Event::of(event, shop))
                .collect::<Result<_>>()?,
        })
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Period {
    /// The first day, in UTC, as in 2031-04-01.
    from: Option<String>,
    /// The last day, which is included.
    to: Option<String>,
}

/// The final payments of some days.
#[derive(Serialize, ToSchema)]
pub(super) struct Statement {
    opening: String,
    received: String,
    sent: String,
    closing: String,
    entries: Vec<StatementLine>,
}

#[derive(Serialize, ToSchema)]
struct StatementLine {
    #[schema(format = DateTime)]
    time: String,
    /// `received`, `paid` or `redeemed`.
    r#type: String,
    amount: String,
    /// The balance after this line.
    balance: String,
    /// The payee, or the payer's reply address.
    address: Option<String>,
    memo: String,
    id: String,
    output: u8,
    invoice: Option<String>,
}

impl From<paxpay_sdk::StatementLine> for StatementLine {
    fn from(paxpay_sdk::StatementLine { entry, balance, .. }: paxpay_sdk::StatementLine) -> Self {
        Self {
            time: entry.time,
            r#type: entry.direction.to_string(),
            amount: entry.amount.to_string(),
            balance: balance.to_string(),
            address: entry.address.map(|address| address.to_string()),
            memo: entry.memo,
            id: entry.id.to_string(),
            output: entry.output,
            invoice: entry.invoice,
        }
    }
}

/// Show a statement
///
/// It has at most 20,000 lines.
#[utoipa::path(get, path = "/v1/statement", params(Period), responses((status = OK, description = "The statement", body = Dated<Statement>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn show_statement(
    State(shop): State<Arc<Shop>>,
    _: Reader,
    Parameters(period): Parameters<Period>,
) -> Reply<Statement> {
    reply(&shop, move |shop| {
        let statement = shop
            .wallet()
            .statement_within(days(period.from, period.to)?, MAX_STATEMENT_LINES)?;
        Ok(Statement {
            opening: statement.opening.to_string(),
            received: statement.received.to_string(),
            sent: statement.sent.to_string(),
            closing: statement.closing.to_string(),
            entries: statement
                .entries
                .into_iter()
                .map(StatementLine::from)
                .collect(),
        })
    })
    .await
}

#[derive(Serialize, ToSchema)]
pub(super) struct Balance {
    asset: String,
    /// What can be spent now.
    available: String,
    /// Payments that are not final yet, and the change of transfers under way.
    pending: String,
    /// What transfers under way are paying to others.
    outgoing: String,
    /// Whether this wallet has only a viewing key.
    watch_only: bool,
}

/// Show the balance
#[utoipa::path(get, path = "/v1/balance", responses((status = OK, description = "The balance", body = Dated<Balance>), (status = "default", description = "An error", body = ErrorBody)))]
pub(super) async fn show_balance(State(shop): State<Arc<Shop>>, _: Reader) -> Reply<Balance> {
    reply(&shop, |shop| {
        let (wallet, balance) = (shop.wallet(), shop.wallet().balance()?);
        Ok(Balance {
            asset: wallet.network().asset().into(),
            available: balance.available.to_string(),
            pending: balance.pending.to_string(),
            outgoing: balance.outgoing.to_string(),
            watch_only: wallet.is_watch_only(),
        })
    })
    .await
}
