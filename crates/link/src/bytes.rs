//! Names and contents, which are bytes that live as long as the process.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};
use std::path::{Path, PathBuf};

pub type Bytes = &'static [u8];

/// Hash order never reaches an output, so a fixed seed only saves the start-up cost of a random one.
pub type Hashing = foldhash::fast::FixedState;
pub type Map<K, V> = hashbrown::HashMap<K, V, Hashing>;
pub type Set<K> = hashbrown::HashSet<K, Hashing>;

/// A name with its hash, which is computed once and often on another thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Hashed {
    pub hash: u32,
    pub bytes: Bytes,
}

impl std::hash::Hash for Hashed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u32(self.hash);
    }
}

impl Hashed {
    #[inline]
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, hash: hash(bytes) }
    }
}

#[inline]
pub fn hash(bytes: &[u8]) -> u32 {
    let mut hasher = Hashing::default().build_hasher();
    hasher.write(bytes);
    hasher.finish() as u32
}

/// A hash table takes its bucket from the low bits of 64 and its tag from the high ones.
#[inline]
pub fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

pub fn keep<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

pub fn join(parts: &[&[u8]]) -> Bytes {
    parts.concat().leak()
}

pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}

pub fn to_path(bytes: &[u8]) -> PathBuf {
    barelink_image::text::os_string(bytes).into()
}

pub fn from_path(path: &Path) -> Bytes {
    join(&[path.as_os_str().as_encoded_bytes()])
}

/// Whether `__start_NAME` could be written in C.
pub fn is_c_identifier(name: &[u8]) -> bool {
    !name.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
