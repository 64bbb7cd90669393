//! What a command prints, as words for people or as one JSON value, and its exit status. The
//! wording that several commands share is here too.

use std::io;
use std::io::IsTerminal;
use std::io::Write;
use std::process::ExitCode;

use paxpay_sdk::{
    Error, ErrorKind, FormerLog, HandoverPhase, HandoverProgress, Network, Payout, Result, Sent,
    Status,
};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};
use serde::Serialize;
use serde_json::{Value, json};

/// The exit status of a payment that is not confirmed. It differs from an error's 1, because such a
/// payment may still happen.
const UNFINISHED: u8 = 3;

const CARRIED_OUT: &str = "The command itself was carried out.";

/// A command's result in both forms, of which `--json` chooses one, with its exit status.
pub(crate) struct Output {
    json: Value,
    text: String,
    error: Option<String>,
    status: u8,
    /// What to tell the user on standard error if the output cannot be written.
    if_lost: String,
    /// Whether the text is printed without escaping. Only text that this program made may be, such
    /// as a script that must keep its tabs.
    is_verbatim: bool,
}

/// Makes untrusted text safe for a terminal, by escaping each character that could move the cursor
/// or reorder the line.
pub(crate) fn plain(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| {
            if steers(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

pub(crate) fn lines(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().collect::<Vec<_>>().join("\n")
}

fn tidy(text: &str) -> String {
    lines(text.lines().map(plain))
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub(crate) fn tell(text: &str) {
    drop(writeln!(io::stderr(), "{}", tidy(text).trim_end()));
}

/// The URI, below its QR code if that is wanted or the output is a terminal.
pub(crate) fn with_qr_code(uri: &str, is_wanted: bool) -> Result<String> {
    if !is_wanted && !std::io::stdout().is_terminal() {
        return Ok(uri.into());
    }
    let code = QrCode::with_error_correction_level(uri, EcLevel::L)
        .map_err(|cause| ErrorKind::InvalidInput.because(cause.to_string()))?;
    // The colours are inverted, for light text on a dark terminal.
    let drawn = code
        .render()
        .dark_color(Dense1x2::Light)
        .light_color(Dense1x2::Dark)
        .build();
    Ok(format!("{drawn}\n{uri}"))
}

/// A count with its noun, as in "1 row" and "2 rows".
pub(crate) fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// Names some validators, as in "validators 1, 3".
pub(crate) fn validators(numbers: &[impl ToString]) -> String {
    match &numbers.iter().map(ToString::to_string).collect::<Vec<_>>()[..] {
        [] => "no validator".into(),
        [one] => format!("validator {one}"),
        many => format!("validators {}", many.join(", ")),
    }
}

impl Output {
    pub(crate) fn new(json: impl Serialize, text: impl Into<String>) -> Self {
        match serde_json::to_value(json) {
            Ok(json) => Self {
                json,
                text: text.into(),
                error: None,
                status: 0,
                if_lost: CARRIED_OUT.into(),
                is_verbatim: false,
            },
            Err(cause) => Self::error(&ErrorKind::Internal.because(cause.to_string())),
        }
    }

    /// An empty output, for a command that has already printed all that it had to say.
    pub(crate) fn nothing() -> Self {
        Self::new((), "")
    }

    pub(crate) fn error(error: &Error) -> Self {
        Self {
            json: json!({}),
            ..Self::nothing()
        }
        .failing(error)
    }

    /// Adds an error to what there is to show.
    pub(crate) fn failing(mut self, error: &Error) -> Self {
        self.json["error"] = json!({"code": error.kind().code(), "message": error.to_string()});
        Self {
            error: Some(error.to_string()),
            status: 1,
            if_lost: String::new(),
            ..self
        }
    }

    pub(crate) fn verbatim(self) -> Self {
        Self {
            is_verbatim: true,
            ..self
        }
    }

    pub(crate) fn unfinished_if(self, is_unfinished: bool) -> Self {
        Self {
            status: if is_unfinished {
                UNFINISHED
            } else {
                self.status
            },
            ..self
        }
    }

    pub(crate) fn with_status(self, status: Status) -> Self {
        self.unfinished_if(status != Status::Confirmed)
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The output for one payment, redemption or mint. `what` names it, as in "Payment".
    pub(crate) fn sent(what: &str, sent: &Sent, network: &Network) -> Self {
        let headline = format!(
            "{what} of {} {}: {}\nid: {}",
            sent.amount,
            network.asset(),
            sent.status,
            sent.id
        );
        let replay = sent
            .replay
            .then(|| "This is a replay of an earlier call, so nothing more was paid.".into());
        let notes = replay
            .into_iter()
            .chain(sent.reason.clone())
            .chain(sent.faults.iter().map(|fault| format!("note: {fault}")));
        let advice = match sent.status {
            Status::Dropped => "Nothing was paid.",
            Status::Confirmed => "Do not make it again.",
            _ => "It may still happen, so repeat it only with the same key or reference.",
        };
        Self::new(sent, lines([headline].into_iter().chain(notes)))
            .with_status(sent.status)
            .if_lost(format!("{what} {} is {}. {advice}", sent.id, sent.status))
    }

    pub(crate) fn payout(payout: &Payout, dry_run: bool, network: &Network) -> Self {
        let rows = payout.rows.iter().map(|row| {
            let status = row
                .status
                .map_or("unpaid".into(), |status| status.to_string());
            let address = row.address.to_string();
            let address = if dry_run {
                address
            } else {
                format!("{address:.16}…")
            };
            let earlier = if row.earlier { " (earlier run)" } else { "" };
            let mut line = format!(
                "line {:<5} {:>14}  {address}  {status}{earlier}",
                row.line, row.amount
            );
            if !row.memo.is_empty() {
                line += &format!("  memo {:?}", row.memo);
            }
            if let Some(key) = &row.key {
                line += &format!("  key {key:?}");
            }
            line
        });
        let asset = network.asset();
        let earlier = payout.rows.iter().filter(|row| row.earlier).count();
        let all = counted(payout.rows.len(), "row", "rows");
        let proofs = counted(payout.proofs, "proof", "proofs");
        let repeat = "To repeat what an earlier run paid, give the run a new name.";
        let summary = [
            Some(format!(
                "{all}, {} {asset} in all; {} {asset} due, in {proofs}.",
                payout.total, payout.due
            )),
            (earlier > 0)
                .then(|| format!("Left alone: {}. {repeat}", counted(earlier, "row", "rows"))),
            dry_run.then(|| "This was a dry run: nothing was sent.".into()),
            payout.stopped.as_ref().map(|reason| {
                format!("Stopped: {reason}\nRun it again to finish; no row is paid twice.")
            }),
        ];
        let finished = dry_run
            || payout
                .rows
                .iter()
                .all(|row| row.status == Some(Status::Confirmed));
        Self {
            status: if finished { 0 } else { UNFINISHED },
            if_lost: "Run it again to see how far it got; no row is paid twice.".into(),
            ..Self::new(payout, lines(rows.chain(summary.into_iter().flatten())))
        }
    }

    /// Names the parts of the input that were passed over.
    pub(crate) fn ignoring(mut self, ignored: &[String]) -> Self {
        self.json["ignored"] = json!(ignored);
        if !ignored.is_empty() {
            self.text += &format!("\nIgnored: {}.", ignored.join("; "));
        }
        self
    }

    /// Sets the sentence that tells the user what the command has done, in case its output cannot
    /// be written.
    pub(crate) fn if_lost(mut self, consequence: impl Into<String>) -> Self {
        self.if_lost = consequence.into();
        self
    }

    /// Fails the command if its output could not be written. A broken pipe is no failure, since it
    /// means that the reader wanted no more.
    pub(crate) fn after_writing(self, written: io::Result<()>) -> Self {
        match written {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                tell(&format!(
                    "error: the output could not be written: {cause}. {}",
                    self.if_lost
                ));
                Self { status: 1, ..self }
            }
            _ => self,
        }
    }

    /// Prints the output now, and returns an empty one with the same exit status.
    #[must_use]
    pub(crate) fn shown(self, json: bool) -> Self {
        let mut stdout = io::stdout().lock();
        let written = if json && !self.json.is_null() {
            writeln!(stdout, "{}", self.json)
        } else if self.is_verbatim {
            write!(stdout, "{}", self.text)
        } else if !json && !self.text.is_empty() {
            writeln!(stdout, "{}", tidy(&self.text))
        } else {
            Ok(())
        };
        let written = written.and_then(|()| stdout.flush());
        if let Some(error) = self.error.as_ref().filter(|_| !json || written.is_err()) {
            tell(&format!("error: {error}"));
        }
        Self {
            status: self.after_writing(written).status,
            ..Self::nothing()
        }
    }

    pub(crate) fn finish(self, json: bool) -> ExitCode {
        self.shown(json).status.into()
    }
}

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
