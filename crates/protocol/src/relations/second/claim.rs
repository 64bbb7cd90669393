//! The rules of a claim, computed natively.

use paxpay_blindsig::PublicKey;

use crate::Field;
use crate::crypto::hashes::{self, fits};
use crate::crypto::schnorr_holds;
use crate::money::{contract_details, contract_hash};
use crate::regulation::{PolicyTerms, SecondTerms};
use crate::relations::shared_rules::{Verdicts, is_signed};
use crate::relations::witness::{ClaimSecrets, Rule, Witness};
use crate::values::Serial;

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

pub(super) fn claim_rules(
    witness: &Witness,
    policy: Option<&PolicyTerms>,
    committee: &PublicKey,
) -> Verdicts {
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
        let path = claim.path.as_ref();
        let listed = path.and_then(|path| path.restriction(claim.winner()));
        let leads_to_root =
            path.is_some_and(|path| path.leads_to(SecondTerms::or_unset(policy).root));
        rules.push((Rule::ListPath, leads_to_root && listed.is_some()));
        rules.push((Rule::Sanction, !listed.unwrap_or_default().sanctioned));
    }
    rules
}
