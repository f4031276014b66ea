//! Turns the command line and its scripts into the steps of loading.
//!
//! Scripts are read before any input is, so their `ENTRY`, `EXTERN` and `SEARCH_DIR` hold from the start.

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result};
use barelink_script::ast::{Command, Word};
use barelink_script::matcher::split_archive_pattern;
use barelink_script::{Includes, Span, has_wildcard};

use super::Loader;
use crate::bytes::{Bytes, from_path, keep, text, to_path};
use crate::ids::AssignId;
use crate::input::{SearchPath, read};
use crate::options::{InputMode, Operand};
use crate::report::reproduce::locate;
use crate::script::{Item, Mention, Statement};

#[derive(Clone, Copy)]
pub enum Step {
    Input(Request),
    Assign(AssignId),
    StartGroup,
    EndGroup,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub name: Bytes,
    pub lookup: Lookup,
    pub mode: InputMode,
    pub mention: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lookup {
    Exact,
    JustSymbols,
    Library,
    /// Named by a script, here or in the search path.
    Search(Span),
    /// The same, by a rule such as `start.o(.text)`.
    Rule(Span),
}

struct IncludePath<'i> {
    search: &'i mut SearchPath,
    opened: &'i mut Vec<Bytes>,
    script: Bytes,
}

/// GNU ld does not look beside the script for an `INCLUDE`, so doing that last changes no link that works there.
fn beside(script: Bytes, name: Bytes) -> Option<Bytes> {
    Some(from_path(&to_path(script).with_file_name("").join(to_path(name)))).filter(|path| locate(path).is_file())
}

impl Includes<'static> for IncludePath<'_> {
    fn open(&mut self, name: Bytes) -> Result<(String, Bytes)> {
        let path = self.search.find(name).or_else(|error| beside(self.script, name).ok_or(error))?;
        self.opened.push(path);
        Ok((text(path).into(), read(path)?))
    }

    fn add_search_dir(&mut self, dir: Bytes) {
        self.search.add(dir);
    }
}

