//! What is particular to the rules of relation 2.

use ark_ff::{AdditiveGroup, Field as _};
use paxpay_blindsig::PublicKey;

use crate::Field;
use crate::crypto::hashes;
use crate::crypto::hashes::{COUNTER_BITS, fits};
use crate::regulation::{Restriction, SecondTerms};
use crate::relations::shared_rules::{RuleChecks, Successor, limit_rules};
use crate::relations::witness::{Compliance, PeriodSecrets, Rule, Witness};

/// What one transfer adds to its account's counters.
struct Booked {
    counted: Field,
    taken_in: Field,
    /// The period, and its three counters afterwards.
    counters: [Field; 4],
}

impl Booked {
    fn of(witness: &Witness, secrets: &PeriodSecrets) -> Self {
        let redeemed = witness.redeemed();
        let counted = witness.sent() - redeemed * Field::from(secrets.exempts_redemption);
        let payment_coins = witness
            .secrets
            .inputs
            .iter()
            .filter(|input| !input.is_change);
        let received: Field = payment_coins.map(|input| input.value).sum();
        let taken_in = received.max(redeemed) - redeemed;
        let [sent, intake, transfers] = match secrets.counters {
            [period, earlier @ ..] if period == secrets.period => earlier,
            _ => [Field::ZERO; 3],
        };
        Self {
            counted,
            taken_in,
            counters: [
                secrets.period,
                sent + counted,
                intake + taken_in,
                transfers + Field::ONE,
            ],
        }
    }
}

pub(in crate::relations) fn successor(witness: &Witness) -> Successor {
    let unregulated = PeriodSecrets::default();
    let booked = Booked::of(
        witness,
        witness.period_secrets.as_ref().unwrap_or(&unregulated),
    );
    Successor {
        counted: booked.counted,
        period: booked.counters[0],
        counters: hashes::counters(booked.counters),
        pays_outright: false,
    }
}

pub(super) fn list_rules(
    witness: &Witness,
    coin: &Compliance,
    found: &[Option<Restriction>],
) -> RuleChecks {
    witness.list_rules(coin, found, witness.spends_money())
}

/// Evaluates the rules of a regulated transfer. `list_rules` is the relation's check on what the
/// list's paths say of each party.
pub(in crate::relations) fn compliance_rules(
    witness: &Witness,
    committee: &PublicKey,
    list_rules: fn(&Witness, &Compliance, &[Option<Restriction>]) -> RuleChecks,
) -> RuleChecks {
    let Some((coin, policy)) = witness.regulation() else {
        return Vec::new();
    };
    let Some(secrets) = &witness.period_secrets else {
        return vec![(Rule::Period, false)];
    };
    let (terms, tier) = (SecondTerms::or_unset(policy), coin.tier_place());
    let Booked {
        counted,
        taken_in,
        counters: [period, sent, intake, transfers],
    } = Booked::of(witness, secrets);
    let mut widths = secrets.counters.iter().zip(COUNTER_BITS);
    let is_open = [terms.periods.current.field(), terms.periods.oldest.field()].contains(&period);
    let limits = terms.limits[tier];
    // A limit that has been lowered below a counter stops only what would raise that counter.
    let own = vec![
        (
            Rule::Range,
            widths.all(|(counter, bits)| fits(*counter, bits)),
        ),
        (Rule::Period, is_open && period >= secrets.counters[0]),
        (
            Rule::Exemption,
            limits.exempts_redemptions || !secrets.exempts_redemption,
        ),
        (
            Rule::SendingLimit,
            counted == Field::ZERO || sent <= limits.sending.into(),
        ),
        (
            Rule::IntakeCap,
            taken_in == Field::ZERO || intake <= limits.intake.into(),
        ),
        (Rule::Quota, transfers <= limits.transfers.into()),
        (
            Rule::ListPath,
            secrets.paths.iter().all(|path| path.leads_to(terms.root)),
        ),
    ];
    let paths = secrets.paths.iter().zip(witness.parties());
    let found: Vec<_> = paths.map(|(path, party)| path.restriction(party)).collect();
    [
        own,
        witness.account_rules(coin, hashes::counters(secrets.counters), committee),
        list_rules(witness, coin, &found),
        limit_rules(coin, policy.limits[tier], counted),
    ]
    .concat()
}
