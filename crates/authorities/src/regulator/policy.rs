//! Edits of the policy. Each edit reads the latest policy, changes some of its terms, and publishes
//! the result under the next epoch.

use paxpay_client::{ErrorKind, PolicySurvey, Result, invalid};
use paxpay_protocol::{
    HeldList, HeldPolicy, Limits, ListRoot, ListTree, OpenPeriods, PeriodLimits, PlacedList,
    PolicyHeader, PolicyTerms, SecondTerms, TIERS, Version, WholeTree, digest,
};
use paxpay_vault::Transaction;

use super::edited_list::EditedList;
use super::journal::note_in_force;
use super::{PolicyView, Regulator, as_warning};
use crate::authority::Authority;
use crate::policy_copy;

/// The terms of a policy while an edit changes them, and the edit's warnings for the regulator.
pub(super) struct Edited {
    /// The name of the edit in the journal.
    pub(super) act: &'static str,
    pub(super) limits: [Limits; TIERS],
    pub(super) period_limits: [PeriodLimits; TIERS],
    pub(super) periods: OpenPeriods,
    pub(super) list: EditedList,
    /// Whether the policy is to follow the network file's relations, even if nothing else changes.
    pub(super) renews: bool,
    pub(super) warnings: Vec<String>,
}

impl Edited {
    fn of(policy: &HeldPolicy) -> Self {
        let second = SecondTerms::or_unset(&policy.header.terms);
        Self {
            act: "renew",
            limits: policy.header.terms.limits,
            period_limits: second.limits,
            periods: second.periods,
            list: EditedList::of(policy.list.clone()),
            renews: false,
            warnings: Vec::new(),
        }
    }

    fn second_terms(&self, root: ListRoot, lowest_relation: Version) -> SecondTerms {
        SecondTerms {
            lowest_relation,
            root,
            periods: self.periods,
            limits: self.period_limits,
        }
    }

    fn changes(&self, base: &HeldPolicy) -> bool {
        let second = SecondTerms::or_unset(&base.header.terms);
        self.limits != base.header.terms.limits
            || !self.list.changes().is_empty()
            || self.second_terms(second.root, second.lowest_relation) != second
    }
}

pub(super) fn check_list_length(entries: usize) -> Result<()> {
    let most = paxpay_protocol::MAX_LIST_ENTRIES;
    if entries <= most {
        return Ok(());
    }
    Err(invalid(format!(
        "the list would have {entries} entries, and at most {most} fit"
    )))
}

/// Which trees of the list a policy has roots for. `first` is the tree of relation 1, and `second`
/// is the tree of the later relations, from `lowest_relation` on.
#[derive(Clone, Copy, PartialEq)]
struct Roots {
    first: bool,
    second: bool,
    lowest_relation: Version,
}

impl Roots {
    fn of(terms: &PolicyTerms) -> Self {
        Self {
            first: terms.admits(Version::FIRST),
            second: terms.second.is_some(),
            lowest_relation: SecondTerms::or_unset(terms).lowest_relation,
        }
    }
}

impl Regulator {
    /// Fetches the validators' latest policy, and saves it in the register. The survey says which
    /// validator holds which policy.
    pub(super) async fn latest(&self) -> Result<(PolicySurvey, HeldPolicy)> {
        let survey = self.network.committee().survey_policy().await?;
        self.keep_network().await?;
        let known = self
            .write(|regulator, store| {
                regulator.adopt_past_policies(store)?;
                policy_copy::policy(store, &regulator.network)
            })
            .await?;
        let committee = self.network.committee();
        let policy = committee.latest_to_edit(&survey, known).await?;
        if self.is_in_force(&survey, &policy.header) {
            let header = policy.header;
            self.write(move |_, store| note_in_force(store, &header))
                .await?;
        }
        Ok((survey, self.note(policy).await?))
    }

    /// Saves the policy in the register, and hands it back.
    async fn note(&self, policy: HeldPolicy) -> Result<HeldPolicy> {
        self.write(move |regulator, store| regulator.remember(store, &policy).map(|()| policy))
            .await
    }

