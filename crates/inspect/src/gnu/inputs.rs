//! Opens a tool's operands, and presents each ELF file, archive member, HEX or S-record file as an [`Elf`].

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use barelink_diag::catalog::image::BAD_ELF;
use barelink_diag::{Diagnostic, Result, Severity};
use barelink_image::elf::{Header, abi};
use barelink_image::formats::{Format, Records};
use barelink_image::text::os_string;
use barelink_image::{Elf, Encoding, InputFile, RunAddress, Section};
use object::read::archive::{ArchiveFile, ArchiveMember};

use super::Printer;
use super::options::Given;

/// A file format as `--target` names it.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Elf(Encoding, abi::Machine),
    Flat(Format),
}

impl Target {
    pub fn parse(option: &Given) -> Result<Self> {
        let elves = [abi::EM_ARM, abi::EM_RISCV, abi::EM_NONE].into_iter().flat_map(|machine| {
            let encodings = [(false, false), (false, true), (true, false), (true, true)];
            encodings.map(|(is_64, big_endian)| Self::Elf(Encoding { is_64, big_endian }, machine))
        });
        (Format::from_gnu_name(option.text()).map(Self::Flat))
            .or_else(|| elves.into_iter().find(|target| target.name() == option.text()))
            .ok_or_else(|| option.invalid("binary, ihex, srec, or an ELF format such as elf32-littlearm"))
    }

    pub fn name(self) -> String {
        match self {
            Self::Flat(format) => format.gnu_name().into(),
            Self::Elf(encoding, machine) => {
                let machine = match machine {
                    abi::EM_ARM if !encoding.is_64 => "arm",
                    abi::EM_RISCV => "riscv",
                    _ => "",
                };
                let order = if encoding.big_endian { "big" } else { "little" };
                format!("elf{}-{order}{machine}", 8 * encoding.word_size())
            }
        }
    }
}

/// One object to print or copy.
pub struct Input<'i, 'a> {
    pub elf: &'i Elf<'a>,
    /// What it was read from, unless that is ELF.
    pub format: Option<Format>,
    /// The operand, which for a member is its archive.
    pub path: &'i Path,
    pub member: Option<&'i ArchiveMember<'i>>,
}

impl Input<'_, '_> {
    /// The member's name, or else the path.
    pub fn name(&self) -> &[u8] {
        self.member.map_or(self.path_bytes(), |member| member.name())
    }

    pub fn path_bytes(&self) -> &[u8] {
        self.path.as_os_str().as_encoded_bytes()
    }

    pub fn target(&self) -> Target {
        self.format.map_or(Target::Elf(self.elf.header.encoding, self.elf.header.machine), Target::Flat)
    }

    /// The hexadecimal digits in an address.
    pub fn address_width(&self) -> usize {
        2 * self.elf.header.encoding.word_size()
    }
}

/// Prints a tool's inputs one after the other. An input that fails is reported, and the rest are still printed.
pub struct Inputs {
    pub out: Printer,
    /// From `--target`; otherwise the contents decide. Any ELF format stands for them all.
    pub target: Option<Target>,
    /// How to report an archive member that is not an object.
    pub foreign_member: Severity,
    /// Called before an archive's members.
    pub announce_archive: fn(&mut Printer, &[u8]),
    has_failed: bool,
}

impl Inputs {
    pub fn new(target: Option<&Given>) -> Result<Self> {
        Ok(Self {
            out: Printer::default(),
            target: target.map(Target::parse).transpose()?,
            foreign_member: Severity::Error,
            announce_archive: |_, _| {},
            has_failed: false,
        })
    }

    /// With no operand, GNU's tools read `a.out`.
    pub fn print_each(&mut self, paths: &[PathBuf], mut print: impl FnMut(&mut Printer, &Input) -> Result<()>) {
        for path in paths.iter().map(PathBuf::as_path).chain(paths.is_empty().then_some(Path::new("a.out"))) {
            let result = InputFile::open(path).and_then(|file| self.print_file(path, &file, &mut print));
            self.report(result);
        }
    }

