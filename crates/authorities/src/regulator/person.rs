//! The register's record of one person.

use borsh::{BorshDeserialize, BorshSerialize};
use paxpay_protocol::{Bytes, Counters, Payee};
use paxpay_vault::record;

/// A person's latest admission.
#[derive(Clone, BorshSerialize, BorshDeserialize)]
pub(super) struct Person {
    pub(super) tag: Bytes<32>,
    /// The identity as it was first written, before it was normalised.
    pub(super) identity: String,
    pub(super) payee: Payee,
    pub(super) generation: u32,
    pub(super) tier: u8,
    pub(super) opening_total: u64,
}
record!(Person, "person", 1, |this| -> Bytes<32> { this.tag });

/// One generation of a person's account. The record is kept when the next generation is attested.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Attested {
    pub(super) person: Person,
    /// When the generation was attested, in Unix seconds. A register of format 1 did not note the
    /// time.
    pub(super) time: Option<u64>,
}
record!(Attested, "generation", 1, |this| -> (Bytes<32>, u32) {
    (this.person.tag, this.person.generation)
});

/// The counters that one generation of a person's account took over from the one before.
#[derive(BorshSerialize, BorshDeserialize)]
pub(super) struct Carried {
    pub(super) tag: Bytes<32>,
    pub(super) generation: u32,
    pub(super) counters: Counters,
}
record!(Carried, "carried counters", 1, |this| -> (Bytes<32>, u32) {
    (this.tag, this.generation)
});
