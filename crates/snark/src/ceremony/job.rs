//! Long computations, done in pieces that are each saved, so that an interrupted run loses only its
//! last piece.

use std::cell::Cell;

use ark_ec::short_weierstrass::Affine;
use zeroize::Zeroizing;

use super::Fault;
use super::points::{Reader, encode, file_bytes};
use crate::Scalar;
use crate::curve::Group;
use crate::msm::multiply_each;

/// The number of points in one piece.
pub(super) const PIECE: usize = 1 << 14;

/// Where one job saves its finished pieces, and reports its progress. The pieces hold no secrets.
pub trait Workspace {
    /// Returns what an earlier run of this same job saved under `name`, if anything. The bytes must
    /// be exactly those that were saved, because they are not computed again.
    fn load(&self, name: &str) -> Option<Vec<u8>>;
    /// Saves a piece. A name holds only letters, digits and dashes.
    fn save(&self, name: &str, piece: &[u8]) -> Result<(), String>;
    /// Receives the finished fraction of the job, from 0 to 1.
    fn progress(&self, fraction: f64);
}

/// A running job, which saves its pieces to a [`Workspace`] and counts its progress.
pub(super) struct Workload<'a> {
    workspace: &'a dyn Workspace,
    /// The size of the whole job. This and `finished` are rough counts of point multiplications.
    total: usize,
    finished: Cell<usize>,
}

impl<'a> Workload<'a> {
    pub(super) fn new(workspace: &'a dyn Workspace, total: usize) -> Self {
        Self {
            workspace,
            total,
            finished: Cell::new(0),
        }
    }

    pub(super) fn advance(&self, work: usize) {
        self.finished.set(self.finished.get() + work);
        self.workspace.progress(f64::min(
            self.finished.get() as f64 / self.total as f64,
            1.0,
        ));
    }

    /// Loads the `count` points that were saved under `name`, or else computes them with `make` and
    /// saves them. Either way, the job's progress advances by `work`.
    pub(super) fn piece<G: Group>(
        &self,
        name: &str,
        (count, work): (usize, usize),
        make: impl FnOnce() -> Vec<Affine<G>>,
    ) -> Result<Vec<Affine<G>>, Fault> {
        let before = self.finished.get();
        let read = |file: Vec<u8>| Reader::new(&file, file_bytes(count)).ok()?.list(count).ok();
        let points = match self.workspace.load(name).and_then(read) {
            Some(points) => points,
            None => {
                let points = make();
                self.workspace
                    .save(name, &encode::<G, G>(&[&points], &[]))
                    .map_err(Fault::Workspace)?;
                points
            }
        };
        self.finished.set(before);
        self.advance(work);
        Ok(points)
    }

    /// Multiplies point number `i` by `first·step^i`.
    pub(super) fn scale<G: Group>(
        &self,
        name: &str,
        points: &mut [Affine<G>],
        first: &Scalar,
        step: &Scalar,
    ) -> Result<(), Fault> {
        let mut next = Zeroizing::new(*first);
        let mut factors = Zeroizing::new(Vec::with_capacity(PIECE));
        for (number, piece) in points.chunks_mut(PIECE).enumerate() {
            factors.clear();
            for _ in 0..piece.len() {
                factors.push(*next);
                *next *= step;
            }
            let size = (piece.len(), piece.len());
            let scaled = self.piece(&format!("{name}-{number}"), size, || {
                multiply_each(piece, &factors)
            })?;
            piece.copy_from_slice(&scaled);
        }
        Ok(())
    }
}
