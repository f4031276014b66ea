//! gdb drives QEMU through rewritten RISC-V code, and must see what it sees without `--shrink`.

use std::collections::BTreeSet;

use barelink_testkit::{Build, Run, file_name, firmware, tool, write};

use crate::{Linked, cases};

/// What gdb prints for `commands`, starting at `main`. QEMU is its child, and they talk through a pipe.
fn debug(build: &Build, linked: &Linked, commands: &str) -> String {
    let width = if build.case.target.flags.contains("rv64") { 64 } else { 32 };
    let qemu = format!(
        "timeout 100 qemu-system-riscv{width} -M virt -bios none -nic none -display none -monitor none -serial null \
         -chardev null,id=console -semihosting-config enable=on,target=native,chardev=console -S -gdb stdio -kernel {}",
        file_name(&linked.file)
    );
    let settings = "set print frame-arguments none\nset print address off\nset width 0\nset language c\nset trust-readonly-sections on";
    let script = format!("{settings}\ntarget remote | {qemu}\ntbreak *main\ncontinue\n{commands}\nkill\n");
    write(&build.folder.join("commands"), script);
    let mut gdb = tool("gdb-multiarch");
    gdb.current_dir(&build.folder).args(["-nx", "-batch", "-iex", "set debuginfod enabled off", "-x", "commands"]);
    gdb.arg(&linked.file).outcome().stdout
}

/// The backtrace at each instruction until `main` returns, or for `limit` instructions: functions and their lines.
fn backtraces(build: &Build, linked: &Linked, limit: usize) -> Vec<Vec<(String, String)>> {
    let commands = format!(
        "set $end = $ra\nset $left = {limit}\nwhile $pc != $end && $left-- > 0\necho <step>\\n\nbacktrace 20\nstepi\nend"
    );
    let frame = |line: &str| {
        let (function, rest) = line.strip_prefix('#')?.split_once(' ')?.1.trim().split_once(" (")?;
        Some((function.to_owned(), rest.rsplit_once(':').map_or("", |place| place.1).to_owned()))
    };
    debug(build, linked, &commands)
        .split("<step>")
        .skip(1)
        .map(|step| step.lines().filter_map(frame).collect())
        .collect()
}

/// Returns the kinds of added code that were stepped through.
fn compare_backtraces(build: &Build, limit: usize) -> BTreeSet<&'static str> {
    // A folded function goes by another name.
    let (plain, shrunk) = (Linked::new(build, &[]), Linked::new(build, &["--shrink", "--no-shrink=fold"]));
    // A shortened call is one instruction in place of two, so the shrunk program may get further.
    let expected = backtraces(build, &plain, limit + limit / 4);
    let mut kinds = BTreeSet::new();
    // libgcc gives its epilogues no call frames, so with any linker gdb there follows whatever `ra` last held.
    let is_described = |found: &Vec<(String, String)>| !found[0].0.starts_with("__riscv_restore_");
    for found in backtraces(build, &shrunk, limit).into_iter().filter(is_described) {
        let kind = ["__outlined_", "__tail_", "__springboard_"].into_iter().find(|kind| found[0].0.starts_with(kind));
        kinds.extend(kind);
        // Added code may stand on top of a function or in its place. That function's line is only roughly the same.
        let own = &found[usize::from(kind.is_some())..];
        let agrees = |known: &[(String, String)]| {
            known.len() == own.len()
                && known.first().map(|it| &it.0) == own.first().map(|it| &it.0)
                && known.get(1..) == own.get(1..)
        };
        let is_known = expected.iter().any(|known| agrees(known) || (kind.is_some() && known[1..] == *own));
        assert!(is_known, "{}: {found:?}", build.case.name);
    }
    kinds
}

#[test]
fn backtraces_are_right_at_every_instruction() {
    let kinds: BTreeSet<_> =
        cases("steps").into_iter().flat_map(|case| compare_backtraces(&case.build(), 300)).collect();
    assert!(kinds.contains("__outlined_") && kinds.contains("__tail_"), "{kinds:?}");
}

#[test]
fn backtraces_are_right_while_shared_code_saves_and_restores_registers() {
    for case in cases("saves").into_iter().filter(|case| !case.name.ends_with("rv32i")) {
        let build = case.build();
        let kinds = compare_backtraces(&build, 380);
        assert!(kinds.contains("__outlined_") && kinds.contains("__tail_"), "{}: {kinds:?}", build.case.name);
    }
}

#[test]
fn backtraces_are_right_in_rust() {
    assert!(compare_backtraces(&firmware("rust-riscv-debug").build(), 150).contains("__outlined_"));
}

#[test]
fn unoptimised_code_stops_on_each_line_with_its_variables() {
    let build = cases("steps").into_iter().find(|case| case.name.ends_with("unoptimised")).unwrap().build();
    let breakpoints: String = (24..=29).map(|line| format!("break main.c:{line}\n")).collect();
    let commands = breakpoints + &"continue\ninfo args\nprint cells\n".repeat(6) + "info locals";
    let stops = |options| {
        let printed = debug(&build, &Linked::new(&build, options), &commands);
        let is_stop = |line: &&str| line.contains(", second (") || (line.contains(" = ") && !line.contains('\t'));
        printed.lines().filter(is_stop).map(String::from).collect::<Vec<_>>()
    };
    let plain = stops(&[]);
    assert_eq!(plain.len(), 6 * 4 + 1, "{plain:?}");
    assert_eq!(stops(&["--shrink"]), plain);
}
