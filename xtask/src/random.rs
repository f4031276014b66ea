//! `cargo xtask random FIRST COUNT`: compares the linkers on seeded random links, and reduces those that differ.

use std::process::ExitCode;

use anyhow::Result;
use barelink_testkit::compare::Verdict;
use barelink_testkit::random::RandomLink;
use barelink_testkit::{Linker, target_folder};

/// Reducing takes seconds, and one fault tends to show in many links.
const MOST_REDUCED: usize = 3;

pub fn run(first: u64, count: u64) -> Result<ExitCode> {
    let barelink = Linker::barelink(crate::build_barelink("dev")?);
    let folder = target_folder("random");
    let (mut different, mut refused) = (Vec::new(), 0);
    for seed in first..first + count {
        let link = RandomLink::new(seed);
        let comparison = link.compare(&barelink, &folder.join(format!("from-{first}"))).expect("it assembles");
        refused += usize::from(comparison.verdict == Verdict::BothRefuse);
        if !comparison.agrees() {
            different.push(seed);
            println!("seed {seed}: {}", comparison.differences[0].lines().next().unwrap_or_default());
        }
    }
    println!("Of {count} links, both linkers refuse {refused}, and {} differ: {different:?}", different.len());
    for &seed in different.iter().take(MOST_REDUCED) {
        let folder = folder.join(seed.to_string());
        let (link, comparison) = RandomLink::new(seed).reduce(&barelink, &folder);
        println!("\nseed {seed} ({}), in {}\n{link}{comparison}", link.target.name, folder.display());
    }
    Ok(if different.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
