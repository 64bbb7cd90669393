//! The shop's books. A payment's effect and its cursor are saved together, so that after a crash
//! no payment is missed or counted twice.

use std::path::Path;

use parking_lot::Mutex;
use paxpay_sdk::{Amount, Incoming};
use rusqlite::{Connection, OptionalExtension, Result, Row};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Order {
    id: String,
    pub(super) amount: String,
    uri: String,
    status: String,
    /// The transfer that paid it.
    pub(super) payment: Option<String>,
}

fn find(database: &Connection, id: &str) -> Result<Option<Order>> {
    let read = |row: &Row| {
        let (id, amount, uri, status, payment) = row.try_into()?;
        Ok(Order {
            id,
            amount,
            uri,
            status,
            payment,
        })
    };
    database
        .query_row(
            "SELECT id, amount, uri, status, payment FROM orders WHERE id = ?",
            [id],
            read,
        )
        .optional()
}

pub(super) struct Orders(Mutex<Connection>);

impl Orders {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let database = Connection::open(path)?;
        database.execute_batch(
            "CREATE TABLE IF NOT EXISTS orders (
                 id TEXT PRIMARY KEY, amount TEXT NOT NULL, uri TEXT NOT NULL, status TEXT NOT \
             NULL,
                 payment TEXT UNIQUE);
             CREATE TABLE IF NOT EXISTS progress AS SELECT 0 AS cursor;",
        )?;
        Ok(Self(Mutex::new(database)))
    }

    pub(super) fn cursor(&self) -> Result<u64> {
        self.0
            .lock()
            .query_row("SELECT cursor FROM progress", [], |row| {
                row.get(0).map(i64::cast_unsigned)
            })
    }

    pub(super) fn add(&self, id: &str, amount: Amount, uri: &str) -> Result<()> {
        let statement = "INSERT INTO orders VALUES (?, ?, ?, 'open', NULL)";
        self.0
            .lock()
            .execute(statement, [id, &amount.to_string(), uri])
            .map(drop)
    }

    pub(super) fn get(&self, id: &str) -> Result<Option<Order>> {
        find(&self.0.lock(), id)
    }

    /// Marks an open order paid if the memo names it and the amount is right. Any other payment
    /// stays in the wallet's history for the shopkeeper. A transfer has one refund, so it pays
    /// one order.
    pub(super) fn record(&self, payment: &Incoming) -> Result<()> {
        let mut database = self.0.lock();
        let both = database.transaction()?;
        if find(&both, &payment.memo)?
            .is_some_and(|order| order.amount.parse() == Ok(payment.amount))
        {
            let statement = "UPDATE OR IGNORE orders SET status = 'paid', payment = ? WHERE id = \
                             ? AND status = 'open'";
            both.execute(statement, [&payment.id.to_string(), &payment.memo])?;
        }
        both.execute(
            "UPDATE progress SET cursor = ?",
            [payment.cursor.cast_signed()],
        )?;
        both.commit()
    }

    pub(super) fn mark_refunded(&self, id: &str) -> Result<()> {
        self.0
            .lock()
            .execute("UPDATE orders SET status = 'refunded' WHERE id = ?", [id])
            .map(drop)
    }
}
