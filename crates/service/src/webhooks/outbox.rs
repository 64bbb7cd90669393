//! The webhooks that have yet to be delivered, and when each is tried next.
//!
//! The wallet stores each event with the change that causes it. The outbox takes events in, and moves its
//! cursor past them, in one transaction. So a crash loses none, though one may then be sent twice.

use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_common::{timestamp, unix_time};
use paxpay_sdk::Result;
use paxpay_vault::{Index, Shelf, Transaction, damaged, record};
use rand::Rng;
use serde::Serialize;

use crate::file::ServiceFile;

const HOUR: u64 = 3600;
/// The seconds between attempts. They are the specification's, with more attempts in the first minutes,
/// while a customer may be waiting.
const PAUSES: [u64; 14] = [
    1,
    5,
    10,
    30,
    60,
    120,
    300,
    1800,
    2 * HOUR,
    5 * HOUR,
    10 * HOUR,
    14 * HOUR,
    20 * HOUR,
    24 * HOUR,
];
const WAITING: u8 = 0;
const GIVEN_UP: u8 = 1;
/// The most deliveries that are listed.
const MAX_LISTED: u32 = 1000;

/// The cursor of the last event that the outbox has taken in.
#[derive(BorshSerialize, BorshDeserialize)]
struct TakenUpTo(u64);
record!(TakenUpTo, "outbox cursor", 1, |_| -> () {});

/// One event on its way to one URL. It is deleted once it has arrived.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(crate) struct Delivery {
    url: String,
    pub(crate) event: String,
    cursor: u64,
    pub(crate) body: String,
    attempts: u32,
    /// When it is tried next, or `None` once it has been given up.
    due: Option<u64>,
    last_problem: Option<String>,
}
record!(
    Delivery,
    "delivery",
    1,
    |this| -> (String, u64) { (this.url.clone(), this.cursor) },
    this.due.map_or(GIVEN_UP, |_| WAITING)
);

/// Why an attempt failed.
pub(crate) struct Setback {
    pub(crate) problem: String,
    /// The receiver has asked for no attempt before this time has passed.
    pub(crate) retry_after: Option<Duration>,
    /// The receiver has said that it wants no more.
    pub(crate) is_final: bool,
}

/// The deliveries to a URL that are still tried. Each key is the time that it is due and its event's cursor,
/// and has the weight one, so that they can be counted.
fn queue_of(url: &str) -> Shelf {
    Shelf::of("deliveries", &url)
}

impl Delivery {
    fn place_in_queue(&self) -> Option<Vec<u8>> {
        self.due
            .map(|due| [due, self.cursor].map(u64::to_be_bytes).concat())
    }

    /// Takes whatever is stored for this URL and event out of its queue.
    fn dequeue(&self, store: &Transaction) -> Result<()> {
        let stored = store.get::<Self>(&(self.url.clone(), self.cursor))?;
        let place = stored.and_then(|stored| stored.place_in_queue());
        place
            .iter()
            .try_for_each(|place| Index(store).remove(queue_of(&self.url), place))
    }

    fn save(&self, store: &Transaction) -> Result<()> {
        self.dequeue(store)?;
        self.place_in_queue()
            .iter()
            .try_for_each(|place| Index(store).put(queue_of(&self.url), place, 1))?;
        store.put(self)
    }

    fn delete(&self, store: &Transaction) -> Result<()> {
        self.dequeue(store)?;
        store.delete::<Self>(&(self.url.clone(), self.cursor))
    }

    fn after(self, setback: Setback) -> Self {
        let pause = PAUSES
            .get(self.attempts as usize)
            .filter(|_| !setback.is_final);
        let asked = setback
            .retry_after
            .map_or(0, |pause| pause.as_secs().min(24 * HOUR));
        // The jitter keeps the deliveries that failed together from coming back together.
        let with_jitter = |pause: &u64| rand::thread_rng().gen_range(*pause..=pause + pause / 10);
        Self {
            attempts: self.attempts + 1,
            due: pause.map(|pause| unix_time() + with_jitter(pause).max(asked)),
            last_problem: Some(setback.problem),
            ..self
        }
    }
}

/// A webhook that has not arrived.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Undelivered {
    /// The event's id.
    pub event: String,
    /// The event's cursor.
    pub cursor: u64,
    /// Where it is sent.
    pub url: String,
    /// How often it has been tried.
    pub attempts: u32,
    /// When it is tried next, in RFC 3339. `None` means that only a replay sends it again.
    pub next_attempt: Option<String>,
    /// Why the last attempt failed.
    pub problem: Option<String>,
}

impl ServiceFile {
    /// The cursor after which events are still to be taken in. A wallet's first service with webhooks starts
    /// at the latest event, since the shop has dealt with earlier ones in some other way.
    pub(crate) fn outbox_cursor(&self) -> Result<u64> {
        if let Some(TakenUpTo(cursor)) = self.vault.read(|store| store.get(&()))? {
            return Ok(cursor);
        }
        let latest = self.wallet.latest_cursor()?;
        self.vault
            .write(|store| store.put_new(&TakenUpTo(latest)))
            .map(|_| latest)
    }

