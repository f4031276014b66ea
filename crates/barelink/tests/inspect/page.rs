//! The HTML report, in headless Chromium.

use std::os::unix::fs::MetadataExt;

use barelink_testkit::Run;

use crate::{Workshop, assert_contains, program};

/// Runs `script` after the page's own, and returns the lines that it passes to `say`.
fn drive(shop: &Workshop, script: &str) -> Vec<String> {
    let page = String::from_utf8(shop.read("fw.html")).unwrap();
    let driver = format!(
        r##"<script type="module">
        const said = [], say = (text) => said.push(encodeURIComponent(text));
        const one = (selector) => document.querySelector(selector);
        const all = (selector) => [...document.querySelectorAll(selector)];
        const type = (text) => {{ one("#search").value = text; one("#search").dispatchEvent(new Event("input")); }};
        try {{ {script} }} catch (error) {{ say(error); }}
        document.documentElement.textContent = "\n" + said.map(decodeURIComponent).join("\n") + "\n";
        </script>"##
    );
    shop.write("driven.html", page + &driver);
    let mut chromium = shop.command(
        "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile --window-size=1280,900 --dump-dom",
    );
    // Chromium refuses to start its sandbox as root.
    if shop.path("fw.html").metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    let dom = chromium.arg(shop.path("driven.html")).run();
    let unescape = |line: &str| line.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    dom.lines().skip(2).take_while(|line| !line.starts_with("</html>")).map(unescape).collect()
}

#[test]
fn the_treemap_zooms_and_the_table_searches() {
    let shop = Workshop::new();
    shop.copy(&program("printf-m3").elf, "fw.elf");
    shop.run("barelink report fw.elf --html");
    let said = drive(
        &shop,
        r##"const area = (cell) => cell.offsetWidth * cell.offsetHeight, cells = () => all("#treemap > button");
        say(Math.round(100 * cells().reduce((sum, cell) => sum + area(cell), 0) / area(one("#treemap"))));
        for (let level = 0; level < 3; level++) {
            say(cells()[0].title.split("\n")[0].split("/").pop());
            cells()[0].click();
        }
        say(one("#search").value);
        one("#trail button").click();
        say(all("#trail button").length);
        type("MAIN.C main");
        say(all("#rows td:first-child").map((cell) => cell.textContent).includes("main"));
        type("no such symbol");
        say(all("#rows tr").length);
        say(all("svg .ribbon").length);"##,
    );
    assert_eq!(said, ["100", "libc", "vfprintf.c", "_vfprintf_r", "_vfprintf_r", "1", "true", "0", "1"]);
}

#[test]
fn names_stay_text_among_50_000_symbols() {
    const NAME: &str = "</script><img src=x onerror='document.title=1'><!--&amp;";
    let shop = Workshop::new();
    let many: String = (0..50_000).map(|index| format!("s{index}: .word {index}\n.size s{index}, 4\n")).collect();
    let source = format!(".section \"<i>.text\", \"ax\"\n\"{NAME}\": .fill 9000, 1, 1\n.size \"{NAME}\", 9000\n{many}");
    shop.link("m3", "fw", ("s", &source), "");
    shop.run("barelink report fw.elf --html fw.html");
    let said = drive(
        &shop,
        r##"say(one("#rows td").textContent);
        say(one("svg .label").textContent);
        say(all("img, i").length);
        one("#treemap > button").click();
        one("#treemap > button").click();
        say(all("body *").length < 5000);
        type("s49999");
        say(one("#count").textContent);"##,
    );
    assert_eq!(said, [NAME, "<i>.text", "0", "true", "1 of 50,001 · 4 bytes of flash, 0 of RAM"]);
}

#[test]
fn the_page_shows_the_check_and_the_stack() {
    let shop = Workshop::new();
    shop.copy(&program("printf-m3").elf, "fw.elf");
    shop.run("barelink objcopy --change-section-lma .data+8 fw.elf broken.elf");
    shop.run("barelink report broken.elf --html");
    let broken = String::from_utf8(shop.read("broken.html")).unwrap();
    assert_contains(&broken, &["boot check: fault", r#"<div class="finding fault">"#, "<code>.data</code>"]);
    shop.run("barelink report fw.elf --html");
    let page = String::from_utf8(shop.read("fw.html")).unwrap();
    assert_contains(&page, &["boot check: pass", r#"<td title="main">"#, "the stack needs at least"]);
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains(" src="));
}