impl Loader<'_> {
    /// The steps, and whether the built-in script is needed after them.
    pub(super) fn read_command_line(&mut self) -> Result<(Vec<Step>, bool)> {
        let (mut steps, mut has_script, mut depth) = (Vec::new(), false, 0_usize);
        for operand in &self.options.operands {
            match *operand {
                Operand::File(name, mode) => steps.push(self.request(name, Lookup::Exact, mode)),
                Operand::Library(name, mode) => steps.push(self.request(name, Lookup::Library, mode)),
                // `-R DIR` is a run-time search path, for shared libraries.
                Operand::JustSymbols(name) if to_path(name).is_dir() => {}
                Operand::JustSymbols(name) => steps.push(self.request(name, Lookup::JustSymbols, InputMode::default())),
                Operand::Script(name) => has_script = self.read_named_script(name, &mut steps)?,
                Operand::Defsym(definition) => {
                    let script = &mut self.loaded.script;
                    steps.push(Step::Assign(script.assignments.next_id()));
                    let assignment = script.sources.parse_defsym(definition)?;
                    script.add_assignment(keep(assignment));
                }
                Operand::StartGroup => {
                    depth += 1;
                    steps.push(self.group_bound(true));
                }
                Operand::EndGroup => {
                    depth = depth
                        .checked_sub(1)
                        .ok_or_else(|| Diagnostic::error(&USAGE, "--end-group has no --start-group"))?;
                    steps.push(self.group_bound(false));
                }
            }
        }
        if let Some(name) = self.options.default_script.filter(|_| !has_script) {
            has_script = self.read_named_script(name, &mut steps)?;
        }
        self.loaded.script.statements.push(Statement::Mention(Mention::Output));
        Ok((steps, !has_script))
    }

    /// Returns whether the script replaces the built-in one. With `INSERT` it adds to it.
    fn read_named_script(&mut self, name: Bytes, steps: &mut Vec<Step>) -> Result<bool> {
        let path = self.search.find(name)?;
        self.loaded.opened.push(path);
        let before = self.loaded.script.statements.len();
        let startup = self.add_script(path, read(path)?, steps)?;
        steps.splice(..0, startup);
        Ok(!self.loaded.script.statements[before..].iter().any(is_insert))
    }

    pub(super) fn read_script(&mut self, path: Bytes, contents: Bytes) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        let startup = self.add_script(path, contents, &mut steps)?;
        steps.splice(..0, startup);
        Ok(steps)
    }

    /// Returns the step of `STARTUP`, which goes before all others.
    fn add_script(&mut self, path: Bytes, contents: Bytes, steps: &mut Vec<Step>) -> Result<Option<Step>> {
        let mut includes = IncludePath { search: &mut self.search, opened: &mut self.loaded.opened, script: path };
        let commands = self.loaded.script.sources.parse(&text(path), contents, &mut includes)?.leak();
        let (mut mode, mut startup) = (InputMode::default(), None);
        for command in &*commands {
            match command {
                Command::Target(format) => mode.raw = format.text == b"binary",
                Command::Startup(file) => startup = Some(self.script_request(*file, path, mode)),
                Command::Input(files) | Command::Group(files) => {
                    let is_group = matches!(command, Command::Group(_));
                    steps.extend(is_group.then(|| self.group_bound(true)));
                    steps.extend(files.iter().map(|file| self.script_request(*file, path, mode)));
                    steps.extend(is_group.then(|| self.group_bound(false)));
                }
                _ => {
                    let before = self.loaded.script.statements.len();
                    self.loaded.script.add(command)?;
                    self.add_statement_steps(before, mode, steps);
                }
            }
        }
        Ok(startup)
    }

    fn add_statement_steps(&mut self, from: usize, mode: InputMode, steps: &mut Vec<Step>) {
        let script = &self.loaded.script;
        for statement in &script.statements[from..] {
            let items = match *statement {
                Statement::Assign(id) => &[Item::Assign(id)][..],
                Statement::Section(id) => &script.sections[id].items,
                _ => &[],
            };
            for item in items {
                match *item {
                    Item::Assign(id) => steps.push(Step::Assign(id)),
                    Item::Rule(id) => {
                        let rule = script.rules[id].syntax;
                        if !has_wildcard(rule.file) && split_archive_pattern(rule.file).is_none() {
                            self.rule_files.entry(rule.file).or_insert(false);
                            steps.push(Step::Input(Request {
                                name: rule.file,
                                lookup: Lookup::Rule(rule.span),
                                mode,
                                mention: None,
                            }));
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    fn script_request(&mut self, file: Word<'static>, script: Bytes, mode: InputMode) -> Step {
        match file.text.strip_prefix(b"-l") {
            Some(library) => self.request(library, Lookup::Library, mode),
            None => {
                let in_folder = !to_path(script).with_file_name("").as_os_str().is_empty();
                let name = beside(script, file.text).filter(|_| in_folder).unwrap_or(file.text);
                self.request(name, Lookup::Search(file.span), mode)
            }
        }
    }

    fn request(&mut self, name: Bytes, lookup: Lookup, mode: InputMode) -> Step {
        let index = self.loaded.requested.len();
        self.loaded.requested.push(name);
        self.loaded.script.statements.push(Statement::Mention(Mention::Load(index)));
        Step::Input(Request { name, lookup, mode, mention: Some(index) })
    }

    fn group_bound(&mut self, start: bool) -> Step {
        let (mention, step) =
            if start { (Mention::StartGroup, Step::StartGroup) } else { (Mention::EndGroup, Step::EndGroup) };
        self.loaded.script.statements.push(Statement::Mention(mention));
        step
    }
}

fn is_insert(statement: &Statement) -> bool {
    matches!(statement, Statement::Insert { .. })
}
