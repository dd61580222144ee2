//! What the server tells drivers about its SQL and its types.

use arrow::array::RecordBatch;
use arrow::datatypes::DECIMAL128_MAX_PRECISION;
use arrow_flight::error::Result;
use arrow_flight::sql::metadata::{SqlInfoDataBuilder, XdbcTypeInfo, XdbcTypeInfoDataBuilder};
use arrow_flight::sql::{
    CommandGetSqlInfo, CommandGetXdbcTypeInfo, Nullable, Searchable, SqlInfo, SqlNullOrdering,
    SqlSupportedCaseSensitivity, SqlSupportedTransaction, XdbcDataType,
};

const TEXTS: [(SqlInfo, &str); 9] = [
    (SqlInfo::FlightSqlServerName, "OntoWorld"),
    (SqlInfo::FlightSqlServerVersion, env!("CARGO_PKG_VERSION")),
    (SqlInfo::FlightSqlServerArrowVersion, arrow::ARROW_VERSION),
    (SqlInfo::SqlIdentifierQuoteChar, "\""),
    (SqlInfo::SqlSearchStringEscape, "\\"),
    (SqlInfo::SqlExtraNameCharacters, ""),
    (SqlInfo::SqlCatalogTerm, "world"),
    (SqlInfo::SqlSchemaTerm, "ref"),
    (SqlInfo::SqlProcedureTerm, ""),
];

const PRESENT: [SqlInfo; 13] = [
    SqlInfo::FlightSqlServerSql,
    SqlInfo::SqlAllTablesAreSelectable,
    SqlInfo::SqlSupportsColumnAliasing,
    SqlInfo::SqlNullPlusNullIsNull,
    SqlInfo::SqlSupportsTableCorrelationNames,
    SqlInfo::SqlSupportsExpressionsInOrderBy,
    SqlInfo::SqlSupportsOrderByUnrelated,
    SqlInfo::SqlSupportsNonNullableColumns,
    SqlInfo::SqlSupportsIntegrityEnhancementFacility,
    SqlInfo::SqlCatalogAtStart,
    SqlInfo::SqlCorrelatedSubqueriesSupported,
    SqlInfo::SqlBatchUpdatesSupported,
    SqlInfo::SqlNamedParametersSupported,
];

const ABSENT: [SqlInfo; 11] = [
    SqlInfo::FlightSqlServerReadOnly,
    SqlInfo::FlightSqlServerSubstrait,
    SqlInfo::FlightSqlServerCancel,
    SqlInfo::FlightSqlServerBulkIngestion,
    SqlInfo::SqlDdlCatalog,
    SqlInfo::SqlDdlSchema,
    SqlInfo::SqlDdlTable,
    SqlInfo::SqlSelectForUpdateSupported,
    SqlInfo::SqlStoredProceduresSupported,
    SqlInfo::SqlTransactionsSupported,
    SqlInfo::SqlSavepointsSupported,
];

/// JDBC asks for these lists. Its escape syntax is not understood here, so they are empty.
const LISTS: [SqlInfo; 5] = [
    SqlInfo::SqlKeywords,
    SqlInfo::SqlNumericFunctions,
    SqlInfo::SqlStringFunctions,
    SqlInfo::SqlSystemFunctions,
    SqlInfo::SqlDatetimeFunctions,
];

/// The property types that XDBC has a code for, each with what opens a literal of it.
const TYPES: [(&str, XdbcDataType, Option<&str>); 9] = [
    ("string", XdbcDataType::XdbcVarchar, Some("'")),
    ("json", XdbcDataType::XdbcLongvarchar, Some("'")),
    ("int", XdbcDataType::XdbcBigint, None),
    ("float", XdbcDataType::XdbcDouble, None),
    ("decimal", XdbcDataType::XdbcDecimal, None),
    ("bool", XdbcDataType::XdbcBit, None),
    ("date", XdbcDataType::XdbcDate, Some("DATE '")),
    ("timestamp", XdbcDataType::XdbcTimestamp, Some("TIMESTAMP '")),
    ("bytes", XdbcDataType::XdbcVarbinary, Some("X'")),
];

pub(super) fn sql_info(command: CommandGetSqlInfo) -> Result<RecordBatch> {
    let mut info = SqlInfoDataBuilder::new();
    TEXTS.into_iter().for_each(|(name, text)| info.append(name, text));
    PRESENT.into_iter().for_each(|name| info.append(name, true));
    ABSENT.into_iter().for_each(|name| info.append(name, false));
    LISTS.into_iter().for_each(|name| info.append(name, Vec::<String>::new()));
    info.append(SqlInfo::FlightSqlServerTransaction, SqlSupportedTransaction::None as i32);
    info.append(SqlInfo::SqlIdentifierCase, SqlSupportedCaseSensitivity::SqlCaseSensitivityCaseInsensitive as i32);
    info.append(SqlInfo::SqlNullOrdering, SqlNullOrdering::SqlNullsSortedHigh as i32);
    command.into_builder(&info.build()?).build()
}

pub(super) fn types(command: CommandGetXdbcTypeInfo) -> Result<RecordBatch> {
    let mut types = XdbcTypeInfoDataBuilder::new();
    for (name, code, prefix) in TYPES {
        let digits = (code == XdbcDataType::XdbcDecimal).then_some(i32::from(DECIMAL128_MAX_PRECISION));
        types.append(XdbcTypeInfo {
            type_name: name.to_owned(),
            data_type: code,
            sql_data_type: code,
            literal_prefix: prefix.map(str::to_owned),
            literal_suffix: prefix.map(|_| "'".to_owned()),
            nullable: Nullable::NullabilityNullable,
            case_sensitive: prefix == Some("'"),
            searchable: if prefix == Some("'") { Searchable::Full } else { Searchable::Basic },
            column_size: digits,
            create_params: digits.map(|_| vec!["precision".to_owned(), "scale".to_owned()]),
            minimum_scale: digits.map(|_| 0),
            maximum_scale: digits,
            ..XdbcTypeInfo::default()
        });
    }
    command.into_builder(&types.build()?).build()
}
