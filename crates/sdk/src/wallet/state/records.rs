//! What a wallet stores besides its transfers: its identity, its coins, the payments that it has
//! received, the markers that steer its scans, and the renewals that it awaits.
//!
//! Facts may arrive in any order, as they do in a restore. So a coin that is marked as spent never
//! becomes unspent again.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{ErrorKind, Result};
use paxpay_common::Stamps;
use paxpay_protocol::{
    Bytes, Coin, ComplianceCoin, Id, Note, Rho, Signed, SpendingKey, ViewingKey,
};
use paxpay_vault::{Transaction, record};
use rand::Rng;
use zeroize::Zeroize;

/// The state by which unspent coins and compliance coins are selected.
pub(crate) const UNSPENT: u8 = 0;

/// How many syncs in a row have left some validator's log unread.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct UnreadLogs(pub(crate) u32);

record!(UnreadLogs, "unread logs", 1, |_| -> () {});

/// When a scan last read a quorum of logs to their ends, in Unix seconds.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct LastScan(pub(crate) u64);
record!(LastScan, "last scan", 1, |_| -> () {});

impl LastScan {
    /// A scan that finds nothing is worth a write only this often.
    pub(crate) const PRECISION_SECONDS: u64 = 60;
}

/// A coin that belongs or belonged to the wallet. Store it only through `put_coin`, which keeps the
/// index of coins up to date.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct OwnedCoin {
    pub(crate) signed: Signed<Coin>,
    pub(crate) spent: bool,
    /// Whether a restore would find the coin. This is false while the coin is known only from a
    /// token.
    pub(crate) recoverable: bool,
}
record!(
    OwnedCoin,
    "coin",
    1,
    |this| -> Rho { this.signed.coin.rho },
    u8::from(this.spent)
);

/// A compliance coin of the wallet's account, spent or not.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct OwnedAccount {
    pub(crate) signed: Signed<ComplianceCoin>,
    pub(crate) spent: bool,
}
record!(
    OwnedAccount,
    "compliance coin",
    1,
    |this| -> Rho { this.signed.coin.rho },
    u8::from(this.spent)
);

/// A request's id and the number of one of its outputs.
pub(crate) type Slot = (Id, u8);

/// A payment that the wallet has received and credited. Store it only through `put_credit`, which
/// keeps the statement up to date. Its kind is stored as "receipt", which must not change.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Credit {
    pub(crate) slot: Slot,
    pub(crate) note: Note,
    /// When this wallet folder learned of the payment, in Unix seconds.
    pub(crate) first_seen: u64,
    pub(crate) stamps: Stamps,
    pub(crate) in_logs: bool,
}
record!(Credit, "receipt", 2, |this| -> Slot { this.slot });

/// The payment that was made with an idempotency key.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct KeyUse {
    pub(crate) hash: Bytes<32>,
    pub(crate) slot: Slot,
}
record!(KeyUse, "idempotency key", 1, |this| -> Bytes<32> {
    this.hash
});

/// A marker record. While it exists, scans download the requests' bodies and not only short
/// entries, because the logs hold transfers that another copy of the wallet has made. A scan that
/// reaches the ends of the logs removes it.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct ReadBodies;
record!(ReadBodies, "read whole", 1, |_| -> () {});

/// A compliance coin whose serial stands in a reopening request, which the regulator shows to the validators.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Probed(pub(crate) Rho);
record!(Probed, "probed", 1, |this| -> Rho { this.0 });

/// A restore was told to read the logs only from this Unix time on.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct ReadSince(pub(crate) u64);
record!(ReadSince, "read since", 1, |_| -> () {});

/// The proxy that the user last chose, as [`Settings::proxy`](crate::Settings::proxy) takes it.
#[derive(PartialEq, BorshSerialize, BorshDeserialize)]
pub(crate) struct ChosenProxy(pub(crate) String);
record!(ChosenProxy, "chosen proxy", 1, |_| -> () {});

