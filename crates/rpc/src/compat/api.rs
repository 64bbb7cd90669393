//! What can be asked of a validator, whether it is in this process or across a network.

use std::ops::Deref;
use std::sync::Arc;

use async_trait::async_trait;
use paxpay_protocol::certificate::{Answer, Cursor, LogPage, Submission};
use paxpay_protocol::live::{self, Released};
use paxpay_protocol::network::Network;
use paxpay_protocol::policy::{Policy, PolicyHeader};
use paxpay_protocol::{Bytes, Error, Id};

use super::schedule::AMBIENT_SCHEDULER;
use crate::light::LightCalls;
use crate::link::{self, Link, SelfReport};
use crate::{CallError, GrpcClient};

/// What a validator says of itself.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValidatorStatus {
    /// The network that it serves.
    pub network: Id,
    /// Its place in the committee, counted from 0.
    pub validator: u16,
    /// The release that it runs.
    pub release: String,
    /// The policy that it holds.
    pub policy: PolicyHeader,
    /// The number of entries in its log.
    pub log_length: u64,
    /// The version of its network file.
    pub network_version: u64,
    /// By validator, how far it has read that one's log.
    pub followed: Vec<Cursor>,
    /// Why it cannot sign just now, if it knows of a reason.
    pub trouble: Option<String>,
}

impl ValidatorStatus {
    /// That of a validator of this release, whose log is empty and who has followed nobody.
    pub fn new(network: &Network, validator: u16, policy: PolicyHeader) -> Self {
        Self::of(
            SelfReport::new(network, validator, policy.to_live()),
            policy,
        )
    }

    fn of(report: SelfReport, policy: PolicyHeader) -> Self {
        Self {
            network: report.network,
            validator: report.validator,
            release: report.release,
            policy,
            log_length: report.log_length,
            network_version: report.network_version,
            followed: report.followed,
            trouble: report.trouble,
        }
    }
}

#[doc(hidden)]
impl Released for ValidatorStatus {
    type Live = SelfReport;

    fn to_live(&self) -> SelfReport {
        SelfReport {
            network: self.network,
            validator: self.validator,
            release: self.release.clone(),
            policy: self.policy.to_live(),
            log_length: self.log_length,
            network_version: self.network_version,
            followed: self.followed.clone(),
            trouble: self.trouble.clone(),
        }
    }

    fn from_live(report: &SelfReport) -> Result<Self, Error> {
        Ok(Self::of(
            report.clone(),
            PolicyHeader::from_live(&report.policy)?,
        ))
    }
}

/// One validator. Every call is idempotent, and nothing that it returns is to be trusted unchecked.
#[async_trait]
pub trait ValidatorApi: Send + Sync {
    /// Asks it to lock and sign.
    async fn submit(&self, submission: Submission) -> Result<Answer, CallError>;
    /// The next entries of its log.
    async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError>;
    /// What it says of itself.
    async fn status(&self) -> Result<ValidatorStatus, CallError>;
    /// Its policy's header, with one page of the list.
    async fn policy_page(&self, page: u32) -> Result<Policy, CallError>;
    /// Hands it a later policy.
    async fn publish_policy(&self, policy: Policy) -> Result<(), CallError>;
    /// The piece of a proving key that starts at `offset`.
    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError>;
    /// The text of its network file.
    async fn network_file(&self) -> Result<String, CallError>;
    /// Hands it a later network file.
    async fn publish_network(&self, text: String) -> Result<(), CallError>;
    /// Its further calls. Without them, a wallet reads whole logs, and does so before it pays.
    #[doc(hidden)]
    fn light(&self) -> Option<&dyn LightCalls> {
        None
    }
    /// The same calls in the live types. Without them, nothing of relation 2 can pass.
    #[doc(hidden)]
    fn link(&self) -> Option<&dyn Link> {
        None
    }
}

/// A validator's whole policy. Only the header's signature is checked, which bounds the download.
pub async fn fetch_policy(
    validator: &dyn ValidatorApi,
    network: &Network,
) -> Result<Policy, CallError> {
    let policy = link::fetch_policy(&AsLink(validator), network, AMBIENT_SCHEDULER).await?;
    exports::released(&policy)
}

/// The live way to a validator that has the released interface.
pub fn link_to(validator: Arc<dyn ValidatorApi>) -> Arc<dyn Link> {
    Arc::new(AsLink(validator))
}

