//! Agreement with gnark-crypto, and the separation that tags and positions give.
#![allow(clippy::unwrap_used)]

use ark_crypto_primitives::crh::{CRHScheme, TwoToOneCRHScheme};
use paxpay_mimc::{Field, Mimc, MimcCompression, ROUNDS, Tag, hash, incr, prf, round_constants};
use serde_json::Value;

fn field(value: &Value) -> Field {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn equals_gnark_crypto() {
    let vectors: Value = serde_json::from_str(include_str!("gnark-crypto.json")).unwrap();
    assert_eq!(vectors["rounds"], ROUNDS);
    assert_eq!(round_constants()[0], field(&vectors["first_constant"]));
    assert_eq!(
        round_constants()[ROUNDS - 1],
        field(&vectors["last_constant"])
    );
    let cases = vectors["cases"].as_array().unwrap();
    assert!(cases.len() > 10);
    for case in cases {
        let inputs: Vec<Field> = case["inputs"]
            .as_array()
            .unwrap()
            .iter()
            .map(field)
            .collect();
        assert_eq!(hash(&inputs), field(&case["digest"]));
        assert_eq!(Mimc::evaluate(&(), inputs).unwrap(), field(&case["digest"]));
    }
}

#[test]
fn tagged_uses_are_the_plain_hash_with_the_tag_first() {
    let [tag, one, two, three] = [b'a', 1, 2, 3].map(Field::from);
    assert_eq!(prf(Tag::new("a"), one, &[two]), hash(&[tag, one, two]));
    assert_eq!(
        incr(Tag::new("a"), one, two, three),
        hash(&[tag, one, two, three])
    );
    assert_eq!(
        MimcCompression::compress(&(), hash(&[one]), two).unwrap(),
        hash(&[one, two])
    );
}

#[test]
fn attack_05_the_prf_does_not_add_its_key_to_its_input() {
    let [one, two, three] = [1u8, 2, 3].map(Field::from);
    let tag = Tag::new("a");
    assert_ne!(prf(tag, one, &[three]), prf(tag, two, &[two]));
    assert_ne!(prf(tag, one, &[three]), prf(tag, three, &[one]));
}
