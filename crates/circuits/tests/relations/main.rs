//! Wrong witnesses, put to the native relation and to the circuits. No proof is made.
#![allow(clippy::unwrap_used)]

mod attacks;
mod audit;
mod fixture;
mod regulation;
mod soundness;
