//! The circuits that requests are proved with. This is where a relation's number becomes
//! constraints.

use paxpay_blindsig::{Base, BlindedMessage, PublicKey, Scalar};
use paxpay_protocol::{
    Admission, Bytes, CheckedNetwork, Circuit, ClaimSecrets, Compliance, EscrowSecrets, Field,
    FirstRelation, Input, Limits, List, ListPath, Output, Owner, PeriodSecrets, PolicyTerms,
    ProofStatement, Relation, SecondRelation, Secrets, Serial, Shape, TIERS, Terms, ThirdRelation,
    Version, WholePath, Witness,
};
use paxpay_snark::Error;
use zeroize::Zeroizing;

use crate::builder::{Builder, Compiled};
use crate::{claim, outputs, transfer};

/// One circuit of one relation, with the parameters that are constants in it. The network's id is
/// not one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RequestCircuit {
    /// The relation that the circuit belongs to.
    pub relation: Version,
    /// Which of the relation's circuits this is.
    pub circuit: Circuit,
    /// Whether transfers carry a compliance coin.
    pub regulated: bool,
    /// The depth of the list's tree under relation 1.
    pub list_depth: u8,
    /// The key that inputs must be signed under.
    pub committee: PublicKey,
}

impl RequestCircuit {
    /// The circuit with a network's parameters.
    pub fn of(network: &CheckedNetwork, relation: Version, circuit: Circuit) -> Self {
        Self {
            relation,
            circuit,
            regulated: network.is_regulated(),
            list_depth: network.list_depth(),
            committee: *network.committee(),
        }
    }

    /// Records the circuit's constraints.
    pub fn compile(&self) -> Result<Compiled, Error> {
        self.synthesize(Builder::recording(), &self.blank_witness()?)?
            .into_compiled()
    }

    /// The value of every variable, computed without building any constraint. A witness that breaks
    /// the relation gives an assignment that breaks the circuit.
    pub fn assign(&self, witness: &Witness) -> Result<Zeroizing<Vec<Field>>, Error> {
        if Dimensions::of(witness) != Dimensions::of(&self.blank_witness()?) {
            return Err(Error::Mismatch("the witness"));
        }
        Ok(self
            .synthesize(Builder::assigning(), witness)?
            .into_assignment())
    }

    fn synthesize(&self, builder: Builder, witness: &Witness) -> Result<Builder, Error> {
        let relation: &dyn Relation = match self.relation {
            Version::FIRST => &FirstRelation,
            Version::SECOND => &SecondRelation,
            Version::THIRD => &ThirdRelation,
            _ => return Err(Error::Mismatch("the relation")),
        };
        if !relation.circuits(true).contains(&self.circuit) {
            return Err(Error::Mismatch("the relation"));
        }
        // Mints and registrations have the same circuits under every relation.
        let is_shared = matches!(self.circuit, Circuit::Mint | Circuit::Register);
        let mut builder = builder.lean(self.relation != Version::FIRST && !is_shared);
        self.constrain(&mut builder, relation, witness);
        Ok(builder)
    }

    fn constrain(&self, builder: &mut Builder, relation: &dyn Relation, witness: &Witness) {
        let (statement, secrets) = (&witness.statement, &witness.secrets);
        let public =
            outputs::Public::allocate(builder, statement, relation.public_inputs(statement));
        match self.circuit {
            Circuit::Transfer(_) => transfer::transfer(builder, &public, witness, &self.committee),
            Circuit::Register => outputs::register(builder, &public, secrets),
            Circuit::Mint => outputs::mint(builder, &public, secrets),
            Circuit::Claim => {
                if let Some(claim) = witness.claim() {
                    claim::claim(builder, &public, secrets, claim, &self.committee);
                }
            }
        }
    }

