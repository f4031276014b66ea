//! GCC's linker plugin, which compiles the objects that hold intermediate code.
//!
//! The plugin is a C library with a C interface of tagged callbacks, so this is one of the few places with `unsafe`.
//! The callbacks get no context, so what they exchange with the linker is in one static.

#![allow(unsafe_code)]

mod abi;

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use barelink_diag::catalog::link::LINK_TIME_OPTIMISATION;
use barelink_diag::{Diagnostic, Result};

pub use abi::Resolution;

use crate::bytes::{Bytes, join, keep, text, to_path};
use crate::options::{Options, OutputKind};
use abi::{InputFile, OK, Status, Tag, Transfer};

/// A symbol of an intermediate file.
pub struct Declared {
    pub name: Bytes,
    pub is_defined: bool,
    pub is_weak: bool,
    pub is_common: bool,
    /// As in `st_other`.
    pub visibility: u8,
    pub size: u64,
    pub comdat: Option<Bytes>,
}

/// What the plugin adds to the link.
pub enum Addition {
    File(Bytes),
    Library(Bytes),
    SearchDir(Bytes),
}

struct Exchange {
    claim_file: Option<unsafe extern "C" fn(*const InputFile, *mut c_int) -> Status>,
    all_symbols_read: Option<unsafe extern "C" fn() -> Status>,
    cleanup: Option<unsafe extern "C" fn() -> Status>,
    declared: Vec<Declared>,
    /// For each claimed file, whose handle is its position plus one.
    resolutions: Vec<Vec<Resolution>>,
    additions: Vec<Addition>,
    output: Option<Bytes>,
}

static EXCHANGE: Mutex<Exchange> = Mutex::new(Exchange {
    claim_file: None,
    all_symbols_read: None,
    cleanup: None,
    declared: Vec::new(),
    resolutions: Vec::new(),
    additions: Vec::new(),
    output: None,
});

/// Never held across a call into the plugin, which calls back.
fn exchange() -> MutexGuard<'static, Exchange> {
    EXCHANGE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn failure(message: String) -> Diagnostic {
    Diagnostic::error(&LINK_TIME_OPTIMISATION, message)
}

/// The plugin may keep the pointer.
fn c_string(bytes: &[u8]) -> *const c_char {
    keep(CString::new(bytes).unwrap_or_default()).as_ptr()
}

/// Dropping it lets the plugin delete its temporary files.
pub struct Plugin {
    claimed: usize,
}

impl Plugin {
    /// `output` is removed if the plugin ends the process.
    pub fn load(path: Bytes, options: &Options, output: Bytes) -> Result<Self> {
        let unusable = |error: libloading::Error| failure(format!("cannot load the plugin `{}`: {error}", text(path)));
        // SAFETY: the user's compiler driver names this library for exactly this use. It is never unloaded.
        let library = keep(unsafe { libloading::Library::new(to_path(path)) }.map_err(unusable)?);
        // SAFETY: this is the signature that the plugin interface gives `onload`.
        let onload =
            unsafe { library.get::<unsafe extern "C" fn(*const Transfer) -> Status>(c"onload") }.map_err(unusable)?;
        let kind = match options.kind {
            OutputKind::Relocatable => 0,
            OutputKind::Executable => 1,
            OutputKind::PositionIndependent => 3,
        };
        let mut transfers = vec![
            Transfer::number(Tag::ApiVersion, 1),
            Transfer::number(Tag::LinkerOutput, kind),
            Transfer::pointer(Tag::OutputName, c_string(output).cast()),
            Transfer::pointer(Tag::Message, message as *const c_void),
            Transfer::pointer(Tag::RegisterClaimFile, register_claim_file as *const c_void),
            Transfer::pointer(Tag::RegisterAllSymbolsRead, register_all_symbols_read as *const c_void),
            Transfer::pointer(Tag::RegisterCleanup, register_cleanup as *const c_void),
            Transfer::pointer(Tag::AddSymbols, add_symbols as *const c_void),
            Transfer::pointer(Tag::GetSymbols, get_symbols as *const c_void),
            Transfer::pointer(Tag::GetSymbolsV2, get_symbols as *const c_void),
            Transfer::pointer(Tag::AddInputFile, add_input_file as *const c_void),
            Transfer::pointer(Tag::AddInputLibrary, add_input_library as *const c_void),
            Transfer::pointer(Tag::SetExtraLibraryPath, set_extra_library_path as *const c_void),
        ];
        // These name libraries to search again, which this linker does by itself, as GNU ld does.
        let passed = options.plugin_options.iter().filter(|option| !option.starts_with(b"-pass-through="));
        transfers.extend(passed.map(|option| Transfer::pointer(Tag::Option, c_string(option).cast())));
        transfers.push(Transfer::number(Tag::End, 0));
        exchange().output = Some(output);
        // SAFETY: the list ends with `End`, and each tag has the kind of value that the interface gives it.
        match unsafe { onload(transfers.leak().as_ptr()) } {
            OK => Ok(Self { claimed: 0 }),
            _ => Err(failure(format!("the plugin `{}` refuses to start", text(path)))),
        }
    }

