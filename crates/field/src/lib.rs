//! Tuned arithmetic for the two fields that PaxPay spends its time in: the base fields of BLS12-377
//! and BW6-761. This crate is for PaxPay's other crates.
//!
//! A formula that is written for a [`Pack`] runs on one element, or on eight in vector lanes. The
//! instructions are chosen at run time; see [`Kernel`].

mod choice;
mod fq761;
mod inverse;
mod kernel;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod memory;
mod pack;
#[cfg(target_arch = "x86_64")]
mod trial;

pub use choice::kernel;
pub use fq761::{Fq as Fq761, FqConfig as Fq761Config, from_stock, to_stock};
pub use inverse::inverse;
pub use kernel::Kernel;
#[cfg(target_arch = "x86_64")]
pub use lanes::{Floats, Ifma, Integers, Lanes};
pub use memory::{large_list, prefetch};
pub use pack::{LaneSet, Pack};

/// An element of BLS12-377's base field, which is BW6-761's scalar field.
pub type Fq377 = ark_bls12_377::Fq;
