//! What came of the money that a wallet has given back to the issuer.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::{Amount, Result};
use paxpay_common::{
    Code, Days, RedemptionState, code_of, discreet_debug, lines, read_notice, timestamp,
};
use paxpay_protocol::{Id, Note};
use paxpay_vault::{Transaction, damaged, record};
use serde::Serialize;

use super::history_index::Line;
use super::sent_times::time_of;
use super::statement_index::redemption_lines;
use crate::wallet::state::{Transfer, Wallet};

/// A final redemption of this wallet's, as of the last sync.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct RedemptionReport {
    /// The id of the transfer that made the redemption.
    pub id: Id,
    /// When the redemption was made, in RFC 3339.
    pub time: String,
    /// The amount that was redeemed.
    pub amount: Amount,
    /// Where the issuer is to pay the money out.
    pub to: String,
    /// What the issuer has told this wallet.
    pub state: RedemptionState,
    /// The bank's reference if the redemption is settled, or the reason if it was returned.
    pub remark: Option<String>,
    /// Whether the redemption withheld the wallet's address. The issuer then cannot tell the wallet
    /// that it is settled.
    pub anonymous: bool,
}
discreet_debug!(RedemptionReport, state);

/// A received memo that has the form of an issuer's notice. Anyone could have sent it, so it counts
/// only if its code matches one of this wallet's redemptions.
#[derive(BorshSerialize, BorshDeserialize)]
struct Notice {
    code: Code,
    remark: String,
}
record!(Notice, "notice", 1, |this| -> Code { this.code });

pub(crate) fn keep_notice(store: &Transaction, note: &Note) -> Result<()> {
    match read_notice(&note.memo) {
        Some((code, remark)) => store
            .put_new(&Notice {
                code,
                remark: remark.into(),
            })
            .map(drop),
        None => Ok(()),
    }
}

pub(crate) fn has_notice(store: &Transaction, note: &Note) -> Result<bool> {
    read_notice(&note.memo).map_or(Ok(false), |(code, _)| {
        Ok(store.get::<Notice>(&code)?.is_some())
    })
}

fn report(store: &Transaction, wallet: &Wallet, transfer: &Transfer) -> Result<RedemptionReport> {
    let plan = transfer.plan().ok_or_else(damaged)?;
    let draft = wallet.redraft(&transfer.intent, &transfer.request.body)?;
    let (payment, note) = plan
        .payments
        .first()
        .zip(draft.notes.first())
        .ok_or_else(damaged)?;
    let (mut state, mut remark) = (RedemptionState::Open, None);
    for outcome in [RedemptionState::Settled, RedemptionState::Returned] {
        if let Some(notice) = store.get::<Notice>(&code_of(note.rho, outcome))? {
            (state, remark) = (outcome, Some(notice.remark));
        }
    }
    if wallet.network().file().genesis().pool.is_some() {
        (state, remark) = (RedemptionState::Signed, None);
    }
    Ok(RedemptionReport {
        id: transfer.id,
        time: timestamp(time_of(store, transfer)?.0),
        amount: wallet.network().currency().amount(payment.amount),
        to: payment.memo.clone(),
        state,
        remark: remark.filter(|remark| !remark.is_empty()),
        anonymous: !payment.with_reply_address,
    })
}

/// # Redemptions
impl Wallet {
    /// The final redemptions of some days, and what the issuer has said of each by the last sync.
    pub fn redemptions(&self, days: Days) -> Result<Vec<RedemptionReport>> {
        self.vault().read(|store| {
            let report_of = |(line, _)| match line {
                Line::Sent((id, _)) => report(store, self, &store.get(&id)?.ok_or_else(damaged)?),
                _ => Err(damaged()),
            };
            lines(store, redemption_lines(), days)?
                .into_iter()
                .map(report_of)
                .collect()
        })
    }
}
