//! The leaves of a placed list, and the check that their ranges cover each address exactly once.
//!
//! A circuit accepts any range that covers an address. A second range over a sanctioned address
//! would let it pay, and an address that no range covers could not pay at all.

use borsh::{BorshDeserialize, BorshSerialize};

use crate::Error;
use crate::regulation::list::Restriction;
use crate::regulation::whole_tree::{Leaf, cuts};
use crate::values::Owner;

/// Two neighbouring ranges of addresses. A range that ends where it starts is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PlacedLeaf {
    /// The start of the first range, the start of the second, and the end of the second. An end is
    /// not part of its range, and an end of zero stands for the end of the field.
    pub bounds: [Owner; 3],
    /// What the list says of the address at the start of each range.
    pub restrictions: [Restriction; 2],
}

/// A range that is not empty.
#[derive(Clone, Copy)]
pub(super) struct Range {
    pub(super) start: Owner,
    pub(super) end: Owner,
    pub(super) restriction: Restriction,
}

/// A bound of a range, in a form that sorts the end of the field last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) enum Bound {
    At(Owner),
    EndOfField,
}

/// The addresses from one bound up to another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, BorshSerialize, BorshDeserialize)]
pub(super) struct Span {
    start: Bound,
    end: Bound,
}

impl Span {
    pub(super) fn field() -> Self {
        Self {
            start: Bound::At(Owner::default()),
            end: Bound::EndOfField,
        }
    }

    pub(super) fn covers(&self, owner: Owner) -> bool {
        (self.start..self.end).contains(&Bound::At(owner))
    }

    /// The smallest span that includes both.
    pub(super) fn joined(self, other: Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }
}

impl Range {
    pub(super) fn span(&self) -> Span {
        Span {
            start: Bound::At(self.start),
            end: if self.end == Owner::default() {
                Bound::EndOfField
            } else {
                Bound::At(self.end)
            },
        }
    }
}

impl PlacedLeaf {
    /// The leaf that holds up to two neighbouring ranges.
    pub(super) fn of(ranges: &[Range]) -> Self {
        match ranges {
            [] => Self::default(),
            [only] => Self {
                bounds: [only.start, only.end, only.end],
                restrictions: [only.restriction, Restriction::default()],
            },
            [first, second, ..] => Self {
                bounds: [first.start, second.start, second.end],
                restrictions: [first.restriction, second.restriction],
            },
        }
    }

    pub(super) fn ranges(&self) -> impl Iterator<Item = Range> {
        let range = |side: usize| Range {
            start: self.bounds[side],
            end: self.bounds[side + 1],
            restriction: self.restrictions[side],
        };
        (0..2).map(range).filter(|range| range.start != range.end)
    }

    pub(super) fn range_over(&self, owner: Owner) -> Option<Range> {
        self.ranges().find(|range| range.span().covers(owner))
    }

    /// The addresses that the leaf restricts, each with its restriction.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (Owner, Restriction)> {
        let is_listed = |side: &usize| {
            self.restrictions[*side] != Restriction::default()
                && self.bounds[*side] != self.bounds[side + 1]
        };
        (0..2)
            .filter(is_listed)
            .map(|side| (self.bounds[side], self.restrictions[side]))
    }

    pub(super) fn in_field(&self) -> Leaf {
        Leaf::new(self.bounds, self.restrictions)
    }
}

fn overlap() -> Error {
    Error::invalid("list", "two of its ranges cover one address")
}

/// The addresses that `leaves` cover, as rising spans that do not touch each other.
pub(super) fn cover<'a>(leaves: impl Iterator<Item = &'a PlacedLeaf>) -> Result<Vec<Span>, Error> {
    let mut spans: Vec<_> = leaves
        .flat_map(PlacedLeaf::ranges)
        .map(|range| range.span())
        .collect();
    spans.sort();
    let (cuts, mut joined) = (cuts().map(Bound::At), Vec::<Span>::new());
    for span in spans {
        let crosses = |cut: &Bound| span.start < *cut && *cut < span.end;
        if span.end < span.start || cuts.iter().any(crosses) {
            let cause = "one of its ranges runs backwards, or across a multiple of 2^375";
            return Err(Error::invalid("list", cause));
        }
        match joined.last_mut() {
            Some(last) if last.end > span.start => return Err(overlap()),
            Some(last) if last.end == span.start => last.end = span.end,
            _ => joined.push(span),
        }
    }
    Ok(joined)
}

/// Checks that `leaves` cover each address of `wanted` once, and no other address.
///
/// If `wanted` is what the replaced leaves of a sound list covered, then the list stays sound. So
/// the check of an edit reads no other leaf.
pub(super) fn expect_cover<'a>(
    leaves: impl Iterator<Item = &'a PlacedLeaf>,
    wanted: &[Span],
) -> Result<(), Error> {
    let covered = cover(leaves)?;
    let is_wanted = |span: &Span| {
        let after = wanted.partition_point(|other| other.start <= span.start);
        wanted[..after].last().is_some_and(|it| span.end <= it.end)
    };
    if !covered.iter().all(is_wanted) {
        return Err(overlap());
    }
    Error::unless(covered == wanted, "list", "its ranges leave out an address")
}
