//! Making the tables, and bringing them to the present format.

use onto_model::{Error, Result};

use super::address::Settings;
use super::link::Link;
use super::transaction::LOCK_SPACE;
use crate::cell::cells;
use crate::format::{FORMAT_VERSION, known_format};

/// Step `n` takes a catalog from version `n` to `n + 1`, as SQLite's does. A released step never changes.
const MIGRATIONS: [&str; FORMAT_VERSION] = [include_str!("0001.sql"), include_str!("0002.sql")];

/// "ONTO": the lock of those who make a store, which has no key of its own yet.
const CREATION_LOCK: i32 = 0x4f4e_544f;
/// The first version with `idle_session_timeout`, on which leases rest.
const OLDEST_SERVER: u64 = 140_000;

/// What a store is given when it is made, and keeps for good.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoreIdentity {
    /// Tells its files from those of any other store in the same place.
    pub id: String,
    /// The URL of its bucket.
    pub files: String,
}

/// The store's identity, with its tables brought up to date; `None` if there is no store.
pub(super) fn open(link: &mut Link, settings: &Settings) -> Result<Option<StoreIdentity>> {
    let Some((format, identity)) = read(link, settings)? else { return Ok(None) };
    if format < FORMAT_VERSION {
        in_transaction(link, |link| {
            link.script(format!("SELECT pg_advisory_xact_lock({LOCK_SPACE}, 0)"))?;
            // Another process may have done the work while this one waited for the lock.
            let done = read(link, settings)?.map_or(0, |(format, _)| format);
            MIGRATIONS.iter().skip(done).try_for_each(|step| link.script((*step).into()))?;
            link.script(format!("UPDATE ontoworld_store SET format = {FORMAT_VERSION}"))
        })?;
    }
    Ok(Some(identity))
}

/// Makes the store unless another process just has, and returns the identity of the one that is there.
pub(super) fn create(link: &mut Link, settings: &Settings, new: &StoreIdentity) -> Result<StoreIdentity> {
    in_transaction(link, |link| {
        link.script(format!("SELECT pg_advisory_xact_lock({CREATION_LOCK}, 0)"))?;
        if let Some((_, identity)) = read(link, settings)? {
            return Ok(identity);
        }
        // Even with IF NOT EXISTS, making a schema takes a right that the owner of an existing one may lack.
        if link.query("SELECT 1 FROM pg_namespace WHERE nspname = ?1", cells![settings.schema])?.rows.is_empty() {
            link.script(format!("CREATE SCHEMA \"{}\"", settings.schema))?;
        }
        MIGRATIONS.iter().try_for_each(|step| link.script((*step).into()))?;
        link.query(
            "INSERT INTO ontoworld_store VALUES (?1, ?2, ?3)",
            cells![FORMAT_VERSION as u64, new.id, new.files],
        )?;
        Ok(new.clone())
    })
}

fn in_transaction<T>(link: &mut Link, work: impl FnOnce(&mut Link) -> Result<T>) -> Result<T> {
    let result = link.script("BEGIN".into()).and_then(|()| work(link));
    result.and_then(|value| link.script("COMMIT".into()).map(|()| value)).inspect_err(|_| link.close())
}

fn read(link: &mut Link, Settings { shown, schema, .. }: &Settings) -> Result<Option<(usize, StoreIdentity)>> {
    const SURVEY: &str = "SELECT count(*), count(*) FILTER (WHERE relname = 'ontoworld_store'),
        current_setting('server_version_num')::bigint, current_setting('server_encoding')
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = ?1";
    let survey = link.query(SURVEY, cells![schema])?;
    let survey = survey.row()?;
    if survey.get::<u64>(2)? < OLDEST_SERVER || !["UTF8", "SQL_ASCII"].contains(&survey.get::<String>(3)?.as_str()) {
        return Err(Error::invalid(format!("{shown} cannot hold a store"))
            .with_hint("use PostgreSQL 14 or later, and a database with the encoding UTF8"));
    }
    match (survey.get::<u64>(0)?, survey.get::<u64>(1)?) {
        (0, _) => return Ok(None),
        (_, 0) => {
            return Err(Error::invalid(format!("the schema '{schema}' of {shown} is not an OntoWorld catalog"))
                .with_hint("name a new or empty one with ?schema=NAME"));
        }
        _ => {}
    }
    let found = link.query("SELECT format, id, files FROM ontoworld_store", &[])?;
    let row = found.row()?;
    let format = known_format(shown, row.get::<u64>(0)?)?;
    Ok(Some((format, StoreIdentity { id: row.get(1)?, files: row.get(2)? })))
}
