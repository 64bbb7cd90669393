//! The first phase: powers of tau, which depend on no circuit.

use ark_ec::{AffineRepr, CurveGroup, short_weierstrass::Affine};
use ark_ff::Field;
use zeroize::Zeroizing;

use super::job::Workload;
use super::link::secret;
use super::points::{Reader, combine, encode, file_bytes, same_ratio, weights};
use super::subgroup::check_subgroup;
use super::{Fault, Link, Workspace, require};
use crate::curve::{G1Affine, G2Affine, Group};
use crate::{Matrices, Scalar};

/// `tau^i`, `alpha·tau^i` and `beta·tau^i` times the generators, for circuits up to a size.
#[derive(Clone, PartialEq, Eq)]
pub struct Powers {
    /// The powers of tau in G1. There are `2·size - 1` of them, because the quotient polynomial
    /// needs the higher ones.
    pub(super) tau: Vec<G1Affine>,
    pub(super) alpha: Vec<G1Affine>,
    pub(super) beta: Vec<G1Affine>,
    pub(super) tau_in_g2: Vec<G2Affine>,
    pub(super) beta_in_g2: G2Affine,
}

/// A random combination of the points, and the same combination of each point's successor. If every
/// point is tau times the one before, the second result is tau times the first.
fn steps<G: Group>(points: &[Affine<G>]) -> [Affine<G>; 2] {
    let weights = weights(points.len() - 1);
    [combine(points, &weights), combine(&points[1..], &weights)]
}

impl Powers {
    /// The largest supported size, which is the number of points in a circuit's evaluation domain.
    pub const MAX_SIZE: usize = 1 << 20;
    /// The number of [`Link`]s in a contribution: one each for the secrets tau, alpha and beta.
    pub const LINKS: usize = 3;

    /// The size of the powers that a circuit needs, which is that of its evaluation domain.
    pub fn size_for(matrices: &Matrices) -> Result<usize, Fault> {
        let size = matrices.domain().map_err(|_| Fault::TooLarge)?.size();
        Self::file_bytes(size).map(|_| size)
    }

    /// The length of the encoding, for a size from 2 to [`Powers::MAX_SIZE`].
    pub fn file_bytes(size: usize) -> Result<usize, Fault> {
        require(size <= Self::MAX_SIZE, Fault::TooLarge)?;
        require(size >= 2, Fault::Format).map(|()| file_bytes(5 * size))
    }

    /// The powers before any contribution.
    pub fn new(size: usize) -> Result<Self, Fault> {
        Self::file_bytes(size)?;
        let (one, twisted) = (G1Affine::generator(), G2Affine::generator());
        Ok(Self {
            tau: vec![one; 2 * size - 1],
            alpha: vec![one; size],
            beta: vec![one; size],
            tau_in_g2: vec![twisted; size],
            beta_in_g2: twisted,
        })
    }

    /// Multiplies the powers by secrets that are derived from `seed`, and returns the result with a
    /// [`Link`] for each secret. `seed` must be fresh, and must be destroyed afterwards. `context`
    /// must identify the contributor and every step before this one.
    pub fn contribute(
        mut self,
        seed: &[u8; 32],
        context: &[u8; 32],
        workspace: &dyn Workspace,
    ) -> Result<(Self, Vec<Link>), Fault> {
        let secrets: [Zeroizing<Scalar>; Self::LINKS] =
            std::array::from_fn(|index| secret(seed, index));
        let link =
            |(index, head): (usize, G1Affine)| Link::new(&head, &secrets[index], context, index);
        let links = self.heads().into_iter().enumerate().map(link).collect();
        let ([tau, alpha, beta], job) =
            (&secrets, Workload::new(workspace, 5 * self.alpha.len() - 1));
        job.scale("tau", &mut self.tau, &Scalar::ONE, tau)?;
        job.scale("alpha", &mut self.alpha, alpha, tau)?;
        job.scale("beta", &mut self.beta, beta, tau)?;
        job.scale("tau-g2", &mut self.tau_in_g2, &Scalar::ONE, tau)?;
        self.beta_in_g2 = (self.beta_in_g2 * **beta).into_affine();
        Ok((self, links))
    }

    /// The generator of G1 times tau, alpha and beta, which are the points that a contribution's
    /// links end at.
    fn heads(&self) -> [G1Affine; Self::LINKS] {
        [self.tau[1], self.alpha[0], self.beta[0]]
    }

    /// Checks that these points are the powers of the secrets that `links` end at. The caller must
    /// already have checked the links.
    pub fn check(&self, links: &[Link]) -> Result<(), Fault> {
        check_subgroup(&[&self.tau, &self.alpha, &self.beta])?;
        check_subgroup(&[&self.tau_in_g2, &[self.beta_in_g2]])?;
        let (one, twisted) = (G1Affine::generator(), G2Affine::generator());
        let anchored = links.iter().map(|link| link.after).eq(self.heads())
            && (self.tau[0], self.tau_in_g2[0]) == (one, twisted)
            && same_ratio([one, self.beta[0]], [twisted, self.beta_in_g2]);
        require(anchored, Fault::Inconsistent("first powers"))?;
        let in_g2 = same_ratio([one, self.tau[1]], steps(&self.tau_in_g2));
        require(in_g2, Fault::Inconsistent("powers of tau in G2"))?;
        [
            (&self.tau, "powers of tau"),
            (&self.alpha, "powers with alpha"),
            (&self.beta, "powers with beta"),
        ]
        .into_iter()
        .try_for_each(|(list, name)| {
            require(
                same_ratio(steps(list), [twisted, self.tau_in_g2[1]]),
                Fault::Inconsistent(name),
            )
        })
    }

    /// The encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(
            &[&self.tau, &self.alpha, &self.beta],
            &[&self.tau_in_g2, &[self.beta_in_g2]],
        )
    }

    /// Decodes strictly.
    pub fn from_bytes(bytes: &[u8], size: usize) -> Result<Self, Fault> {
        let mut file = Reader::new(bytes, Self::file_bytes(size)?)?;
        Ok(Self {
            tau: file.list(2 * size - 1)?,
            alpha: file.list(size)?,
            beta: file.list(size)?,
            tau_in_g2: file.list(size)?,
            beta_in_g2: file.point()?,
        })
    }
}