    /// Whether another policy with the same epoch as `policy` could still come into force. Building
    /// on `policy` would then undo an edit that was reported as successful.
    fn may_be_overtaken(&self, survey: &PolicySurvey, policy: &HeldPolicy) -> bool {
        let of_epoch = || {
            survey
                .0
                .iter()
                .filter(|(header, _)| header.terms.epoch == policy.header.terms.epoch)
        };
        let decided = of_epoch().map(|(_, holders)| holders.len()).sum();
        let undecided = self.network.file().size().saturating_sub(decided);
        let rivals = of_epoch()
            .filter(|(header, _)| *header != policy.header)
            .map(|(_, holders)| holders.len());
        undecided + rivals.max().unwrap_or(0) >= self.network.file().quorum()
    }

    /// The latest policy, once it is safe to build on. If a rival policy could still overtake it,
    /// it is first published again.
    pub(super) async fn settled_policy(&self) -> Result<(PolicySurvey, HeldPolicy)> {
        for _ in 0..3 {
            let (survey, policy) = self.latest().await?;
            if !self.may_be_overtaken(&survey, &policy)
                || self
                    .network
                    .committee()
                    .publish_policy(&policy, &policy.list)
                    .await
                    .is_ok()
            {
                return Ok((survey, policy));
            }
        }
        Err(ErrorKind::PolicyConflict.because(
            "other edits of the policy are under way, so this one was not made; run it again",
        ))
    }

    /// The roots that the policy after `base` needs.
    ///
    /// A relation that has been shut out stays so. Once the network has keys for relation 3, all earlier
    /// ones are shut out, since a cheat would use them. Until then, a root for relation 2 is added only
    /// when it is needed, since a wallet that knows only relation 1 cannot read a policy that has one.
    fn roots_after(&self, base: &PolicyTerms, edited: &Edited) -> Result<Roots> {
        let file = self.network.file();
        let mut lowest_relation = Roots::of(base).lowest_relation;
        if file.is_live(Version::THIRD) {
            lowest_relation = lowest_relation.max(Version::THIRD);
        }
        let sets_a_term = edited
            .second_terms(ListRoot::default(), lowest_relation)
            .sets_a_term();
        if lowest_relation == Version::SECOND
            && !file.is_live(Version::SECOND)
            && base.second.is_none()
        {
            let cause = "periods and their limits need relation 2 or later, and this network has no keys for it; \
                         add them with `network update`";
            return if sets_a_term {
                Err(invalid(cause))
            } else {
                Ok(Roots::of(base))
            };
        }
        let entries = edited.list.length(base.entries as usize);
        let fits_first = entries < 1 << file.list_depth();
        let first = base.admits(Version::FIRST)
            && file.is_live(Version::FIRST)
            && !sets_a_term
            && fits_first;
        let second = base.second.is_some() || !first || entries > 0;
        Ok(Roots {
            first,
            second,
            lowest_relation,
        })
    }

    /// Signs the policy that follows `base`. A tree takes seconds for a long list. So a placed list
    /// is edited where it stands, and a sorted one has a tree built only if `base` has no root for
    /// it, or the list has changed.
    pub(super) fn next_policy(&self, base: &PolicyHeader, edited: &Edited) -> Result<HeldPolicy> {
        let (file, old, changes) = (self.network.file(), base.terms, edited.list.changes());
        let roots = self.roots_after(&old, edited)?;
        let second_terms = |root| edited.second_terms(root, roots.lowest_relation);
        let mut terms = PolicyTerms {
            epoch: old.epoch.saturating_add(1).max(file.first_current_epoch()),
            limits: edited.limits,
            root: ListRoot::default(),
            waiver_for: None,
            second: roots.second.then(|| second_terms(ListRoot::default())),
            ..old
        };
        let list = if terms.keeps_places() {
            let list = match edited.list.base().placed() {
                Some(base) => base.edited(changes)?,
                None => PlacedList::packed(&edited.list.sorted())?,
            };
            (terms.list_hash, terms.entries) = (list.hash(), list.len() as u32);
            terms.second = Some(second_terms(list.root()));
            HeldList::Placed(list)
        } else {
            let list = edited.list.sorted();
            (terms.list_hash, terms.entries) = (digest("list", &list), list.len() as u32);
            let has_same_list = terms.list_hash == old.list_hash;
            terms.root = match (roots.first, has_same_list) {
                (false, _) => ListRoot::default(),
                (true, true) => old.root,
                (true, false) => ListTree::new(&list, file.list_depth())?.root(),
            };
            terms.second = match (roots.second, old.second) {
                (false, _) => None,
                (true, Some(old)) if has_same_list => Some(second_terms(old.root)),
                (true, _) => Some(second_terms(WholeTree::new(&list)?.root())),
            };
            HeldList::Sorted(list)
        };
        let header = terms.sign(&self.current_key()?, file.id());
        Ok(HeldPolicy { header, list })
    }

