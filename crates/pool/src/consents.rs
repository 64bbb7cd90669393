//! Collects the validators' consents, and makes the pool's calls of them.

use paxpay_client::{Committee, ErrorKind, Result};
use paxpay_contract::{ChainCall, PoolContract, Subject};
use paxpay_protocol::{Consent, Consents, Era, Id, LogPage};

/// What the present validators give for these requests. A quorum must answer.
async fn collect(committee: &Committee, ids: &[Id]) -> Result<Vec<Consents>> {
    let ask = || async {
        let route = committee.isolated()?;
        // The first quorum to answer may include a liar, so the others are waited for.
        let outcomes = route
            .gather_with_grace(
                route.call_all(|link| link.consents(ids.to_vec())),
                route.settings().patience() / 4,
            )
            .await;
        route.expect_quorum(&outcomes)?;
        Ok(outcomes.into_values().flatten().collect())
    };
    committee.in_latest_era(ask).await
}

fn call_with(
    committee: &Committee,
    contract: &PoolContract,
    subject: &Subject,
    era: Era,
    consents: Vec<Consent>,
) -> Result<ChainCall> {
    let signers = contract.signers(
        consents,
        subject,
        era.number(),
        &committee.file().chain_keys(era),
    );
    if signers.len() < era.quorum() {
        let cause = format!(
            "{} validators consent to it so far, and it takes {}",
            signers.len(),
            era.quorum()
        );
        return Err(ErrorKind::Unavailable.because(cause));
    }
    Ok(contract.call_for(subject, &signers.into_iter().take(era.quorum()).collect()))
}

/// For each withdrawal or refund, the pool's call under the present committee's consents, or why there is none yet.
pub async fn calls_for(
    committee: &Committee,
    contract: &PoolContract,
    subjects: &[(Id, Subject)],
) -> Result<Vec<Result<ChainCall>>> {
    let mut calls = Vec::new();
    for subjects in subjects.chunks(LogPage::MAX_ENTRIES) {
        let (mut given, mut lacking) = (
            Vec::new(),
            Vec::from_iter(subjects.iter().map(|(id, _)| *id)),
        );
        // A validator reads only so much of its archive for one call, so the rest is asked for again.
        loop {
            given.extend(collect(committee, &lacking).await?);
            let call_for = |(id, subject): &(Id, Subject)| {
                let consents = given
                    .iter()
                    .filter_map(|consents| consents.to_requests.get(id).copied());
                call_with(
                    committee,
                    contract,
                    subject,
                    committee.era(),
                    consents.collect(),
                )
            };
            let (outcomes, asked) = (Vec::from_iter(subjects.iter().map(call_for)), lacking.len());
            let unanswered = subjects
                .iter()
                .zip(&outcomes)
                .filter(|(_, call)| call.is_err());
            lacking = unanswered.map(|((id, _), _)| *id).collect();
            if lacking.is_empty() || lacking.len() >= asked {
                calls.extend(outcomes);
                break;
            }
        }
    }
    Ok(calls)
}

/// The call that hands the pool from the `former` committee to the present one.
pub(crate) async fn handover_call(
    committee: &Committee,
    contract: &PoolContract,
    former: Era,
) -> Result<ChainCall> {
    let consents = collect(committee, &[])
        .await?
        .into_iter()
        .flat_map(|given| given.to_handover);
    let distinct = std::collections::BTreeSet::from_iter(consents);
    let subject = Subject::Handover(committee.file().chain_keys(committee.era()));
    call_with(
        committee,
        contract,
        &subject,
        former,
        distinct.into_iter().collect(),
    )
}
