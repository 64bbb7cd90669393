//! What a party does in a ceremony. Each act first checks every step that the party has not checked
//! yet.

use std::path::PathBuf;

use paxpay_client::{
    ErrorKind, Result, Stage, invalid, read_text, require, write_private, write_public,
};
use paxpay_protocol::{Bytes, Id, Secret};
use paxpay_snark::ceremony::{Link, Powers};

use super::step::{Action, Phase, Step};
use super::work::Work;
use super::{CeremonyReport, Transcript};
use crate::Founder;
use crate::committee::refused;

impl Founder {
    /// The private file that holds the id of this party's last contribution to a phase.
    fn receipt_file(&self, phase: Phase) -> PathBuf {
        self.home.join(format!("contribution-{}", phase.number()))
    }

    /// Whether this party's last contribution to a phase is in the transcript, or `None` if the
    /// party has no record of making one.
    fn is_counted(&self, transcript: &Transcript, phase: Phase) -> Result<Option<bool>> {
        let path = self.receipt_file(phase);
        let receipt = path.exists().then(|| read_text(&path)).transpose()?;
        Ok(receipt.map(|text| {
            transcript
                .contributions
                .iter()
                .any(|(.., id)| id.to_string() == text.trim())
        }))
    }

    fn expect_not_left_out(&self, transcript: &Transcript, phase: Phase) -> Result<()> {
        require(
            self.is_counted(transcript, phase)? != Some(false),
            format!(
                "phase {} lacks the contribution of {}. To rely on the others' alone, remove {}",
                phase.number(),
                self.card().name,
                self.receipt_file(phase).display()
            ),
        )
    }

