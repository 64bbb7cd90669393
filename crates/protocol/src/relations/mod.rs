//! Relations: the numbered versions of the rules that proofs show.
//!
//! A request's body names its relation. [`Relations`] is the one place where that number becomes
//! code, which then gives the request's form, its public inputs, and how its outputs are derived.

mod first;
mod registry;
mod relation;
mod second;
mod shared_rules;
mod statement;
mod third;
mod witness;

pub use first::{CircuitTags, FirstRelation};
pub use registry::Relations;
pub use relation::Relation;
pub use second::SecondRelation;
pub use statement::ProofStatement;
pub use third::ThirdRelation;
pub use witness::{
    ClaimSecrets, Compliance, EscrowSecrets, Input, Output, PeriodSecrets, Rule, Secrets, Witness,
};
