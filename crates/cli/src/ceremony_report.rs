//! A ceremony's report, in words.

use paxpay_founding::{CeremonyReport, Phase};

use crate::output::lines;

pub(crate) fn describe(report: &CeremonyReport) -> String {
    let number = |phase| if phase == Phase::Powers { 1 } else { 2 };
    let heading = format!(
        "Ceremony of roster {}, for {} of relation {}",
        report.roster,
        report.circuits.join(", "),
        report.relation
    );
    let contributions = report
        .contributions
        .iter()
        .map(|one| format!("phase {}  {}  {}", number(one.phase), one.id, one.by));
    let state = match report.phase {
        Phase::Finished => format!("It is finished. Its transcript is {}.", report.transcript),
        phase => format!("Phase {} is open.", number(phase)),
    };
    lines([heading].into_iter().chain(contributions).chain([state]))
}
