//! The circuit for transfers, of any shape and under any relation.

use paxpay_blindsig::PublicKey;
use paxpay_protocol::hashes::tags;
use paxpay_protocol::poseidon::Domain;
use paxpay_protocol::{Circuit, Field, ProofStatement, Rule, Shape, Version, Witness};

use crate::builder::Builder;
use crate::compliance::Account;
use crate::flows::{Flows, Paid, Spent};
use crate::gadgets::hashes::CoinsOf;
use crate::gadgets::signatures::{enforce_signed, most_variables};
use crate::gadgets::{hashes, poseidon};
use crate::num::Num;
use crate::outputs::Public;

/// Enforces that each public serial is derived from the coin, or the padding, in its slot.
///
/// A real serial and a padding serial both end in one MiMC compression. So each slot selects that
/// compression's operands, which is cheaper than computing both serials.
fn enforce_serials(
    builder: &mut Builder,
    serials: &[Num],
    ask: &Num,
    seed: &Num,
    inputs: &[Spent],
    account: Option<&Account>,
) {
    let real_prefix = hashes::tagged(builder.under(Rule::Serial), tags::SERIAL, &[ask]);
    let padding_prefix = hashes::tagged(builder, tags::PADDING_SERIAL, &[ask, seed]);
    let mut operands = Vec::new();
    for (slot, input) in (0u64..).zip(inputs) {
        let prefix = builder.select(&input.real, &real_prefix, &padding_prefix);
        operands.push((
            prefix,
            builder.select(&input.real, &input.rho, &Num::constant(slot)),
        ));
    }
    operands.extend(account.map(|account| (real_prefix, account.rho.clone())));
    assert_eq!(operands.len(), serials.len());
    for ((prefix, last), serial) in operands.iter().zip(serials) {
        let derived = hashes::compress(builder, prefix, last);
        builder.enforce_equal(&derived, serial);
    }
}

/// Whether the statement's circuit can fund a contract. Only a standard transfer can, and not under
/// relation 1.
pub(crate) fn can_fund(statement: &ProofStatement) -> bool {
    statement.relation != Version::FIRST
        && statement.circuit() == Circuit::Transfer(Shape::Standard)
}

/// The digest of a payment's coin, which goes into escrow if the bit `funds` says so. The
/// contract's hash is computed from the transfer's own sender, recipient and amount, so an escrow
/// cannot get round the limits, the list or the history.
fn paid_or_funded(
    builder: &mut Builder,
    sender: &Num,
    payment: &Paid,
    rho: &Num,
    (funds, details): (&Num, Field),
) -> Num {
    let details = builder.witness(details);
    let contract = poseidon::hash(
        builder,
        Domain::Contract,
        &[sender, &payment.owner, &payment.value, &details],
    );
    let owner = builder.select(funds, &contract, &payment.owner);
    hashes::payment_or_escrow(builder, &owner, rho, &payment.value, funds)
}

/// Enforces relation 3's rule that a redemption's first output belongs to its sender and funds no
/// contract. By opening that output, the note to the issuer can prove who redeemed.
fn enforce_redeemer(builder: &mut Builder, flows: &Flows, sender: &Num, funds: &Num) {
    let (builder, zero) = (builder.under(Rule::Redemption), Num::constant(0));
    if let Some(first) = flows.payments.first() {
        builder.enforce(&(&first.owner - sender), &flows.redeemed, &zero);
        builder.enforce(funds, &flows.redeemed, &zero);
    }
}

pub(crate) fn transfer(
    builder: &mut Builder,
    public: &Public,
    witness: &Witness,
    committee: &PublicKey,
) {
    let (secrets, period_secrets) = (&witness.secrets, witness.period_secrets.as_ref());
    let (ask, seed) = (builder.witness(secrets.ask), builder.witness(secrets.seed));
    let flows = Flows::balanced(builder, secrets, &public.terms[0]);
    let owner = hashes::owner(builder.under(Rule::Signature), &ask);
    let own_coins = CoinsOf::new(builder, &owner);
    let account = secrets
        .compliance
        .as_ref()
        .map(|compliance| Account::allocate(builder, &owner, compliance, period_secrets));
    enforce_serials(
        builder,
        &public.serials,
        &ask,
        &seed,
        &flows.inputs,
        account.as_ref(),
    );

    // The first coin in `signed` is always real: the compliance coin, or on a plain network the
    // first input. A padding slot repeats that coin's digest and signature.
    let mut signed: Vec<_> = account
        .iter()
        .map(|account| account.signed(builder))
        .collect();
    for (input, secret) in flows.inputs.iter().zip(&secrets.inputs) {
        let mut digest = own_coins.coin(
            builder.under(Rule::Signature),
            &input.rho,
            &input.value,
            &input.is_change,
        );
        match signed.first() {
            Some((always_real, _)) => digest = builder.select(&input.real, &digest, always_real),
            None => builder
                .under(Rule::Padding)
                .enforce_equal(&input.real, &Num::constant(1)),
        }
        signed.push((digest, secret.signature));
    }
    builder.both(
        most_variables(signed.len()),
        |builder| {
            enforce_signed(
                builder.under(Rule::Signature),
                committee,
                public.hashing,
                &signed,
            )
        },
        |builder| {
            let rhos = public.rhos(builder, &seed);
            let (mut digests, mut funds) = (Vec::new(), Num::constant(0));
            for (payment, rho) in flows.payments.iter().zip(&rhos) {
                digests.push(if can_fund(&witness.statement) {
                    let details = witness.funding();
                    funds = builder.bit(details.is_some());
                    paid_or_funded(
                        builder,
                        &owner,
                        payment,
                        rho,
                        (&funds, details.unwrap_or_default()),
                    )
                } else {
                    CoinsOf::new(builder, &payment.owner).coin(
                        builder,
                        rho,
                        &payment.value,
                        &Num::constant(0),
                    )
                });
            }
            digests.push(own_coins.coin(
                builder,
                &rhos[digests.len()],
                &flows.change,
                &Num::constant(1),
            ));
            let is_third = witness.statement.relation >= Version::THIRD;
            if is_third {
                enforce_redeemer(builder, &flows, &owner, &funds);
            }
            if let Some(account) = account {
                digests.push(account.successor(
                    builder,
                    &flows,
                    &public.terms[1..],
                    &rhos[digests.len()],
                    is_third.then(|| funds.not()).as_ref(),
                ));
            }
            public.enforce_outputs(builder, &digests, secrets);
        },
    );
}