    pub fn finish(self) -> Result<ExitCode> {
        self.out.finish().map(|()| if self.has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn report(&mut self, result: Result<()>) {
        if let Err(diagnostic) = result {
            self.out.flush();
            diagnostic.emit();
            self.has_failed |= diagnostic.is_error();
        }
    }

    fn print_file(
        &mut self,
        path: &Path,
        file: &[u8],
        print: &mut impl FnMut(&mut Printer, &Input) -> Result<()>,
    ) -> Result<()> {
        if !is_archive(file, self.target) {
            return with_input(path, file, self.target, |input| print(&mut self.out, input));
        }
        (self.announce_archive)(&mut self.out, path.as_os_str().as_encoded_bytes());
        for_each_member(path, file, |member, name, data| {
            let result = match Elf::parse(name, data) {
                Ok(elf) => print(&mut self.out, &Input { elf: &elf, format: None, path, member: Some(member) }),
                Err(mut error) if !data.starts_with(&abi::ELFMAG) => {
                    error.severity = self.foreign_member;
                    Err(error)
                }
                Err(error) => Err(error),
            };
            self.report(result);
            Ok(())
        })
    }
}

pub fn is_archive(file: &[u8], target: Option<Target>) -> bool {
    !matches!(target, Some(Target::Flat(_)))
        && (file.starts_with(&object::archive::MAGIC) || file.starts_with(&object::archive::THIN_MAGIC))
}

/// Calls `visit` with each member, what messages call it, and its contents.
pub fn for_each_member(
    path: &Path,
    file: &[u8],
    mut visit: impl FnMut(&ArchiveMember, String, &[u8]) -> Result<()>,
) -> Result<()> {
    let damaged = |offset: u64, error: object::Error| {
        Diagnostic::error(
            &BAD_ELF,
            format!("the archive `{}` is damaged after offset {offset:#x}: {error}", path.display()),
        )
    };
    let mut offset = 0;
    for member in ArchiveFile::parse(file).map_err(|error| damaged(0, error))?.members() {
        let member = member.map_err(|error| damaged(offset, error))?;
        offset = member.file_range().0;
        let name = format!("{}({})", path.display(), String::from_utf8_lossy(member.name()));
        if member.is_thin() {
            visit(&member, name, &InputFile::open(&path.with_file_name(os_string(member.name())))?)?;
        } else {
            visit(&member, name, member.data(file).map_err(|error| damaged(offset, error))?)?;
        }
    }
    Ok(())
}

/// Parses a file that is not an archive.
pub fn with_input<T>(
    path: &Path,
    file: &[u8],
    target: Option<Target>,
    visit: impl FnOnce(&Input) -> Result<T>,
) -> Result<T> {
    let name = path.display().to_string();
    let format = match target {
        Some(Target::Flat(format)) => Some(format),
        Some(Target::Elf(..)) => None,
        None => Format::detect(file),
    };
    let records = format.map(|format| format.read(&name, file)).transpose()?;
    let elf = match &records {
        Some(records) => as_elf(name, records),
        None => Elf::parse(name, file)?,
    };
    visit(&Input { elf: &elf, format, path, member: None })
}

fn as_elf(name: String, records: &Records) -> Elf<'_> {
    let sections = records.runs.iter().enumerate().map(|(index, run)| Section {
        index: index + 1,
        name: run.name.as_bytes(),
        kind: abi::SHT_PROGBITS,
        flags: abi::SHF_ALLOC | abi::SHF_WRITE,
        run_address: RunAddress(run.address.0),
        load_address: run.address,
        offset: run.offset as u64,
        size: run.bytes.len() as u64,
        alignment: 1,
        data: &run.bytes,
        ..Section::default()
    });
    let header = Header { kind: abi::ET_REL, entry: records.entry, ..Header::default() };
    Elf::from_sections(name, header, std::iter::once(Section::default()).chain(sections).collect())
}

/// A processor as GNU names it, such as `armv7e-m` or `riscv:rv32`.
pub fn parse_machine(option: &Given) -> Result<abi::Machine> {
    match option.text() {
        name if name.starts_with("arm") => Ok(abi::EM_ARM),
        name if name.starts_with("riscv") => Ok(abi::EM_RISCV),
        _ => Err(option.invalid("arm, riscv:rv32 or riscv:rv64")),
    }
}
