//! What the circuits of all requests share: the public inputs, and the binding of each new coin to
//! the commitment `cm` and to its blinded form `c_j`. The circuits for registering and minting add
//! little to that, so they are here too.

use ark_ff::PrimeField;
use paxpay_protocol::{Field, ProofStatement, Rule, Secrets};

use crate::builder::Builder;
use crate::gadgets::canonical::low_bits;
use crate::gadgets::hashes;
use crate::gadgets::hashes::{CoinsOf, ComplianceCoinsOf};
use crate::gadgets::point::Point;
use crate::gadgets::scalar_mul::{BLINDING_BITS, generator_times, times_message};
use crate::hashing::Hashing;
use crate::num::Num;

/// A request's public inputs as variables, in the order of
/// [`Relation::public_inputs`](paxpay_protocol::Relation::public_inputs).
pub(crate) struct Public {
    pub(crate) hashing: Hashing,
    pub(crate) serials: Vec<Num>,
    commitment: Num,
    /// Each output's base `h_j` and blinded coin `c_j`. The verifier hashes `h_j` to the subgroup
    /// itself, so the circuit need not check that point.
    outputs: Vec<[Point; 2]>,
    /// The remaining public inputs, whose meaning depends on the kind of request.
    pub(crate) terms: Vec<Num>,
}

impl Public {
    /// Allocates `inputs`, which must be the public inputs of `statement`, and splits them into
    /// their parts.
    pub(crate) fn allocate(
        builder: &mut Builder,
        statement: &ProofStatement,
        inputs: Vec<Field>,
    ) -> Self {
        let inputs: Vec<_> = inputs
            .into_iter()
            .map(|input| builder.input(input))
            .collect();
        let (serials, rest) = inputs.split_at(statement.serials.len());
        let (coordinates, terms) = rest[1..].split_at(4 * statement.outputs.len());
        let points = |[hx, hy, cx, cy]: [Num; 4]| [Point { x: hx, y: hy }, Point { x: cx, y: cy }];
        Self {
            hashing: Hashing::of(statement.relation, statement.circuit()),
            serials: serials.to_vec(),
            commitment: rest[0].clone(),
            outputs: coordinates
                .as_chunks()
                .0
                .iter()
                .cloned()
                .map(points)
                .collect(),
            terms: terms.to_vec(),
        }
    }

    /// The `rho` of each output.
    pub(crate) fn rhos(&self, builder: &mut Builder, seed: &Num) -> Vec<Num> {
        let inputs: Vec<_> = std::iter::once(seed).chain(&self.serials).collect();
        self.hashing
            .rhos(builder.under(Rule::Commitment), &inputs, self.outputs.len())
    }

    /// Enforces that the request creates exactly the coins with these digests.
    pub(crate) fn enforce_outputs(
        &self,
        builder: &mut Builder,
        digests: &[Num],
        secrets: &Secrets,
    ) {
        assert_eq!(digests.len(), self.outputs.len());
        let (mut messages, mut blindings) = (Vec::new(), Vec::new());
        for ((digest, blinding), [base, blinded]) in
            digests.iter().zip(&secrets.blindings).zip(&self.outputs)
        {
            let message = low_bits(builder.under(Rule::Blinding), digest);
            let blinding = builder.bits_of(&blinding.into_bigint(), BLINDING_BITS);
            let mask = generator_times(builder, &blinding);
            times_message(builder, base, &message)
                .add(builder, &mask)
                .enforce_equal(builder, blinded);
            messages.push(Num::from_bits(&message));
            blindings.push(Num::from_bits(&blinding));
        }
        let salt = builder.under(Rule::Commitment).witness(secrets.salt);
        let inputs: Vec<_> = std::iter::once(&salt)
            .chain(&messages)
            .chain(&blindings)
            .collect();
        let commitment = self.hashing.commitment(builder, &inputs);
        builder.enforce_equal(&commitment, &self.commitment);
    }
}

/// The `register` circuit. It shows that the prover owns the attested address, and that the output
/// is that address's compliance coin, with an empty history.
pub(crate) fn register(builder: &mut Builder, public: &Public, secrets: &Secrets) {
    let (owner, standing) = (&public.terms[0], &public.terms[1]);
    let (ask, seed) = (builder.witness(secrets.ask), builder.witness(secrets.seed));
    let proved_owner = hashes::owner(builder.under(Rule::Owner), &ask);
    builder.enforce_equal(&proved_owner, owner);
    let rho = &public.rhos(builder, &seed)[0];
    let digest = ComplianceCoinsOf::new(builder, owner).compliance_coin(
        builder,
        rho,
        standing,
        &Num::constant(0),
    );
    public.enforce_outputs(builder, &[digest], secrets);
}

/// The `mint` circuit. It shows that the output is a `payment` coin of the public amount, for a
/// hidden owner.
pub(crate) fn mint(builder: &mut Builder, public: &Public, secrets: &Secrets) {
    let owner = builder.witness(secrets.payments[0].owner);
    let seed = builder.witness(secrets.seed);
    let rho = &public.rhos(builder, &seed)[0];
    let digest =
        CoinsOf::new(builder, &owner).coin(builder, rho, &public.terms[0], &Num::constant(0));
    public.enforce_outputs(builder, &[digest], secrets);
}
