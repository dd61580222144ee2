//! Databases as sources. Connections are read-only, and rows stream.

mod catalog;
mod mysql;
mod postgres;
mod sqlite;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use onto_model::{Error, Result};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use crate::limits;
use crate::table::{Header, Sink, Table};
pub(crate) use catalog::Declared;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Where a database is. It holds the names of environment variables, and never a password.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Database {
    /// A SQLite file.
    Sqlite(PathBuf),
    /// A server. Its password is in `password_env`, by default `PGPASSWORD` or `MYSQL_PWD`.
    Server {
        /// Its address, user and settings.
        url: String,
        /// The name of a variable.
        password_env: Option<String>,
    },
    /// A database whose whole URL is in this environment variable.
    UrlEnv(String),
}

/// Which rows of a database.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// A table or view; on a server, `schema.table` too.
    Table(String),
    /// A query in the database's own SQL.
    Query(String),
}

/// What differs between database systems.
trait Engine: Send + Sync {
    /// The character that quotes a name.
    fn quote(&self) -> char {
        '"'
    }

    /// A query whose rows are as [`catalog`] expects.
    fn catalog_query(&self) -> &'static str;

    /// The columns of a query, without running it.
    fn describe(&self, query: &str) -> Result<Vec<Header>>;

    /// Runs a query on a new read-only connection.
    fn scan(&self, query: &str, sink: Sink<'_>) -> Result<()>;
}

impl Database {
    /// Reads `postgres://…`, `mysql://…`, `mariadb://…` or `sqlite:PATH`, where `PATH` is relative to `folder`.
    pub fn from_url(url: &str, password_env: Option<String>, folder: &Path) -> Result<Self> {
        if let Some(path) = sqlite_path(url) {
            return Ok(Self::Sqlite(folder.join(path)));
        }
        let parsed = parse_url(url)?;
        let is_secret = |name: &str| ["pass", "pwd"].iter().any(|word| name.to_lowercase().contains(word));
        if parsed.password().is_some() || parsed.query_pairs().any(|(name, _)| is_secret(&name)) {
            return Err(Error::invalid("the database URL holds a password").with_hint(
                "take it out, and put it in PGPASSWORD, MYSQL_PWD or the variable that a pipeline's password_env names",
            ));
        }
        Ok(Self::Server { url: url.into(), password_env })
    }

    pub(crate) fn open(&self, rows: &Selection, name: String) -> Result<Table> {
        let (engine, secret) = self.engine()?;
        let query = match rows {
            Selection::Query(query) => query.trim().trim_end_matches(';').into(),
            Selection::Table(table) => {
                let parts = table.splitn(if matches!(self, Self::Sqlite(_)) { 1 } else { 2 }, '.');
                format!(
                    "SELECT * FROM {}",
                    parts.map(|part| quoted(part, engine.quote())).collect::<Vec<_>>().join(".")
                )
            }
        };
        let place = name.clone();
        let explain = move |mut error: Error| {
            if let Some(secret) = secret.as_ref().filter(|secret| !secret.is_empty()) {
                error.message = error.message.replace(secret, "***");
            }
            error.at(&place)
        };
        let headers = engine.describe(&query).map_err(&explain)?;
        limits::check_columns(headers.len()).map_err(&explain)?;
        Ok(Table::new(name, headers, Arc::new(move |sink| engine.scan(&query, sink).map_err(&explain))))
    }

    /// The engine, and the password to keep out of messages.
    fn engine(&self) -> Result<(Box<dyn Engine>, Option<String>)> {
        let (url, password) = match self {
            Self::Sqlite(path) => return Ok((Box::new(sqlite::Sqlite(path.clone())), None)),
            Self::Server { url, password_env } => (url.clone(), password_env.as_deref().map(variable).transpose()?),
            Self::UrlEnv(name) => (variable(name)?, None),
        };
        if let Some(path) = sqlite_path(&url) {
            return Self::Sqlite(path.into()).engine();
        }
        let url = parse_url(&url)?;
        let is_postgres = url.scheme().starts_with("postgres");
        let usual = || std::env::var(if is_postgres { "PGPASSWORD" } else { "MYSQL_PWD" }).ok();
        let password = if url.password().is_some() { None } else { password.or_else(usual) };
        let engine: Box<dyn Engine> = match is_postgres {
            true => Box::new(postgres::Postgres::new(url.clone(), password.as_deref())?),
            false => Box::new(mysql::Mysql::new(url.clone(), password.as_deref())?),
        };
        Ok((engine, password.or(url.password().map(String::from))))
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "{}", path.display()),
            Self::Server { url, .. } => f.write_str(url),
            Self::UrlEnv(name) => write!(f, "the database at ${name}"),
        }
    }
}

fn sqlite_path(url: &str) -> Option<&str> {
    url.strip_prefix("sqlite://").or_else(|| url.strip_prefix("sqlite:"))
}

/// The message never repeats the URL, which may hold a password.
fn parse_url(url: &str) -> Result<Url> {
    let known = |url: &Url| ["postgres", "postgresql", "mysql", "mariadb"].contains(&url.scheme());
    // A `/`, `?` or `#` in a password ends the host early, and the rest would be shown as part of the address.
    let is_whole = |url: &Url| !url[Position::BeforePath..].contains('@');
    Url::parse(url).ok().filter(|url| known(url) && url.has_host() && is_whole(url)).ok_or_else(|| {
        Error::invalid("the database URL cannot be read")
            .with_hint("write postgres://USER@HOST:PORT/DATABASE, mysql://USER@HOST:PORT/DATABASE or sqlite:PATH")
    })
}

/// Refuses an address that was given for a file, without repeating it, since it may hold a password.
pub(crate) fn refuse_address(path: &Path) -> Result<()> {
    let text = path.to_string_lossy().to_lowercase();
    let has_login = text.split_once('@').is_some_and(|(login, _)| login.contains(':'));
    if (has_login || ["://", "password=", "pwd="].iter().any(|part| text.contains(part))) && !path.exists() {
        return Err(Error::invalid("an address was given where a file is expected").with_hint(
            "download a file first. For a database, give postgres://USER@HOST/DATABASE to --infer or as a pipeline's url",
        ));
    }
    Ok(())
}

pub(crate) fn check_variable_name(name: &str) -> Result<()> {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Ok(());
    }
    Err(Error::invalid("a setting that ends in _env takes the name of an environment variable")
        .with_hint("write the name alone, such as CRM_PASSWORD, and set that variable"))
}

pub(crate) fn variable(name: &str) -> Result<String> {
    std::env::var(name).map_err(|_| {
        // Anything but a name in the usual capitals may be the password itself, put there by mistake.
        let name = if name.contains(char::is_lowercase) { "that the setting ending in _env names" } else { name };
        Error::invalid(format!("the environment variable {name} is not set")).with_hint("set it, and run again")
    })
}

fn quoted(name: &str, quote: char) -> String {
    format!("{quote}{}{quote}", name.replace(quote, &format!("{quote}{quote}")))
}

fn cannot_connect(cause: impl fmt::Display) -> Error {
    Error::io(format!("cannot connect: {cause}"))
        .with_hint("check the URL and its sslmode, that the server is running, and the password in the environment")
}

fn query_failed(cause: impl fmt::Display) -> Error {
    Error::invalid(format!("the database answered: {cause}"))
}
