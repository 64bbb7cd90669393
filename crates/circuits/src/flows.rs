//! A transfer's inputs, payments and change, and the rule that they balance.

use paxpay_protocol::{Input, Output, Rule, Secrets};

use crate::builder::Builder;
use crate::num::Num;

/// An input slot.
pub(crate) struct Spent {
    pub(crate) real: Num,
    pub(crate) is_change: Num,
    pub(crate) value: Num,
    pub(crate) rho: Num,
}

impl Spent {
    fn allocate(builder: &mut Builder, input: &Input) -> Self {
        let real = builder.under(Rule::Range).bit(input.real);
        let is_change = builder.bit(input.is_change);
        let (value, rho) = (builder.bounded(input.value, 64), builder.witness(input.rho));
        builder
            .under(Rule::Padding)
            .enforce(&value, &real.not(), &Num::constant(0));
        Self {
            real,
            is_change,
            value,
            rho,
        }
    }
}

/// A recipient's slot.
pub(crate) struct Paid {
    pub(crate) owner: Num,
    pub(crate) value: Num,
}

impl Paid {
    fn allocate(builder: &mut Builder, output: &Output) -> Self {
        Self {
            owner: builder.witness(output.owner),
            value: builder.under(Rule::Range).bounded(output.value, 64),
        }
    }
}

/// Where a transfer's money comes from and goes.
pub(crate) struct Flows {
    pub(crate) inputs: Vec<Spent>,
    pub(crate) payments: Vec<Paid>,
    pub(crate) redeemed: Num,
    /// The sum of the payments and the redeemed amount.
    pub(crate) sent: Num,
    pub(crate) change: Num,
}

impl Flows {
    /// For each input slot, the value of its coin if that is a received payment. Change and padding
    /// give zero.
    pub(crate) fn received(&self, builder: &mut Builder) -> Vec<Num> {
        let received = |input: &Spent| builder.mul(&input.value, &input.is_change.not());
        self.inputs.iter().map(received).collect()
    }

    /// Allocates a transfer's amounts, and enforces that the inputs equal the payments, the change
    /// and the redeemed amount. Every amount is below 2^64, so the sums cannot wrap around the
    /// field.
    pub(crate) fn balanced(builder: &mut Builder, secrets: &Secrets, redeemed: &Num) -> Self {
        let inputs: Vec<_> = secrets
            .inputs
            .iter()
            .map(|input| Spent::allocate(builder, input))
            .collect();
        let payments: Vec<_> = secrets
            .payments
            .iter()
            .map(|output| Paid::allocate(builder, output))
            .collect();
        let change = builder.under(Rule::Range).bounded(secrets.change, 64);
        let sent = Num::sum(payments.iter().map(|payment| &payment.value)) + redeemed;
        builder.under(Rule::Balance).enforce_equal(
            &Num::sum(inputs.iter().map(|input| &input.value)),
            &(&sent + &change),
        );
        // A redemption needs the first payment to be zero. A sweep has no payment slot, so the
        // constant one stands in, which forbids it to redeem.
        let in_its_place = payments
            .first()
            .map_or(Num::constant(1), |first| first.value.clone());
        builder
            .under(Rule::Redemption)
            .enforce(&in_its_place, redeemed, &Num::constant(0));
        Self {
            inputs,
            payments,
            redeemed: redeemed.clone(),
            sent,
            change,
        }
    }
}
