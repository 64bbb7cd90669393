//! Asking the validators what they know of a transfer, in a way that none of them can sign it.

use paxpay_client::{Result, invalid};
use paxpay_protocol::{Body, Bytes, Id, Opening, Refusal, Request, Submission};
use paxpay_rpc::CallError;
use paxpay_snark::Proof;

use super::Regulator;

/// The validators' answers about one request, counted by kind.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) signed: usize,
    pub(super) locked_by_rival: usize,
    /// How many have inherited the request's locks from the former committee, and have not signed
    /// it.
    pub(super) inherited: usize,
    pub(super) silent: usize,
    /// For each validator that has locked none of the request's coins, the epoch of its policy. A
    /// validator that still holds the first policy is not listed.
    pub(super) free_under: Vec<u64>,
}

impl Regulator {
    /// Builds a submission of the transfer with meaningless points in place of its proof and its
    /// blinded coins. Neither is part of the id, so a validator that has signed the transfer
    /// repeats its answer, and any other validator refuses it.
    fn enquiry(&self, body: &Body, id: &Id) -> Result<Submission> {
        let (file, circuit) = (self.network.file(), body.action.circuit());
        let keys = file.current_keys(body.relation, circuit.name()).map_err(|_| {
            invalid(format!(
                "it is of relation {}, which is retired; the validators must reinstate that first",
                body.relation
            ))
        })?;
        // A verifying key begins with a point of G1 and one of G2, as a proof does.
        let points = keys
            .verifying_key
            .iter()
            .take(2 * Proof::BYTES / 3)
            .cycle()
            .take(Proof::BYTES);
        let blinded = Opening::new(id, 0, 0u8.into(), 1u8.into()).blinded;
        let request = Request {
            body: body.clone(),
            blinded: vec![Bytes(blinded.to_bytes()); circuit.outputs(true)],
            proof: Bytes::from_slice(&points.copied().collect::<Vec<_>>(), "verifying key")?,
            circuit_version: keys.version,
            policy: Some(file.first_policy().header),
            issuer_signature: None,
        };
        file.check_form(&request)?;
        Ok(Submission {
            request,
            certificate: None,
        })
    }

    pub(super) async fn ask_validators(&self, body: &Body, id: &Id) -> Result<Tally> {
        let committee = self.network.committee();
        committee
            .in_latest_era(|| self.ask_one_committee(body, id))
            .await
    }

    async fn ask_one_committee(&self, body: &Body, id: &Id) -> Result<Tally> {
        let enquiry = self.enquiry(body, id)?;
        let route = self.network.committee().isolated()?;
        let mut calls = route.call_all(|validator| validator.submit(enquiry.clone()));
        let mut tally = Tally::default();
        while let Some((validator, outcome)) = calls.next(None).await {
            match outcome {
                Ok(answer) if route.file().is_receipt(validator, id, &answer.receipt) => {
                    tally.signed += 1
                }
                Err(CallError::Refused(Refusal::Locked { .. })) => tally.locked_by_rival += 1,
                // The enquiry names keys that are in use, so it gets this refusal only from a
                // validator that holds this very request's locks.
                Err(CallError::Refused(Refusal::Superseded(_))) => tally.inherited += 1,
                Err(CallError::Refused(Refusal::PolicyReplaced { epoch })) => {
                    tally.free_under.push(epoch)
                }
                Err(CallError::Refused(_)) => {}
                _ => tally.silent += 1,
            }
        }
        Ok(tally)
    }
}
