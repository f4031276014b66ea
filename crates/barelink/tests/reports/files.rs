//! Where reports go, `--reproduce`, and the size of the answer to very many errors.

use barelink_testkit::{Linker, Run, scratch, tool};

use crate::{BARELINK, Project, SCRIPT, assert_refused, repeated};

#[test]
fn the_map_takes_its_name_from_a_folder_a_percent_sign_or_the_script() {
    let project = Project::new();
    project.write("maps/.keep", "");
    project.write("named.ld", format!("MAP(named.map) {SCRIPT}"));
    for (option, name) in [("-Map=maps", "maps/fw.map"), ("-Map=%", "fw.map"), ("-Map=%.txt", "fw.txt")] {
        project.command(&format!("ld -T link.ld main.o -o fw {option}")).run();
        assert!(project.read(name).starts_with(b"\nMemory Configuration"), "{option}");
    }
    project.command("ld -T named.ld main.o -o fw").run();
    assert_eq!(project.read("named.map"), project.read("fw.map"));
}

#[test]
fn releases_before_2_40_print_wide_addresses() {
    let project = Project::new();
    for (release, address) in [("2.38", "0x0000000000001000"), ("2.40", "0x00001000")] {
        let map = project.command(&format!("ld -T link.ld main.o -M --like-ld={release}")).run();
        assert!(map.contains(&format!("\n.text           {address}        0x4\n")), "{map}");
    }
}

#[test]
fn the_map_lists_what_shrink_folds() {
    let project = Project::new();
    let twins = repeated(2, "__attribute__((noipa)) int twin#(int x) { return x * 7 + 3; }");
    project.write("main.c", twins + "int _start(int x) { return twin0(x) + twin1(x); }");
    project.command("arm-none-eabi-gcc -mcpu=cortex-m3 -Os -ffunction-sections -c main.c").run();
    let map = project.command("ld -T link.ld main.o -M --shrink").run();
    assert!(map.ends_with("Folded sections\n\n  .text.twin1 0x8 main.o into .text.twin0 main.o\n"), "{map}");
}

#[test]
fn a_report_never_overwrites_an_input() {
    let project = Project::new();
    project.assemble("other.o", "nop");
    let before = [project.read("other.o"), project.read("link.ld")];
    for option in ["-Map other.o", "--reproduce other.o", "--dependency-file link.ld"] {
        assert_refused(&project.command(&format!("ld -T link.ld {option} main.o")).outcome(), "would overwrite");
        assert_eq!([project.read("other.o"), project.read("link.ld")], before);
    }
}

#[test]
fn make_reads_the_dependency_file() {
    let project = Project::new();
    project.write("link.ld", "INCLUDE \"my $memory #1.ld\"");
    project.write("my $memory #1.ld", SCRIPT);
    project.write("Makefile", "fw: ; @echo stale\ninclude fw.d\n");
    project.command("ld -T link.ld main.o -o fw --dependency-file=fw.d").run();
    assert!(!project.command("make").run().contains("stale"));
    assert!(project.command("make -W").arg("my $memory #1.ld").run().contains("stale"));
}

/// Unpacks `link.tar` far from the project, which is deleted, and links there.
fn replay(project: Project) -> (barelink_testkit::Outcome, Option<Vec<u8>>) {
    let elsewhere = scratch();
    tool("tar").arg("-xf").arg(project.path("link.tar")).current_dir(elsewhere.path()).run();
    drop(project);
    let folder = elsewhere.path().join("link");
    let compiler = [("COLLECT_GCC", "arm-none-eabi-gcc"), ("COLLECT_GCC_OPTIONS", "'-Os' '-flto'")];
    let outcome = tool(BARELINK).args(["ld", "@response.txt"]).envs(compiler).current_dir(&folder).outcome();
    (outcome, std::fs::read(folder.join("fw.elf")).ok())
}

#[test]
fn a_reproduced_link_gives_the_same_bytes_elsewhere() {
    let project = Project::new();
    let folder = project.0.path().display();
    project.assemble("main.o", ".global _start\n_start: bl helper\n.word _binary_assets_font_bin_start");
    project.assemble("parts/helper.o", ".global helper\nhelper: bx lr");
    project.command("arm-none-eabi-ar rcsT parts/libthin.a").arg(project.path("parts/helper.o")).run();
    project.write("assets/font.bin", "glyphs");
    project.write("my scripts/body.ld", SCRIPT);
    project.write("link.ld", format!("INCLUDE \"{folder}/my scripts/body.ld\" SEARCH_DIR({folder}/assets/../parts)"));
    project.write("arguments", format!("-T link.ld main.o -lthin -b binary assets/font.bin -o {folder}/fw.elf"));
    project.command("ld --reproduce link.tar @arguments --like-ld=2.40 -Map=fw.map").run();
    let original = project.read("fw.elf");
    let (outcome, replayed) = replay(project);
    assert!(replayed == Some(original), "{outcome}");
}

#[test]
fn a_link_with_lto_is_replayed_by_the_same_compiler() {
    let project = Project::new();
    project.write("start.c", "int count; void _start(void) { count++; }");
    project.command("arm-none-eabi-gcc -Os -flto -c start.c").run();
    let mut gcc = project.command("arm-none-eabi-gcc -Os -flto -nostdlib -T link.ld start.o -o fw.elf -s");
    Linker::barelink(BARELINK).select(&mut gcc);
    gcc.arg("-Wl,--reproduce=link.tar").run();
    let original = project.read("fw.elf");
    let (outcome, replayed) = replay(project);
    assert!(replayed == Some(original), "{outcome}");
}

#[test]
fn a_failed_link_is_reproduced_too() {
    for (object, message) in [(None, "undefined reference to `absent`"), (Some(30), "`other.o` is damaged")] {
        let project = Project::new();
        project.assemble("other.o", "bl absent");
        let whole = project.read("other.o");
        project.write("other.o", &whole[..object.unwrap_or(whole.len())]);
        assert_refused(&project.command("ld -T link.ld main.o other.o --reproduce=link.tar").outcome(), message);
        assert_refused(&replay(project).0, message);
    }
}

#[test]
fn very_many_errors_get_a_short_answer() {
    let project = Project::new();
    project.assemble("uses.o", &repeated(100_000, ".word missing_#"));
    project.assemble("twice.o", &repeated(100_000, ".global twice_#; twice_#: nop"));
    for (inputs, message) in [("uses.o", "99980 more symbols"), ("twice.o twice.o", "99980 more symbols")] {
        let outcome = project.command(&format!("ld -T link.ld main.o {inputs}")).outcome();
        assert_refused(&outcome, message);
        assert!(outcome.stderr.len() < 20_000, "{outcome}");
    }
}
