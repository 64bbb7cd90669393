//! Decides what happens to a transfer after a round, which is one submission to all the validators,
//! has ended without a quorum. Nothing here is stored.

use paxpay_client::{Outcomes, refusals};
use paxpay_protocol::{Id, Refusal};

use crate::wallet::state::{Event, Hold};

/// All that the verdict depends on, besides the validators' answers.
pub(crate) struct Case {
    pub(crate) validators: usize,
    /// How many of the validators may be faulty.
    pub(crate) tolerance: usize,
    pub(crate) is_registration: bool,
    /// Why the transfer cannot be proved under the latest policy, if it needs a new proof.
    pub(crate) obstacle: Option<String>,
    /// The epoch of the transfer's latest proof, if a later policy is enough to stop the transfer.
    /// That is not so once a validator has signed it, or if it has a waiver.
    pub(crate) stoppable_after: Option<u64>,
    /// This wallet's other open transfers that spend one of the transfer's coins.
    pub(crate) own_rivals: Vec<Id>,
}

impl Case {
    /// Whether no validator holds a lock for the transfer, or ever will. A validator says that the
    /// policy was replaced only if it holds no lock, and no earlier proof has a later epoch.
    fn is_free_everywhere(&self, outcomes: &Outcomes<()>) -> bool {
        let Some(proved_for) = self.stoppable_after else {
            return false;
        };
        let is_past_it = |refusal: &&Refusal| match refusal {
            Refusal::PolicyReplaced { epoch } => *epoch > proved_for,
            _ => false,
        };
        refusals(outcomes).filter(is_past_it).count() == self.validators
    }

    /// A refusal that can be believed, and that a new proof would not end.
    fn lasting_refusal<'a>(&self, outcomes: &'a Outcomes<()>) -> Option<&'a Refusal> {
        let is_lasting = |refusal: &&Refusal| {
            !matches!(
                refusal,
                Refusal::PolicyReplaced { .. } | Refusal::Behind { .. }
            )
        };
        // A refusal is normally believed only if more validators refuse than may be faulty. But one
        // refusal is enough if it names a rival that this wallet knows to be real.
        let names_own_rival = |refusal: &&Refusal| match refusal {
            Refusal::Locked { holder } => self.own_rivals.contains(holder),
            _ => false,
        };
        let by_many = refusals(outcomes).filter(is_lasting).nth(self.tolerance);
        by_many.or_else(|| refusals(outcomes).find(names_own_rival))
    }

    fn event_for(&self, refusal: &Refusal) -> Event {
        let refused = format!("the validators refused it: {refusal}");
        match (refusal, self.is_registration) {
            (Refusal::Locked { .. }, true) => Event::Drop(
                "this identity or address is registered already in that generation".into(),
            ),
            (_, true) => Event::Drop(refused),
            (Refusal::Locked { holder }, false) => Event::Hold(Hold {
                reason: format!("a rival transfer, {holder}, has locked one of its coins"),
                by_rival: true,
            }),
            (_, false) => Event::Hold(Hold {
                reason: refused,
                by_rival: false,
            }),
        }
    }

    pub(crate) fn verdict(&self, outcomes: &Outcomes<()>) -> Event {
        let refused = self
            .lasting_refusal(outcomes)
            .map(|refusal| self.event_for(refusal));
        match (self.obstacle.clone(), refused) {
            (Some(reason), _) if self.is_free_everywhere(outcomes) => Event::Drop(reason),
            // No policy, consent or waiver gets past a rival's locks, so the owner hears of those
            // first.
            (_, Some(Event::Hold(hold))) if hold.by_rival => Event::Hold(hold),
            (Some(reason), _) => Event::Hold(Hold {
                reason,
                by_rival: false,
            }),
            (None, refused) => refused.unwrap_or(Event::Send),
        }
    }
}

#[cfg(test)]
mod tests {
    use paxpay_protocol::Bytes;
    use paxpay_rpc::CallError;

    use super::*;

    const RIVAL: Id = Bytes([9; 32]);
    const LOCKED: Refusal = Refusal::Locked { holder: RIVAL };
    const INVALID: Refusal = Refusal::InvalidProof;
    const REPLACED: Refusal = Refusal::PolicyReplaced { epoch: 2 };

    /// A payment under epoch 1, before four validators.
    fn payment() -> Case {
        Case {
            validators: 4,
            tolerance: 1,
            is_registration: false,
            obstacle: None,
            stoppable_after: Some(1),
            own_rivals: Vec::new(),
        }
    }

    fn forbidden_payment() -> Case {
        Case {
            obstacle: Some("over the limit".into()),
            ..payment()
        }
    }

    /// The verdict if some validators refuse, and the others are silent.
    fn verdict(case: &Case, refusals: &[Refusal]) -> &'static str {
        let silence = std::iter::repeat(CallError::Unavailable("silent".into()));
        let errors = refusals.iter().cloned().map(CallError::from).chain(silence);
        match case.verdict(&(0..4).zip(errors.map(Err)).collect()) {
            Event::Send => "pending",
            Event::Hold(Hold { by_rival: true, .. }) => "locked",
            Event::Hold(_) => "held",
            Event::Drop(_) => "dropped",
            Event::Confirm(_) | Event::Post | Event::Renew(_) => "final",
        }
    }

    #[test]
    fn silence_and_one_possible_liar_move_nothing() {
        for refusals in [&[][..], &[LOCKED], &[INVALID], &[REPLACED; 4]] {
            assert_eq!(verdict(&payment(), refusals), "pending");
        }
    }

    #[test]
    fn enough_refusals_hold_a_payment_and_drop_a_registration() {
        let registration = Case {
            is_registration: true,
            ..payment()
        };
        assert_eq!(verdict(&payment(), &[LOCKED; 2]), "locked");
        assert_eq!(verdict(&payment(), &[INVALID; 4]), "held");
        assert_eq!(verdict(&registration, &[LOCKED]), "pending");
        assert_eq!(verdict(&registration, &[LOCKED; 2]), "dropped");
    }

    #[test]
    fn one_refusal_is_believed_if_it_names_a_rival_that_the_wallet_knows() {
        let case = Case {
            own_rivals: vec![RIVAL],
            ..forbidden_payment()
        };
        assert_eq!(verdict(&case, &[LOCKED]), "locked");
        assert_eq!(
            verdict(
                &case,
                &[Refusal::Locked {
                    holder: Bytes([8; 32])
                }]
            ),
            "held"
        );
    }

    #[test]
    fn coins_come_free_only_on_every_validators_word_that_it_holds_a_later_policy() {
        let same_epoch = Refusal::PolicyReplaced { epoch: 1 };
        let signed_or_waived = Case {
            stoppable_after: None,
            ..forbidden_payment()
        };
        assert_eq!(verdict(&forbidden_payment(), &[REPLACED; 4]), "dropped");
        assert_eq!(verdict(&forbidden_payment(), &[REPLACED; 3]), "held");
        assert_eq!(
            verdict(
                &forbidden_payment(),
                &[REPLACED, REPLACED, REPLACED, same_epoch]
            ),
            "held"
        );
        assert_eq!(verdict(&signed_or_waived, &[REPLACED; 4]), "held");
    }
}
