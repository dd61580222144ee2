//! The tables in a file, a folder or a database.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use onto_model::{Error, Result};

use super::Inferred;
use crate::database::Declared;
use crate::{Database, Format, ReadOptions, Source, format, read};

pub(super) struct Found {
    pub name: String,
    pub source: Source,
    pub declared: Declared,
}

pub(super) fn find(place: &str, options: &ReadOptions, found: &mut Vec<Found>, inferred: &mut Inferred) -> Result<()> {
    let path = Path::new(place);
    if !path.exists() && (place.contains("://") || place.starts_with("sqlite:")) {
        return in_database(Database::from_url(place, None, Path::new(""))?, options, found);
    }
    if !path.is_dir() {
        inferred.pipes.extend(read::copy_of_pipe(path).unwrap_or_default());
        return in_file(path, options, found);
    }
    let entries = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut entries: Vec<PathBuf> = entries.map_err(|cause| Error::from(cause).at(place))?;
    entries.sort();
    let mut skipped = Vec::new();
    for entry in entries {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        // `~$` starts the name of a spreadsheet's lock file.
        if name.starts_with('.') || name.starts_with("~$") {
            continue;
        }
        match entry.is_file() && (Format::of_path(&entry).is_some() || is_sqlite(&entry)) {
            true => in_file(&entry, options, found)?,
            false => skipped.push(name.into_owned()),
        }
    }
    if !skipped.is_empty() {
        inferred.notes.push(format!("skipped, since they are not data files: {}", skipped.join(", ")));
    }
    Ok(())
}

fn in_file(path: &Path, options: &ReadOptions, found: &mut Vec<Found>) -> Result<()> {
    if is_sqlite(path) {
        return in_database(Database::Sqlite(path.into()), options, found);
    }
    let stem = format::without_gz(path).file_stem().filter(|_| !read::is_standard(path));
    let stem = stem.map_or("data".into(), |stem| stem.to_string_lossy());
    let is_workbook = options.format.or(Format::of_path(path)) == Some(Format::Xlsx);
    let sheets = if is_workbook && options.sheet.is_none() { read::sheet_names(path, options)? } else { Vec::new() };
    let mut add = |name: &str, sheet: Option<String>| {
        let source = Source::File { path: path.into(), options: ReadOptions { sheet, ..options.clone() } };
        found.push(Found { name: name.trim().into(), source, declared: Declared::default() });
    };
    match sheets.as_slice() {
        [] | [_] => add(&stem, options.sheet.clone()),
        several => several.iter().for_each(|sheet| add(sheet, Some(sheet.clone()))),
    }
    Ok(())
}

fn in_database(database: Database, options: &ReadOptions, found: &mut Vec<Found>) -> Result<()> {
    found.extend(database.tables()?.into_iter().map(|(name, rows, declared)| {
        let source = Source::Database { database: database.clone(), rows, options: options.clone() };
        Found { name, source, declared }
    }));
    Ok(())
}

fn is_sqlite(path: &Path) -> bool {
    let mut start = [0; 16];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && &start == b"SQLite format 3\0"
}
