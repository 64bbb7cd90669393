//! What became of a redemption, and the memo in which the issuer tells its holder.
//!
//! Anyone can send a wallet a memo. So the issuer's has a code that follows from the redemption's note,
//! which only the two of them can read.

use paxpay_protocol::{Bytes, Id, Rho, digest};
use serde::Serialize;

/// What is left of a memo for the bank's reference, or the reason.
pub const MAX_REMARK_BYTES: usize = 70;

/// Where a redemption stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RedemptionState {
    /// The issuer has not decided.
    Open,
    /// The issuer has undertaken to pay it out.
    Settled,
    /// The issuer has rejected it, and given the money back.
    Returned,
}

/// Names one outcome of one redemption. Only the holder and the issuer can work it out.
pub type Code = Bytes<12>;

/// `secret` is the `rho` in the redemption's note.
pub fn code_of(secret: Rho, state: RedemptionState) -> Code {
    let hash = digest("redemption's outcome", &(secret, state.to_string()));
    Bytes(std::array::from_fn(|place| hash.0[place]))
}

/// The memo in which the issuer tells a holder the outcome of the redemption `id`.
pub fn notice(id: &Id, secret: Rho, state: RedemptionState, remark: &str) -> String {
    let memo = format!(
        "redemption {:.8} {state} [{}] {remark}",
        id.to_string(),
        code_of(secret, state)
    );
    memo.trim_end().into()
}

/// The code and the remark, if the memo has the form of a notice.
pub fn read_notice(memo: &str) -> Option<(Code, &str)> {
    let (code, remark) = memo
        .strip_prefix("redemption ")?
        .split_once('[')?
        .1
        .split_once(']')?;
    Some((code.parse().ok()?, remark.trim_start()))
}

#[cfg(test)]
mod tests {
    use paxpay_protocol::MAX_MEMO_BYTES;

    use super::*;

    #[test]
    fn the_longest_notice_fits_a_memo_and_reads_back() {
        let (remark, state) = ("]".repeat(MAX_REMARK_BYTES), RedemptionState::Returned);
        let memo = notice(&Bytes([7; 32]), Rho::default(), state, &remark);
        assert!(memo.len() <= MAX_MEMO_BYTES);
        assert_eq!(
            read_notice(&memo),
            Some((code_of(Rho::default(), state), &*remark))
        );
    }
}
