//! The [`Relation`] trait, which holds everything that differs between versions of the rules.

use std::collections::BTreeSet;
use std::panic::RefUnwindSafe;

use paxpay_blindsig::{PublicKey, Scalar};

use super::statement::ProofStatement;
use super::witness::{Rule, Witness};
use crate::encryption::SEAL_OVERHEAD;
use crate::requests::{Action, Authority, Circuit, Request, Shape};
use crate::values::{Rho, Serial};
use crate::version::Version;
use crate::{Error, Field};

/// One version of the rules that proofs show, computed natively, which means outside any circuit.
/// `paxpay-circuits` has circuits that enforce the same rules.
///
/// Coins, serials and locks are the same under every relation. So a coin that one relation made can
/// be spent under any other, and only once. The exception is a compliance coin with counters, which
/// relation 1 cannot spend.
pub trait Relation: Sync + RefUnwindSafe {
    /// The relation's number, as requests and the network file state it.
    fn version(&self) -> Version;

    /// The relation's circuits for the requests of a regulated or a plain network.
    fn circuits(&self, regulated: bool) -> Vec<Circuit>;

    /// The length to which a transfer's plan is padded, so that all transfers of one shape look
    /// alike.
    fn plan_bytes(&self, shape: Shape) -> usize;

    /// The `rho` of each of the first `count` outputs.
    fn rhos(&self, circuit: Circuit, seed: Field, serials: &[Serial], count: usize) -> Vec<Rho>;

    /// Computes `cm`, the commitment to every output's message and blinding factor.
    fn commitment(
        &self,
        circuit: Circuit,
        salt: Field,
        messages: &[Scalar],
        blindings: &[Scalar],
    ) -> Field;

    /// The public inputs, in the order in which the relation's circuits take them.
    fn public_inputs(&self, statement: &ProofStatement) -> Vec<Field>;

    /// The digests of the coins that a witness creates.
    fn output_digests(&self, witness: &Witness) -> Vec<Field>;

    /// The rules that a witness breaks. The witness is valid if there are none.
    fn broken_rules(&self, witness: &Witness, committee: &PublicKey) -> BTreeSet<Rule>;

    /// Checks every count and length in a request, and the further rules on form that its kind has.
    /// This verifies no proof or signature.
    fn check_form(&self, request: &Request, regulated: bool) -> Result<(), Error> {
        let action = &request.body.action;
        let circuit = action.circuit();
        let has_policy = regulated && matches!(action.authority(), Authority::Policy);
        let is_issued = matches!(action.authority(), Authority::Issuer);
        expect_count(request.body.notes.len(), circuit.notes(), "notes")?;
        expect_count(
            request.blinded.len(),
            circuit.outputs(regulated),
            "blinded coins",
        )?;
        expect_count(request.policy.iter().len(), has_policy.into(), "policies")?;
        let signatures = request.issuer_signature.iter().len();
        expect_count(signatures, is_issued.into(), "issuer signatures")?;
        if let Action::Transfer(transfer) = action {
            let note_bytes = self.plan_bytes(transfer.shape) + SEAL_OVERHEAD;
            expect_count(
                transfer.serials.len(),
                circuit.serials(regulated),
                "serials",
            )?;
            expect_count(transfer.self_note.len(), note_bytes, "bytes of self note")?;
        }
        action.check_form(regulated)?;
        // A claim always names relation 2, but is proved under the relation of its keys. So
        // `CheckedNetwork::keys_of` checks that the policy admits a claim.
        if let Some(header) = request.policy.filter(|_| circuit != Circuit::Claim) {
            header.terms.expect_admitted(self.version())?;
        }
        if !self.circuits(regulated).contains(&circuit) {
            let cause = format!(
                "relation {} has no `{}` circuit",
                self.version(),
                circuit.name()
            );
            return Err(Error::invalid("request", cause));
        }
        Ok(())
    }
}

fn expect_count(found: usize, expected: usize, what: &str) -> Result<(), Error> {
    if found == expected {
        return Ok(());
    }
    Err(Error::invalid(
        "request",
        format!("{found} {what} instead of {expected}"),
    ))
}
