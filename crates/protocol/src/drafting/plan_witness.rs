//! Building the witness for a transfer's proof from the transfer's plan.

use ark_bls12_377::G1Affine;

use super::draft::Draft;
use super::plan::{TransferPlan, WHAT};
use crate::Error;
use crate::money::{Signed, SpendingKey};
use crate::regulation::{PolicyTerms, Tree};
use crate::relations::{Compliance, Input, PeriodSecrets, Witness};
use crate::values::Owner;

impl TransferPlan {
    /// The signature of the one input that is never padding: the compliance coin, or on a plain
    /// network the first coin. Padding slots repeat it, so that their pairings still hold.
    fn real_signature(&self) -> Result<[G1Affine; 2], Error> {
        let signature = match (&self.compliance, self.inputs.first()) {
            (Some(account), _) => account.signature()?,
            (None, Some(first)) => first.signature()?,
            (None, None) => return Err(Error::invalid(WHAT, "it spends nothing")),
        };
        Ok(signature.points().into())
    }

    fn input(&self, slot: usize, real_signature: [G1Affine; 2]) -> Result<Input, Error> {
        let Some(input) = self.inputs.get(slot) else {
            return Ok(Input {
                real: false,
                is_change: false,
                value: 0.into(),
                rho: 0.into(),
                signature: real_signature,
            });
        };
        Ok(Input {
            real: true,
            is_change: input.coin.is_change,
            value: input.coin.value.into(),
            rho: input.coin.rho.field(),
            signature: input.signature()?.points().into(),
        })
    }

    /// The witness for this plan's `draft`. A regulated transfer needs its policy and that policy's
    /// tree.
    pub fn witness(
        &self,
        draft: &Draft,
        key: &SpendingKey,
        policy: Option<(&PolicyTerms, Tree)>,
    ) -> Result<Witness, Error> {
        let mut witness = draft.witness(policy.map(|(terms, _)| *terms));
        let secrets = &mut witness.secrets;
        secrets.ask = *key.ask();
        let real_signature = self.real_signature()?;
        for slot in 0..self.shape.inputs() {
            secrets.inputs.push(self.input(slot, real_signature)?);
        }
        if let Some(Signed { coin, .. }) = self.compliance {
            let (_, tree) = policy
                .ok_or_else(|| Error::invalid(WHAT, "a regulated transfer needs a policy"))?;
            let recipients = secrets
                .payments
                .iter()
                .map(|payment| Owner::from_field(payment.owner));
            let parties = std::iter::once(coin.owner).chain(recipients);
            let mut paths = Vec::new();
            match tree {
                Tree::First(tree) => paths.extend(parties.map(|party| tree.path(party))),
                Tree::Second(tree) => {
                    witness.period_secrets = Some(PeriodSecrets {
                        counters: coin.counters.fields(),
                        period: self.booking.period.field(),
                        exempts_redemption: self.booking.exempts_redemption,
                        paths: parties.map(|party| tree.path(party)).collect(),
                    });
                }
            }
            let slots = self.shape.inputs() + self.shape.recipients();
            secrets.compliance = Some(Compliance {
                rho: coin.rho.field(),
                generation: coin.generation.into(),
                tier: coin.tier.into(),
                total: coin.total.into(),
                history: coin.history.0,
                signature: real_signature,
                entry_blindings: (0..slots).map(|slot| self.entry_blinding(slot)).collect(),
                paths,
            });
        }
        Ok(witness)
    }
}
