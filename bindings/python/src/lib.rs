//! `paxpay._native`, the private half of the Python package. It holds no protocol logic.
//!
//! Whatever may take time starts a task on one tokio runtime and returns a `Job`, which the package
//! waits for by blocking or under asyncio. No Rust thread ever touches the interpreter, so none can
//! be caught inside it when it exits. Records are passed to Python as the SDK's own JSON.

mod arbiter;
mod auditor;
mod bell;
mod devnet;
mod failure;
mod handle;
mod inputs;
mod issuer;
mod job;
mod network;
mod notices;
mod plan;
mod pool;
mod regulator;
mod settings;
mod wallet;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    notices::listen();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("DEVNET_PASSPHRASE", paxpay_testkit::Devnet::PASSPHRASE)?;
    module.add_function(wrap_pyfunction!(failure::error_codes, module)?)?;
    module.add_function(wrap_pyfunction!(inputs::parse_request, module)?)?;
    module.add_function(wrap_pyfunction!(inputs::phrase_warning, module)?)?;
    module.add_function(wrap_pyfunction!(job::panicking_job, module)?)?;
    module.add_function(wrap_pyfunction!(notices::take_notices, module)?)?;
    module.add_class::<arbiter::Arbiter>()?;
    module.add_class::<auditor::Auditor>()?;
    module.add_class::<bell::Bell>()?;
    module.add_class::<devnet::Devnet>()?;
    module.add_class::<issuer::Issuer>()?;
    module.add_class::<job::Job>()?;
    module.add_class::<network::Network>()?;
    module.add_class::<plan::Plan>()?;
    module.add_class::<pool::Pool>()?;
    module.add_class::<regulator::Regulator>()?;
    module.add_class::<settings::Settings>()?;
    module.add_class::<wallet::Wallet>()
}
