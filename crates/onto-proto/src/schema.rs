//! Schemas, and the documents that change them.

use std::sync::Arc;

use onto_model::schema::{Link, Metric, Reference, Rule, SchemaDefinition};
use onto_model::{EntityType, Error, Property, PropertyId, Result, Schema, TypeId};

use crate::v1::schema_change::Document;
use crate::values::from_nullable;
use crate::{enum_from, from_all, from_optional, required, to_all, v1};

/// The request to make a schema equal to a definition.
pub fn to_schema_change(definition: &SchemaDefinition, allow_drop: bool) -> v1::SchemaChange {
    v1::SchemaChange { document: Some(Document::Toml(definition.to_toml())), allow_drop }
}

impl TryFrom<&v1::SchemaChange> for SchemaDefinition {
    type Error = Error;

    fn try_from(change: &v1::SchemaChange) -> Result<Self> {
        match required(change.document.as_ref(), "document")? {
            Document::Toml(text) => Self::from_toml(text),
            Document::Json(text) => Self::from_json(text),
        }
    }
}

impl From<&Schema> for v1::Schema {
    fn from(schema: &Schema) -> Self {
        let (rules, metrics) = (schema.rules.clone().into_iter(), schema.metrics.clone().into_iter());
        Self {
            types: to_all(schema.types.iter().map(Arc::as_ref)),
            rules: rules.map(|(name, Rule { entity, check })| v1::Rule { name, entity: entity.0, check }).collect(),
            metrics: metrics.map(|(name, Metric { sql })| v1::Metric { name, sql }).collect(),
        }
    }
}

impl TryFrom<v1::Schema> for Schema {
    type Error = Error;

    fn try_from(schema: v1::Schema) -> Result<Self> {
        let rule = |v1::Rule { name, entity, check }| (name, Rule { entity: TypeId(entity), check });
        Ok(Self {
            types: from_all::<_, EntityType>(schema.types)?.into_iter().map(Arc::new).collect(),
            rules: schema.rules.into_iter().map(rule).collect(),
            metrics: schema.metrics.into_iter().map(|v1::Metric { name, sql }| (name, Metric { sql })).collect(),
        })
    }
}

impl From<&EntityType> for v1::EntityType {
    fn from(entity: &EntityType) -> Self {
        Self {
            id: entity.id.0,
            aliases: entity.aliases.iter().map(|id| id.0).collect(),
            name: entity.name.clone(),
            properties: to_all(&entity.properties),
            key: entity.key.iter().map(|id| id.0).collect(),
            cluster: entity.cluster.map(|id| id.0),
            link: entity.link.map(|Link { create_target }| v1::Link { create_target }),
            serves: entity.serves.map(|id| id.0),
        }
    }
}

impl TryFrom<v1::EntityType> for EntityType {
    type Error = Error;

    fn try_from(entity: v1::EntityType) -> Result<Self> {
        Ok(Self {
            id: TypeId(entity.id),
            aliases: entity.aliases.into_iter().map(TypeId).collect(),
            name: entity.name,
            properties: from_all(entity.properties)?,
            key: entity.key.into_iter().map(PropertyId).collect(),
            cluster: entity.cluster.map(PropertyId),
            link: entity.link.map(|v1::Link { create_target }| Link { create_target }),
            serves: entity.serves.map(TypeId),
        })
    }
}

impl From<&Property> for v1::Property {
    fn from(property: &Property) -> Self {
        Self {
            id: property.id.0,
            aliases: property.aliases.iter().map(|id| id.0).collect(),
            name: property.name.clone(),
            r#type: property.kind.to_string(),
            required: property.required,
            unique: property.unique,
            generated: property.generated,
            default_value: Some((&property.default).into()),
            fill: Some((&property.fill).into()),
            min: property.min.as_ref().map(Into::into),
            max: property.max.as_ref().map(Into::into),
            one_of: property.one_of.as_ref().map(|allowed| v1::ValueList { values: to_all(allowed) }),
            reference: property.reference.map(|Reference { target, on_delete, enforce }| v1::Reference {
                target: target.0,
                on_delete: v1::OnDelete::from(on_delete).into(),
                enforce,
            }),
        }
    }
}

impl TryFrom<v1::Property> for Property {
    type Error = Error;

    fn try_from(property: v1::Property) -> Result<Self> {
        Ok(Self {
            id: PropertyId(property.id),
            aliases: property.aliases.into_iter().map(PropertyId).collect(),
            name: property.name,
            kind: property.r#type.parse()?,
            required: property.required,
            unique: property.unique,
            generated: property.generated,
            default: from_nullable(property.default_value)?,
            fill: from_nullable(property.fill)?,
            min: from_optional(property.min)?,
            max: from_optional(property.max)?,
            one_of: property.one_of.map(|allowed| from_all(allowed.values)).transpose()?,
            reference: from_optional(property.reference)?,
        })
    }
}

impl TryFrom<v1::Reference> for Reference {
    type Error = Error;

    fn try_from(v1::Reference { target, on_delete, enforce }: v1::Reference) -> Result<Self> {
        Ok(Self { target: TypeId(target), on_delete: enum_from::<v1::OnDelete, _>(on_delete)?, enforce })
    }
}
