//! Fourier transforms that run in packs, and the prover's quotient polynomial.

use ark_ff::{AdditiveGroup, FftField, Field};
use paxpay_field::{Pack, with_best_pack};
use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::domain::Domain;
use crate::{Error, Scalar};

pub(crate) type Values = Zeroizing<Vec<Scalar>>;
type Stored<P> = Zeroizing<Vec<<P as Pack>::Stored>>;

/// How many values a thread takes at a time.
const PIECE: usize = 2048;

/// Fills `values` in parallel, one pack at a time. `pack(place)` gives the values that start at
/// index `place`.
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

/// The first `length` terms of `first`, `first·ratio`, `first·ratio²`, and so on.
fn powers<P: Pack<Element = Scalar>>(
    first: Scalar,
    ratio: Scalar,
    length: usize,
) -> Vec<P::Stored> {
    let mut powers = vec![P::Stored::default(); length];
    let step = P::splat(&ratio.pow([P::WIDTH as u64]));
    let mut pack = P::from_fn(|lane| first * ratio.pow([lane as u64]));
    for places in powers.chunks_mut(P::WIDTH) {
        pack.scatter(places);
        pack = pack.times(&step);
    }
    powers
}

fn stored<P: Pack<Element = Scalar>>(values: &[Scalar], length: usize) -> Stored<P> {
    let value = |place| P::store(values.get(place).unwrap_or(&Scalar::ZERO));
    Zeroizing::new((0..length).into_par_iter().map(value).collect())
}

fn restored<P: Pack<Element = Scalar>>(values: &[P::Stored]) -> Values {
    Zeroizing::new(values.par_iter().map(P::restore).collect())
}

/// How many values the transforms of a domain can put side by side. Half a row must fill a pack.
fn side_by_side(domain: &Domain) -> usize {
    if domain.columns < 16 {
        1
    } else {
        domain.columns
    }
}

/// One stage of a row's transform. It combines neighbours, and writes the sums to the first half and
/// the differences to the second (Pease's order). The first stage reads its input with the places'
/// bits reversed. `roots` are the first half of the powers of the row's root.
fn butterflies<P: Pack>(
    stage: u32,
    roots: &[P::Stored],
    input: &[P::Stored],
    output: &mut [P::Stored],
) {
    let stages = input.len().ilog2();
    let cleared = stages - 1 - stage;
    let read = |place: usize| match stage {
        0 => &input[place.reverse_bits() >> (usize::BITS - stages)],
        _ => &input[place],
    };
    let (sums, differences) = output.split_at_mut(roots.len());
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
}

/// Runs Fourier transforms over one domain, and keeps the roots of unity and a scratch buffer
/// between them.
struct Transformer<P: Pack> {
    domain: Domain,
    roots: Vec<P::Stored>,
    spare: Stored<P>,
}

impl<P: Pack<Element = Scalar>> Transformer<P> {
    fn new(domain: &Domain) -> Self {
        Self {
            domain: *domain,
            roots: powers::<P>(Scalar::ONE, domain.column_root, domain.columns / 2),
            spare: blank::<P>(domain.size()),
        }
    }

    /// Transforms each column of a grid, and lays the rows end to end.
    fn transform_columns(&mut self, values: &mut Stored<P>) {
        let (domain, root) = (&self.domain, P::splat(&self.domain.row_root));
        let (first, rest) = self.spare.split_at_mut(domain.columns);
        let (second, third) = rest.split_at_mut(domain.columns);
        let [first, second, third] = [first, second, third].map(|row| row.par_chunks_mut(P::WIDTH));
        let packs = (first, second, third).into_par_iter().enumerate();
        packs.for_each(|(pack, (first, second, third))| {
            let [a, b, c] = [0, 1, 2]
                .map(|row| P::gather(|lane| &values[domain.place(row, pack * P::WIDTH + lane)]));
            // For a cube root of unity ω, ω² = -1 - ω. So one product serves the last two rows.
            let turned = b.minus(&c).times(&root);
            P::combination([(1, &a), (1, &b), (1, &c)]).scatter(first);
            P::combination([(1, &a), (-1, &c), (1, &turned)]).scatter(second);
            P::combination([(1, &a), (-1, &b), (-1, &turned)]).scatter(third);
        });
        std::mem::swap(values, &mut self.spare);
    }

    /// Turns coefficients into values on the domain.
    fn transform(&mut self, values: &mut Stored<P>) {
        let domain = self.domain;
        if domain.rows == 3 {
            self.transform_columns(values);
        }
        for stage in 0..domain.columns.ilog2() {
            let rows = values.par_chunks(domain.columns);
            rows.zip(self.spare.par_chunks_mut(domain.columns))
                .for_each(|(input, output)| butterflies::<P>(stage, &self.roots, input, output));
            std::mem::swap(values, &mut self.spare);
        }
        if domain.rows == 3 {
            let places = self.spare.par_iter_mut().enumerate();
            places.for_each(|(place, value)| *value = values[domain.in_rows(place)]);
            std::mem::swap(values, &mut self.spare);
        }
    }

