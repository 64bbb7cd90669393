//! The MiMC hash as a gadget, at 489 constraints per element. The hashes and packings here must
//! match those of `paxpay_protocol::hashes`.

use paxpay_mimc::{ROUNDS, Tag, round_constants};
use paxpay_protocol::hashes::{
    COUNTER_BITS, COUNTERS_START, ENTRY_OUTRIGHT_BIT, ENTRY_PERIOD_START, ESCROW_KIND_BIT,
    power_of_two, tags,
};

use crate::builder::Builder;
use crate::num::Num;

pub(crate) fn compress(builder: &mut Builder, state: &Num, input: &Num) -> Num {
    let mut x = input.clone();
    for (round, constant) in round_constants().iter().enumerate() {
        let [left, right] = builder.factors_of_fifth_power(&(x + state + *constant));
        x = if round + 1 < ROUNDS {
            builder.mul(&left, &right)
        } else {
            builder.mul_add(&left, &right, &Num::sum([state, state, input]))
        };
    }
    x
}

/// Continues a hash from `state`. The state after a shared prefix can be continued many times.
pub(crate) fn absorb(builder: &mut Builder, state: &Num, inputs: &[&Num]) -> Num {
    inputs.iter().fold(state.clone(), |state, input| {
        compress(builder, &state, input)
    })
}

pub(crate) fn tagged(builder: &mut Builder, tag: Tag, inputs: &[&Num]) -> Num {
    absorb(builder, &Num::constant(tag.state()), inputs)
}

pub(crate) fn owner(builder: &mut Builder, ask: &Num) -> Num {
    tagged(builder, tags::OWNER, &[ask, &Num::constant(0)])
}

/// Hashes the coins of one owner, absorbing the owner once.
pub(crate) struct CoinsOf(Num);

impl CoinsOf {
    pub(crate) fn new(builder: &mut Builder, owner: &Num) -> Self {
        Self(tagged(builder, tags::COIN, &[owner]))
    }

    /// The digest of one of the owner's coins. `value` must be below 2^64, and `is_change` must be
    /// a bit.
    pub(crate) fn coin(
        &self,
        builder: &mut Builder,
        rho: &Num,
        value: &Num,
        is_change: &Num,
    ) -> Num {
        absorb(
            builder,
            &self.0,
            &[rho, &(value + is_change * power_of_two(64))],
        )
    }
}

/// The digest of a payment coin, or of an escrow coin if the bit `in_escrow` is one. For an escrow
/// coin, `owner` is the contract's hash. `value` must be below 2^64.
pub(crate) fn payment_or_escrow(
    builder: &mut Builder,
    owner: &Num,
    rho: &Num,
    value: &Num,
    in_escrow: &Num,
) -> Num {
    let packed = value + in_escrow * power_of_two(ESCROW_KIND_BIT);
    tagged(builder, tags::COIN, &[owner, rho, &packed])
}

/// Hashes the compliance coins of one owner, absorbing the owner once.
pub(crate) struct ComplianceCoinsOf(Num);

impl ComplianceCoinsOf {
    pub(crate) fn new(builder: &mut Builder, owner: &Num) -> Self {
        Self(tagged(builder, tags::COMPLIANCE_COIN, &[owner]))
    }

    pub(crate) fn compliance_coin(
        &self,
        builder: &mut Builder,
        rho: &Num,
        standing: &Num,
        history: &Num,
    ) -> Num {
        absorb(builder, &self.0, &[rho, standing, history])
    }
}

/// Packs a compliance coin's numbers into one element, its standing. `total` must be below 2^64,
/// `generation` below 2^32, and `tier` below 4.
pub(crate) fn standing(total: &Num, generation: &Num, tier: &Num) -> Num {
    total + generation * power_of_two(64) + tier * power_of_two(96)
}

/// Packs the period and its three counters into the number that is added to a [`standing`]. Each
/// must fit its width in [`COUNTER_BITS`].
pub(crate) fn counters(counters: &[Num; 4]) -> Num {
    let mut start = COUNTERS_START;
    let shifts = COUNTER_BITS.map(|bits| {
        start += bits;
        power_of_two(start - bits)
    });
    Num::combine(shifts.into_iter().zip(counters))
}

/// Adds to a packed history entry the period that it was booked in.
pub(crate) fn dated(entry: &Num, period: &Num) -> Num {
    entry + period * power_of_two(ENTRY_PERIOD_START)
}

/// Adds to a packed history entry the bit that marks a payment which funds no contract.
pub(crate) fn marked(entry: &Num, is_outright: &Num) -> Num {
    entry + is_outright * power_of_two(ENTRY_OUTRIGHT_BIT)
}

/// Packs a history entry into one element. `payee` must already be cut to the low bits of its
/// `apk`.
pub(crate) fn entry(amount: &Num, kind: &Num, payee: &Num) -> Num {
    amount + payee * power_of_two(66) + kind * power_of_two(64)
}

pub(crate) fn extend_history(
    builder: &mut Builder,
    history: &Num,
    entry: &Num,
    blinding: &Num,
) -> Num {
    tagged(builder, tags::HISTORY, &[history, entry, blinding])
}
