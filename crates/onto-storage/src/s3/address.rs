//! Reading an `s3://` URL, and making a client for it.

use std::fmt;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::path::Path;
use object_store::{ClientConfigKey, RetryConfig};
use onto_model::{Error, Result};
use serde::{Deserialize, Serialize};
use url::Url;

const FORM: &str = "write s3://BUCKET/PREFIX, with ?endpoint=URL, &region=NAME or &credentials=instance if needed; \
                    keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY";
const MAX_RETRIES: usize = 6;

/// A prefix in a bucket, and how to reach it. It holds no key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BucketAddress {
    pub(super) bucket: String,
    /// Without a slash at either end.
    pub(super) prefix: String,
    endpoint: Option<String>,
    region: Option<String>,
    /// Whether to ask the machine's metadata service for keys.
    instance_credentials: bool,
}

impl BucketAddress {
    /// Reads a URL. No error repeats it, since someone may have put a key in it.
    pub fn parse(text: &str) -> Result<Self> {
        let refuse = |why: &str| Error::invalid(format!("the URL of the files {why}")).with_hint(FORM);
        let url = Url::parse(text).ok().filter(|url| url.scheme() == "s3" && !text.contains(['@', '#']));
        let url = url.filter(|url| url.port().is_none()).ok_or_else(|| refuse("cannot be read"))?;
        let (bucket, prefix) = (url.host_str().unwrap_or_default(), url.path().trim_matches('/'));
        // Other engines read these names too, and do not agree on how to escape anything else.
        let is_plain = |part: &str| {
            !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.=".contains(&byte))
        };
        if !is_plain(bucket) || !(prefix.is_empty() || prefix.split('/').all(is_plain)) {
            return Err(refuse("needs a bucket and a prefix of letters, digits and - _ . = /"));
        }
        let (bucket, prefix) = (bucket.into(), prefix.into());
        let mut address = Self { bucket, prefix, endpoint: None, region: None, instance_credentials: false };
        for (name, value) in url.query_pairs() {
            match &*name {
                "endpoint" if is_endpoint(&value) => address.endpoint = Some(value.trim_end_matches('/').into()),
                "endpoint" => return Err(refuse("has an endpoint that is not an http:// or https:// address")),
                "region" if is_plain(&value) => address.region = Some(value.into()),
                "credentials" if value == "instance" => address.instance_credentials = true,
                _ => return Err(refuse("has a setting that is not known")),
            }
        }
        Ok(address)
    }

    /// `s3://BUCKET/PREFIX`, without the settings.
    pub fn place(&self) -> String {
        format!("s3://{}/{}", self.bucket, self.prefix).trim_end_matches('/').into()
    }

    /// This address, with the settings that it leaves out taken from another.
    #[must_use]
    pub fn or_settings_of(self, other: Self) -> Self {
        Self {
            endpoint: self.endpoint.or(other.endpoint),
            region: self.region.or(other.region),
            instance_credentials: self.instance_credentials || other.instance_credentials,
            ..self
        }
    }

    /// The endpoint that the URL names, if it does.
    pub fn endpoint(&self) -> Option<&str> {
        self.endpoint.as_deref()
    }

    /// The region that the URL names, if it does.
    pub fn region(&self) -> Option<&str> {
        self.region.as_deref()
    }

    /// A client's settings: those of the `AWS_*` variables, and over them the URL's.
    pub fn builder(&self) -> Result<AmazonS3Builder> {
        self.builder_over(AmazonS3Builder::from_env())
    }

    /// Like [`Self::builder`], with `settings` in place of the variables.
    pub fn builder_over(&self, settings: AmazonS3Builder) -> Result<AmazonS3Builder> {
        // An error only means that a provider is installed already.
        #[allow(deprecated, reason = "ring is the one provider in this build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = settings.with_bucket_name(&self.bucket);
        let has = |key| builder.get_config_value(&key).is_some();
        let has_keys = has(Key::AccessKeyId)
            || (has(Key::WebIdentityTokenFile) && has(Key::RoleArn))
            || has(Key::ContainerCredentialsRelativeUri)
            || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile));
        // Off a cloud machine, asking the metadata service ends in a slow and obscure failure.
        if !has_keys && !self.instance_credentials {
            return Err(Error::invalid(format!("there are no keys for {}", self.place())).with_hint(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or add ?credentials=instance to use the machine's role",
            ));
        }
        for (key, value) in [(Key::S3Endpoint, &self.endpoint), (Key::Region, &self.region)] {
            if let Some(value) = value {
                builder = builder.with_config(key, value);
            }
        }
        let endpoint = builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint));
        if endpoint.as_deref().is_some_and(|endpoint| !is_endpoint(endpoint)) {
            return Err(Error::invalid("AWS_ENDPOINT_URL is not an http:// or https:// address"));
        }
        let retry = RetryConfig { max_retries: MAX_RETRIES, retry_timeout: Duration::from_secs(120), ..<_>::default() };
        let is_plain_http = endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"));
        if is_plain_http && builder.get_config_value(&Key::AccessKeyId).is_some() {
            // Nothing will use TLS, and reading the system's certificates is slow.
            builder = builder.with_config(Key::Client(ClientConfigKey::NoSystemCertificates), "true");
        }
        Ok(builder
            .with_allow_http(is_plain_http)
            // A file is sent whole, and may have hundreds of megabytes.
            .with_config(Key::Client(ClientConfigKey::Timeout), "300s")
            .with_retry(retry))
    }

    /// The address of a folder inside this one.
    pub(super) fn within(&self, folder: &str) -> Self {
        Self { prefix: self.path(folder).into(), ..self.clone() }
    }

    pub(super) fn path(&self, key: &str) -> Path {
        Path::from(format!("{}/{key}", self.prefix))
    }
}

fn is_endpoint(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/[]".contains(&byte));
    is_plain && Url::parse(text).is_ok() && (text.starts_with("http://") || text.starts_with("https://"))
}

impl fmt::Display for BucketAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let instance = self.instance_credentials.then_some("instance");
        let settings = [("endpoint", self.endpoint()), ("region", self.region()), ("credentials", instance)];
        let settings = settings.into_iter().filter_map(|(name, value)| Some(format!("{name}={}", value?)));
        let query = settings.collect::<Vec<_>>().join("&");
        write!(formatter, "{}{}{query}", self.place(), if query.is_empty() { "" } else { "?" })
    }
}
