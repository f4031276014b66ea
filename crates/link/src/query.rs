//! Answers the options that ask about the linker itself.

use crate::input::Format;
use crate::load::default_script;
use crate::log::Log;
use crate::options::{self, Options};

/// Returns whether a link should follow: `-v` prints the version and still links, if there are inputs.
pub fn answer_queries(options: &Options, log: &mut Log) -> bool {
    let queries = &options.queries;
    let format = Format { machine: options.machine.unwrap_or_default(), big_endian: options.big_endian == Some(true) };
    let mut say = |text: &str| log.stdout.extend(text.bytes());
    if queries.help {
        say(&options::help());
    } else if queries.version || queries.version_only {
        say(&options::version(options));
    }
    if queries.verbose && !options.has_inputs() {
        let rule = "=".repeat(50);
        say(&format!(
            "using internal linker script:\n{rule}\nENTRY(_start)\n{}\n{rule}\n",
            default_script(format, options)
        ));
    }
    if queries.output_format {
        say(&format!("{}\n", format.name()));
    }
    if queries.sysroot && !options.sysroot.is_empty() {
        say(&format!("{}\n", crate::bytes::text(options.sysroot)));
    }
    let was_asked = queries.version || queries.output_format;
    !(queries.help || queries.version_only || queries.sysroot) && (options.has_inputs() || !was_asked)
}
