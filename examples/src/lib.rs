//! Programs that use the PaxPay SDK. The binaries are in `src/bin`, Python's examples in
//! `python`, and a shop on the HTTP service in `node`.

/// Runs the README's Rust.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod real_proofs_readme {}

/// Runs or compiles the Rust of the SDK's manual.
#[cfg(doctest)]
#[doc = include_str!("../../docs/sdk.md")]
mod sdk_manual {}
