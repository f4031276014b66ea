//! What is checked for one case.

use std::path::{Path, PathBuf};

use barelink_testkit::compare::{Comparison, Job, Linked, Side, Verdict, first_different_line};
use barelink_testkit::random::RandomLink;
use barelink_testkit::{
    Build, Case, Elf, Linker, Reference, Run, response_file, rust, scratch, target_folder, tool, write,
};

type Check = Result<(), String>;

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Check {
    if holds { Ok(()) } else { Err(complaint()) }
}

pub fn run(case: Case, barelink: &Linker) -> Check {
    let folder = target_folder("cases").join(&case.name);
    let build = case.build_in(&folder);
    write(&folder.join("ld.args"), response_file::render(&build.ld_arguments()));
    check(&build, barelink).map_err(|fault| format!("{}\n{fault}\nin {}", build.case.about, folder.display()))
}

pub fn random(seed: u64, barelink: &Linker) -> Check {
    let comparison = RandomLink::new(seed).compare(barelink, scratch().path()).ok_or("it does not assemble")?;
    require(comparison.agrees(), || format!("{comparison}\n`cargo xtask random {seed} 1` reduces it"))
}

fn check(build: &Build, barelink: &Linker) -> Check {
    let (folder, expect) = (&build.folder, &build.case.expect);
    let link = |side: Side, output: &Path, extra: &[&str]| {
        let linker = if side == Side::Gnu { &Linker::Gnu } else { barelink };
        let outcome = build.link_to(linker, output.strip_prefix(folder).expect("outputs stay in the folder"), extra);
        // On RISC-V the link that gives equal addresses is the one without relaxation.
        for file in &expect.same_files {
            let kept = format!("{}{}-{file}", linker.name(), extra.first().unwrap_or(&""));
            let _ = std::fs::rename(folder.join(file), folder.join(kept));
        }
        outcome
    };
    let job = Job { arch: build.case.target.arch, folder, link: &link };

    if !expect.error.is_empty() {
        if expect.gnu != Reference::Unused {
            let gnu = job.link_one(Side::Gnu, &[], "gnu").outcome;
            require(gnu.succeeded() == (expect.gnu == Reference::Accepts), || format!("GNU ld surprises: {gnu}"))?;
        }
        return refused(&job.link_one(Side::Barelink, &[], "barelink"), &expect.error);
    }

    let ours = if expect.gnu == Reference::Unused {
        job.link_one(Side::Barelink, &[], "barelink")
    } else {
        let comparison = job.compare();
        agrees(build, &comparison)?;
        comparison.barelink
    };
    require(ours.outcome.succeeded(), || ours.outcome.to_string())?;
    says(&(ours.outcome.stdout.clone() + &ours.outcome.stderr), &expect.messages)?;
    matches_stored(build, &ours.file)?;
    boots(build, &ours.file)?;
    if build.case.cargo.is_some() {
        boots(build, &link_through_cargo(build, barelink))?;
    }
    Ok(())
}

fn boots(build: &Build, file: &Path) -> Check {
    let Some(expected) = &build.case.output else { return Ok(()) };
    let boot = build.case.target.try_boot(file);
    require(boot.succeeded() && boot.stdout == *expected, || format!("expected {expected:?}; {boot}"))
}

/// As a user links Rust: with a shim, and without the `-m` that GNU ld needs.
fn link_through_cargo(build: &Build, barelink: &Linker) -> PathBuf {
    let Linker::Barelink(binary) = barelink else { unreachable!("barelink is under test") };
    let shims = build.folder.join("shims");
    tool(binary).arg("shims").arg(&shims).run();
    let scripts: Vec<&str> = build.case.ldflags.split(' ').filter(|flag| !flag.starts_with("-m")).collect();
    // A new argument each time, or Cargo would keep what an older barelink linked.
    let fresh = format!("-Clink-arg=-L{}", scratch().path().display());
    rust::executable_in(&build.case.cargo_command(&shims.join("ld"), &scripts.join(" ")).arg(fresh).run())
}

fn refused(ours: &Linked, texts: &[String]) -> Check {
    let outcome = &ours.outcome;
    require(outcome.code == Some(1) && !outcome.stderr.contains("panicked"), || {
        format!("no clean refusal: {outcome}")
    })?;
    require(!ours.file.exists(), || "the failed link left its output behind".to_owned())?;
    says(&outcome.stderr, texts)
}

