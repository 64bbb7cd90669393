//! The wallet's copy of the policy. With a long list that is megabytes, so it is decoded only when
//! it has changed.

use std::sync::Arc;

use borsh::{BorshDeserialize, BorshSerialize};
use parking_lot::Mutex;
use paxpay_client::Result;
use paxpay_protocol::{CheckedNetwork, CheckedPolicy, PolicyHeader};
use paxpay_vault::{Transaction, Vault, record};

#[derive(BorshSerialize, BorshDeserialize)]
struct StoredPolicy(CheckedPolicy);
record!(StoredPolicy, "policy", 1, |_| -> () {});

/// Written with each policy, so that a process can tell cheaply that another has stored one. A
/// wallet of format 1 has none until its policy next changes.
#[derive(Clone, Copy, PartialEq, BorshSerialize, BorshDeserialize)]
struct PolicyStamp(PolicyHeader);
record!(PolicyStamp, "policy mark", 1, |_| -> () {});

/// The policy that was last decoded, and the mark that the vault had then.
#[derive(Default)]
pub(crate) struct KnownPolicy(Mutex<Option<(Option<PolicyStamp>, Arc<CheckedPolicy>)>>);

impl KnownPolicy {
    /// The latest policy that the wallet has stored, or else the network's first.
    pub(crate) fn get(
        &self,
        store: &Transaction,
        file: &CheckedNetwork,
    ) -> Result<Arc<CheckedPolicy>> {
        let mark = store.get::<PolicyStamp>(&())?;
        if let Some((decoded_at, policy)) = &*self.0.lock()
            && *decoded_at == mark
        {
            return Ok(policy.clone());
        }
        let policy = match store.get(&())? {
            Some(StoredPolicy(policy)) => Arc::new(policy),
            None => Arc::new(file.first_policy().clone()),
        };
        *self.0.lock() = Some((mark, policy.clone()));
        Ok(policy)
    }

    pub(crate) fn save(&self, vault: &Vault, policy: Arc<CheckedPolicy>) -> Result<()> {
        let mark = PolicyStamp(policy.header);
        vault.write(|store| {
            store.put(&StoredPolicy(CheckedPolicy::clone(&policy)))?;
            store.put(&mark)
        })?;
        *self.0.lock() = Some((Some(mark), policy));
        Ok(())
    }
}
