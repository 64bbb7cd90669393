//! The mark `[pax-invoice ID]`, with which a payment's memo names an invoice. A note has no other
//! room for the id, and this way any wallet that can send a memo can pay an invoice.

use paxpay_protocol::Bytes;

/// The random id that a payee gives an invoice.
pub type InvoiceId = Bytes<8>;

/// The most bytes of text that fit into a memo beside the longest mark.
pub const MAX_INVOICE_MEMO_BYTES: usize = 90;

const OPENING: &str = "[pax-invoice ";
const FURTHER: &str = " again";

/// The end of a memo that names an invoice.
#[derive(Clone, Copy)]
pub struct InvoiceMark {
    /// The invoice that the memo names.
    pub id: InvoiceId,
    /// Whether the payer knows that it has paid on this invoice before, and means to pay more.
    pub is_further: bool,
}

impl InvoiceMark {
    /// Splits a memo into its text and its mark, if it ends with a mark.
    pub fn split(memo: &str) -> Option<(&str, Self)> {
        let (text, mark) = memo.strip_suffix(']')?.rsplit_once(OPENING)?;
        let further = mark.strip_suffix(FURTHER);
        let id = further.unwrap_or(mark).parse().ok()?;
        Some((
            text.trim_end(),
            Self {
                id,
                is_further: further.is_some(),
            },
        ))
    }

    /// The mark at the end of a memo, if it has one.
    pub fn of(memo: &str) -> Option<Self> {
        Self::split(memo).map(|(_, mark)| mark)
    }

    /// The memo that consists of `text` and then this mark.
    pub fn after(self, text: &str) -> String {
        let gap = if text.is_empty() { "" } else { " " };
        let further = if self.is_further { FURTHER } else { "" };
        format!("{text}{gap}{OPENING}{}{further}]", self.id)
    }
}

#[cfg(test)]
mod tests {
    use paxpay_protocol::MAX_MEMO_BYTES;

    use super::*;

    #[test]
    fn the_last_mark_counts_and_the_longest_memo_fits() {
        let [first, last] = [1, 2].map(|byte| InvoiceMark {
            id: Bytes([byte; 8]),
            is_further: byte == 2,
        });
        let memo = last.after(&first.after(""));
        let (text, mark) = InvoiceMark::split(&memo).unwrap();
        assert_eq!(
            (text, mark.id, mark.is_further),
            ("[pax-invoice 0101010101010101]", last.id, true)
        );
        assert!(last.after(&"a".repeat(MAX_INVOICE_MEMO_BYTES)).len() <= MAX_MEMO_BYTES);
        assert!(InvoiceMark::of("[pax-invoice 01]").is_none());
    }
}