    /// Applies an edit to a copy of `base`, and checks the result. Returns `base` and the edited
    /// terms, and publishes nothing.
    pub(super) async fn apply_edit(
        &self,
        base: HeldPolicy,
        edit: impl FnOnce(&Self, &Transaction, &mut Edited) -> Result<()> + Send + 'static,
    ) -> Result<(HeldPolicy, Edited)> {
        let apply = move |regulator: &Self, store: &Transaction| {
            let mut edited = Edited::of(&base);
            edit(regulator, store, &mut edited)?;
            check_list_length(edited.list.length(base.header.terms.entries as usize))?;
            let [before, after] = edited.list.around_changes();
            regulator.expect_no_bystander(store, &before, &after)?;
            Ok((base, edited))
        };
        self.write(apply).await
    }

    /// Applies an edit to the latest policy, and publishes the result. This succeeds only once the
    /// edited policy is in force.
    pub(super) async fn edit_policy(
        &self,
        edit: impl FnOnce(&Self, &Transaction, &mut Edited) -> Result<()> + Send + 'static,
    ) -> Result<PolicyView> {
        let (survey, base) = self.settled_policy().await?;
        let (base, edited) = self.apply_edit(base, edit).await?;
        self.publish_edit(&survey, base, edited).await
    }

    pub(super) async fn publish_edit(
        &self,
        survey: &PolicySurvey,
        base: HeldPolicy,
        mut edited: Edited,
    ) -> Result<PolicyView> {
        let mut warnings = std::mem::take(&mut edited.warnings);
        // If two edits raced for this epoch and neither won, even an edit that changes nothing
        // needs a new epoch.
        let (base_header, terms) = (base.header, base.header.terms);
        let is_rival =
            |header: &PolicyHeader| header.terms.epoch == terms.epoch && *header != base.header;
        let is_contested = survey.0.iter().any(|(header, _)| is_rival(header));
        let has_current_key = terms.epoch >= self.network.file().first_current_epoch();
        let needs_other_roots =
            edited.renews && self.roots_after(&terms, &edited)? != Roots::of(&terms);
        let is_unchanged = !edited.changes(&base) && !needs_other_roots;
        let base_list = base.list.clone();
        let policy = if is_unchanged && has_current_key && !is_contested {
            base
        } else {
            let sign = move |regulator: &Self| {
                let next = regulator.next_policy(&base_header, &edited)?;
                let (headers, changes) = ([&base_header, &next.header], edited.list.changes());
                regulator
                    .register
                    .write(|store| regulator.record_edit(store, edited.act, headers, changes))?;
                Ok(next)
            };
            self.offload(sign).await?
        };
        self.network
            .committee()
            .publish_policy(&policy, &base_list)
            .await?;
        let header = policy.header;
        self.write(move |regulator, store| {
            note_in_force(store, &header)?;
            regulator.remember(store, &policy)
        })
        .await?;
        let view = self.view(&header, true);
        let mut shut_out = self.view(&base_header, true).relations;
        let has_keys = |relation: u32| {
            Version::new(relation).is_ok_and(|relation| self.network.file().is_live(relation))
        };
        shut_out.retain(|relation| has_keys(*relation) && !view.relations.contains(relation));
        if let (Some(_), Some(lowest)) = (shut_out.first(), view.relations.first()) {
            warnings.push(format!(
                "From now on only relation {lowest} is admitted, so a wallet whose release lacks it must upgrade."
            ));
        } else if view.relations.contains(&1)
            && terms.second.is_none()
            && header.terms.second.is_some()
        {
            warnings.push(
                "The policy now covers relation 2, so a wallet whose release lacks it cannot read it."
                    .into(),
            );
        }
        Ok(PolicyView {
            warning: as_warning(&warnings),
            ..view
        })
    }

    /// Signs the latest policy again, if a former key signed it or the network's relations have
    /// changed. Do this right after either event. Validators that are behind take no policy of a
    /// former key, and a list is of no use to a relation until the policy has a root for it.
    pub async fn renew_policy(&self) -> Result<PolicyView> {
        self.edit_policy(|_, _, edited| {
            edited.renews = true;
            Ok(())
        })
        .await
    }
}
