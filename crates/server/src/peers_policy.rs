//! Catching up with a peer whose policy is later.

use paxpay_protocol::Refusal;
use paxpay_rpc::{CallError, Link, PolicyUpdate, fetch_policy_update};
use paxpay_validator::Validator;

use crate::server::Server;

impl Server {
    /// Takes the policy of `peer`, if its `epoch` is later than that of the held one. Only the
    /// list's difference is fetched, if the peer has it.
    pub async fn take_policy_of(&self, peer: &dyn Link, epoch: u64) -> Result<(), CallError> {
        let held = self.own_work(Validator::held_policy).await?.terms;
        if epoch <= held.epoch || epoch < self.network().first_current_epoch() {
            return Ok(());
        }
        let base = held.keeps_places().then_some(held.list_hash);
        let update = fetch_policy_update(peer, self.network(), self.scheduler, base).await?;
        // A difference is not taken if the held list has changed meanwhile. The next look at the
        // peer then shows whether this validator is still behind.
        let take = move |validator: &Validator| match update {
            PolicyUpdate::Difference(difference) => {
                validator.take_peers_difference(&difference).map(drop)
            }
            PolicyUpdate::Whole(policy) => validator.take_peers_policy(&policy),
        };
        match self.own_work(take).await {
            Err(CallError::Refused(Refusal::PolicyReplaced { .. })) => Ok(()),
            outcome => outcome,
        }
    }
}
