//! After a change of committee, a landmark tells a wallet where to resume in the new member's log,
//! so that it need not rescan.

use paxpay_protocol::{Cursor, Landmark};

use crate::ledger::Ledger;
use crate::store::{StoreError, Table};
use crate::tenure::Handover;

const LANDMARKS_KEY: &[u8] = b"landmarks";

/// Drops landmarks until the gaps between them grow with their age. A reader that resumes at a
/// landmark then rereads at most as many entries as it has missed.
fn thin(landmarks: &mut Vec<Landmark>) {
    let position = |landmark: &Landmark| landmark.cursor.position;
    let newest = landmarks.last().map_or(0, position);
    let is_crowded = |three: &[Landmark]| {
        position(&three[2]) - position(&three[0]) <= newest - position(&three[2])
    };
    while let Some(first) = landmarks.windows(3).position(is_crowded) {
        landmarks.remove(first + 1);
    }
    landmarks.drain(..landmarks.len().saturating_sub(Landmark::MOST));
}

impl Ledger<'_> {
    pub(crate) fn landmarks(&self) -> Result<Vec<Landmark>, StoreError> {
        Ok(self.get(Table::Meta, LANDMARKS_KEY)?.unwrap_or_default())
    }

    /// Adds a landmark at the end of the log, if the log has grown since the last one. Every entry
    /// so far must have been read in a quorum of the old logs.
    pub(crate) fn add_landmark(
        &mut self,
        incarnation: u64,
        handover: &Handover,
    ) -> Result<(), StoreError> {
        let (mut landmarks, position) = (self.landmarks()?, self.log_length()?);
        if position > landmarks.last().map_or(0, |last| last.cursor.position) {
            landmarks.push(Landmark {
                cursor: Cursor {
                    incarnation,
                    position,
                },
                old_cursors: handover.logs.iter().map(|log| log.digest.end).collect(),
            });
            thin(&mut landmarks);
            self.put(Table::Meta, LANDMARKS_KEY, &landmarks);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn few_landmarks_are_kept_and_nobody_reads_more_again_than_it_has_missed() {
        let (mut landmarks, newest) = (Vec::new(), 100_000);
        for position in 1..=newest {
            landmarks.push(Landmark {
                cursor: Cursor {
                    incarnation: 1,
                    position,
                },
                old_cursors: Vec::new(),
            });
            thin(&mut landmarks);
        }
        let kept: Vec<_> = landmarks
            .iter()
            .map(|landmark| landmark.cursor.position)
            .collect();
        assert!(kept.len() <= 40 && (kept[0], kept[kept.len() - 1]) == (1, newest));
        for pair in kept.windows(2) {
            assert!(pair[1] - pair[0] <= 1.max(newest - pair[1]), "{pair:?}");
        }
    }
}
