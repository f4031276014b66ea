//! Reads `barelink.toml`. Every mistake is shown at its line.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use barelink_chips::Chip;
use barelink_diag::catalog::project::MANIFEST;
use barelink_diag::{Diagnostic, Excerpt, Result};
use barelink_image::InputFile;
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};
use toml::Spanned;

pub const FILE_NAME: &str = "barelink.toml";
/// The newest format that this release reads.
const FORMAT: u32 = 1;
/// Flags that choose the instruction set or calling convention, and with them the libraries.
const TARGET_FLAGS: [&str; 6] = ["-mcpu=", "-march=", "-mabi=", "-mfpu=", "-mfloat-abi=", "-mcmodel="];

pub struct Manifest {
    /// The folder that holds the file. Its paths start here.
    pub root: PathBuf,
    pub name: String,
    pub chip: Chip,
    pub language: Language,
    pub build: Build,
    pub console: Console,
    probe: ProbeSettings,
    source: Source,
}

struct Source {
    path: String,
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(rename = "format")]
    _format: Option<u32>,
    name: Spanned<String>,
    chip: Spanned<String>,
    #[serde(default)]
    language: Language,
    build: Option<Spanned<Build>>,
    #[serde(default)]
    console: Console,
    #[serde(default)]
    probe: ProbeSettings,
}

