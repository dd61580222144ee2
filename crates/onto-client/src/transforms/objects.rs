//! A served world's stored objects, read by ranges and kept in the ordinary cache.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use onto_model::{Error, Monitor, ObjectId, Result};
use onto_proto::transforms::READ_BYTES;
use onto_proto::v1::transform_service_client::TransformServiceClient as Client;
use onto_proto::v1::{ObjectKind, ReadObjectRequest};
use onto_service::Tuning;
use onto_service::lending::{Cache, FileKind, FileStore, InlineObjects, Objects, ServedWorld, StoredFile};

use crate::transport::{Address, Connection, rpc};

/// Connects a worker process to the server that its run is on.
pub fn reach_server(served: &ServedWorld) -> Result<Objects> {
    let address = Address::parse(&served.location)?.ok_or_else(|| Error::internal("a worker has no server"))?;
    Ok(objects_of(&Connection::new(address, &served.token, served.tls_ca.as_deref())?, &served.world))
}

pub(super) fn objects_of(connection: &Connection, world: &str) -> Objects {
    let (reader, tuning) =
        (Arc::new(Reader { connection: connection.clone(), world: world.into() }), Tuning::default());
    Objects::new(reader.clone(), reader, Arc::new(Cache::new(tuning.cache_bytes())), tuning)
}

struct Reader {
    connection: Connection,
    world: String,
}

impl Reader {
    fn fetch(&self, id: ObjectId, kind: ObjectKind, offset: u64, length: u64) -> Result<Vec<u8>> {
        let request =
            ReadObjectRequest { world: self.world.clone(), id: id.to_string(), kind: kind.into(), offset, length };
        Ok(self.connection.call(&Monitor::default(), request, rpc!(Client::read_object))?.content)
    }
}

impl InlineObjects for Reader {
    fn read(&self, id: ObjectId) -> Result<Option<Bytes>> {
        self.fetch(id, ObjectKind::Inline, 0, 0).map(|content| Some(content.into()))
    }
}

impl FileStore for Reader {
    fn read(&self, id: ObjectId, kind: FileKind, range: Range<u64>) -> Result<Bytes> {
        let kind = if kind == FileKind::Parquet { ObjectKind::Parquet } else { ObjectKind::Blob };
        let starts = range.clone().step_by(READ_BYTES as usize);
        let parts = starts.map(|start| self.fetch(id, kind, start, READ_BYTES.min(range.end - start)));
        Ok(parts.collect::<Result<Vec<_>>>()?.concat().into())
    }

    fn put(&self, _: ObjectId, _: FileKind, _: &[u8]) -> Result<()> {
        Err(read_only())
    }

    fn list(&self) -> Result<Vec<StoredFile>> {
        Err(read_only())
    }

    fn delete(&self, _: ObjectId, _: FileKind) -> Result<()> {
        Err(read_only())
    }

    fn locate(&self, id: ObjectId, _: FileKind) -> String {
        format!("object {id} at {}", self.connection.address())
    }
}

fn read_only() -> Error {
    Error::denied("a client can only read a server's files")
}
