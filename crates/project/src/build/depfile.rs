//! Reads the Makefile rule in which a compiler or linker lists the files that it read.

/// The prerequisites of the first rule.
pub fn prerequisites(text: &str) -> Vec<String> {
    let text = text.replace("\\\r\n", " ").replace("\\\n", " ");
    let list = text.lines().next().and_then(|rule| rule.split_once(": ")).map_or("", |(_, list)| list);
    let mut names = vec![String::new()];
    let mut characters = list.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|&next| matches!((character, next), ('\\', ' ' | '#' | ':') | ('$', '$')));
        match escaped {
            None if character.is_ascii_whitespace() => names.push(String::new()),
            _ => names.last_mut().expect("the list starts with a name").push(escaped.unwrap_or(character)),
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The same for GNU ld, which escapes nothing, but gives each file a rule of its own after the first.
pub fn linker_inputs(text: &str) -> Vec<String> {
    let names = text.lines().skip(1).filter_map(|line| line.strip_suffix(':'));
    names.map(String::from).chain(prerequisites(text)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_and_continued_lines_are_undone() {
        let rule = "build/a\\ b.o: src/a\\ b.c \\\n /usr/x$$.h \\\r\n C:\\inc\\\\#1.h\nother: no\n";
        assert_eq!(super::prerequisites(rule), ["src/a b.c", "/usr/x$.h", "C:\\inc\\#1.h"]);
        assert!(super::linker_inputs("a.elf: \\\n  my link.ld\n\nmy link.ld:\n").contains(&"my link.ld".into()));
    }
}