struct AsLink<P>(P);

#[async_trait]
impl<P> Link for AsLink<P>
where
    P: Deref<Target: ValidatorApi> + Send + Sync,
{
    async fn submit(&self, submission: live::Submission) -> Result<live::Answer, CallError> {
        match self.0.link() {
            Some(link) => link.submit(submission).await,
            None => Ok(self
                .0
                .submit(exports::released(&submission)?)
                .await?
                .to_live()),
        }
    }

    async fn read_log(&self, cursor: Cursor) -> Result<live::LogPage, CallError> {
        match self.0.link() {
            Some(link) => link.read_log(cursor).await,
            None => Ok(self.0.read_log(cursor).await?.to_live()),
        }
    }

    async fn status(&self) -> Result<SelfReport, CallError> {
        match self.0.link() {
            Some(link) => link.status().await,
            None => Ok(self.0.status().await?.to_live()),
        }
    }

    async fn policy_page(&self, page: u32) -> Result<live::Policy, CallError> {
        match self.0.link() {
            Some(link) => link.policy_page(page).await,
            None => Ok(self.0.policy_page(page).await?.to_live()),
        }
    }

    async fn publish_policy(&self, policy: live::Policy) -> Result<(), CallError> {
        match self.0.link() {
            Some(link) => link.publish_policy(policy).await,
            None => self.0.publish_policy(exports::released(&policy)?).await,
        }
    }

    async fn key_piece(&self, hash: Bytes<32>, offset: u64) -> Result<Vec<u8>, CallError> {
        self.0.key_piece(hash, offset).await
    }

    async fn network_file(&self) -> Result<String, CallError> {
        self.0.network_file().await
    }

    async fn publish_network(&self, text: String) -> Result<(), CallError> {
        self.0.publish_network(text).await
    }

    fn light(&self) -> Option<&dyn LightCalls> {
        self.0.light()
    }
}

/// What the macro below needs, in whichever crate it is used.
pub mod exports {
    pub use async_trait::async_trait;
    pub use paxpay_protocol::Bytes;
    pub use paxpay_protocol::certificate::{Answer, Cursor, LogPage, Submission};
    pub use paxpay_protocol::live::Released;
    pub use paxpay_protocol::policy::Policy;

    use crate::CallError;

    /// A live value in its released type, or a refusal that says that it is too new for that.
    pub fn released<T: Released>(live: &T::Live) -> Result<T, CallError> {
        T::from_live(live).map_err(|too_new| CallError::Refused(too_new.into()))
    }
}

/// Implements the released interface for a type that has the live one.
#[doc(hidden)]
#[macro_export]
macro_rules! released_api {
    ($type:ty) => {
        const _: () = {
            use $crate::live::Link;
            use $crate::released::exports::*;
            use $crate::{CallError, ValidatorStatus};

            #[async_trait]
            impl $crate::ValidatorApi for $type {
                async fn submit(&self, submission: Submission) -> Result<Answer, CallError> {
                    released(&Link::submit(self, submission.to_live()).await?)
                }

                async fn read_log(&self, cursor: Cursor) -> Result<LogPage, CallError> {
                    released(&Link::read_log(self, cursor).await?)
                }

                async fn status(&self) -> Result<ValidatorStatus, CallError> {
                    released(&Link::status(self).await?)
                }

                async fn policy_page(&self, page: u32) -> Result<Policy, CallError> {
                    released(&Link::policy_page(self, page).await?)
                }

                async fn publish_policy(&self, policy: Policy) -> Result<(), CallError> {
                    Link::publish_policy(self, policy.to_live()).await
                }

                async fn key_piece(&self, hash: Bytes<32>, at: u64) -> Result<Vec<u8>, CallError> {
                    Link::key_piece(self, hash, at).await
                }

                async fn network_file(&self) -> Result<String, CallError> {
                    Link::network_file(self).await
                }

                async fn publish_network(&self, text: String) -> Result<(), CallError> {
                    Link::publish_network(self, text).await
                }

                fn light(&self) -> Option<&dyn $crate::live::LightCalls> {
                    Link::light(self)
                }

                fn link(&self) -> Option<&dyn Link> {
                    Some(self)
                }
            }
        };
    };
}

released_api!(GrpcClient);