    /// Turns values on the domain into coefficients, each times its factor and the domain's size.
    fn interpolate(&mut self, values: &mut Stored<P>, factors: &[P::Stored]) {
        // The inverse transform is the forward one, with its output in the opposite order.
        self.transform(values);
        let size = values.len();
        fill(&mut self.spare, |place| {
            let coefficients = P::gather(|lane| &values[(size - place - lane) % size]);
            coefficients.times(&P::gather(|lane| &factors[place + lane]))
        });
        std::mem::swap(values, &mut self.spare);
    }
}

/// The coefficients of the polynomial that takes `values` on the domain's first points, and zero on
/// the rest.
pub(crate) fn coefficients(domain: &Domain, values: &[Scalar]) -> Values {
    with_best_pack!(P: Fq377, side_by_side(domain) => {
        let mut values = stored::<P>(values, domain.size());
        let factors = vec![P::store(&domain.inverse_of_size()); domain.size()];
        Transformer::<P>::new(domain).interpolate(&mut values, &factors);
        restored::<P>(&values)
    })
}

/// The coefficients of `(A·B - C) / Z`, from the values of `A`, `B` and `C` on the domain.
pub(crate) fn quotient(domain: &Domain, evaluations: [Values; 3]) -> Result<Values, Error> {
    let over_z = domain.vanishing_at(Scalar::GENERATOR).inverse();
    let (over_z, unshift) = over_z
        .zip(Scalar::GENERATOR.inverse())
        .ok_or(Error::Mismatch("the domain"))?;
    let packs = side_by_side(domain);
    Ok(with_best_pack!(P: Fq377, packs => quotient_with::<P>(domain, evaluations, over_z, unshift)))
}

/// Computes [`quotient`] with the pack `P`.
///
/// `A·B` is evaluated on a coset of the domain, where `Z` is the constant `1 / over_z`. So `C` can
/// be subtracted as coefficients, and needs only one transform.
fn quotient_with<P: Pack<Element = Scalar>>(
    domain: &Domain,
    evaluations: [Values; 3],
    over_z: Scalar,
    unshift: Scalar,
) -> Values {
    let size = domain.size();
    let [mut a, mut b, mut c] = evaluations.map(|values| stored::<P>(&values, size));
    let mut transformer = Transformer::<P>::new(domain);
    let onto_coset = powers::<P>(domain.inverse_of_size(), Scalar::GENERATOR, size);
    for values in [&mut a, &mut b] {
        transformer.interpolate(values, &onto_coset);
        transformer.transform(values);
    }
    let pack = |values: &[P::Stored], place: usize| P::gather(|lane| &values[place + lane]);
    let mut product = blank::<P>(size);
    fill(&mut product, |place| {
        pack(&a, place).times(&pack(&b, place))
    });

    let scale = domain.inverse_of_size() * over_z;
    transformer.interpolate(&mut product, &powers::<P>(scale, unshift, size));
    transformer.interpolate(&mut c, &vec![P::store(&scale); size]);
    fill(&mut a, |place| {
        pack(&product, place).minus(&pack(&c, place))
    });
    restored::<P>(&a)
}

#[cfg(test)]
mod tests {
    use ark_ff::UniformRand;
    use ark_poly::univariate::DensePolynomial;
    use ark_poly::{DenseUVPolynomial, EvaluationDomain, Polynomial, Radix2EvaluationDomain};
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn agrees_with_stock_arkworks() {
        let rng = &mut rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for size in [1, 2, 4, 8, 16, 32, 48, 64, 96, 4 * PIECE, 12 * PIECE] {
            let domain = Domain::tight(size).unwrap();
            assert_eq!(domain.size(), size);
            let [a, b] = [(); 2].map(|()| (0..size).map(|_| Scalar::rand(rng)).collect::<Vec<_>>());
            let c: Vec<_> = a.iter().zip(&b).map(|(a, b)| *a * b).collect();
            let [of_a, of_b, of_c] = [&a, &b, &c].map(|values| {
                DensePolynomial::from_coefficients_slice(&coefficients(&domain, values))
            });
            let root = domain.row_root * domain.column_root;
            for place in (0..size).step_by(size / 100 + 1) {
                assert_eq!(of_a.evaluate(&root.pow([place as u64])), a[place]);
            }
            if domain.rows == 1 {
                assert_eq!(
                    of_a.coeffs,
                    Radix2EvaluationDomain::<Scalar>::new(size)
                        .unwrap()
                        .ifft(&a)
                );
            }

            // Dividing by `X^size - 1` without a remainder leaves the upper half.
            let dividend = &(&of_a * &of_b) - &of_c;
            let mut expected: Vec<_> = dividend.coeffs.into_iter().skip(size).collect();
            expected.resize(size, Scalar::ZERO);
            assert_eq!(
                *quotient(&domain, [a, b, c].map(Zeroizing::new)).unwrap(),
                expected
            );
        }
    }
}
