//! Keeps the results of slow steps under `target/`, named by everything that they depend on.

use std::collections::BTreeMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use crate::{Run, cargo, target_folder, tool, workspace_root};

/// The path of a file or folder that `make` creates once for each `key`, however many processes ask at a time.
pub fn cached(name: &str, key: impl Hash, make: impl FnOnce(&Path)) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = target_folder("cache");
    let name = format!("{:016x}-{name}", hasher.finish());
    let path = folder.join(&name);
    if !path.exists() {
        let lock = File::create(folder.join(format!("{name}.lock"))).expect("cannot create a lock file");
        lock.lock().expect("cannot lock the cache");
        if !path.exists() {
            // An interrupted run must leave nothing under the final name.
            let workshop = crate::scratch();
            let unfinished = workshop.path().join(&name);
            make(&unfinished);
            std::fs::rename(&unfinished, &path).expect("cannot move a result into the cache");
        }
    }
    path
}

/// What `program --version` prints: part of the key of whatever it makes.
pub(crate) fn version_of(program: &str) -> String {
    static VERSIONS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let mut versions = VERSIONS.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    versions.entry(program.to_owned()).or_insert_with(|| tool(program).arg("--version").run()).clone()
}

/// The unpacked sources of a crate in the workspace's lock file.
pub fn crate_source(name: &str) -> PathBuf {
    static METADATA: LazyLock<serde_json::Value> = LazyLock::new(|| {
        let json = cargo().current_dir(workspace_root()).args(["metadata", "--format-version=1"]).run();
        serde_json::from_str(&json).expect("cargo prints JSON")
    });
    let packages = METADATA["packages"].as_array().expect("cargo lists packages");
    let package = packages.iter().find(|package| package["name"] == name);
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    Path::new(manifest.unwrap_or_else(|| panic!("no crate {name} in Cargo.lock"))).with_file_name("")
}
