//! GNU-style command lines. A tool's help text is its option table, so the two cannot disagree.
//!
//! An option's line is indented, and lists its spellings before a double space: `-j, --only-section=NAME`. The first
//! long spelling is the name that the tool matches on. `=X` requires a value, and `[=X]` allows one.

use std::ffi::OsString;
use std::path::PathBuf;

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result};

use barelink_image::text::os_string;

use super::Printer;

/// The release of binutils whose output the tools match.
const GNU_RELEASE: &str = "2.40";

pub struct CommandLine {
    pub options: Vec<Given>,
    pub operands: Vec<PathBuf>,
}

/// One option as the user gave it.
pub struct Given {
    pub name: &'static str,
    /// Empty if there is none.
    pub value: OsString,
}

struct Spec {
    spellings: &'static str,
    needs_value: bool,
    allows_value: bool,
}

impl Spec {
    fn all(help: &'static str) -> impl Iterator<Item = Self> {
        help.lines().filter(|line| line.starts_with(' ') && line.trim_start().starts_with('-')).map(|line| {
            let column = line.trim_start().split("  ").next().unwrap_or_default();
            let spellings = column.split(['=', '[']).next().unwrap_or_default();
            let rest = &column[spellings.len()..];
            Self { spellings, needs_value: rest.starts_with('='), allows_value: !rest.is_empty() }
        })
    }

    fn long_names(&self) -> impl Iterator<Item = &'static str> {
        self.spellings.split(", ").filter_map(|spelling| spelling.strip_prefix("--"))
    }

    fn has_letter(&self, letter: u8) -> bool {
        self.spellings.split(", ").any(|spelling| spelling.as_bytes() == [b'-', letter])
    }

    fn name(&self) -> &'static str {
        self.long_names().next().unwrap_or(self.spellings)
    }
}

impl CommandLine {
    /// `None` if the line asked for `--help` or `--version`, which have been printed.
    pub fn parse(tool: &str, help: &'static str, args: &[OsString]) -> Result<Option<Self>> {
        let line = Self::split(help, args).map_err(|cause| {
            usage(format!("{tool} {cause}")).help(format!("`barelink {tool} --help` lists the options that it has"))
        })?;
        let mut out = Printer::default();
        match line.options.iter().find(|option| matches!(option.name, "help" | "version")) {
            None => return Ok(Some(line)),
            Some(option) if option.name == "help" => put!(out, "{help}"),
            Some(_) => putln!(out, "GNU {tool} (barelink {}) {GNU_RELEASE}", env!("CARGO_PKG_VERSION")),
        }
        out.finish().map(|()| None)
    }

    fn split(help: &'static str, args: &[OsString]) -> Result<Self, String> {
        let mut line = Self { options: Vec::new(), operands: Vec::new() };
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let mut add = |spec: &Spec, attached: Option<&[u8]>| {
                let value = match attached {
                    Some(_) if !spec.allows_value => return Err(format!("takes no value for `--{}`", spec.name())),
                    Some(value) => os_string(value),
                    None if !spec.needs_value => OsString::new(),
                    None => args.next().ok_or_else(|| format!("needs a value after `{}`", arg.display()))?.clone(),
                };
                line.options.push(Given { name: spec.name(), value });
                Ok(())
            };
            match arg.as_encoded_bytes() {
                b"--" => line.operands.extend(args.by_ref().map(PathBuf::from)),
                [b'-', b'-', long @ ..] => {
                    let (name, value) =
                        split_once(long, b'=').map_or((long, None), |(name, value)| (name, Some(value)));
                    add(&find_long(help, &String::from_utf8_lossy(name))?, value)?;
                }
                [b'-', letters @ ..] if !letters.is_empty() => {
                    for (index, &letter) in letters.iter().enumerate() {
                        let spec = (Spec::all(help).find(|spec| spec.has_letter(letter)))
                            .ok_or_else(|| format!("does not support the option `-{}`", letter.escape_ascii()))?;
                        add(&spec, Some(&letters[index + 1..]).filter(|rest| spec.needs_value && !rest.is_empty()))?;
                        if spec.needs_value {
                            break;
                        }
                    }
                }
                _ => line.operands.push(arg.into()),
            }
        }
        Ok(line)
    }

    pub fn has(&self, name: &str) -> bool {
        self.last(name).is_some()
    }

    pub fn last(&self, name: &str) -> Option<&Given> {
        self.options.iter().rfind(|option| option.name == name)
    }

    pub fn all<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s Given> {
        self.options.iter().filter(move |option| option.name == name)
    }

    pub fn demangles(&self) -> bool {
        let choice = self.options.iter().rfind(|option| option.name.ends_with("demangle"));
        choice.is_some_and(|option| option.name == "demangle" && option.text() != "none")
    }

    pub fn number(&self, name: &str) -> Result<Option<u64>> {
        self.last(name).map(|option| option.number(option.bytes())).transpose()
    }
}

