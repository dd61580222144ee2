//! Batches that wait their turn: in memory up to a budget, then in a scratch file.

use std::fs::File;
use std::io::{BufWriter, Seek};
use std::path::{Path, PathBuf};

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use onto_model::Result;

pub(crate) struct Spool {
    folder: PathBuf,
    bytes_left: usize,
    held: Vec<RecordBatch>,
    /// The file has no name, so a killed run leaves nothing.
    spilled: Option<StreamWriter<BufWriter<File>>>,
}

impl Spool {
    pub fn new(folder: &Path, budget: usize) -> Self {
        Self { folder: folder.to_owned(), bytes_left: budget, held: Vec::new(), spilled: None }
    }

    /// All batches must have one schema.
    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let sizes = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size());
        match (&mut self.spilled, self.bytes_left.checked_sub(sizes.sum::<Result<usize, _>>()?)) {
            (Some(file), _) => file.write(&batch)?,
            (None, Some(left)) => {
                self.bytes_left = left;
                self.held.push(batch);
            }
            (None, None) => {
                let file = StreamWriter::try_new_buffered(tempfile::tempfile_in(&self.folder)?, batch.schema_ref())?;
                self.spilled.insert(file).write(&batch)?;
            }
        }
        Ok(())
    }

    /// The batches, in the order pushed.
    pub fn drain(self) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let read_back = |writer: StreamWriter<BufWriter<File>>| -> Result<_> {
            let mut file = writer.into_inner()?.into_inner().map_err(|error| error.into_error())?;
            file.rewind()?;
            Ok(StreamReader::try_new_buffered(file, None)?)
        };
        let spilled = self.spilled.map(read_back).transpose()?.into_iter().flatten();
        Ok(self.held.into_iter().map(Ok).chain(spilled.map(|batch| Ok(batch?))))
    }
}
