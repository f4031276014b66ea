//! Splits Tcl text into commands and words: enough to read the lists of tests in an `.exp` file, not to run one.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    Bare,
    Quotes,
    Braces,
    Brackets,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word<'a> {
    /// Without its delimiters.
    pub text: &'a str,
    pub quoting: Quoting,
}

impl<'a> Word<'a> {
    /// The elements of `{a b}`, `"a b"` or `[list a b]`.
    pub fn elements(self) -> Vec<Word<'a>> {
        let mut words = commands(self.text).concat();
        if self.quoting == Quoting::Brackets && words.first().is_some_and(|it| ["list", "concat"].contains(&it.text)) {
            words.remove(0);
        }
        words
    }
}

pub fn commands(mut text: &str) -> Vec<Vec<Word<'_>>> {
    let mut commands = vec![Vec::new()];
    while let Some(first) = text.chars().next() {
        let command = commands.last_mut().expect("never empty");
        let length = match first {
            '\n' | ';' => {
                commands.push(Vec::new());
                1
            }
            '\\' if text[1..].starts_with('\n') => 2,
            '#' if command.is_empty() => text.find('\n').unwrap_or(text.len()),
            _ if first.is_whitespace() => first.len_utf8(),
            _ => {
                let (word, length) = first_word(text);
                command.push(word);
                length
            }
        };
        text = &text[length..];
    }
    commands.retain(|command| !command.is_empty());
    commands
}

/// The word that `text` starts with, and its length with delimiters.
fn first_word(text: &str) -> (Word<'_>, usize) {
    let (quoting, open, close) = match text.as_bytes()[0] {
        b'{' => (Quoting::Braces, '{', '}'),
        b'[' => (Quoting::Brackets, '[', ']'),
        b'"' => (Quoting::Quotes, '"', '"'),
        _ => (Quoting::Bare, '[', ']'),
    };
    let mut depth = usize::from(quoting != Quoting::Bare);
    let mut letters = text.char_indices().skip(depth);
    while let Some((at, letter)) = letters.next() {
        let ends_bare_word = letter.is_whitespace() || text[at..].starts_with("\\\n");
        match letter {
            _ if depth == 0 && ends_bare_word => return (Word { text: &text[..at], quoting }, at),
            '\\' => drop(letters.next()),
            _ if letter == close && depth == 1 && quoting != Quoting::Bare => {
                return (Word { text: &text[1..at], quoting }, at + 1);
            }
            _ if letter == close => depth = depth.saturating_sub(1),
            _ if letter == open => depth += 1,
            _ => {}
        }
    }
    (Word { text, quoting: Quoting::Bare }, text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_nested_lists() {
        let commands = commands("# note\nrun [list \"a b\" \\\n {x {y}} -m[f g]]\nnext");
        assert_eq!((commands.len(), commands[1][0].text), (2, "next"));
        let elements: Vec<&str> = commands[0][1].elements().iter().map(|word| word.text).collect();
        assert_eq!(elements, ["a b", "x {y}", "-m[f g]"]);
    }
}
