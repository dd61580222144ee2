//! OntoWorld types as Iceberg tables, and Iceberg tables as sources.