/// The number that this folder adds to a payment's place to make its cursor. It is random, so that
/// another folder's cursor matches none of this folder's payments. A folder without this record
/// adds nothing.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct CursorBase(pub(crate) u64);
record!(CursorBase, "cursor base", 1, |_| -> () {});

impl CursorBase {
    /// Cursors stay below 2^53, so a program that reads JSON numbers as floats keeps them whole.
    pub(crate) fn random() -> Self {
        Self(rand::thread_rng().gen_range(1..1 << 20) << 32)
    }

    pub(crate) fn read(store: &Transaction) -> Result<u64> {
        Ok(store.get(&())?.map_or(0, |Self(base)| base))
    }
}

/// Whose wallet this is: its keys, and the network file that it was made for.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Identity {
    pub(crate) network_file: String,
    /// Where proving keys were to be found when the wallet was made.
    pub(crate) key_folders: Vec<String>,
    pub(crate) viewing: ViewingKey,
    /// The key and its phrase; none in a watch-only wallet.
    pub(crate) spending: Option<(SpendingKey, String)>,
}
record!(Identity, "identity", 1, |_| -> () {});

impl Drop for Identity {
    fn drop(&mut self) {
        self.spending
            .iter_mut()
            .for_each(|(_, phrase)| phrase.zeroize());
    }
}

impl Identity {
    pub(crate) fn is_watch_only(&self) -> bool {
        self.spending.is_none()
    }

    fn secrets(&self) -> Result<&(SpendingKey, String)> {
        self.spending.as_ref().ok_or_else(|| {
            ErrorKind::WatchOnly.because("this wallet has only a viewing key, and cannot spend")
        })
    }

    pub(crate) fn spending_key(&self) -> Result<&SpendingKey> {
        Ok(&self.secrets()?.0)
    }

    pub(crate) fn phrase(&self) -> Result<&str> {
        Ok(&self.secrets()?.1)
    }
}

/// The policy's epoch and the network file's version.
pub(crate) type Circumstances = (u64, u64);

/// Why a renewal cannot succeed as things stand.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Obstacle {
    pub(crate) reason: String,
    /// The renewal is not tried again until these circumstances change. Sending it before each
    /// later payment would show validators that those payments have one sender.
    pub(crate) met_under: Circumstances,
}

/// Marks a final transfer that the present committee has yet to sign.
///
/// A transfer that was confirmed just before a change of committee may reach the new members
/// without its certificate. They then hold its locks, but have not signed it. Its payee finds no
/// coin in their logs, and the issuer pays no redemption out. The transfer stays confirmed, and
/// this record stands beside it until the new members have signed a new proof of it.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Renewal {
    /// The transfer's id.
    pub(crate) id: Id,
    pub(crate) obstacle: Option<Obstacle>,
}
record!(Renewal, "renewal", 1, |this| -> Id { this.id });

impl Renewal {
    pub(crate) fn untried(id: Id) -> Self {
        Self { id, obstacle: None }
    }

    pub(crate) fn is_due(&self, now: Circumstances) -> bool {
        self.obstacle
            .as_ref()
            .is_none_or(|obstacle| obstacle.met_under != now)
    }

    /// What the transfer's owner is told.
    pub(crate) fn reason(&self) -> String {
        let outlook = match &self.obstacle {
            None => "Any later call will finish that",
            Some(obstacle) => &format!("That is held up: {}", obstacle.reason),
        };
        format!(
            "it is final, so do not pay again. But the committee has changed, and the new one must sign \
             it too before its payee or the issuer finds it. {outlook}"
        )
    }
}

/// Whether any renewal has no obstacle, and waits only for the validators to answer.
pub(crate) fn has_untried_renewal(store: &Transaction) -> Result<bool> {
    let renewals = store.all::<Renewal>(0)?;
    Ok(renewals.iter().any(|renewal| renewal.obstacle.is_none()))
}
