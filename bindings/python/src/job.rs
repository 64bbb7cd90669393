//! A task on the tokio runtime, and the two ways for Python to wait for it: by blocking, or under
//! asyncio.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use futures::TryFutureExt;
use futures::future::{MaybeDone, maybe_done};
use paxpay_sdk::Result;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde::Serialize;
use tokio::task::{AbortHandle, JoinHandle};
use zeroize::Zeroizing;

use crate::bell::Bell;
use crate::failure::{internal, raise};
use crate::handle::{Handle, refuse_fork, runtime};

/// A task's result, as a closure that makes the Python object on the thread that asks for it.
type Reply = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[pyclass(frozen, module = "paxpay._native")]
pub(crate) struct Job {
    task: Handle<MaybeDone<JoinHandle<Result<Reply>>>>,
    abort: Handle<AbortHandle>,
}

impl Job {
    fn start(work: impl Future<Output = Result<Reply>> + Send + 'static) -> PyResult<Self> {
        let task = runtime()?.spawn(work);
        Ok(Self {
            abort: Handle::new("call", task.abort_handle()),
            task: Handle::new("call", maybe_done(task)),
        })
    }

    /// Starts work that ends in a Python object.
    pub(crate) fn object<T>(
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> PyResult<Self>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        Self::start(work.map_ok(|value| -> Reply { Box::new(move |py| value.into_py_any(py)) }))
    }

    /// Starts work that ends in a secret. The Rust copy is wiped, so only Python's copy remains.
    pub(crate) fn secret(
        work: impl Future<Output = Result<Zeroizing<String>>> + Send + 'static,
    ) -> PyResult<Self> {
        Self::start(
            work.map_ok(|text| -> Reply { Box::new(move |py| text.as_str().into_py_any(py)) }),
        )
    }

    /// Starts work that ends in JSON text.
    pub(crate) fn json<T: Serialize>(
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> PyResult<Self> {
        Self::object(async { serde_json::to_string(&work.await?).map_err(internal) })
    }

    /// Like [`Job::json`], for work that reads files or computes.
    pub(crate) fn blocking<T: Serialize + Send + 'static>(
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> PyResult<Self> {
        Self::json(off_thread(work))
    }

    /// Starts a job that drops a closed object, since dropping may write to the object's files or
    /// delete them.
    pub(crate) fn dropping(closed: impl Send + 'static) -> PyResult<Self> {
        Self::blocking(move || {
            drop(closed);
            Ok(())
        })
    }

    fn poll(&self, waker: &Waker) -> PyResult<bool> {
        self.task.with(|task| {
            Pin::new(task)
                .poll(&mut Context::from_waker(waker))
                .is_ready()
        })
    }
}

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(internal)?
}

#[pymethods]
impl Job {
    /// Waits at most this long with the GIL released, and says whether the task has ended.
    fn wait(&self, py: Python<'_>, milliseconds: u64) -> PyResult<bool> {
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        if !self.poll(&waker)? {
            py.detach(|| thread::park_timeout(Duration::from_millis(milliseconds)));
        }
        self.poll(&waker)
    }

    /// Says whether the task has ended. If it has not, its end will ring `bell` with `ticket`.
    fn watch(&self, bell: &Bell, ticket: u64) -> PyResult<bool> {
        self.poll(&bell.waker(ticket))
    }

    /// The result of the ended task, or its error as an exception. A panic in the task is an
    /// `InternalError`.
    fn result(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let ended = self.task.with(|task| Pin::new(task).take_output())?;
        let ended = ended.ok_or_else(|| internal("the call has not ended"));
        ended
            .and_then(|ended| ended.map_err(internal)?)
            .map_err(raise)?(py)
    }

    /// Drops the task at its next `await`, which the SDK allows anywhere.
    fn cancel(&self) -> PyResult<()> {
        if refuse_fork().is_ok() {
            self.abort.get()?.abort();
        }
        Ok(())
    }
}

/// Starts a job that panics. No input is known to cause a panic, so the test of how one is reported
/// needs this.
#[pyfunction]
#[expect(clippy::panic)]
pub(crate) fn panicking_job() -> PyResult<Job> {
    Job::json::<()>(async { panic!("asked for by a test") })
}
