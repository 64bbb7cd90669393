//! The points at which a circuit's polynomials are evaluated: all roots of unity of one order.

use ark_ff::{FftField, Field, MontFp};

use crate::Scalar;

/// A cube root of one, other than one.
const CUBE_ROOT: Scalar = MontFp!(
    "80949648264912719408558363140637477264845294720710499478137287262712535938301461879813459410945"
);

/// An evaluation domain, whose size is a power of two, or three times a power of two.
///
/// Three and a power of two have no common factor. So in the second case the domain is a grid of
/// three rows, with point `i` in row `i % 3` and column `i % columns`. A Fourier transform of the
/// whole domain is then a transform of each column and of each row, with no twiddle factors in
/// between (Good's method).
#[derive(Clone, Copy)]
pub(crate) struct Domain {
    /// The number of rows, which is one or three.
    pub(crate) rows: usize,
    /// The number of columns, which is a power of two.
    pub(crate) columns: usize,
    /// A root of unity of order `rows`.
    pub(crate) row_root: Scalar,
    /// A root of unity of order `columns`. The domain consists of the powers of the product of both
    /// roots.
    pub(crate) column_root: Scalar,
}

impl Domain {
    /// The shortest rows that a grid may have. Shorter ones would not fill the packs that a
    /// transform works on.
    const FEWEST_COLUMNS_OF_A_GRID: usize = 16;

    /// The smallest domain with at least `points` points whose size is a power of two. This is the
    /// domain that ark-groth16 uses.
    pub(crate) fn binary(points: usize) -> Option<Self> {
        Self::with_rows(1, Scalar::ONE, points)
    }

    /// The smallest domain with at least `points` points, whether its size is a power of two or
    /// three times one.
    pub(crate) fn tight(points: usize) -> Option<Self> {
        let binary = Self::binary(points)?;
        let grid = Self::with_rows(3, CUBE_ROOT, points)?;
        let is_better =
            grid.size() < binary.size() && grid.columns >= Self::FEWEST_COLUMNS_OF_A_GRID;
        Some(if is_better { grid } else { binary })
    }

    fn with_rows(rows: usize, row_root: Scalar, points: usize) -> Option<Self> {
        let columns = points.div_ceil(rows).checked_next_power_of_two()?;
        Some(Self {
            rows,
            columns,
            row_root,
            column_root: Scalar::get_root_of_unity(columns as u64)?,
        })
    }

    pub(crate) fn size(&self) -> usize {
        self.rows * self.columns
    }

    pub(crate) fn inverse_of_size(&self) -> Scalar {
        let size = Scalar::from(self.size() as u64);
        size.inverse().unwrap_or_default()
    }

    /// The value of `Z`, the polynomial that is zero on the domain.
    pub(crate) fn vanishing_at(&self, point: Scalar) -> Scalar {
        point.pow([self.size() as u64]) - Scalar::ONE
    }

    /// The index of the domain's point in this row and column of the grid.
    pub(crate) fn place(&self, row: usize, column: usize) -> usize {
        // Each multiple of `columns` keeps the column, and `columns²` is one more than a multiple of 3.
        let steps = (row + 2 * column) * (self.columns % 3) % 3;
        column + self.columns * steps * usize::from(self.rows == 3)
    }

    /// Where the domain's point with index `place` is found when the grid's rows are laid end to
    /// end.
    pub(crate) fn in_rows(&self, place: usize) -> usize {
        place % self.rows * self.columns + place % self.columns
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tight_domain_is_the_smallest_and_its_grid_holds_each_place_once() {
        assert!(CUBE_ROOT != Scalar::ONE && CUBE_ROOT.pow([3]) == Scalar::ONE);
        let sizes = [
            (1, 1),
            (3, 4),
            (24, 32),
            (33, 48),
            (49, 64),
            (96, 96),
            (48_830, 49_152),
            (49_153, 65_536),
        ];
        for (points, size) in sizes {
            let domain = Domain::tight(points).unwrap();
            assert_eq!(domain.size(), size);
            for index in 0..size {
                let place = domain.place(index / domain.columns, index % domain.columns);
                assert!(place < size && domain.in_rows(place) == index);
            }
        }
    }
}