/// The option of this name, or the only one that starts with it.
fn find_long(help: &'static str, name: &str) -> Result<Spec, String> {
    if let Some(exact) = Spec::all(help).find(|spec| spec.long_names().any(|long| long == name)) {
        return Ok(exact);
    }
    let mut longer = Spec::all(help).filter(|spec| spec.long_names().any(|long| long.starts_with(name)));
    match (longer.next(), longer.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(format!("does not support the option `--{name}`")),
        _ => Err(format!("has several options that start with `--{name}`")),
    }
}

impl Given {
    pub fn bytes(&self) -> &[u8] {
        self.value.as_encoded_bytes()
    }

    pub fn text(&self) -> &str {
        self.value.to_str().unwrap_or("\u{fffd}")
    }

    /// `expected` completes "it must be …".
    pub fn invalid(&self, expected: &str) -> Diagnostic {
        usage(format!("`--{}` cannot take `{}`: it must be {expected}", self.name, self.value.display()))
    }

    /// A part of the value as a C integer. A negative one wraps around.
    pub fn number(&self, part: &[u8]) -> Result<u64> {
        let (is_negative, magnitude) = part.strip_prefix(b"-").map_or((false, part), |rest| (true, rest));
        let (digits, radix) = match magnitude.strip_prefix(b"+").unwrap_or(magnitude) {
            [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
            digits @ [b'0', ..] => (digits, 8),
            digits => (digits, 10),
        };
        let value = str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, radix).ok());
        let value = value.ok_or_else(|| self.invalid("a number such as 4096 or 0x1000"))?;
        Ok(if is_negative { value.wrapping_neg() } else { value })
    }

    /// The two sides of a value such as `NAME=FILE`.
    pub fn pair(&self, form: &str) -> Result<(&[u8], &[u8])> {
        split_once(self.bytes(), b'=').ok_or_else(|| self.invalid(form))
    }
}

pub fn usage(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(&USAGE, message)
}

pub fn split_once(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str = "Usage\n  -S, --strip-all  a\n  -O, --output-target=F  b\n      --strip-debug[=X]  c\n";

    fn split(line: &str) -> Result<String, String> {
        let line = CommandLine::split(HELP, &line.split(' ').map(OsString::from).collect::<Vec<_>>())?;
        let options = line.options.iter().map(|option| format!("{}={} ", option.name, option.text()));
        Ok(options.chain(line.operands.iter().map(|path| format!("[{}]", path.display()))).collect())
    }

    #[test]
    fn takes_every_form_that_getopt_does() {
        let expected = "strip-all= output-target=binary [a][-S]";
        for line in ["-SObinary a -- -S", "a -S -O binary -- -S", "--strip-a --output=binary a -- -S"] {
            assert_eq!(split(line).unwrap(), expected);
        }
        assert_eq!(split("--strip-debug a --strip-debug=1").unwrap(), "strip-debug= strip-debug=1 [a]");
    }

    #[test]
    fn names_what_is_wrong() {
        for (line, cause) in
            [("-Sq", "`-q`"), ("--strip", "several"), ("-O", "needs a value"), ("--strip-all=1", "takes no value")]
        {
            assert!(split(line).unwrap_err().contains(cause), "{line}");
        }
    }
}
