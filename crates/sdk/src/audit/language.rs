//! The language of statements, and its translation into tallies.
//!
//! ```text
//! statement  = "disclose" | clause { "and" clause } [ "in" MONTH [ ".." MONTH ] ]
//! clause     = ("sum" | "count" | "max") "(" entries ")" ("<" | "<=" | "==" | ">=" | ">") number
//! entries    = "received" | "redeemed" | "paid" [ "to" payees ]
//! payees     = ADDRESS | "any" "of" "(" ADDRESS { "," ADDRESS } ")"
//! ```

use std::ops::RangeInclusive;

use paxpay_client::{Amount, Error, Network, Result, invalid, quoted};
use paxpay_common::{Month, check_text};
use paxpay_protocol::{
    Address, Element, EntryKind, PAYEES, Period, TALLIES, Tally, Version, hashes,
};

const MAX_STATEMENT_BYTES: usize = 64 << 10;
const MAX_CLAUSES: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Sum,
    Count,
    Max,
}

#[derive(Clone, Copy)]
enum Comparison {
    Below,
    AtMost,
    Exactly,
    AtLeast,
    Above,
}

/// One comparison of a statement.
pub(crate) struct Clause {
    /// The clause is true exactly if all these tallies hold. A tally is a bound on a sum or a count
    /// of entries, in the form that the circuits check.
    pub(crate) tallies: Vec<Tally>,
    /// The clause in plain words, for the auditor's report.
    pub(crate) words: String,
}

/// A parsed statement: either a demand to disclose every entry, or clauses that must all be true.
pub(crate) enum Assertion {
    Disclose,
    /// The clauses, and the periods that they are all about if the statement names any.
    Clauses(Vec<Clause>, Option<RangeInclusive<Period>>),
}

struct Parser<'a> {
    text: &'a str,
    /// Where the last token began, and where the next search begins.
    start: usize,
    end: usize,
    network: &'a Network,
    /// The checkpoint's relation, which decides whether the history tells escrows from outright
    /// payments.
    relation: Version,
}

