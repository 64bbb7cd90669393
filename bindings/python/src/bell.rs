//! Wakes an asyncio loop when jobs end, through one socket that the loop watches.

use std::io::{Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::task::{Wake, Waker};

use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::handle::refuse_fork;

/// The socket pair that wakes the loop, and the tickets of the jobs that have rung since the loop
/// last looked.
struct Wire {
    reader: UnixStream,
    writer: UnixStream,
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
    #[new]
    fn new() -> PyResult<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        Ok(Self(Arc::new(Wire {
            reader,
            writer,
            tickets: Mutex::default(),
        })))
    }

    /// The file descriptor that becomes readable when the bell rings.
    fn fileno(&self) -> RawFd {
        self.0.reader.as_raw_fd()
    }

    /// The tickets that the bell has been rung with since the last call.
    fn take(&self) -> PyResult<Vec<u64>> {
        refuse_fork()?;
        while (&self.0.reader)
            .read(&mut [0; 256])
            .is_ok_and(|count| count > 0)
        {}
        Ok(std::mem::take(&mut self.0.tickets.lock()))
    }
}
