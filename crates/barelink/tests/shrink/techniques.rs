//! Each technique does its work, and backs off where it must.

use barelink_testkit::{Elf, Run, firmware, read, tool};

use crate::{Linked, barelink, cases};

const TECHNIQUES: [&str; 9] =
    ["unwind", "strings", "fold", "order", "small-data", "relax", "tails", "outline", "springboards"];

#[test]
fn folding_keeps_the_addresses_that_are_compared_and_leaves_tables_alone() {
    for case in cases("identity") {
        let build = case.build();
        let shrunk = Linked::booted(&build, &["--shrink"]);
        for (one, other) in [("called_a", "called_b"), ("even_a", "even_b"), ("odd_a", "odd_b")] {
            assert_eq!(shrunk.address(one), shrunk.address(other), "{}", build.case.name);
        }
        assert_ne!(shrunk.address("hook_a"), shrunk.address("hook_b"));
        let symbols = build.case.target.arch.tool("readelf").arg("-sW").arg(&shrunk.file).run();
        let file_of_stub = symbols.split_once("taken_d.stub").and_then(|(before, _)| before.rsplit_once(" FILE "));
        assert!(file_of_stub.unwrap().1.contains("<barelink>"), "`check` takes a nameless file for a sign of LTO");
        let folds: Vec<_> = shrunk.record().folds.into_iter().map(|fold| (fold.name, fold.into)).collect();
        for (name, into) in [("called_b", "called_a"), ("taken_b", "taken_a"), ("taken_d", "taken_a")] {
            assert!(folds.contains(&(name.into(), into.into())), "{}: {folds:?}", build.case.name);
        }
    }
}

#[test]
fn an_unused_string_goes_from_a_section_that_is_live() {
    let mut case = cases("identity").remove(0);
    case.cflags += " -fno-data-sections";
    let build = case.build();
    let holds_them = |options| {
        let code = Elf::read(&Linked::new(&build, options).file).section(".text").unwrap().data.clone();
        [b"this string is never", b"nor is this named on"].map(|text| code.windows(text.len()).any(|it| it == text))
    };
    assert_eq!(holds_them(&["--shrink", "--no-shrink=strings"]), [true; 2]);
    assert_eq!(holds_them(&["--shrink"]), [false; 2]);
}

#[test]
fn a_string_loses_its_padding_only_if_no_code_can_rely_on_it() {
    for case in cases("strings") {
        let build = case.build();
        let code = Elf::read(&Linked::booted(&build, &["--shrink"]).file).section(".text").unwrap().data.clone();
        let place = |text: &[u8; 5]| code.windows(5).position(|bytes| bytes == text).unwrap();
        for pair in [[b"hand\0", b"over\0"], [b"list\0", b"item\0"]] {
            assert!(pair.iter().any(|text| place(text) % 4 != 0), "{}", build.case.name);
        }
    }
}

#[test]
fn outlining_respects_live_registers_handlers_computed_jumps_and_code_in_ram() {
    for case in cases("registers") {
        let build = case.build();
        let shrunk = Linked::booted(&build, &["--shrink"]);
        let users = shrunk.users_of_outlined_code(&build);
        let outlined = ["free_1", "inner", "crowded", "handler", "computed", "in_ram"].map(|it| users.contains(it));
        assert_eq!(outlined, [true, true, false, false, false, false], "{}", build.case.name);
    }
}

#[test]
fn functions_that_share_a_section_are_outlined_from_unless_an_aligned_one_shows_its_address() {
    let mut case = cases("steps").into_iter().find(|case| case.name.ends_with("one-section")).unwrap();
    for (flags, is_outlined) in [("", true), (" -DALIGNED", false)] {
        case.cflags += flags;
        let build = case.clone().build();
        assert_eq!(
            Linked::booted(&build, &["--shrink"]).users_of_outlined_code(&build).contains("second"),
            is_outlined
        );
    }
}

#[test]
fn frames_of_different_sizes_share_their_saves_and_take_as_much_stack() {
    for case in cases("saves") {
        let build = case.build();
        let (plain, shrunk) = (Linked::booted(&build, &[]), Linked::booted(&build, &["--shrink"]));
        let own_accesses = |linked: &Linked| {
            let is_access = |line: &&str| line.contains("\ts4,") && line.ends_with("(sp)");
            linked.functions(&build)["third"].lines().filter(is_access).count()
        };
        assert_eq!([&plain, &shrunk].map(own_accesses), [2, 0], "{}", build.case.name);
        let [before, after] = [plain, shrunk].map(|linked| {
            let report = tool(env!("CARGO_BIN_EXE_barelink")).arg("stack").arg(&linked.file).outcome().stdout;
            report.lines().find(|line| line.ends_with("  main")).unwrap().to_owned()
        });
        assert_eq!(before, after, "{}", build.case.name);
    }
}

#[test]
fn gp_goes_to_the_constants_but_not_in_code_that_may_run_without_it() {
    for case in cases("constants") {
        let build = case.build();
        let functions = Linked::booted(&build, &["--shrink"]).functions(&build);
        let uses_gp = ["busy", "helper"].map(|name| functions[name].contains("gp"));
        assert_eq!(uses_gp, [!build.case.name.ends_with("switching"), false], "{}", build.case.name);
    }
}

