//! MySQL and MariaDB.

use std::fs::File;
use std::path::PathBuf;

use mysql::consts::{ColumnFlags, ColumnType};
use mysql::prelude::Queryable;
use mysql::{Column, Conn, DriverError, Opts, OptsBuilder, SslOpts, Value};
use onto_catalog::TlsSettings;
use onto_model::{PropertyType, Result};
use postgres::config::SslMode;
use url::Url;

use super::{CONNECT_TIMEOUT, Engine, cannot_connect, query_failed};
use crate::cells::{Cells, Mark};
use crate::table::{Batcher, Header, Sink};

const BINARY_CHARACTER_SET: u16 = 63;
/// The long timeout lets the server wait while a batch is being stored.
const SESSION: [&str; 3] =
    ["SET NAMES utf8mb4", "SET time_zone = '+00:00', net_write_timeout = 3600", "START TRANSACTION READ ONLY"];

pub(super) struct Mysql {
    options: Opts,
    /// Whether a server that has no TLS will do.
    may_be_plain: bool,
}

impl Mysql {
    pub fn new(mut url: Url, password: Option<&str>) -> Result<Self> {
        let tls = TlsSettings::take(&mut url, None).map_err(cannot_connect)?;
        let url = format!("mysql{}", &url.as_str()[url.scheme().len()..]);
        let given = Opts::from_url(&url).map_err(cannot_connect)?;
        // The driver's own settings, such as a client certificate, ask for verified TLS, which no mode weakens.
        let own = given.get_ssl_opts().cloned();
        let may_be_plain = own.is_none() && tls.mode == SslMode::Prefer;
        let by_mode = || SslOpts::default().with_danger_accept_invalid_certs(!tls.verify);
        let ssl = own.or_else(|| (tls.mode != SslMode::Disable).then(by_mode)).map(|ssl| match &tls.roots {
            Some(file) => ssl.with_root_cert_path(Some(PathBuf::from(file))),
            None => ssl,
        });
        if let Some(file) = tls.roots.as_ref().filter(|_| ssl.is_some()) {
            // The driver's message would not say which file.
            File::open(file)
                .map_err(|cause| cannot_connect(format!("cannot read the certificates in {file}: {cause}")))?;
        }
        let mut options = OptsBuilder::from_opts(given).ssl_opts(ssl);
        if password.is_some() {
            options = options.pass(password);
        }
        let options = options.prefer_socket(false).tcp_connect_timeout(Some(CONNECT_TIMEOUT)).init(SESSION.into());
        Ok(Self { options: options.into(), may_be_plain })
    }

    fn connect(&self) -> Result<Conn> {
        let connected = match Conn::new(self.options.clone()) {
            Err(mysql::Error::DriverError(DriverError::TlsNotSupported)) if self.may_be_plain => {
                Conn::new(OptsBuilder::from_opts(self.options.clone()).ssl_opts(None))
            }
            first => first,
        };
        connected.map_err(|cause| cannot_connect(describe(&cause)))
    }
}

impl Engine for Mysql {
    fn quote(&self) -> char {
        '`'
    }

    fn catalog_query(&self) -> &'static str {
        "SELECT CAST(table_name AS CHAR), 'table', '', '', '', 0 FROM information_schema.tables
         WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE'
         UNION ALL
         SELECT CAST(table_name AS CHAR), IF(constraint_name = 'PRIMARY', 'key', 'reference'), CAST(column_name AS CHAR),
                CAST(referenced_table_name AS CHAR), CAST(referenced_column_name AS CHAR), ordinal_position
         FROM information_schema.key_column_usage
         WHERE table_schema = DATABASE() AND (constraint_name = 'PRIMARY' OR referenced_table_schema = DATABASE())
         ORDER BY 6"
    }

    fn describe(&self, query: &str) -> Result<Vec<Header>> {
        let statement = self.connect()?.prep(query).map_err(failed)?;
        Ok(statement
            .columns()
            .iter()
            .map(|column| Header { name: column.name_str().into(), kind: kind(column) })
            .collect())
    }

    /// A prepared statement is exactly one statement, and its floats come with all their digits.
    fn scan(&self, query: &str, sink: Sink<'_>) -> Result<()> {
        let mut connection = self.connect()?;
        let rows = connection.exec_iter(query, ()).map_err(failed)?;
        let columns: Vec<Column> = rows.columns().as_ref().into();
        let kinds: Vec<_> = columns.iter().map(kind).collect();
        let (mut batcher, mut cells) = (Batcher::new(columns.len(), sink), Cells::default());
        for (count, row) in (1..).zip(rows) {
            let row = row.map_err(failed)?;
            cells.clear();
            for (position, (column, kind)) in columns.iter().zip(&kinds).enumerate() {
                push(&mut cells, row.as_ref(position).unwrap_or(&Value::NULL), column, kind.as_ref());
            }
            batcher.push(count, cells.iter())?;
        }
        batcher.flush()
    }
}

