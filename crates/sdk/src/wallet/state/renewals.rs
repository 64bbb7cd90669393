//! Final transfers that the present committee has yet to sign.
//!
//! A transfer that was confirmed just before a change of committee may reach the new members without its
//! certificate. They then hold its locks, and have not signed it. Its payee finds no coin in their logs, and
//! the issuer pays no redemption out. The transfer stays confirmed, and one of these records stands beside it
//! until they have signed a new proof of it.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_protocol::Id;
use paxpay_vault::{Transaction, record};

/// The policy's epoch and the network file's version.
pub(crate) type Circumstances = (u64, u64);

/// Why a renewal cannot succeed as things stand.
#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Obstacle {
    pub(crate) reason: String,
    /// Nothing is sent again until these change. Sending it before each later payment would show validators
    /// that those have one sender.
    pub(crate) met_under: Circumstances,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub(crate) struct Renewal {
    /// That of the transfer.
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

/// Whether any waits only for the validators to answer.
pub(crate) fn has_untried_renewal(store: &Transaction) -> Result<bool> {
    let renewals = store.all::<Renewal>(0)?;
    Ok(renewals.iter().any(|renewal| renewal.obstacle.is_none()))
}
