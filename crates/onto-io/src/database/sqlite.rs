//! SQLite files.

use std::path::PathBuf;

use onto_model::{Error, PropertyType, Result, Value};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use super::{CONNECT_TIMEOUT, Engine, query_failed};
use crate::cells::{Cells, Mark};
use crate::table::{Batcher, Header, Sink};

pub(super) struct Sqlite(pub PathBuf);

impl Sqlite {
    fn connect(&self) -> Result<Connection> {
        if !self.0.is_file() {
            return Err(Error::not_found("there is no such file"));
        }
        let connection =
            Connection::open_with_flags(&self.0, OpenFlags::SQLITE_OPEN_READ_ONLY).map_err(query_failed)?;
        connection.busy_timeout(CONNECT_TIMEOUT).map_err(query_failed)?;
        Ok(connection)
    }
}

impl Engine for Sqlite {
    fn catalog_query(&self) -> &'static str {
        r#"WITH t AS (SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*')
           SELECT name, 'table', '', '', '', 0 FROM t
           UNION ALL SELECT t.name, 'key', c.name, '', '', c.pk FROM t, pragma_table_info(t.name) c WHERE c.pk > 0
           UNION ALL SELECT t.name, 'reference', f."from", f."table", f."to", 0 FROM t, pragma_foreign_key_list(t.name) f
           ORDER BY 6"#
    }

    fn describe(&self, query: &str) -> Result<Vec<Header>> {
        let connection = self.connect()?;
        let statement = connection.prepare(query).map_err(query_failed)?;
        if !statement.readonly() || statement.column_count() == 0 {
            return Err(Error::invalid("only a query that reads rows can be a source"));
        }
        let header = |column: rusqlite::Column<'_>| Header {
            name: column.name().into(),
            kind: column.decl_type().and_then(declared_kind),
        };
        Ok(statement.columns().map(header).collect())
    }

    fn scan(&self, query: &str, sink: Sink<'_>) -> Result<()> {
        let connection = self.connect()?;
        let mut statement = connection.prepare(query).map_err(query_failed)?;
        let width = statement.column_count();
        let is_decimal = |column: rusqlite::Column<'_>| {
            matches!(column.decl_type().and_then(declared_kind), Some(PropertyType::Decimal { .. }))
        };
        let decimals: Vec<bool> = statement.columns().map(is_decimal).collect();
        let (mut batcher, mut cells, mut count) = (Batcher::new(width, sink), Cells::default(), 0);
        let mut rows = statement.query([]).map_err(query_failed)?;
        while let Some(row) = rows.next().map_err(query_failed)? {
            cells.clear();
            for (column, is_decimal) in decimals.iter().enumerate() {
                match row.get_ref(column).map_err(query_failed)? {
                    ValueRef::Null => cells.push("", Mark::Null),
                    ValueRef::Integer(int) => cells.push(&int.to_string(), Mark::Number),
                    ValueRef::Real(float) if *is_decimal => cells.push(&as_decimal(float), Mark::Number),
                    ValueRef::Real(float) => cells.push(&Value::Float(float).to_string(), Mark::Number),
                    ValueRef::Text(text) => cells.push_utf8(text, Mark::Text),
                    ValueRef::Blob(bytes) => cells.push_bytes(bytes),
                }
            }
            count += 1;
            batcher.push(count, cells.iter())?;
        }
        batcher.flush()
    }
}

/// SQLite keeps a decimal as a float, of which 15 digits count: 0.1 + 0.2 is stored as 0.30000000000000004.
fn as_decimal(float: f64) -> String {
    // Past this, rounding would reach the cents.
    const LARGEST: f64 = 1e13;
    let rounded = format!("{float:.14e}").parse().ok().filter(|_| float.abs() < LARGEST);
    Value::Float(rounded.unwrap_or(float)).to_string()
}

/// SQLite takes any words for a type, and looks for parts of them as this does.
fn declared_kind(declared: &str) -> Option<PropertyType> {
    let declared = declared.to_lowercase().replace("numeric", "decimal");
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    Some(match () {
        () if has(&["bool"]) => PropertyType::Bool,
        () if has(&["datetime", "timestamp"]) => PropertyType::Timestamp,
        () if has(&["date"]) => PropertyType::Date,
        () if has(&["json"]) => PropertyType::Json,
        () if has(&["int"]) => PropertyType::Int,
        () if has(&["char", "clob", "text"]) => PropertyType::String,
        () if has(&["real", "floa", "doub"]) => PropertyType::Float,
        () if has(&["blob"]) => PropertyType::Bytes,
        () => declared.parse().ok()?,
    })
}
