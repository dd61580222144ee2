//! Files in S3, or in anything that speaks its protocol.

mod address;
mod files;
mod requests;

use std::ops::Range;
use std::sync::{Arc, mpsc};
use std::time::SystemTime;

pub use address::BucketAddress;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};
use onto_model::{Error, PerProcess, Result};
use requests::CountingConnector;
pub(crate) use requests::Requests;
use tokio::runtime::{Builder, Runtime};

use crate::Cache;

static RUNTIME: PerProcess<Runtime> = PerProcess::new();

/// The keys under one prefix of a bucket. Its calls block, on any thread, and retry what may pass.
#[derive(Clone)]
pub struct Bucket {
    address: BucketAddress,
    client: Arc<PerProcess<AmazonS3>>,
    requests: Arc<Requests>,
}

/// A key as listed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BucketEntry {
    /// What follows the prefix.
    pub key: String,
    /// Its length.
    pub bytes: u64,
    /// When it was last written.
    pub modified: SystemTime,
}

impl Bucket {
    /// Connects on first use. Its requests are counted in the statistics of `cache`.
    pub fn new(address: BucketAddress, cache: &Cache) -> Self {
        Self { address, client: Arc::default(), requests: cache.requests.clone() }
    }

    /// The keys in a folder under this prefix.
    #[must_use]
    pub fn within(&self, folder: &str) -> Self {
        Self { address: self.address.within(folder), ..self.clone() }
    }

    /// Where it is.
    pub fn address(&self) -> &BucketAddress {
        &self.address
    }

    /// The `s3://` address of a key.
    pub fn url(&self, key: &str) -> String {
        self.address.within(key).place()
    }

    /// Writes or replaces a key, whole or not at all.
    pub fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        let path = self.address.path(key);
        self.call("write", key, |s3| async move { s3.put(&path, bytes.into()).await.map(drop) })
    }

    /// The content of a key, or as much of a range as it has. `None` if there is no such key.
    pub fn get(&self, key: &str, range: Option<Range<u64>>) -> Result<Option<Bytes>> {
        let (path, options) = (self.address.path(key), GetOptions { range: range.map(Into::into), ..<_>::default() });
        self.call("read", key, |s3| async move {
            match s3.get_opts(&path, options).await {
                Ok(found) => found.bytes().await.map(Some),
                Err(cause) if is_missing_key(&cause) => Ok(None),
                Err(cause) if cause.to_string().contains("416 Range Not Satisfiable") => Ok(Some(Bytes::new())),
                Err(cause) => Err(cause),
            }
        })
    }

    /// Every key under the prefix, however deep.
    pub fn list(&self) -> Result<Vec<BucketEntry>> {
        let prefix = self.address.path("");
        let found: Vec<_> = self.call("list", "", |s3| s3.list(Some(&prefix)).try_collect())?;
        let entries = found.into_iter().filter_map(|entry| {
            let key = entry.location.as_ref().strip_prefix(prefix.as_ref())?.trim_start_matches('/').into();
            Some(BucketEntry { key, bytes: entry.size, modified: entry.last_modified.into() })
        });
        Ok(entries.collect())
    }

    /// Deletes keys, a thousand to a request. Deleting one that is gone succeeds.
    pub fn delete(&self, keys: &[String]) -> Result<()> {
        let paths: Vec<_> = keys.iter().map(|key| Ok(self.address.path(key))).collect();
        self.call("delete from", "", |s3| {
            let deleted = s3.delete_stream(stream::iter(paths).boxed());
            let deleted = deleted.filter(|outcome| std::future::ready(!outcome.as_ref().is_err_and(is_missing_key)));
            deleted.try_for_each(|_| std::future::ready(Ok(())))
        })
    }

    /// Deletes every key under the prefix.
    pub fn clear(&self) -> Result<()> {
        self.delete(&self.list()?.into_iter().map(|entry| entry.key).collect::<Vec<_>>())
    }

    /// Runs a request on the process's own runtime, since the caller may be on a thread of another.
    fn call<T, F>(&self, action: &str, key: &str, request: impl FnOnce(Arc<AmazonS3>) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let failed = |cause| explain(&cause).at(format!("cannot {action} {}", self.url(key)));
        let runtime =
            RUNTIME.get_or_make(|| Ok(Builder::new_multi_thread().thread_name("onto-s3").enable_all().build()?))?;
        let client = self.client.get_or_make(|| {
            let builder = self.address.builder()?.with_http_connector(CountingConnector(self.requests.clone()));
            builder.build().map_err(|cause| Error::invalid(format!("the settings for S3 are wrong: {cause}")))
        })?;
        let (request, (sender, reply)) = (request(client), mpsc::channel());
        runtime.spawn(async move { drop(sender.send(request.await)) });
        reply.recv().map_err(|_| Error::internal("a request to S3 stopped before its end"))?.map_err(failed)
    }
}

fn is_missing_key(cause: &object_store::Error) -> bool {
    matches!(cause, object_store::Error::NotFound { .. }) && !cause.to_string().contains("NoSuchBucket")
}

fn explain(cause: &object_store::Error) -> Error {
    let text = cause.to_string();
    // The rest of a refusal can quote the request's signature and session token.
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>")).map(|(code, _)| code);
    match code {
        Some("NoSuchBucket") => Error::not_found("there is no such bucket").with_hint("create the bucket first"),
        Some(
            code @ ("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "AccessDenied" | "ExpiredToken" | "InvalidToken"),
        ) => Error::io(format!("S3 refused the keys ({code})")).with_hint(
            "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may get, put, list and delete there",
        ),
        Some(code @ ("SlowDown" | "InternalError" | "ServiceUnavailable" | "RequestTimeout")) => {
            Error::unavailable(format!("S3 keeps answering {code}")).with_hint("try again later")
        }
        Some(code) => Error::io(format!("S3 answered {code}")).with_hint("check the endpoint and the region"),
        None => Error::io(text).with_hint("check the endpoint and the region, and that S3 can be reached"),
    }
}
