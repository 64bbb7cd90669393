//! A proof that is still to be made.

use paxpay_protocol::Field;
use paxpay_snark::Matrices;
use zeroize::Zeroizing;

use crate::error::{Error, ErrorKind};

type Step<T> = Box<dyn FnOnce() -> Result<T, paxpay_snark::Error> + Send>;

/// A circuit and a witness for it. Both steps compute, and are run off the async threads.
pub struct ProofJob {
    /// The circuit's name in the network file.
    pub name: &'static str,
    /// Gives the circuit's matrices. It is called only where no proving key supplies them.
    pub compile: Step<Matrices>,
    /// Gives the value of every variable.
    pub assign: Step<Zeroizing<Vec<Field>>>,
}

pub(super) fn no_proof(cause: paxpay_snark::Error) -> Error {
    ErrorKind::Internal.because(format!("no proof could be made: {cause}"))
}
