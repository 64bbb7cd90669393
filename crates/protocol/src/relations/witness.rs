//! The private side of a proof, and the rules that it can break.
//!
//! Numbers here are bare field elements and signatures are bare points, as a cheating prover could
//! choose them. Tests can so put the same wrong witness to a relation and to its circuit.

use ark_bls12_377::G1Affine;
use paxpay_blindsig::Scalar;
use zeroize::{Zeroize, ZeroizeOnDrop, Zeroizing};

use super::statement::ProofStatement;
use crate::Field;
use crate::regulation::{ListPath, WholePath};

/// A part of the relation. Each constraint of a circuit belongs to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rule {
    /// The registered address, or in a claim the winner's, is the prover's.
    Owner,
    /// Every real input is the prover's, and signed by the committee.
    Signature,
    /// Each serial is its slot's.
    Serial,
    /// A padding input has no value, and a plain transfer's first input is real.
    Padding,
    /// Every number fits its width.
    Range,
    /// Inputs equal payments, change and the redeemed amount.
    Balance,
    /// A redemption takes the place of the first payment. Under relation 3, that is a coin of nothing for
    /// the sender.
    Redemption,
    /// `cm` commits to the right outputs, among them the next compliance coin and its history.
    Commitment,
    /// Each `c_j` blinds its output.
    Blinding,
    /// Each path leads to the list's root, from the leaf that covers its address.
    ListPath,
    /// Neither the sender nor a recipient is sanctioned. Under relation 3, a claim's payer is not either.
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

/// A coin spent, or padding.
#[derive(Clone, Zeroize)]
#[expect(missing_docs, reason = "the fields of a coin")]
pub struct Input {
    pub real: bool,
    pub is_change: bool,
    pub value: Field,
    pub rho: Field,
    /// Padding repeats the signature of the slot that is always real.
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
    /// One per input slot, then one per recipient's slot.
    pub entry_blindings: Vec<Field>,
    /// Under relation 1, the sender's, then one per recipient's slot.
    #[zeroize(skip)]
    pub paths: Vec<ListPath>,
}

/// The private side of a proof. What a circuit does not use is zero or empty.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub struct Secrets {
    /// The spending key.
    pub ask: Field,
    /// Derives `rho` and padding serials.
    pub seed: Field,
    /// Hides `cm`.
    pub salt: Field,
    /// `b_j`.
    pub blindings: Vec<Scalar>,
    /// A transfer's coins.
    pub inputs: Vec<Input>,
    /// A transfer's recipients, or a mint's one.
    pub payments: Vec<Output>,
    /// A transfer's change.
    pub change: Field,
    /// A regulated transfer's compliance coin and paths.
    pub compliance: Option<Compliance>,
}

/// What relation 2 adds to the private side of a regulated transfer.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub struct PeriodSecrets {
    /// Of the compliance coin that is spent: its period, and what was sent, what was taken in and
    /// how many transfers were made in that period.
    pub counters: [Field; 4],
    /// The period that the transfer is booked in.
    pub period: Field,
    /// Whether its redemption is left out of the limits.
    pub exempts_redemption: bool,
    /// The sender's, then one per recipient's slot.
    #[zeroize(skip)]
    pub paths: Vec<WholePath>,
}

/// The private side of a claim, besides what derives its output.
#[derive(Clone, Default, Zeroize, ZeroizeOnDrop)]
pub struct ClaimSecrets {
    /// The contract's payer and payee.
    pub parties: [Field; 2],
    /// Its amount.
    pub amount: Field,
    /// Its id.
    pub contract_id: Field,
    /// The payer's, the payee's and the arbiter's key.
    pub keys: [G1Affine; 3],
    /// The escrow coin's.
    pub rho: Field,
    /// The committee's, on that coin.
    pub signature: [G1Affine; 2],
    /// Whether the payee has won.
    pub for_payee: bool,
    /// Whether the arbiter has signed that, and not the loser.
    pub by_arbiter: bool,
    /// The verdict's `R` and `s`.
    pub verdict: (G1Affine, Scalar),
    /// On a regulated network, the winner's.
    #[zeroize(skip)]
    pub path: Option<WholePath>,
    /// The payer's too, under relation 3.
    #[zeroize(skip)]
    pub payers_path: Option<WholePath>,
}

/// What a contract adds to the private side of a proof.
#[derive(Clone)]
pub enum EscrowSecrets {
    /// A standard transfer's payment goes into escrow, under a contract with these details.
    Funding(Zeroizing<Field>),
    /// A claim.
    Claim(Box<ClaimSecrets>),
}

/// Both sides of a proof.
#[derive(Clone)]
pub struct Witness {
    /// The public side.
    pub statement: ProofStatement,
    /// The private side.
    pub secrets: Secrets,
    /// The rest of it, in a regulated transfer from relation 2 on.
    pub period_secrets: Option<PeriodSecrets>,
    /// The rest of it, if it funds or claims a contract.
    pub escrow: Option<EscrowSecrets>,
}

impl Witness {
    /// The details of the contract that it funds.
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
