//! What the issuer's register holds of each mint and redemption.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Answers, Result};
use paxpay_common::{Stamps, unix_time};
use paxpay_protocol::{Bytes, CheckedNetwork, Era, Id, OutcomePlan, Payee, Rho};
use paxpay_vault::{Shelf, Transaction, record};

/// The record state of a final [`Movement`], by which the vault can select the final ones.
pub(super) const CERTIFIED: u8 = 1;

/// A mint or a redemption seen in the logs.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Movement {
    pub(super) id: Id,
    pub(super) minted: u64,
    pub(super) redeemed: u64,
    /// Where a redemption is to be paid, if its note could be read.
    pub(super) destination: Option<String>,
    pub(super) answers: Answers,
    pub(super) certified: bool,
    /// Whether a register of format 1 settled this redemption, which took no lock at the
    /// validators.
    pub(super) settled: bool,
    /// Whether the movement was in the logs before this register began, so that a lost register may
    /// have settled it.
    pub(super) doubtful: bool,
}
record!(
    Movement,
    "movement",
    1,
    |this| -> Id { this.id },
    u8::from(this.certified)
);

impl Movement {
    /// Whether the committee of `era` has made the movement final. An earlier committee's
    /// signatures are not enough, since its keys may have been stolen by now.
    pub(super) fn is_vouched_for(&self, era: Era) -> bool {
        self.certified && (era.number() == 1 || self.answers.count_in(era) >= era.quorum())
    }
}

/// What the logs show of a [`Movement`] beyond the fields of that record.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Details {
    pub(super) id: Id,
    /// The reference of a mint, as the validators see it.
    pub(super) lock: Option<Bytes<32>>,
    /// The address that a redemption's note gives as its holder's.
    pub(super) holder: Option<Payee>,
    /// The `rho` in a redemption's note, which only the holder and the issuer know. It lets the
    /// holder check that a notice of the outcome comes from the issuer.
    pub(super) secret: Option<Rho>,
    pub(super) stamps: Stamps,
    pub(super) first_seen: u64,
}
record!(Details, "details of movement", 1, |this| -> Id { this.id });

impl Details {
    /// Loads the details of a movement, or gives empty ones. A movement from a register of format 1
    /// has empty details until the logs are read again.
    pub(super) fn of(store: &Transaction, id: Id) -> Result<Self> {
        Ok(store.get(&id)?.unwrap_or_else(|| Self {
            id,
            lock: None,
            holder: None,
            secret: None,
            stamps: Stamps::default(),
            first_seen: unix_time(),
        }))
    }

    pub(super) fn time(&self, file: &CheckedNetwork) -> u64 {
        self.stamps.time(file).unwrap_or(self.first_seen)
    }
}

/// Maps a mint's reference, as the validators see it, to the redemption that such a mint decides.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Decides {
    pub(super) lock: Bytes<32>,
    pub(super) redemption: Id,
}
record!(Decides, "lock of redemption", 1, |this| -> Bytes<32> {
    this.lock
});

/// The mint that has become final under one reference, as the validators see it.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct FinalMint {
    pub(super) lock: Bytes<32>,
    pub(super) id: Id,
    pub(super) amount: u64,
}
record!(FinalMint, "final mint", 1, |this| -> Bytes<32> {
    this.lock
});

/// What this register asked for in a mint. The logs show none of these details.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Ordered {
    pub(super) id: Id,
    pub(super) payee: Payee,
    pub(super) reference: Option<String>,
    pub(super) run: Option<String>,
}
record!(Ordered, "order of mint", 1, |this| -> Id { this.id });

/// How far an attempt has come.
#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) enum Stage {
    /// The attempt may have been sent. If this register is a backup, its original may also have
    /// reported the attempt.
    Begun,
    /// The call that made the attempt has failed or was dropped, so nobody pays out because of it.
    Abandoned,
    /// The attempt's mint is final, and the caller has been told.
    Reported,
}

/// This register's latest attempt to settle or to reject a redemption.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Attempt {
    pub(super) plan: OutcomePlan,
    /// The id of this register's mint for round 0, which shows whether this register or a copy has
    /// decided the redemption.
    pub(super) first_mint: Id,
    /// The bank's reference for a settlement, or the reason for a rejection.
    pub(super) remark: Option<String>,
    pub(super) stage: Stage,
}
record!(Attempt, "attempt", 1, |this| -> Id { this.plan.redemption });

impl Attempt {
    pub(super) fn is_rejection(&self) -> bool {
        self.plan.amount > 0
    }
}

/// Marks a redemption whose note opens its first output. Under relation 3 that output belongs to
/// the sender, so the holder in the redemption's [`Details`] really made it.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct ProvedHolder(pub(super) Id);
record!(ProvedHolder, "proved holder", 1, |this| -> Id { this.0 });

/// This register's attempt to return a redemption that had been settled.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Bounce(pub(super) Attempt);
record!(Bounce, "bounce", 1, |this| -> Id { this.0.plan.redemption });

/// The shelf of the index that lists the mints of one amount which had no [`Ordered`] record when
/// they were posted.
pub(super) fn unordered_mints(units: u64) -> Shelf {
    Shelf::of("unordered mints", &units)
}

/// A marker that is stored once every older mint has been considered for [`unordered_mints`].
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct MintsIndexed;
record!(MintsIndexed, "unordered mints indexed", 1, |_| -> () {});
