//! A circuit whose constraints have been recorded.

use std::collections::{BTreeMap, BTreeSet};

use paxpay_protocol::{Field, Rule};
use paxpay_snark::{Error, Matrices};

/// A circuit's matrices, and the rule that each constraint belongs to.
pub struct Compiled {
    /// What the setup and the prover need.
    pub matrices: Matrices,
    pub(crate) rules: Vec<Rule>,
}

impl Compiled {
    /// The rules with a constraint that `assignment` breaks.
    pub fn broken_rules(&self, assignment: &[Field]) -> Result<BTreeSet<Rule>, Error> {
        Ok(self
            .matrices
            .broken_constraints(assignment)?
            .into_iter()
            .map(|constraint| self.rules[constraint])
            .collect())
    }

    /// How many constraints each rule takes.
    pub fn constraints_by_rule(&self) -> BTreeMap<Rule, usize> {
        let mut counts = BTreeMap::new();
        self.rules
            .iter()
            .for_each(|rule| *counts.entry(*rule).or_default() += 1);
        counts
    }
}
