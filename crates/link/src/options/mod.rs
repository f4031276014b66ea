//! What the command line asks for.

mod help;
mod parse;
mod response;
mod table;

use barelink_script::ast::SortKey;

use crate::bytes::Bytes;
use crate::dialect::{Dialect, Releases};
use crate::input::Machine;

pub use help::{help, version};
pub use response::expand_response_files;
pub(crate) use table::number;

#[derive(Default)]
pub struct Options {
    /// The arguments, with response files expanded.
    pub arguments: Vec<Bytes>,
    /// What counts by its position on the line.
    pub operands: Vec<Operand>,
    pub output: Option<Bytes>,
    pub output_format: Option<Bytes>,
    pub kind: OutputKind,
    pub machine: Option<Machine>,
    pub big_endian: Option<bool>,
    pub dialect: Option<Dialect>,
    /// What holds without `--like-ld`.
    pub releases: Releases,
    pub default_script: Option<Bytes>,
    pub search_dirs: Vec<Bytes>,
    pub sysroot: Bytes,
    pub plugin: Option<Bytes>,
    pub plugin_options: Vec<Bytes>,

    pub entry: Option<Bytes>,
    pub init: Option<Bytes>,
    pub fini: Option<Bytes>,
    pub undefined: Vec<Bytes>,
    pub required: Vec<Bytes>,
    pub wrapped: Vec<Bytes>,
    pub unresolved: Unresolved,
    pub ignored_unresolved: Vec<Bytes>,
    pub allow_duplicates: bool,
    pub define_common: Option<bool>,
    pub sort_common: Option<CommonOrder>,
    pub resolve_groups: bool,
    /// `-Ur`: a partial link defines `__start_NAME` and its like.
    pub bounds_in_partial_link: bool,

    pub gc_sections: bool,
    pub gc_keep_exported: bool,
    pub start_stop_gc: bool,
    pub sort_section: Option<SortKey>,
    pub orphans: Orphans,
    pub unique_orphans: bool,
    pub unique_sections: Vec<Bytes>,
    pub section_starts: Vec<(Bytes, u64)>,
    pub segment_starts: Vec<(Bytes, u64)>,
    pub paging: Paging,
    separate_code: bool,
    pub max_page_size: Option<u64>,
    pub common_page_size: Option<u64>,
    pub executable_stack: Option<bool>,
    pub stack_size: Option<u64>,
    pub shrink: crate::shrink::Switches,
    pub no_relax: bool,
    pub no_relax_gp: bool,
    pub no_check_sections: bool,
    pub non_contiguous_regions: bool,
    pub warn_non_contiguous: bool,
    pub eh_frame_hdr: bool,
    pub build_id: Option<BuildId>,
    pub package_metadata: Bytes,
    pub dynamic: Dynamic,
    pub arm: ArmOptions,

    pub emit_relocations: bool,
    pub strip: Strip,
    pub discard: Option<Discard>,

    pub unique_locals: bool,
    pub retained_symbols: Option<Bytes>,

    pub reports: Reports,
    pub queries: Queries,
    pub fatal_warnings: bool,
    pub no_warnings: bool,
    pub no_warn_mismatch: bool,
    pub warn_common: bool,
    /// `--check` or `--no-check`.
    pub check: Option<bool>,
    pub chip: Option<String>,

    /// The state that applies to the next input, and the states saved by `--push-state`.
    mode: InputMode,
    saved_modes: Vec<InputMode>,
}

#[derive(Clone, Copy)]
pub enum Operand {
    File(Bytes, InputMode),
    Library(Bytes, InputMode),
    JustSymbols(Bytes),
    Script(Bytes),
    Defsym(Bytes),
    StartGroup,
    EndGroup,
}

