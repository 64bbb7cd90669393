//! Pausing the pool and resuming it, on the word of its members.

use std::path::Path;

use paxpay_client::{ErrorKind, Result, invalid, read_armored};
use paxpay_contract::{ChainCall, ChainKey, Subject, read_hex};
use paxpay_protocol::{Bytes, ValidatorKey};
use serde::Serialize;

use crate::pool::{Pool, failure};

/// How far the members have come in signing one order.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OrderProgress {
    /// Every signature so far, to pass on to the next member. Each holds until the pool has carried out an order, or
    /// has been handed over.
    pub signatures: Vec<String>,
    /// How many signatures the order takes.
    pub needed: usize,
    /// The pool's call, once there are enough.
    pub call: Option<ChainCall>,
}

impl Pool {
    /// Collects members' signatures on the order to pause or, if `pauses` is false, to resume. With a validator's
    /// `key_file`, it adds that member's own. No validator has to be running.
    pub async fn order(
        &self,
        pauses: bool,
        signatures: &[String],
        key_file: Option<&Path>,
    ) -> Result<OrderProgress> {
        let (file, contract) = (self.network.file(), self.chain.contract());
        let state = self
            .chain
            .state(self.latest().await?)
            .await
            .map_err(failure)?;
        if state.is_paused == pauses {
            return Err(ErrorKind::AlreadyExists.because(if pauses {
                "the pool is paused already"
            } else {
                "the pool is not paused"
            }));
        }
        let era = file.eras().iter().find(|era| era.number() == state.era);
        let era = *era.ok_or_else(|| {
            invalid(format!(
                "the pool is in era {}; get the network's newer file",
                state.era
            ))
        })?;
        let (subject, members) = (
            Subject::Order {
                pauses,
                sequence: state.sequence,
            },
            file.chain_keys(era),
        );

        let mut consents = Vec::new();
        for (number, text) in (1..).zip(signatures) {
            consents.push((
                format!("signature {number}"),
                Bytes::from_slice(&read_hex(text, "signature")?, "signature")?,
            ));
        }
        if let Some(path) = key_file {
            let key: ValidatorKey = read_armored(path, file.id())?;
            consents.push((
                "that key".into(),
                contract.consent(
                    &ChainKey::of_member(key.receipts_secret())?,
                    &subject,
                    state.era,
                )?,
            ));
        }
        for (name, consent) in &consents {
            if contract
                .signers([*consent], &subject, state.era, &members)
                .is_empty()
            {
                return Err(invalid(format!(
                    "{name} is not that of a member of era {}, for this order",
                    state.era
                )));
            }
        }
        let signers = contract.signers(
            consents.into_iter().map(|(_, consent)| consent),
            &subject,
            state.era,
            &members,
        );
        let needed = if pauses {
            era.tolerance() + 1
        } else {
            era.quorum()
        };
        Ok(OrderProgress {
            signatures: signers
                .values()
                .map(|consent| format!("0x{consent}"))
                .collect(),
            needed,
            call: (signers.len() >= needed).then(|| contract.call_for(&subject, &signers)),
        })
    }
}
