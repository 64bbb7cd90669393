//! The Groth16 setup as a ceremony of many parties, which is safe if any one of them is honest
//! (Bowe, Gabizon and Miers, ePrint 2017/1050).
//!
//! In the first phase each contributor multiplies its secrets into the [`Powers`], which serve all
//! circuits up to a size. [`Powers::open`] turns them into one circuit's [`FixedPoints`] and
//! [`DeltaPoints`], and in the second phase each contributor multiplies one more secret into the
//! latter. A [`Link`] for each secret shows that its contributor knew it, and built on the
//! contribution before.
//!
//! Decoding checks only that points lie on their curves, and each type's `check` does the rest.
//! Never contribute to points, or open them, before they are checked. The time that a contribution
//! takes depends on its secrets.

mod circuit;
mod delta;
mod job;
mod lagrange;
mod link;
mod points;
mod powers;
mod subgroup;
#[cfg(test)]
mod tests;

pub use circuit::FixedPoints;
pub use delta::DeltaPoints;
pub use job::Workspace;
pub use link::Link;
pub use powers::Powers;

/// Why a step of a ceremony was refused, or could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The bytes are not a list of points of the right format and length.
    #[error("its points are not in this release's format, or are too few or too many")]
    Format,
    /// A point is not on its curve.
    #[error("a point is not on the curve")]
    OffCurve,
    /// A point is on its curve, and outside the group.
    #[error("a point lies outside the prime-order subgroup")]
    OutsideSubgroup,
    /// A [`Link`] does not hold.
    #[error(
        "it does not prove knowledge of a secret that leads on from the contribution before it"
    )]
    Knowledge,
    /// The named points are not the earlier points multiplied by the contribution's secrets.
    #[error("its {0} are not what its secrets make of the earlier ones")]
    Inconsistent(&'static str),
    /// The points are not those that the powers give for the circuit.
    #[error("its keys are not those of this circuit and these powers")]
    OtherCircuit,
    /// The keys would accept forged proofs.
    #[error("the keys are unsafe: {0}")]
    Unsafe(&'static str),
    /// The circuit needs more powers than the first phase has, or more than [`Powers::MAX_SIZE`].
    #[error("the circuit is too large")]
    TooLarge,
    /// The [`Workspace`] could not keep a piece of work.
    #[error("{0}")]
    Workspace(String),
}

fn require(condition: bool, fault: Fault) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(fault) }
}
