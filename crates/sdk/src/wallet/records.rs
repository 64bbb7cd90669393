//! What a wallet stores besides its identity and its transfers. Facts may arrive in any order, as
//! they do in a restore, so nothing here is ever unspent or unconfirmed again.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_common::stamps::Stamps;
use paxpay_protocol::{Bytes, Coin, ComplianceCoin, Id, Note, Rho, Signed};
use paxpay_vault::{Transaction, record};
use rand::Rng;

/// The state by which unspent coins and compliance coins are selected.
pub(super) const UNSPENT: u8 = 0;

/// How many syncs in a row have left some validator's log unread.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct UnreadLogs(pub(super) u32);

record!(UnreadLogs, "unread logs", 1, |_| -> () {});

/// When a scan last read a quorum of logs to their ends, in Unix seconds.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct LastScan(pub(super) u64);
record!(LastScan, "last scan", 1, |_| -> () {});

impl LastScan {
    /// A scan that finds nothing is worth a write only this often.
    pub(super) const PRECISION_SECONDS: u64 = 60;
}

/// Stored only through `put_coin`, which keeps the index of coins true.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct OwnedCoin {
    pub(super) signed: Signed<Coin>,
    pub(super) spent: bool,
    /// False while it is known only from a token, so that a restore might miss it.
    pub(super) recoverable: bool,
}
record!(
    OwnedCoin,
    "coin",
    1,
    |this| -> Rho { this.signed.coin.rho },
    u8::from(this.spent)
);

#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct OwnedAccount {
    pub(super) signed: Signed<ComplianceCoin>,
    pub(super) spent: bool,
}
record!(
    OwnedAccount,
    "compliance coin",
    1,
    |this| -> Rho { this.signed.coin.rho },
    u8::from(this.spent)
);

/// A request's id and the number of one of its outputs.
pub(super) type Slot = (Id, u8);

/// A payment that has been credited. It is stored only through `put_credit`. The stored name of its kind must stay as it is.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Credit {
    pub(super) slot: Slot,
    pub(super) note: Note,
    /// When this wallet folder learned of it.
    pub(super) first_seen: u64,
    pub(super) stamps: Stamps,
    pub(super) in_logs: bool,
}
record!(Credit, "receipt", 2, |this| -> Slot { this.slot });

/// The payment that was made with an idempotency key.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct KeyUse {
    pub(super) hash: Bytes<32>,
    pub(super) slot: Slot,
}
record!(KeyUse, "idempotency key", 1, |this| -> Bytes<32> {
    this.hash
});

/// While this exists, the logs are read whole, because they hold transfers that another copy of the
/// wallet made. A scan that reaches their ends removes it.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct ReadWhole;
record!(ReadWhole, "read whole", 1, |_| -> () {});

/// A compliance coin whose serial stands in a reopening request, which the regulator shows to the validators.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Probed(pub(super) Rho);
record!(Probed, "probed", 1, |this| -> Rho { this.0 });

/// A restore was told to read the logs only from this Unix time on.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct ReadSince(pub(super) u64);
record!(ReadSince, "read since", 1, |_| -> () {});

/// The proxy that the user last chose, as [`Settings::proxy`](crate::Settings::proxy) takes it.
#[derive(PartialEq, BorshSerialize, BorshDeserialize)]
pub(super) struct ChosenProxy(pub(super) String);
record!(ChosenProxy, "chosen proxy", 1, |_| -> () {});

/// What this folder adds to a payment's place to make its cursor. It is random, so that another folder's
/// cursor fits none of this one's payments. A folder without this record adds nothing.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct CursorBase(pub(super) u64);
record!(CursorBase, "cursor base", 1, |_| -> () {});

impl CursorBase {
    /// Cursors stay below 2^53, so a program that reads JSON numbers as floats keeps them whole.
    pub(super) fn random() -> Self {
        Self(rand::thread_rng().gen_range(1..1 << 20) << 32)
    }

    pub(super) fn read(store: &Transaction) -> Result<u64> {
        Ok(store.get(&())?.map_or(0, |Self(base)| base))
    }
}
