//! `--print-memory-usage`, in GNU ld's format.

use std::fmt::Write;

use crate::bytes::text;
use crate::view::View;

pub fn usage(view: &View) -> String {
    let mut table = String::from("Memory region         Used Size  Region Size  %age Used\n");
    for (id, region) in view.loaded.script.regions.entries() {
        let space = view.layout.regions[id];
        let used = space.next.wrapping_sub(space.origin);
        let _ = write!(table, "{:>16}: {}{}", text(region.name.text), size(used), size(space.length));
        if space.length > 0 {
            let _ = write!(table, "    {:6.2}%", used as f64 * 100.0 / space.length as f64);
        }
        table.push('\n');
    }
    table
}

/// In the largest unit that divides it.
fn size(bytes: u64) -> String {
    let unit = [(30, "GB"), (20, "MB"), (10, "KB")].into_iter().find(|unit| bytes.trailing_zeros() >= unit.0);
    unit.map_or_else(|| format!(" {bytes:10} B"), |(shift, name)| format!("{:10} {name}", bytes >> shift))
}
