//! Reading `pipelines.toml`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use onto_model::{Error, PropertyType, Result, WriteMode};
use serde::Deserialize;

use super::{Mapping, Origin, Pipeline};
use crate::database::{check_variable_name, refuse_address};
use crate::iceberg::IcebergSettings;
use crate::{Database, ReadOptions, Selection, Source};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    pipeline: IndexMap<String, Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(rename = "type", alias = "entity")]
    entity: String,
    #[serde(default)]
    description: String,
    file: Option<PathBuf>,
    url: Option<String>,
    url_env: Option<String>,
    password_env: Option<String>,
    table: Option<String>,
    query: Option<String>,
    iceberg: Option<IcebergSettings>,
    #[serde(default)]
    mode: Mode,
    schedule: Option<String>,
    timezone: Option<String>,
    max_change_ratio: Option<f64>,
    #[serde(default)]
    options: ReadOptions,
    #[serde(default)]
    properties: IndexMap<String, Mapping>,
    #[serde(default)]
    column_types: IndexMap<String, PropertyType>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    Upsert,
    Replace,
}

impl Pipeline {
    /// The pipelines of a file, in its order. Paths in it are relative to its folder.
    pub fn load(path: &Path) -> Result<Vec<Self>> {
        let name = path.display();
        let text = std::fs::read_to_string(path).map_err(|cause| Error::from(cause).at(&name))?;
        let document: Document = toml::from_str(&text).map_err(|cause| {
            // The parser's own report quotes the line, and its message the value. Either may hold a password.
            let message = match (cause.message().split_once(" \""), cause.message().rsplit_once('"')) {
                (Some((start, _)), Some((_, end))) if start.starts_with("invalid ") => format!("{start}{end}"),
                _ => cause.message().into(),
            };
            let before = cause.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let error = Error::invalid(format!("{name}, line {}: {message}", before.matches('\n').count() + 1));
            match cause.message().starts_with("unknown field `password`") {
                true => error.with_hint("put the password in an environment variable, and name that with password_env"),
                false => error,
            }
        })?;
        let folder = std::path::absolute(path)?.parent().map(Path::to_path_buf).unwrap_or_default();
        let pipelines = document.pipeline.into_iter().map(|(pipeline, entry)| {
            entry
                .into_pipeline(&pipeline, &folder)
                .map_err(|error| error.at(format_args!("{name}, pipeline {pipeline}")))
        });
        pipelines.collect()
    }
}

impl Entry {
    fn into_pipeline(self, name: &str, folder: &Path) -> Result<Pipeline> {
        let options =
            ReadOptions { rejects: self.options.rejects.as_ref().map(|path| folder.join(path)), ..self.options };
        self.url_env.iter().chain(&self.password_env).try_for_each(|name| check_variable_name(name))?;
        self.file.iter().try_for_each(|file| if folder.join(file).exists() { Ok(()) } else { refuse_address(file) })?;
        let database = match (self.url, self.url_env, self.password_env) {
            (None, None, None) => None,
            (Some(url), None, password_env) => Some(Database::from_url(&url, password_env, folder)?),
            (None, Some(variable), None) => Some(Database::UrlEnv(variable)),
            _ => return Err(Error::invalid("give either url, with an optional password_env, or url_env")),
        };
        let source = match (self.file, database, self.table, self.query, self.iceberg) {
            (Some(path), None, None, None, None) => Origin::Source(Source::File { path: folder.join(path), options }),
            (None, None, None, None, Some(table)) => Origin::Iceberg(table.into_source(folder)?, options),
            (None, Some(database), Some(table), None, None) => {
                Origin::Source(Source::Database { database, rows: Selection::Table(table), options })
            }
            (None, Some(database), None, Some(query), None) => {
                Origin::Source(Source::Database { database, rows: Selection::Query(query), options })
            }
            _ => {
                return Err(Error::invalid("it needs exactly one source")
                    .with_hint("give file; or url (or url_env) with either table or query; or iceberg"));
            }
        };
        Ok(Pipeline {
            name: name.into(),
            description: self.description,
            entity: self.entity,
            source,
            mode: if matches!(self.mode, Mode::Replace) { WriteMode::Replace } else { WriteMode::Upsert },
            mappings: self.properties,
            column_types: self.column_types,
            schedule: self.schedule,
            timezone: self.timezone,
            max_change_ratio: self.max_change_ratio,
        })
    }
}