    /// Queues the events after the cursor `from` for each URL. Each comes as its id, its cursor and its body.
    /// If a replay has moved the cursor meanwhile, this does nothing.
    pub(crate) fn take_in(
        &self,
        from: u64,
        events: &[(String, u64, String)],
        urls: &[String],
    ) -> Result<()> {
        self.vault.write(|store| {
            if store
                .get(&())?
                .is_some_and(|TakenUpTo(cursor)| cursor != from)
            {
                return Ok(());
            }
            for (event, cursor, body) in events {
                for url in urls {
                    let (url, event, body) = (url.clone(), event.clone(), body.clone());
                    Delivery {
                        url,
                        event,
                        cursor: *cursor,
                        body,
                        attempts: 0,
                        due: Some(0),
                        last_problem: None,
                    }
                    .save(store)?;
                }
                store.put(&TakenUpTo(*cursor))?;
            }
            Ok(())
        })
    }

    /// Up to `limit` of the deliveries to `url` that are due.
    pub(crate) fn due(&self, url: &str, limit: usize) -> Result<Vec<Delivery>> {
        let end = (unix_time() + 1).to_be_bytes();
        self.vault.read(|store| {
            let stored = |(place, _): (Vec<u8>, _)| {
                let cursor = u64::from_be_bytes(*place.last_chunk().ok_or_else(damaged)?);
                store.get(&(url.to_owned(), cursor))?.ok_or_else(damaged)
            };
            Index(store)
                .range(queue_of(url), &[][..]..&end[..], limit)?
                .into_iter()
                .map(stored)
                .collect()
        })
    }

    /// Records how some attempts went.
    pub(crate) fn note_attempts(
        &self,
        attempts: Vec<(Delivery, Result<(), Setback>)>,
    ) -> Result<()> {
        self.vault.write(|store| {
            attempts
                .into_iter()
                .try_for_each(|(delivery, outcome)| match outcome {
                    Ok(()) => delivery.delete(store),
                    Err(setback) => delivery.after(setback).save(store),
                })
        })
    }

    /// Makes every delivery that is still tried due at once. What was meant for a URL that is not among `urls`
    /// goes to each of them, so that a receiver which has moved misses nothing.
    pub(crate) fn resume(&self, urls: &[String]) -> Result<()> {
        self.vault.write(|store| {
            for state in [WAITING, GIVEN_UP] {
                store.for_each(state, |mut delivery: Delivery| {
                    delivery.due = delivery.due.map(|_| 0);
                    if urls.contains(&delivery.url) {
                        return delivery.save(store);
                    }
                    delivery.delete(store)?;
                    let moved = |url: &String| Delivery {
                        url: url.clone(),
                        attempts: 0,
                        due: Some(0),
                        ..delivery.clone()
                    };
                    urls.iter().try_for_each(|url| moved(url).save(store))
                })?;
            }
            Ok(())
        })
    }

    pub(crate) fn count_waiting(&self, url: &str) -> Result<i128> {
        self.vault
            .read(|store| Index(store).sum(queue_of(url), paxpay_vault::END))
    }

    /// The oldest webhooks that have not arrived: up to 1,000 that were given up, and as many that are still tried.
    pub fn undelivered(&self) -> Result<Vec<Undelivered>> {
        let describe = |(_, delivery): (u64, Delivery)| Undelivered {
            event: delivery.event,
            cursor: delivery.cursor,
            url: delivery.url,
            attempts: delivery.attempts,
            next_attempt: delivery.due.map(|due| timestamp(due.max(unix_time()))),
            problem: delivery.last_problem,
        };
        let pages = self.vault.read(|store| {
            Ok([
                store.page(GIVEN_UP, 0, MAX_LISTED)?,
                store.page(WAITING, 0, MAX_LISTED)?,
            ])
        })?;
        Ok(pages.into_iter().flatten().map(describe).collect())
    }

    /// Has the service try at once every webhook that has not arrived, also those that it had given up.
    /// Returns how many those are.
    pub fn retry_webhooks(&self) -> Result<usize> {
        self.vault.write(|store| {
            let mut count = 0;
            for state in [WAITING, GIVEN_UP] {
                store.for_each(state, |delivery| {
                    count += 1;
                    Delivery {
                        attempts: 0,
                        due: Some(0),
                        ..delivery
                    }
                    .save(store)
                })?;
            }
            Ok(count)
        })
    }

    /// Has the service send every event after `cursor` again, under the same ids, to the URLs that it has now.
    pub fn replay_webhooks(&self, cursor: u64) -> Result<()> {
        self.wallet.activity_page(cursor, 1)?;
        // Moving the cursor forward would skip events that have never been sent.
        let earliest = cursor.min(self.outbox_cursor()?);
        self.vault.write(|store| store.put(&TakenUpTo(earliest)))
    }
}
