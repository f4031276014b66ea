//! Interrupt handlers that were written but never replaced their weak default.

use std::ffi::CStr;

use barelink_diag::catalog::boot::HANDLER_NOT_USED;
use barelink_diag::{Diagnostic, demangle};
use barelink_image::record::Global;
use foldhash::HashSet;

use super::spelling::{Likeness, Spelling};
use crate::program::Program;
use crate::wording::text;
use crate::{Finding, code, names};

pub fn check(program: &Program, is_thorough: bool, findings: &mut Vec<Finding>) {
    let mut vectors: Vec<u64> = program.start().table().iter().flat_map(|it| it.handlers()).map(|it| it.1).collect();
    vectors.sort_unstable();
    vectors.dedup();
    let is_vector = |global: &Global| global.value.is_some_and(|value| vectors.binary_search(&(value | 1)).is_ok());
    // Other cores dispatch in code or through tables of their own design, so there the name must tell.
    let is_handler = |global: &Global| match program.is_cortex_m() {
        true => is_vector(global),
        false => global.value.is_some() && is_handler_name(global.name),
    };

    let (optimised_defaults, mut strays): (Vec<_>, Vec<_>) =
        program.optimised_functions(|it| is_handler_name(it.name)).into_iter().partition(|it| it.is_weak);
    let defaults: Vec<&[u8]> =
        program.weak_functions(is_handler).iter().chain(&optimised_defaults).map(|it| it.name).collect();
    // Without a table or a record, nothing tells a handler that is in use from one that is not.
    if defaults.is_empty() || program.record.is_none() && !program.is_cortex_m() {
        return;
    }
    findings.extend(left_in_archives(program, &defaults).map(Finding::suspect));
    if is_thorough && program.is_cortex_m() {
        let is_idle =
            |&(_, value): &(&[u8], u64)| vectors.binary_search(&value).is_err() && !code::is_referenced(program, value);
        findings.extend(
            local_namesakes(program, &defaults).find(is_idle).map(|it| Finding::suspect(declared_static(program, it))),
        );
    }
    let mut spellings = None;
    strays.extend(program.unreferenced_functions(|it| !it.is_weak && is_handler_name(it.name) && !is_vector(it)));
    for stray in &strays {
        let spellings = spellings.get_or_insert_with(|| defaults.iter().map(|it| Spelling::of(it)).collect::<Vec<_>>());
        let is_scoped = stray.name.starts_with(b"_ZN");
        let has_default_name =
            || stray.name.strip_suffix(b"Ev").is_some_and(|path| defaults.iter().any(|it| path.ends_with(it)));
        // Unless it is plain that no vector leads to the function, only a sure likeness counts.
        let loosest = match (program.record, stray.value) {
            // A driver's member function is often named after the handler that is to call it, in its own style.
            (Some(_), None) if is_scoped && has_default_name() => Likeness::Letters,
            _ if is_scoped => continue,
            (Some(_), None) => Likeness::Relative,
            (Some(_), _) if program.is_cortex_m() => Likeness::Part,
            _ => Likeness::Letters,
        };
        let spelling = Spelling::of(stray.name);
        let alike = spellings.iter().zip(&defaults).filter_map(|(it, name)| Some((spelling.likeness(it)?, name)));
        let is_toolchain = || {
            program.record.zip(stray.file).is_some_and(|(record, file)| names::is_start_file(&record.file_name(file)))
        };
        // A driver may install its handler at run time, or call it from another. LTO leaves it only a local symbol.
        let is_used = || {
            let value = stray.value.or_else(|| Some(program.firmware.symbol(&text(stray.name))?.value));
            let is_local_handler = stray.value.is_none() && is_handler(&Global { value, ..*stray });
            is_local_handler || value.is_some_and(|value| code::is_referenced(program, value))
        };
        if let Some((_, default)) = alike.min().filter(|it| it.0 <= loosest && !is_toolchain() && !is_used()) {
            findings.push(Finding::suspect(misnamed(program, stray, &text(default))));
        }
    }
}

fn is_handler_name(name: &[u8]) -> bool {
    // One pass, since every function's name comes through here.
    name.windows(3)
        .any(|part| matches!(&[part[0] | 0x20, part[1] | 0x20, part[2] | 0x20], b"han" | b"ler" | b"isr" | b"irq"))
}

fn left_in_archives(program: &Program, defaults: &[&[u8]]) -> impl Iterator<Item = Diagnostic> {
    let members = program.record.map(|record| record.unused_members(defaults)).unwrap_or_default();
    members.into_iter().filter_map(|member| {
        let handlers: Vec<&Vec<u8>> = member.functions.iter().filter(|name| defaults.contains(&&name[..])).collect();
        // A driver that the program does not call is rightly left out, with its handler.
        let name = text(handlers.first().filter(|_| handlers.len() * 2 > member.functions.len())?);
        let message = format!("`{name}` stays the weak default, because its definition is left in an archive");
        Some(
            Diagnostic::warning(&HANDLER_NOT_USED, message)
                .note(format!("{} defines it, but a weak definition does not make the linker look there", member.name))
                .help(
                    "link that object directly, or put its archive between `--whole-archive` and `--no-whole-archive`",
                ),
        )
    })
}

/// The names and values of the local functions that are called as one of `defaults`. This reads the table's entries
/// as they are, since parsing all symbols would take longer than the rest of the check.
fn local_namesakes<'p>(program: &Program<'p>, defaults: &[&[u8]]) -> impl Iterator<Item = (&'p [u8], u64)> {
    const LOCAL_FUNCTION: u8 = 2;
    let (firmware, defaults) = (program.firmware, defaults.iter().collect::<HashSet<_>>());
    let table =
        firmware.section(".symtab").and_then(|it| Some((it.data, firmware.sections.get(it.link as usize)?.data)));
    let (entries, strings) = table.unwrap_or_default();
    entries.as_chunks::<16>().0.iter().filter(|entry| entry[12] == LOCAL_FUNCTION).filter_map(move |entry| {
        let name = CStr::from_bytes_until_nul(strings.get(program.number(&entry[..4]) as usize..)?).ok()?.to_bytes();
        defaults.contains(&name).then(|| (name, program.number(&entry[4..8])))
    })
}

fn declared_static(program: &Program, (name, value): (&[u8], u64)) -> Diagnostic {
    let message = format!("`{}` stays the weak default: its definition is `static`", text(name));
    Diagnostic::warning(&HANDLER_NOT_USED, message)
        .note(format!("no vector points at {}, and nothing calls it", program.code_at(value & !1)))
        .help("remove `static`; in assembly, write `.global`")
}

fn misnamed(program: &Program, stray: &Global, default: &str) -> Diagnostic {
    let name = demangle(stray.name);
    let is_mangled = stray.name.starts_with(b"_Z");
    let cause = if is_mangled { "is a C++ function" } else { "is spelled differently" };
    let diagnostic =
        Diagnostic::warning(&HANDLER_NOT_USED, format!("`{default}` stays the weak default: `{name}` {cause}"));
    let file = program.record.zip(stray.file).map_or("the program".into(), |(record, file)| record.file_name(file));
    diagnostic.note(format!("{file} defines `{}`, and no vector points at it", text(stray.name))).help(match is_mangled
    {
        true => format!("declare it `extern \"C\" void {default}(void)`"),
        false => format!("rename it to `{default}`"),
    })
}
