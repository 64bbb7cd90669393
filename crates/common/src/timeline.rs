//! The lines of a wallet's statement or an authority's journal, in the order of their times.
//!
//! A line holds only a reference to its *subject*, such as a payment, and the amount by which it
//! changes the running total. Each line is listed in the vault's index: on the shelf of all lines,
//! and on one more shelf for each filter that selects it.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Amount, Currency, Result, require};
use paxpay_protocol::encode;
use paxpay_vault::{END, Index, Shelf, Transaction, damaged, record, whole_index};

use crate::clock::DAY_SECONDS;
use crate::date::Date;

/// The days from one date to another in UTC, both included. The default is all time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Days {
    /// The first day.
    pub from: Option<Date>,
    /// The last day.
    pub to: Option<Date>,
}

impl Days {
    /// The days from `from` to `to`, where `None` leaves that end open. This fails if the first day
    /// is after the last.
    pub fn new(from: Option<Date>, to: Option<Date>) -> Result<Self> {
        if let Some((from, to)) = from.zip(to) {
            require(
                from <= to,
                format!("the first day, {from}, is after the last, {to}"),
            )?;
        }
        Ok(Self { from, to })
    }

    fn start(self) -> [u8; 8] {
        self.from.map_or(0, Date::unix_time).to_be_bytes()
    }

    fn end(self) -> Vec<u8> {
        let next_midnight = |day: Date| (day.unix_time() + DAY_SECONDS).to_be_bytes().to_vec();
        self.to.map_or(END.to_vec(), next_midnight)
    }
}

/// A running total. Lines are ordered by several clocks, so a payment may stand just before the
/// receipt that funded it, and the total is then briefly negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunningTotal {
    size: Amount,
    is_negative: bool,
}

impl RunningTotal {
    /// A total of so many minor units.
    pub fn new(units: i128, currency: &Currency) -> Self {
        Self {
            size: currency.amount(units.unsigned_abs()),
            is_negative: units < 0,
        }
    }

    /// The total, unless it is negative.
    pub fn amount(self) -> Option<Amount> {
        (!self.is_negative).then_some(self.size)
    }
}

impl fmt::Display for RunningTotal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!(
            "{}{}",
            if self.is_negative { "-" } else { "" },
            self.size
        ))
    }
}

impl serde::Serialize for RunningTotal {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A line's position in the timeline, and its effect on the running total.
#[derive(Default, PartialEq, BorshSerialize, BorshDeserialize)]
pub struct Posting {
    /// When the line's subject happened, in Unix seconds.
    pub time: u64,
    /// Orders the lines of one second.
    pub rank: u8,
    /// The amount that the line adds to the running total, in minor units.
    pub change: i128,
    /// The shelves of the index that list the line, besides the shelf of all lines.
    pub shelves: Vec<Shelf>,
}

/// A subject's current posting. It is stored so that the line's keys in the index can be found
/// again, when the line is moved or removed.
#[derive(BorshSerialize, BorshDeserialize)]
struct Posted {
    subject: Vec<u8>,
    posting: Posting,
}
record!(Posted, "posting", 1, |this| -> Vec<u8> {
    this.subject.clone()
});

/// The length of the time and the rank, with which each key begins.
const ORDER_BYTES: usize = 9;

impl Posted {
    fn index_key(&self) -> Vec<u8> {
        [
            &self.posting.time.to_be_bytes()[..],
            &[self.posting.rank],
            &self.subject,
        ]
        .concat()
    }

    fn shelves(&self) -> impl Iterator<Item = Shelf> {
        self.posting.shelves.iter().copied().chain([all_lines()])
    }
}

/// The shelf of the index that lists every line.
pub fn all_lines() -> Shelf {
    Shelf::of("all lines", &())
}

/// Adds the line about `subject`, or moves it if the subject has one already.
pub fn post(store: &Transaction, subject: &impl BorshSerialize, posting: Posting) -> Result<()> {
    let posted = Posted {
        subject: encode(subject),
        posting,
    };
    if store
        .get::<Posted>(&posted.subject)?
        .is_some_and(|earlier| earlier.posting == posted.posting)
    {
        return Ok(());
    }
    unpost(store, subject)?;
    for shelf in posted.shelves() {
        Index(store).put(shelf, &posted.index_key(), posted.posting.change)?;
    }
    store.put(&posted)
}

/// Removes the line about `subject`, if there is one.
pub fn unpost(store: &Transaction, subject: &impl BorshSerialize) -> Result<()> {
    let Some(posted) = store.get::<Posted>(&encode(subject))? else {
        return Ok(());
    };
    for shelf in posted.shelves() {
        Index(store).remove(shelf, &posted.index_key())?;
    }
    store.delete::<Posted>(&posted.subject)
}

/// The running total when the first of the days begins.
pub fn total_before(store: &Transaction, days: Days) -> Result<i128> {
    whole_index(store)?.sum(all_lines(), &days.start())
}

/// What all the lines on a shelf add to the total.
pub fn total_of(store: &Transaction, shelf: Shelf) -> Result<i128> {
    whole_index(store)?.sum(shelf, END)
}

/// The subject of each line on a shelf in those days, with the running total of all lines after it.
pub fn lines<T: BorshDeserialize>(
    store: &Transaction,
    shelf: Shelf,
    days: Days,
) -> Result<Vec<(T, i128)>> {
    let (index, all) = (whole_index(store)?, all_lines());
    let (mut total, mut lines) = (total_before(store, days)?, Vec::new());
    for (key, change) in index.range(shelf, &days.start()[..]..&days.end()[..], usize::MAX)? {
        if shelf != all {
            total = index.sum(all, &key)?;
        }
        total += change;
        lines.push((
            T::try_from_slice(&key[ORDER_BYTES..]).map_err(|_| damaged())?,
            total,
        ));
    }
    Ok(lines)
}
