//! From a document to a definition. Only the shape is checked here.

use super::document::{self, Fields};
use super::{EntityDefinition, LinkDefinition, MetricDefinition, PropertyDefinition, RuleDefinition, SchemaDefinition};
use crate::schema::OnDelete;
use crate::{Error, ErrorKind, PropertyType, Result, Value};

const PROPERTY_FIELDS: [&str; 12] = [
    "type",
    "required",
    "unique",
    "generated",
    "default",
    "min",
    "max",
    "one_of",
    "references",
    "on_delete",
    "enforce",
    "renamed_from",
];

pub(super) fn schema(value: Value) -> Result<SchemaDefinition> {
    let mut fields = Fields::new(value, String::new(), &["entity", "link", "rule", "metric"])?;
    Ok(SchemaDefinition {
        entity: fields.named("entity", entity)?,
        link: fields.named("link", link)?,
        rule: fields.named("rule", rule)?,
        metric: fields.named("metric", metric)?,
    })
}

fn entity(value: Value, place: String) -> Result<EntityDefinition> {
    let mut fields = Fields::new(value, place, &["key", "cluster_by", "renamed_from", "properties"])?;
    let place = fields.place_of("key");
    let key = match fields.value("key") {
        None => Vec::new(),
        Some(Value::List(parts)) if parts.is_empty() => {
            return Err(Error::invalid(format!("{place}: a key needs at least one property")));
        }
        Some(Value::List(parts)) => {
            parts.into_iter().map(|part| document::text(part, &place)).collect::<Result<_>>()?
        }
        Some(single) => vec![document::text(single, &place)?],
    };
    Ok(EntityDefinition {
        key,
        cluster_by: fields.text("cluster_by")?,
        renamed_from: fields.text("renamed_from")?,
        properties: fields.named("properties", property)?,
    })
}

fn link(value: Value, place: String) -> Result<LinkDefinition> {
    let known = ["source", "target", "create_target", "cluster_by", "renamed_from", "properties"];
    let mut fields = Fields::new(value, place, &known)?;
    Ok(LinkDefinition {
        source: fields.required_text("source")?,
        target: fields.required_text("target")?,
        create_target: fields.flag("create_target")?.unwrap_or_default(),
        cluster_by: fields.text("cluster_by")?,
        renamed_from: fields.text("renamed_from")?,
        properties: fields.named("properties", property)?,
    })
}

fn property(value: Value, place: String) -> Result<PropertyDefinition> {
    let kind = |text: String| text.parse::<PropertyType>().map_err(|error| error.at(&place));
    if !matches!(value, Value::Map(_)) {
        return Ok(PropertyDefinition::new(kind(document::text(value, &place)?)?));
    }
    let mut fields = Fields::new(value, place.clone(), &PROPERTY_FIELDS)?;
    Ok(PropertyDefinition {
        kind: kind(fields.required_text("type")?)?,
        required: fields.flag("required")?.unwrap_or_default(),
        unique: fields.flag("unique")?.unwrap_or_default(),
        generated: fields.flag("generated")?.unwrap_or_default(),
        default: fields.value("default"),
        min: fields.value("min"),
        max: fields.value("max"),
        one_of: fields.list("one_of")?,
        references: fields.text("references")?,
        on_delete: fields.text("on_delete")?.map(|word| on_delete(&word, &place)).transpose()?,
        enforce: fields.flag("enforce")?,
        renamed_from: fields.text("renamed_from")?,
    })
}

fn on_delete(word: &str, place: &str) -> Result<OnDelete> {
    let actions = [OnDelete::Restrict, OnDelete::Cascade, OnDelete::SetNull];
    actions.into_iter().find(|action| action.as_str() == word).ok_or_else(|| {
        Error::unknown("on_delete action", word, actions.map(OnDelete::as_str)).with_kind(ErrorKind::Invalid).at(place)
    })
}

fn rule(value: Value, place: String) -> Result<RuleDefinition> {
    let mut fields = Fields::new(value, place, &["entity", "check"])?;
    Ok(RuleDefinition { entity: fields.required_text("entity")?, check: fields.required_text("check")? })
}

fn metric(value: Value, place: String) -> Result<MetricDefinition> {
    Ok(MetricDefinition { sql: Fields::new(value, place, &["sql"])?.required_text("sql")? })
}
