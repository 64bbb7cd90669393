//! Deriving one circuit's key from the first phase's powers, which is called opening the circuit.
//!
//! Opening takes four Fourier transforms of curve points. Checking the result takes only transforms
//! of scalars, which are far cheaper.

use ark_ec::{AffineRepr, short_weierstrass::Affine};
use ark_ff::AdditiveGroup;
use rayon::prelude::*;

use super::job::{PIECE, Workload};
use super::lagrange::lagrange_basis;
use super::points::{Reader, combine, encode, file_bytes, weights};
use super::subgroup::check_subgroup;
use super::{DeltaPoints, Fault, Powers, Workspace, require};
use crate::curve::{G1Affine, G2Affine, Group};
use crate::domain::Domain;
use crate::fourier::coefficients;
use crate::msm::{Lane, sum_groups, sum_lanes};
use crate::{Matrices, ProvingKey, Scalar, VerifyingKey};

/// A matrix by columns: for each variable, the rows that it appears in, each with its coefficient.
type Columns<'a> = Vec<Vec<(usize, &'a Scalar)>>;

/// The points of one circuit's key that the second phase leaves alone.
#[derive(Clone, PartialEq, Eq)]
pub struct FixedPoints {
    pub(super) inputs: Vec<G1Affine>,
    pub(super) a: Vec<G1Affine>,
    pub(super) b_in_g1: Vec<G1Affine>,
    pub(super) b: Vec<G2Affine>,
}

/// The columns of `A`, `B` and `C`, with the rows that [`Matrices::domain`] adds to `A`.
fn columns(matrices: &Matrices) -> [Columns<'_>; 3] {
    let mut all = matrices.abc.each_ref().map(|matrix| {
        let mut columns = vec![Vec::new(); matrices.variables];
        for row in 0..matrices.constraints() {
            for &[variable, coefficient] in matrix.row(row) {
                columns[variable as usize]
                    .push((row, &matrices.coefficients[coefficient as usize]));
            }
        }
        columns
    });
    for (variable, column) in all[0]
        .iter_mut()
        .enumerate()
        .take(matrices.instance_variables)
    {
        column.push((matrices.constraints() + variable, &matrices.coefficients[0]));
    }
    all
}

/// The coefficients of `Σ weight·polynomial` over the variables' polynomials in one matrix.
fn weighted_polynomial(
    matrices: &Matrices,
    matrix: usize,
    weights: &[Scalar],
    domain: &Domain,
) -> Vec<Scalar> {
    // `Matrices::evaluate` would not do here, because it assumes that the first variable is one.
    let term = |&[variable, coefficient]: &[u32; 2]| {
        weights[variable as usize] * matrices.coefficients[coefficient as usize]
    };
    let row = |row| {
        matrices.abc[matrix]
            .row(row)
            .iter()
            .map(term)
            .sum::<Scalar>()
    };
    let mut values: Vec<_> = (0..matrices.constraints())
        .into_par_iter()
        .map(row)
        .collect();
    if matrix == 0 {
        values.extend(&weights[..matrices.instance_variables]);
    }
    coefficients(domain, &values).to_vec()
}

/// The work of opening one circuit, which is saved piece by piece.
struct Opening<'a> {
    job: Workload<'a>,
    domain: Domain,
    /// The circuit's digest, which keeps the names of its saved pieces apart from another
    /// circuit's. The Lagrange bases are saved without it, because circuits of one size share them.
    circuit: blake3::Hash,
}

