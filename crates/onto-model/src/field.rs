//! A property's type as an Arrow field, and back. Metadata carries what Arrow's own types cannot tell.

use arrow::datatypes::Field;

use crate::PropertyType;

const JSON_EXTENSION: &str = "arrow.json";
/// Arrow has no way to mark the text inside a list or map as JSON.
const TYPE_KEY: &str = "onto:type";

impl PropertyType {
    /// A nullable field of this type. `json` carries Arrow's canonical extension name.
    pub(crate) fn field(&self, name: &str) -> Field {
        let field = Field::new(name, self.arrow(), true);
        match self {
            Self::Json => field.with_metadata([("ARROW:extension:name", JSON_EXTENSION)]),
            _ if self.holds_json() => field.with_metadata([(TYPE_KEY, self.to_string())]),
            _ => field,
        }
    }

    /// The type that a field declares, or else the one that naturally holds it, if any does.
    pub fn of_field(field: &Field) -> Option<Self> {
        let declared = field.metadata().get(TYPE_KEY).and_then(|name| name.parse::<Self>().ok());
        match declared.filter(|kind| kind.arrow().equals_datatype(field.data_type())) {
            None if field.extension_type_name() == Some(JSON_EXTENSION) => Some(Self::Json),
            declared => declared.or_else(|| Self::of_arrow(field.data_type())),
        }
    }
}
