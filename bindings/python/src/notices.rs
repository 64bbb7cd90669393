//! The SDK's notices of what a call is waiting for, queued until a waiting Python thread logs them.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::handle::refuse_fork;

/// The most notices that are queued. While the queue is full, new ones are dropped.
const MAX_NOTICES: usize = 64;

static NOTICES: Mutex<Option<Receiver<String>>> = Mutex::new(None);

/// A writer that queues each write as one notice, which is how `tracing_subscriber` hands them
/// over.
#[derive(Clone)]
struct Queue(SyncSender<String>);

impl Write for Queue {
    fn write(&mut self, notice: &[u8]) -> io::Result<usize> {
        drop(
            self.0
                .try_send(String::from_utf8_lossy(notice).trim().into()),
        );
        Ok(notice.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Starts collecting notices. This extension module links its own copy of `tracing`, so the global
/// subscriber affects no other extension.
pub(crate) fn listen() {
    let (sender, receiver) = mpsc::sync_channel(MAX_NOTICES);
    let logs = tracing_subscriber::fmt().with_env_filter(paxpay_sdk::WAITING);
    let logs = logs
        .without_time()
        .with_level(false)
        .with_target(false)
        .with_ansi(false);
    if logs
        .with_writer(move || Queue(sender.clone()))
        .try_init()
        .is_ok()
    {
        *NOTICES.lock() = Some(receiver);
    }
}

/// The notices since the last call.
#[pyfunction]
pub(crate) fn take_notices() -> PyResult<Vec<String>> {
    refuse_fork()?;
    Ok(NOTICES.lock().iter().flat_map(Receiver::try_iter).collect())
}