    /// A witness of the right dimensions. Its values have no bearing on the constraints.
    fn blank_witness(&self) -> Result<Witness, Error> {
        let (zero, one) = (Field::default(), Scalar::from(1u8));
        let outputs = self.circuit.outputs(self.regulated);
        let base = Base::hash(&[]);
        let blinded = BlindedMessage::new(&base, &one, &one, &mut rand::thread_rng());
        let mut secrets = Secrets::default();
        secrets.blindings = vec![Scalar::default(); outputs];
        secrets.payments = vec![
            Output {
                owner: zero,
                value: zero
            };
            self.circuit.notes()
        ];
        let mut escrow = None;
        let terms = match self.circuit {
            Circuit::Mint => Terms::Mint(0),
            Circuit::Claim => {
                let mut claim = Box::<ClaimSecrets>::default();
                claim.path = self.regulated.then(WholePath::default);
                claim.payers_path = claim
                    .path
                    .clone()
                    .filter(|_| self.relation >= Version::THIRD);
                escrow = Some(EscrowSecrets::Claim(claim));
                Terms::Claim(self.blank_policy()?)
            }
            Circuit::Register => Terms::Register(Admission {
                identity_tag: Bytes([0; 32]),
                owner: Owner::default(),
                generation: 0,
                tier: 0,
                opening_total: 0,
                counters: Default::default(),
            }),
            Circuit::Transfer(shape) => self.blank_transfer(shape, &base, &mut secrets)?,
        };
        let statement = ProofStatement {
            relation: self.relation,
            serials: vec![Serial::default(); self.circuit.serials(self.regulated)],
            commitment: zero,
            outputs: vec![(base, blinded); outputs],
            terms,
        };
        let mut period_secrets = None;
        if let Some(compliance) = secrets
            .compliance
            .as_mut()
            .filter(|_| self.relation != Version::FIRST)
        {
            let parties = std::mem::take(&mut compliance.paths).len();
            period_secrets.insert(PeriodSecrets::default()).paths =
                vec![WholePath::default(); parties];
        }
        Ok(Witness {
            statement,
            secrets,
            period_secrets,
            escrow,
        })
    }

    /// Adds a transfer's inputs to `secrets`, and returns its terms.
    fn blank_transfer(
        &self,
        shape: Shape,
        base: &Base,
        secrets: &mut Secrets,
    ) -> Result<Terms, Error> {
        let (zero, signature) = (Field::default(), [base.point(); 2]);
        let input = Input {
            real: true,
            is_change: false,
            value: zero,
            rho: zero,
            signature,
        };
        let path = ListPath {
            leaf: zero,
            position: 0,
            siblings: vec![zero; self.list_depth.into()],
        };
        secrets.inputs = vec![input; shape.inputs()];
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
        Ok(Terms::Transfer {
            shape,
            redeemed: 0,
            policy: self.blank_policy()?,
        })
    }

    fn blank_policy(&self) -> Result<Option<PolicyTerms>, Error> {
        let policy = PolicyTerms::new(0, [Limits::WIDEST; TIERS], &List::new(), 1);
        let (terms, _) = policy.map_err(|_| Error::Mismatch("a policy"))?;
        Ok(self.regulated.then_some(terms))
    }
}

/// The properties of a witness that decide how many variables its circuit has. A witness fits a
/// circuit only if these equal those of the circuit's blank witness.
#[derive(PartialEq)]
struct Dimensions {
    relation: Version,
    circuit: Circuit,
    has_policy: bool,
    whole_paths: Option<usize>,
    claim_has_paths: Option<[bool; 2]>,
    has_stray_funding: bool,
    lengths: Vec<usize>,
}

impl Dimensions {
    fn of(witness: &Witness) -> Self {
        let (statement, secrets) = (&witness.statement, &witness.secrets);
        let mut lengths = vec![
            statement.serials.len(),
            statement.outputs.len(),
            secrets.blindings.len(),
            secrets.inputs.len(),
            secrets.payments.len(),
        ];
        if let Some(compliance) = &secrets.compliance {
            lengths.push(compliance.entry_blindings.len());
            lengths.extend(compliance.paths.iter().map(|path| path.siblings.len()));
        }
        Self {
            relation: statement.relation,
            circuit: statement.circuit(),
            has_policy: matches!(
                statement.terms,
                Terms::Transfer {
                    policy: Some(_),
                    ..
                } | Terms::Claim(Some(_))
            ),
            whole_paths: witness
                .period_secrets
                .as_ref()
                .map(|secrets| secrets.paths.len()),
            claim_has_paths: (witness.claim())
                .map(|claim| [claim.path.is_some(), claim.payers_path.is_some()]),
            has_stray_funding: witness.funding().is_some() && !transfer::can_fund(statement),
            lengths,
        }
    }
}
