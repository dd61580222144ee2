//! Compiles every file in `proto/ontoworld/v1`, with no need of `protoc`.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

/// A link to the repository's folder, so that a source package of this crate holds the files.
const ROOT: &str = "proto";
const PACKAGE: &str = "proto/ontoworld/v1";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={PACKAGE}");
    let mut files = fs::read_dir(PACKAGE)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "proto"));
    files.sort();

    let mut compiler = protox::Compiler::new([ROOT])?;
    compiler.include_imports(true).include_source_info(true).open_files(files)?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    tonic_prost_build::configure()
        .codec_path("crate::codec::Codec")
        .bytes(".ontoworld.v1.Table.arrow_ipc")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
