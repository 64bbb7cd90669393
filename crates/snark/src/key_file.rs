//! The proving key's file. Field elements are stored as they lie in memory, so loading is a copy.
//!
//! After the header comes a series of lists, each a little-endian `u64` count followed by its
//! items.

use ark_ec::{AffineRepr, short_weierstrass::Affine};
use ark_ff::{BigInt, Fp, FpConfig};

use crate::curve::Group;
use crate::matrices::Matrix;
use crate::proof::{POINT_BYTES, limbs_from_bytes};
use crate::{Error, Matrices, ProvingKey, VerifyingKey};

/// The file's header in versions 1 and 2. The versions differ only in the evaluation domain, which
/// has 2^k points in version 1, and 3·2^k in version 2.
const MAGICS: [&[u8; 20]; 2] = [b"paxpay proving key 1", b"paxpay proving key 2"];

struct Writer(Vec<u8>);

impl Writer {
    fn list<T, B: AsRef<[u8]>>(&mut self, items: &[T], encode: impl Fn(&T) -> B) {
        self.0.extend((items.len() as u64).to_le_bytes());
        items
            .iter()
            .for_each(|item| self.0.extend_from_slice(encode(item).as_ref()));
    }

    fn words(&mut self, words: &[u32]) {
        self.list(words, |word| word.to_le_bytes());
    }

    /// Writes a flag per point, and then only the points that are not the identity. That saves
    /// space, because many of a key's points are the identity.
    fn points<G: Group>(&mut self, points: &[Affine<G>]) {
        self.list(points, |point| [u8::from(!point.is_zero())]);
        let present: Vec<_> = points.iter().filter(|point| !point.is_zero()).collect();
        self.list(&present, |point| {
            [raw_bytes(&point.x), raw_bytes(&point.y)].concat()
        });
    }
}

fn raw_bytes<P: FpConfig<N>, const N: usize>(value: &Fp<P, N>) -> Vec<u8> {
    value.0.0.map(u64::to_le_bytes).concat()
}

fn from_raw_bytes<P: FpConfig<N>, const N: usize>(bytes: &[u8]) -> Option<Fp<P, N>> {
    let limbs = BigInt(limbs_from_bytes(bytes));
    (limbs < P::MODULUS).then_some(Fp(limbs, std::marker::PhantomData))
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn list<const SIZE: usize>(&mut self) -> Option<&'a [[u8; SIZE]]> {
        let (count, rest) = self.0.split_first_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*count))
            .ok()?
            .checked_mul(SIZE)?;
        let items;
        (items, self.0) = rest.split_at_checked(length)?;
        Some(items.as_chunks().0)
    }

    fn words(&mut self) -> Option<Vec<u32>> {
        Some(
            self.list()?
                .iter()
                .map(|word| u32::from_le_bytes(*word))
                .collect(),
        )
    }

    fn points<G: Group>(&mut self) -> Option<Vec<Affine<G>>> {
        let flags = self.list::<1>()?;
        let mut present = self.list::<POINT_BYTES>()?.iter();
        let mut points = Vec::with_capacity(flags.len());
        for flag in flags {
            points.push(if *flag == [0] {
                Affine::zero()
            } else {
                let (x, y) = present.next()?.split_at(POINT_BYTES / 2);
                Affine::new_unchecked(from_raw_bytes(x)?, from_raw_bytes(y)?)
            });
        }
        present.next().is_none().then_some(points)
    }

    fn matrix(&mut self, variables: u32, coefficients: usize) -> Option<Matrix> {
        let (row_ends, terms) = (self.words()?, self.words()?.as_chunks().0.to_vec());
        let valid = row_ends.is_sorted()
            && row_ends.last().map_or(0, |end| *end as usize) == terms.len()
            && terms.iter().all(|[variable, coefficient]| {
                *variable < variables && (*coefficient as usize) < coefficients
            });
        valid.then_some(Matrix { row_ends, terms })
    }

    fn matrices(&mut self, has_grid: bool) -> Option<Matrices> {
        let [instance_variables, variables] = self.words()?.try_into().ok()?;
        let coefficients = self
            .list::<48>()?
            .iter()
            .map(|bytes| from_raw_bytes(bytes))
            .collect::<Option<Vec<_>>>()?;
        let mut matrix = || self.matrix(variables, coefficients.len());
        let abc = [matrix()?, matrix()?, matrix()?];
        let valid = instance_variables > 0
            && abc
                .iter()
                .all(|matrix| matrix.row_ends.len() == abc[0].row_ends.len());
        let (instance_variables, variables) = (instance_variables as usize, variables as usize);
        valid.then_some(Matrices {
            instance_variables,
            variables,
            coefficients,
            abc,
            has_grid,
        })
    }

    fn key(&mut self, has_grid: bool) -> Option<ProvingKey> {
        let verifying_key = VerifyingKey::from_bytes(self.list::<1>()?.as_flattened()).ok()?;
        let matrices = self.matrices(has_grid)?;
        let [beta_in_g1, delta_in_g1] = self.points()?.try_into().ok()?;
        let (a, b, b_in_g1) = (self.points()?, self.points()?, self.points()?);
        let (quotient, witness) = (self.points()?, self.points()?);
        let key = ProvingKey {
            matrices,
            verifying_key,
            beta_in_g1,
            delta_in_g1,
            a,
            b,
            b_in_g1,
            quotient,
            witness,
            tables: Default::default(),
        };
        self.0.is_empty().then_some(key)
    }
}

impl ProvingKey {
    /// Encodes the key as the contents of its file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut file = Writer(MAGICS[usize::from(self.matrices.has_grid)].to_vec());
        file.list(&self.verifying_key.to_bytes(), |byte| [*byte]);
        file.words(&[
            self.matrices.instance_variables as u32,
            self.matrices.variables as u32,
        ]);
        file.list(&self.matrices.coefficients, raw_bytes);
        for matrix in &self.matrices.abc {
            file.words(&matrix.row_ends);
            file.words(matrix.terms.as_flattened());
        }
        file.points(&[self.beta_in_g1, self.delta_in_g1]);
        file.points(&self.a);
        file.points(&self.b);
        file.points(&self.b_in_g1);
        file.points(&self.quotient);
        file.points(&self.witness);
        file.0
    }

    /// Reads a key's file, checking its structure but not its points, which would take minutes.
    /// A foreign key can make proofs that leak their witness: compare the file's hash with one that
    /// you trust first.
    pub fn from_trusted_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let key = [false, true].into_iter().find_map(|has_grid| {
            Reader(bytes.strip_prefix(MAGICS[usize::from(has_grid)])?).key(has_grid)
        });
        key.ok_or(Error::Encoding("proving key"))?
            .with_checked_lengths()
    }
}
