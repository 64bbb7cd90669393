//! MiMC over the scalar field of BW6-761, equal to gnark-crypto's, with a PRF and an incremental
//! commitment built on it.
//!
//! The hash has no padding and no length field, so every use needs its own [`Tag`] and a fixed
//! number of inputs.
//!
//! ```
//! use paxpay_mimc::{Field, Tag, incr, prf};
//!
//! const SERIAL: Tag = Tag::new("example/serial");
//! const LEDGER: Tag = Tag::new("example/ledger");
//!
//! let serial = prf(SERIAL, Field::from(7u8), &[Field::from(1u8)]);
//! let ledger = incr(LEDGER, Field::from(0u8), serial, Field::from(99u8));
//! assert_ne!(serial, ledger);
//! ```

mod crh;

use std::sync::LazyLock;

use ark_ff::{AdditiveGroup, Field as _, PrimeField};
use sha3::{Digest, Keccak256};
use zeroize::{Zeroize, ZeroizeOnDrop};

pub use crh::{Mimc, MimcCompression};

/// The scalar field of BW6-761, which is the base field of BLS12-377.
pub type Field = ark_bls12_377::Fq;

/// Rounds of the block cipher.
pub const ROUNDS: usize = 163;

/// The cipher's round constants: a Keccak-256 chain that starts from the text `seed`.
pub fn round_constants() -> &'static [Field; ROUNDS] {
    static CONSTANTS: LazyLock<[Field; ROUNDS]> = LazyLock::new(|| {
        let mut link = Keccak256::digest(b"seed");
        std::array::from_fn(|_| {
            link = Keccak256::digest(link);
            Field::from_be_bytes_mod_order(&link)
        })
    });
    &CONSTANTS
}

/// The Miyaguchi-Preneel compression function: the state after absorbing `input`.
pub fn compress(state: Field, input: Field) -> Field {
    let encrypted = round_constants().iter().fold(input, |x, constant| {
        let x = x + state + constant;
        x.square().square() * x
    });
    encrypted + state.double() + input
}

/// The untagged hash, as gnark-crypto computes it.
pub fn hash(inputs: &[Field]) -> Field {
    inputs
        .iter()
        .fold(Field::ZERO, |state, input| compress(state, *input))
}

/// Names one use of the hash, so that a hash made for one use is valid for no other. The tag is
/// absorbed first, as the little-endian integer of its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(&'static str);

impl Tag {
    /// Makes the tag with this name.
    ///
    /// # Panics
    /// Panics if `name` is empty or longer than 47 bytes. In a constant, that is a compile error.
    pub const fn new(name: &'static str) -> Self {
        assert!(
            !name.is_empty() && name.len() <= 47,
            "a tag has 1 to 47 bytes"
        );
        Self(name)
    }

    /// The state of a hash that has absorbed only this tag.
    pub fn state(self) -> Field {
        hash(&[Field::from_le_bytes_mod_order(self.0.as_bytes())])
    }
}

/// A tagged hash under way. Clone it to share a prefix between several hashes.
#[derive(Clone, Zeroize, ZeroizeOnDrop)]
pub struct Hasher {
    state: Field,
}

impl Hasher {
    /// Starts a hash under `tag`.
    pub fn new(tag: Tag) -> Self {
        Self { state: tag.state() }
    }

    /// Absorbs the inputs one by one.
    #[must_use]
    pub fn absorb(mut self, inputs: &[Field]) -> Self {
        for input in inputs {
            self.state = compress(self.state, *input);
        }
        self
    }

    /// The digest of what has been absorbed.
    pub fn finish(self) -> Field {
        self.state
    }
}

/// Hashes `inputs` under `tag`: `H(tag, inputs…)`.
pub fn tagged(tag: Tag, inputs: &[Field]) -> Field {
    Hasher::new(tag).absorb(inputs).finish()
}

/// A pseudorandom function of `inputs` under the secret `key`: `H(tag, key, inputs…)`.
pub fn prf(tag: Tag, key: Field, inputs: &[Field]) -> Field {
    Hasher::new(tag).absorb(&[key]).absorb(inputs).finish()
}

/// Extends `commitment` by `message`, hidden by `blinding`: `H(tag, commitment, message,
/// blinding)`.
pub fn incr(tag: Tag, commitment: Field, message: Field, blinding: Field) -> Field {
    tagged(tag, &[commitment, message, blinding])
}
