//! The `[expect]` table of a `case.toml`: what a link must do beyond agreeing with GNU ld.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Expect {
    pub gnu: Reference,
    /// The link fails, says each of these, and leaves no output.
    pub error: Vec<String>,
    /// The link succeeds and says each of these, on either stream.
    pub messages: Vec<String>,
    /// Differences outside the promise pass, such as which section a symbol of an empty one is moved to.
    pub only_the_promise: bool,
    /// Standard output is GNU ld's.
    pub same_stdout: bool,
    /// These files, which the link writes, are GNU ld's.
    pub same_files: Vec<String>,
    /// These commands, such as `readelf -A`, print the same for both outputs.
    pub same_dumps: Vec<String>,
    /// gdb commands, each with a text in its answer. The whole answer is the same for both outputs.
    pub gdb: BTreeMap<String, String>,
    /// Symbol values.
    pub symbols: BTreeMap<String, u64>,
    /// Sections' bytes in hexadecimal; white space is ignored.
    pub contents: BTreeMap<String, String>,
    /// Commands, each with texts that it prints for barelink's output. A run of spaces counts as one.
    pub dumps: BTreeMap<String, Vec<String>>,
}

/// GNU ld's part in a case.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Reference {
    /// It gives the same image, or refuses when barelink does.
    #[default]
    Agrees,
    /// It accepts a link that barelink refuses.
    Accepts,
    /// It is not run: the case stores what to expect.
    Unused,
}