/// Read first, because a later format may have keys that this release does not know.
#[derive(Deserialize)]
struct Header {
    format: Option<Spanned<u32>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Build {
    pub sources: Option<Vec<Spanned<String>>>,
    pub include: Vec<Spanned<String>>,
    pub script: Option<Spanned<String>>,
    pub compiler: Compiler,
    /// What comes before `gcc` in the compiler's name or path.
    pub toolchain: Option<String>,
    pub libc: Option<Libc>,
    pub target_flags: Option<Vec<String>>,
    /// Whether release builds link with `--shrink`.
    pub shrink: Option<bool>,
    pub defines: Vec<String>,
    pub flags: Vec<Spanned<String>>,
    pub cflags: Vec<Spanned<String>>,
    pub cxxflags: Vec<Spanned<String>>,
    pub ldflags: Vec<Spanned<String>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Console {
    pub baud: Option<std::num::NonZeroU32>,
    pub port: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProbeSettings {
    pub tool: Option<ProbeTool>,
    /// OpenOCD's configuration files.
    pub config: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    #[default]
    C,
    #[serde(alias = "c++")]
    Cpp,
    Rust,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Compiler {
    #[default]
    Gcc,
    Clang,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Libc {
    NewlibNano,
    Newlib,
    Picolibc,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProbeTool {
    ProbeRs,
    Openocd,
}

/// The command line spells these choices as the manifest does.
macro_rules! from_str_as_in_manifest {
    ($($choice:ty),*) => {$(
        impl FromStr for $choice {
            type Err = ValueError;

            fn from_str(word: &str) -> Result<Self, ValueError> {
                Self::deserialize(StrDeserializer::new(word))
            }
        }
    )*};
}
from_str_as_in_manifest!(Language, Compiler, Libc, ProbeTool);

impl Manifest {
    /// The manifest in the current folder or the nearest one above it, if there is one.
    pub fn nearest() -> Result<Option<Self>> {
        let here = std::env::current_dir().map_err(|error| Diagnostic::io("find", ".".as_ref(), &error))?;
        let Some(root) = here.ancestors().find(|folder| folder.join(FILE_NAME).exists()) else { return Ok(None) };
        let path = if root == here { FILE_NAME.into() } else { root.join(FILE_NAME) };
        Self::parse(root, &path.display().to_string(), &InputFile::open(&path)?).map(Some)
    }

    pub fn required() -> Result<Self> {
        Self::nearest()?.ok_or_else(|| {
            Diagnostic::error(&MANIFEST, format!("there is no `{FILE_NAME}` in this folder or above it"))
                .help("`barelink new NAME --chip CHIP` creates a project")
        })
    }

    pub fn parse(root: &Path, path: &str, bytes: &[u8]) -> Result<Self> {
        let source = Source { path: path.into(), text: String::from_utf8_lossy(bytes).into_owned() };
        if bytes.contains(&0) {
            return Err(Diagnostic::error(&MANIFEST, format!("`{path}` is not UTF-8 text; it may be UTF-16"))
                .help("save it as UTF-8"));
        }
        let syntax = |error: Diagnostic| error.help("each line is `key = value`, with text in double quotes");
        if let Some(format) =
            source.deserialize::<Header>().map_err(syntax)?.format.filter(|format| *format.get_ref() != FORMAT)
        {
            return Err(source
                .error(format.span(), format!("this release of barelink reads format {FORMAT}"))
                .help("a later format needs a later release"));
        }
        let File { name, chip, language, build, console, probe, .. } = source.deserialize()?;
        if let Some(objection) = name_objection(name.get_ref()) {
            return Err(source.error(name.span(), objection));
        }
        let chip = barelink_chips::find(chip.get_ref()).map_err(|error| error.at(source.excerpt(chip.span())))?;
        if let (Language::Rust, Some(build)) = (language, &build) {
            return Err(source.error(build.span(), "Cargo builds a Rust project, so `[build]` has no effect"));
        }
        let build = build.map(Spanned::into_inner).unwrap_or_default();
        let chooses_target = |flag: &&Spanned<String>| TARGET_FLAGS.iter().any(|it| flag.get_ref().starts_with(it));
        let lists = [&build.flags, &build.cflags, &build.cxxflags, &build.ldflags];
        if let Some(flag) = lists.iter().copied().flatten().find(chooses_target) {
            return Err(source
                .error(flag.span(), "a target flag must be the same for every compile and for the link")
                .note(format!("the chip gives `{}`", chip.flags().join(" ")))
                .help("to replace those everywhere, set `target-flags` under `[build]`"));
        }
        Ok(Self { root: root.into(), name: name.into_inner(), chip, language, build, console, probe, source })
    }

    /// With the project's own files named by their whole path. OpenOCD finds the rest among its scripts.
    pub fn probe_settings(&self) -> ProbeSettings {
        let locate = |file: &String| {
            let own = self.root.join(file);
            if own.exists() { own.display().to_string() } else { file.clone() }
        };
        ProbeSettings { tool: self.probe.tool, config: self.probe.config.iter().map(locate).collect() }
    }

    /// An error about the value at `span`, or about a default if the file gives none.
    pub(crate) fn error(&self, span: Option<Range<usize>>, message: String) -> Diagnostic {
        span.into_iter().fold(Diagnostic::error(&MANIFEST, message), |error, span| error.at(self.source.excerpt(span)))
    }
}

impl Source {
    fn deserialize<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            match self.text.get(span.clone()).is_some_and(|text| text.contains('\u{a0}')) {
                true => self.error(span, "this holds a no-break space (U+00A0); type a plain space instead"),
                false => self.error(span, error.message()),
            }
        })
    }

    fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(&MANIFEST, message).at(self.excerpt(span))
    }

    fn excerpt(&self, span: Range<usize>) -> Excerpt {
        Excerpt::new(&self.path, self.text.as_bytes(), span, "")
    }
}

/// The name becomes a file name and a string in source code.
pub(crate) fn name_objection(name: &str) -> Option<String> {
    let allowed = |character: char| character.is_alphanumeric() || "-_.+ ".contains(character);
    (!name.starts_with(|first: char| first.is_alphanumeric() || first == '_') || !name.chars().all(allowed)).then(
        || {
            format!(
                "`{name}` cannot name a project: use letters and digits, with `-`, `_`, `.`, `+` or spaces between them"
            )
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const GOOD: &str = "format = 1\nname = \"blink\"\nchip = \"f133\"\n\n[build]\nflags = [\"-Wall\"]\n";

    fn parse(bytes: impl AsRef<[u8]>) -> Result<Manifest> {
        Manifest::parse(".".as_ref(), FILE_NAME, bytes.as_ref())
    }

    #[test]
    fn a_mistake_is_shown_at_its_line() {
        let cases = [
            ("format = 1", "format = 2\nnovelty = true", 1, "reads format 1"),
            ("blink", "../blink", 2, "cannot name a project"),
            ("f133", "f1333", 3, "f1333"),
            ("\"f133\"", "f133", 3, "double quotes"),
            ("flags", "flag", 6, "unknown field `flag`"),
            ("[\"-Wall\"]", "\"-Wall\"", 6, "expected a sequence"),
            ("-Wall", "-march=rv32i", 6, "the same for every compile"),
            ("flags = [\"-Wall\"]", "libc = \"glibc\"", 6, "expected one of `newlib-nano`"),
            ("\n\n", "\nlanguage = \"rust\"\n", 5, "has no effect"),
            ("[build]\nflags = [\"-Wall\"]", "[console]\nbaud = 0", 6, "nonzero"),
        ];
        for (old, new, line, expected) in cases {
            let error = parse(GOOD.replace(old, new)).err().unwrap_or_else(|| panic!("`{new}` passed"));
            assert!(error.to_string().contains(expected) && error.excerpts[0].line == line, "{new}: {error}");
        }
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let manifest = parse([b"\xef\xbb\xbf# caf\xe9\r\n", GOOD.replace('\n', "\r\n").as_bytes()].concat()).unwrap();
        assert_eq!((manifest.name.as_str(), manifest.chip.name), ("blink", "F133"));
        assert_eq!(manifest.build.flags[0].get_ref(), "-Wall");
        let wide: Vec<u8> = GOOD.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(parse(wide).err().unwrap().message.contains("UTF-16"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn damage_gives_a_manifest_or_a_place(at in 0..GOOD.len(), byte in 1_u8..) {
            let mut bytes = GOOD.as_bytes().to_vec();
            bytes[at] = byte;
            if let Err(error) = parse(bytes) {
                prop_assert!(error.to_string().contains("barelink.toml:"), "{}", error);
            }
        }
    }
}
