//! A ceremony's steps in their order, and its files of points. `checks.rs` has the mathematics.

use std::cell::OnceCell;
use std::io::Read;
use std::path::{Path, PathBuf};

use paxpay_client::{
    ErrorKind, Result, Stage, create_private_folder, file_error, invalid, quoted, require,
    write_private, write_public,
};
use paxpay_protocol::{Bytes, CircuitKeys, Id, digest};
use paxpay_snark::Matrices;
use paxpay_snark::ceremony::{DeltaPoints, FixedPoints, Powers};

use super::step::{Action, Phase, Step};
use crate::board::Signed;
use crate::committee::{Committee, refused};
use crate::{Blueprint, Exchange};

/// The fewest contributors to a phase. A sole contributor would know the phase's whole secret, and
/// could forge proofs.
const MIN_CONTRIBUTORS: usize = 2;

/// Reads a file, and fails unless it has this length and this BLAKE3 hash.
pub(crate) fn read_pinned(path: &Path, hash: &Id, length: u64) -> Result<Vec<u8>> {
    let file = std::fs::File::open(path).map_err(file_error(path))?;
    let mut bytes = Vec::with_capacity(length as usize + 1);
    file.take(length + 1)
        .read_to_end(&mut bytes)
        .map_err(file_error(path))?;
    let whole = bytes.len() as u64 == length && blake3::hash(&bytes) == hash.0;
    require(
        whole,
        format!(
            "{} is damaged, or not the file that was signed; copy it again",
            path.display()
        ),
    )?;
    Ok(bytes)
}

/// A circuit that the ceremony's plan names. Its constraints are compiled on first use.
pub(super) struct Planned {
    pub(super) name: &'static str,
    digest: Id,
    matrices: OnceCell<Matrices>,
}

/// The state of a ceremony after a sequence of checked steps.
pub(crate) struct Transcript<'a> {
    pub(super) exchange: &'a Exchange,
    pub(crate) committee: Committee,
    /// The id of the last step. Before the first step, this is the hash of the key generation.
    pub(crate) head: Id,
    pub(crate) phase: Phase,
    pub(crate) keys: Vec<CircuitKeys>,
    /// The founders' terms, with the relation of the plan.
    pub(super) blueprint: Blueprint,
    pub(super) steps: usize,
    pub(super) size: usize,
    pub(super) circuits: Vec<Planned>,
    /// The phase, the author and the step's id of each contribution.
    pub(super) contributions: Vec<(Phase, usize, Id)>,
    /// The links of the open phase's last contribution, which the next contribution must extend.
    pub(super) links: Vec<Vec<u8>>,
    powers: Option<Id>,
    fixed: Vec<Id>,
    pub(super) opening_deltas: Vec<Id>,
    pub(super) deltas: Vec<Id>,
}

impl Exchange {
    pub(crate) fn step_file(&self, number: usize) -> PathBuf {
        self.folder
            .join("ceremony")
            .join(format!("{number:03}.step"))
    }

    pub(crate) fn points_file(&self, hash: &Id) -> PathBuf {
        self.folder.join("ceremony").join(format!("{hash}.points"))
    }

    pub(crate) fn key_file(&self, keys: &CircuitKeys) -> PathBuf {
        self.folder.join("keys").join(keys.file_name())
    }

    pub(crate) fn write_points(&self, bytes: &[u8]) -> Result<Id> {
        let hash = Bytes(blake3::hash(bytes).into());
        write_public(&self.points_file(&hash), bytes).map(|()| hash)
    }

    fn read_points(&self, hash: &Id, length: usize) -> Result<Vec<u8>> {
        read_pinned(&self.points_file(hash), hash, length as u64)
    }

    fn read_steps(&self) -> Result<Vec<Signed<Step>>> {
        // Each party contributes once to each phase at most, and three steps are not contributions.
        let most = 2 * self.roster.parties().len() + 3;
        let last = (0..=most).rfind(|number| self.step_file(*number).exists());
        let last = last.ok_or_else(|| {
            ErrorKind::NotFound.because(format!("{} holds no ceremony yet", self.folder.display()))
        })?;
        let read = |number| {
            self.board
                .read(&self.step_file(number))
                .map_err(|error| error.at(format!("step {number}")))
        };
        (0..=last).map(read).collect()
    }
}

impl<'a> Transcript<'a> {
    pub(super) fn empty(exchange: &'a Exchange, relation: u32) -> Result<Self> {
        let blueprint = exchange.roster.blueprint().for_relation(relation);
        blueprint.version()?;
        let committee = exchange.board.committee()?;
        Ok(Self {
            exchange,
            head: committee.transcript,
            committee,
            phase: Phase::Powers,
            keys: Vec::new(),
            blueprint,
            steps: 0,
            size: 0,
            circuits: Vec::new(),
            contributions: Vec::new(),
            links: Vec::new(),
            powers: None,
            fixed: Vec::new(),
            opening_deltas: Vec::new(),
            deltas: Vec::new(),
        })
    }

