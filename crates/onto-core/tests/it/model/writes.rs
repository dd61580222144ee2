//! The steps that are transactions.

use std::sync::Arc;

use onto_core::Transaction;
use onto_model::{Commit, ErrorKind, Result};

use super::edits::Write;
use super::session::{Session, info};
use super::state::{State, sorted};
use super::{Outcome, checks, evolve, same};

/// An open transaction, and the model of what it has done.
pub struct Draft {
    branch: String,
    transaction: Transaction,
    state: State,
    writes: Vec<Write>,
}

impl Session {
    pub fn edit(&mut self) -> Outcome {
        let branch = self.any_branch();
        self.edit_on(&branch)
    }

    pub fn edit_on(&mut self, branch: &str) -> Outcome {
        let mut draft = self.begin(branch)?;
        self.write_rows(&mut draft, 6)?;
        self.commit(draft)
    }

    pub fn load(&mut self) -> Outcome {
        let mut draft = {
            let branch = self.any_branch();
            self.begin(&branch)?
        };
        for _ in 0..self.rng.usize(1..=2) {
            let table = self.rng.usize(..draft.state.0.len());
            let write = Write::bulk(&mut self.rng, &draft.state, table);
            self.write(&mut draft, "bulk writes", write)?;
            self.maybe_write_rows(&mut draft)?;
        }
        if self.rng.u8(..4) == 0 {
            checks::contents(&mut self.rng, &draft.transaction.snapshot()?, &draft.state)?;
        }
        self.commit(draft)
    }

    pub fn load_into(&mut self, branch: &str, table: usize) -> Outcome {
        let mut draft = self.begin(branch)?;
        let write = Write::bulk(&mut self.rng, &draft.state, table);
        self.write(&mut draft, "bulk writes", write)?;
        self.commit(draft)
    }

    pub fn change_schema(&mut self) -> Outcome {
        let branch = self.any_branch();
        let mut draft = self.begin(&branch)?;
        self.maybe_write_rows(&mut draft)?;
        let (mut changed, fresh) = (draft.state.clone(), self.fresh());
        let description = evolve::change(&mut self.rng, &mut changed, fresh);
        self.note("schema changes", format!("  {description}"));
        draft.set_schema(changed)?;
        self.maybe_write_rows(&mut draft)?;
        self.commit(draft)
    }

    /// Two transactions on one head. If the later one lands, it is as if it had begun after the other.
    pub fn race(&mut self) -> Outcome {
        let branch = self.any_branch();
        let mut late = self.begin(&branch)?;
        self.write_rows(&mut late, 3)?;
        let (base, mut alone) = (self.state(&branch).clone(), late.state);
        alone.cascade(&base);
        self.edit_on(&branch)?;

        self.note("races", "commit the transaction that began first".into());
        let mut serial = self.state(&branch).clone();
        let applies = late.writes.iter().all(|write| write.model(&mut serial));
        serial.cascade(self.state(&branch));
        match late.transaction.commit(info()) {
            Err(error) if error.kind == ErrorKind::Conflict && *self.state(&branch) != base => self.count("lost races"),
            Err(error) if error.kind == ErrorKind::Validation && !alone.is_valid() => self.count("refused writes"),
            // A transaction that changes nothing stands where it began.
            Ok(None) if alone == base => {}
            outcome => {
                same("whether the writes still apply", outcome.is_ok() && !applies, false)?;
                return self.judge(&branch, outcome, serial);
            }
        }
        self.check_unmoved(&branch)
    }

    pub fn begin(&mut self, branch: &str) -> Outcome<Draft> {
        self.note("transactions", format!("begin on {branch}"));
        let transaction = Transaction::begin(&self.world, branch)?;
        Ok(Draft { branch: branch.into(), transaction, state: self.state(branch).clone(), writes: Vec::new() })
    }

    pub fn commit(&mut self, Draft { branch, transaction, mut state, .. }: Draft) -> Outcome {
        state.cascade(self.state(&branch));
        self.judge(&branch, transaction.commit(info()), state)
    }

    fn judge(&mut self, branch: &str, outcome: Result<Option<Arc<Commit>>>, state: State) -> Outcome {
        if state.is_valid() {
            return self.landed(branch, outcome?, state, None);
        }
        self.note("refused writes", "  -> refused".into());
        same("a commit that breaks a constraint", outcome.err().map(|error| error.kind), Some(ErrorKind::Validation))?;
        self.check_unmoved(branch)
    }

    fn maybe_write_rows(&mut self, draft: &mut Draft) -> Outcome {
        if self.rng.u8(..3) == 0 { self.write_rows(draft, 2) } else { Ok(()) }
    }

    fn write_rows(&mut self, draft: &mut Draft, most: usize) -> Outcome {
        for _ in 0..self.rng.usize(1..=most) {
            let write = Write::single(&mut self.rng, &draft.state);
            self.write(draft, "row writes", write)?;
        }
        Ok(())
    }

    fn write(&mut self, draft: &mut Draft, what: &'static str, write: Write) -> Outcome {
        self.note(what, format!("  {write}"));
        write.real(&mut draft.transaction, &draft.state)?;
        assert!(write.model(&mut draft.state));
        if let Some((table, key)) = write.first_key().filter(|_| self.rng.u8(..3) == 0) {
            let table = &draft.state.0[table];
            let found = draft.transaction.get(&table.name, &table.key_values(key))?.map(sorted);
            same("a transaction's own write", found, table.rows.get(key).map(|row| table.record(row)))?;
        }
        draft.writes.push(write);
        Ok(())
    }
}

impl Draft {
    /// Applies the schema of `changed`, which holds the rows as they then should read.
    pub fn set_schema(&mut self, changed: State) -> Outcome {
        self.transaction.apply_schema(&evolve::definition(&self.state, &changed), true)?;
        self.state = changed;
        Ok(())
    }
}
