//! Recent plans, by their text: a transform runs the same query once a shard.

use std::collections::VecDeque;
use std::sync::Arc;

use onto_model::{PerProcess, Result};
use parking_lot::Mutex;

use super::Plan;
use crate::catalog::Shape;

const CAPACITY: usize = 64;
const LONGEST_TEXT: usize = 16 << 10;

struct Entry {
    sql: String,
    shapes: Arc<[Shape]>,
    plan: Arc<Plan>,
}

#[derive(Default)]
pub(super) struct PlanCache(Mutex<VecDeque<Entry>>);

impl PlanCache {
    /// This process's own, since it has a lock in it.
    pub(super) fn current() -> Result<Arc<Self>> {
        static PLANS: PerProcess<PlanCache> = PerProcess::new();
        PLANS.get_or_make(|| Ok(Self::default()))
    }

    pub(super) fn get(&self, sql: &str, shapes: &[Shape]) -> Option<Arc<Plan>> {
        let entries = self.0.lock();
        entries.iter().find(|entry| entry.sql == sql && *entry.shapes == *shapes).map(|entry| entry.plan.clone())
    }

    pub(super) fn put(&self, sql: &str, shapes: &Arc<[Shape]>, plan: &Arc<Plan>) {
        if sql.len() <= LONGEST_TEXT {
            let mut entries = self.0.lock();
            entries.truncate(CAPACITY - 1);
            entries.push_front(Entry { sql: sql.to_owned(), shapes: shapes.clone(), plan: plan.clone() });
        }
    }
}
