//! A circuit's R1CS matrices, kept so that proving needs only the assignment.

use std::collections::HashMap;

use ark_ff::{BigInteger, Field, PrimeField};
use ark_relations::gr1cs::{ConstraintSystemRef, R1CS_PREDICATE_LABEL};
use rayon::prelude::*;

use crate::domain::Domain;
use crate::{Error, Scalar};

/// Sparse rows laid end to end. A term is a variable and an index into the coefficients.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Matrix {
    pub(crate) row_ends: Vec<u32>,
    pub(crate) terms: Vec<[u32; 2]>,
}

impl Matrix {
    pub(crate) fn row(&self, row: usize) -> &[[u32; 2]] {
        let start = row
            .checked_sub(1)
            .map_or(0, |previous| self.row_ends[previous]);
        &self.terms[start as usize..self.row_ends[row] as usize]
    }
}

/// The matrices `A`, `B` and `C` of a circuit. An assignment lists the constant one, the public
/// inputs and the witness, in that order.
#[derive(Clone, PartialEq, Eq)]
pub struct Matrices {
    /// The number of public inputs, plus one for the variable that holds the constant one.
    pub(crate) instance_variables: usize,
    pub(crate) variables: usize,
    /// Each distinct coefficient, stored once. The coefficient at index 0 is always 1.
    pub(crate) coefficients: Vec<Scalar>,
    pub(crate) abc: [Matrix; 3],
    /// Whether the evaluation domain has 3·2^k points, rather than 2^k.
    pub(crate) has_grid: bool,
}

impl Matrices {
    /// Finalises `system`, which must have recorded its constraints, and takes its matrices.
    pub fn from_system(system: &ConstraintSystemRef<Scalar>) -> Result<Self, Error> {
        system.finalize();
        let dense = system
            .to_matrices()
            .ok()
            .and_then(|mut all| all.remove(R1CS_PREDICATE_LABEL));
        let dense = dense
            .filter(|abc| abc.len() == 3)
            .ok_or(Error::Mismatch("a system without R1CS matrices"))?;
        let narrow =
            |value: usize| u32::try_from(value).map_err(|_| Error::Mismatch("a size above 2^32"));

        let mut coefficients = vec![Scalar::ONE];
        let mut known = HashMap::from([(Scalar::ONE, 0)]);
        let mut abc: [Matrix; 3] = Default::default();
        for (matrix, rows) in abc.iter_mut().zip(dense) {
            for row in rows {
                for (coefficient, variable) in row {
                    let index = *known.entry(coefficient).or_insert_with(|| {
                        coefficients.push(coefficient);
                        coefficients.len() - 1
                    });
                    matrix.terms.push([narrow(variable)?, narrow(index)?]);
                }
                matrix.row_ends.push(narrow(matrix.terms.len())?);
            }
        }
        let instance_variables = system.num_instance_variables();
        Ok(Self {
            instance_variables,
            variables: instance_variables + system.num_witness_variables(),
            coefficients,
            abc,
            has_grid: false,
        })
    }

    /// Moves the circuit to an evaluation domain of 3·2^k points, if that is smaller than the next
    /// power of two. Its proofs are then quicker to make, but ark-groth16's prover cannot use its
    /// keys.
    pub fn with_tight_domain(mut self) -> Self {
        self.has_grid = Domain::tight(self.points()).is_some_and(|domain| domain.rows == 3);
        self
    }

    /// The number of constraints.
    pub fn constraints(&self) -> usize {
        self.abc[0].row_ends.len()
    }

    /// The number of public inputs.
    pub fn public_inputs(&self) -> usize {
        self.instance_variables - 1
    }

    /// A hash that changes whenever the circuit does.
    pub fn digest(&self) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new_derive_key("paxpay 2026 circuit digest");
        let counts = [
            self.instance_variables,
            self.variables,
            self.constraints(),
            self.coefficients.len(),
        ];
        hasher.update(
            counts
                .map(|count| (count as u64).to_le_bytes())
                .as_flattened(),
        );
        for coefficient in &self.coefficients {
            hasher.update(&coefficient.into_bigint().to_bytes_le());
        }
        for matrix in &self.abc {
            let words = matrix.row_ends.iter().chain(matrix.terms.as_flattened());
            hasher.update(
                &words
                    .flat_map(|word| word.to_le_bytes())
                    .collect::<Vec<_>>(),
            );
        }
        if self.has_grid {
            hasher.update(b"a domain of three rows");
        }
        hasher.finalize().into()
    }

    /// The numbers of the constraints that `assignment` breaks.
    pub fn broken_constraints(&self, assignment: &[Scalar]) -> Result<Vec<usize>, Error> {
        self.check_length(assignment)?;
        Ok((0..self.constraints())
            .into_par_iter()
            .filter(|row| !self.holds(*row, assignment))
            .collect())
    }

    /// The witness variables that can be changed alone, by adding `change`, without breaking any
    /// constraint. Such a variable often means a missing constraint, so in a sound circuit each one
    /// must have a known reason.
    pub fn free_variables(
        &self,
        assignment: &[Scalar],
        change: Scalar,
    ) -> Result<Vec<usize>, Error> {
        self.check_length(assignment)?;
        let mut pinned = vec![false; self.variables];
        let mut changed = assignment.to_vec();
        for row in 0..self.constraints() {
            for [variable, _] in self.abc.iter().flat_map(|matrix| matrix.row(row)) {
                let variable = *variable as usize;
                if !pinned[variable] {
                    changed[variable] += change;
                    pinned[variable] = !self.holds(row, &changed);
                    changed[variable] = assignment[variable];
                }
            }
        }
        Ok((self.instance_variables..self.variables)
            .filter(|variable| !pinned[*variable])
            .collect())
    }

    pub(crate) fn check_length(&self, assignment: &[Scalar]) -> Result<(), Error> {
        let fits = assignment.len() == self.variables && assignment[0] == Scalar::ONE;
        fits.then_some(()).ok_or(Error::Mismatch("the assignment"))
    }

    fn holds(&self, row: usize, assignment: &[Scalar]) -> bool {
        let [a, b, c] = self
            .abc
            .each_ref()
            .map(|matrix| self.evaluate(matrix, row, assignment));
        a * b == c
    }

    pub(crate) fn evaluate(&self, matrix: &Matrix, row: usize, assignment: &[Scalar]) -> Scalar {
        let term =
            |&[variable, coefficient]: &[u32; 2]| match (variable as usize, coefficient as usize) {
                (variable, 0) => assignment[variable],
                (0, coefficient) => self.coefficients[coefficient],
                (variable, coefficient) => assignment[variable] * self.coefficients[coefficient],
            };
        matrix.row(row).iter().map(term).sum()
    }

    /// How many points the evaluation domain needs: one per constraint, and one per instance
    /// variable to keep the inputs' polynomials independent.
    fn points(&self) -> usize {
        self.constraints() + self.instance_variables
    }

    pub(crate) fn domain(&self) -> Result<Domain, Error> {
        let domain = match self.has_grid {
            true => Domain::tight(self.points()).filter(|domain| domain.rows == 3),
            false => Domain::binary(self.points()),
        };
        domain.ok_or(Error::Mismatch("the domain"))
    }
}
