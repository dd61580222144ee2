//! A type's columns, as Iceberg and as Parquet describe them.

use std::sync::Arc;

use arrow::datatypes::{Schema as ArrowSchema, SchemaRef};
use iceberg::spec::{ListType, MapType, NestedField, PrimitiveType, Schema, Type};
use onto_model::{EntityType, Error, Property, PropertyType, Result};
use onto_storage::{MAX_NESTING_ID, field_ids, parquet_field};

/// The columns of a data file, with their field ids.
pub(super) fn file_schema(entity: &EntityType) -> SchemaRef {
    let fields = entity.properties.iter().map(|p| parquet_field(&p.name, p.id, &p.kind, !p.required));
    Arc::new(ArrowSchema::new(fields.collect::<Vec<_>>()))
}

/// The table's schema. A field's id is its property's, and the key identifies a row.
pub(super) fn table_schema(entity: &EntityType) -> Result<Schema> {
    let unfit = |why: String| Error::invalid(format!("{} cannot be an Iceberg table: {why}", entity.name));
    if entity.properties.iter().any(|property| property.id.0 >= MAX_NESTING_ID) {
        return Err(unfit(format!("its world has used more than {MAX_NESTING_ID} ids")));
    }
    let schema = Schema::builder()
        .with_fields(entity.properties.iter().map(|property| Arc::new(field(property))))
        .with_identifier_field_ids(entity.key.iter().map(|id| id.0.cast_signed()));
    schema.build().map_err(|cause| unfit(cause.message().into()).with_hint("rename the property"))
}

fn field(property: &Property) -> NestedField {
    let ids = field_ids(&parquet_field(&property.name, property.id, &property.kind, true));
    let kind = column_type(&property.kind, &mut ids.into_iter().skip(1).map(u32::cast_signed));
    let field = NestedField::new(property.id.0.cast_signed(), &property.name, kind, property.required);
    if property.kind == PropertyType::Json { field.with_doc("JSON text") } else { field }
}

/// `ids` gives those of the fields inside, outermost first.
fn column_type(kind: &PropertyType, ids: &mut dyn Iterator<Item = i32>) -> Type {
    Type::Primitive(match kind {
        PropertyType::String | PropertyType::Json => PrimitiveType::String,
        PropertyType::Int => PrimitiveType::Long,
        PropertyType::Float => PrimitiveType::Double,
        PropertyType::Decimal { precision, scale } => {
            PrimitiveType::Decimal { precision: (*precision).into(), scale: scale.unsigned_abs().into() }
        }
        PropertyType::Bool => PrimitiveType::Boolean,
        PropertyType::Date => PrimitiveType::Date,
        PropertyType::Timestamp => PrimitiveType::Timestamptz,
        PropertyType::Bytes => PrimitiveType::Binary,
        PropertyType::List(item) => {
            let id = ids.next().unwrap_or_default();
            return Type::List(ListType::new(NestedField::list_element(id, column_type(item, ids), false).into()));
        }
        PropertyType::Map(item) => {
            let key = NestedField::map_key_element(ids.next().unwrap_or_default(), PrimitiveType::String.into());
            let id = ids.next().unwrap_or_default();
            let value = NestedField::map_value_element(id, column_type(item, ids), false);
            return Type::Map(MapType::new(key.into(), value.into()));
        }
    })
}
