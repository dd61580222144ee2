//! What a checkpoint remembers of its transform's declaration.

use std::collections::BTreeSet;

use onto_model::PropertyId;
use onto_model::records::Checkpoint;
use serde::{Deserialize, Serialize};

use super::Binding;
use crate::TransformSpec;

#[derive(Serialize, Deserialize)]
pub(crate) struct Declaration {
    #[serde(flatten)]
    pub spec: TransformSpec,
    /// See [`Binding::upstream`].
    #[serde(default)]
    pub upstream: BTreeSet<PropertyId>,
}

impl Declaration {
    pub fn text_of(binding: &Binding) -> String {
        serde_json::json!(Self { spec: binding.spec.clone(), upstream: binding.upstream.clone() }).to_string()
    }

    /// `None` if this version cannot read it.
    pub fn at(checkpoint: &Checkpoint) -> Option<Self> {
        serde_json::from_str(&checkpoint.declaration).ok()
    }
}
