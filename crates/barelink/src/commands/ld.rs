//! `barelink ld`.

use std::ffi::OsString;
use std::process::ExitCode;

use barelink_check::{Gravity, Subject, Verdict};
use barelink_chips::Chip;
use barelink_diag::catalog::boot::PROOF_INCOMPLETE;
use barelink_diag::{Diagnostic, Result};
use barelink_image::Firmware;
use barelink_link::{Linked, Log, Options, answer_queries, default_releases, expand_response_files, link};

pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let arguments = arguments.iter().map(|argument| &*argument.as_encoded_bytes().to_vec().leak());
    let mut options = Options::parse(expand_response_files(arguments)?)?;
    options.releases = default_releases(std::env::args_os().next().unwrap_or_default().as_ref())?;
    let chip = options.chip.as_deref().map(barelink_chips::find).transpose()?;
    let mut log = Log::default();
    let check = |linked: &Linked| check(linked, options.check, chip.as_ref()).unwrap_or_else(|error| vec![error]);
    if answer_queries(&options, &mut log)
        && let Some(linked) = link(&options, &check, &mut log)
        && let Err(error) = deliver(linked, &mut log)
    {
        log.add(error);
    }
    barelink_diag::say(&log.stderr);
    log.diagnostics.iter().for_each(|diagnostic| diagnostic.emit());
    super::print(&log.stdout)?;
    Ok(if log.has_errors() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn deliver(linked: Linked, log: &mut Log) -> Result<()> {
    // A report that cannot be printed fails the link, so it goes first.
    super::print(std::mem::take(&mut log.stdout))?;
    linked.commit(log)
}

/// `request` is what `--check` or `--no-check` says.
fn check(linked: &Linked, request: Option<bool>, chip: Option<&Chip>) -> Result<Vec<Diagnostic>> {
    let name = linked.path().display();
    let unproven = |message: String| Diagnostic::warning(&PROOF_INCOMPLETE, message);
    match (request, linked.why_not_firmware()) {
        (Some(false), _) | (None, Some(_)) => return Ok(Vec::new()),
        (Some(true), Some(reason)) => return Ok(vec![unproven(format!("`{name}` is not checked: {reason}"))]),
        (_, None) => {}
    }
    let bytes = linked.elf()?;
    let firmware = match Firmware::parse(name.to_string(), &bytes) {
        // An image past the reader's limits is still a good link.
        Err(_) if request.is_none() => return Ok(Vec::new()),
        firmware => firmware?,
    };
    let subject = Subject { firmware: &firmware, chip, record: Some(linked), script: Some(linked) };
    if request.is_none() {
        return Ok(barelink_check::static_rules(subject).iter().map(|it| it.diagnostic(Gravity::Refusal)).collect());
    }
    let report = match barelink_check::check(subject, None) {
        Ok(report) => report,
        Err(refusal) => return Ok(vec![unproven(refusal.message.clone())]),
    };
    let doubt = report.proof.unknown.as_ref().filter(|_| report.verdict() == Verdict::Unknown);
    let doubt = doubt.map(|reason| unproven(format!("it is not known whether `{name}` starts: {reason}")));
    Ok(report.findings.iter().map(|finding| finding.diagnostic(Gravity::Fault)).chain(doubt).collect())
}
