//! Relation 1, computed natively: the twin of its circuits.

use std::collections::BTreeSet;

use paxpay_blindsig::PublicKey;

use super::convert::Released;
use super::statement::Statement;
use crate::live::{self, FirstRelation, Relation, Serial};
pub use crate::live::{Compliance, Input, Output, Rule, Secrets};
use crate::{Error, Field};

/// Both sides of a proof.
#[derive(Clone)]
pub struct Witness {
    /// The public side.
    pub statement: Statement,
    /// The private side.
    pub secrets: Secrets,
}

#[doc(hidden)]
impl Released for Witness {
    type Live = live::Witness;

    fn to_live(&self) -> live::Witness {
        live::Witness {
            statement: self.statement.to_live(),
            secrets: self.secrets.clone(),
            period_secrets: None,
            escrow: None,
        }
    }

    fn from_live(witness: &live::Witness) -> Result<Self, Error> {
        Ok(Self {
            statement: Statement::from_live(&witness.statement)?,
            secrets: witness.secrets.clone(),
        })
    }
}

impl Witness {
    pub(super) fn of_first_relation(witness: &live::Witness) -> Self {
        Self {
            statement: Statement::of_first_relation(&witness.statement),
            secrets: witness.secrets.clone(),
        }
    }

    /// The serials that these secrets give a transfer.
    pub fn serials(&self) -> Vec<Field> {
        let serials = self.to_live().serials();
        serials.into_iter().map(Serial::field).collect()
    }

    /// The digests of the coins that these secrets create.
    pub fn output_digests(&self) -> Vec<Field> {
        FirstRelation.output_digests(&self.to_live())
    }

    /// The rules that the witness breaks. It is valid if there are none.
    pub fn broken_rules(&self, committee: &PublicKey) -> BTreeSet<Rule> {
        FirstRelation.broken_rules(&self.to_live(), committee)
    }
}
