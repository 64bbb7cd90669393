//! The uses of MiMC that every relation shares, because coins, serials and histories outlive a
//! relation. The circuits compute the same hashes with their own gadgets.

use ark_ff::{BigInteger, Field as _, PrimeField};
use paxpay_blindsig::Scalar;
use paxpay_mimc::{incr, prf, tagged};

use crate::Field;

/// Bits of a coin's digest that are signed, and of a payee's key that its history entry names.
pub const MESSAGE_BITS: usize = 252;

/// One tag per use. On any one network, each has a fixed number of inputs.
#[allow(missing_docs, reason = "each is named after the function that uses it")]
pub mod tags {
    use paxpay_mimc::Tag;

    pub const OWNER: Tag = Tag::new("paxpay/owner");
    pub const SERIAL: Tag = Tag::new("paxpay/serial");
    pub const PADDING_SERIAL: Tag = Tag::new("paxpay/padding-serial");
    pub const ESCROW_SERIAL: Tag = Tag::new("paxpay/escrow-serial");
    pub const COIN: Tag = Tag::new("paxpay/coin");
    pub const COMPLIANCE_COIN: Tag = Tag::new("paxpay/compliance-coin");
    pub const HISTORY: Tag = Tag::new("paxpay/history");
}

/// `2^exponent`.
pub fn power_of_two(exponent: usize) -> Field {
    Field::from(2u8).pow([exponent as u64])
}

/// The `count` bits of `value` from `start` on, as a number.
pub fn bit_range(value: Field, start: usize, count: usize) -> Field {
    let shifted = value.into_bigint() >> start as u32;
    let excess = 384 - count as u32;
    Field::from_bigint(shifted << excess >> excess).unwrap_or_default()
}

/// Whether `value` is below `2^bits`.
pub(crate) fn fits(value: Field, bits: usize) -> bool {
    value.into_bigint().num_bits() as usize <= bits
}

/// A scalar's integer, as an element of the larger field.
pub fn embed(scalar: &Scalar) -> Field {
    Field::from_le_bytes_mod_order(&scalar.into_bigint().to_bytes_le())
}

/// Undoes [`embed`].
pub(crate) fn reduce(value: Field) -> Scalar {
    Scalar::from_le_bytes_mod_order(&value.into_bigint().to_bytes_le())
}

/// The scalar that is signed for a coin with this digest.
pub fn message(digest: Field) -> Scalar {
    reduce(bit_range(digest, 0, MESSAGE_BITS))
}

/// `apk`, the public half of a spending key.
pub(crate) fn owner(ask: Field) -> Field {
    prf(tags::OWNER, ask, &[Field::from(0u8)])
}

/// What spending the coin with this `rho` reveals.
pub fn serial(ask: Field, rho: Field) -> Field {
    prf(tags::SERIAL, ask, &[rho])
}

/// What an unused input slot reveals.
pub fn padding_serial(ask: Field, seed: Field, slot: usize) -> Field {
    tagged(tags::PADDING_SERIAL, &[ask, seed, Field::from(slot as u64)])
}

/// A coin's digest.
pub fn coin(owner: Field, rho: Field, value: Field, is_change: bool) -> Field {
    tagged(
        tags::COIN,
        &[
            owner,
            rho,
            value + power_of_two(64) * Field::from(is_change),
        ],
    )
}

/// An escrow coin's kind is two to this power, above its value and the bit for change.
pub const ESCROW_KIND_BIT: usize = 65;

/// An escrow coin's digest. A contract's hash stands in the place of an owner.
pub fn escrow_coin(contract: Field, rho: Field, value: Field) -> Field {
    tagged(
        tags::COIN,
        &[contract, rho, value + power_of_two(ESCROW_KIND_BIT)],
    )
}

/// What claiming an escrow coin reveals. It is the same whoever wins. It takes the contract's id and not
/// its hash, which a request for a waiver shows together with `rho`.
pub fn escrow_serial(contract_id: Field, rho: Field) -> Field {
    tagged(tags::ESCROW_SERIAL, &[contract_id, rho])
}

/// A compliance coin's numbers in one element: 64, 32 and 2 bits.
pub fn standing(total: Field, generation: Field, tier: Field) -> Field {
    total + power_of_two(64) * generation + power_of_two(96) * tier
}

/// The widths of what relation 2 adds to a [`standing`]: the period, and for that period the amount
/// sent, the amount taken in and the number of transfers.
pub const COUNTER_BITS: [usize; 4] = [12, 64, 64, 32];
/// Where the first of those begins.
pub const COUNTERS_START: usize = 98;
/// Where a history entry's period begins.
pub const ENTRY_PERIOD_START: usize = 66 + MESSAGE_BITS;
/// The bit by which relation 3 marks the entry of a payment that funds no contract.
pub const ENTRY_OUTRIGHT_BIT: usize = ENTRY_PERIOD_START + COUNTER_BITS[0];

/// What the counters add to a [`standing`]. Relation 1 takes only a coin whose counters are zero.
pub fn counters(counters: [Field; 4]) -> Field {
    let highest_first = counters.iter().zip(COUNTER_BITS).rev();
    let packed = highest_first.fold(Field::from(0u8), |above, (counter, bits)| {
        above * power_of_two(bits) + counter
    });
    packed * power_of_two(COUNTERS_START)
}

/// A compliance coin's digest.
pub fn compliance_coin(owner: Field, rho: Field, standing: Field, history: Field) -> Field {
    tagged(tags::COMPLIANCE_COIN, &[owner, rho, standing, history])
}

/// A history entry in one element: 64 bits of amount, 2 of kind, the low bits of the payee, the
/// period, and the mark of an outright payment.
pub(crate) fn entry(
    amount: Field,
    kind: u8,
    payee: Field,
    period: Field,
    is_outright: bool,
) -> Field {
    amount
        + power_of_two(64) * Field::from(kind)
        + power_of_two(66) * payee_bits(payee)
        + power_of_two(ENTRY_PERIOD_START) * period
        + power_of_two(ENTRY_OUTRIGHT_BIT) * Field::from(is_outright)
}

/// What a history entry keeps of a payee's `apk`. Entries must be compared by this alone.
pub fn payee_bits(owner: Field) -> Field {
    bit_range(owner, 0, MESSAGE_BITS)
}

/// The history with one more entry.
pub(crate) fn extend_history(history: Field, entry: Field, blinding: Field) -> Field {
    incr(tags::HISTORY, history, entry, blinding)
}
