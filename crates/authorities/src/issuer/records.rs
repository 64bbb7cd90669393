//! What the issuer's register holds of each mint and redemption.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Answers, Result};
use paxpay_common::{Stamps, unix_time};
use paxpay_protocol::{Bytes, CheckedNetwork, Era, Id, OutcomePlan, Payee, Rho};
use paxpay_vault::{Shelf, Transaction, record};

/// The state by which final movements are selected.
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
    /// The first release settled it, and took no lock.
    pub(super) settled: bool,
    /// It was in the logs before this register began, so a lost one may have settled it.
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
    /// Whether this committee has made it final. An earlier one's keys may have been stolen since.
    pub(super) fn is_vouched_for(&self, era: Era) -> bool {
        self.certified && (era.number() == 1 || self.answers.count_in(era) >= era.quorum())
    }
}

/// What else the logs show of a movement.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Details {
    pub(super) id: Id,
    /// The reference of a mint, as the validators see it.
    pub(super) lock: Option<Bytes<32>>,
    /// The address that a redemption's note gives as its holder's.
    pub(super) holder: Option<Payee>,
    /// The `rho` in that note, which only the holder and the issuer know.
    pub(super) secret: Option<Rho>,
    pub(super) stamps: Stamps,
    pub(super) first_seen: u64,
}
record!(Details, "details of movement", 1, |this| -> Id { this.id });

impl Details {
    /// They are empty for a movement that an earlier release has stored, until the logs are read again.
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

/// The reference under which a mint decides this redemption.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Decides {
    pub(super) lock: Bytes<32>,
    pub(super) redemption: Id,
}
record!(Decides, "lock of redemption", 1, |this| -> Bytes<32> {
    this.lock
});

/// The final mint with a reference.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct FinalMint {
    pub(super) lock: Bytes<32>,
    pub(super) id: Id,
    pub(super) amount: u64,
}
record!(FinalMint, "final mint", 1, |this| -> Bytes<32> {
    this.lock
});

/// What this register asked for in a mint. The logs show none of it.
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
    /// It may have been sent. If this register is a backup, it may also have been reported.
    Begun,
    /// Its call has failed or was dropped, so nobody pays out on its strength.
    Abandoned,
    /// It is final, and its caller has been told.
    Reported,
}

/// This register's latest attempt to settle or to reject a redemption.
#[derive(Clone, PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct Attempt {
    pub(super) plan: OutcomePlan,
    /// The id of its mint for round 0.
    pub(super) first_mint: Id,
    /// The bank's reference, or the reason.
    pub(super) remark: Option<String>,
    pub(super) stage: Stage,
}
record!(Attempt, "attempt", 1, |this| -> Id { this.plan.redemption });

impl Attempt {
    pub(super) fn is_rejection(&self) -> bool {
        self.plan.amount > 0
    }
}

/// Marks a redemption whose note opens its first output, which under relation 3 is its sender's. The
/// holder in its [`Details`] has then really redeemed.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct ProvedHolder(pub(super) Id);
record!(ProvedHolder, "proved holder", 1, |this| -> Id { this.0 });

/// This register's attempt to return a redemption that had been settled.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Bounce(pub(super) Attempt);
record!(Bounce, "bounce", 1, |this| -> Id { this.0.plan.redemption });

/// The mints of one amount that had no [`Ordered`] when they were posted.
pub(super) fn unordered_mints(units: u64) -> Shelf {
    Shelf::of("unordered mints", &units)
}

/// Present once every stored mint has been looked at for that.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct MintsIndexed;
record!(MintsIndexed, "unordered mints indexed", 1, |_| -> () {});
