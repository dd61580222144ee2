//! Work that stays on the caller's side, written once over the service's traits.

mod copy;
mod files;
mod keys;
mod pipelines;
mod rejects;
mod resolutions;
mod side_by_side;
mod writes;

pub use copy::copy_world;
pub use files::{
    Exported, Import, export, import, import_inferred, import_into, load_table, load_table_into, read_schema,
};
pub use keys::{insert_keyed, parse_key};
pub use onto_io::Caveat;
pub(crate) use pipelines::transforms_at;
pub use pipelines::{CodeLoader, load_transforms};
pub use resolutions::{conflict_record, read_resolutions, write_conflicts};
pub use side_by_side::side_by_side;
pub use writes::{WriteOptions, Written, apply_schema, transact};
