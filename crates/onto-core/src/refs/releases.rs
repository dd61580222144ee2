//! Releases: names that never move, and are never used again.

use onto_catalog::{Access, RefRow, RefType, Tx};
use onto_model::Result;
use onto_model::records::{Release, Resource};

use super::names::check_ref_name;
use crate::{NewRef, World};

impl World {
    /// Names the commit at any ref, and keeps its data whatever the retention.
    pub fn create_release(&self, new: NewRef) -> Result<Release> {
        check_ref_name("release", &new.name)?;
        let source = self.pin(&new.source)?;
        let row = self.describe_ref(&new, RefType::Release, &source);
        self.add_ref(&row, Resource::Releases)?.commit()?;
        Ok(describe(row))
    }

    /// The release of this name.
    pub fn release(&self, name: &str) -> Result<Release> {
        self.release_row(&self.read()?, name).map(describe)
    }

    /// Every release, oldest first.
    pub fn releases(&self) -> Result<Vec<Release>> {
        let mut releases: Vec<_> = self.list_refs(&self.read()?, is_release)?.into_iter().map(describe).collect();
        releases.sort_by_key(|release| release.created_at);
        Ok(releases)
    }

    /// Deletes a release. Its name stays taken, so that it never comes to mean something else.
    pub fn delete_release(&self, name: &str) -> Result<()> {
        let (tx, state) = self.write(Access::Write)?;
        tx.retire_ref(self.release_row(&tx, name)?.number)?;
        self.settle(&tx, state)?;
        tx.commit()
    }

    fn release_row(&self, tx: &Tx<'_>, name: &str) -> Result<RefRow> {
        let row = self.find_ref(tx, name)?.filter(|row| is_release(row.kind));
        row.map_or_else(|| self.no_ref(tx, "release", name, is_release), Ok)
    }
}

fn is_release(kind: RefType) -> bool {
    kind == RefType::Release
}

fn describe(row: RefRow) -> Release {
    let RefRow { id, name, source, head, description, creator, created_at, .. } = row;
    Release { id, name, source: source.unwrap_or_default(), commit: head, description, creator, created_at }
}
