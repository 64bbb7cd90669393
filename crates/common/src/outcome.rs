//! What became of a redemption, and the *notice*: a memo in which the issuer tells the redeemer.
//!
//! Anyone can send a wallet a memo. So a notice carries a code that is derived from the
//! redemption's note, which only the issuer and the redeemer can read.

use paxpay_protocol::{Bytes, Id, Rho, digest};
use serde::Serialize;

/// The most bytes that a notice has room for as its remark: the bank's reference, or the reason for
/// a rejection.
pub const MAX_REMARK_BYTES: usize = 70;

/// Where a redemption stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RedemptionState {
    /// The issuer has not decided.
    Open,
    /// The issuer has undertaken to pay the redemption out.
    Settled,
    /// The issuer has rejected the redemption, and given the money back.
    Returned,
    /// The redemption is a withdrawal, which the pool pays once anyone makes its call. A wallet reads no chain, and
    /// so does not know whether anyone has.
    Signed,
}

/// Authenticates one outcome of one redemption. Only the redeemer and the issuer can compute it.
pub type Code = Bytes<12>;

/// The code for one outcome of a redemption. `secret` is the `rho` in the redemption's note.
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
