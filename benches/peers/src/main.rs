//! Times `orchard` and `zakura-orchard` on a proof that spends two real notes and makes two, and
//! prints the figures as JSON. Pin it to one core with `taskset`.

use std::convert::identity;
use std::time::Instant;

/// The two libraries have the same interface, and no trait in common.
macro_rules! measure {
    ($library:ident, $unwrap:expr, $prepare:expr) => {{
        use $library::builder::{Builder, BundleType};
        use $library::bundle::BundleVersion;
        use $library::circuit::{ProvingKey, VerifyingKey};
        use $library::keys::{FullViewingKey, Scope, SpendAuthorizingKey, SpendingKey};
        use $library::note::{ExtractedNoteCommitment, Note, RandomSeed, Rho};
        use $library::tree::{MerkleHashOrchard, MerklePath};
        use $library::value::NoteValue;

        let version = BundleVersion::ironwood_v3();
        let proving_key: ProvingKey = $unwrap(ProvingKey::build(version.circuit_version()));
        let verifying_key = VerifyingKey::build(version.circuit_version());
        let prepare: fn(&ProvingKey) = $prepare;
        prepare(&proving_key);

        let [payer, payee] = [1, 2].map(|byte| SpendingKey::from_bytes([byte; 32]).unwrap());
        let address = |key| FullViewingKey::from(key).address_at(0u32, Scope::External);
        let value = NoteValue::from_raw(1000);
        let notes = [1, 2].map(|byte| {
            let rho = Rho::from_bytes(&[byte; 32]).unwrap();
            let seed = RandomSeed::from_bytes([byte; 32], &rho).unwrap();
            Note::from_parts(address(&payer), value, rho, seed, version.note_version()).unwrap()
        });
        // The notes are each other's neighbours in the tree, and any other nodes will do.
        let leaves = notes.map(|note| ExtractedNoteCommitment::from(note.commitment()));
        let path = |place: usize| {
            MerklePath::from_parts(
                place as u32,
                std::array::from_fn(|level| {
                    MerkleHashOrchard::from_cmx(&leaves[if level == 0 { 1 - place } else { 0 }])
                }),
            )
        };

        let attempt = || {
            let anchor = path(0).root(leaves[0]);
            let mut builder = Builder::new(
                BundleType::DEFAULT,
                version,
                version.default_flags(),
                anchor,
            )
            .unwrap();
            for (place, note) in notes.into_iter().enumerate() {
                builder
                    .add_spend(FullViewingKey::from(&payer), note, path(place))
                    .unwrap();
                builder
                    .add_output(None, address(&payee), value, [0; 512])
                    .unwrap();
            }
            let (bundle, _) = builder.build::<i64>(rand::rng()).unwrap().unwrap();
            assert_eq!(bundle.actions().len(), 2);
            let (proving, bundle) =
                timed(|| bundle.create_proof(&proving_key, rand::rng()).unwrap());
            let bundle = bundle
                .apply_signatures(rand::rng(), [0; 32], &[SpendAuthorizingKey::from(&payer)])
                .unwrap();
            (
                proving,
                timed(|| bundle.verify_proof(&verifying_key).unwrap()).0,
            )
        };
        // The first proof fills the key's caches.
        attempt();
        attempt()
    }};
}

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let started = Instant::now();
    let result = work();
    (started.elapsed().as_secs_f64() * 1e3, result)
}

fn main() {
    let (prove_ms, verify_ms) = match std::env::args().nth(1).as_deref() {
        Some("orchard") => measure!(orchard, identity, |_| ()),
        #[cfg(feature = "zakura-2")]
        Some("zakura") => measure!(zakura_2, identity, |key| assert!(key.prepare_proving())),
        #[cfg(feature = "zakura-5")]
        Some("zakura") => measure!(zakura_5, Result::unwrap, |key| assert!(
            key.prepare_proving()
        )),
        _ => {
            eprintln!("usage: paxpay-peers orchard|zakura");
            std::process::exit(2);
        }
    };
    println!(r#"{{"prove_ms": {prove_ms:.1}, "verify_ms": {verify_ms:.2}}}"#);
}