fn says(output: &str, texts: &[String]) -> Check {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let squeezed = squeeze(output);
    texts
        .iter()
        .try_for_each(|text| require(squeezed.contains(&squeeze(text)), || format!("no `{text}` in:\n{output}")))
}

fn agrees(build: &Build, comparison: &Comparison) -> Check {
    let expect = &build.case.expect;
    require(comparison.agrees() && comparison.verdict != Verdict::BothRefuse, || comparison.to_string())?;
    require(comparison.details.is_empty() || expect.only_the_promise, || comparison.to_string())?;

    let Comparison { gnu, barelink, .. } = comparison.exact();
    if expect.same_stdout {
        same_text("standard output", &gnu.outcome.stdout, &barelink.outcome.stdout)?;
    }
    for file in &expect.same_files {
        let option = if comparison.unrelaxed.is_some() { "--no-relax" } else { "" };
        let [theirs, mine] = ["gnu", "barelink"].map(|side| {
            let bytes = std::fs::read(build.folder.join(format!("{side}{option}-{file}")));
            bytes.map(|bytes| bytes.escape_ascii().to_string().replace("\\n", "\n"))
        });
        let missing = |error| format!("{file}: {error}");
        same_text(file, &theirs.map_err(missing)?, &mine.map_err(missing)?)?;
    }
    for command in &expect.same_dumps {
        same_text(command, &dump(build, command, &gnu.file)?, &dump(build, command, &barelink.file)?)?;
    }
    if !expect.gdb.is_empty() {
        same_text("gdb", &ask_gdb(build, &gnu.file)?, &ask_gdb(build, &barelink.file)?)?;
        if comparison.unrelaxed.is_some() {
            ask_gdb(build, &comparison.barelink.file)?;
        }
    }
    Ok(())
}

fn same_text(what: &str, gnu: &str, ours: &str) -> Check {
    let [gnu, ours] = [gnu, ours].map(|text| text.split('\n').collect::<Vec<_>>());
    first_different_line(&format!("{what}, line"), &gnu, &ours).map_or(Ok(()), Err)
}

fn matches_stored(build: &Build, file: &Path) -> Check {
    let expect = &build.case.expect;
    for (name, &expected) in &expect.symbols {
        let value = Elf::read(file).symbol(name).map(|symbol| symbol.value);
        require(value == Some(expected), || format!("`{name}` should be {expected:#x}, and is {value:#x?}"))?;
    }
    for (name, expected) in &expect.contents {
        let elf = Elf::read(file);
        let bytes = elf.section(name).ok_or_else(|| format!("no section {name}"))?.data.iter();
        let found: String = bytes.map(|byte| format!("{byte:02x}")).collect();
        require(found == expected.split_whitespace().collect::<String>(), || format!("{name} holds {found}"))?;
    }
    expect.dumps.iter().try_for_each(|(command, texts)| says(&dump(build, command, file)?, texts))
}

/// What one of the toolchain's programs prints for an output, without the output's name. It must not warn.
fn dump(build: &Build, command: &str, file: &Path) -> Result<String, String> {
    let mut words = command.split(' ');
    let outcome = build.case.target.arch.tool(words.next().expect("not empty")).args(words).arg(file).outcome();
    require(outcome.succeeded() && outcome.stderr.is_empty(), || format!("{command}: {}", outcome.stderr))?;
    Ok(outcome.stdout.replace(&*file.to_string_lossy(), "OUTPUT"))
}

/// gdb's answers to the case's commands, each of which must hold its text.
fn ask_gdb(build: &Build, file: &Path) -> Result<String, String> {
    const SEPARATOR: &str = "<answer>";
    let questions = &build.case.expect.gdb;
    let mut gdb = tool("gdb-multiarch");
    gdb.args(["-nx", "-batch", "-iex", "set debuginfod enabled off"]).arg(file);
    for command in questions.keys() {
        gdb.args(["-ex", &format!("echo {SEPARATOR}"), "-ex", command]);
    }
    let outcome = gdb.outcome();
    require(outcome.stderr.is_empty(), || format!("gdb complains: {outcome}"))?;
    let answers: Vec<&str> = outcome.stdout.split(SEPARATOR).skip(1).collect();
    require(answers.len() == questions.len(), || outcome.to_string())?;
    answers.iter().zip(questions.values()).try_for_each(|(answer, text)| says(answer, std::slice::from_ref(text)))?;
    Ok(outcome.stdout)
}
