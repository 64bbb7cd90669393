//! Asking the validators what they know of a transfer, in a way that none of them can sign it.

use paxpay_client::{Result, invalid};
use paxpay_protocol::{Body, Bytes, Id, Opening, Refusal, Request, Submission};
use paxpay_rpc::CallError;
use paxpay_snark::Proof;

use super::Regulator;

/// How many validators said what of one request.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) signed: usize,
    pub(super) locked_by_rival: usize,
    /// They hold its locks from the committee before, and have not signed it.
    pub(super) inherited: usize,
    pub(super) silent: usize,
    /// The epoch of each that holds no lock for it, and a later policy than the first.
    pub(super) free_under: Vec<u64>,
}

impl Regulator {
    /// The transfer, with points that prove nothing in place of its proof and its blinded coins.
    /// Those are not part of its id, so a validator that has signed it repeats its answer, and
    /// any other refuses it.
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
                // The enquiry names keys in use, so only locks of its own get it this refusal.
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
