//! A field element as the kernels see it: twelve words, the lowest first.

use ark_bw6_761 as stock;
use ark_ff::MontConfig;

pub(super) type Limbs = [u64; 12];

pub(super) const MODULUS: Limbs = stock::FqConfig::MODULUS.0;
