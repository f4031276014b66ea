//! An input file's bytes, mapped when that is cheaper than reading.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use barelink_diag::{Diagnostic, Result};
use memmap2::{Mmap, MmapOptions};

/// Below this size, one `read` costs less than a mapping and its page faults.
const MAP_THRESHOLD: u64 = 64 << 10;
/// Once this much has been read, fresh memory is the dearer, and all but the smallest files are mapped.
const MUCH_READ: u64 = 128 << 20;
const LATER_MAP_THRESHOLD: u64 = 4 << 10;
/// Linux allows a process 65,530 mappings, and the heap needs some. Further files are read.
const MAX_MAPPINGS: u64 = 50_000;
/// A pipe or device has no size to check beforehand, and may never end.
const MAX_STREAM_SIZE: u64 = 512 << 20;

static BYTES_READ: AtomicU64 = AtomicU64::new(0);
static MAPPINGS: AtomicU64 = AtomicU64::new(0);

pub struct InputFile(Storage);

enum Storage {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl InputFile {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| Self::from_file(&file));
        #[cfg(unix)]
        if let Ok(Self(Storage::Mapped(mapping))) = &opened {
            crate::signals::watch_mapping(mapping, path);
        }
        opened.map_err(|error| Diagnostic::io("read", path, &error))
    }

    pub fn from_file(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let threshold = if BYTES_READ.load(Relaxed) < MUCH_READ { MAP_THRESHOLD } else { LATER_MAP_THRESHOLD };
        if metadata.is_file() && metadata.len() >= threshold && MAPPINGS.fetch_add(1, Relaxed) < MAX_MAPPINGS {
            return map(file, metadata.len()).map(|mapping| Self(Storage::Mapped(mapping)));
        }
        BYTES_READ.fetch_add(metadata.len(), Relaxed);
        // Stopping at a known size saves the call that would find the end.
        let size = Some(metadata.len()).filter(|&size| metadata.is_file() && size > 0);
        let mut bytes = Vec::with_capacity(metadata.len().min(MAX_STREAM_SIZE) as usize);
        file.take(size.unwrap_or(MAX_STREAM_SIZE)).read_to_end(&mut bytes)?;
        if size.is_none() && bytes.len() as u64 == MAX_STREAM_SIZE {
            return Err(io::Error::other("a pipe or device may supply at most 512 MiB"));
        }
        Ok(Self(Storage::Read(bytes)))
    }
}

#[allow(unsafe_code)]
fn map(file: &File, size: u64) -> io::Result<Mmap> {
    // SAFETY: the mapping is only read, and barelink never writes into an existing file: `OutputFile` replaces it
    // with a new one. Like every linker, we rely on other programs leaving the inputs alone while we run.
    let mapping = unsafe { MmapOptions::new().len(size.try_into().map_err(io::Error::other)?).map(file) }?;
    // Often only the head is read, as of an archive. Setting it apart keeps Linux from mapping 2 MiB for it.
    #[cfg(target_os = "linux")]
    if mapping.len() > 2 << 20 {
        mapping.advise_range(memmap2::Advice::Sequential, 0, MAP_THRESHOLD as usize)?;
    }
    Ok(mapping)
}

impl From<Vec<u8>> for InputFile {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Storage::Read(bytes))
    }
}

impl std::ops::Deref for InputFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Mapped(mapping) => mapping,
            Storage::Read(bytes) => bytes,
        }
    }
}
