//! The issuer's journal: every change of the supply, and every settlement, in the order of their times.

use paxpay_client::{Amount, Result};
use paxpay_common::{
    Days, RedemptionState, RunningTotal, all_lines, discreet_debug, inert, lines, or_empty,
    timestamp, to_csv, total_before,
};
use paxpay_protocol::{Address, Id};
use paxpay_vault::{Transaction, damaged};
use serde::Serialize;

use super::Issuer;
use super::postings::{JournalKind, Subject, with_address, with_reference};
use super::records::{Details, Movement, Ordered};
use crate::authority::Authority;

/// Chooses which lines of the issuer's journal to show. The default shows all of them.
#[derive(Clone, Default)]
pub struct JournalFilter {
    days: Days,
    kind: Option<JournalKind>,
    reference: Option<String>,
    address: Option<Address>,
}
discreet_debug!(JournalFilter, days, kind);

impl JournalFilter {
    /// Keeps only the lines of these days.
    #[must_use]
    pub fn days(self, days: Days) -> Self {
        Self { days, ..self }
    }

    /// Keeps only the lines of one kind.
    #[must_use]
    pub fn kind(mut self, kind: JournalKind) -> Self {
        self.kind = Some(kind);
        self
    }

    /// Keeps only the lines that have exactly this reference, or belong to the run with this name.
    #[must_use]
    pub fn reference(mut self, reference: impl Into<String>) -> Self {
        self.reference = Some(reference.into());
        self
    }

    /// Keeps only the lines for this address.
    #[must_use]
    pub fn address(mut self, address: Address) -> Self {
        self.address = Some(address);
        self
    }
}

/// One line of the issuer's journal.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct JournalEntry {
    /// When the validators logged the request, in RFC 3339.
    pub time: String,
    /// Whether the validators gave no time, so that `time` is when this register first saw the
    /// request.
    pub first_seen: bool,
    /// What the line records.
    #[serde(rename = "type")]
    pub kind: JournalKind,
    /// The amount of the mint, or of the redemption that the line is about.
    pub amount: Amount,
    /// The supply after this line, counting the lines that the filter leaves out.
    pub supply: RunningTotal,
    /// The mint's id or, in any other line, the redemption's.
    pub id: Id,
    /// A mint's reference, the bank's reference for a settlement, or the reason for a return. Only
    /// the register that made the mint, settlement or return knows this text.
    pub reference: Option<String>,
    /// The name of the run that a mint was part of.
    pub run: Option<String>,
    /// A mint's recipient, or the address that a redemption gives as its holder's.
    pub address: Option<Address>,
    /// Where a redemption is to be paid.
    pub to: Option<String>,
    /// Where the redemption stands now.
    pub state: Option<RedemptionState>,
}
discreet_debug!(JournalEntry, kind, id);

/// Some lines of the issuer's journal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct IssuerJournal {
    /// The supply at the start of the filter's first day.
    pub opening: RunningTotal,
    /// The lines, oldest first.
    pub entries: Vec<JournalEntry>,
}

impl IssuerJournal {
    /// The lines as CSV that is safe to open in a spreadsheet.
    pub fn to_csv(&self) -> Result<String> {
        let text = |text: &Option<String>| inert(text.as_deref().unwrap_or_default());
        let row = |entry: &JournalEntry| {
            vec![
                entry.time.clone(),
                entry.kind.to_string(),
                entry.amount.to_string(),
                entry.supply.to_string(),
                entry.id.to_string(),
                text(&entry.reference),
                text(&entry.run),
                or_empty(entry.address),
                text(&entry.to),
                or_empty(entry.state),
                or_empty(entry.first_seen.then_some("first seen")),
            ]
        };
        let header = [
            "time",
            "type",
            "amount",
            "supply",
            "id",
            "reference",
            "run",
            "address",
            "to",
            "state",
            "time is",
        ];
        to_csv(&header, self.entries.iter().map(row))
    }
}

impl Issuer {
    fn bare_entry(
        &self,
        kind: JournalKind,
        movement: &Movement,
        timed: &Details,
        supply: i128,
    ) -> JournalEntry {
        let (file, currency) = (self.network.file(), self.network.currency());
        JournalEntry {
            time: timestamp(timed.time(file)),
            first_seen: timed.stamps.time(file).is_none(),
            kind,
            amount: currency.amount(movement.minted.max(movement.redeemed)),
            supply: RunningTotal::new(supply, currency),
            id: movement.id,
            reference: None,
            run: None,
            address: None,
            to: movement.destination.clone(),
            state: None,
        }
    }

    fn entry(&self, store: &Transaction, subject: Subject, supply: i128) -> Result<JournalEntry> {
        let (Subject::Mint(id)
        | Subject::Redemption(id)
        | Subject::DecisionOf(id)
        | Subject::BounceOf(id)) = subject;
        let movement: Movement = store.get(&id)?.ok_or_else(damaged)?;
        if matches!(subject, Subject::Mint(_)) {
            let mut entry = self.bare_entry(
                JournalKind::Mint,
                &movement,
                &Details::of(store, id)?,
                supply,
            );
            if let Some(Ordered {
                payee,
                reference,
                run,
                ..
            }) = store.get(&id)?
            {
                (entry.reference, entry.run, entry.address) =
                    (reference, run, Some(self.network.address_of(payee)));
            }
            return Ok(entry);
        }
        let case = self.case(store, movement)?;
        let (kind, timed_by) = match (subject, &case.decision) {
            (Subject::BounceOf(_), _) => (
                JournalKind::Return,
                case.bounced_by.as_ref().ok_or_else(damaged)?.id,
            ),
            (Subject::DecisionOf(_), Some(decision)) if decision.amount > 0 => {
                (JournalKind::Return, decision.id)
            }
            (Subject::DecisionOf(_), Some(decision)) => (JournalKind::Settlement, decision.id),
            _ => (JournalKind::Redemption, id),
        };
        Ok(JournalEntry {
            reference: match kind {
                JournalKind::Return => case.remark(),
                _ => case.attempt.as_ref().and_then(|own| own.remark.clone()),
            },
            address: case
                .details
                .holder
                .map(|holder| self.network.address_of(holder)),
            state: Some(case.state()),
            ..self.bare_entry(kind, &case.movement, &Details::of(store, timed_by)?, supply)
        })
    }

    /// Reads what is new in the logs, and gives the lines that the filter chooses.
    pub async fn journal(&self, filter: JournalFilter) -> Result<IssuerJournal> {
        let payee = filter
            .address
            .map(|address| address.payee(self.network.id()))
            .transpose()?;
        let by_reference = filter.reference.as_deref().map(with_reference);
        let narrowest = by_reference
            .or(payee.map(with_address))
            .or(filter.kind.map(JournalKind::shelf));
        self.update_books().await?;
        self.read(move |issuer, store| {
            let mut entries = Vec::new();
            for (subject, supply) in lines(store, narrowest.unwrap_or_else(all_lines), filter.days)?
            {
                let entry = issuer.entry(store, subject, supply)?;
                let has_address = filter.address.is_none() || entry.address == filter.address;
                if has_address && filter.kind.is_none_or(|kind| kind == entry.kind) {
                    entries.push(entry);
                }
            }
            let opening =
                RunningTotal::new(total_before(store, filter.days)?, issuer.network.currency());
            Ok(IssuerJournal { opening, entries })
        })
        .await
    }
}
