//! A type as a table that needs nothing outside its folder.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use onto_model::{Commit, EntityType, Error, Hasher, Result};
use onto_storage::LocalFiles;
use serde_json::json;
use uuid::Uuid;

use super::data::write_files;
use super::metadata::Description;
use super::schema::{file_schema, table_schema};
use super::{address, snapshot_id};

const FOLDERS: [&str; 2] = ["data", "metadata"];

/// Writes a type's rows, which have all its properties in order, into a new or empty folder, and counts them.
///
/// The table appears whole or not at all.
pub fn export(
    folder: &Path,
    entity: &EntityType,
    commit: &Commit,
    rows: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<u64> {
    let failed = |cause: io::Error| match cause.kind() {
        io::ErrorKind::DirectoryNotEmpty => {
            Error::already_exists(format!("{} exists, and is not an empty folder", folder.display()))
                .with_hint("name a new folder for the Iceberg table")
        }
        _ => Error::from(cause).at(format_args!("cannot write {}", folder.display())),
    };
    if folder == Path::new("-") || folder.to_string_lossy().contains("://") {
        return Err(Error::invalid("an Iceberg table is exported to a local folder").with_hint("name a new folder"));
    }
    let (schema, target) = (table_schema(entity)?.into(), vacant(folder).map_err(failed)?);
    let location = target.to_str().ok_or_else(|| Error::invalid("the path of an Iceberg table must be UTF-8"))?;
    let parent = target.parent().unwrap_or(&target);
    let draft = tempfile::Builder::new().prefix(".onto-").tempdir_in(parent).map_err(failed)?;
    FOLDERS.iter().try_for_each(|name| fs::create_dir(draft.path().join(name))).map_err(failed)?;
    let save = |name: &str, content: &[u8]| {
        let mut file = File::create_new(draft.path().join(name)).map_err(failed)?;
        file.write_all(content).and_then(|()| file.sync_data()).map_err(failed)?;
        Ok(address(&format!("{location}/{name}")))
    };

    let uuid = Uuid::new_v4();
    let table = Description {
        uuid,
        location: address(location),
        snapshot_id: snapshot_id(Hasher::default().bytes(uuid)),
        time: commit.time,
        schema,
        data: write_files(&file_schema(entity), rows, |file| save(&format!("data/{}.parquet", Uuid::now_v7()), &file))?,
        deletes: Vec::new(),
    };
    let manifest_list = table.write_manifests(|file| save(&format!("metadata/{}.avro", Uuid::now_v7()), &file))?;
    let metadata = table.metadata(&manifest_list, json!({"onto.type": entity.name, "onto.commit": commit.id}));
    save("metadata/v1.metadata.json", metadata.to_string().as_bytes())?;
    save("metadata/version-hint.text", b"1")?;

    let mut folders = FOLDERS.iter().chain([&"."]);
    folders.try_for_each(|name| LocalFiles::sync_folder(&draft.path().join(name))).map_err(failed)?;
    // A rename replaces an empty folder and no other, so files that appeared meanwhile are safe too.
    fs::rename(draft.path(), &target).and_then(|()| LocalFiles::sync_folder(parent)).map_err(failed)?;
    Ok(table.data.iter().map(|file| file.rows).sum())
}

/// The real path of a folder that is empty or can be made.
fn vacant(folder: &Path) -> io::Result<PathBuf> {
    if folder.symlink_metadata().is_ok() {
        let is_empty = folder.is_dir() && fs::read_dir(folder)?.next().is_none();
        return if is_empty { folder.canonicalize() } else { Err(io::ErrorKind::DirectoryNotEmpty.into()) };
    }
    let whole = std::path::absolute(folder)?;
    let (parent, name) = whole.parent().zip(whole.file_name()).ok_or(io::ErrorKind::NotFound)?;
    Ok(parent.canonicalize()?.join(name))
}
