//! The factory of the first release, which makes transfers of relation 1 in that release's types.

use paxpay_client::Result;
use paxpay_protocol::certificate::Submission;
use paxpay_protocol::draft::Draft;
use paxpay_protocol::keys::SpendingKey;
use paxpay_protocol::live::{Released, Version};
use paxpay_protocol::network::Network;
use paxpay_protocol::plan::TransferPlan;
use paxpay_protocol::policy::CheckedPolicy;
use paxpay_protocol::relation::Witness;
use paxpay_protocol::request::Shape;

use crate::factory::Factory;

/// One throwaway sender, with as many coins as it needs.
pub struct TransferFactory<'a> {
    network: &'a Network,
    /// The sender's key.
    pub key: SpendingKey,
    /// The policy that transfers are proved under; at first, epoch 0.
    pub policy: CheckedPolicy,
}

impl<'a> TransferFactory<'a> {
    /// A new sender on a network with the insecure keys.
    pub fn new(network: &'a Network) -> Self {
        let key = Factory::new(network, Version::FIRST).key;
        Self {
            network,
            key,
            policy: network.first_policy().clone(),
        }
    }

    fn live(&self) -> Factory<'a> {
        Factory {
            network: self.network,
            relation: Version::FIRST,
            key: self.key.clone(),
            policy: self.policy.to_live(),
        }
    }

    /// A transfer that fills every slot of its shape, from coins that no validator has seen.
    #[expect(clippy::expect_used, reason = "the plan is of relation 1")]
    pub fn plan(&self, shape: Shape) -> TransferPlan {
        TransferPlan::from_live(&self.live().plan(shape.live())).expect("it uses nothing newer")
    }

    /// The plan's request before its proof, and the witness.
    pub fn witness(&self, plan: &TransferPlan) -> Result<(Draft, Witness)> {
        let (draft, witness) = self.live().witness(&plan.to_live())?;
        Ok((Draft::from_live(&draft)?, Witness::from_live(&witness)?))
    }

    /// The plan's request, with a simulated proof.
    pub fn submission(&self, plan: &TransferPlan) -> Result<(Draft, Submission)> {
        let (draft, submission) = self.live().submission(&plan.to_live())?;
        Ok((
            Draft::from_live(&draft)?,
            Submission::from_live(&submission)?,
        ))
    }

    /// Distinct, first-time standard transfers, made on all cores.
    pub fn many(&self, count: usize) -> Result<Vec<Submission>> {
        let made = self.live().many(count)?;
        Ok(made
            .iter()
            .map(Submission::from_live)
            .collect::<Result<_, _>>()?)
    }
}
