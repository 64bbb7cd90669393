//! The policy that a validator holds, and the rules for replacing it with a later one.

use paxpay_protocol::{
    Circuit, Error, HeldList, LIST_PAGE_LEAVES, Phase, PlacedList, Policy, PolicyDifference,
    PolicyHeader, Refusal, Seal, SentList, Shape,
};

use crate::ledger::Ledger;
use crate::{Failure, StoreError, StoreState, Validator, ledger};

/// Where a policy comes from, which decides the checks that it must pass.
#[derive(Clone, Copy, PartialEq)]
enum Bearer {
    /// Any caller that publishes a policy.
    Anyone,
    /// A member of this validator's committee that holds the policy, which may thus be in force
    /// already.
    Peer,
    /// A validator whose log is being recovered or inherited from. Its policy may be signed by a
    /// former regulator key.
    Log,
    /// A former member whose seal names the policy. Such a policy may replace another of the same
    /// epoch.
    Seal,
}

/// The form in which a policy arrives.
#[derive(Clone, Copy)]
enum Offer<'a> {
    Whole(&'a Policy),
    Difference(&'a PolicyDifference),
}

impl Validator {
    pub(crate) fn policy_in(&self, ledger: &Ledger) -> Result<PolicyHeader, StoreError> {
        Ok(ledger
            .policy_header()?
            .unwrap_or(self.network().first_policy().header))
    }

    /// The header of the validator's policy. A plain network stays at the first policy, and never
    /// uses it.
    pub fn held_policy(&self) -> Result<PolicyHeader, StoreError> {
        self.policy_in(&self.ledger())
    }

    /// The policy's header, with one page of its list. The policy may change between two calls,
    /// which the reader notices from the list's hash.
    pub fn held_policy_page(&self, page: u32) -> Result<Policy, StoreError> {
        let (header, placed) = self.held_placed_list()?;
        let list = match placed {
            Some(list) => {
                let leaves = list
                    .leaves()
                    .skip((page as usize).saturating_mul(LIST_PAGE_LEAVES));
                SentList::Placed(leaves.take(LIST_PAGE_LEAVES).copied().collect())
            }
            None => SentList::Sorted(self.ledger().list_page(page)?),
        };
        Ok(Policy { header, list })
    }

    /// Moves on to a later policy. Being given the held policy again is no error, but a different
    /// policy of the same or an earlier epoch is refused.
    pub fn take_policy(&self, policy: &Policy) -> Result<(), Failure> {
        self.take_policy_from(policy, Bearer::Anyone)
    }

    /// Like [`Validator::take_policy`], for a policy that a peer holds. This one need not admit the
    /// newest relation, since a validator must keep up with a policy that is in force.
    pub fn take_peers_policy(&self, policy: &Policy) -> Result<(), Failure> {
        self.take_policy_from(policy, Bearer::Peer)
    }

    /// Like [`Validator::take_policy`], for a difference. The result is false, and nothing changes,
    /// if the policy is later but the difference is not against the held list.
    pub fn take_difference(&self, difference: &PolicyDifference) -> Result<bool, Failure> {
        self.take_offer(Offer::Difference(difference), Bearer::Anyone)
    }

    /// Like [`Validator::take_difference`], for a policy that a peer holds.
    pub fn take_peers_difference(&self, difference: &PolicyDifference) -> Result<bool, Failure> {
        self.take_offer(Offer::Difference(difference), Bearer::Peer)
    }

    /// Takes the policy of a peer or a former member during a recovery or a handover, unless the
    /// held policy is at least as late.
    pub fn take_logged_policy(&self, policy: &Policy) -> Result<(), Failure> {
        match self.take_policy_from(policy, Bearer::Log) {
            Err(Failure::Refused(Refusal::PolicyReplaced { .. })) => Ok(()),
            outcome => outcome,
        }
    }

    /// Takes the policy of a seal for which [`Validator::needs_policy_of`] holds.
    pub fn take_sealed_policy(&self, policy: &Policy, seal: &Seal) -> Result<(), Failure> {
        let is_named = Seal::hash_of(&policy.header) == seal.policy_hash;
        Error::unless(is_named, "policy", "it is not the one that the seal names")?;
        self.take_policy_from(policy, Bearer::Seal)
    }

    /// Refuses a policy that does not admit the network's newest relation. An account that has used
    /// that relation can use no other, so such a policy would freeze it.
    fn expect_newest_relation(&self, header: &PolicyHeader) -> Result<(), Error> {
        let standard = Circuit::Transfer(Shape::Standard).name();
        let relations = self.network().relations_for(standard).unwrap_or_default();
        let Some(newest) = relations.first().map(|relation| relation.version()) else {
            return Ok(());
        };
        Error::unless(
            header.terms.admits(newest),
            "policy",
            format!(
                "it does not admit relation {newest}, and would freeze the accounts that have used \
                 that; edit it with the latest release and network file"
            ),
        )
    }

    fn take_policy_from(&self, policy: &Policy, bearer: Bearer) -> Result<(), Failure> {
        self.take_offer(Offer::Whole(policy), bearer).map(drop)
    }

    /// The checked list of an offer, or `None` for a difference against another list than `placed`.
    /// `held` is the held policy, and `placed` its list.
    fn list_of(
        &self,
        offer: Offer,
        held: &PolicyHeader,
        placed: Option<&PlacedList>,
    ) -> Result<Option<HeldList>, Error> {
        let network = self.network();
        Ok(match offer {
            Offer::Difference(difference) => placed
                .filter(|list| list.hash() == difference.base)
                .map(|list| difference.verify(list, network).map(HeldList::Placed))
                .transpose()?,
            // Building the list's Merkle tree takes seconds for a long list, so it is skipped if the
            // list has not changed.
            Offer::Whole(policy) if policy.header.terms.has_list_of(&held.terms) => {
                policy.check_list(network)?;
                let sorted = || HeldList::Sorted(policy.list.clone().into_entries());
                Some(placed.cloned().map_or_else(sorted, HeldList::Placed))
            }
            Offer::Whole(policy) => Some(policy.clone().verify(network)?.list),
        })
    }

    /// Returns whether the validator holds the offered policy afterwards.
    fn take_offer(&self, offer: Offer, bearer: Bearer) -> Result<bool, Failure> {
        let header = match offer {
            Offer::Whole(policy) => policy.header,
            Offer::Difference(difference) => difference.header,
        };
        let expect_accepting = |ledger: &Ledger| match bearer {
            Bearer::Anyone | Bearer::Peer => ledger.expect_accepting(),
            // A seal names the policy's epoch, so the policy must not change once the validator is
            // sealed.
            Bearer::Log
                if ledger.phase()? != Phase::Following
                    && ledger.standing()? == StoreState::Signing =>
            {
                ledger.expect_accepting()
            }
            Bearer::Seal if ledger.phase()? != Phase::Following => {
                Err(StoreError("it has taken over meanwhile".into()).into())
            }
            Bearer::Log | Bearer::Seal => Ok(()),
        };
        expect_accepting(&self.ledger())?;
        let is_new = |held: PolicyHeader| match held.terms.epoch {
            _ if held == header => Ok(false),
            epoch if epoch == header.terms.epoch && bearer == Bearer::Seal => Ok(true),
            epoch if epoch >= header.terms.epoch => Err(Refusal::PolicyReplaced { epoch }),
            _ => Ok(true),
        };
        header.verify(self.network(), self.network().regulator_keys())?;
        let _alone = self.taking_policy.lock();
        let (held, placed) = self.held_placed_list()?;
        if !is_new(held)? {
            return Ok(true);
        }
        if matches!(bearer, Bearer::Anyone | Bearer::Peer)
            && header.terms.epoch < self.network().first_current_epoch()
        {
            return Err(Refusal::Superseded(
                "the policy is signed by a former regulator key".into(),
            )
            .into());
        }
        if bearer == Bearer::Anyone {
            self.expect_newest_relation(&header)?;
        }
        let Some(list) = self.list_of(offer, &held, placed.as_ref())? else {
            return Ok(false);
        };
        ledger::update(&*self.store, |ledger| {
            let held = self.policy_in(ledger)?;
            let outcome = expect_accepting(ledger).and_then(|()| Ok(is_new(held)?));
            if outcome == Ok(true) {
                ledger.set_policy(&header, &list, placed.as_ref())?;
            }
            Ok(outcome.map(drop))
        })??;
        *self.placed_list.lock() = list.placed().cloned();
        Ok(true)
    }
}
