//! The public side of a proof.

use paxpay_blindsig::{Base, BlindedMessage};

use crate::regulation::PolicyTerms;
use crate::requests::{Body, Circuit, Request, Terms, bases};
use crate::values::Serial;
use crate::version::Version;
use crate::{Error, Field, Id};

/// The public values that a request's proof is about. The proof is tied to the request's id through
/// the outputs' bases, which are hashed from the id.
#[derive(Clone, Debug)]
pub struct ProofStatement {
    /// The relation that turns the statement into public inputs.
    pub relation: Version,
    /// The request's serials.
    pub serials: Vec<Serial>,
    /// `cm`, the commitment to every output.
    pub commitment: Field,
    /// Each output's base `h_j` and blinded coin `c_j`.
    pub outputs: Vec<(Base, BlindedMessage)>,
    /// The public values that depend on the kind of request.
    pub terms: Terms,
}

impl ProofStatement {
    pub(crate) fn new(
        body: &Body,
        outputs: Vec<(Base, BlindedMessage)>,
        policy: Option<PolicyTerms>,
    ) -> Self {
        Self {
            relation: body.relation,
            serials: body.action.serials(),
            commitment: body.commitment.0,
            outputs,
            terms: body.action.terms(policy),
        }
    }

    /// The statement of a well-formed request with this id.
    pub fn of(request: &Request, id: &Id) -> Result<Self, Error> {
        Self::of_each(&[(id, request)]).swap_remove(0)
    }

    /// The statements of many requests. This is faster than [`ProofStatement::of`] for each,
    /// because their bases are hashed together.
    pub fn of_each(requests: &[(&Id, &Request)]) -> Vec<Result<Self, Error>> {
        let outputs = requests
            .iter()
            .flat_map(|(id, request)| (0..request.blinded.len()).map(|output| (*id, output)));
        let mut bases = bases(outputs).into_iter();
        let statement = |(_, request): &(&Id, &Request)| {
            let own: Vec<_> = bases.by_ref().take(request.blinded.len()).collect();
            let outputs = own
                .into_iter()
                .enumerate()
                .map(|(output, base)| Ok((base, request.blinded_coin(output)?)));
            let policy = request.policy.map(|header| header.terms);
            Ok(Self::new(
                &request.body,
                outputs.collect::<Result<_, Error>>()?,
                policy,
            ))
        };
        requests.iter().map(statement).collect()
    }

    /// The public inputs that every relation begins with: the serials, `cm`, and each `h_j` and
    /// `c_j`.
    pub(super) fn coin_inputs(&self) -> Vec<Field> {
        let mut inputs: Vec<_> = self.serials.iter().map(|serial| serial.field()).collect();
        inputs.push(self.commitment);
        for (base, blinded) in &self.outputs {
            let (base, blinded) = (base.point(), blinded.point());
            inputs.extend([base.x, base.y, blinded.x, blinded.y]);
        }
        inputs
    }

    /// The circuit that proves the statement.
    pub fn circuit(&self) -> Circuit {
        self.terms.circuit()
    }
}
