//! A handover's progress, in words.

use paxpay_sdk::{FormerLog, HandoverPhase, HandoverProgress};

use crate::output::counted;

fn describe_log(log: &FormerLog) -> String {
    let state = match (log.taken, log.unread) {
        (true, _) => "taken".into(),
        (false, None) => "not reached".into(),
        (false, Some(unread)) => format!("{unread} unread"),
    };
    format!("{} {state}", log.validator)
}

pub(crate) fn describe_handover(handover: &HandoverProgress) -> String {
    let logs: Vec<_> = handover.logs.iter().map(describe_log).collect();
    let phase = match handover.phase {
        HandoverPhase::Following => "following the former committee",
        HandoverPhase::Closed => "handover closed",
        _ => "handover open",
    };
    let doubts = match handover.doubtful {
        0 => String::new(),
        count => format!(
            ", {}",
            counted(count as usize, "doubtful request", "doubtful requests")
        ),
    };
    format!("{phase} (logs: {}){doubts}", logs.join(", "))
}
