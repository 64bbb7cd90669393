//! Multiples of a proving key's points, which trade memory for quicker proofs.

use std::sync::{Arc, PoisonError, RwLock};

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::Affine;

use crate::ProvingKey;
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

    fn set(&self, tables: Option<Tables>) {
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

impl ProvingKey {
    /// Replaces the key's tables with ones of at most `bytes`, and says whether that was enough for
    /// any. So zero only frees them.
    ///
    /// This takes as long as several proofs, on the calling thread. Proofs go on meanwhile, without
    /// tables.
    pub fn keep_tables(&self, bytes: usize) -> bool {
        self.tables.set(None);
        let points = count(&self.a) + count(&self.b) + count(&self.witness) + count(&self.quotient);
        let most_copies = bytes / (points * bytes_of_multiple()).max(1);
        self.tables
            .set((most_copies >= FEWEST_COPIES).then(|| Tables {
                a: shifted(&self.a, most_copies),
                b: shifted(&self.b, most_copies),
                c: shifted(&[&self.witness[..], &self.quotient].concat(), most_copies),
            }));
        self.has_tables()
    }

    /// Whether the key's proofs use tables.
    pub fn has_tables(&self) -> bool {
        self.tables.get().is_some()
    }
}