    /// The symbols of the object at `offset` in the file, or `None` if the plugin does not want it.
    pub fn claim(&mut self, path: Bytes, offset: u64, size: u64) -> Result<Option<Vec<Declared>>> {
        let Some(hook) = exchange().claim_file else { return Ok(None) };
        let path = crate::bytes::from_path(&crate::report::reproduce::locate(path));
        let file =
            std::fs::File::open(to_path(path)).map_err(|error| Diagnostic::io("read", &to_path(path), &error))?;
        let handle = std::ptr::without_provenance(self.claimed + 1);
        let input = InputFile {
            name: c_string(path),
            descriptor: abi::descriptor(&file),
            offset: offset as i64,
            size: size as i64,
            handle,
        };
        let mut claimed = 0;
        // SAFETY: both pointers are valid for the call, and the descriptor stays open until it returns.
        if unsafe { hook(&raw const input, &raw mut claimed) } != OK {
            return Err(failure(format!("the plugin cannot read `{}`", text(path))));
        }
        self.claimed += usize::from(claimed != 0);
        Ok((claimed != 0).then_some(std::mem::take(&mut exchange().declared)))
    }

    /// Runs the compiler. `resolutions` has a list for each claimed file, in the order of its symbols.
    pub fn compile(&mut self, resolutions: Vec<Vec<Resolution>>) -> Result<Vec<Addition>> {
        exchange().resolutions = resolutions;
        let hook = exchange().all_symbols_read;
        // SAFETY: the plugin registered this function for this moment.
        match hook.map_or(OK, |hook| unsafe { hook() }) {
            OK => Ok(std::mem::take(&mut exchange().additions)),
            _ => Err(failure("the plugin could not compile the intermediate code".into())),
        }
    }
}

fn clean_up() {
    let hook = exchange().cleanup.take();
    // SAFETY: the plugin registered this function, and it is called once.
    hook.map(|hook| unsafe { hook() });
}

impl Drop for Plugin {
    fn drop(&mut self) {
        clean_up();
    }
}

/// # Safety
/// `pointer` is null or a C string.
unsafe fn copied(pointer: *const c_char) -> Option<Bytes> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| join(&[unsafe { CStr::from_ptr(pointer) }.to_bytes()]))
}

/// Declared with `...` in C. GCC's plugin passes plain text, or `%s` and one string, which arrives like a named
/// argument everywhere but on Apple's ARM.
unsafe extern "C" fn message(level: c_int, format: *const c_char, argument: *const c_char) -> Status {
    const WARNING: c_int = 1;
    const FATAL: c_int = 3;
    // SAFETY: the format is a C string, and so is the argument where the format says so.
    let said = match unsafe { copied(format) }.unwrap_or_default() {
        b"%s" if !cfg!(all(target_vendor = "apple", target_arch = "aarch64")) => {
            unsafe { copied(argument) }.unwrap_or_default()
        }
        plain => plain,
    };
    if level <= WARNING {
        Diagnostic::warning(&LINK_TIME_OPTIMISATION, text(said))
    } else {
        failure(text(said).into())
    }
    .emit();
    // The plugin does not expect a fatal message to return.
    if level == FATAL {
        clean_up();
        exchange().output.into_iter().for_each(|stale| barelink_image::OutputFile::remove(&to_path(stale)));
        std::process::exit(1);
    }
    OK
}

extern "C" fn register_claim_file(hook: unsafe extern "C" fn(*const InputFile, *mut c_int) -> Status) -> Status {
    exchange().claim_file = Some(hook);
    OK
}

extern "C" fn register_all_symbols_read(hook: unsafe extern "C" fn() -> Status) -> Status {
    exchange().all_symbols_read = Some(hook);
    OK
}

extern "C" fn register_cleanup(hook: unsafe extern "C" fn() -> Status) -> Status {
    exchange().cleanup = Some(hook);
    OK
}

unsafe extern "C" fn add_symbols(_: *const c_void, count: c_int, symbols: *const abi::Symbol) -> Status {
    for index in 0..count.max(0) as usize {
        // SAFETY: the plugin passes `count` symbols, whose name and key are null or C strings.
        let (symbol, name, comdat) = unsafe {
            let symbol = &*symbols.add(index);
            (symbol, copied(symbol.name), copied(symbol.comdat_key))
        };
        let kind = symbol.kind & 0xff;
        exchange().declared.push(Declared {
            name: name.unwrap_or_default(),
            is_defined: !matches!(kind, abi::UNDEFINED | abi::WEAK_UNDEFINED),
            is_weak: matches!(kind, abi::WEAK_DEFINED | abi::WEAK_UNDEFINED),
            is_common: kind == abi::COMMON,
            // The plugin counts default, protected, internal, hidden.
            visibility: [0, 3, 1, 2][symbol.visibility as usize & 3],
            size: symbol.size,
            comdat: comdat.filter(|key| !key.is_empty()),
        });
    }
    OK
}

unsafe extern "C" fn get_symbols(handle: *const c_void, count: c_int, symbols: *mut abi::Symbol) -> Status {
    let exchange = exchange();
    let Some(resolutions) = exchange.resolutions.get(handle.addr().wrapping_sub(1)) else { return abi::BAD_HANDLE };
    for (index, &resolution) in resolutions.iter().take(count.max(0) as usize).enumerate() {
        // SAFETY: the plugin passes `count` symbols for us to fill in.
        unsafe { (*symbols.add(index)).resolution = resolution as c_int };
    }
    OK
}

/// # Safety
/// `name` is null or a C string.
unsafe fn add(addition: fn(Bytes) -> Addition, name: *const c_char) -> Status {
    // SAFETY: the caller's promise.
    exchange().additions.extend(unsafe { copied(name) }.map(addition));
    OK
}

// SAFETY, for these three: the plugin passes a C string.
unsafe extern "C" fn add_input_file(path: *const c_char) -> Status {
    unsafe { add(Addition::File, path) }
}

unsafe extern "C" fn add_input_library(name: *const c_char) -> Status {
    unsafe { add(Addition::Library, name) }
}

unsafe extern "C" fn set_extra_library_path(path: *const c_char) -> Status {
    unsafe { add(Addition::SearchDir, path) }
}