impl Opening<'_> {
    fn basis<G: Group>(&self, name: &str, powers: &[Affine<G>]) -> Result<Vec<Affine<G>>, Fault> {
        let size = self.domain.size();
        let make = || lagrange_basis(&powers[..size], &self.domain, |work| self.job.advance(work));
        self.job.piece(
            &format!("basis-{name}-{size}"),
            (size, size / 2 * size.ilog2() as usize),
            make,
        )
    }

    /// For each variable, the sum of its columns, each evaluated in its basis.
    fn evaluate<G: Group>(
        &self,
        name: &str,
        parts: &[(&Columns, &[Affine<G>])],
    ) -> Result<Vec<Affine<G>>, Fault> {
        let lane = |variable: usize| -> Lane<G> {
            let terms = parts.iter().flat_map(|(columns, basis)| {
                columns[variable]
                    .iter()
                    .map(|(row, coefficient)| (&basis[*row], *coefficient))
            });
            terms.collect()
        };
        let variables = parts[0].0.len();
        let mut points = Vec::with_capacity(variables);
        for start in (0..variables).step_by(PIECE) {
            let range = start..variables.min(start + PIECE);
            let name = format!("{}-{name}-{start}", self.circuit);
            let size = (range.len(), range.len());
            points.extend(self.job.piece(&name, size, || {
                sum_lanes(&range.map(lane).collect::<Vec<_>>())
            })?);
        }
        Ok(points)
    }
}

impl Powers {
    fn domain_of(&self, matrices: &Matrices) -> Result<Domain, Fault> {
        require(
            Self::size_for(matrices)? <= self.alpha.len(),
            Fault::TooLarge,
        )?;
        matrices.domain().map_err(|_| Fault::TooLarge)
    }

    /// A circuit's points before its second phase, when gamma and delta are both one.
    pub fn open(
        &self,
        matrices: &Matrices,
        workspace: &dyn Workspace,
    ) -> Result<(FixedPoints, DeltaPoints), Fault> {
        let domain = self.domain_of(matrices)?;
        let size = domain.size();
        let job = Workload::new(
            workspace,
            2 * size * size.ilog2() as usize + 4 * matrices.variables,
        );
        let opening = Opening {
            job,
            domain,
            circuit: matrices.digest().into(),
        };
        let [a, b, c] = &columns(matrices);

        let in_g2 = opening.evaluate("b-g2", &[(b, &opening.basis("g2", &self.tau_in_g2)?)])?;
        let plain = opening.basis("g1", &self.tau)?;
        let alpha = opening.basis("alpha", &self.alpha)?;
        let beta = opening.basis("beta", &self.beta)?;
        let mut inputs = opening.evaluate("abc", &[(a, &beta), (b, &alpha), (c, &plain)])?;
        let mut divided = inputs.split_off(matrices.instance_variables);
        divided.extend(sum_groups(
            (0..size - 1).map(|i| [self.tau[size + i], -self.tau[i]].into_iter()),
        ));
        inputs.shrink_to_fit();
        let fixed = FixedPoints {
            inputs,
            a: opening.evaluate("a", &[(a, &plain)])?,
            b_in_g1: opening.evaluate("b", &[(b, &plain)])?,
            b: in_g2,
        };
        Ok((
            fixed,
            DeltaPoints {
                delta: G1Affine::generator(),
                delta_in_g2: G2Affine::generator(),
                divided,
            },
        ))
    }