fn kind(column: &Column) -> Option<PropertyType> {
    use ColumnType::*;
    let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    Some(match column.column_type() {
        MYSQL_TYPE_TINY | MYSQL_TYPE_BIT if column.column_length() == 1 => PropertyType::Bool,
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG
        | MYSQL_TYPE_YEAR | MYSQL_TYPE_BIT => PropertyType::Int,
        MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => PropertyType::Float,
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            // The length counts the point and the sign.
            let digits =
                column.column_length().saturating_sub(u32::from(column.decimals() > 0) + u32::from(!is_unsigned));
            format!("decimal({},{})", digits.min(38), column.decimals()).parse().ok()?
        }
        MYSQL_TYPE_DATE => PropertyType::Date,
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => PropertyType::Timestamp,
        MYSQL_TYPE_JSON => PropertyType::Json,
        MYSQL_TYPE_TIME | MYSQL_TYPE_NULL => PropertyType::String,
        _ if column.character_set() == BINARY_CHARACTER_SET => PropertyType::Bytes,
        _ => PropertyType::String,
    })
}

fn push(cells: &mut Cells, value: &Value, column: &Column, kind: Option<&PropertyType>) {
    match *value {
        Value::NULL => cells.push("", Mark::Null),
        Value::Int(int) => cells.push(&int.to_string(), Mark::Number),
        Value::UInt(int) => cells.push(&int.to_string(), Mark::Number),
        Value::Float(float) => cells.push(&float.to_string(), Mark::Number),
        Value::Double(float) => cells.push(&float.to_string(), Mark::Number),
        Value::Date(year, month, day, hour, minute, second, micros) => {
            let date = format!("{year:04}-{month:02}-{day:02}");
            let time = format!(" {hour:02}:{minute:02}:{second:02}{}", fraction(micros));
            cells.push(&if kind == Some(&PropertyType::Date) { date } else { date + &time }, Mark::Time);
        }
        Value::Time(is_negative, days, hours, minute, second, micros) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, u64::from(days) * 24 + u64::from(hours));
            cells.push(&format!("{sign}{hours:02}:{minute:02}:{second:02}{}", fraction(micros)), Mark::Text);
        }
        Value::Bytes(ref bits) if column.column_type() == ColumnType::MYSQL_TYPE_BIT => {
            cells.push(&bits.iter().fold(0u64, |int, byte| int << 8 | u64::from(*byte)).to_string(), Mark::Number);
        }
        Value::Bytes(ref bytes) => match kind {
            Some(PropertyType::Bytes) => cells.push_bytes(bytes),
            Some(PropertyType::String) => cells.push_utf8(bytes, Mark::Text),
            Some(PropertyType::Json) => cells.push_utf8(bytes, Mark::Json),
            _ => cells.push_utf8(bytes, Mark::Number),
        },
    }
}

fn fraction(micros: u32) -> String {
    if micros == 0 { String::new() } else { format!(".{micros:06}") }
}

fn describe(error: &mysql::Error) -> String {
    match error {
        mysql::Error::MySqlError(reported) => reported.message.clone(),
        mysql::Error::DriverError(cause) => cause.to_string(),
        mysql::Error::IoError(cause) => cause.to_string(),
        mysql::Error::CodecError(cause) => cause.to_string(),
        mysql::Error::TlsError(cause) => cause.to_string(),
        other => other.to_string(),
    }
}

fn failed(error: mysql::Error) -> onto_model::Error {
    query_failed(describe(&error))
}
