//! The rules of a claim, computed natively.

use paxpay_blindsig::PublicKey;

use crate::Field;
use crate::crypto::hashes::fits;
use crate::crypto::{hashes, schnorr_holds};
use crate::money::{contract_details, contract_hash};
use crate::regulation::{PolicyTerms, Restriction, SecondTerms, WholePath};
use crate::relations::shared_rules::{RuleChecks, is_signed};
use crate::relations::witness::{ClaimSecrets, Rule, Witness};
use crate::values::{ListRoot, Serial};

impl ClaimSecrets {
    /// The hash of the contract.
    pub fn contract(&self) -> Field {
        let [payer, payee] = self.parties;
        contract_hash(
            payer,
            payee,
            self.amount,
            contract_details(self.contract_id, &self.keys),
        )
    }

    /// The serial that these secrets give.
    pub fn serial(&self) -> Serial {
        Serial::from_field(hashes::escrow_serial(self.contract_id, self.rho))
    }
}

/// Looks `owner` up through `path`. Returns the restriction found, and whether [`Rule::ListPath`]
/// holds: the path must cover `owner` and lead to `root`.
pub(in crate::relations) fn look_up(
    path: Option<&WholePath>,
    owner: Field,
    root: ListRoot,
) -> (Restriction, (Rule, bool)) {
    let listed = path.and_then(|path| path.restriction(owner));
    let leads_to_root = path.is_some_and(|path| path.leads_to(root));
    (
        listed.unwrap_or_default(),
        (Rule::ListPath, leads_to_root && listed.is_some()),
    )
}

pub(super) fn list_rules(claim: &ClaimSecrets, root: ListRoot) -> RuleChecks {
    let (winner, path_rule) = look_up(claim.path.as_ref(), claim.winner(), root);
    vec![path_rule, (Rule::Sanction, !winner.sanctioned)]
}

/// Evaluates the rules of a claim. `list_rules` is the relation's check against the regulator's
/// list, which applies only on a regulated network.
pub(in crate::relations) fn claim_rules(
    witness: &Witness,
    policy: Option<&PolicyTerms>,
    committee: &PublicKey,
    list_rules: fn(&ClaimSecrets, ListRoot) -> RuleChecks,
) -> RuleChecks {
    let Some(claim) = witness.claim() else {
        return vec![(Rule::Verdict, false)];
    };
    let (contract, [payer_key, payee_key, arbiter_key]) = (claim.contract(), claim.keys);
    let signer = match (claim.by_arbiter, claim.for_payee) {
        (true, _) => arbiter_key,
        (false, true) => payer_key,
        (false, false) => payee_key,
    };
    let coin = hashes::escrow_coin(contract, claim.rho, claim.amount);
    let mut rules = vec![
        (Rule::Range, fits(claim.amount, 64)),
        (
            Rule::Signature,
            is_signed(committee, coin, &claim.signature),
        ),
        (Rule::Serial, witness.statement.serials == [claim.serial()]),
        (
            Rule::Owner,
            hashes::owner(witness.secrets.ask) == claim.winner(),
        ),
        (
            Rule::Verdict,
            schnorr_holds(signer, claim.verdict, [contract, claim.for_payee.into()]),
        ),
    ];
    if let Some(policy) = policy {
        rules.extend(list_rules(claim, SecondTerms::or_unset(policy).root));
    }
    rules
}
