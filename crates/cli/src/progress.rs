//! Progress bars, on standard error and only if that is a terminal.

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use paxpay_sdk::{Progress, Stage};

const STEPS: u64 = 1000;

fn new_bar(progress: Progress) -> ProgressBar {
    let label = match progress.stage {
        Stage::Setup => "Making keys",
        Stage::Download => "Fetching the proving key",
        Stage::Contribute => "Contributing",
        Stage::Verify => "Verifying",
        Stage::Scan => "Reading",
        _ => "Proving",
    };
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}% {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(STEPS)
        .with_style(style)
        .with_message(format!("{label} ({})", progress.circuit))
}

pub(crate) fn listener() -> impl Fn(Progress) + Send + Sync {
    let current = Mutex::new(None);
    move |progress| {
        let mut current = current.lock();
        let bar = current.get_or_insert_with(|| new_bar(progress));
        bar.set_position((progress.fraction * STEPS as f64) as u64);
        if progress.fraction >= 1.0 {
            bar.finish_and_clear();
            *current = None;
        }
    }
}
