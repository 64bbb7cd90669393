//! Checks the columns that nothing is read from, but that may still change what a row means: a
//! currency, a status, an end date. A row that they put in doubt is refused, and never skipped or
//! read another way.

use std::collections::BTreeSet;

use paxpay_client::{Error, Network, Result, invalid, quoted};
use paxpay_common::pasted::{is_currency_code, is_foreign_unit, names_asset, words_of};
use paxpay_common::{Date, end_time, unix_time};

use crate::cell::{Cell, UNCOMPUTED};
use crate::columns::name_of;
use crate::headings::has_any;
use crate::table::Row;

/// Words by which a list says that an entry is no longer in force.
const LIFTED: &str = "delisted unlisted removed remove deleted delete lifted lift revoked expired \
    inactive cleared withdrawn rescinded unblocked unblock whitelisted allowlisted unsanctioned \
    gestrichen aufgehoben";
/// Words by which a payout's status column says that a row must not be paid.
const UNPAYABLE: &str = "cancelled canceled cancel void voided rejected declined hold held skip \
    skipped paid sent done completed settled refunded reversed inactive disabled suspended \
    terminated excluded blocked draft deleted removed not unapproved debit incoming received \
    storniert bezahlt";
const IN_FORCE: &str = "active listed sanctioned blocked banned frozen designated current valid new \
    add added block freeze ban sanction confirmed updated amended aktiv in force";
const YES: &str = "yes y true x 1 ja oui si wahr";
const NO: &str = "no n false 0 nein non falsch none null never na a";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Payout,
    List,
}

/// What a heading says that its column is about.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Asset,
    /// How many decimals the amounts leave out.
    Scale,
    Status,
    /// Any cell but "no" puts the row in doubt, as under the heading `Cancelled`.
    Stop,
    /// A cell must not say "no", as under the heading `Approved`.
    Go,
    End,
    Start,
    Unknown,
}

fn meaning_in_payout(words: &[String]) -> Meaning {
    let assets = "currency curr cur ccy asset denom denomination token coin unit units symbol ticker \
                  wahrung waehrung devise moneda valuta";
    let is_alone = |list| words.len() == 1 && has_any(words, list);
    if has_any(words, "decimals exponent multiplier") {
        Meaning::Scale
    } else if has_any(words, assets)
        && !has_any(words, "home local original business price rate id")
    {
        Meaning::Asset
    } else if has_any(words, "status state direction action") || is_alone("type") {
        Meaning::Status
    } else if is_alone("paid skip cancelled canceled exclude excluded hold void bezahlt")
        || ["on hold", "do not pay", "already paid"].contains(&&*words.join(" "))
    {
        Meaning::Stop
    } else if is_alone("include approved active enabled pay") {
        Meaning::Go
    } else {
        Meaning::Unknown
    }
}

fn meaning_in_list(words: &[String]) -> Meaning {
    let is_date = has_any(words, "date at on since from time");
    if has_any(words, "end ends until till expires expiry expiration bis")
        || words == ["valid", "to"]
    {
        Meaning::End
    } else if has_any(words, LIFTED) || has_any(words, "removal delisting") {
        Meaning::Stop
    } else if has_any(words, "start starts effective") || words == ["valid", "from"] {
        Meaning::Start
    } else if has_any(words, "status action operation") && !is_date {
        Meaning::Status
    } else if has_any(words, "active enabled listed sanctioned blocked")
        && is_only(
            words,
            &["active enabled listed sanctioned blocked is still currently"],
        )
    {
        Meaning::Go
    } else {
        Meaning::Unknown
    }
}

fn is_only(words: &[String], lists: &[&str]) -> bool {
    let is_listed = |word| {
        lists
            .iter()
            .any(|list| has_any(std::slice::from_ref(word), list))
    };
    words.iter().all(is_listed)
}

/// Whether a status says `not paid`, `to be sent` or the like.
fn is_still_due(words: &[String]) -> bool {
    has_any(words, "not be") && is_only(words, &["not yet to be paid sent done"])
}

/// Whether a date is still to come, or `None` if that cannot be told. If the order of day and month
/// is unknown, the year alone decides, unless it is this year.
fn is_to_come(cell: &str) -> Option<bool> {
    let day = cell.get(..10).unwrap_or(cell).replace(['/', '.'], "-");
    if let Some(end) = end_time(cell)
        .or_else(|| end_time(&day))
        .filter(|_| cell.len() > 8)
    {
        return Some(end > unix_time());
    }
    let mut numbers = cell.split(|c: char| !c.is_ascii_digit());
    let year = numbers.find(|digits| digits.len() == 4)?;
    let this_year = &Date::today().to_string()[..4];
    (year != this_year).then_some(year > this_year)
}

/// Whether a short text says that an entry is lifted. The text is a list's cell without a known
/// heading, or the words beside an address.
pub(super) fn says_lifted(text: &str) -> bool {
    let words = words_of(text);
    let mut plain = words.iter().filter(|word| !word.contains(char::is_numeric));
    has_any(&words, LIFTED) && plain.nth(2).is_none()
}

