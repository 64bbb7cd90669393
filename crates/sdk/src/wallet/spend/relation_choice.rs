//! Which relation a wallet's next transfer is made under.

use paxpay_client::{Network, Result, invalid, require};
use paxpay_protocol::{CheckedPolicy, Circuit, ComplianceCoin, Counters, Relation, Shape, Version};

/// The newest relation that the network has keys for and the policy admits. `account` is none
/// on a plain network.
pub(crate) fn choose_relation(
    network: &Network,
    policy: &CheckedPolicy,
    account: Option<&ComplianceCoin>,
) -> Result<&'static dyn Relation> {
    let mut usable = network
        .file()
        .relations_for(Circuit::Transfer(Shape::Standard).name())?;
    if let Some(account) = account {
        // Relation 1 cannot spend a compliance coin that a later relation has made.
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

/// The relation whose circuit proves a claim under `policy`.
pub(crate) fn claim_relation(network: &Network, policy: &CheckedPolicy) -> Result<Version> {
    let file = network.file();
    require(
        file.relations_for(Circuit::Claim.name()).is_ok(),
        "escrow needs the `claim` circuit of relation 2 or later, and this network lacks its keys",
    )?;
    file.claim_relation(&policy.header.terms).ok_or_else(|| {
        invalid("escrow needs relation 2 or later, which the policy does not admit until the regulator renews it")
    })
}

/// Fails unless a contract that is funded under `relation` can also be claimed.
pub(crate) fn expect_escrow(
    network: &Network,
    policy: &CheckedPolicy,
    relation: Version,
) -> Result<()> {
    claim_relation(network, policy)?;
    require(
        relation != Version::FIRST,
        "escrow needs the `standard` circuit of relation 2 or later, and this network lacks its keys",
    )
}
