//! The private side of a proof, and the rules that it can break.
//!
//! Numbers here are bare field elements and signatures are bare points, as a cheating prover could
//! choose them. That lets tests give the same invalid witness to a relation and to its circuit.

use ark_bls12_377::G1Affine;
use paxpay_blindsig::Scalar;
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use super::statement::ProofStatement;
use crate::Field;
use crate::regulation::{ListPath, WholePath};

/// One of the rules that make up a relation. Each constraint of a circuit belongs to one rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rule {
    /// The registered address, or in a claim the winner's, is the prover's.
    Owner,
    /// Every real input is the prover's, and signed by the committee.
    Signature,
    /// Each serial is derived from the coin, or the padding, in its slot.
    Serial,
    /// A padding input has no value, and a plain transfer's first input is real.
    Padding,
    /// Every number fits its width.
    Range,
    /// Inputs equal payments, change and the redeemed amount.
    Balance,
    /// A redemption takes the place of the first payment. Under relation 3, that output is a coin
    /// of no value for the sender.
    Redemption,
    /// `cm` commits to the right outputs, among them the next compliance coin and its history.
    Commitment,
    /// Each blinded coin `c_j` is made from its output's message and blinding factor.
    Blinding,
    /// Each path leads to the list's root, from the leaf that covers its address.
    ListPath,
    /// Neither the sender nor a recipient is sanctioned. Under relation 3, a claim's payer is not
    /// either.
    Sanction,
    /// The sender's generation may pay. From relation 2 on, a retired one spends no coin at all.
    Generation,
    /// The per-transfer limit holds.
    TransferLimit,
    /// The lifetime limit holds.
    LifetimeLimit,
    /// In an audit, each state's commitment holds the history and the totals so far.
    AuditState,
    /// In an audit, each tally counts the right entries, and ends in its range.
    Tally,
    /// The transfer is booked in an open period, no older than its compliance coin's. In an audit
    /// of some periods, the checkpoint is booked in a later one.
    Period,
    /// A redemption is left out of the limits only if the policy exempts it.
    Exemption,
    /// The limit on what is sent in a period holds.
    SendingLimit,
    /// The cap on what is taken in during a period holds.
    IntakeCap,
    /// The quota of transfers in a period holds.
    Quota,
    /// The loser or the arbiter has signed that the claimant won the contract.
    Verdict,
    /// No closed address is paid more than nothing.
    Closed,
}

/// An input slot of a transfer, which holds a spent coin or padding.
#[derive(Clone, Zeroize)]
#[expect(missing_docs, reason = "the fields of a coin")]
pub struct Input {
    pub real: bool,
    pub is_change: bool,
    pub value: Field,
    pub rho: Field,
    /// The committee's signature on the coin. A padding slot repeats the signature of the input
    /// that is always real.
    pub signature: [G1Affine; 2],
}

/// A recipient's slot.
#[derive(Clone, Zeroize)]
#[expect(missing_docs, reason = "the fields of a coin")]
pub struct Output {
    pub owner: Field,
    pub value: Field,
}

/// The regulated part of a transfer's witness.
#[derive(Clone, Zeroize)]
#[expect(missing_docs, reason = "the fields of a compliance coin")]
pub struct Compliance {
    pub rho: Field,
    pub generation: Field,
    pub tier: Field,
    pub total: Field,
    pub history: Field,
    pub signature: [G1Affine; 2],
    /// The blinding factors of the new history entries: one per input slot, then one per
    /// recipient's slot.
    pub entry_blindings: Vec<Field>,
    /// Under relation 1, the paths in the list's tree: the sender's, then one per recipient's slot.
    #[zeroize(skip)]
    pub paths: Vec<ListPath>,
}

/// The private side of a proof. What a circuit does not use is zero or empty.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub struct Secrets {
    /// The spending key.
    pub ask: Field,
    /// The seed from which the outputs' `rho` and the padding serials are derived.
    pub seed: Field,
    /// The salt that hides the outputs in their commitment `cm`.
    pub salt: Field,
    /// Each output's blinding factor `b_j`.
    pub blindings: Vec<Scalar>,
    /// A transfer's input slots.
    pub inputs: Vec<Input>,
    /// A transfer's recipients, or the single recipient of a mint or a claim.
    pub payments: Vec<Output>,
    /// A transfer's change.
    pub change: Field,
    /// A regulated transfer's compliance coin and paths.
    pub compliance: Option<Compliance>,
}

/// What relation 2 adds to the private side of a regulated transfer.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub struct PeriodSecrets {
    /// The spent compliance coin's period, and its counters for that period: the amount sent, the
    /// amount taken in and the number of transfers.
    pub counters: [Field; 4],
    /// The period that the transfer is booked in.
    pub period: Field,
    /// Whether the transfer's redemption is left out of the limits.
    pub exempts_redemption: bool,
    /// The paths in the list's tree: the sender's, then one per recipient's slot.
    #[zeroize(skip)]
    pub paths: Vec<WholePath>,
}

/// The private side of a claim, besides what derives its output.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub struct ClaimSecrets {
    /// The contract's payer and payee.
    pub parties: [Field; 2],
    /// The contract's amount.
    pub amount: Field,
    /// The contract's id.
    pub contract_id: Field,
    /// The payer's, the payee's and the arbiter's key.
    pub keys: [G1Affine; 3],
    /// The escrow coin's `rho`.
    pub rho: Field,
    /// The committee's signature on the escrow coin.
    pub signature: [G1Affine; 2],
    /// Whether the payee has won.
    pub for_payee: bool,
    /// Whether the arbiter has signed the verdict. If not, the loser has.
    pub by_arbiter: bool,
    /// The verdict's Schnorr signature: its commitment `R` and its response `s`.
    pub verdict: (G1Affine, Scalar),
    /// On a regulated network, the winner's path in the list's tree.
    #[zeroize(skip)]
    pub path: Option<WholePath>,
    /// On a regulated network under relation 3, the payer's path in the list's tree.
    #[zeroize(skip)]
    pub payers_path: Option<WholePath>,
}

/// What a contract adds to the private side of a proof.
#[derive(Clone)]
pub enum EscrowSecrets {
    /// A standard transfer's payment goes into escrow, under a contract whose id and keys have this
    /// hash.
    Funding(Zeroizing<Field>),
    /// The request claims an escrow coin, with these secrets.
    Claim(Box<ClaimSecrets>),
}

/// Both sides of a proof.
#[derive(Clone)]
pub struct Witness {
    /// The public side.
    pub statement: ProofStatement,
    /// The private side.
    pub secrets: Secrets,
    /// The further secrets of a regulated transfer, from relation 2 on.
    pub period_secrets: Option<PeriodSecrets>,
    /// The further secrets of a request that funds or claims a contract.
    pub escrow: Option<EscrowSecrets>,
}

impl Witness {
    /// The hash of the contract's id and keys, if the witness is for a transfer that funds a
    /// contract.
    pub fn funding(&self) -> Option<Field> {
        match &self.escrow {
            Some(EscrowSecrets::Funding(details)) => Some(**details),
            _ => None,
        }
    }

    /// The secrets of a claim.
    pub fn claim(&self) -> Option<&ClaimSecrets> {
        match &self.escrow {
            Some(EscrowSecrets::Claim(claim)) => Some(claim),
            _ => None,
        }
    }
}

impl ClaimSecrets {
    /// The winner's `apk`.
    pub fn winner(&self) -> Field {
        self.parties[usize::from(self.for_payee)]
    }
}
