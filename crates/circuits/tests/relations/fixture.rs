//! A committee, two wallets, and a cheating prover's tools.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, LazyLock, Mutex};

use paxpay_blindsig::{BlindedMessage, SecretKey, Signature};
use paxpay_circuits::{Compiled, RequestCircuit};
use paxpay_protocol::{
    Booking, Bytes, Circuit, Coin, ComplianceCoin, Counters, Destination, Element, Field,
    FirstRelation, Id, Limits, List, ListStatus, ListTree, OpenPeriods, Opening, Owner,
    PeriodLimits, PlannedPayment, PolicyTerms, Relation, Restriction, Rho, Rule, SecondRelation,
    SecondTerms, Secret, Shape, Signed, SpendingKey, TIERS, Terms, ThirdRelation, TransferPlan,
    Tree, Version, WholeTree, Witness, hashes,
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

pub const NETWORK: Id = Bytes([7; 32]);
pub const DEPTH: u8 = 16;
pub const SANCTIONED: Restriction = Restriction {
    sanctioned: true,
    lowest_generation: 0,
};
static COMMITTEE: LazyLock<SecretKey> = LazyLock::new(|| SecretKey::random(&mut rng(0)));

/// Makes a test of a function for each of the named relations.
macro_rules! under_relations {
    ($name:ident: $($test:ident $relation:ident),*) => {
        mod $name {$(
            #[test]
            fn $test() {
                super::$name(paxpay_protocol::Version::$relation)
            }
        )*}
    };
}

macro_rules! under_each_relation {
    ($($name:ident),*) => {$(
        crate::fixture::under_relations!($name: relation_1 FIRST, relation_2 SECOND, relation_3 THIRD);
    )*};
}

/// For what relation 1 lacks.
macro_rules! under_later_relations {
    ($($name:ident),*) => {$(
        crate::fixture::under_relations!($name: relation_2 SECOND, relation_3 THIRD);
    )*};
}
pub(crate) use {under_each_relation, under_later_relations, under_relations};

pub fn native(relation: Version) -> &'static dyn Relation {
    match relation {
        Version::FIRST => &FirstRelation,
        Version::SECOND => &SecondRelation,
        _ => &ThirdRelation,
    }
}

pub fn closed(sanctioned: bool) -> Restriction {
    Restriction::from(ListStatus {
        sanctioned,
        closed: true,
        lowest_generation: 0,
    })
}

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn alice() -> SpendingKey {
    SpendingKey::from_seed(&[1; 64], &NETWORK)
}

pub fn bob() -> SpendingKey {
    SpendingKey::from_seed(&[2; 64], &NETWORK)
}

pub fn owner(key: &SpendingKey) -> Owner {
    key.viewing_key().apk()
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

pub fn request_circuit(relation: Version, circuit: Circuit, regulated: bool) -> RequestCircuit {
    RequestCircuit {
        relation,
        circuit,
        regulated,
        list_depth: DEPTH,
        committee: COMMITTEE.public_key(),
    }
}

pub fn circuit_of(witness: &Witness) -> RequestCircuit {
    let statement = &witness.statement;
    let regulated =
        witness.secrets.compliance.is_some() || matches!(statement.terms, Terms::Claim(Some(_)));
    request_circuit(statement.relation, statement.circuit(), regulated)
}

pub fn compiled(circuit: RequestCircuit) -> Arc<Compiled> {
    type Cache = HashMap<(u32, Circuit, bool), Arc<Compiled>>;
    static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);
    let key = (
        circuit.relation.number(),
        circuit.circuit,
        circuit.regulated,
    );
    let compile = || Arc::new(circuit.compile().unwrap());
    CACHE
        .lock()
        .unwrap()
        .entry(key)
        .or_insert_with(compile)
        .clone()
}

/// A transfer from Alice, to be adjusted before its witness is made.
pub struct Case {
    pub plan: TransferPlan,
    pub limits: [Limits; TIERS],
    pub list: List,
    /// Relation 1 lacks these two.
    pub periods: OpenPeriods,
    pub period_limits: [PeriodLimits; TIERS],
}

impl Case {
    /// Spends `inputs`, of which every second is change, and pays `payments` to Bob.
    pub fn new(
        relation: Version,
        shape: Shape,
        regulated: bool,
        inputs: &[u64],
        payments: &[u64],
    ) -> Self {
        let coin = |(slot, value): (u64, &u64)| {
            let coin = Coin {
                is_change: slot % 2 == 1,
                value: *value,
                owner: owner(&alice()),
                rho: Rho::from_field((slot + 100).into()),
            };
            Signed::new(coin, &sign(coin.digest()))
        };
        let to = Destination::Wallet(bob().viewing_key().public_keys());
        let payment = |amount: &u64| PlannedPayment {
            memo: "m".repeat(128),
            with_reply_address: true,
            key: Some(NETWORK),
            ..PlannedPayment::new(to, *amount)
        };
        let plan = TransferPlan {
            relation,
            booking: Booking::default(),
            secret: Secret([3; 32]),
            shape,
            time: 0,
            inputs: (0..).zip(inputs).map(coin).collect(),
            compliance: None,
            payments: payments.iter().map(payment).collect(),
            challenge: Some(NETWORK),
            shows_latest: false,
        };
        let case = Self {
            plan,
            limits: [Limits::WIDEST; TIERS],
            list: List::new(),
            periods: OpenPeriods::default(),
            period_limits: [PeriodLimits::UNSET; TIERS],
        };
        if regulated {
            case.with_account(0, 0, 0)
        } else {
            case
        }
    }

