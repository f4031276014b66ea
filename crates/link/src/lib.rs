//! The linker: GNU ld's command line and GNU ld's image, for static ARM and RISC-V firmware.
//!
//! [`link`] reads as the list of phases. Invariants:
//! - Each phase borrows the earlier results immutably and returns its own.
//! - The same inputs give the same bytes at any thread count. Hash order never reaches an output.
//! - A process links once. Inputs stay mapped until it ends, so names and contents are borrowed as `'static`.
//! - The output appears whole or not at all, and a failed link removes an older one.

mod assign;
mod bytes;
mod deliver;
mod dialect;
mod gc;
mod grouping;
mod ids;
mod input;
mod layout;
mod load;
mod log;
mod lto;
mod options;
mod pieces;
mod plan;
mod query;
mod record;
mod report;
mod script;
mod shims;
mod shrink;
mod symbols;
mod tables;
mod target;
mod view;
mod write;

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Severity};
use barelink_image::{OutputFile, heap, parallel};

pub use deliver::Linked;
pub use dialect::{Dialect, Releases};
pub use log::Log;
pub use options::{Options, expand_response_files};
pub use query::answer_queries;
pub use shims::{Shims, create_shims, default_releases};

use deliver::Record;
use layout::Layout;
use load::Loaded;
use log::Stop;
use pieces::{Frames, Shapes};
use plan::Plan;
use tables::Tables;
use target::Target;
use view::Context;

/// From this many inputs, every thread's heap fills a huge page.
const MANY_INPUTS: usize = 200;

/// Looks at a finished link before its output has a name. An error among its findings fails the link.
pub type Check<'c> = &'c (dyn Fn(&Linked) -> Vec<Diagnostic> + Sync);

/// `None` if the link failed; the log then says why.
pub fn link<'o>(options: &'o Options, check: Check, log: &mut Log) -> Option<Linked<'o>> {
    #[cfg(unix)]
    barelink_image::signals::explain_interrupts();
    heap::prepare(if options.operands.len() < MANY_INPUTS { heap::Need::Some } else { heap::Need::Much });
    report::reproduce::begin(options);
    let loaded = load::load(options, log).inspect_err(|_| deliver::remove_stale_output(options, None));
    let linked = loaded.map_err(Stop::from).and_then(|loaded| link_loaded(options, loaded, check, log));
    parallel::release();
    log.diagnostics.extend(report::reproduce::write(options).err());
    match linked {
        Ok(linked) if !log.has_errors() => return Some(linked),
        Err(Stop::Error(error)) => log.add(error),
        _ => {}
    }
    None
}

fn link_loaded<'o>(options: &'o Options, mut loaded: Loaded, check: Check, log: &mut Log) -> Result<Linked<'o>, Stop> {
    let path = deliver::output_path(options, Some(&loaded));
    if deliver::is_an_input(options, Some(&loaded), path) {
        return Err(
            Diagnostic::error(&USAGE, format!("`{}` is both an input and the output", bytes::text(path))).into()
        );
    }
    // From here on, even a killed link leaves no older output to pass for its own.
    deliver::remove_in_background(path);
    report::remove_old_map(options, &loaded);
    let names = report::EarlyNames::start(options, &loaded);
    deliver::raw_format(options, &loaded)?;
    report::explain_duplicates(&loaded, log);
    let mut target = target::select(options, &mut loaded, log)?;
    write::add_notes(options, &mut loaded);
    shrink::supply(options, &mut loaded);
    let mut frames = Frames::parse(&loaded);
    if !options.is_relocatable() {
        tables::add_sections(options, &mut loaded);
        frames.add_header(options, &mut loaded);
    }
    log.stop_on_errors()?;

    let mut assignments = assign::assign(options, &loaded);
    let mut live = gc::collect(options, &loaded, &assignments, &frames)?;
    loaded.inputs.expand_debug_data(|id| live.is_live(id))?;
    let mut shapes = Shapes::new(loaded.inputs.sections.len());
    let tables = Tables::scan(options, &loaded, &assignments, &*target, &mut live, &mut shapes)?;
    if options.warn_non_contiguous {
        layout::warn_of_further_matches(&loaded, &live, &assignments, log);
    }
    layout::spill(options, &loaded, &live, &tables, &shapes, &mut assignments)?;
    let mut plan = Plan::build(options, &loaded, &assignments, &live, log)?;
    if !options.is_relocatable() {
        pieces::merge(&loaded.inputs, &plan, options.dialect(Some(loaded.format.machine)), &mut shapes);
        frames.edit(&loaded, &plan, &mut shapes);
    }
    shrink::run(
        shrink::Work {
            options,
            loaded: &mut loaded,
            assignments: &assignments,
            live: &mut live,
            plan: &mut plan,
            frames: &mut frames,
            tables: &tables,
            shapes: &mut shapes,
            target: &mut *target,
        },
        log,
    )?;

    let context = Context { options, loaded: &loaded, live: &live, plan: &plan, frames: &frames, tables: &tables };
    let layout = Layout::settle(context, &mut shapes, &mut *target, log)?;
    let record = bytes::keep(Record { loaded, live, plan, frames, tables, shapes, layout });
    let target = &*Box::leak(target);
    // The boot proof runs on one thread, so the reports are best written beside it. Without it, they go beside the image.
    let written = (options.check == Some(true)).then(|| write_output(options, record, target, log));
    report::write_during(&record.view(options), names, log, |log| {
        let linked = written.unwrap_or_else(|| write_output(options, record, target, log))?;
        // These findings come after `--fatal-warnings` has been applied, which therefore leaves them alone.
        let findings = if log.has_errors() { Vec::new() } else { check(&linked) };
        log.diagnostics.extend(findings.into_iter().filter(|finding| finding.is_error() || !options.no_warnings));
        Ok(linked)
    })
}

fn write_output<'o>(
    options: &'o Options,
    record: &'static Record,
    target: &dyn Target,
    log: &mut Log,
) -> Result<Linked<'o>, Stop> {
    let view = record.view(options);
    layout::verify(&view, log);
    log.stop_on_errors()?;
    let create = if options.is_relocatable() { OutputFile::create } else { OutputFile::create_executable };
    let elf = create(&bytes::to_path(deliver::output_path(options, Some(&record.loaded))))?;
    let faults = write::write(&view, target, layout::entry_point(&view, log), &elf)?;
    report::explain_faults(&view, target, &faults, log);
    if options.no_warnings {
        log.diagnostics.retain(Diagnostic::is_error);
    } else if options.fatal_warnings {
        log.diagnostics.iter_mut().for_each(|warning| warning.severity = Severity::Error);
    }
    Ok(Linked { options, record, elf, import_library: write::import_library(&view, target)? })
}
