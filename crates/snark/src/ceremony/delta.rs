//! The second phase: the points of one circuit's key that depend on delta.

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::Field;
use zeroize::Zeroizing;

use super::job::Workload;
use super::link::secret;
use super::points::{Reader, combine, encode, file_bytes, same_ratio, weights};
use super::subgroup::check_subgroup;
use super::{Fault, Link, Powers, Workspace, require};
use crate::curve::{G1Affine, G2Affine};
use crate::{Matrices, Scalar};

/// Delta in both groups, and the points that are divided by it.
#[derive(Clone, PartialEq, Eq)]
pub struct DeltaPoints {
    pub(super) delta: G1Affine,
    pub(super) delta_in_g2: G2Affine,
    /// The points that are divided by delta: one for each witness variable, and then those for the
    /// quotient polynomial.
    pub(super) divided: Vec<G1Affine>,
}

fn divided_points(matrices: &Matrices) -> Result<usize, Fault> {
    Ok(matrices.variables - matrices.instance_variables + Powers::size_for(matrices)? - 1)
}

impl DeltaPoints {
    /// Multiplies delta by secret number `index` of `seed`. Each circuit in one contribution needs
    /// an `index` of its own. `seed` and `context` are as for [`Powers::contribute`].
    pub fn contribute(
        mut self,
        seed: &[u8; 32],
        context: &[u8; 32],
        index: usize,
        workspace: &dyn Workspace,
    ) -> Result<(Self, Link), Fault> {
        let delta = secret(seed, index);
        let inverse = Zeroizing::new(delta.inverse().ok_or(Fault::Unsafe("a secret is zero"))?);
        let link = Link::new(&self.delta, &delta, context, index);
        let job = Workload::new(workspace, self.divided.len());
        job.scale(
            &format!("delta-{index}"),
            &mut self.divided,
            &inverse,
            &Scalar::ONE,
        )?;
        (self.delta, self.delta_in_g2) = (link.after, (self.delta_in_g2 * *delta).into_affine());
        Ok((self, link))
    }

    /// Checks that these points are the `opening` points, rescaled for the delta that `link` ends
    /// at. The caller must already have checked `link`.
    pub fn check(&self, opening: &Self, link: &Link) -> Result<(), Fault> {
        check_subgroup(&[&self.divided, &[self.delta]])?;
        check_subgroup(&[&[self.delta_in_g2]])?;
        let ratio = [G2Affine::generator(), self.delta_in_g2];
        let anchored =
            self.delta == link.after && same_ratio([G1Affine::generator(), self.delta], ratio);
        require(anchored, Fault::Inconsistent("deltas"))?;
        let weights = weights(self.divided.len());
        let divided = self.divided.len() == opening.divided.len()
            && same_ratio(
                [self, opening].map(|points| combine(&points.divided, &weights)),
                ratio,
            );
        require(divided, Fault::Inconsistent("points over delta"))
    }

    /// The length of the encoding.
    pub fn file_bytes(matrices: &Matrices) -> Result<usize, Fault> {
        Ok(file_bytes(divided_points(matrices)? + 2))
    }

    /// The encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(&[&self.divided, &[self.delta]], &[&[self.delta_in_g2]])
    }

    /// Decodes strictly.
    pub fn from_bytes(bytes: &[u8], matrices: &Matrices) -> Result<Self, Fault> {
        let mut file = Reader::new(bytes, Self::file_bytes(matrices)?)?;
        Ok(Self {
            divided: file.list(divided_points(matrices)?)?,
            delta: file.point()?,
            delta_in_g2: file.point()?,
        })
    }
}