#[test]
fn paths_that_end_alike_are_merged_and_shifts_get_short_where_nothing_else_reads_them() {
    let build = cases("paths").remove(0).build();
    let (plain, shrunk) = (Linked::booted(&build, &[]), Linked::booted(&build, &["--shrink"]));
    let counts = |linked: &Linked| {
        let functions = linked.functions(&build);
        [("alike", ",1365"), ("widened", "a4"), ("half_way", "a4")]
            .map(|(name, text)| functions[name].matches(text).count())
    };
    assert_eq!([&plain, &shrunk].map(counts), [[2, 2, 3], [1, 0, 3]]);
}

#[test]
fn code_that_counts_bytes_or_cycles_or_relies_on_luck_still_works() {
    for case in cases("counting") {
        let build = case.build();
        let (plain, shrunk) = (Linked::booted(&build, &[]), Linked::booted(&build, &["--shrink"]));
        let are_near_gp = |linked: &Linked| {
            ["busy", "weights"]
                .map(|data| linked.address(data).wrapping_sub(linked.address("__global_pointer$") - 2048) < 4096)
        };
        assert_eq!([&plain, &shrunk].map(are_near_gp), [[false; 2], [true; 2]], "{}", build.case.name);
        let users = shrunk.users_of_outlined_code(&build);
        let outlined = ["slot_0", "copied", "pulse", "pushes", "probe"].map(|it| users.contains(it));
        assert_eq!(outlined, [true, false, false, false, false], "{}", build.case.name);
        assert_eq!(["handler_a", "handler_b"].map(|handler| shrunk.address(handler) % 4), [0, 0]);
    }
}

#[test]
fn bounds_and_arrays_that_were_aligned_by_luck_stay_aligned() {
    let build = cases("alignment").remove(0).build();
    let (plain, shrunk) = (Linked::new(&build, &[]), Linked::new(&build, &["--shrink"]));
    assert!(shrunk.address("_edata") < plain.address("_edata"));
    assert!(shrunk.address("table_start") < plain.address("table_start"));
    for linked in [plain, shrunk] {
        assert_eq!(["_sidata", "_edata", "buffer"].map(|symbol| linked.address(symbol) % 4), [0; 3]);
        assert_eq!(linked.address("table_start"), linked.address("entry"));
    }
}

#[test]
fn unwind_tables_stay_right_if_they_are_read_and_go_if_not() {
    for case in cases("unwinding") {
        let build = case.build();
        let saved = Linked::booted(&build, &["--shrink"]).saved("unwind").unwrap();
        assert_eq!(saved > 0, build.case.name.ends_with("unread"), "{} saved {saved}", build.case.name);
    }
}

#[test]
fn the_init_routine_copies_clears_and_unpacks() {
    for case in cases("init") {
        let build = case.build();
        let (plain, shrunk) = (Linked::booted(&build, &[]), Linked::booted(&build, &["--shrink"]));
        assert!(shrunk.saved("compress") > Some(700), "{}: {}", build.case.name, shrunk.printed);
        assert!(shrunk.flash(&build) < plain.flash(&build) - 700);
        assert_eq!(shrunk.record().unpacked[0].0.0, shrunk.address("ram_start"));
        let proof = tool(env!("CARGO_BIN_EXE_barelink")).arg("check").arg(&shrunk.file).outcome();
        assert!(proof.succeeded(), "{proof}");
    }
}

#[test]
fn each_technique_can_be_switched_off_alone() {
    let build = firmware("picolibc-rv32").build();
    for technique in TECHNIQUES {
        let shrunk = Linked::booted(&build, &["--shrink", &format!("--no-shrink={technique}")]);
        assert_eq!(TECHNIQUES.map(|it| shrunk.saved(it).is_some()), TECHNIQUES.map(|it| it != technique));
    }
    let [plain, undone] =
        [&[][..], &["--shrink", "--no-shrink"]].map(|options| read(&Linked::new(&build, options).file));
    assert!(plain == undone);
    let refusal = build.try_link(&barelink(), &["-Wl,--no-shrink=folding"]).1;
    assert!(!refusal.succeeded() && refusal.stderr.contains("springboards"), "{refusal}");
}

#[test]
fn a_program_that_fits_only_when_shrunk_links() {
    let build = firmware("library-rv32").build();
    let limit = format!("--defsym=__flash_size={}", Linked::new(&build, &["--shrink"]).flash(&build) + 64);
    let refusal = build.try_link(&barelink(), &[&format!("-Wl,{limit}")]).1;
    assert!(!refusal.succeeded() && refusal.stderr.contains("flash"), "{refusal}");
    Linked::booted(&build, &["--shrink", &limit]);
}

#[test]
fn the_bytes_are_the_same_at_any_thread_count() {
    let build = firmware("library-rv32").build();
    let [one, two, sixteen] = ["1", "2", "16"].map(|threads| {
        let mut link = build.link_command(&barelink());
        link.env("RAYON_NUM_THREADS", threads).args(["-Wl,--shrink", "-o", "out.elf"]).run();
        read(&build.folder.join("out.elf"))
    });
    assert!(one == two && one == sixteen);
}

#[test]
fn debug_data_does_not_change_the_image() {
    let build = firmware("picolibc-rv32").build();
    let code = |options| Elf::read(&Linked::new(&build, options).file).section(".text").unwrap().data.clone();
    assert!(code(&["--shrink"]) == code(&["--shrink", "--strip-debug"]));
}

#[test]
fn arm_functions_move_together_where_that_saves_veneers() {
    let build = cases("distance").remove(0).build();
    let veneers = |options| build.case.target.arch.tool("nm").arg(Linked::new(&build, options).file).run();
    assert_eq!(veneers(&["--shrink", "--no-shrink=order"]).matches("_veneer").count(), 2);
    assert_eq!(veneers(&["--shrink"]).matches("_veneer").count(), 0);
}
