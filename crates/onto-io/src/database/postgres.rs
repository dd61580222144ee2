//! PostgreSQL. The server spells every value as text, so that types without a Rust decoder come through too.

use onto_catalog::{PostgresConnector, describe_postgres_error as describe};
use onto_model::{PropertyType, Result};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{Kind, Type};
use postgres::{Client, Column};
use url::Url;

use super::{CONNECT_TIMEOUT, Engine, cannot_connect, query_failed};
use crate::cells::{Cell, Mark};
use crate::table::{Batcher, Header, Sink};

const SESSION: &str = "SET TIME ZONE 'UTC'; SET DateStyle = ISO; SET extra_float_digits = 3; SET bytea_output = hex; \
                       START TRANSACTION READ ONLY";

pub(super) struct Postgres(PostgresConnector);

impl Postgres {
    pub fn new(url: Url, password: Option<&str>) -> Result<Self> {
        let mut connector = PostgresConnector::new(url).map_err(cannot_connect)?;
        let config = &mut connector.config;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if let Some(password) = password {
            config.password(password);
        }
        Ok(Self(connector))
    }

    fn connect(&self) -> Result<Client> {
        let mut client = self.0.connect().map_err(|cause| cannot_connect(describe(&cause)))?;
        client.batch_execute(SESSION).map_err(failed)?;
        Ok(client)
    }
}

impl Engine for Postgres {
    fn catalog_query(&self) -> &'static str {
        "WITH t AS (SELECT oid, relname FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition
                    AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()))
         SELECT relname::text, 'table', '', '', '', 0 FROM t
         UNION ALL
         SELECT t.relname::text, CASE c.contype WHEN 'p' THEN 'key' ELSE 'reference' END, a.attname::text,
                target.relname::text, b.attname::text, k.position
         FROM t JOIN pg_constraint c ON c.conrelid = t.oid AND c.contype IN ('p', 'f')
         CROSS JOIN unnest(c.conkey) WITH ORDINALITY k(number, position)
         JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.number
         LEFT JOIN t target ON target.oid = c.confrelid
         LEFT JOIN pg_attribute b ON b.attrelid = c.confrelid AND b.attnum = c.confkey[k.position]
         ORDER BY 6"
    }

    fn describe(&self, query: &str) -> Result<Vec<Header>> {
        let statement = self.connect()?.prepare(query).map_err(failed)?;
        let header =
            |column: &Column| Header { name: column.name().into(), kind: kind(column.type_(), column.type_modifier()) };
        Ok(statement.columns().iter().map(header).collect())
    }

    fn scan(&self, query: &str, sink: Sink<'_>) -> Result<()> {
        let mut client = self.connect()?;
        let statement = client.prepare(query).map_err(failed)?;
        let names: Vec<String> = (0..statement.columns().len()).map(|position| format!("c{position}")).collect();
        let spelled = statement.columns().iter().zip(&names).map(|(column, name)| spell(column.type_(), name));
        let (texts, marks): (Vec<String>, Vec<Mark>) = spelled.unzip();
        let as_text = format!("SELECT {} FROM (\n{query}\n) AS source({})", texts.join(", "), names.join(", "));
        let mut rows = client.query_raw(&as_text, std::iter::empty::<i32>()).map_err(failed)?;
        let (mut batcher, mut count) = (Batcher::new(marks.len(), sink), 0);
        while let Some(row) = rows.next().map_err(failed)? {
            let cells = marks.iter().enumerate().map(|(column, &mark)| {
                Ok(row.try_get::<_, Option<&str>>(column)?.map_or(Cell::NULL, |text| Cell { text, mark }))
            });
            count += 1;
            batcher.push(count, cells.collect::<Result<Vec<_>, _>>().map_err(failed)?)?;
        }
        batcher.flush()
    }
}

fn kind(of: &Type, modifier: i32) -> Option<PropertyType> {
    Some(match *of {
        Type::BOOL => PropertyType::Bool,
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID => PropertyType::Int,
        Type::FLOAT4 | Type::FLOAT8 => PropertyType::Float,
        // The modifier is 4 more than the precision and the scale, side by side in 16 bits each.
        Type::NUMERIC => format!("decimal({},{})", (modifier - 4) >> 16, (modifier - 4) & 0xffff).parse().ok()?,
        Type::MONEY => PropertyType::Decimal { precision: 21, scale: 4 },
        Type::DATE => PropertyType::Date,
        Type::TIMESTAMP | Type::TIMESTAMPTZ => PropertyType::Timestamp,
        Type::BYTEA => PropertyType::Bytes,
        Type::JSON | Type::JSONB => PropertyType::Json,
        _ => match of.kind() {
            Kind::Array(item) => {
                kind(item, modifier).map_or(PropertyType::Json, |item| PropertyType::List(item.into()))
            }
            Kind::Composite(_) => PropertyType::Json,
            Kind::Domain(base) => kind(base, modifier)?,
            _ => PropertyType::String,
        },
    })
}

/// The SQL for a column as text, and what that text is.
fn spell(of: &Type, name: &str) -> (String, Mark) {
    let mark = match kind(of, -1) {
        _ if *of == Type::MONEY => return (format!("{name}::numeric::text"), Mark::Number),
        Some(PropertyType::List(_) | PropertyType::Json) => return (format!("to_json({name})::text"), Mark::Json),
        Some(PropertyType::Bytes) => return (format!("'0x' || encode({name}, 'hex')"), Mark::Bytes),
        Some(PropertyType::String) => Mark::Text,
        Some(PropertyType::Bool) => Mark::Bool,
        Some(PropertyType::Date | PropertyType::Timestamp) => Mark::Time,
        _ => Mark::Number,
    };
    (format!("{name}::text"), mark)
}

fn failed(error: postgres::Error) -> onto_model::Error {
    query_failed(describe(&error))
}
