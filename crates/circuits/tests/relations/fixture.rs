//! A committee, two wallets, and a cheating prover's tools.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex};

use paxpay_blindsig::{BlindedMessage, SecretKey, Signature};
use paxpay_circuits::{Compiled, Relation};
use paxpay_protocol::coin::{Coin, ComplianceCoin, Signed};
use paxpay_protocol::draft::Opening;
use paxpay_protocol::keys::SpendingKey;
use paxpay_protocol::list::{List, ListTree};
use paxpay_protocol::plan::{Destination, PlannedPayment, TransferPlan};
use paxpay_protocol::policy::{Limits, PolicyTerms, TIERS};
use paxpay_protocol::relation::{Rule, Witness};
use paxpay_protocol::request::{Circuit, Shape};
use paxpay_protocol::statement::Terms;
use paxpay_protocol::{Bytes, Element, Field, Id, Secret, hashes};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub const NETWORK: Id = Bytes([7; 32]);
pub const DEPTH: u8 = 16;
static COMMITTEE: LazyLock<SecretKey> = LazyLock::new(|| SecretKey::random(&mut rng(0)));

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn alice() -> SpendingKey {
    SpendingKey::from_seed(&[1; 64], &NETWORK)
}

pub fn bob() -> SpendingKey {
    SpendingKey::from_seed(&[2; 64], &NETWORK)
}

pub fn owner(key: &SpendingKey) -> Element {
    key.viewing_key().owner()
}

pub fn sign(digest: Field) -> Signature {
    let (opening, rng) = (Opening::new(&NETWORK, 0, digest, 5u8.into()), &mut rng(1));
    let blind = COMMITTEE.sign(&opening.base, &opening.blinded, rng);
    blind
        .unblind(
            &COMMITTEE.public_key(),
            &opening.base,
            &opening.blinding,
            rng,
        )
        .rerandomize(rng)
}

pub fn relation(circuit: Circuit, regulated: bool) -> Relation {
    Relation {
        circuit,
        regulated,
        list_depth: DEPTH,
        committee: COMMITTEE.public_key(),
    }
}

pub fn compiled(circuit: Circuit, regulated: bool) -> Arc<Compiled> {
    type Cache = HashMap<(Circuit, bool), Arc<Compiled>>;
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let compile = || Arc::new(relation(circuit, regulated).compile().unwrap());
    CACHE
        .lock()
        .unwrap()
        .entry((circuit, regulated))
        .or_insert_with(compile)
        .clone()
}

/// A transfer from Alice, to be adjusted before its witness is made.
pub struct Case {
    pub plan: TransferPlan,
    pub limits: [Limits; TIERS],
    pub list: List,
}

impl Case {
    /// Spends `inputs`, of which every second is change, and pays `payments` to Bob.
    pub fn new(shape: Shape, regulated: bool, inputs: &[u64], payments: &[u64]) -> Self {
        let coin = |(slot, value): (u64, &u64)| {
            let coin = Coin {
                is_change: slot % 2 == 1,
                value: *value,
                owner: owner(&alice()),
                rho: Element((slot + 100).into()),
            };
            Signed::new(coin, &sign(coin.digest()))
        };
        let to = Destination::Wallet(bob().viewing_key().payee());
        let payment = |amount: &u64| PlannedPayment {
            to,
            amount: *amount,
            memo: "m".repeat(128),
            with_reply_address: true,
            key: Some(NETWORK),
        };
        let plan = TransferPlan {
            secret: Secret([3; 32]),
            shape,
            time: 0,
            inputs: (0..).zip(inputs).map(coin).collect(),
            compliance: None,
            payments: payments.iter().map(payment).collect(),
            challenge: Some(NETWORK),
        };
        let case = Self {
            plan,
            limits: [Limits::WIDEST; TIERS],
            list: List::new(),
        };
        if regulated {
            case.with_account(0, 0, 0)
        } else {
            case
        }
    }

    /// Regulated and standard: 70 and 30 in, 60 to Bob.
    pub fn standard() -> Self {
        Self::new(Shape::Standard, true, &[70, 30], &[60])
    }

    pub fn with_account(mut self, generation: u32, tier: u8, total: u64) -> Self {
        let coin = ComplianceCoin {
            owner: owner(&alice()),
            rho: Element(99.into()),
            generation,
            tier,
            total,
            history: Element(1234.into()),
        };
        self.plan.compliance = Some(Signed::new(coin, &sign(coin.digest())));
        self
    }

    pub fn policy(&self) -> (PolicyTerms, ListTree) {
        PolicyTerms::new(1, self.limits, &self.list, DEPTH).unwrap()
    }

    pub fn witness(&self) -> Witness {
        let draft = self
            .plan
            .draft(
                self.plan.serials(&alice()),
                &alice().viewing_key(),
                &NETWORK,
            )
            .unwrap();
        let (terms, tree) = self.policy();
        self.plan
            .witness(
                &draft,
                &alice(),
                self.plan.compliance.map(|_| (&terms, &tree)),
            )
            .unwrap()
    }
}

/// Publishes `cm` and every `c_j` for the coins with these digests.
pub fn claim_outputs(witness: &mut Witness, digests: &[Field]) {
    let messages: Vec<_> = digests.iter().copied().map(hashes::message).collect();
    let Witness { statement, secrets } = witness;
    statement.commitment = hashes::commitment(
        statement.circuit(),
        secrets.salt,
        &messages,
        &secrets.blindings,
    );
    for (((base, blinded), message), blinding) in statement
        .outputs
        .iter_mut()
        .zip(&messages)
        .zip(&secrets.blindings)
    {
        *blinded = BlindedMessage::new(base, message, blinding, &mut rng(2));
    }
}

/// Changes the secrets, then fits the public side to them, as a careful cheat would.
pub fn cheat(mut witness: Witness, change: impl FnOnce(&mut Witness)) -> Witness {
    change(&mut witness);
    if matches!(witness.statement.terms, Terms::Transfer { .. }) {
        witness.statement.anchors = witness.serials();
    }
    let digests = witness.output_digests();
    claim_outputs(&mut witness, &digests);
    witness
}

/// The rules broken natively, and those broken in the circuit.
pub fn verdicts(witness: &Witness) -> [BTreeSet<Rule>; 2] {
    let (circuit, regulated) = (
        witness.statement.circuit(),
        witness.secrets.compliance.is_some(),
    );
    let relation = relation(circuit, regulated);
    let in_circuit = compiled(circuit, regulated)
        .broken_rules(&relation.assign(witness).unwrap())
        .unwrap();
    [witness.broken_rules(&relation.committee), in_circuit]
}

/// Both twins find exactly these rules broken. With one rule, that shows the rule to be needed.
#[track_caller]
pub fn assert_breaks(witness: &Witness, rules: &[Rule]) {
    let expected: BTreeSet<_> = rules.iter().copied().collect();
    assert_eq!(verdicts(witness), [expected.clone(), expected]);
}
