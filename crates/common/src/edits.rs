//! Detects that a sheet has been edited, or is now parsed differently, since an earlier run paid
//! some of its rows.
//!
//! A row without a key is identified by its address, amount and memo. Once one of those is
//! corrected, the row looks new and would be paid a second time. The sign of such an edit is a paid
//! row that is no longer in the sheet, which this module calls a *left* row. A *due* row is one
//! that no run has begun to pay.

use std::collections::{HashMap, HashSet};

use paxpay_client::{ErrorKind, Network, Result, quoted};
use paxpay_protocol::{Address, Id};

use crate::payment::{Payment, PayoutRow};

/// The most left rows that an error message lists.
const MOST_SHOWN: usize = 100;

/// What is known about the run that made an earlier payment.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The payment was a row without a key of its own, in a run with the same name as the present
    /// run. Runs without a name all count as having the same one.
    KeylessRow,
    /// The payment was a row with a key of its own, in a run with the same name as the present run.
    KeyedRow,
    /// The payment's run was not recorded, as after a restore or an upgrade from format 1.
    Unknown,
}

/// An earlier payment that matches no row of the sheet.
pub struct LeftRow {
    /// What is known of the run that paid the row.
    pub origin: Origin,
    /// The payee, if that was recorded. An issuer may know only the amount of an old mint.
    pub address: Option<Address>,
    /// The amount that was paid, in minor units.
    pub units: u64,
    /// The memo that the row was paid with.
    pub memo: String,
    /// The transfer that paid the row, perhaps together with other rows. A mint has none.
    pub shared_in: Option<Id>,
}

impl LeftRow {
    /// Whether `due`, which has this row's address and amount, may be this row in another form.
    /// Only keys that cannot have been misread tell two such rows apart.
    fn may_be(&self, due: &Payment, is_named: bool) -> bool {
        let is_keyless = due.key.is_none();
        match self.origin {
            Origin::KeylessRow => true,
            Origin::KeyedRow => is_keyless || due.doubts.name,
            // A wallet recognises every keyless row of a run whose name it is given.
            Origin::Unknown if is_named => {
                due.doubts.name && (!is_keyless || self.address.is_none())
            }
            Origin::Unknown => is_keyless || due.line.is_some(),
        }
    }
}

/// The rows of `left` that may have become rows that are now due.
fn suspects(
    left: Vec<LeftRow>,
    (payments, rows): (&[Payment], &[PayoutRow]),
    is_named: bool,
    network: &Network,
) -> Result<Vec<LeftRow>> {
    let transfers: HashSet<_> = rows
        .iter()
        .filter(|row| row.earlier)
        .map(|row| row.id)
        .collect();
    let (mut payees, mut memos, mut twins) =
        (HashSet::new(), HashSet::new(), HashMap::<_, Vec<_>>::new());
    for (due, _) in payments.iter().zip(rows).filter(|(_, row)| !row.earlier) {
        let units = network.currency().positive_units(due.amount)?;
        payees.insert(Some(due.to));
        memos.insert((units, &due.memo));
        for units in due.doubts.amounts(units) {
            for address in [Some(due.to), None] {
                twins.entry((address, units)).or_default().push(due);
            }
        }
    }
    let is_file = payments.iter().any(|payment| payment.line.is_some());
    let is_suspect = |row: &LeftRow| {
        let has_twin = twins
            .get(&(row.address, row.units))
            .is_some_and(|due| due.iter().any(|due| row.may_be(due, is_named)));
        let resembles_due = payees.contains(&row.address)
            || !row.memo.is_empty() && memos.contains(&(row.units, &row.memo));
        // All unnamed runs look alike, so an edited row must have been paid along with one of this sheet.
        let was_in_this_sheet = row
            .shared_in
            .map_or(!transfers.is_empty(), |id| transfers.contains(&Some(id)));
        match row.origin {
            Origin::Unknown => has_twin,
            // A program may pay one run in several parts, but a file is the whole run.
            _ if is_named => is_file || resembles_due || has_twin,
            _ => has_twin || was_in_this_sheet && resembles_due,
        }
    };
    Ok(left.into_iter().filter(is_suspect).collect())
}

/// Fails if paying the due rows could pay one of the rows in `left` again.
pub fn expect_unedited(
    left: Vec<LeftRow>,
    payments: &[Payment],
    rows: &[PayoutRow],
    run: Option<&str>,
    network: &Network,
) -> Result<()> {
    let left = suspects(left, (payments, rows), run.is_some(), network)?;
    if left.is_empty() {
        return Ok(());
    }
    let known_run = run.filter(|_| left.iter().all(|row| row.origin != Origin::Unknown));
    let earlier = known_run.map_or("an earlier run".into(), |run| {
        format!("the run {}", quoted(run))
    });
    let mut lines = vec![format!(
        "these rows were paid in {earlier}, and are not in the sheet as they were:"
    )];
    for row in left.iter().take(MOST_SHOWN) {
        let to = row
            .address
            .map_or("an address that was not noted".into(), |to| {
                format!("{to}, memo {:?}", row.memo)
            });
        lines.push(format!(
            "  {} to {to}",
            network.currency().amount(row.units)
        ));
    }
    if left.len() > MOST_SHOWN {
        lines.push(format!("  and {} more", left.len() - MOST_SHOWN));
    }
    let mut advice = "A row that was edited, or is now read otherwise, would be paid again. Take such rows out and, once \
        every row that is left is really due, go on (--allow-edits)".to_owned();
    if run.is_none() {
        advice += ". If this is another payout, name the run (--key, or --reference for mints)";
    }
    lines.push(advice);
    Err(ErrorKind::KeyConflict.because(lines.join("\n")))
}
