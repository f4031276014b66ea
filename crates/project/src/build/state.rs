//! Remembers what each step of the last build read, so that the next one can tell which steps to skip.
//!
//! A step's fingerprint covers its command, and the size and times of its output and of every file that it read.
//! Times are compared for equality, so restoring an older file counts as a change too.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use barelink_diag::Result;
use barelink_image::OutputFile;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Variables that change what the compiler or the linker does.
const ENVIRONMENT: [&str; 8] = [
    "COMPILER_PATH",
    "GCC_EXEC_PREFIX",
    "SOURCE_DATE_EPOCH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "BARELINK_LIKE_LD",
];

pub struct State {
    root: PathBuf,
    file: PathBuf,
    steps: BTreeMap<String, Record>,
    changed: bool,
    /// The project's files by name. A new one can hide a header of the same name in another folder.
    namesakes: HashMap<OsString, Vec<String>>,
    stamps: HashMap<String, u64>,
}

#[derive(Serialize, Deserialize)]
struct Record {
    fingerprint: u64,
    files: Vec<String>,
    result: serde_json::Value,
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl State {
    /// A missing or damaged file means that nothing is known, and everything is built.
    pub fn load(root: &Path, file: PathBuf) -> Self {
        let steps = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
        Self { root: root.into(), file, steps, changed: false, namesakes: HashMap::new(), stamps: HashMap::new() }
    }

    pub fn save(&self) -> Result<()> {
        if !self.changed {
            return Ok(());
        }
        OutputFile::write(&self.file, &serde_json::to_vec(&self.steps).expect("records are plain data"))
    }

    pub fn notice(&mut self, project_files: &[String]) {
        for path in project_files {
            self.namesakes
                .entry(Path::new(path).file_name().unwrap_or_default().into())
                .or_default()
                .push(path.clone());
        }
    }

    /// The result of the step called `name`, if running it again would give the same.
    pub fn fresh<T: DeserializeOwned>(&mut self, name: &str, command: impl Hash) -> Option<T> {
        let (name, record) = self.steps.remove_entry(name)?;
        if self.fingerprint(command, &record.files) != record.fingerprint {
            self.changed = true;
            return None;
        }
        let result = T::deserialize(&record.result).ok();
        self.steps.insert(name, record);
        result
    }

    /// Notes a step that began at `started` and has succeeded.
    pub fn record(
        &mut self,
        name: &str,
        command: impl Hash,
        started: SystemTime,
        files: Files,
        result: impl Serialize,
    ) {
        // An input that was saved while the step ran may have been read before that.
        let running = started..SystemTime::now();
        let modified = |path: &String| self.root.join(path).metadata().and_then(|metadata| metadata.modified());
        if files.read.iter().any(|path| modified(path).is_ok_and(|time| running.contains(&time))) {
            return;
        }
        for path in &files.written {
            self.stamps.remove(path);
        }
        let mut files = [files.read, files.written].concat();
        files.sort();
        files.dedup();
        let result = serde_json::to_value(result).expect("results are plain data");
        let record = Record { fingerprint: self.fingerprint(command, &files), files, result };
        self.steps.insert(name.into(), record);
        self.changed = true;
    }

    fn fingerprint(&mut self, command: impl Hash, files: &[String]) -> u64 {
        let mut hasher = DefaultHasher::new();
        (command, ENVIRONMENT.map(std::env::var_os)).hash(&mut hasher);
        for path in files {
            let stamp = self.stamps.get(path).copied().unwrap_or_else(|| {
                let namesakes = Path::new(path).file_name().and_then(|name| self.namesakes.get(name));
                let stamp = hash((stamp(&self.root.join(path)), namesakes));
                self.stamps.insert(path.clone(), stamp);
                stamp
            });
            stamp.hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// What a step touched. Paths may be relative to the project.
pub struct Files {
    pub read: Vec<String>,
    pub written: Vec<String>,
}

fn stamp(path: &Path) -> Option<impl Hash + use<>> {
    let metadata = path.metadata().ok()?;
    // Unlike the modification time, no program can set this one back.
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        (metadata.ctime(), metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = ();
    Some((metadata.len(), metadata.modified().ok(), changed))
}
