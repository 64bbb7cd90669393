//! Wrong witnesses, put to the native relation and to the circuits. No proof is made.
#![allow(clippy::unwrap_used)]

mod attacks;
mod audit;
mod escrow;
mod fixture;
mod list;
mod periods;
mod pinned;
mod regulation;
mod soundness;
mod third;
