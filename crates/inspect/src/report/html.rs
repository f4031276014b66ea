//! A report as one self-contained page. The script in it draws the treemap and the symbol table; the rest is static.

use barelink_diag::Diagnostic;
use serde::Serialize;

use super::text::{grouped, html, saved};
use super::{Checks, Grouping, Report, memory_map};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// In the tables that the script does not draw.
const MAX_ROWS: usize = 500;

/// The script's data. A row is a name, an address, bytes of flash and RAM, and indexes into `labels`.
#[derive(Serialize)]
struct Data<'r> {
    labels: Vec<&'r str>,
    rows: Vec<(&'r str, String, u64, u64, [usize; 4])>,
}

impl Report<'_> {
    pub fn to_html(&self, Checks { boot, stack }: &Checks) -> String {
        let (file, total) = (html(self.file.rsplit(['/', '\\']).next().unwrap_or_default()), self.total());
        let (flash, ram, map) = (grouped(total.flash), grouped(total.ram), memory_map::draw(self));
        let (verdict, summary) = (boot.verdict.name(), prose(&boot.summary));
        let findings: String = boot.findings.iter().map(finding).collect();
        let (stack_summary, stack) = (prose(&stack.summary), stack_table(&stack.path));
        let savings = savings_table(&self.savings(MAX_ROWS));
        let crates = if self.has_rust() { r#"<option value="crate">crate</option>"# } else { "" };
        // With no `<` in it, the data cannot end its element.
        let data = serde_json::to_string(&self.data()).unwrap_or_default().replace('<', "\\u003c");
        format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{file} · barelink report</title>
<style>{STYLE}</style>
<header><h1>{file}</h1><p><b>{flash}</b> bytes of flash</p><p><b>{ram}</b> bytes of RAM</p>
<p><a class="verdict {verdict}" href="{hash}check">boot check: {verdict}</a></p></header>
<section><h2>Memory map</h2>{map}</section>
<section><div class="bar"><h2>Contributors</h2><nav id="trail" aria-label="Zoom level"></nav>
<select id="memory" aria-label="Memory"><option value="flash">flash</option><option value="ram">RAM</option></select>
<label>by <select id="grouping">{crates}<option value="library">library</option><option value="section">section</option>
<option value="file">source file</option></select></label></div>
<div id="treemap"></div><noscript>The treemap and the symbol table need JavaScript.</noscript></section>
<div class="pair"><section id="check"><h2>Boot check</h2><p>{summary}</p>{findings}</section>
<section id="stack"><h2>Deepest stack path</h2><p>{stack_summary}</p>{stack}</section></div>{savings}
<section><div class="bar"><h2>Symbols</h2><span id="count" role="status"></span>
<input id="search" type="search" placeholder="Name, address, section, file or library"
  aria-label="Search symbols"></div>
<table id="symbols"><thead><tr id="columns"></tr></thead><tbody id="rows"></tbody></table>
<button id="more">Show more</button></section>
<script type="application/json" id="data">{data}</script>
<script type="module">{SCRIPT}</script>
</html>
"#,
            hash = '#'
        )
    }

    fn data(&self) -> Data<'_> {
        // The sections follow the other labels, and the label for padding between sections comes last.
        let sections = self.section_names.iter().map(|name| &**name);
        let labels: Vec<&str> =
            self.labels.iter().map(String::as_str).chain(sections).chain([super::PADDING]).collect();
        let rows = self.items.iter().map(|item| {
            let section = item.section.map_or(labels.len() - 1, |index| self.labels.len() + index);
            let indexes = [section, item.origin.library, item.origin.file, item.origin.rust_crate];
            (
                self.label(item, Grouping::Symbol),
                format!("{:08x}", item.address),
                item.size.flash,
                item.size.ram,
                indexes,
            )
        });
        Data { rows: rows.collect(), labels }
    }
}

fn finding(finding: &Diagnostic) -> String {
    let class = if finding.is_error() { "fault" } else { "unknown" };
    let places = finding.excerpts.iter().map(|place| format!("{}:{}: {}", place.path, place.line, place.label));
    let helps = finding.helps.iter().map(|help| format!("Help: {help}"));
    let details: String = places
        .chain(finding.notes.iter().cloned())
        .chain(helps)
        .map(|line| format!("<li>{}</li>", prose(&line)))
        .collect();
    format!(
        r#"<div class="finding {class}"><b>{}</b> {}<ul>{details}</ul></div>"#,
        finding.code.id,
        prose(&finding.message)
    )
}

fn stack_table(path: &[(String, u64)]) -> String {
    if path.is_empty() {
        return String::new();
    }
    let mut table =
        String::from(r#"<div class="scroll"><table><tr><th>Function<th class="number">Frame<th class="number">Depth"#);
    let mut depth = 0u64;
    for (function, frame) in path.iter().take(MAX_ROWS) {
        depth = depth.saturating_add(*frame);
        let (function, frame, depth) = (html(function), grouped(*frame), grouped(depth));
        table +=
            &format!(r#"<tr><td title="{function}">{function}<td class="number">{frame}<td class="number">{depth}"#);
    }
    table + "</table></div>"
}

fn savings_table(savings: &[(i64, String)]) -> String {
    if savings.is_empty() {
        return String::new();
    }
    let row = |(bytes, how): &(i64, String)| format!(r#"<tr><td class="number">{}<td>{}"#, saved(*bytes), html(how));
    let rows: String = savings.iter().map(row).collect();
    format!(r#"<section><h2>Bytes saved by --shrink</h2><div class="scroll"><table>{rows}</table></div></section>"#)
}

/// A message, with its `quoted` parts set as code.
fn prose(text: &str) -> String {
    let parts = text.split('`').map(html).enumerate();
    parts.map(|(index, part)| if index % 2 == 1 { format!("<code>{part}</code>") } else { part }).collect()
}