/// The columns of one table that nothing is read from, and what their headings mean.
pub(super) struct Remarks<'a> {
    header: Option<&'a Row<'a>>,
    purpose: Purpose,
    /// The meaning of each column's heading, in the order of the columns.
    meanings: Vec<Meaning>,
    taken: Vec<usize>,
    /// The columns that the user has said to ignore.
    unchecked: Vec<usize>,
}

impl<'a> Remarks<'a> {
    pub(super) fn new(
        header: Option<&'a Row<'a>>,
        taken: &[usize],
        unchecked: &[usize],
        purpose: Purpose,
    ) -> Self {
        let meaning_of = |cell: &Cell| match purpose {
            Purpose::Payout => meaning_in_payout(&words_of(&cell.text)),
            Purpose::List => meaning_in_list(&words_of(&cell.text)),
        };
        Self {
            meanings: header
                .iter()
                .flat_map(|header| &header.cells)
                .map(meaning_of)
                .collect(),
            header,
            purpose,
            taken: taken.into(),
            unchecked: unchecked.into(),
        }
    }

    /// Whether neither a header nor the user has said what the column is.
    pub(super) fn is_unexplained(&self, column: usize) -> bool {
        self.header.is_none() && !self.unchecked.contains(&column)
    }

    fn meaning(&self, column: usize) -> Meaning {
        self.meanings
            .get(column)
            .copied()
            .unwrap_or(Meaning::Unknown)
    }

    /// What is wrong with a row that has this cell, if anything is.
    fn objection(&self, column: usize, cell: &str, asset: &str) -> Option<String> {
        let words = words_of(cell);
        let is_foreign = match self.meaning(column) {
            Meaning::Asset => {
                !names_asset(cell, asset) && !words.iter().all(|word| names_asset(word, asset))
            }
            Meaning::Scale => cell != "0",
            // An initial or a number alone says too little to be taken for a unit.
            _ if cell.len() < 3 || cell.starts_with(char::is_numeric) => {
                is_currency_code(cell) && !names_asset(cell, asset)
            }
            _ => is_foreign_unit(&cell.to_lowercase(), asset),
        };
        let is_out = match (self.purpose, self.meaning(column)) {
            (Purpose::Payout, _) if is_foreign => {
                return Some(format!("the amount must be in whole {asset}"));
            }
            (Purpose::Payout, Meaning::Status) => {
                has_any(&words, UNPAYABLE) && !is_still_due(&words)
            }
            (Purpose::Payout, Meaning::Go) => !words.is_empty() && is_only(&words, &[NO]),
            (Purpose::Payout, Meaning::Unknown) => {
                words.len() == 1 && has_any(&words, "cancelled canceled void storniert")
            }
            (_, Meaning::Stop) => !is_only(&words, &[NO]),
            (_, Meaning::Status) => !is_only(&words, &[IN_FORCE, YES]),
            (_, Meaning::Go) => {
                !is_only(&words, &[IN_FORCE, YES]) && is_to_come(cell) != Some(false)
            }
            (_, Meaning::End) => {
                !is_only(&words, &[NO, "indefinite open permanent"])
                    && is_to_come(cell) != Some(true)
            }
            (_, Meaning::Start) => {
                is_to_come(cell) == Some(true) && !cell.starts_with(&Date::today().to_string())
            }
            (_, Meaning::Unknown) => says_lifted(cell),
            (_, Meaning::Asset | Meaning::Scale) => false,
        };
        is_out.then(|| match self.purpose {
            Purpose::Payout => "the row may not be due".into(),
            Purpose::List => "the entry may not be in force".into(),
        })
    }

    /// Refuses a row if one of the unread columns changes what it means.
    pub(super) fn check(&self, row: &Row, network: &Network) -> Result<()> {
        let is_checked =
            |column: &usize| !self.taken.contains(column) && !self.unchecked.contains(column);
        let problem_in = |(column, cell): (usize, &str)| -> Option<Error> {
            if row.cell(column).is_uncomputed && self.meaning(column) != Meaning::Unknown {
                return Some(invalid(UNCOMPUTED));
            }
            let objection = self.objection(column, cell, network.asset())?;
            Some(invalid(format!(
                "{} says {}, so {objection}. Mend or remove the row or, if the column does not \
                 matter, say so (--columns ignore={})",
                name_of(self.header, column),
                quoted(cell),
                column + 1
            )))
        };
        let mut cells = row.filled().filter(|(column, _)| is_checked(column));
        cells.find_map(problem_in).map_or(Ok(()), Err)
    }

    /// Names each of the `filled` columns that nothing was read from.
    pub(super) fn ignored(&self, filled: impl IntoIterator<Item = usize>) -> Vec<String> {
        let mut columns = BTreeSet::from_iter(filled);
        columns.retain(|column| {
            let names_our_asset =
                self.meaning(*column) == Meaning::Asset && !self.unchecked.contains(column);
            !self.taken.contains(column) && !names_our_asset
        });
        columns
            .into_iter()
            .map(|column| name_of(self.header, column))
            .collect()
    }
}