impl<'a> Parser<'a> {
    /// Consumes the next word, operator or sign. The result is empty at the end of the text.
    fn next(&mut self) -> &'a str {
        let class = |c: char| (c.is_alphanumeric() || c == '.', "<=>!".contains(c));
        let rest = self.text[self.end..].trim_start();
        self.start = self.text.len() - rest.len();
        let length = match rest.chars().next() {
            None => 0,
            Some(first) if class(first) == (false, false) => first.len_utf8(),
            Some(first) => rest
                .find(|c| class(c) != class(first))
                .unwrap_or(rest.len()),
        };
        self.end = self.start + length;
        &rest[..length]
    }

    /// Adds the column of the last token to an error.
    fn here(&self, error: impl Into<Error>) -> Error {
        error.into().at(format!(
            "column {}",
            self.text[..self.start].chars().count() + 1
        ))
    }

    fn expected(&self, what: &str) -> Error {
        let found = if self.start == self.end {
            "the end".into()
        } else {
            quoted(&self.text[self.start..self.end])
        };
        self.here(invalid(format!("expected {what}, but found {found}")))
    }

    fn one_of<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        let token = self.next();
        let choice = choices
            .iter()
            .find(|(name, _)| token.eq_ignore_ascii_case(name))
            .map(|(_, value)| *value);
        choice.ok_or_else(|| {
            self.expected(
                &choices
                    .iter()
                    .map(|(name, _)| format!("`{name}`"))
                    .collect::<Vec<_>>()
                    .join(" or "),
            )
        })
    }

    /// Consumes the next token if it is `word`, and returns whether it was.
    fn accept(&mut self, word: &str) -> bool {
        let found = self.next().eq_ignore_ascii_case(word);
        if !found {
            self.end = self.start;
        }
        found
    }

    fn address(&mut self) -> Result<(Address, Element)> {
        let address: Address = self.next().parse().map_err(|error| self.here(error))?;
        let payee = address
            .payee(self.network.id())
            .map_err(|error| self.here(error))?;
        Ok((address, Element(hashes::payee_bits(payee.owner.field()))))
    }

    fn payees(&mut self) -> Result<Vec<(Address, Element)>> {
        if !self.accept("any") {
            return Ok(vec![self.address()?]);
        }
        self.one_of(&[("of", ())])?;
        self.one_of(&[("(", ())])?;
        let mut payees = vec![self.address()?];
        while self.one_of(&[(",", true), (")", false)])? {
            payees.push(self.address()?);
            if payees.len() > PAYEES {
                return Err(self.here(invalid(format!(
                    "one clause names at most {PAYEES} addresses"
                ))));
            }
        }
        Ok(payees)
    }

    /// Parses a clause's bound. Returns it in minor units or as a number of entries, and as text
    /// for the report.
    fn bound(&mut self, measure: Measure) -> Result<(u128, String)> {
        let token = self.next();
        if measure == Measure::Count {
            return token
                .parse::<u64>()
                .map(|count| (count.into(), count.to_string()))
                .map_err(|_| self.expected("a whole number"));
        }
        let amount: Amount = token
            .parse()
            .map_err(|_| self.expected("an amount, such as 12.50"))?;
        let units = amount
            .to_minor_units(self.network.decimals())
            .map_err(|error| self.here(error))?;
        Ok((units.into(), self.network.currency().money(units)))
    }

    /// Parses the rest of the text as one month or a range of months.
    fn periods(&mut self) -> Result<RangeInclusive<Period>> {
        self.next();
        let rest = &self.text[self.start..];
        self.end = self.text.len();
        let (first, last) = rest.split_once("..").unwrap_or((rest, rest));
        let period = |text: &str| {
            text.parse()
                .map(Month::period)
                .map_err(|error| self.here(error))
        };
        let periods = period(first)?..=period(last)?;
        if periods.is_empty() {
            return Err(self.here(invalid("the first month is after the last")));
        }
        Ok(periods)
    }

    fn clause(&mut self) -> Result<Clause> {
        use Comparison::{Above, AtLeast, AtMost, Below, Exactly};
        let measure = self.one_of(&[
            ("sum", Measure::Sum),
            ("count", Measure::Count),
            ("max", Measure::Max),
        ])?;
        self.one_of(&[("(", ())])?;
        let kind = self.one_of(&[
            ("paid", EntryKind::Paid),
            ("received", EntryKind::Received),
            ("redeemed", EntryKind::Redeemed),
        ])?;
        let (addresses, payees): (Vec<_>, Vec<_>) = if kind == EntryKind::Paid && self.accept("to")
        {
            self.payees()?
        } else {
            Vec::new()
        }
        .into_iter()
        .unzip();
        self.one_of(&[(")", ())])?;
        let comparison = self.one_of(&[
            ("<", Below),
            ("<=", AtMost),
            ("==", Exactly),
            (">=", AtLeast),
            (">", Above),
        ])?;
        let (bound, said) = self.bound(measure)?;
        let (low, high, compared) = match comparison {
            Below => (
                0,
                bound
                    .checked_sub(1)
                    .ok_or_else(|| self.here(invalid("nothing is below zero")))?,
                "less than",
            ),
            AtMost => (0, bound, "at most"),
            Exactly => (bound, bound, "exactly"),
            AtLeast => (bound, Tally::UNBOUNDED, "at least"),
            Above => (bound + 1, Tally::UNBOUNDED, "more than"),
        };

        let tally = Tally {
            kind: Some(kind),
            periods: Tally::ALL_PERIODS,
            payees,
            only_outright: false,
            at_least: 0,
            counts: measure != Measure::Sum,
            low,
            high,
        };
        let tallies = if measure == Measure::Max {
            // The largest lies in a range if some entry reaches its low end and none passes its
            // high end.
            let reaches = (low > 0).then(|| Tally {
                at_least: low,
                low: 1,
                high: Tally::UNBOUNDED,
                ..tally.clone()
            });
            let passes = (high < Tally::UNBOUNDED).then(|| Tally {
                at_least: high + 1,
                low: 0,
                high: 0,
                ..tally.clone()
            });
            reaches.into_iter().chain(passes).collect()
        } else {
            vec![tally]
        };
        let subject = subject(measure, kind, &addresses);
        let mut clause = Clause {
            tallies,
            words: format!("{subject} is {compared} {said}"),
        };
        if kind == EntryKind::Paid && low > 0 {
            clause.mind_escrows(self.relation);
        }
        Ok(clause)
    }
}

impl Clause {
    /// Adjusts a clause with a lower bound on payments, because money that was put into escrow may
    /// have come back.
    ///
    /// Under relation 3 the lower bound counts only payments that are marked as outright, while an
    /// upper bound counts all. Relation 2 cannot tell the two apart, so the clause's words say so.
    /// Relation 1 has no escrow.
    fn mind_escrows(&mut self, relation: Version) {
        if relation == Version::SECOND {
            self.words =
                self.words
                    .replacen("its payments", "what it has paid or put into escrow", 1);
        } else if relation >= Version::THIRD {
            let split = |tally: &Tally| {
                let lower = (tally.low > 0).then(|| Tally {
                    only_outright: true,
                    high: Tally::UNBOUNDED,
                    ..tally.clone()
                });
                let upper = (tally.high < Tally::UNBOUNDED).then(|| Tally {
                    low: 0,
                    ..tally.clone()
                });
                lower.into_iter().chain(upper)
            };
            self.tallies = self.tallies.iter().flat_map(split).collect();
        }
    }

