//! MiMC under ark-crypto-primitives' hash traits.

use std::borrow::Borrow;

use ark_crypto_primitives::Error;
use ark_crypto_primitives::crh::{CRHScheme, TwoToOneCRHScheme};
use rand::Rng;

use crate::Field;

/// [`hash`](crate::hash) as a [`CRHScheme`].
#[derive(Clone, Copy, Debug)]
pub struct Mimc;

impl CRHScheme for Mimc {
    type Input = [Field];
    type Output = Field;
    type Parameters = ();

    fn setup<R: Rng>(_: &mut R) -> Result<(), Error> {
        Ok(())
    }

    fn evaluate<T: Borrow<[Field]>>(_: &(), input: T) -> Result<Field, Error> {
        Ok(crate::hash(input.borrow()))
    }
}

/// [`compress`](crate::compress) as a [`TwoToOneCRHScheme`], for Merkle trees of a fixed depth.
#[derive(Clone, Copy, Debug)]
pub struct MimcCompression;

impl TwoToOneCRHScheme for MimcCompression {
    type Input = Field;
    type Output = Field;
    type Parameters = ();

    fn setup<R: Rng>(_: &mut R) -> Result<(), Error> {
        Ok(())
    }

    fn evaluate<T: Borrow<Field>>(_: &(), left: T, right: T) -> Result<Field, Error> {
        Ok(crate::compress(*left.borrow(), *right.borrow()))
    }

    fn compress<T: Borrow<Field>>(parameters: &(), left: T, right: T) -> Result<Field, Error> {
        Self::evaluate(parameters, left, right)
    }
}
