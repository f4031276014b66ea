//! Settles the link's format, and refuses an input of another.

use barelink_diag::catalog::link::{INCOMPATIBLE_INPUT, UNSUPPORTED};
use barelink_diag::{Diagnostic, Result};

use super::Loader;
use crate::input::{Format, Object, Origin, Parsed};
use crate::options::Options;

impl Loader<'_> {
    pub(super) fn format_without_objects(&self) -> Format {
        let Options { machine, big_endian, output_format, .. } = *self.options;
        let named = output_format.and_then(Format::from_name).or(self.loaded.script.elf_format(big_endian));
        named.unwrap_or(Format { machine: machine.unwrap_or_default(), big_endian: big_endian == Some(true) })
    }

    pub(super) fn check_format(&mut self, parsed: &Parsed, origin: Origin) -> Result<()> {
        let Object { name, format, .. } = parsed.object;
        if !parsed.is_relocatable && origin != Origin::JustSymbols {
            return Err(Diagnostic::error(
                &UNSUPPORTED,
                format!("`{name}` is an executable or a shared library, not an object"),
            )
            .help("to use the addresses of a linked image, pass it with --just-symbols"));
        }
        let mismatch = |wanted: &str, source: &str| {
            Err(Diagnostic::error(
                &INCOMPATIBLE_INPUT,
                format!("`{name}` is {}, but {source} asks for {wanted}", format.name()),
            )
            .help("give every compile and the link the same target flags"))
        };
        match &self.format {
            Some((wanted, source)) if *wanted != format => mismatch(wanted.name(), source),
            Some(_) => Ok(()),
            None if self.options.machine.is_some_and(|wanted| wanted != format.machine) => mismatch("ARM", "-m"),
            None if self.options.big_endian == Some(!format.big_endian) => {
                mismatch("the other byte order", "-EB or -EL")
            }
            None => {
                self.format = Some((format, format!("`{name}`")));
                Ok(())
            }
        }
    }
}
