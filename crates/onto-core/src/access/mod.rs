//! What a server keeps about its callers: their tokens, and receipts of their writes.

mod receipts;
mod tokens;
