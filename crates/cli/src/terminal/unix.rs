//! The terminal and the signals of Linux and macOS.
//!
//! Keys are read straight from the descriptor, since a library's buffer would keep a copy of a secret.

use std::io::{self, Stdin};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{
    InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};
use tokio::signal::unix::{SignalKind, signal};

use super::{CTRL_D, QUIET};

pub(super) const KEYBOARD: &str = "/dev/tty";

/// Listens from now on for Ctrl-C and for a request to end, and with `on_hangup` for the end of the
/// terminal too. The future ends at the first of them.
pub(crate) fn stop_requested(
    on_hangup: bool,
) -> io::Result<impl Future<Output = ()> + Send + use<>> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    let mut hangup = on_hangup
        .then(|| signal(SignalKind::hangup()))
        .transpose()?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            Some(()) = async { hangup.as_mut()?.recv().await } => {}
        }
    })
}

/// A guard that keeps the terminal in raw mode, where each key arrives at once and is not echoed.
/// In its usual mode a terminal cuts lines at 4,096 bytes. Dropping the guard restores the
/// terminal, and discards whatever is unread.
pub(super) struct RawMode {
    terminal: Stdin,
    before: Termios,
}

impl RawMode {
    pub(super) fn enter() -> io::Result<Self> {
        let terminal = io::stdin();
        let before = tcgetattr(&terminal)?;
        let mut raw = before.clone();
        raw.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG;
        raw.input_modes -= InputModes::ICRNL;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        tcsetattr(&terminal, OptionalActions::Now, &raw)?;
        Ok(Self { terminal, before })
    }

    pub(super) fn next_key(&mut self) -> io::Result<u8> {
        let mut key = [CTRL_D];
        rustix::io::retry_on_intr(|| rustix::io::read(&self.terminal, &mut key))?;
        Ok(key[0])
    }

    pub(super) fn is_quiet(&mut self) -> io::Result<bool> {
        let quiet = Timespec::try_from(QUIET).map_err(io::Error::other)?;
        let mut waiting = [PollFd::new(&self.terminal, PollFlags::IN)];
        Ok(rustix::io::retry_on_intr(|| poll(&mut waiting, Some(&quiet)))? == 0)
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        // If the terminal has gone, there is nothing to put back.
        let _ = tcsetattr(&self.terminal, OptionalActions::Flush, &self.before);
    }
}
