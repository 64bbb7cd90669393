//! What is particular to the rules of relation 1.

use ark_ff::AdditiveGroup;
use paxpay_blindsig::PublicKey;

use crate::Field;
use crate::crypto::hashes::fits;
use crate::regulation::{LEAF_FIELDS, ListPath};
use crate::relations::shared_rules::{Successor, Verdicts, limit_rules};
use crate::relations::witness::{Rule, Witness};

/// All that is sent counts, and there are no periods.
pub(super) fn successor(witness: &Witness) -> Successor {
    Successor {
        counted: witness.sent(),
        period: Field::ZERO,
        counters: Field::ZERO,
        pays_outright: false,
    }
}

pub(super) fn compliance_rules(witness: &Witness, committee: &PublicKey) -> Verdicts {
    let Some((coin, policy)) = witness.regulation() else {
        return Vec::new();
    };
    let paths = coin.paths.iter().zip(witness.parties());
    let found: Vec<_> = paths.map(|(path, party)| path.restriction(party)).collect();
    let leads_to_root = |path: &ListPath| {
        path.root() == policy.root.field() && fits(path.leaf, LEAF_FIELDS.iter().sum())
    };
    let sent = witness.sent();
    [
        vec![(Rule::ListPath, coin.paths.iter().all(leads_to_root))],
        witness.account_rules(coin, Field::ZERO, committee),
        witness.list_rules(coin, &found, sent != Field::ZERO),
        limit_rules(coin, policy.limits[coin.tier_place()], sent),
    ]
    .concat()
}
