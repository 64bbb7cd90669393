//! An archive in an S3-compatible bucket.

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting, Checksum};
use object_store::path::Path as ObjectPath;
use object_store::{ObjectStoreExt, RetryConfig};
use paxpay_validator::Archive;

use super::waiting::{Waiter, expect_segment_size};
use crate::Result;
use crate::failure::BY_HAND;

pub(super) struct Bucket {
    objects: AmazonS3,
    prefix: ObjectPath,
    waiter: Waiter,
}

/// Fails unless some source of credentials is configured. Without one, `object_store` would ask the
/// address of Amazon's instance metadata service. Off Amazon's machines anything could answer
/// there, and waiting for no answer takes long.
fn expect_credentials(builder: &AmazonS3Builder) -> Result<()> {
    let has = |setting| (builder.get_config_value(&setting)).is_some_and(|value| !value.is_empty());
    let missing = match (has(Setting::AccessKeyId), has(Setting::SecretAccessKey)) {
        (true, true) => return Ok(()),
        (true, false) => "AWS_SECRET_ACCESS_KEY",
        (false, true) => "AWS_ACCESS_KEY_ID",
        _ if has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn)
            || has(Setting::ContainerCredentialsRelativeUri)
            || has(Setting::ContainerCredentialsFullUri)
                && has(Setting::ContainerAuthorizationTokenFile)
            || has(Setting::MetadataEndpoint) =>
        {
            return Ok(());
        }
        _ => {
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or, to use this machine's role, \
             AWS_METADATA_ENDPOINT with the address of its metadata service"
        }
    };
    Err(format!("the archive's bucket needs credentials: set {missing}. {BY_HAND}").into())
}

impl Bucket {
    /// `place` is `BUCKET/PREFIX`. The endpoint, region and credentials come from the `AWS_`
    /// variables.
    #[allow(deprecated, reason = "ring, as in paxpay-rpc")]
    pub(super) fn open(place: &str) -> Result<Self> {
        let (name, prefix) = place.split_once('/').unwrap_or((place, ""));
        if name.is_empty() || name.contains('@') {
            return Err(
                "write `archive` as s3://BUCKET/PREFIX, and put credentials in the environment"
                    .into(),
            );
        }
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(name);
        expect_credentials(&builder)?;
        // A bucket with Object Lock refuses a put that has no checksum.
        if builder.get_config_value(&Setting::Checksum).is_none() {
            builder = builder.with_checksum_algorithm(Checksum::SHA256);
        }
        // Installing fails only if a provider is installed already, which does as well.
        drop(tokio_rustls::rustls::crypto::ring::default_provider().install_default());
        // One retry is enough, since whoever needs a segment asks again, or asks another validator.
        let retry = RetryConfig {
            max_retries: 1,
            ..RetryConfig::default()
        };
        Ok(Self {
            objects: builder.with_retry(retry).build()?,
            prefix: ObjectPath::parse(prefix)?,
            waiter: Waiter::new()?,
        })
    }
}

impl Archive for Bucket {
    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), String> {
        let path = self.prefix.clone().join(name);
        self.waiter.wait(async {
            self.objects.put(&path, bytes.into()).await?;
            Ok(())
        })
    }

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, String> {
        let path = self.prefix.clone().join(name);
        self.waiter.wait(async {
            let object = match self.objects.get(&path).await {
                Err(object_store::Error::NotFound { .. }) => return Ok(None),
                object => object?,
            };
            expect_segment_size(object.meta.size)?;
            Ok(Some(object.bytes().await?.into()))
        })
    }
}
