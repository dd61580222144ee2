//! Manifests, the manifest list and the table's metadata.
//!
//! The metadata is put together here because `TableMetadataBuilder` would give the fields new ids.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::executor::block_on;
use iceberg::io::FileIO;
use iceberg::metadata_columns::RESERVED_FIELD_ID_DELETE_FILE_PATH;
use iceberg::spec::{
    DataContentType, DataFile, DataFileBuilder, DataFileFormat, Datum, ManifestFile, ManifestListWriter,
    ManifestWriterBuilder, PartitionSpec, Schema,
};
use onto_model::Result;
use serde_json::{Value, json};
use uuid::Uuid;

use super::data::Listed;
use super::unwritable;

/// A position delete applies to the data of its own sequence number, so one number serves all.
const SEQUENCE: i64 = 1;
/// Partition fields are numbered from the next one.
const NO_PARTITION_FIELD: i32 = 999;
const DRAFT: &str = "memory:/draft.avro";

/// A table whose data is written.
pub(super) struct Description {
    pub uuid: Uuid,
    pub location: String,
    pub snapshot_id: i64,
    pub time: DateTime<Utc>,
    pub schema: Arc<Schema>,
    pub data: Vec<Listed>,
    /// Each position delete file, after the address of the data file that it applies to.
    pub deletes: Vec<(String, Listed)>,
}

impl Description {
    /// Writes the manifests and their list, and gives the list's address. `save` stores a file and gives its address.
    pub fn write_manifests(&self, mut save: impl FnMut(Bytes) -> Result<String>) -> Result<String> {
        let data = self.data.iter().map(|file| entry(file, None)).collect::<Result<Vec<_>>>()?;
        let deletes = self.deletes.iter().map(|(from, file)| entry(file, Some(from))).collect::<Result<Vec<_>>>()?;
        let mut manifests = Vec::new();
        for files in [data, deletes].into_iter().filter(|files| !files.is_empty()) {
            let (manifest, content) = block_on(self.manifest(files)).map_err(unwritable)?;
            manifests.push(ManifestFile { manifest_path: save(content)?, ..manifest });
        }
        save(block_on(self.manifest_list(manifests)).map_err(unwritable)?)
    }

    /// The content of `metadata.json`.
    pub fn metadata(&self, manifest_list: &str, properties: Value) -> Value {
        let (id, time) = (self.snapshot_id, self.time.timestamp_millis());
        let deletes = || self.deletes.iter().map(|(_, file)| file);
        json!({
            "format-version": 2,
            "table-uuid": self.uuid.to_string(),
            "location": self.location,
            "last-sequence-number": SEQUENCE,
            "last-updated-ms": time,
            "last-column-id": self.schema.highest_field_id(),
            "current-schema-id": 0,
            "schemas": [*self.schema],
            "default-spec-id": 0,
            "partition-specs": [{"spec-id": 0, "fields": []}],
            "last-partition-id": NO_PARTITION_FIELD,
            "default-sort-order-id": 0,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "properties": properties,
            "current-snapshot-id": id,
            "refs": {"main": {"snapshot-id": id, "type": "branch"}},
            "snapshots": [{
                "snapshot-id": id,
                "sequence-number": SEQUENCE,
                "timestamp-ms": time,
                "manifest-list": manifest_list,
                "schema-id": 0,
                "summary": {
                    "operation": if self.deletes.is_empty() { "append" } else { "overwrite" },
                    "total-records": self.data.iter().map(|file| file.rows).sum::<u64>().to_string(),
                    "total-files-size": self.data.iter().chain(deletes()).map(|file| file.bytes).sum::<u64>().to_string(),
                    "total-data-files": self.data.len().to_string(),
                    "total-delete-files": self.deletes.len().to_string(),
                    "total-position-deletes": deletes().map(|file| file.rows).sum::<u64>().to_string(),
                    "total-equality-deletes": "0",
                },
            }],
            "snapshot-log": [{"snapshot-id": id, "timestamp-ms": time}],
            "metadata-log": [],
        })
    }

    async fn manifest(&self, files: Vec<DataFile>) -> iceberg::Result<(ManifestFile, Bytes)> {
        let memory = FileIO::new_with_memory();
        let (draft, spec) = (memory.new_output(DRAFT)?, PartitionSpec::unpartition_spec());
        let builder = ManifestWriterBuilder::new(draft, Some(self.snapshot_id), self.schema.clone(), spec);
        let is_data = files.iter().all(|file| file.content_type() == DataContentType::Data);
        let mut writer = if is_data { builder.build_v2_data() } else { builder.build_v2_deletes() };
        files.into_iter().try_for_each(|file| writer.add_file(file, SEQUENCE))?;
        Ok((writer.write_manifest_file().await?, memory.new_input(DRAFT)?.read().await?))
    }

    async fn manifest_list(&self, manifests: Vec<ManifestFile>) -> iceberg::Result<Bytes> {
        let memory = FileIO::new_with_memory();
        let mut writer =
            ManifestListWriter::v2(memory.new_output(DRAFT)?.writer().await?, self.snapshot_id, None, SEQUENCE);
        writer.add_manifests(manifests.into_iter())?;
        writer.close().await?;
        memory.new_input(DRAFT)?.read().await
    }
}

fn entry(file: &Listed, deletes_from: Option<&str>) -> Result<DataFile> {
    // By these bounds a reader opens a delete file only for its own data file.
    let bounds = HashMap::from_iter(deletes_from.map(|from| (RESERVED_FIELD_ID_DELETE_FILE_PATH, Datum::string(from))));
    DataFileBuilder::default()
        .content(if deletes_from.is_some() { DataContentType::PositionDeletes } else { DataContentType::Data })
        .file_path(file.address.clone())
        .file_format(DataFileFormat::Parquet)
        .record_count(file.rows)
        .file_size_in_bytes(file.bytes)
        .lower_bounds(bounds.clone())
        .upper_bounds(bounds)
        .referenced_data_file(deletes_from.map(str::to_owned))
        .build()
        .map_err(unwritable)
}
