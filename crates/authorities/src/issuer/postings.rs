//! Derives the lines of the issuer's journal from the stored mints and redemptions. Writing a line
//! is called posting it, and posting the same thing twice changes nothing.

use std::str::FromStr;

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Error, Result, invalid, quoted};
use paxpay_common::{Posting, RedemptionState, post, unpost};
use paxpay_protocol::{Id, Payee};
use paxpay_vault::{Ids, Index, Shelf, Transaction};
use serde::Serialize;

use super::Issuer;
use super::records::{Decides, Details, FinalMint, Movement, Ordered, unordered_mints};

pub(super) const REDEMPTION_IDS: Ids<32> = Ids("redemption");

/// What a line of the issuer's journal records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JournalKind {
    /// Money was created.
    Mint,
    /// A holder gave money back.
    Redemption,
    /// The issuer undertook to pay a redemption out. This leaves the supply as it is.
    Settlement,
    /// The issuer rejected a redemption, and minted its money again.
    Return,
}

impl JournalKind {
    pub(super) fn shelf(self) -> Shelf {
        Shelf::of("kind", &self.to_string())
    }
}

impl FromStr for JournalKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut kinds = [Self::Mint, Self::Redemption, Self::Settlement, Self::Return].into_iter();
        kinds
            .find(|kind| text.trim().eq_ignore_ascii_case(&kind.to_string()))
            .ok_or_else(|| {
                invalid(format!(
                    "a line is a mint, redemption, settlement or return, not {}",
                    quoted(text)
                ))
            })
    }
}

/// The mint or redemption that a line of the journal is about.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(super) enum Subject {
    Mint(Id),
    Redemption(Id),
    /// The mint that has settled or rejected the redemption with this id.
    DecisionOf(Id),
    /// The mint that has returned the money of the redemption with this id, after the bank bounced
    /// its payout.
    BounceOf(Id),
}

pub(super) fn open_redemptions() -> Shelf {
    Shelf::of("open redemptions", &())
}

pub(super) fn with_reference(reference: &str) -> Shelf {
    Shelf::of("reference", &reference)
}

pub(super) fn with_address(payee: Payee) -> Shelf {
    Shelf::of("address", &payee)
}

impl Issuer {
    fn posting(
        &self,
        kind: JournalKind,
        details: &Details,
        change: i128,
        mut shelves: Vec<Shelf>,
    ) -> Posting {
        shelves.push(kind.shelf());
        shelves.dedup();
        Posting {
            time: details.time(self.network.file()),
            rank: kind as u8,
            change,
            shelves,
        }
    }

    fn post_mint(&self, store: &Transaction, mint: &Movement) -> Result<()> {
        let (id, details) = (mint.id, Details::of(store, mint.id)?);
        if let Some(lock) = details.lock {
            store.put_new(&FinalMint {
                lock,
                id,
                amount: mint.minted,
            })?;
            if let Some(Decides { redemption, .. }) = store.get(&lock)? {
                return self.post_movement(store, redemption);
            }
        }
        // Only a settlement mints nothing. A settlement gets its line once its redemption is known.
        if mint.minted == 0 {
            return Ok(());
        }
        let mut shelves = Vec::new();
        if let Some(Ordered {
            payee,
            reference,
            run,
            ..
        }) = store.get(&id)?
        {
            shelves.push(with_address(payee));
            shelves.extend(
                reference
                    .iter()
                    .chain(&run)
                    .map(|text| with_reference(text)),
            );
        } else {
            Index(store).put(unordered_mints(mint.minted), &id.0, 0)?;
        }
        post(
            store,
            &Subject::Mint(id),
            self.posting(JournalKind::Mint, &details, mint.minted.into(), shelves),
        )
    }

    fn post_redemption(&self, store: &Transaction, movement: Movement) -> Result<()> {
        let (id, case) = (movement.id, self.case(store, movement)?);
        let mut shelves = Vec::from_iter(case.details.holder.map(with_address));
        let remarks = case
            .attempt
            .iter()
            .chain(&case.bounce)
            .filter_map(|own| own.remark.as_deref());
        shelves.extend(remarks.map(with_reference));
        if case.next_round > 0 {
            let lock = self.lock_of(&id, case.next_round);
            store.put_new(&Decides {
                lock,
                redemption: id,
            })?;
        }
        if let Some(bounce) = &case.bounced_by {
            unpost(store, &Subject::Mint(bounce.id))?;
            let details = Details::of(store, bounce.id)?;
            let posting = self.posting(
                JournalKind::Return,
                &details,
                bounce.amount.into(),
                shelves.clone(),
            );
            post(store, &Subject::BounceOf(id), posting)?;
        }
        if let Some(decision) = &case.decision {
            // The logs may have shown the deciding mint before its redemption. It was then posted
            // as an ordinary mint, so that line is removed.
            unpost(store, &Subject::Mint(decision.id))?;
            let kind = if decision.amount > 0 {
                JournalKind::Return
            } else {
                JournalKind::Settlement
            };
            let posting = self.posting(
                kind,
                &Details::of(store, decision.id)?,
                decision.amount.into(),
                shelves.clone(),
            );
            match case.state() {
                RedemptionState::Open => unpost(store, &Subject::DecisionOf(id))?,
                _ => post(store, &Subject::DecisionOf(id), posting)?,
            }
        }
        if !case.movement.certified {
            return Ok(());
        }
        REDEMPTION_IDS.add(store, &id)?;
        shelves.extend((case.state() == RedemptionState::Open).then(open_redemptions));
        let change = -i128::from(case.movement.redeemed);
        post(
            store,
            &Subject::Redemption(id),
            self.posting(JournalKind::Redemption, &case.details, change, shelves),
        )
    }

    /// Brings the journal's lines for the request `id` up to date. Call this after any change to
    /// what the register holds of that request.
    pub(super) fn post_movement(&self, store: &Transaction, id: Id) -> Result<()> {
        match store.get::<Movement>(&id)? {
            Some(movement) if movement.redeemed > 0 => self.post_redemption(store, movement),
            Some(movement) if movement.certified => self.post_mint(store, &movement),
            _ => Ok(()),
        }
    }
}
