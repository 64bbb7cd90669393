//! Multiples of a proving key's points, which trade memory for quicker proofs.

use std::sync::{Arc, PoisonError, RwLock};

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::Affine;

use crate::curve::{G1, G2, Group};
use crate::msm::{Layout, ShiftedBases, bytes_of_multiple};

/// With fewer multiples of each point than this, tables are no quicker than halving the scalars.
const FEWEST_COPIES: usize = 4;

/// The bases of a proof's three sums.
pub(crate) struct Tables {
    pub(crate) a: ShiftedBases<G1>,
    pub(crate) b: ShiftedBases<G2>,
    /// The witness's points, and then the quotient's.
    pub(crate) c: ShiftedBases<G1>,
}

/// Where a key keeps its tables. They follow from the key, so they make no two keys differ.
#[derive(Default)]
pub(crate) struct TableSlot(RwLock<Option<Arc<Tables>>>);

impl TableSlot {
    pub(crate) fn get(&self) -> Option<Arc<Tables>> {
        self.0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    pub(crate) fn set(&self, tables: Option<Tables>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = tables.map(Arc::new);
    }
}

impl PartialEq for TableSlot {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for TableSlot {}

fn count<G: Group>(points: &[Affine<G>]) -> usize {
    points.iter().filter(|point| !point.is_zero()).count()
}

fn shifted<G: Group>(bases: &[Affine<G>], most_copies: usize) -> ShiftedBases<G> {
    let layout = Layout::best(count(bases), most_copies, rayon::current_num_threads());
    ShiftedBases::new(bases, layout)
}

impl Tables {
    /// Tables of at most `bytes` for the bases of the three sums, if that is enough for any.
    pub(crate) fn within(
        bytes: usize,
        a: &[Affine<G1>],
        b: &[Affine<G2>],
        c: [&[Affine<G1>]; 2],
    ) -> Option<Self> {
        let points = count(a) + count(b) + count(c[0]) + count(c[1]);
        let most_copies = bytes / (points * bytes_of_multiple()).max(1);
        (most_copies >= FEWEST_COPIES).then(|| Self {
            a: shifted(a, most_copies),
            b: shifted(b, most_copies),
            c: shifted(&c.concat(), most_copies),
        })
    }
}
