//! Wakes an asyncio loop when jobs end, through one socket that the loop watches.

use std::io::Write;
#[cfg(windows)]
use std::net::TcpStream as Socket;
#[cfg(unix)]
use std::os::unix::net::UnixStream as Socket;
use std::sync::Arc;
use std::task::{Wake, Waker};

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::handle::refuse_fork;

/// The socket that wakes the loop, and the tickets of the jobs that have rung since the loop
/// last looked.
struct Wire {
    writer: Socket,
    tickets: Mutex<Vec<u64>>,
}

/// The waker of one job, which rings the bell with that job's ticket.
struct Ringer(Arc<Wire>, u64);

impl Wake for Ringer {
    fn wake(self: Arc<Self>) {
        self.0.tickets.lock().push(self.1);
        // A socket too full for one more byte will wake the loop anyway.
        let _ = (&self.0.writer).write(&[0]);
    }
}

/// What jobs ring when they end. A ticket is the number by which the Python side knows a waiting
/// job.
#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Bell(Arc<Wire>);

impl Bell {
    pub(crate) fn waker(&self, ticket: u64) -> Waker {
        Arc::new(Ringer(self.0.clone(), ticket)).into()
    }
}

#[pymethods]
impl Bell {
    /// Takes over one end of a socket pair, which Python has made non-blocking and has detached.
    #[new]
    #[expect(unsafe_code)]
    fn new(socket: u32) -> Self {
        // SAFETY: the package passes an open socket that nothing else owns.
        let writer = unsafe {
            cfg_select! {
                unix => std::os::fd::FromRawFd::from_raw_fd(socket.cast_signed()),
                windows => std::os::windows::io::FromRawSocket::from_raw_socket(socket.into()),
            }
        };
        let tickets = Mutex::default();
        Self(Arc::new(Wire { writer, tickets }))
    }

    /// The tickets that the bell has been rung with since the last call.
    fn take(&self) -> PyResult<Vec<u64>> {
        refuse_fork()?;
        Ok(std::mem::take(&mut self.0.tickets.lock()))
    }
}