    /// The checked transcript, unless a phase was closed without the contribution that this party
    /// made.
    pub(crate) fn transcript(&self) -> Result<Transcript<'_>> {
        let transcript = Transcript::read(&self.exchange, Some(&self.home.join("checked")))?;
        let mut closed = [Phase::Powers, Phase::Circuits]
            .into_iter()
            .filter(|phase| *phase < transcript.phase);
        closed
            .try_for_each(|phase| self.expect_not_left_out(&transcript, phase))
            .map(|()| transcript)
    }

    fn publish(&self, mut transcript: Transcript, action: Action) -> Result<CeremonyReport> {
        let path = self.exchange.step_file(transcript.steps);
        if path.exists() {
            return Err(ErrorKind::AlreadyExists.because(format!(
                "another party has made step {} meanwhile; run this again",
                transcript.steps
            )));
        }
        let step = self.party.sign(Step {
            previous: transcript.head,
            action,
        });
        if matches!(
            step.body.action,
            Action::Powers { .. } | Action::Deltas { .. }
        ) {
            write_private(
                self.receipt_file(transcript.phase),
                format!("{}\n", step.id()),
            )?;
        }
        self.exchange.board.write(&path, &step)?;
        transcript.append(&step).map(|()| transcript.report())
    }

    /// The relation of the ceremony, if one has begun.
    pub fn ceremony_relation(&self) -> Result<Option<u32>> {
        if !self.exchange.step_file(0).exists() {
            return Ok(None);
        }
        Ok(Some(self.verify_ceremony()?.relation))
    }

    /// Starts the ceremony for the named circuits of one relation or, with no name, for all of the network's.
    pub fn start_ceremony(
        &self,
        relation: u32,
        circuits: &[impl AsRef<str>],
    ) -> Result<CeremonyReport> {
        let transcript = Transcript::empty(&self.exchange, relation)?;
        let named = circuits
            .iter()
            .map(|name| transcript.known_circuit(name.as_ref()));
        let mut names = if circuits.is_empty() {
            transcript.blueprint.circuits()
        } else {
            named.collect::<Result<_>>()?
        };
        names.sort_unstable();
        names.dedup();
        if self.exchange.step_file(0).exists() {
            let report = self.verify_ceremony()?;
            let other = || {
                ErrorKind::AlreadyExists.because(format!(
                    "a ceremony for {} has begun, under relation {}",
                    report.circuits.join(", "),
                    report.relation
                ))
            };
            return if report.circuits == names && report.relation == relation {
                Ok(report)
            } else {
                Err(other())
            };
        }
        let (mut size, mut circuits) = (0, Vec::new());
        for name in names {
            let matrices = transcript.compile(name)?;
            size = size.max(Powers::size_for(&matrices).map_err(refused)?);
            circuits.push((name.into(), Bytes(matrices.digest())));
        }
        let plan = match relation {
            1 => Action::Plan { size, circuits },
            _ => Action::LaterPlan {
                relation,
                size,
                circuits,
            },
        };
        self.publish(transcript, plan)
    }

    /// Contributes fresh secrets to the open phase and then erases them, unless this party has
    /// contributed to that phase already.
    pub fn contribute(&self) -> Result<CeremonyReport> {
        let transcript = self.transcript()?;
        require(
            transcript.phase != Phase::Finished,
            "the ceremony is finished",
        )?;
        if transcript.has_contributed(self.party.place) {
            require(
                self.is_counted(&transcript, transcript.phase)? == Some(true),
                format!(
                    "the exchange holds a contribution of {} that is not the last one made in {}; \
                     is it replayed from an earlier ceremony?",
                    self.card().name,
                    self.home.display()
                ),
            )?;
            return Ok(transcript.report());
        }
        let context = transcript.context(self.party.place);
        let work = Work::open(&self.home, None)?;
        let seed = Secret::random(&mut rand::rngs::OsRng);
        let action = match transcript.phase {
            Phase::Powers => self.contribute_powers(&transcript, &work, &seed, &context),
            _ => self.contribute_deltas(&transcript, &work, &seed, &context),
        }?;
        drop(seed);
        self.publish(transcript, action)
    }

    fn contribute_powers(
        &self,
        transcript: &Transcript,
        work: &Work,
        seed: &Secret,
        context: &Id,
    ) -> Result<Action> {
        let before = transcript.last_powers()?;
        let (powers, links) = work.run(
            &self.exchange.settings,
            (Stage::Contribute, "powers"),
            |pieces| before.contribute(&seed.0, &context.0, pieces),
        )?;
        let points = self.exchange.write_points(&powers.to_bytes())?;
        Ok(Action::Powers {
            links: links.iter().map(Link::to_bytes).collect(),
            points,
        })
    }

    fn contribute_deltas(
        &self,
        transcript: &Transcript,
        work: &Work,
        seed: &Secret,
        context: &Id,
    ) -> Result<Action> {
        let parts = transcript.for_each_circuit(|index, matrices| {
            let before = transcript.read_deltas(&transcript.deltas[index], matrices)?;
            let label = (Stage::Contribute, transcript.circuits[index].name);
            let (deltas, link) = work.run(&self.exchange.settings, label, |pieces| {
                before.contribute(&seed.0, &context.0, index, pieces)
            })?;
            Ok((
                link.to_bytes(),
                self.exchange.write_points(&deltas.to_bytes())?,
            ))
        })?;
        let (links, points) = parts.into_iter().unzip();
        Ok(Action::Deltas { links, points })
    }

    /// Closes a phase, unless it is closed already. Closing the first phase takes long, and gives
    /// each circuit its points. Closing the second makes the keys. Neither involves a secret.
    pub fn finalize(&self, phase: Phase) -> Result<CeremonyReport> {
        let transcript = self.transcript()?;
        if transcript.phase > phase {
            return Ok(transcript.report());
        }
        require(transcript.phase == phase, "phase 1 is still open")?;
        let close = match phase {
            Phase::Powers => Self::open_circuits,
            Phase::Circuits => Self::make_keys,
            Phase::Finished => return Err(invalid("the ceremony is finished")),
        };
        transcript.expect_enough_contributors()?;
        self.expect_not_left_out(&transcript, phase)?;
        let work = Work::open(&self.home, Some(transcript.head))?;
        let action = close(self, &transcript, &work)?;
        let report = self.publish(transcript, action)?;
        work.erase().map(|()| report)
    }

    fn open_circuits(&self, transcript: &Transcript, work: &Work) -> Result<Action> {
        let powers = transcript.last_powers()?;
        let files = transcript.for_each_circuit(|index, matrices| {
            let label = (Stage::Setup, transcript.circuits[index].name);
            let (fixed, deltas) = work.run(&self.exchange.settings, label, |pieces| {
                powers.open(matrices, pieces)
            })?;
            Ok((
                self.exchange.write_points(&fixed.to_bytes())?,
                self.exchange.write_points(&deltas.to_bytes())?,
            ))
        })?;
        let (fixed, deltas) = files.into_iter().unzip();
        Ok(Action::Opening { fixed, deltas })
    }

    fn make_keys(&self, transcript: &Transcript, _: &Work) -> Result<Action> {
        let keys = transcript.for_each_key(|_, keys, file| {
            write_public(&self.exchange.key_file(&keys), file).map(|()| keys)
        });
        keys.map(Action::Keys)
    }

    /// Checks the steps that this party has not checked yet, and that none of its own was left out.
    pub fn verify_ceremony(&self) -> Result<CeremonyReport> {
        Ok(self.transcript()?.report())
    }
}