    /// Regulated and standard: 70 and 30 in, 60 to Bob.
    pub fn standard(relation: Version) -> Self {
        Self::new(relation, Shape::Standard, true, &[70, 30], &[60])
    }

    pub fn with_account(self, generation: u32, tier: u8, total: u64) -> Self {
        let coin = ComplianceCoin {
            owner: owner(&alice()),
            rho: Rho::from_field(99.into()),
            generation,
            tier,
            total,
            history: Element(1234.into()),
            counters: Counters::default(),
        };
        self.spending(coin)
    }

    pub fn with_counters(self, counters: Counters) -> Self {
        let coin = self.plan.compliance.unwrap().coin;
        self.spending(ComplianceCoin { counters, ..coin })
    }

    fn spending(mut self, coin: ComplianceCoin) -> Self {
        self.plan.compliance = Some(Signed::new(coin, &sign(coin.digest())));
        self
    }

    /// Makes the first payment a redemption.
    pub fn redeeming(mut self) -> Self {
        self.plan.payments[0].to = Destination::Issuer(bob().viewing_key().public_keys().note_key);
        self
    }

    pub fn first_tree(&self) -> ListTree {
        ListTree::new(&self.list, DEPTH).unwrap()
    }

    pub fn second_tree(&self) -> WholeTree {
        WholeTree::new(&self.list).unwrap()
    }

    pub fn terms(&self) -> PolicyTerms {
        let second = SecondTerms {
            periods: self.periods,
            limits: self.period_limits,
            ..SecondTerms::unset(self.second_tree().root())
        };
        PolicyTerms {
            second: (self.plan.relation != Version::FIRST).then_some(second),
            ..PolicyTerms::new(1, self.limits, &self.list, DEPTH)
                .unwrap()
                .0
        }
    }

    pub fn witness(&self) -> Witness {
        let (plan, key) = (&self.plan, alice());
        let draft = plan.draft(
            native(plan.relation),
            plan.serials(&key),
            &key.viewing_key(),
            &NETWORK,
        );
        let (terms, first_tree, second_tree) =
            (self.terms(), self.first_tree(), self.second_tree());
        let tree = match plan.relation {
            Version::FIRST => Tree::First(&first_tree),
            _ => Tree::Second(&second_tree),
        };
        let policy = plan.compliance.map(|_| (&terms, tree));
        plan.witness(&draft.unwrap(), &key, policy).unwrap()
    }
}

pub fn output_digests(witness: &Witness) -> Vec<Field> {
    native(witness.statement.relation).output_digests(witness)
}

/// Publishes `cm` and every `c_j` for the coins with these digests.
pub fn claim_outputs(witness: &mut Witness, digests: &[Field]) {
    let messages: Vec<_> = digests.iter().copied().map(hashes::message).collect();
    let Witness {
        statement, secrets, ..
    } = witness;
    statement.commitment = native(statement.relation).commitment(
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
        witness.statement.serials = witness.serials();
    }
    if let Some(claim) = witness.claim() {
        witness.statement.serials = vec![claim.serial()];
    }
    let digests = output_digests(&witness);
    claim_outputs(&mut witness, &digests);
    witness
}

/// The rules broken natively, and those broken in the circuit.
pub fn verdicts(witness: &Witness) -> [BTreeSet<Rule>; 2] {
    let circuit = circuit_of(witness);
    let in_circuit = compiled(circuit).broken_rules(&circuit.assign(witness).unwrap());
    [
        native(circuit.relation).broken_rules(witness, &circuit.committee),
        in_circuit.unwrap(),
    ]
}

/// Both twins find exactly these rules broken. With one rule, that shows the rule to be needed.
#[track_caller]
pub fn assert_breaks(witness: &Witness, rules: &[Rule]) {
    let expected: BTreeSet<_> = rules.iter().copied().collect();
    assert_eq!(verdicts(witness), [expected.clone(), expected]);
}

pub fn rho_of(witness: &Witness, output: usize) -> Rho {
    let statement = &witness.statement;
    let rhos = native(statement.relation).rhos(
        statement.circuit(),
        witness.secrets.seed,
        &statement.serials,
        statement.outputs.len(),
    );
    rhos[output]
}

/// The witness, with a claim to this coin in one output.
pub fn with_output(
    mut witness: Witness,
    output: usize,
    digest: impl FnOnce(Field) -> Field,
) -> Witness {
    let mut digests = output_digests(&witness);
    digests[output] = digest(rho_of(&witness, output).field());
    claim_outputs(&mut witness, &digests);
    witness
}

pub const WRONG_OUTPUT: &[Rule] = &[Rule::Commitment, Rule::Blinding];