    /// Checks the key generation and every step. A party notes in its private folder `memory` which
    /// steps it has found good, so that it does the mathematics of each only once.
    pub(crate) fn read(exchange: &'a Exchange, memory: Option<&Path>) -> Result<Self> {
        // If the key generation is unfinished too, its error is the more useful one to report.
        let steps = exchange
            .read_steps()
            .or_else(|error| exchange.board.committee().and(Err(error)))?;
        let relation = steps.first().and_then(|plan| plan.body.action.relation());
        let mut transcript = Self::empty(exchange, relation.unwrap_or(1))?;
        memory.map(create_private_folder).transpose()?;
        let report = exchange.settings.reporter(Stage::Verify, "transcript");
        for (number, step) in steps.iter().enumerate() {
            report(number as f64 / steps.len() as f64);
            let note = memory.map(|folder| folder.join(step.id().to_string()));
            let mut take = || {
                transcript.check_order(step)?;
                if !note.as_ref().is_some_and(|note| note.exists()) {
                    transcript.check(step)?;
                    note.iter().try_for_each(|note| write_private(note, ""))?;
                }
                transcript.append(step)
            };
            take().map_err(|error| {
                error.at(format!(
                    "step {number}, by {}",
                    exchange.board.name(step.author)
                ))
            })?;
        }
        report(1.0);
        Ok(transcript)
    }

    pub(super) fn has_contributed(&self, party: usize) -> bool {
        self.contributions
            .iter()
            .any(|(phase, author, _)| (*phase, *author) == (self.phase, party))
    }

    /// Refuses to close a phase that has too few contributors. The parties that may be faulty must
    /// not be able to close a phase among themselves.
    pub(super) fn expect_enough_contributors(&self) -> Result<()> {
        let roster = &self.exchange.roster;
        let authors = self.contributions.iter().filter(|one| one.0 == self.phase);
        let (size, parties) = (roster.validators().len(), authors.clone().count());
        let validators = authors.filter(|(_, author, _)| *author < size).count();
        for (count, due, whose) in [
            (parties, MIN_CONTRIBUTORS, ""),
            (
                validators,
                size - self.exchange.board.threshold() + 1,
                " by validators",
            ),
        ] {
            require(
                count >= due,
                format!(
                    "phase {} has {count} of the {due} contributions{whose} that it needs; with \
                     fewer, someone could forge proofs",
                    self.phase.number()
                ),
            )?;
        }
        Ok(())
    }

    fn check_order(&self, Signed { author, body, .. }: &Signed<Step>) -> Result<()> {
        let before = if self.steps == 0 {
            "this committee's key generation"
        } else {
            "the step before it"
        };
        require(
            body.previous == self.head,
            format!("it does not follow {before}: it is replayed or out of order"),
        )?;
        let (phase, lengths) = match &body.action {
            Action::Plan { .. } | Action::LaterPlan { .. } => {
                return require(self.steps == 0, "only the first step may be a plan");
            }
            Action::Powers { links, .. } => (Phase::Powers, vec![(links.len(), Powers::LINKS)]),
            Action::Opening { fixed, deltas } => (
                Phase::Powers,
                self.per_circuit(&[fixed.len(), deltas.len()]),
            ),
            Action::Deltas { links, points } => (
                Phase::Circuits,
                self.per_circuit(&[links.len(), points.len()]),
            ),
            Action::Keys(keys) => (Phase::Circuits, self.per_circuit(&[keys.len()])),
        };
        require(
            self.steps > 0 && phase == self.phase,
            "it does not belong to this phase",
        )?;
        require(
            lengths.iter().all(|(found, due)| found == due),
            "it has too few or too many parts",
        )?;
        match body.action {
            Action::Opening { .. } | Action::Keys(_) => self.expect_enough_contributors(),
            _ => require(
                !self.has_contributed(*author),
                "its author has contributed to this phase before",
            ),
        }
    }

    fn per_circuit(&self, lengths: &[usize]) -> Vec<(usize, usize)> {
        lengths
            .iter()
            .map(|length| (*length, self.circuits.len()))
            .collect()
    }

    pub(super) fn append(&mut self, step: &Signed<Step>) -> Result<()> {
        let contribution = (self.phase, step.author, step.id());
        match step.body.action.clone() {
            Action::Plan { size, circuits } | Action::LaterPlan { size, circuits, .. } => {
                (self.size, self.circuits) = (size, self.planned(&circuits)?)
            }
            Action::Powers { links, points } => {
                (self.links, self.powers) = (links, Some(points));
                self.contributions.push(contribution);
            }
            Action::Opening { fixed, deltas } => {
                (self.phase, self.links, self.fixed) = (Phase::Circuits, Vec::new(), fixed);
                (self.opening_deltas, self.deltas) = (deltas.clone(), deltas);
            }
            Action::Deltas { links, points } => {
                (self.links, self.deltas) = (links, points);
                self.contributions.push(contribution);
            }
            Action::Keys(keys) => (self.phase, self.keys) = (Phase::Finished, keys),
        }
        (self.head, self.steps) = (step.id(), self.steps + 1);
        Ok(())
    }