    fn narrow_to(&mut self, periods: &RangeInclusive<Period>) {
        for tally in &mut self.tallies {
            tally.periods = periods.clone();
        }
        let (first, last) = (periods.start(), periods.end());
        self.words = if first == last {
            format!("in {first}, {}", self.words)
        } else {
            format!("from {first} to {last}, {}", self.words)
        };
    }
}

/// A tally which shows that the history has entries from before the first period or, if `exist` is
/// false, that it has none.
fn undated(exist: bool) -> Tally {
    Tally {
        kind: None,
        periods: Period::NONE..=Period::NONE,
        payees: Vec::new(),
        only_outright: false,
        at_least: 0,
        counts: true,
        low: exist.into(),
        high: if exist { Tally::UNBOUNDED } else { 0 },
    }
}

fn subject(measure: Measure, kind: EntryKind, payees: &[Address]) -> String {
    let measure = match measure {
        Measure::Sum => "the sum",
        Measure::Count => "the number",
        Measure::Max => "the largest",
    };
    let payees: Vec<_> = payees.iter().map(Address::to_string).collect();
    match kind {
        EntryKind::Paid if payees.is_empty() => format!("{measure} of its payments"),
        EntryKind::Paid => format!("{measure} of its payments to {}", payees.join(" or ")),
        EntryKind::Received => format!("{measure} of the payments that it received and has spent"),
        EntryKind::Redeemed => format!("{measure} of its redemptions"),
    }
}

impl Assertion {
    pub(crate) fn parse(text: &str, network: &Network, relation: Version) -> Result<Self> {
        check_text("statement", text, MAX_STATEMENT_BYTES)?;
        if text.trim().eq_ignore_ascii_case("disclose") {
            return Ok(Self::Disclose);
        }
        let mut parser = Parser {
            text,
            start: 0,
            end: 0,
            network,
            relation,
        };
        let mut clauses = vec![parser.clause()?];
        while parser.accept("and") {
            if clauses.len() == MAX_CLAUSES {
                return Err(parser.here(invalid(format!(
                    "a statement has at most {MAX_CLAUSES} clauses"
                ))));
            }
            clauses.push(parser.clause()?);
        }
        let periods = parser.accept("in").then(|| parser.periods()).transpose()?;
        if !parser.next().is_empty() {
            return Err(parser.expected("`and`, `in`, or the end"));
        }
        if let Some(periods) = &periods {
            clauses
                .iter_mut()
                .for_each(|clause| clause.narrow_to(periods));
        }
        Ok(Self::Clauses(clauses, periods))
    }

    /// The last period that the statement is about, if it names any.
    pub(crate) fn last_period(&self) -> Option<Period> {
        match self {
            Self::Clauses(_, Some(periods)) => Some(*periods.end()),
            _ => None,
        }
    }

    /// The earliest period in which the statement's checkpoint may be booked. After a checkpoint in
    /// an earlier period, the holder could still add entries to the periods that the statement is
    /// about.
    pub(crate) fn booked_from(&self) -> Result<Period> {
        let after_last = self.last_period().map_or(Some(Period::NONE), Period::next);
        after_last.ok_or_else(|| invalid("no period follows the statement's last"))
    }

    /// Divides the statement's tallies among chains of proofs, each of which checks `TALLIES` of
    /// them against the whole history. There is always at least one chain, since a chain is what
    /// ties the proof to its checkpoint.
    ///
    /// A statement about periods gets one more tally, which shows whether the history has entries
    /// without a period.
    pub(crate) fn chains(&self, has_undated_entries: bool) -> Vec<[Tally; TALLIES]> {
        let mut tallies: Vec<_> = match self {
            Self::Disclose => Vec::new(),
            Self::Clauses(clauses, _) => clauses
                .iter()
                .flat_map(|clause| clause.tallies.clone())
                .collect(),
        };
        tallies.extend(self.last_period().map(|_| undated(has_undated_entries)));
        let (count, mut tallies) = (tallies.len().div_ceil(TALLIES).max(1), tallies.into_iter());
        (0..count)
            .map(|_| std::array::from_fn(|_| tallies.next().unwrap_or(Tally::EMPTY)))
            .collect()
    }
}
