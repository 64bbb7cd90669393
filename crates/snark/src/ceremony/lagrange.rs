//! The inverse Fourier transform of points, which turns powers of tau into Lagrange's basis at tau.

use ark_ec::{CurveGroup, short_weierstrass::Affine};
use ark_ff::Field;
use ark_poly::Radix2EvaluationDomain;
use rayon::prelude::*;

use crate::Scalar;
use crate::curve::Group;
use crate::msm::{multiply_each, sum_groups};

/// `powers` has the domain's size, at least 2. `done` hears the multiplications of each stage.
///
/// Every stage pairs the two halves and interleaves the results (Pease's order). The factor `1/n`
/// joins the first twiddle that each value meets, so it costs next to nothing.
pub(super) fn lagrange_basis<G: Group>(
    powers: &[Affine<G>],
    domain: &Radix2EvaluationDomain<Scalar>,
    done: impl Fn(usize),
) -> Vec<Affine<G>> {
    let (half, stages) = (powers.len() / 2, domain.log_size_of_group);
    let roots = std::iter::successors(Some(Scalar::ONE), |root| Some(*root * domain.group_gen_inv));
    let roots: Vec<_> = roots.take(half).collect();
    let mut values = powers.to_vec();
    for stage in 0..stages {
        let (low, high) = values.split_at(half);
        let add = |sign: fn(Affine<G>) -> Affine<G>| -> Vec<_> {
            let pieces = low.par_chunks(4096).zip(high.par_chunks(4096));
            pieces
                .flat_map_iter(|(low, high)| {
                    sum_groups(
                        low.iter()
                            .zip(high)
                            .map(|(low, high)| [*low, sign(*high)].into_iter()),
                    )
                })
                .collect()
        };
        let twiddle = |index: usize| match index >> stage << stage {
            exponent if exponent == index => roots[exponent] * domain.size_inv,
            exponent => roots[exponent],
        };
        let differences = multiply_each(
            &add(|point| -point),
            &(0..half).map(twiddle).collect::<Vec<_>>(),
        );
        let sums = add(|point| point);
        values.clear();
        values.extend(sums.into_iter().zip(differences).flat_map(<[_; 2]>::from));
        done(half);
    }
    values[0] = (values[0] * domain.size_inv).into_affine();
    (0..values.len())
        .map(|index| values[index.reverse_bits() >> (usize::BITS - stages)])
        .collect()
}
