//! One locked file of claims.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::claim::{Claim, SLOT_BYTES};

/// A file that is locked for as long as its owner is at work.
pub(super) struct HolderFile {
    name: String,
    path: PathBuf,
    file: File,
    /// A child of `fork` shares the file, and must leave it to its parent.
    process: u32,
    slots: Mutex<Slots>,
}

#[derive(Default)]
struct Slots {
    count: u64,
    free: Vec<u64>,
}

impl HolderFile {
    pub(super) fn create(folder: &Path) -> io::Result<Self> {
        if let Err(cause) = fs::create_dir(folder)
            && cause.kind() != io::ErrorKind::AlreadyExists
        {
            return Err(cause);
        }
        loop {
            let name = uuid::Uuid::new_v4().simple().to_string();
            let path = folder.join(&name);
            let file = File::create_new(&path)?;
            file.lock()?;
            // Until it was locked, another process could take it for a dead holder's and remove it.
            if path.try_exists()? {
                return Ok(Self { name, path, file, process: std::process::id(), slots: Mutex::default() });
            }
        }
    }

    pub(super) fn is_name(text: &str) -> bool {
        text.len() == uuid::fmt::Simple::LENGTH && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn is_of_this_process(&self) -> bool {
        self.process == std::process::id()
    }

    pub(super) fn exists(&self) -> bool {
        self.path.exists()
    }

    pub(super) fn claim(self: Arc<Self>, claim: Claim) -> io::Result<Slot> {
        let mut slots = self.slots.lock();
        let number = slots.free.pop().unwrap_or(slots.count);
        slots.count = slots.count.max(number + 1);
        drop(slots);
        let slot = Slot { holder: self, number };
        slot.write(&claim.encode()).map(|()| slot)
    }
}

impl Drop for HolderFile {
    fn drop(&mut self) {
        if self.is_of_this_process() {
            // A file that stays is unlocked, and the next clean-up removes it.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// One claim's place in its holder's file.
pub(super) struct Slot {
    holder: Arc<HolderFile>,
    number: u64,
}

impl Slot {
    fn write(&self, bytes: &[u8; SLOT_BYTES]) -> io::Result<()> {
        let offset = self.number * SLOT_BYTES as u64;
        #[cfg(unix)]
        return std::os::unix::fs::FileExt::write_all_at(&self.holder.file, bytes, offset);
        #[cfg(windows)]
        return std::os::windows::fs::FileExt::seek_write(&self.holder.file, bytes, offset).map(drop);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        if self.holder.is_of_this_process() {
            // A claim that stays only delays `gc`, until the slot is used again.
            let _ = self.write(&[0; SLOT_BYTES]);
            self.holder.slots.lock().free.push(self.number);
        }
    }
}
