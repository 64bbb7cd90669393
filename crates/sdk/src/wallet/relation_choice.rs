//! Which relation a wallet's next transfer is made under.

use paxpay_client::internal::{invalid, require};
use paxpay_protocol::live::{
    CheckedPolicy, Circuit, ComplianceCoin, Counters, Relation, Shape, Version,
};

use crate::{Network, Result};

/// The newest relation that the network has keys for and the policy admits. `account` is none
/// on a plain network.
pub(super) fn choose_relation(
    network: &Network,
    policy: &CheckedPolicy,
    account: Option<&ComplianceCoin>,
) -> Result<&'static dyn Relation> {
    let mut usable = network
        .file()
        .relations_for(Circuit::Transfer(Shape::Standard).name())?;
    if let Some(account) = account {
        // Relation 1 cannot spend a compliance coin that relation 2 has made.
        let has_counters = account.counters != Counters::default();
        usable.retain(|relation| {
            let version = relation.version();
            policy.header.terms.admits(version) && !(has_counters && version == Version::FIRST)
        });
    }
    usable.first().copied().ok_or_else(|| {
        invalid(
            "the policy admits no relation that this account can use on this network; the regulator \
             must renew the policy",
        )
    })
}

/// Relation 2, if a contract can be both funded and claimed under it.
pub(super) fn escrow_relation(
    network: &Network,
    policy: &CheckedPolicy,
) -> Result<&'static dyn Relation> {
    let file = network.file();
    require(
        file.is_live(Version::SECOND)
            && file
                .current_keys(Version::SECOND, Circuit::Claim.name())
                .is_ok(),
        "escrow needs the `standard` and `claim` circuits of relation 2, and this network lacks their keys",
    )?;
    require(
        policy.header.terms.admits(Version::SECOND),
        "escrow needs relation 2, which the policy does not admit until the regulator renews it",
    )?;
    Ok(file.relation(Version::SECOND)?)
}
