//! One module for each page, with the actions of its forms.

pub mod commit;
pub mod data;
pub mod download;
pub mod entity;
mod filters;
pub mod overview;
pub mod review;
pub mod reviews;
mod runs;
pub mod scenario;
pub mod scenarios;
pub mod sql;
pub mod transforms;
pub mod worlds;
