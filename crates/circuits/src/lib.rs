//! The relations of PaxPay as R1CS circuits over BW6-761's scalar field.
//!
//! Each rule has a native twin of the same name in `paxpay_protocol`. Applications want
//! `paxpay-sdk`, which proves these circuits for them.
//!
//! ```
//! use paxpay_blindsig::SecretKey;
//! use paxpay_circuits::Relation;
//! use paxpay_protocol::request::Circuit;
//!
//! let committee = SecretKey::random(&mut rand::thread_rng()).public_key();
//! let mint = Relation { circuit: Circuit::Mint, regulated: true, list_depth: 16, committee }.compile()?;
//! let by_rule = mint.constraints_by_rule();
//! println!("{by_rule:?}");
//! assert_eq!(by_rule.values().sum::<usize>(), mint.matrices.constraints());
//! # Ok::<(), paxpay_snark::Error>(())
//! ```

mod audit;
mod builder;
mod compliance;
mod gadgets;
mod num;
mod outputs;
mod transfer;

use std::collections::{BTreeMap, BTreeSet};

use paxpay_blindsig::{Base, BlindedMessage, PublicKey, Scalar};
use paxpay_protocol::attestation::Admission;
use paxpay_protocol::list::{List, ListPath};
use paxpay_protocol::network::Network;
use paxpay_protocol::policy::{Limits, PolicyTerms, TIERS};
use paxpay_protocol::relation::{Compliance, Input, Output, Rule, Secrets, Witness};
use paxpay_protocol::request::Circuit;
use paxpay_protocol::statement::{Statement, Terms};
use paxpay_protocol::{Bytes, Element, Field};
use paxpay_snark::{Error, Matrices};
use zeroize::Zeroizing;

pub use audit::{AuditWitness, Chunk, Conclusion};
use builder::Builder;
pub use gadgets::crh::{MimcCompressionGadget, MimcGadget};

/// One circuit, with the parameters that are constants in it. The network's id is not one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relation {
    /// Which circuit.
    pub circuit: Circuit,
    /// Whether transfers carry a compliance coin.
    pub regulated: bool,
    /// The depth of the list's tree.
    pub list_depth: u8,
    /// The key that inputs must be signed under.
    pub committee: PublicKey,
}

/// A circuit's matrices, and the rule that each constraint belongs to.
pub struct Compiled {
    /// What the setup and the prover need.
    pub matrices: Matrices,
    rules: Vec<Rule>,
}

impl Compiled {
    /// The rules with a constraint that `assignment` breaks.
    pub fn broken_rules(&self, assignment: &[Field]) -> Result<BTreeSet<Rule>, Error> {
        Ok(self
            .matrices
            .broken_constraints(assignment)?
            .into_iter()
            .map(|constraint| self.rules[constraint])
            .collect())
    }

    /// How many constraints each rule takes.
    pub fn constraints_by_rule(&self) -> BTreeMap<Rule, usize> {
        let mut counts = BTreeMap::new();
        self.rules
            .iter()
            .for_each(|rule| *counts.entry(*rule).or_default() += 1);
        counts
    }
}

impl Relation {
    /// The relation of `circuit` on a network.
    pub fn of(network: &Network, circuit: Circuit) -> Self {
        Self {
            circuit,
            regulated: network.is_regulated(),
            list_depth: network.list_depth(),
            committee: *network.committee(),
        }
    }

    /// Records the constraints.
    pub fn compile(&self) -> Result<Compiled, Error> {
        let mut builder = Builder::recording();
        self.synthesize(&mut builder, &self.blank_witness()?);
        builder.into_compiled()
    }

    /// The value of every variable, computed without building any constraint. A witness that breaks
    /// the relation gives an assignment that breaks the circuit.
    pub fn assign(&self, witness: &Witness) -> Result<Zeroizing<Vec<Field>>, Error> {
        if dimensions(witness) != dimensions(&self.blank_witness()?) {
            return Err(Error::Mismatch("the witness"));
        }
        let mut builder = Builder::assigning();
        self.synthesize(&mut builder, witness);
        Ok(builder.into_assignment())
    }

    fn synthesize(&self, builder: &mut Builder, Witness { statement, secrets }: &Witness) {
        let public = outputs::Public::allocate(builder, statement);
        match self.circuit {
            Circuit::Transfer(_) => transfer::transfer(builder, &public, secrets, &self.committee),
            Circuit::Register => outputs::register(builder, &public, secrets),
            Circuit::Mint => outputs::mint(builder, &public, secrets),
        }
    }

    /// A witness of the right dimensions. Its values have no bearing on the constraints.
    fn blank_witness(&self) -> Result<Witness, Error> {
        let (zero, outputs) = (Field::default(), self.circuit.outputs(self.regulated));
        let base = Base::hash(&[]);
        let signature = [base.point(); 2];
        let blinded = BlindedMessage::new(
            &base,
            &Scalar::from(1u8),
            &Scalar::from(1u8),
            &mut rand::thread_rng(),
        );
        let mut secrets = Secrets::default();
        secrets.blindings = vec![Scalar::default(); outputs];
        secrets.payments = vec![
            Output {
                owner: zero,
                value: zero
            };
            self.circuit.notes()
        ];
        let terms = match self.circuit {
            Circuit::Mint => Terms::Mint(0),
            Circuit::Register => Terms::Register(Admission {
                identity_tag: Bytes([0; 32]),
                owner: Element(zero),
                generation: 0,
                tier: 0,
                opening_total: 0,
            }),
            Circuit::Transfer(shape) => {
                secrets.inputs = vec![
                    Input {
                        real: true,
                        is_change: false,
                        value: zero,
                        rho: zero,
                        signature
                    };
                    shape.inputs()
                ];
                let path = ListPath {
                    leaf: zero,
                    position: 0,
                    siblings: vec![zero; self.list_depth.into()],
                };
                secrets.compliance = self.regulated.then(|| Compliance {
                    rho: zero,
                    generation: zero,
                    tier: zero,
                    total: zero,
                    history: zero,
                    signature,
                    entry_blindings: vec![zero; shape.inputs() + shape.recipients()],
                    paths: vec![path; 1 + shape.recipients()],
                });
                let (policy, _) = PolicyTerms::new(0, [Limits::WIDEST; TIERS], &List::new(), 1)
                    .map_err(|_| Error::Mismatch("a policy"))?;
                Terms::Transfer {
                    shape,
                    redeemed: 0,
                    policy: self.regulated.then_some(policy),
                }
            }
        };
        let anchors = vec![zero; self.circuit.anchors(self.regulated)];
        Ok(Witness {
            statement: Statement {
                anchors,
                commitment: zero,
                outputs: vec![(base, blinded); outputs],
                terms,
            },
            secrets,
        })
    }
}

fn dimensions(Witness { statement, secrets }: &Witness) -> (Circuit, Vec<usize>) {
    let mut lengths = vec![
        statement.anchors.len(),
        statement.outputs.len(),
        statement.public_inputs().len(),
    ];
    lengths.extend([
        secrets.blindings.len(),
        secrets.inputs.len(),
        secrets.payments.len(),
    ]);
    if let Some(compliance) = &secrets.compliance {
        lengths.push(compliance.entry_blindings.len());
        lengths.extend(compliance.paths.iter().map(|path| path.siblings.len()));
    }
    (statement.circuit(), lengths)
}
