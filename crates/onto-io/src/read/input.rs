//! A file that can be read more than once.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use onto_model::{Error, Result};
use tempfile::{NamedTempFile, TempPath};

use crate::ReadOptions;

const GZIP: &[u8] = b"\x1f\x8b";
const OLD_OR_LOCKED_WORKBOOK: &[u8] = b"\xd0\xcf\x11\xe0";

#[derive(Clone)]
pub(super) struct Input {
    pub name: String,
    /// The first few bytes.
    pub start: Vec<u8>,
    path: PathBuf,
    encoding: Option<&'static Encoding>,
    /// The copy of a pipe, deleted when the last reader has gone.
    _copy: Option<Arc<TempPath>>,
}

/// Whether a path means standard input or output.
pub(crate) fn is_standard(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call a file that is read.
pub(crate) fn name_of(path: &Path) -> String {
    if is_standard(path) { "standard input".into() } else { path.display().to_string() }
}

impl Input {
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        crate::database::refuse_address(path)?;
        let name = name_of(path);
        let encoding = options.encoding.as_deref().map(encoding_named).transpose()?;
        if path.is_dir() {
            return Err(Error::invalid(format!("{name} is a folder"))
                .with_hint("name one file, or load them all with `onto import --infer FOLDER`"));
        }
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::NotFound => Error::not_found(format!("there is no file {name}")),
            _ => Error::from(cause).at(&name),
        };
        let copy = copy_of_pipe(path).map_err(failed)?;
        let path = copy.as_ref().map_or_else(|| path.to_path_buf(), |copy| copy.to_path_buf());
        let mut start = Vec::new();
        File::open(&path).and_then(|file| file.take(8).read_to_end(&mut start)).map_err(failed)?;
        if start.starts_with(OLD_OR_LOCKED_WORKBOOK) {
            return Err(Error::invalid(format!("{name} is an old .xls workbook, or has a password"))
                .with_hint("save it as .xlsx with no password"));
        }
        Ok(Self { name, start, path, encoding, _copy: copy })
    }

    pub fn file(&self) -> Result<File> {
        File::open(&self.path).map_err(|cause| Error::from(cause).at(&self.name))
    }

    /// The contents, unzipped and decoded. With no encoding and no byte-order mark they pass unchecked, as UTF-8.
    pub fn text(&self) -> Result<impl Read + use<>> {
        let file = self.file()?;
        let bytes: Box<dyn Read> = match self.start.starts_with(GZIP) {
            true => Box::new(MultiGzDecoder::new(BufReader::new(file))),
            false => Box::new(file),
        };
        let encoding = self.encoding.filter(|encoding| *encoding != encoding_rs::UTF_8);
        let mut decoder = DecodeReaderBytesBuilder::new();
        Ok(decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(bytes))
    }

    /// Refuses decoded text in which the decoder had to replace bytes.
    pub fn check_decoded(&self, text: &str) -> Result<()> {
        let is_unicode = |encoding: &'static Encoding| encoding.output_encoding() == encoding_rs::UTF_8;
        match self.encoding {
            Some(encoding) if !is_unicode(encoding) && text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(Error::invalid(format!("the text is not {}", encoding.name())).with_hint("try another --encoding"))
            }
            _ => Ok(()),
        }
    }

    /// Puts the file and line in front of a message.
    pub fn at(&self, line: u64, error: Error) -> Error {
        error.at(format_args!("{}, line {line}", self.name))
    }
}

pub(super) fn not_utf8() -> Error {
    Error::invalid("the text is not UTF-8")
        .with_hint("name its encoding, such as --encoding windows-1252, utf-16le, shift_jis or gbk")
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    // Python's names for the same encodings.
    let label = match label.to_lowercase().replace('_', "-").as_str() {
        "latin-1" => "latin1",
        "utf-8-sig" => "utf-8",
        "utf-16-le" => "utf-16le",
        "utf-16-be" => "utf-16be",
        "cp932" => "shift_jis",
        "cp936" => "gbk",
        "cp949" => "euc-kr",
        "mac-roman" => "macintosh",
        _ => label,
    };
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::invalid(format!("no encoding named '{label}'"))
            .with_hint("use a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk")
    })
}

/// A temporary file with all that a pipe gave; `None` for an ordinary file. While it is held, opening the pipe again
/// gives the same copy.
pub(crate) fn copy_of_pipe(path: &Path) -> io::Result<Option<Arc<TempPath>>> {
    static COPIES: Mutex<Vec<(PathBuf, Weak<TempPath>)>> = Mutex::new(Vec::new());
    if !is_standard(path) && path.metadata()?.is_file() {
        return Ok(None);
    }
    let copies = || COPIES.lock().unwrap_or_else(PoisonError::into_inner);
    copies().retain(|(_, copy)| copy.strong_count() > 0);
    if let Some(held) = copies().iter().find(|(pipe, _)| pipe == path).and_then(|(_, copy)| copy.upgrade()) {
        return Ok(Some(held));
    }
    let mut pipe: Box<dyn Read> = if is_standard(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut copy = NamedTempFile::new()?;
    io::copy(&mut pipe, copy.as_file_mut())?;
    let copy = Arc::new(copy.into_temp_path());
    copies().push((path.into(), Arc::downgrade(&copy)));
    Ok(Some(copy))
}
