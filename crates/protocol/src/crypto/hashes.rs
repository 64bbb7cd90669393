//! The uses of MiMC that every relation shares, because coins, serials and histories outlive a
//! relation. The circuits compute the same hashes with their own gadgets.

use ark_ff::{BigInteger, Field as _, PrimeField};
use paxpay_blindsig::Scalar;
use paxpay_mimc::{incr, prf, tagged};

use crate::Field;

/// How many low bits of a coin's digest are signed. A history entry keeps the same number of bits
/// of a payee's `apk`.
pub const MESSAGE_BITS: usize = 252;

/// The tags that keep the uses of MiMC apart. On any one network, each tag is used with a fixed
/// number of inputs.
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

/// Converts a scalar of the signature scheme to the same integer in the circuits' larger field.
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

/// The serial that is revealed when the holder of `ask` spends the coin with this `rho`.
pub fn serial(ask: Field, rho: Field) -> Field {
    prf(tags::SERIAL, ask, &[rho])
}

/// The serial that an unused input slot reveals, which looks like that of a real coin.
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

/// The bit that marks an escrow coin. It lies above the coin's 64-bit value and the bit for change.
pub const ESCROW_KIND_BIT: usize = 65;

/// An escrow coin's digest. A contract's hash stands in the place of an owner.
pub fn escrow_coin(contract: Field, rho: Field, value: Field) -> Field {
    tagged(
        tags::COIN,
        &[contract, rho, value + power_of_two(ESCROW_KIND_BIT)],
    )
}

/// The serial that a claim of an escrow coin reveals, which is the same whoever wins.
///
/// The serial comes from the contract's id, and not from its hash. A request for a waiver shows the
/// hash together with `rho`, which would let the regulator compute the serial.
pub fn escrow_serial(contract_id: Field, rho: Field) -> Field {
    tagged(tags::ESCROW_SERIAL, &[contract_id, rho])
}

/// Packs a compliance coin's total (64 bits), generation (32 bits) and tier (2 bits) into one
/// element, which is called the coin's standing.
pub fn standing(total: Field, generation: Field, tier: Field) -> Field {
    total + power_of_two(64) * generation + power_of_two(96) * tier
}

/// The widths of what relation 2 adds to a [`standing`]: the period, and for that period the amount
/// sent, the amount taken in and the number of transfers.
pub const COUNTER_BITS: [usize; 4] = [12, 64, 64, 32];
/// The bit of a [`standing`] at which the fields of [`COUNTER_BITS`] begin.
pub const COUNTERS_START: usize = 98;
/// The bit of a packed history entry at which its period begins.
pub const ENTRY_PERIOD_START: usize = 66 + MESSAGE_BITS;
/// The bit by which relation 3 marks the entry of a payment that funds no contract.
pub const ENTRY_OUTRIGHT_BIT: usize = ENTRY_PERIOD_START + COUNTER_BITS[0];

/// Packs the period and its three counters into the number that is added to a [`standing`].
/// Relation 1 can spend only a compliance coin whose counters are zero.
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

/// Packs a history entry into one element, from the lowest bits up: 64 bits of amount, 2 of kind,
/// the low bits of the payee, the period, and the mark of an outright payment.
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

/// The low bits of a payee's `apk`, which are all that a history entry keeps of the payee. Compare
/// an entry's payee with these bits, and never with the whole `apk`.
pub fn payee_bits(owner: Field) -> Field {
    bit_range(owner, 0, MESSAGE_BITS)
}

/// The history with one more entry.
pub(crate) fn extend_history(history: Field, entry: Field, blinding: Field) -> Field {
    incr(tags::HISTORY, history, entry, blinding)
}
