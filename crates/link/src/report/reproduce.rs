//! `--reproduce` packs a link into a tar archive, and `--replay` runs it from there.
//!
//! Names are meaning in a link: patterns match them, scripts and thin archives hold them, and `-b binary` makes
//! symbols of them. So no input is renamed. The archive has each under its full path below `root`, and `--replay`
//! makes the linker look there.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use barelink_diag::{Diagnostic, Result};
use barelink_image::OutputFile;

use crate::bytes::{Bytes, from_path, join, to_path};
use crate::input::peek_format;
use crate::options::Options;

const ROOT: &str = "root";

/// Under `--replay`, the folder in which the link first ran.
static REPLAYED_FOLDER: OnceLock<PathBuf> = OnceLock::new();
/// Under `--reproduce`, every file read so far. It outlives a link that fails while loading.
static JOURNAL: OnceLock<Mutex<BTreeMap<PathBuf, Bytes>>> = OnceLock::new();
/// What link-time optimisation wrote. A replay compiles these anew, so they are no inputs.
static GENERATED: Mutex<Vec<Bytes>> = Mutex::new(Vec::new());

/// Must come before the first input is read.
pub fn begin(options: &Options) {
    if let Some(folder) = options.reports.replay {
        REPLAYED_FOLDER.get_or_init(|| to_path(folder));
    }
    if options.reports.reproduce.is_some() {
        JOURNAL.get_or_init(Mutex::default);
    }
}

/// Where the input called `name` is.
pub fn locate(name: &[u8]) -> PathBuf {
    REPLAYED_FOLDER
        .get()
        .filter(|_| !is_generated(name))
        .map_or_else(|| to_path(name), |folder| below_root(&folder.join(to_path(name))))
}

pub fn note_read(name: &[u8], contents: Bytes) -> Bytes {
    if let Some(journal) = JOURNAL.get().filter(|_| !is_generated(name)) {
        journal.lock().unwrap_or_else(PoisonError::into_inner).insert(to_path(name), contents);
    }
    contents
}

pub fn note_generated(name: Bytes) -> Bytes {
    GENERATED.lock().unwrap_or_else(PoisonError::into_inner).push(name);
    name
}

fn is_generated(name: &[u8]) -> bool {
    GENERATED.lock().unwrap_or_else(PoisonError::into_inner).contains(&name)
}

fn below_root(absolute: &Path) -> PathBuf {
    let mut path = PathBuf::new();
    for part in absolute.components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::ParentDir => drop(path.pop()),
            Component::Prefix(drive) => path.push(drive.as_os_str().to_string_lossy().replace([':', '\\', '?'], "")),
            Component::RootDir | Component::CurDir => {}
        }
    }
    Path::new(ROOT).join(path)
}

pub fn write(options: &Options) -> Result<()> {
    let (Some(name), Some(journal)) = (options.reports.reproduce, JOURNAL.get()) else { return Ok(()) };
    let journal = journal.lock().unwrap_or_else(PoisonError::into_inner);
    let path = super::writable(options, None, name)?;
    let folder = REPLAYED_FOLDER.get().cloned().map_or_else(std::env::current_dir, Ok);
    let folder = folder.map_err(|error| Diagnostic::io("find", "the current folder".as_ref(), &error))?;
    let machine = journal.values().find_map(|contents| peek_format(contents)).map(|format| format.machine);
    let like = format!("--like-ld={}", options.dialect(machine)).leak().as_bytes();
    let response =
        response_file([join(&[b"--replay=", from_path(&folder)]), like].into_iter().chain(arguments(options)));
    let version = format!("barelink {}\n", env!("CARGO_PKG_VERSION"));
    let mut files: BTreeMap<_, _> =
        journal.iter().map(|(name, &bytes)| (below_root(&folder.join(name)), bytes)).collect();
    files.extend([("response.txt".into(), &response[..]), ("version.txt".into(), version.as_bytes())]);

    let output = OutputFile::create(&path)?;
    pack(path.file_stem().unwrap_or_default().as_ref(), &files, output.file()).map_err(|error| output.error(&error))?;
    output.commit()
}

/// The arguments without `--reproduce`, and with each output moved to the current folder.
fn arguments(options: &Options) -> Vec<Bytes> {
    let reports = &options.reports;
    // An option's value is the end of one of the arguments.
    let ends_with = |argument: Bytes, value: &Bytes| argument.as_ptr_range().end == value.as_ptr_range().end;
    let outputs = [options.output, reports.map, reports.dependency_file, options.arm.out_implib];
    let mut kept = Vec::new();
    for &argument in &options.arguments {
        if let Some(value) = reports.reproduce.filter(|value| ends_with(argument, value)) {
            kept.truncate(kept.len().saturating_sub(usize::from(value == argument)));
        } else if let Some(value) = outputs.iter().flatten().find(|value| ends_with(argument, value)) {
            let path = to_path(value);
            let name = path.file_name().filter(|_| !path.is_dir()).map_or(&b"."[..], |name| name.as_encoded_bytes());
            kept.push(join(&[&argument[..argument.len() - value.len()], name]));
        } else {
            kept.push(argument);
        }
    }
    kept
}

fn response_file(arguments: impl Iterator<Item = Bytes>) -> Vec<u8> {
    let mut file = Vec::new();
    for argument in arguments {
        let needs_quotes =
            argument.is_empty() || argument.iter().any(|byte| byte.is_ascii_whitespace() || *byte == b'\'');
        let quote = needs_quotes.then_some(b'"');
        let escaped =
            argument.iter().flat_map(|&byte| b"\\\"".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
        file.extend(quote.into_iter().chain(escaped).chain(quote).chain(*b"\n"));
    }
    file
}

/// Nothing of the machine or the time goes into the headers, so the same link gives the same archive.
fn pack(top: &Path, files: &BTreeMap<PathBuf, &[u8]>, out: impl Write) -> io::Result<()> {
    let mut archive = tar::Builder::new(BufWriter::new(out));
    for (name, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, top.join(name), *contents)?;
    }
    archive.into_inner()?.flush()
}
