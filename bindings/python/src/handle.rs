//! The process's tokio runtime, and handles to the objects that belong to it.
//!
//! A forked child has none of the runtime's threads, and may hold copies of their locks. So the
//! child can use no such object, and must drop none: that would close its parent's databases and
//! delete its parent's devnet.

use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use parking_lot::Mutex;
use pyo3::prelude::*;
use tokio::runtime::{Builder, Runtime};

use crate::failure::{exception, raise};

static OWNER: OnceLock<u32> = OnceLock::new();
static RUNTIME: OnceLock<Runtime> = OnceLock::new();

fn is_forked() -> bool {
    OWNER
        .get()
        .is_some_and(|owner| *owner != std::process::id())
}

pub(crate) fn refuse_fork() -> PyResult<()> {
    if is_forked() {
        let advice = "this process was forked after its parent had used paxpay. Use \
                      multiprocessing's \"spawn\" method, or first use paxpay after the fork";
        return Err(exception("forked", advice));
    }
    Ok(())
}

/// The process's runtime. It is started on first use, so that a process which has only imported the
/// package may still fork.
pub(crate) fn runtime() -> PyResult<&'static Runtime> {
    refuse_fork()?;
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    OWNER.get_or_init(std::process::id);
    let built = Builder::new_multi_thread()
        .enable_all()
        .thread_name("paxpay")
        .build();
    let built = built.map_err(|cause| raise(cause.into()))?;
    Ok(RUNTIME.get_or_init(|| built))
}

/// An object of the SDK that can be closed, and that a forked child can neither use nor drop.
pub(crate) struct Handle<T> {
    name: &'static str,
    value: ManuallyDrop<Mutex<Option<T>>>,
}

impl<T> Handle<T> {
    pub(crate) fn new(name: &'static str, value: T) -> Self {
        Self {
            name,
            value: ManuallyDrop::new(Mutex::new(Some(value))),
        }
    }

    /// Runs `work` on the object, unless the handle is closed. `work` runs under a lock, so it must
    /// not call into Python.
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> PyResult<R> {
        refuse_fork()?;
        let done = self.value.lock().as_mut().map(work);
        done.ok_or_else(|| exception("closed", &format!("the {} is closed", self.name)))
    }

    pub(crate) fn get(&self) -> PyResult<T>
    where
        T: Clone,
    {
        self.with(|value| value.clone())
    }

    /// Closes the handle, and returns the object unless the handle was closed before.
    pub(crate) fn take(&self) -> PyResult<Option<T>> {
        refuse_fork().map(|()| self.value.lock().take())
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        if !is_forked() {
            self.value.get_mut().take();
        }
    }
}
