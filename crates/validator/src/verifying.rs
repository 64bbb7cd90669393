//! The proofs of many requests, verified together.

use paxpay_protocol::{Id, ProofStatement, Relation, Request};
use paxpay_snark::{Proof, Verifier};
use rand::{CryptoRng, Rng};

/// A well-formed request, with its proof and the relation and key that it must be checked under.
pub(crate) struct Unverified<'a> {
    pub(crate) id: &'a Id,
    pub(crate) request: &'a Request,
    pub(crate) relation: &'static dyn Relation,
    pub(crate) verifier: &'a Verifier,
    pub(crate) proof: Proof,
}

/// The statement of each request, or `None` where its proof is invalid. The proofs under one key
/// are verified as one batch.
pub(crate) fn proved_statements(
    proofs: &[&Unverified],
    rng: &mut (impl Rng + CryptoRng),
) -> Vec<Option<ProofStatement>> {
    let requests: Vec<_> = proofs
        .iter()
        .map(|proof| (proof.id, proof.request))
        .collect();
    let mut statements: Vec<_> = ProofStatement::of_each(&requests)
        .into_iter()
        .map(Result::ok)
        .collect();

    let mut claims = Vec::new();
    for (place, (proof, statement)) in proofs.iter().zip(&statements).enumerate() {
        claims.extend(
            statement
                .iter()
                .map(|statement| (place, proof.relation.public_inputs(statement))),
        );
    }
    let key_of = |(place, _): &(usize, _)| std::ptr::from_ref(proofs[*place].verifier);
    claims.sort_by_key(key_of);
    for group in claims.chunk_by(|one, other| key_of(one) == key_of(other)) {
        let batch: Vec<_> = group
            .iter()
            .map(|(place, inputs)| (&proofs[*place].proof, &inputs[..]))
            .collect();
        let verdicts = proofs[group[0].0].verifier.verify_batch(&batch, rng);
        for ((place, _), is_valid) in group.iter().zip(verdicts) {
            if !is_valid {
                statements[*place] = None;
            }
        }
    }
    statements
}
