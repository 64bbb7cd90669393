//! Tests that span crates, in one binary. A name that begins with `attack_NN`, or with a scenario's
//! letter and number, is listed in `docs/security.md`. One with `real_proofs` runs the real prover;
//! the others use the simulator, against the real verifier.
#![cfg(test)]

mod attacks;
mod audit;
mod balancer;
mod busy_wallet;
mod copies;
mod crashes;
mod damage;
mod delivery;
mod direct;
mod end_to_end;
mod failover;
mod fixtures;
mod following;
mod founding;
mod inputs;
mod issuer;
mod layout;
mod live;
mod malformed;
mod mishaps;
mod monitoring;
mod packages;
mod paying;
mod people;
mod planning;
mod poisoned_key;
mod policy_in_flight;
mod postgres_access;
mod privacy;
mod reading;
mod recovery;
mod regulator;
mod relations;
mod replicas;
mod restore;
mod rivals;
mod serving;
mod sheets;
mod simulation;
mod support;
mod times;
mod updates;
mod validator;
