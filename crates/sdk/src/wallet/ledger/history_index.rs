//! The order of the history. Each payment has one small record here, which points at its details,
//! so that a page is found without reading the rest.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_client::Result;
use paxpay_vault::{Transaction, record};

use crate::wallet::state::Slot;

/// A reference to one payment. The order in which lines were stored is the order of the history.
#[derive(Clone, Copy, BorshSerialize, BorshDeserialize)]
pub(crate) enum Line {
    /// A payment to this wallet. It is shown once it has been credited.
    Received(Slot),
    /// A payment or a redemption in one of this wallet's transfers.
    Sent(Slot),
    /// An upgrade met a damaged record, so the history before this line is not known.
    Unreadable,
}
record!(Line, "history line", 1, |this| -> Line { *this });

/// Appends the line, unless the history has it already.
pub(crate) fn add_line(store: &Transaction, line: Line) -> Result<()> {
    store.put_new(&line).map(drop)
}
