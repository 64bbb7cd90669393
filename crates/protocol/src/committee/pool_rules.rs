//! Which requests a network takes, by whether it has a pool or an issuer.

use super::checked::CheckedNetwork;
use super::pool_terms::{ChainAddress, PoolTerms};
use crate::Error;
use crate::drafting::Draft;
use crate::relations::Relation;
use crate::requests::{Action, Body, Request, Withdrawal};

impl PoolTerms {
    /// Refuses a withdrawal that the pool could never pay. The pool's own address is checked where it is known.
    pub fn check_withdrawal(&self, withdrawal: Withdrawal) -> Result<(), Error> {
        let require = |condition, cause| Error::unless(condition, "withdrawal", cause);
        require(
            withdrawal.amount <= self.largest,
            "it is above the pool's largest amount",
        )?;
        require(
            withdrawal.fee <= withdrawal.amount,
            "its fee is above its amount",
        )?;
        require(
            withdrawal.to != ChainAddress::ZERO,
            "it is to the zero address",
        )
    }
}

impl CheckedNetwork {
    /// Checks a request's form under its relation, and that this network takes its kind. Returns the relation.
    pub fn check_form(&self, request: &Request) -> Result<&'static dyn Relation, Error> {
        let relation = self.relation(request.body.relation)?;
        relation.check_form(request, self.is_regulated())?;
        self.check_backing(&request.body).map(|()| relation)
    }

    fn check_backing(&self, body: &Body) -> Result<(), Error> {
        let refuse = |cause| Err(Error::invalid("request", cause));
        match (&body.action, &self.genesis().pool) {
            (Action::Deposit(_) | Action::Refund(_), None) => refuse("this network has no pool"),
            (Action::Mint(_), Some(_)) => refuse("a pooled network has no issuer"),
            (Action::Deposit(deposit), Some(terms)) => Error::unless(
                (1..=terms.largest).contains(&deposit.amount),
                "deposit",
                "it is of nothing, or above the pool's largest amount",
            ),
            // Two bodies for one refund could split the validators, and anyone may ask for a refund.
            (Action::Refund(name), Some(_)) => Error::unless(
                Draft::refund(*name, self.id())?.body == *body,
                "refund",
                "its body is not the one that follows from its deposit",
            ),
            (Action::Transfer(transfer), Some(terms)) if transfer.redeemed > 0 => {
                match body.withdrawal() {
                    Some(withdrawal) => terms.check_withdrawal(withdrawal),
                    None => refuse("a pooled network takes no redemption but a withdrawal"),
                }
            }
            _ => Ok(()),
        }
    }
}
