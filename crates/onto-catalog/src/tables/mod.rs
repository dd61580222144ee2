//! The statements for each table, as methods of [`Tx`](crate::Tx).

mod commits;
mod copy;
mod objects;
mod receipts;
mod refs;
mod runs;
mod tokens;
mod worlds;

pub use commits::{CommitNode, NewCommitRow, Version};
pub use copy::{Cursor, Cut, Page, Renumbering};
pub use objects::ObjectRow;
pub use receipts::Attempt;
pub use refs::{RefNumber, RefRow, RefType};
pub use worlds::{WorldNumber, WorldRow, WorldState};

/// Names that fold to the same text may not exist side by side.
fn fold(name: &str) -> String {
    name.to_lowercase()
}
