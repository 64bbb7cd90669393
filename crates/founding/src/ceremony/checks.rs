//! The mathematics that each step must pass, given the checked steps before it.

use paxpay_client::{Result, require};
use paxpay_snark::ceremony::{Link, Powers};

use super::step::{Action, Step};
use super::transcript::{Transcript, read_pinned};
use crate::board::Signed;
use crate::committee::refused;

impl Transcript<'_> {
    fn checked_links(&self, links: &[Vec<u8>], author: usize) -> Result<Vec<Link>> {
        let context = self.context(author);
        let check = |(index, bytes): (usize, &Vec<u8>)| {
            let before = self
                .links
                .get(index)
                .map(|bytes| Link::from_bytes(bytes))
                .transpose()?;
            let link = Link::from_bytes(bytes)?;
            link.check(before.as_ref(), &context.0, index)
                .map(|()| link)
        };
        links
            .iter()
            .enumerate()
            .map(check)
            .collect::<Result<_, _>>()
            .map_err(refused)
    }

    /// Checks the mathematics of one step. The caller must have checked that the step is in order,
    /// and that its lists have the right lengths.
    pub(super) fn check(&self, step: &Signed<Step>) -> Result<()> {
        match &step.body.action {
            Action::Plan { size, circuits } | Action::LaterPlan { size, circuits, .. } => {
                let mut needed = 0;
                for circuit in self.planned(circuits)? {
                    needed =
                        needed.max(Powers::size_for(self.matrices(&circuit)?).map_err(refused)?);
                }
                require(
                    *size == needed,
                    format!("it plans {size} powers, and its circuits need {needed}"),
                )
            }
            Action::Powers { links, points } => {
                let links = self.checked_links(links, step.author)?;
                self.read_powers(points)?.check(&links).map_err(refused)
            }
            Action::Opening { fixed, deltas } => {
                let powers = self.last_powers()?;
                let checked = self.for_each_circuit(|index, matrices| {
                    let fixed = self.read_fixed(&fixed[index], matrices)?;
                    powers
                        .check_opening(
                            matrices,
                            &fixed,
                            &self.read_deltas(&deltas[index], matrices)?,
                        )
                        .map_err(refused)
                });
                checked.map(drop)
            }
            Action::Deltas { links, points } => {
                let links = self.checked_links(links, step.author)?;
                let checked = self.for_each_circuit(|index, matrices| {
                    let opening = self.read_deltas(&self.opening_deltas[index], matrices)?;
                    self.read_deltas(&points[index], matrices)?
                        .check(&opening, &links[index])
                        .map_err(refused)
                });
                checked.map(drop)
            }
            Action::Keys(claimed) => {
                let checked = self.for_each_key(|index, keys, _| {
                    require(
                        claimed[index] == keys,
                        "its keys are not those that the ceremony gives for this circuit",
                    )?;
                    read_pinned(
                        &self.exchange.key_file(&keys),
                        &keys.proving_key_hash,
                        keys.proving_key_bytes,
                    )
                    .map(drop)
                });
                checked.map(drop)
            }
        }
    }
}