    /// The circuit of this name, if the network has one.
    pub(super) fn known_circuit(&self, name: &str) -> Result<&'static str> {
        let all = self.blueprint.circuits();
        let known = all.iter().copied().find(|known| *known == name);
        known.ok_or_else(|| {
            invalid(format!(
                "there is no circuit {}; this network has {}",
                quoted(name),
                all.join(", ")
            ))
        })
    }

    pub(super) fn planned(&self, circuits: &[(String, Id)]) -> Result<Vec<Planned>> {
        let ascending = !circuits.is_empty() && circuits.is_sorted_by(|a, b| a.0 < b.0);
        require(
            ascending,
            "a plan lists one or more circuits, each once, in alphabetical order",
        )?;
        let planned = |(name, digest): &(String, Id)| {
            Ok(Planned {
                name: self.known_circuit(name)?,
                digest: *digest,
                matrices: OnceCell::new(),
            })
        };
        circuits.iter().map(planned).collect()
    }

    pub(super) fn compile(&self, name: &str) -> Result<Matrices> {
        (self.exchange.compile)(&self.blueprint, name, self.committee.key)
    }

    /// Compiles a circuit's constraints for this committee, and fails unless they have the digest
    /// that the plan names.
    pub(super) fn matrices<'c>(&self, circuit: &'c Planned) -> Result<&'c Matrices> {
        if let Some(matrices) = circuit.matrices.get() {
            return Ok(matrices);
        }
        let (name, matrices) = (circuit.name, self.compile(circuit.name)?);
        require(
            matrices.digest() == circuit.digest.0,
            format!(
                "the plan's `{name}` is another circuit than this release has for this committee"
            ),
        )?;
        Ok(circuit.matrices.get_or_init(|| matrices))
    }

    /// The context that binds a contribution's proofs of knowledge to its author and to all earlier
    /// steps.
    pub(super) fn context(&self, author: usize) -> Id {
        digest("contribution", &(self.head, author))
    }

    pub(super) fn read_powers(&self, hash: &Id) -> Result<Powers> {
        let length = Powers::file_bytes(self.size).map_err(refused)?;
        Powers::from_bytes(&self.exchange.read_points(hash, length)?, self.size).map_err(refused)
    }

    pub(super) fn last_powers(&self) -> Result<Powers> {
        self.powers.map_or_else(
            || Powers::new(self.size).map_err(refused),
            |hash| self.read_powers(&hash),
        )
    }

    pub(super) fn read_fixed(&self, hash: &Id, matrices: &Matrices) -> Result<FixedPoints> {
        let bytes = self
            .exchange
            .read_points(hash, FixedPoints::file_bytes(matrices))?;
        FixedPoints::from_bytes(&bytes, matrices).map_err(refused)
    }

    pub(super) fn read_deltas(&self, hash: &Id, matrices: &Matrices) -> Result<DeltaPoints> {
        let length = DeltaPoints::file_bytes(matrices).map_err(refused)?;
        DeltaPoints::from_bytes(&self.exchange.read_points(hash, length)?, matrices)
            .map_err(refused)
    }

    /// Calls `each` with the index and the constraints of every planned circuit. An error names the
    /// circuit.
    pub(super) fn for_each_circuit<T>(
        &self,
        mut each: impl FnMut(usize, &Matrices) -> Result<T>,
    ) -> Result<Vec<T>> {
        let one = |(index, circuit): (usize, &Planned)| {
            each(index, self.matrices(circuit)?)
                .map_err(|error| error.at(format!("circuit `{}`", circuit.name)))
        };
        self.circuits.iter().enumerate().map(one).collect()
    }

    /// Builds each circuit's proving key from the steps so far, and calls `each` with its index,
    /// its entry for the network file, and its bytes.
    pub(super) fn for_each_key<T>(
        &self,
        mut each: impl FnMut(usize, CircuitKeys, Vec<u8>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let powers = self.last_powers()?;
        self.for_each_circuit(|index, matrices| {
            let fixed = self.read_fixed(&self.fixed[index], matrices)?;
            let last = self.read_deltas(&self.deltas[index], matrices)?;
            let key = powers.key(matrices.clone(), fixed, last).map_err(refused)?;
            let (keys, file) = self.blueprint.export_key(self.circuits[index].name, &key);
            drop(key);
            each(index, keys, file)
        })
    }
}
