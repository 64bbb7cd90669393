//! The regulator's journal: every act, with its time and its reason.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_common::{
    Days, Posting, all_lines, check_text, discreet_debug, inert, lines, or_empty, post, timestamp,
    to_csv, unix_time,
};
use paxpay_protocol::{Bytes, PolicyHeader, digest};
use paxpay_vault::{Shelf, Transaction, damaged, record};
use serde::Serialize;

use super::Regulator;

const MAX_REASON_BYTES: usize = 1024;

/// One line of the regulator's journal.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Act {
    /// The act's number in this register, counted from 1.
    pub number: u64,
    /// When the act was made, by the regulator's own clock, in RFC 3339.
    pub time: String,
    /// One of `attest`, `reopen`, `retire`, `sanction`, `lift`, `replace sanctions`, `close`, `open`,
    /// `limits`, `period`, `renew`, `waive` and `replace key`.
    pub act: String,
    /// What the act changed, in words.
    pub details: String,
    /// The reason that was given.
    pub reason: Option<String>,
    /// The epoch of the policy that the act made, if it made one.
    pub epoch: Option<u64>,
    /// False for an edit that this register has not seen come into force.
    pub confirmed: bool,
}
discreet_debug!(Act, number, act);

/// Some lines of the regulator's journal.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RegulatorJournal {
    /// The acts, oldest first.
    pub entries: Vec<Act>,
}

impl RegulatorJournal {
    /// The acts as CSV that is safe to open in a spreadsheet.
    pub fn to_csv(&self) -> Result<String> {
        let row = |act: &Act| {
            vec![
                act.number.to_string(),
                act.time.clone(),
                act.act.clone(),
                inert(&act.details),
                inert(&or_empty(act.reason.as_ref())),
                or_empty(act.epoch),
                act.confirmed.to_string(),
            ]
        };
        to_csv(
            &[
                "number",
                "time",
                "act",
                "details",
                "reason",
                "epoch",
                "confirmed",
            ],
            self.entries.iter().map(row),
        )
    }
}

/// An [`Act`] as the register stores it.
#[derive(BorshSerialize, BorshDeserialize)]
struct Recorded {
    number: u64,
    time: u64,
    act: String,
    details: String,
    reason: Option<String>,
    /// The epoch and the hash of the policy that the act made.
    policy: Option<(u64, Bytes<32>)>,
}
record!(Recorded, "act", 1, |this| -> u64 { this.number });

/// The hash of a policy that a quorum is known to have held.
#[derive(BorshSerialize, BorshDeserialize)]
struct InForce(Bytes<32>);
record!(InForce, "policy in force", 1, |this| -> Bytes<32> {
    this.0
});

fn hash_of(header: &PolicyHeader) -> Bytes<32> {
    digest("journalled policy", header)
}

pub(super) fn note_in_force(store: &Transaction, header: &PolicyHeader) -> Result<()> {
    store.put_new(&InForce(hash_of(header))).map(drop)
}

fn about(person: &Bytes<32>) -> Shelf {
    Shelf::of("acts about", person)
}

/// An act that is about to be recorded.
#[derive(Default)]
pub(super) struct Deed {
    pub(super) act: &'static str,
    pub(super) details: String,
    /// The identity tags of the people whom the act concerns.
    pub(super) people: Vec<Bytes<32>>,
    pub(super) policy: Option<PolicyHeader>,
}

impl Regulator {
    /// Returns a copy of this regulator whose acts are journalled with this reason, of up to 1,024
    /// bytes.
    pub fn because(&self, reason: &str) -> Result<Self> {
        check_text("reason", reason, MAX_REASON_BYTES)?;
        Ok(Self {
            reason: Some(reason.into()),
            ..self.clone()
        })
    }

    pub(super) fn record(&self, store: &Transaction, deed: Deed) -> Result<()> {
        let recorded = Recorded {
            number: store.last::<Recorded>(0)?.map_or(1, |last| last.number + 1),
            time: unix_time(),
            act: deed.act.into(),
            details: deed.details,
            reason: self.reason.clone(),
            policy: deed
                .policy
                .map(|header| (header.terms.epoch, hash_of(&header))),
        };
        let posting = Posting {
            time: recorded.time,
            shelves: deed.people.iter().map(about).collect(),
            ..Posting::default()
        };
        // Big-endian bytes sort the acts of one second by their numbers.
        post(store, &recorded.number.to_be_bytes(), posting)?;
        store.put(&recorded)
    }

    /// Lists this register's acts in the given days, offline. With an `identity`, it lists only the
    /// acts about that person.
    pub fn journal(&self, days: Days, identity: Option<&str>) -> Result<RegulatorJournal> {
        let person = identity
            .map(|identity| self.identity_tag(identity))
            .transpose()?;
        self.register.read(|store| {
            let mut entries = Vec::new();
            for (number, _) in lines(store, person.as_ref().map_or_else(all_lines, about), days)? {
                let recorded: Recorded = store
                    .get(&u64::from_be_bytes(number))?
                    .ok_or_else(damaged)?;
                entries.push(Act {
                    number: recorded.number,
                    time: timestamp(recorded.time),
                    act: recorded.act,
                    details: recorded.details,
                    reason: recorded.reason,
                    epoch: recorded.policy.map(|(epoch, _)| epoch),
                    confirmed: match recorded.policy {
                        Some((_, hash)) => store.get::<InForce>(&hash)?.is_some(),
                        None => true,
                    },
                });
            }
            Ok(RegulatorJournal { entries })
        })
    }
}
