//! Where start-up ends: at `main`, wherever the compiler left it, or at a symbol that the user names.

use barelink_diag::catalog::boot::NOT_CHECKABLE;
use barelink_diag::{Diagnostic, Result, demangle};
use barelink_image::elf::abi;
use barelink_image::{Symbol, dwarf};

use crate::names;
use crate::program::Program;

pub enum Goal {
    Main(u64),
    /// The places where the debug data says that `main` was inlined.
    InlinedMain(Vec<u64>),
    Symbol(String, u64),
    /// Nothing marks `main`, so start-up ends when it has met all its duties.
    DutiesMet {
        /// Link-time optimisation made the image, so there was very likely a `main` to inline.
        is_optimised: bool,
    },
}

impl Goal {
    pub fn find(program: &Program, until: Option<&str>) -> Result<Self> {
        if let Some(name) = until {
            let address = function(program, name).ok_or_else(|| {
                Diagnostic::error(&NOT_CHECKABLE, format!("`{}` has no function `{name}`", program.firmware.name))
                    .help("`barelink nm` lists its symbols; a function that was inlined everywhere has none")
            })?;
            return Ok(if name == "main" { Self::Main(address) } else { Self::Symbol(name.into(), address) });
        }
        if let Some(address) = function(program, "main") {
            return Ok(Self::Main(address));
        }
        let copies = dwarf::inlined_copies(&program.firmware.elf, "main").into_iter().map(|start| start.0);
        let places: Vec<_> = copies.filter(|&start| program.is_code(start)).map(|start| start & !1).collect();
        if !places.is_empty() {
            return Ok(Self::InlinedMain(places));
        }
        Ok(Self::DutiesMet { is_optimised: program.global("main").is_some() || has_lto_file(program) })
    }

    pub fn entry_point(program: &Program) -> Self {
        Self::Symbol("the entry point".into(), program.firmware.entry().0 & !1)
    }

    pub fn addresses(&self) -> &[u64] {
        match self {
            Self::Main(address) | Self::Symbol(_, address) => std::slice::from_ref(address),
            Self::InlinedMain(places) => places,
            Self::DutiesMet { .. } => &[],
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Main(_) | Self::InlinedMain(_) => "`main`".into(),
            Self::Symbol(name, _) => format!("`{name}`"),
            Self::DutiesMet { .. } => "the end of start-up".into(),
        }
    }
}

/// GCC may leave that file nameless. So does GNU ld with its own symbols, whose only code is veneers.
fn has_lto_file(program: &Program) -> bool {
    let is_code = |symbol: &Symbol| symbol.mapping().is_some_and(|kind| kind != b'd');
    let files = program.symbols().chunk_by(|_, next| next.kind != abi::STT_FILE);
    files.filter(|symbols| symbols[0].kind == abi::STT_FILE).any(|symbols| match symbols[0].name {
        b"" => symbols.iter().any(is_code) && !symbols.iter().any(Symbol::is_veneer),
        name => name == b"<artificial>" || names::mentions(name, &["ltrans"]),
    })
}

/// By its symbol, by a compiler's clone of it such as `main.isra.0`, or by its C++ or Rust name.
fn function(program: &Program, name: &str) -> Option<u64> {
    let is_code = |&address: &u64| program.is_code(address);
    let code = || {
        program
            .symbols()
            .iter()
            .filter(|it| it.section_index().is_some_and(|at| program.firmware.sections[at].is_code()))
    };
    let is_clone = |symbol: &[u8]| names::is_of(symbol, &[name]) && !names::mentions(symbol, &[".cold", ".part"]);
    let is_mangled = |symbol: &[u8]| name != "main" && demangle(symbol).split('(').next() == Some(name);
    let address = (program.value_of(name).filter(is_code))
        .or_else(|| code().find(|symbol| is_clone(symbol.name) || is_mangled(symbol.name)).map(|symbol| symbol.value));
    address.map(|address| address & !1)
}
