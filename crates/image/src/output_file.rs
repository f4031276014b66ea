//! An output that appears whole or not at all.
//!
//! The bytes go to a temporary file beside the target, which takes the target's name on `commit`. A device or pipe
//! cannot be replaced, so it is sent a copy instead. Either way, the writer has a regular file to seek in.
//!
//! On Linux the temporary file has no name, so even a killed process leaves nothing behind.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use barelink_diag::{Diagnostic, Result};

use crate::InputFile;

/// The number of symbolic links that Linux follows.
const MAX_LINKS: usize = 40;

pub struct OutputFile {
    file: File,
    /// As the user wrote it, for messages.
    path: PathBuf,
    target: Target,
    temporary: Temporary,
}

enum Target {
    Replace(PathBuf),
    Stream,
}

/// A path that is removed on drop, unless it has been taken or the file has none.
struct Temporary(Option<PathBuf>);

impl OutputFile {
    pub fn create(path: &Path) -> Result<Self> {
        Self::with_mode(path, 0o666)
    }

    pub fn create_executable(path: &Path) -> Result<Self> {
        Self::with_mode(path, 0o777)
    }

    /// Creates, fills and commits in one step.
    pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
        let output = Self::create(path)?;
        output.file().write_all(bytes).map_err(|error| output.error(&error))?;
        output.commit()
    }

    /// Removes the file that an output at `path` would replace, if it can. Devices and symbolic links stay.
    pub fn remove(path: &Path) {
        if let Ok(Target::Replace(target)) = find_target(path) {
            let _ = fs::remove_file(target);
        }
    }

    fn with_mode(path: &Path, mode: u32) -> Result<Self> {
        let open = || {
            let target = find_target(path)?;
            let (file, temporary) = match &target {
                Target::Replace(target) => create_temporary(target.parent().unwrap_or(target), mode),
                Target::Stream => create_temporary(&std::env::temp_dir(), 0o600),
            }?;
            Ok(Self { file, path: path.to_owned(), target, temporary })
        };
        open().map_err(|error| Diagnostic::io("write", path, &error))
    }

    /// An empty regular file, open for reading and writing.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Says that `filled` of the first `size` bytes are about to be written. Linux takes them a quarter quicker into
    /// blocks that it has set aside. A file that is mostly holes stays sparse.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn reserve(&self, size: u64, filled: u64) {
        #[cfg(target_os = "linux")]
        if size >= 1 << 20 && filled > size / 2 {
            // If the disk is full, the write says so.
            let _ = rustix::fs::fallocate(&self.file, rustix::fs::FallocateFlags::KEEP_SIZE, 0, size);
        }
    }

    /// What has been written so far.
    pub fn contents(&self) -> Result<InputFile> {
        self.file().rewind().and_then(|()| InputFile::from_file(&self.file)).map_err(|error| self.error(&error))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The diagnostic for a failed write to [`Self::file`].
    pub fn error(&self, error: &io::Error) -> Diagnostic {
        Diagnostic::io("write", &self.path, error)
    }

    pub fn commit(mut self) -> Result<()> {
        self.deliver().map_err(|error| self.error(&error))
    }

    fn deliver(&mut self) -> io::Result<()> {
        match (&self.target, &self.temporary.0) {
            (Target::Replace(target), Some(temporary)) => {
                // ext4 flushes the new file to disk when it is renamed over an old one. If the old one cannot be
                // removed, the rename says why. Windows may remove a file that is in use, and then refuse its name.
                if cfg!(target_os = "linux") {
                    let _ = fs::remove_file(target);
                }
                fs::rename(temporary, target)?;
                self.temporary.0 = None;
            }
            #[cfg(target_os = "linux")]
            (Target::Replace(target), None) => unnamed::publish(&self.file, target)?,
            _ => {
                self.file.rewind()?;
                io::copy(&mut self.file, &mut OpenOptions::new().write(true).truncate(cfg!(unix)).open(&self.path)?)?;
            }
        }
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if let Some(path) = &self.0 {
            let _ = fs::remove_file(path);
        }
    }
}

/// Follows symbolic links, dangling ones too, so that a link is written through rather than replaced.
fn find_target(path: &Path) -> io::Result<Target> {
    // Windows knows `NUL` and `CON` by name, in any folder.
    if cfg!(windows) && std::path::absolute(path)?.as_os_str().as_encoded_bytes().starts_with(br"\\.\") {
        return Ok(Target::Stream);
    }
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        // These name an open descriptor. Its owner would not see a file that replaced the one behind it.
        if path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd") {
            return Ok(Target::Stream);
        }
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_symlink() => path = path.with_file_name("").join(fs::read_link(&path)?),
            Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(found) if !found.is_file() => return Ok(Target::Stream),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => return Ok(Target::Replace(path)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has file modes"))]
fn create_temporary(directory: &Path, mode: u32) -> io::Result<(File, Temporary)> {
    let mut options = OpenOptions::new();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    #[cfg(target_os = "linux")]
    if let Some(file) = unnamed::create(options.clone(), directory) {
        return Ok((file, Temporary(None)));
    }
    options.create_new(true);
    let mut attempt = 0;
    loop {
        let path = directory.join(format!(".barelink-{}-{attempt}.tmp", std::process::id()));
        match options.open(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
            opened => return Ok((opened?, Temporary(Some(path)))),
        }
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::ffi::CString;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    use super::*;

    /// The only way to give such a file a name without privileges.
    const DESCRIPTORS: &str = "/proc/self/fd";

    /// `None` where the file system cannot do it.
    pub fn create(mut options: OpenOptions, directory: &Path) -> Option<File> {
        let file = options.custom_flags(libc::O_TMPFILE).open(directory.join(".")).ok();
        file.filter(|_| Path::new(DESCRIPTORS).exists())
    }

    #[allow(unsafe_code)]
    pub fn publish(file: &File, target: &Path) -> io::Result<()> {
        let from = CString::new(format!("{DESCRIPTORS}/{}", file.as_raw_fd()))?;
        let (to, here) = (CString::new(target.as_os_str().as_encoded_bytes())?, libc::AT_FDCWD);
        // SAFETY: both paths end in a zero and outlive the call.
        while unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), libc::AT_SYMLINK_FOLLOW) } != 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::AlreadyExists {
                return Err(error);
            }
            // Another process that writes the same output may remove it first.
            match fs::remove_file(target) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_file_stays_until_commit() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        OutputFile::write(&path, b"old").unwrap();
        let abandoned = OutputFile::create(&path).unwrap();
        abandoned.file().write_all(b"new").unwrap();
        drop(abandoned);
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn links_and_pipes_are_written_through() {
        let directory = tempfile::tempdir().unwrap();
        let link = directory.path().join("link");
        std::os::unix::fs::symlink("real", &link).unwrap();
        OutputFile::write(&link, b"data").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(directory.path().join("real")).unwrap(), b"data");

        let (reader, writer) = io::pipe().unwrap();
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&writer);
        OutputFile::write(format!("/dev/fd/{descriptor}").as_ref(), b"piped").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(reader).unwrap(), "piped");
    }
}
