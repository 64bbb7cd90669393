//! Tests that span crates, in one binary. A name that begins with `attack_NN`, or with a scenario's
//! letter and number, is listed in `docs/security.md`. One with `real_proofs` runs the real prover;
//! the others use the simulator, against the real verifier.
#![cfg(test)]

mod attacks;
mod audit;
mod crashes;
mod delivery;
mod end_to_end;
mod fixtures;
mod founding;
mod issuer;
mod layout;
mod live;
mod malformed;
mod paying;
mod policy_in_flight;
mod privacy;
mod recovery;
mod regulator;
mod replicas;
mod restore;
mod serving;
mod sheets;
mod simulation;
mod support;
mod updates;
mod validator;
