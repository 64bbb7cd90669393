//! The claim: a verdict and the winner's key turn an escrow coin into a payment to that winner.

use paxpay_blindsig::PublicKey;
use paxpay_protocol::hashes::tags;
use paxpay_protocol::poseidon::Domain;
use paxpay_protocol::{ClaimSecrets, Rule, Secrets};

use crate::builder::Builder;
use crate::gadgets::hashes::CoinsOf;
use crate::gadgets::point::Point;
use crate::gadgets::poseidon::hash;
use crate::gadgets::signatures::{enforce_schnorr, enforce_signed};
use crate::gadgets::{hashes, whole_list};
use crate::num::Num;
use crate::outputs::Public;

/// An escrow's contract, as variables of the circuit.
struct Contract {
    id: Num,
    hash: Num,
    payer: Num,
    payee: Num,
    amount: Num,
    /// The verdict keys of the payer, the payee and the arbiter. Only the key that has signed is
    /// checked to be a valid point.
    keys: [Point; 3],
}

impl Contract {
    fn open(builder: &mut Builder, claim: &ClaimSecrets) -> Self {
        let amount = builder.under(Rule::Range).bounded(claim.amount, 64);
        let [payer, payee] = claim.parties.map(|party| builder.witness(party));
        let id = builder.under(Rule::Signature).witness(claim.contract_id);
        let keys = claim.keys.map(|key| Point {
            x: builder.witness(key.x),
            y: builder.witness(key.y),
        });
        let coordinates = keys.iter().flat_map(|key| [&key.x, &key.y]);
        let inputs: Vec<_> = std::iter::once(&id).chain(coordinates).collect();
        let details = hash(builder, Domain::ContractDetails, &inputs);
        Self {
            hash: hash(
                builder,
                Domain::Contract,
                &[&payer, &payee, &amount, &details],
            ),
            id,
            payer,
            payee,
            amount,
            keys,
        }
    }

    /// Enforces the verdict, and returns the winner.
    fn winner(&self, builder: &mut Builder, claim: &ClaimSecrets) -> Num {
        let builder = builder.under(Rule::Verdict);
        let (for_payee, by_arbiter) = (builder.bit(claim.for_payee), builder.bit(claim.by_arbiter));
        let [payer_key, payee_key, arbiter_key] = &self.keys;
        let loser = Point::select(builder, &for_payee, payer_key, payee_key);
        let signer = Point::select(builder, &by_arbiter, arbiter_key, &loser);
        enforce_schnorr(builder, &signer, claim.verdict, [&self.hash, &for_payee]);
        builder.select(&for_payee, &self.payee, &self.payer)
    }
}

/// Enforces that a claim's parties are not sanctioned. Relation 2 looks up only the winner.
/// Relation 3 looks up the payer too, or a sanctioned buyer could go on releasing its contracts.
fn enforce_unsanctioned(
    builder: &mut Builder,
    root: &Num,
    claim: &ClaimSecrets,
    [winner, payer]: [&Num; 2],
) {
    let zero = Num::constant(0);
    match (&claim.path, &claim.payers_path) {
        (Some(path), None) => {
            let entry = whole_list::restriction(builder.under(Rule::ListPath), root, winner, path);
            builder
                .under(Rule::Sanction)
                .enforce(&entry.listed, &entry.sanctioned, &zero);
        }
        (Some(winners_path), Some(payers_path)) => {
            for (party, path) in [(winner, winners_path), (payer, payers_path)] {
                let listing = whole_list::listing(builder.under(Rule::ListPath), root, party, path);
                builder
                    .under(Rule::Sanction)
                    .enforce_equal(&listing.sanctioned, &zero);
            }
        }
        (None, _) => {}
    }
}

/// The `claim` circuit. On a regulated network its public terms are the policy's hash, which needs
/// no constraint, and the root of the policy's list.
pub(crate) fn claim(
    builder: &mut Builder,
    public: &Public,
    secrets: &Secrets,
    claim: &ClaimSecrets,
    committee: &PublicKey,
) {
    let contract = Contract::open(builder, claim);
    let rho = builder.witness(claim.rho);
    let coin = hashes::payment_or_escrow(
        builder,
        &contract.hash,
        &rho,
        &contract.amount,
        &Num::constant(1),
    );
    enforce_signed(
        builder,
        committee,
        public.hashing,
        &[(coin, claim.signature)],
    );
    let serial = hashes::tagged(
        builder.under(Rule::Serial),
        tags::ESCROW_SERIAL,
        &[&contract.id, &rho],
    );
    builder.enforce_equal(&serial, &public.serials[0]);

    // The prover must know the winner's spending key. Otherwise the loser could claim for the
    // winner, and burn the new coin by keeping its `rho` secret.
    let winner = contract.winner(builder, claim);
    let ask = builder.witness(secrets.ask);
    let prover = hashes::owner(builder.under(Rule::Owner), &ask);
    builder.enforce_equal(&prover, &winner);
    if let [_, root] = &public.terms[..] {
        enforce_unsanctioned(builder, root, claim, [&winner, &contract.payer]);
    }

    let seed = builder.witness(secrets.seed);
    let new_rho = &public.rhos(builder, &seed)[0];
    let won =
        CoinsOf::new(builder, &winner).coin(builder, new_rho, &contract.amount, &Num::constant(0));
    public.enforce_outputs(builder, &[won], secrets);
}
