//! The prover's quotient polynomial, by Fourier transforms that run in packs.

use ark_ff::{FftField, Field};
use ark_poly::{EvaluationDomain, Radix2EvaluationDomain};
use paxpay_field::{Pack, with_best_pack};
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::{Error, Scalar};

pub(crate) type Values = Zeroizing<Vec<Scalar>>;
type Stored<P> = Zeroizing<Vec<<P as Pack>::Stored>>;

/// How many values a thread takes at a time.
const PIECE: usize = 2048;

/// The list whose values from each place on are `pack(place)`.
fn fill<P: Pack>(values: &mut [P::Stored], pack: impl Fn(usize) -> P + Sync) {
    values
        .par_chunks_mut(PIECE)
        .enumerate()
        .for_each(|(piece, values)| {
            for (index, places) in values.chunks_mut(P::WIDTH).enumerate() {
                pack(piece * PIECE + index * P::WIDTH).scatter(places);
            }
        });
}

fn blank<P: Pack>(length: usize) -> Stored<P> {
    Zeroizing::new(vec![P::Stored::default(); length])
}

/// `first`, and from there on each value times `ratio`.
fn powers<P: Pack<Element = Scalar>>(
    first: Scalar,
    ratio: Scalar,
    length: usize,
) -> Vec<P::Stored> {
    let (mut powers, step) = (
        vec![P::Stored::default(); length],
        P::splat(&ratio.pow([P::WIDTH as u64])),
    );
    let mut pack = P::from_fn(|lane| first * ratio.pow([lane as u64]));
    for places in powers.chunks_mut(P::WIDTH) {
        pack.scatter(places);
        pack = pack.times(&step);
    }
    powers
}

/// Transforms over a domain whose size is a power of two, and at least two packs.
struct Transformer<P: Pack> {
    /// The first half of the domain, in order.
    roots: Vec<P::Stored>,
    spare: Stored<P>,
}

impl<P: Pack<Element = Scalar>> Transformer<P> {
    /// Turns coefficients into values on the domain.
    ///
    /// Every stage combines neighbours, and writes the sums to the first half and the differences to
    /// the second (Pease's order). The first stage reads its input with the places' bits reversed.
    fn transform(&mut self, values: &mut Stored<P>) {
        let (half, stages) = (self.roots.len(), values.len().ilog2());
        for stage in 0..stages {
            let (roots, input, cleared) = (&self.roots, &**values, stages - 1 - stage);
            let read = |place: usize| {
                &input[if stage == 0 {
                    place.reverse_bits() >> (usize::BITS - stages)
                } else {
                    place
                }]
            };
            let (sums, differences) = self.spare.split_at_mut(half);
            let pieces = sums
                .par_chunks_mut(PIECE)
                .zip(differences.par_chunks_mut(PIECE));
            pieces.enumerate().for_each(|(piece, (sums, differences))| {
                for offset in (0..sums.len()).step_by(P::WIDTH) {
                    let place = piece * PIECE + offset;
                    let even = P::gather(|lane| read(2 * (place + lane)));
                    let mut odd = P::gather(|lane| read(2 * (place + lane) + 1));
                    if (place + P::WIDTH - 1) >> cleared != 0 {
                        odd = odd.times(&P::gather(|lane| {
                            &roots[(place + lane) >> cleared << cleared]
                        }));
                    }
                    even.plus(&odd).scatter(&mut sums[offset..]);
                    even.minus(&odd).scatter(&mut differences[offset..]);
                }
            });
            std::mem::swap(values, &mut self.spare);
        }
    }

    /// Turns values on the domain into coefficients, each times its factor and the domain's size.
    fn interpolate(&mut self, values: &mut Stored<P>, factors: &[P::Stored]) {
        // The inverse transform is the same one, with its output in the opposite order.
        self.transform(values);
        let last = values.len() - 1;
        fill(&mut self.spare, |place| {
            let coefficients = P::gather(|lane| &values[(place + lane).wrapping_neg() & last]);
            coefficients.times(&P::gather(|lane| &factors[place + lane]))
        });
        std::mem::swap(values, &mut self.spare);
    }
}

/// The coefficients of `(A·B - C) / Z`, from the values of `A`, `B` and `C` on the domain.
pub(crate) fn quotient(
    domain: &Radix2EvaluationDomain<Scalar>,
    evaluations: [Values; 3],
) -> Result<Values, Error> {
    let over_z = domain
        .evaluate_vanishing_polynomial(Scalar::GENERATOR)
        .inverse();
    let (over_z, unshift) = over_z
        .zip(Scalar::GENERATOR.inverse())
        .ok_or(Error::Mismatch("the domain"))?;
    let packs = if domain.size() < 16 { 1 } else { domain.size() };
    Ok(with_best_pack!(P: Fq377, packs => quotient_with::<P>(domain, evaluations, over_z, unshift)))
}

/// `A·B` is computed on a coset, where `Z` is the constant `1 / over_z`. So `C` can be subtracted as
/// coefficients, and needs one transform.
fn quotient_with<P: Pack<Element = Scalar>>(
    domain: &Radix2EvaluationDomain<Scalar>,
    evaluations: [Values; 3],
    over_z: Scalar,
    unshift: Scalar,
) -> Values {
    let size = domain.size();
    let [mut a, mut b, mut c] = evaluations
        .map(|values| Zeroizing::new(values.par_iter().map(P::store).collect::<Vec<_>>()));
    let mut transformer = Transformer::<P> {
        roots: powers::<P>(Scalar::ONE, domain.group_gen, size / 2),
        spare: blank::<P>(size),
    };
    let onto_coset = powers::<P>(domain.size_inv, Scalar::GENERATOR, size);
    for values in [&mut a, &mut b] {
        transformer.interpolate(values, &onto_coset);
        transformer.transform(values);
    }
    let pack = |values: &[P::Stored], place: usize| P::gather(|lane| &values[place + lane]);
    let mut product = blank::<P>(size);
    fill(&mut product, |place| {
        pack(&a, place).times(&pack(&b, place))
    });

    let scale = domain.size_inv * over_z;
    transformer.interpolate(&mut product, &powers::<P>(scale, unshift, size));
    transformer.interpolate(&mut c, &vec![P::store(&scale); size]);
    fill(&mut a, |place| {
        pack(&product, place).minus(&pack(&c, place))
    });
    Zeroizing::new(a.par_iter().map(P::restore).collect())
}

#[cfg(test)]
mod tests {
    use ark_ff::{AdditiveGroup, UniformRand};
    use ark_poly::{DenseUVPolynomial, univariate::DensePolynomial};
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn agrees_with_stock_arkworks() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for size in [1, 2, 4, 8, 16, 32, 64, 4 * PIECE] {
            let domain = Radix2EvaluationDomain::<Scalar>::new(size).unwrap();
            let [a, b] = [(); 2].map(|()| (0..size).map(|_| Scalar::rand(rng)).collect::<Vec<_>>());
            let c: Vec<_> = a.iter().zip(&b).map(|(a, b)| *a * b).collect();
            let polynomial = |values| DensePolynomial::from_coefficients_vec(domain.ifft(values));
            let dividend = &(&polynomial(&a) * &polynomial(&b)) - &polynomial(&c);
            let mut expected = dividend.divide_by_vanishing_poly(domain).0.coeffs;
            expected.resize(size, Scalar::ZERO);
            assert_eq!(
                *quotient(&domain, [a, b, c].map(Zeroizing::new)).unwrap(),
                expected
            );
        }
    }
}
