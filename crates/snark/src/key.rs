//! Groth16 keys, field for field as ark-groth16 has them.

use ark_bw6_761::BW6_761;
use ark_ec::short_weierstrass::Affine;

use crate::curve::{G1, G1Affine, G2, G2Affine, Group};
use crate::proof::{POINT_BYTES, decode_point, encode_point};
use crate::tables::{TableSlot, Tables};
use crate::{Error, Matrices};

fn from_stock<G: Group>(points: &[Affine<G::Stock>]) -> Vec<Affine<G>> {
    points.iter().map(G::from_stock).collect()
}

fn to_stock<G: Group>(points: &[Affine<G>]) -> Vec<Affine<G::Stock>> {
    points.iter().map(G::to_stock).collect()
}

/// What a verifier needs to know of a circuit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyingKey {
    pub(crate) alpha: G1Affine,
    pub(crate) beta: G2Affine,
    pub(crate) gamma: G2Affine,
    pub(crate) delta: G2Affine,
    /// One point for the constant one, and one per public input.
    pub(crate) inputs: Vec<G1Affine>,
}

impl VerifyingKey {
    /// The encoding: alpha, beta, gamma, delta and the inputs' points, each as in a proof.
    pub fn to_bytes(&self) -> Vec<u8> {
        let twisted = [&self.beta, &self.gamma, &self.delta]
            .into_iter()
            .flat_map(encode_point);
        encode_point(&self.alpha)
            .chain(twisted)
            .chain(self.inputs.iter().flat_map(encode_point))
            .collect()
    }

    /// Decodes strictly.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let decode = || match bytes.as_chunks::<POINT_BYTES>() {
            ([alpha, beta, gamma, delta, inputs @ ..], []) if !inputs.is_empty() => Some(Self {
                alpha: decode_point(alpha)?,
                beta: decode_point(beta)?,
                gamma: decode_point(gamma)?,
                delta: decode_point(delta)?,
                inputs: inputs.iter().map(decode_point).collect::<Option<_>>()?,
            }),
            _ => None,
        };
        decode().ok_or(Error::Encoding("verifying key"))
    }

    /// The same key as ark-groth16's type.
    pub fn to_ark(&self) -> ark_groth16::VerifyingKey<BW6_761> {
        ark_groth16::VerifyingKey {
            alpha_g1: G1::to_stock(&self.alpha),
            beta_g2: G2::to_stock(&self.beta),
            gamma_g2: G2::to_stock(&self.gamma),
            delta_g2: G2::to_stock(&self.delta),
            gamma_abc_g1: to_stock(&self.inputs),
        }
    }

    /// Takes one of ark-groth16's keys, with the checks of [`VerifyingKey::from_bytes`].
    pub fn from_ark(key: &ark_groth16::VerifyingKey<BW6_761>) -> Result<Self, Error> {
        let unchecked = Self {
            alpha: G1::from_stock(&key.alpha_g1),
            beta: G2::from_stock(&key.beta_g2),
            gamma: G2::from_stock(&key.gamma_g2),
            delta: G2::from_stock(&key.delta_g2),
            inputs: from_stock(&key.gamma_abc_g1),
        };
        Self::from_bytes(&unchecked.to_bytes())
    }
}

/// A circuit's matrices and the points that prove it.
#[derive(PartialEq, Eq)]
pub struct ProvingKey {
    pub(crate) matrices: Matrices,
    pub(crate) verifying_key: VerifyingKey,
    pub(crate) beta_in_g1: G1Affine,
    pub(crate) delta_in_g1: G1Affine,
    pub(crate) a: Vec<G1Affine>,
    pub(crate) b: Vec<G2Affine>,
    /// The `B` points in G1. This crate's prover does not need them, and they are kept so that
    /// ark-groth16's prover can use the key.
    pub(crate) b_in_g1: Vec<G1Affine>,
    pub(crate) quotient: Vec<G1Affine>,
    pub(crate) witness: Vec<G1Affine>,
    pub(crate) tables: TableSlot,
}

impl ProvingKey {
    /// The matrices of the circuit that the key proves.
    pub fn matrices(&self) -> &Matrices {
        &self.matrices
    }

    /// The matching verifying key.
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.verifying_key
    }

    pub(crate) fn with_checked_lengths(self) -> Result<Self, Error> {
        let (instance, variables) = (self.matrices.instance_variables, self.matrices.variables);
        let fits = [
            self.a.len(),
            self.b.len(),
            self.b_in_g1.len(),
            instance + self.witness.len(),
        ] == [variables; 4]
            && self.verifying_key.inputs.len() == instance
            && self.quotient.len() + 1 == self.matrices.domain()?.size();
        fits.then_some(self)
            .ok_or(Error::Mismatch("the proving key"))
    }

    /// The same key as ark-groth16's type. That crate's prover supports only domains whose size is
    /// a power of two, so it cannot use the keys of some circuits from relation 2 on.
    pub fn to_ark(&self) -> ark_groth16::ProvingKey<BW6_761> {
        ark_groth16::ProvingKey {
            vk: self.verifying_key.to_ark(),
            beta_g1: G1::to_stock(&self.beta_in_g1),
            delta_g1: G1::to_stock(&self.delta_in_g1),
            a_query: to_stock(&self.a),
            b_g1_query: to_stock(&self.b_in_g1),
            b_g2_query: to_stock(&self.b),
            h_query: to_stock(&self.quotient),
            l_query: to_stock(&self.witness),
        }
    }

    /// Takes a key that ark-groth16 made for the circuit with these matrices.
    pub fn from_ark(
        matrices: Matrices,
        key: &ark_groth16::ProvingKey<BW6_761>,
    ) -> Result<Self, Error> {
        Self {
            matrices,
            verifying_key: VerifyingKey::from_ark(&key.vk)?,
            beta_in_g1: G1::from_stock(&key.beta_g1),
            delta_in_g1: G1::from_stock(&key.delta_g1),
            a: from_stock(&key.a_query),
            b: from_stock(&key.b_g2_query),
            b_in_g1: from_stock(&key.b_g1_query),
            quotient: from_stock(&key.h_query),
            witness: from_stock(&key.l_query),
            tables: TableSlot::default(),
        }
        .with_checked_lengths()
    }

    /// Replaces the key's tables with ones of at most `bytes`, and says whether that was enough for
    /// any. So zero only frees them.
    ///
    /// This takes as long as several proofs, on the calling thread. Proofs go on meanwhile, without
    /// tables.
    pub fn keep_tables(&self, bytes: usize) -> bool {
        self.tables.set(None);
        self.tables.set(Tables::within(
            bytes,
            &self.a,
            &self.b,
            [&self.witness, &self.quotient],
        ));
        self.has_tables()
    }

    /// Whether the key's proofs use tables.
    pub fn has_tables(&self) -> bool {
        self.tables.get().is_some()
    }
}
