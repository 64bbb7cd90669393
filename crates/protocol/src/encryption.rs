//! HPKE to a public key, and symmetric sealing to oneself.

use std::convert::Infallible;

use borsh::{BorshDeserialize, BorshSerialize};
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use hpke::{Deserializable, Kem as _, OpModeR, OpModeS, Serializable};
use zeroize::Zeroizing;

use crate::{Bytes, Error, Id, Secret, encode};

type Kem = hpke::kem::X25519HkdfSha256;
type Kdf = hpke::kdf::HkdfSha256;
type Cipher = hpke::aead::ChaCha20Poly1305;

const NONCE_BYTES: usize = 24;
/// How many bytes [`seal`] adds to its plaintext: the nonce and the authentication tag.
pub(crate) const SEAL_OVERHEAD: usize = NONCE_BYTES + 16;

/// Encodes `value`, and pads it with zeros to `length`, so that a ciphertext's length reveals
/// nothing.
pub(crate) fn pad(
    value: &impl BorshSerialize,
    length: usize,
    what: &'static str,
) -> Result<Zeroizing<Vec<u8>>, Error> {
    let encoded = Zeroizing::new(encode(value));
    let mut padded = Zeroizing::new(vec![0; length]);
    padded
        .get_mut(..encoded.len())
        .ok_or_else(|| Error::invalid(what, "it is too long"))?
        .copy_from_slice(&encoded);
    Ok(padded)
}

/// Undoes [`pad`]. Returns `None` unless the value decodes and only zeros follow it.
pub(crate) fn unpad<T: BorshDeserialize>(mut padded: &[u8]) -> Option<T> {
    T::deserialize(&mut padded)
        .ok()
        .filter(|_| padded.iter().all(|byte| *byte == 0))
}

/// Encrypts with XChaCha20-Poly1305, and returns the nonce followed by the ciphertext. `context` is
/// authenticated but not included. Only the first 24 bytes of `nonce` are used, and they must never
/// repeat under one key.
#[expect(clippy::expect_used, reason = "encryption fails only above 256 GiB")]
pub fn seal(key: &Secret, nonce: &Bytes<32>, context: &[u8], plaintext: &[u8]) -> Vec<u8> {
    let nonce: [u8; NONCE_BYTES] = std::array::from_fn(|i| nonce.0[i]);
    let cipher = XChaCha20Poly1305::new((&key.0).into());
    let ciphertext = cipher
        .encrypt(
            (&nonce).into(),
            Payload {
                msg: plaintext,
                aad: context,
            },
        )
        .expect("it is small");
    [&nonce[..], &ciphertext].concat()
}

/// Undoes [`seal`], if the key and the context are the same.
pub fn unseal(key: &Secret, context: &[u8], sealed: &[u8]) -> Option<Zeroizing<Vec<u8>>> {
    let (nonce, ciphertext) = sealed.split_first_chunk::<NONCE_BYTES>()?;
    let cipher = XChaCha20Poly1305::new((&key.0).into());
    cipher
        .decrypt(
            nonce.into(),
            Payload {
                msg: ciphertext,
                aad: context,
            },
        )
        .ok()
        .map(Zeroizing::new)
}

/// Feeds HPKE its ephemeral key from a seed, so that a note can be made again bit for bit.
struct SeededRng(Zeroizing<blake3::OutputReader>);

impl hpke::rand_core::TryRng for SeededRng {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        hpke::rand_core::utils::next_word_via_fill(self)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        hpke::rand_core::utils::next_word_via_fill(self)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.fill(bytes);
        Ok(())
    }
}

impl hpke::rand_core::TryCryptoRng for SeededRng {}

fn hpke_info(purpose: &str, network: &Id) -> Vec<u8> {
    encode(&("paxpay 1", purpose, network))
}

/// Encrypts to the X25519 key `to`, with HPKE in base mode. The ephemeral key is derived from
/// `seed`, so one seed must never be used for two different plaintexts.
pub fn encrypt(
    to: &Bytes<32>,
    purpose: &str,
    network: &Id,
    seed: &Secret,
    plaintext: &[u8],
) -> Result<Vec<u8>, Error> {
    let rng = &mut SeededRng(Zeroizing::new(seed.stream("ephemeral key", &())));
    let info = hpke_info(purpose, network);
    let (encapsulated, ciphertext) = Deserializable::from_bytes(&to.0)
        .and_then(|key| {
            hpke::single_shot_seal_with_rng::<Cipher, Kdf, Kem>(
                &OpModeS::Base,
                &key,
                &info,
                plaintext,
                &[],
                rng,
            )
        })
        .map_err(|_| Error::invalid("address", "nothing can be encrypted to its note key"))?;
    Ok([&encapsulated.to_bytes()[..], &ciphertext].concat())
}

/// Refuses a key of small order, which no wallet has and nothing can be encrypted to.
pub fn check_note_key(key: &Bytes<32>) -> Result<(), Error> {
    encrypt(key, "check", key, &Secret([0; 32]), &[]).map(drop)
}

/// An X25519 key that opens notes.
#[derive(Clone)]
pub struct NoteKey(<Kem as hpke::Kem>::PrivateKey);

impl NoteKey {
    /// Derives the note key from `secret`.
    pub fn from_secret(secret: &Secret) -> Self {
        Self(Kem::derive_keypair(&secret.derive("note key", &()).0).0)
    }

    /// The public key.
    pub fn public(&self) -> Bytes<32> {
        Bytes(Kem::sk_to_pk(&self.0).to_bytes().into())
    }

    /// Undoes [`encrypt`], if the key, the purpose and the network are the same.
    pub fn decrypt(
        &self,
        purpose: &str,
        network: &Id,
        sealed: &[u8],
    ) -> Option<Zeroizing<Vec<u8>>> {
        let (encapsulated, ciphertext) = sealed.split_at_checked(32)?;
        let encapsulated = Deserializable::from_bytes(encapsulated).ok()?;
        let info = hpke_info(purpose, network);
        let opened = hpke::single_shot_open::<Cipher, Kdf, Kem>(
            &OpModeR::Base,
            &self.0,
            &encapsulated,
            &info,
            ciphertext,
            &[],
        );
        opened.ok().map(Zeroizing::new)
    }
}
