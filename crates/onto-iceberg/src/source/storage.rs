//! Read-only access to a table's files, on a local disk or in S3.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use iceberg::io::{FileMetadata, FileRead, FileWrite, InputFile, OutputFile, Storage, StorageConfig, StorageFactory};
use iceberg::{ErrorKind, Result};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use onto_model::Error;
use onto_storage::BucketAddress;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// The files of one table. It serialises as nothing, since the catalog's settings may hold credentials.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Files {
    #[serde(skip)]
    settings: Arc<HashMap<String, String>>,
    #[serde(skip)]
    buckets: Arc<Mutex<HashMap<String, Arc<dyn ObjectStore>>>>,
}

struct File {
    store: Arc<dyn ObjectStore>,
    path: Path,
}

impl Files {
    fn open(&self, address: &str) -> Result<File> {
        let (scheme, rest) = address.split_once(':').filter(|_| !address.starts_with('/')).unwrap_or(("file", address));
        match (scheme, rest.trim_start_matches('/').split_once('/')) {
            ("file", _) => {
                let path = Path::parse(rest.trim_start_matches('/')).map_err(failed)?;
                Ok(File { store: Arc::new(LocalFileSystem::new()), path })
            }
            ("s3" | "s3a" | "s3n", Some((bucket, key))) => {
                Ok(File { store: self.bucket(bucket)?, path: Path::parse(key).map_err(failed)? })
            }
            _ => Err(own(Error::invalid(format!("{address} is neither a local file nor in S3")))),
        }
    }

    fn bucket(&self, name: &str) -> Result<Arc<dyn ObjectStore>> {
        let mut buckets = self.buckets.lock();
        if let Some(bucket) = buckets.get(name) {
            return Ok(bucket.clone());
        }
        let client = BucketAddress::parse(&format!("s3://{name}")).and_then(|bucket| bucket.builder_over(self.s3()));
        let hint =
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL for an S3 that is not Amazon's";
        let client = client.map_err(|error| own(error.with_hint(hint)))?;
        let bucket: Arc<dyn ObjectStore> = Arc::new(client.build().map_err(failed)?);
        buckets.insert(name.into(), bucket.clone());
        Ok(bucket)
    }

    /// Keys that the catalog lends go with its endpoint. The user's own go with the user's, if there is one.
    fn s3(&self) -> AmazonS3Builder {
        let (variables, setting) = (AmazonS3Builder::from_env(), |name: &str| self.settings.get(name).cloned());
        let is_lent = setting("s3.access-key-id").is_some();
        let lent = |name: &str| setting(name).filter(|_| is_lent);
        let variable = |key| variables.get_config_value(&key);
        let choose = |own: Option<String>, name: &str| lent(name).or(own).or(setting(name));
        let values = [
            (Key::AccessKeyId, lent("s3.access-key-id")),
            (Key::SecretAccessKey, lent("s3.secret-access-key")),
            (Key::Token, lent("s3.session-token")),
            (Key::S3Endpoint, choose(variable(Key::S3Endpoint).or(variable(Key::Endpoint)), "s3.endpoint")),
            (Key::Region, choose(variable(Key::Region), "s3.region").or(setting("client.region"))),
        ];
        let start = if is_lent { AmazonS3Builder::new() } else { variables };
        let given = values.into_iter().filter_map(|(key, value)| Some((key, value?)));
        given.fold(start, |client, (key, value)| client.with_config(key, value))
    }
}

#[typetag::serde(name = "onto")]
impl StorageFactory for Files {
    fn build(&self, config: &StorageConfig) -> Result<Arc<dyn Storage>> {
        Ok(Arc::new(Self { settings: config.props().clone().into(), ..Self::default() }))
    }
}

#[async_trait]
#[typetag::serde(name = "onto")]
impl Storage for Files {
    async fn exists(&self, address: &str) -> Result<bool> {
        let File { store, path } = self.open(address)?;
        match store.head(&path).await {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            found => found.map(|_| true).map_err(failed),
        }
    }

    async fn metadata(&self, address: &str) -> Result<FileMetadata> {
        let File { store, path } = self.open(address)?;
        Ok(FileMetadata { size: store.head(&path).await.map_err(failed)?.size })
    }

    async fn read(&self, address: &str) -> Result<Bytes> {
        let File { store, path } = self.open(address)?;
        store.get(&path).await.map_err(failed)?.bytes().await.map_err(failed)
    }

    async fn reader(&self, address: &str) -> Result<Box<dyn FileRead>> {
        Ok(Box::new(self.open(address)?))
    }

    async fn write(&self, _: &str, _: Bytes) -> Result<()> {
        read_only()
    }

    async fn writer(&self, _: &str) -> Result<Box<dyn FileWrite>> {
        read_only()
    }

    async fn delete(&self, _: &str) -> Result<()> {
        read_only()
    }

    async fn delete_prefix(&self, _: &str) -> Result<()> {
        read_only()
    }

    async fn delete_stream(&self, _: BoxStream<'static, String>) -> Result<()> {
        read_only()
    }

    fn new_input(&self, address: &str) -> Result<InputFile> {
        Ok(InputFile::new(Arc::new(self.clone()), address.into()))
    }

    fn new_output(&self, _: &str) -> Result<OutputFile> {
        read_only()
    }
}

#[async_trait]
impl FileRead for File {
    async fn read(&self, range: Range<u64>) -> Result<Bytes> {
        self.store.get_range(&self.path, range).await.map_err(failed)
    }
}

impl std::fmt::Debug for Files {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Files")
    }
}

fn read_only<T>() -> Result<T> {
    Err(iceberg::Error::new(ErrorKind::FeatureUnsupported, "a source is only read"))
}

fn failed(cause: impl std::fmt::Display) -> iceberg::Error {
    own(Error::io(format!("cannot read one of its files: {cause}")))
}

/// Carries an error through the library whole.
fn own(error: Error) -> iceberg::Error {
    iceberg::Error::new(ErrorKind::Unexpected, error.message.clone()).with_source(error)
}
