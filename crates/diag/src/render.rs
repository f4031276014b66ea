//! What reaches the terminal: results, remarks, and diagnostics in the style of rustc.

use std::fmt;
use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::{Diagnostic, Result, Severity};

/// Writes progress or a remark to standard error in one piece. Unlike `eprint!`, it outlives a closed pipe.
pub fn say(text: impl AsRef<[u8]>) {
    let _ = std::io::stderr().write_all(text.as_ref());
}

/// Writes a result to standard output at once. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    (stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()))
        .map_err(|error| Diagnostic::io("write", "standard output".as_ref(), &error))
}

impl Diagnostic {
    /// Prints to standard error, in colour where that is a terminal.
    pub fn emit(&self) {
        // One write keeps it apart from what parallel jobs say. With standard error closed, there is nowhere to report to.
        let mut stream = anstream::stderr();
        let text = self.render(&Renderer::styled()) + "\n";
        match stream.current_choice() {
            anstream::ColorChoice::Never => say(anstream::adapter::strip_str(&text).to_string()),
            _ => _ = stream.write_all(text.as_bytes()),
        }
    }

    fn render(&self, renderer: &Renderer) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
        };
        let snippets = self.excerpts.iter().map(|excerpt| {
            let mark = AnnotationKind::Primary.span(excerpt.highlight.clone());
            let label = Some(excerpt.label.as_str()).filter(|label| !label.is_empty());
            Snippet::source(&excerpt.text).path(&excerpt.path).line_start(excerpt.line).annotation(mark.label(label))
        });
        let group = Group::with_title(level.primary_title(&self.message).id(self.code.id))
            .elements(snippets)
            .elements(self.notes.iter().map(|note| Level::NOTE.message(printable(note))))
            .elements(self.helps.iter().map(|help| Level::HELP.message(printable(help))));
        renderer.render(&[group])
    }
}

/// Notes quote symbol names and paths, which must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(&Renderer::plain()))
    }
}

#[cfg(test)]
mod tests {
    use crate::{Diagnostic, Excerpt, catalog};

    #[test]
    fn quotes_the_line_even_after_latin1_bytes() {
        let file = b"first\r\n/* \xe9 */ oops;\r\nlast";
        let text = Diagnostic::error(&catalog::general::USAGE, "bad word")
            .at(Excerpt::new("link.ld", file, 15..19, "here"))
            .note("a\x1b[2J")
            .to_string();
        assert!(text.contains("link.ld:2:9"), "{text}");
        assert!(text.contains("^^^^ here"), "{text}");
        assert!(!text.contains('\x1b'), "{text}");
    }
}
