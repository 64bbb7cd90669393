//! What needs a terminal: reading a secret without echoing it, drawing progress bars, and
//! hearing Ctrl-C.
//!
//! A secret may be pasted on several lines, and a prompt that ended at the first line break would
//! leave the other lines for the shell to run. Progress bars go to standard error, and only if that
//! is a terminal.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::File;
use std::io;
use std::io::{BufRead, BufReader, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use paxpay_sdk::{ErrorKind, Progress, Result, Stage};
use zeroize::Zeroizing;

use crate::output::tell;
use system::RawMode;
pub(crate) use system::stop_requested;

pub(crate) const MAX_INPUT_BYTES: usize = 64 << 10;
/// A paste has ended when nothing has come for this long.
const QUIET: Duration = Duration::from_millis(300);

const CTRL_C: u8 = 0x03;
const CTRL_D: u8 = 0x04;
const CTRL_U: u8 = 0x15;
const ESCAPE: u8 = 0x1b;

impl RawMode {
    /// Skips what an arrow key sends, or what a terminal puts around a paste.
    fn skip_escape(&mut self) -> io::Result<()> {
        if !self.is_quiet()? && matches!(self.next_key()?, b'[' | b'O') {
            while (0x20..0x40).contains(&self.next_key()?) {}
        }
        Ok(())
    }
}

fn erase_character(typed: &mut Vec<u8>) {
    let is_continuation = |byte: u8| byte & 0xc0 == 0x80;
    while typed.pop().is_some_and(is_continuation) {}
}

/// Reads lines from the terminal until `is_whole` accepts the text so far, or a line is empty.
pub(crate) fn read_lines(
    prompt: &str,
    is_whole: impl Fn(&str) -> bool,
) -> Result<Zeroizing<String>> {
    let mut terminal = RawMode::enter()?;
    write!(io::stderr(), "{prompt}")?;
    // The buffer has room for one byte over the limit, which shows that the input was too long.
    let mut typed = Zeroizing::new(Vec::with_capacity(MAX_INPUT_BYTES + 1));
    let (mut last_key, mut has_new_line) = (0, false);
    loop {
        let key = terminal.next_key()?;
        match key {
            CTRL_C => {
                return Err(
                    ErrorKind::InvalidInput.because("it was interrupted, and nothing was done")
                );
            }
            CTRL_D => break,
            CTRL_U => typed.clear(),
            ESCAPE => terminal.skip_escape()?,
            0x08 | 0x7f => erase_character(&mut typed),
            b'\n' if last_key == b'\r' => {}
            _ if typed.len() > MAX_INPUT_BYTES => {}
            b'\r' => typed.push(b'\n'),
            other => typed.push(other),
        }
        last_key = key;
        has_new_line |= matches!(key, b'\r' | b'\n');
        if has_new_line && terminal.is_quiet()? {
            let is_whole = str::from_utf8(&typed).map_or(true, &is_whole);
            if is_whole || typed.ends_with(b"\n\n") || typed.len() > MAX_INPUT_BYTES {
                break;
            }
            has_new_line = false;
            write!(
                io::stderr(),
                "\nThat is not all of it. Go on, or end with an empty line: "
            )?;
        }
    }
    tell("");
    let text = str::from_utf8(&typed)
        .map_err(|_| ErrorKind::InvalidInput.because("what was typed is not valid UTF-8"))?;
    Ok(Zeroizing::new(text.into()))
}

/// Reads a line from the terminal, as a passphrase is read, whatever standard input is.
pub(crate) fn read_answer() -> io::Result<String> {
    let mut answer = String::new();
    BufReader::new(File::open(system::KEYBOARD)?).read_line(&mut answer)?;
    Ok(answer)
}

/// Whether a question is on the terminal, which a progress bar would draw over.
pub(crate) static IS_ASKING: AtomicBool = AtomicBool::new(false);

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

/// A callback for the SDK's progress reports, which draws one bar at a time.
pub(crate) fn listener() -> impl Fn(Progress) + Send + Sync {
    let current = Mutex::new(None);
    move |progress| {
        if IS_ASKING.load(Ordering::Relaxed) {
            return;
        }
        let mut current = current.lock();
        let bar = current.get_or_insert_with(|| new_bar(progress));
        bar.set_position((progress.fraction * STEPS as f64) as u64);
        if progress.fraction >= 1.0 {
            bar.finish_and_clear();
            *current = None;
        }
    }
}