    /// Checks that `fixed` and `opening` are the points that [`Powers::open`] gives for this
    /// circuit.
    pub fn check_opening(
        &self,
        matrices: &Matrices,
        fixed: &FixedPoints,
        opening: &DeltaPoints,
    ) -> Result<(), Fault> {
        let domain = self.domain_of(matrices)?;
        let (size, variables) = (domain.size(), matrices.variables);
        let fits = (fixed.inputs.len(), fixed.a.len()) == (matrices.instance_variables, variables)
            && fixed.inputs.len() + opening.divided.len() == variables + size - 1
            && (opening.delta, opening.delta_in_g2)
                == (G1Affine::generator(), G2Affine::generator());
        require(fits, Fault::OtherCircuit)?;
        check_subgroup(&[&fixed.inputs, &fixed.a, &fixed.b_in_g1, &opening.divided])?;
        check_subgroup(&[&fixed.b])?;

        // Every point of G1 has a weight of its own, so that one equation checks them all.
        let [of_a, of_b, of_sums, of_quotient] =
            [variables, variables, variables, size - 1].map(weights);
        let polynomial =
            |matrix, weights: &[Scalar]| weighted_polynomial(matrices, matrix, weights, &domain);
        let b = polynomial(1, &of_b);
        require(
            combine(&fixed.b, &of_b) == combine(&self.tau_in_g2, &b),
            Fault::OtherCircuit,
        )?;
        let mut of_tau = vec![Scalar::ZERO; size];
        for addend in [polynomial(0, &of_a), b, polynomial(2, &of_sums)] {
            of_tau
                .iter_mut()
                .zip(addend)
                .for_each(|(sum, addend)| *sum += addend);
        }
        of_tau
            .iter_mut()
            .zip(&of_quotient)
            .for_each(|(sum, weight)| *sum -= weight);
        of_tau.extend(&of_quotient);
        let expected = combine(
            [&self.beta[..size], &self.alpha[..size], &self.tau]
                .into_iter()
                .flatten(),
            [&polynomial(0, &of_sums), &polynomial(1, &of_sums), &of_tau]
                .into_iter()
                .flatten(),
        );
        let found = combine(
            [&fixed.a, &fixed.b_in_g1, &fixed.inputs, &opening.divided]
                .into_iter()
                .flatten(),
            [&of_a, &of_b, &of_sums, &of_quotient].into_iter().flatten(),
        );
        require(found == expected, Fault::OtherCircuit)
    }

    /// Assembles the circuit's proving key from points that the caller has checked. `last` is the
    /// result of the second phase's last contribution. Fails if either phase has had no
    /// contribution.
    pub fn key(
        &self,
        matrices: Matrices,
        fixed: FixedPoints,
        last: DeltaPoints,
    ) -> Result<ProvingKey, Fault> {
        let gamma = G2Affine::generator();
        let untouched =
            self.tau[0] == self.tau[1] || [self.alpha[0], self.beta[0]].contains(&self.tau[0]);
        require(
            !untouched,
            Fault::Unsafe("nobody has contributed to the powers"),
        )?;
        require(
            ![gamma, -gamma].contains(&last.delta_in_g2),
            Fault::Unsafe("gamma equals delta"),
        )?;
        let (witness, quotient) = (last.divided)
            .split_at_checked(matrices.variables - matrices.instance_variables)
            .ok_or(Fault::OtherCircuit)?;
        let (alpha, beta, delta) = (self.alpha[0], self.beta_in_g2, last.delta_in_g2);
        let key = ProvingKey {
            matrices,
            verifying_key: VerifyingKey {
                alpha,
                beta,
                gamma,
                delta,
                inputs: fixed.inputs,
            },
            beta_in_g1: self.beta[0],
            delta_in_g1: last.delta,
            a: fixed.a,
            b: fixed.b,
            b_in_g1: fixed.b_in_g1,
            quotient: quotient.to_vec(),
            witness: witness.to_vec(),
            tables: Default::default(),
        };
        key.with_checked_lengths().map_err(|_| Fault::OtherCircuit)
    }
}

impl FixedPoints {
    /// The length of the encoding.
    pub fn file_bytes(matrices: &Matrices) -> usize {
        file_bytes(matrices.instance_variables + 3 * matrices.variables)
    }

    /// The encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(&[&self.inputs, &self.a, &self.b_in_g1], &[&self.b])
    }

    /// Decodes strictly.
    pub fn from_bytes(bytes: &[u8], matrices: &Matrices) -> Result<Self, Fault> {
        let mut file = Reader::new(bytes, Self::file_bytes(matrices))?;
        Ok(Self {
            inputs: file.list(matrices.instance_variables)?,
            a: file.list(matrices.variables)?,
            b_in_g1: file.list(matrices.variables)?,
            b: file.list(matrices.variables)?,
        })
    }
}
