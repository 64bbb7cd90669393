//! Which relation a wallet's next transfer is made under.

use paxpay_client::internal::invalid;
use paxpay_protocol::live::{
    CheckedPolicy, Circuit, ComplianceCoin, Counters, Relation, Shape, Version,
};

use crate::{Network, Result};

/// The newest relation that the network has keys for and the policy admits, unless the settings keep
/// to relation 1. `account` is none on a plain network.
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
    let chosen = if network.settings().keeps_to_first_relation() {
        usable.last()
    } else {
        usable.first()
    };
    chosen.copied().ok_or_else(|| {
        invalid(
            "the policy admits no relation that this account can use on this network; the regulator \
             must renew the policy",
        )
    })
}
