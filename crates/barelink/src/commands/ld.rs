//! `barelink ld`.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use barelink_diag::Result;
use barelink_link::{Log, Options, answer_queries, default_releases, expand_response_files, link};

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let arguments = arguments.iter().map(|argument| &*argument.as_encoded_bytes().to_vec().leak());
    let mut options = Options::parse(expand_response_files(arguments)?)?;
    options.releases = default_releases(std::env::args_os().next().unwrap_or_default().as_ref())?;
    let mut log = Log::default();
    if answer_queries(&options, &mut log)
        && let Some(linked) = link(&options, &mut log)
        && let Err(error) = linked.commit(&mut log)
    {
        log.add(error);
    }
    // With standard error closed there is nowhere left to report to.
    let _ = std::io::stderr().write_all(&log.stderr);
    log.diagnostics.iter().for_each(|diagnostic| diagnostic.emit());
    super::print(&log.stdout)?;
    Ok(if log.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
