//! Catalog listings. A catalog is a world, its one schema is the call's ref, and a table is a type.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::Field;
use arrow_flight::error::FlightError;
use arrow_flight::sql::Command;
use onto_model::{EntityType, Error, Property, PropertyType, Result, Schema};
use onto_service::{Data, EmbeddedStore, Service, World};

use super::session::Scope;
use super::{capabilities, keys};

const TABLE: &str = "TABLE";

/// The types at a call's ref, with the names under which they are listed.
pub(super) struct Tables {
    pub catalog: String,
    pub db_schema: String,
    pub schema: Arc<Schema>,
}

impl Tables {
    fn of(store: &EmbeddedStore, scope: &Scope) -> Result<Self> {
        let world = scope.open(store)?;
        let schema = world.snapshot(&scope.at)?.schema();
        Ok(Self { catalog: world.name().to_owned(), db_schema: scope.at.clone(), schema })
    }

    /// Whether a command that names this catalog, schema and table means `entity`.
    pub fn names(&self, catalog: Option<&str>, db_schema: Option<&str>, table: &str, entity: &EntityType) -> bool {
        catalog.is_none_or(|name| name == self.catalog)
            && db_schema.is_none_or(|name| name == self.db_schema)
            && table == entity.name
    }
}

/// The answer to a command, or `None` if it does not ask for a listing.
pub(super) fn list(command: Command, store: &EmbeddedStore, scope: &Scope) -> Result<Option<RecordBatch>> {
    let tables = || Tables::of(store, scope);
    Ok(Some(match command {
        Command::CommandGetCatalogs(command) => {
            let mut listing = command.into_builder();
            match &scope.world {
                Some(name) => listing.append(store.open_world(name)?.name()),
                None => store.worlds()?.into_iter().for_each(|world| listing.append(world.name)),
            }
            listing.build().map_err(unbuilt)?
        }
        Command::CommandGetDbSchemas(command) => {
            let (mut listing, tables) = (command.into_builder(), tables()?);
            listing.append(tables.catalog, tables.db_schema);
            listing.build().map_err(unbuilt)?
        }
        Command::CommandGetTables(command) => {
            let (mut listing, tables) = (command.into_builder(), tables()?);
            for entity in tables.schema.visible() {
                let columns = arrow::datatypes::Schema::new(entity.properties.iter().map(column).collect::<Vec<_>>());
                listing.append(&tables.catalog, &tables.db_schema, &entity.name, TABLE, &columns).map_err(unbuilt)?;
            }
            listing.build().map_err(unbuilt)?
        }
        Command::CommandGetTableTypes(command) => {
            let mut listing = command.into_builder();
            listing.append(TABLE);
            listing.build().map_err(unbuilt)?
        }
        Command::CommandGetPrimaryKeys(of) => {
            let tables = tables()?;
            keys::primary(&tables, |entity| {
                tables.names(of.catalog.as_deref(), of.db_schema.as_deref(), &of.table, entity)
            })?
        }
        Command::CommandGetImportedKeys(of) => {
            let tables = tables()?;
            keys::foreign(&tables, |_, from| {
                tables.names(of.catalog.as_deref(), of.db_schema.as_deref(), &of.table, from)
            })?
        }
        Command::CommandGetExportedKeys(of) => {
            let tables = tables()?;
            keys::foreign(&tables, |to, _| tables.names(of.catalog.as_deref(), of.db_schema.as_deref(), &of.table, to))?
        }
        Command::CommandGetCrossReference(of) => {
            let tables = tables()?;
            keys::foreign(&tables, |to, from| {
                tables.names(of.pk_catalog.as_deref(), of.pk_db_schema.as_deref(), &of.pk_table, to)
                    && tables.names(of.fk_catalog.as_deref(), of.fk_db_schema.as_deref(), &of.fk_table, from)
            })?
        }
        Command::CommandGetSqlInfo(command) => capabilities::sql_info(command).map_err(unbuilt)?,
        Command::CommandGetXdbcTypeInfo(command) => capabilities::types(command).map_err(unbuilt)?,
        _ => return Ok(None),
    }))
}

/// A property, with the notes that drivers show as a column's details.
fn column(property: &Property) -> Field {
    let mut field = property.field().with_nullable(!property.required);
    let mut notes =
        vec![("TYPE_NAME", property.kind.to_string()), ("IS_AUTO_INCREMENT", u8::from(property.generated).to_string())];
    if let PropertyType::Decimal { precision, scale } = property.kind {
        notes.extend([("PRECISION", precision.to_string()), ("SCALE", scale.to_string())]);
    }
    for (name, note) in notes {
        field.metadata_mut().insert(format!("ARROW:FLIGHT:SQL:{name}"), note);
    }
    field
}

fn unbuilt(cause: FlightError) -> Error {
    Error::invalid(format!("the listing could not be made: {cause}"))
}
