//! The inverse Fourier transform of points, which turns powers of tau into Lagrange's basis at tau.

use ark_ec::{CurveGroup, short_weierstrass::Affine};
use ark_ff::Field;
use rayon::prelude::*;

use crate::Scalar;
use crate::curve::Group;
use crate::domain::Domain;
use crate::msm::{multiply_each, sum_groups};

/// For each place below `count`, the sum of its terms.
fn sums<G: Group, const TERMS: usize>(
    count: usize,
    terms: impl Fn(usize) -> [Affine<G>; TERMS] + Sync,
) -> Vec<Affine<G>> {
    let pieces = (0..count).into_par_iter().chunks(4096);
    pieces
        .flat_map_iter(|places| {
            sum_groups(places.into_iter().map(|place| terms(place).into_iter()))
        })
        .collect()
}

/// Turns the powers of tau into the domain's Lagrange basis at tau. `powers` must have the domain's
/// size, which must be at least 2. `done` is called with the number of multiplications in each
/// finished stage.
pub(super) fn lagrange_basis<G: Group>(
    powers: &[Affine<G>],
    domain: &Domain,
    done: impl Fn(usize),
) -> Vec<Affine<G>> {
    let rows = match domain.rows {
        1 => vec![powers.to_vec()],
        _ => transform_columns(powers, domain).into(),
    };
    let rows = rows
        .into_iter()
        .flat_map(|row| transform_row(row, domain, &done));
    let rows: Vec<_> = rows.collect();
    (0..domain.size())
        .map(|place| rows[domain.in_rows(place)])
        .collect()
}

/// The three rows of a grid, after the inverse transform of each column.
fn transform_columns<G: Group>(powers: &[Affine<G>], domain: &Domain) -> [Vec<Affine<G>>; 3] {
    let [a, b, c] = [0, 1, 2].map(|row| move |column| powers[domain.place(row, column)]);
    // For a cube root of unity ω, 1/ω = -1 - ω. So one product serves the last two rows.
    let turned = multiply_each(
        &sums(domain.columns, |column| [b(column), -c(column)]),
        &vec![domain.row_root; domain.columns],
    );
    [
        sums(domain.columns, |column| [a(column), b(column), c(column)]),
        sums(domain.columns, |column| {
            [a(column), -b(column), -turned[column]]
        }),
        sums(domain.columns, |column| {
            [a(column), -c(column), turned[column]]
        }),
    ]
}

/// The inverse transform of one row.
///
/// Every stage pairs the two halves and interleaves the results (Pease's order). The factor `1/n`
/// is folded into the first twiddle factor that each value meets, so it costs next to nothing.
fn transform_row<G: Group>(
    mut values: Vec<Affine<G>>,
    domain: &Domain,
    done: impl Fn(usize),
) -> Vec<Affine<G>> {
    let half = values.len() / 2;
    let stages = values.len().ilog2();
    let scale = domain.inverse_of_size();
    let step = domain.column_root.inverse().unwrap_or_default();
    let roots = std::iter::successors(Some(Scalar::ONE), |root| Some(*root * step));
    let roots: Vec<_> = roots.take(half).collect();
    for stage in 0..stages {
        let (low, high) = values.split_at(half);
        let twiddle = |index: usize| match index >> stage << stage {
            exponent if exponent == index => roots[exponent] * scale,
            exponent => roots[exponent],
        };
        let differences = multiply_each(
            &sums(half, |index| [low[index], -high[index]]),
            &(0..half).map(twiddle).collect::<Vec<_>>(),
        );
        let totals = sums(half, |index| [low[index], high[index]]);
        values.clear();
        values.extend(totals.into_iter().zip(differences).flat_map(<[_; 2]>::from));
        done(half);
    }
    values[0] = (values[0] * scale).into_affine();
    (0..values.len())
        .map(|index| values[index.reverse_bits() >> (usize::BITS - stages)])
        .collect()
}
