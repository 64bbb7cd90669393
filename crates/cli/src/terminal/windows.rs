//! The console and the signals of Windows.

use std::io;
use std::time::{Duration, Instant};

use crossterm::event::{self, KeyCode, KeyModifiers};
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use tokio::signal::windows::{ctrl_c, ctrl_close};
use zeroize::Zeroizing;

use super::QUIET;

pub(super) const KEYBOARD: &str = "CONIN$";

/// Listens from now on for Ctrl-C, and with `on_hangup` for the closing of the console too. The future
/// ends at the first of them.
pub(crate) fn stop_requested(
    on_hangup: bool,
) -> io::Result<impl Future<Output = ()> + Send + use<>> {
    let (mut interrupt, mut close) = (ctrl_c()?, on_hangup.then(ctrl_close).transpose()?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            Some(()) = async { close.as_mut()?.recv().await } => {}
        }
    })
}

/// A guard that keeps the console in raw mode, where each key arrives at once and is not echoed.
/// Dropping the guard restores the console, and discards whatever is unread.
pub(super) struct RawMode {
    /// The rest of the last key's bytes, as a Unix terminal would send them, in reverse order.
    unread: Zeroizing<Vec<u8>>,
}

impl RawMode {
    pub(super) fn enter() -> io::Result<Self> {
        let unread = Zeroizing::new(Vec::with_capacity(4));
        enable_raw_mode().map(|()| Self { unread })
    }

    /// Waits for the console's next event, and keeps its bytes if it types anything.
    fn read_event(&mut self) -> io::Result<()> {
        let Some(key) = event::read()?.as_key_press_event() else {
            return Ok(());
        };
        match key.code {
            KeyCode::Enter => self.unread.push(b'\r'),
            KeyCode::Tab => self.unread.push(b'\t'),
            KeyCode::Backspace => self.unread.push(0x7f),
            KeyCode::Char(letter @ 'a'..='z') if key.modifiers == KeyModifiers::CONTROL => {
                self.unread.push(letter as u8 & 0x1f);
            }
            KeyCode::Char(character) => {
                let mut bytes = Zeroizing::new([0; 4]);
                self.unread
                    .extend(character.encode_utf8(&mut *bytes).bytes().rev());
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn next_key(&mut self) -> io::Result<u8> {
        loop {
            match self.unread.pop() {
                Some(byte) => return Ok(byte),
                None => self.read_event()?,
            }
        }
    }

    /// Events that type nothing, such as the release of a key, do not break the quiet.
    pub(super) fn is_quiet(&mut self) -> io::Result<bool> {
        let began = Instant::now();
        while self.unread.is_empty() && event::poll(QUIET.saturating_sub(began.elapsed()))? {
            self.read_event()?;
        }
        Ok(self.unread.is_empty())
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        while event::poll(Duration::ZERO).unwrap_or(false) && event::read().is_ok() {}
        // If the console has gone, there is nothing to put back.
        let _ = disable_raw_mode();
    }
}
