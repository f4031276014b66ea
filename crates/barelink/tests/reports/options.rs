//! The option table, against the options that GNU ld lists.

use barelink_testkit::{Arch, Run};

use crate::Project;

/// The spellings in one line of `--help`, such as `-e ADDRESS, --entry ADDRESS` or `-z stack-size=SIZE`.
fn spellings(line: &str) -> Vec<String> {
    let column = line.trim().split("  ").next().unwrap().split('\t').next().unwrap();
    let name = |form: &str| {
        let form = form.replace("-z ", "-z").replace("[no-]", "no-");
        form.split([' ', '=', '[', '<']).next().unwrap().to_owned()
    };
    column.split(", ").filter(|form| form.starts_with('-')).map(name).collect()
}

#[test]
fn every_option_of_gnu_ld_is_known() {
    let project = Project::new();
    let pages = [Arch::Arm, Arch::RiscV].map(|arch| arch.tool("ld").arg("--help").outcome().stdout).concat();
    let mut options: Vec<_> = pages.lines().filter(|line| line.starts_with("  -")).flat_map(spellings).collect();
    options.sort();
    options.dedup();
    assert!(options.len() > 200, "{options:?}");
    options.retain(|option| project.command(&format!("ld {option}")).outcome().stderr.contains("unrecognized"));
    assert_eq!(options, [""; 0]);
}