#[derive(Clone, Copy, Default)]
pub struct InputMode {
    pub whole_archive: bool,
    /// `-b binary`.
    pub raw: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum OutputKind {
    #[default]
    Executable,
    PositionIndependent,
    Relocatable,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Unresolved {
    #[default]
    Error,
    Warn,
    Ignore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommonOrder {
    Ascending,
    Descending,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Orphans {
    #[default]
    Place,
    Warn,
    Error,
    Discard,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Paging {
    #[default]
    Paged,
    /// `-n`.
    Unpaged,
    /// `-N`: also makes code writable.
    Writable,
}

#[derive(Clone)]
pub enum BuildId {
    Sha1,
    Md5,
    Given(Vec<u8>),
    /// Also drops the ids of the inputs.
    None,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strip {
    #[default]
    Nothing,
    Debug,
    All,
}

/// Which local symbols to leave out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Discard {
    Nothing,
    Labels,
    All,
}

/// What a position-independent executable tells its loader.
#[derive(Default)]
pub struct Dynamic {
    pub interpreter: Option<Bytes>,
    pub no_interpreter: bool,
    pub no_sysv_hash: bool,
    pub gnu_hash: Option<bool>,
    pub bind_now: bool,
    pub excluded_libraries: Vec<Bytes>,
    pub forbid_text_relocations: bool,
    pub no_combined_relocations: bool,
}

#[derive(Default)]
pub struct ArmOptions {
    pub be8: bool,
    pub target1_relative: bool,
    pub target2: Target2,
    pub fix_v4bx: bool,
    pub use_blx: bool,
    pub no_fix_arm1176: bool,
    pub fix_cortex_a8: Option<bool>,
    pub pic_veneers: bool,
    pub stub_group_size: Option<i64>,
    pub no_merge_exidx: bool,
    pub no_enum_size_warning: bool,
    pub no_wchar_size_warning: bool,
    pub thumb_entry: bool,
    pub cmse_implib: bool,
    pub in_implib: Option<Bytes>,
    pub out_implib: Option<Bytes>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Target2 {
    #[default]
    Relative,
    Absolute,
    GotRelative,
}

#[derive(Default)]
pub struct Reports {
    /// `-` is standard output.
    pub map: Option<Bytes>,
    pub no_map_discarded: bool,
    pub cross_references: bool,
    pub memory_usage: bool,
    pub collected_sections: bool,
    /// How many times `-t` was given.
    pub trace: u8,
    pub traced_symbols: Vec<Bytes>,
    pub why_live: Vec<Bytes>,
    pub dependency_file: Option<Bytes>,
    pub reproduce: Option<Bytes>,
    pub replay: Option<Bytes>,
    pub no_demangle: bool,
}

/// Questions about the linker itself.
#[derive(Default)]
pub struct Queries {
    pub help: bool,
    /// `--version`, which ends the run.
    pub version_only: bool,
    pub version: bool,
    pub emulations: bool,
    pub verbose: bool,
    pub sysroot: bool,
    pub output_format: bool,
}

impl Options {
    pub fn dialect(&self, machine: Option<Machine>) -> Dialect {
        let Releases { arm, riscv } = self.releases;
        let recorded = machine.map_or(arm.or(riscv), |machine| if machine == Machine::Arm { arm } else { riscv });
        self.dialect.or(recorded).unwrap_or(Dialect::NEWEST)
    }

    pub fn is_relocatable(&self) -> bool {
        self.kind == OutputKind::Relocatable
    }

    pub fn is_position_independent(&self) -> bool {
        self.kind == OutputKind::PositionIndependent
    }

    /// Whether the output has relocation sections for a later tool.
    pub fn keeps_relocations(&self) -> bool {
        self.emit_relocations || self.is_relocatable()
    }

    /// Whether section groups pass to the output as groups.
    pub fn keeps_groups(&self) -> bool {
        self.is_relocatable() && !self.resolve_groups
    }

    pub fn names_script(&self) -> bool {
        self.default_script.is_some() || self.operands.iter().any(|operand| matches!(operand, Operand::Script(_)))
    }

    pub fn has_inputs(&self) -> bool {
        self.operands.iter().any(|operand| !matches!(operand, Operand::StartGroup | Operand::EndGroup))
    }
}
