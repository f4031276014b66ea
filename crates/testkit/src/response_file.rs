//! Response files (`@FILE`), in which a link's command line is saved so that it can be replayed.

/// One argument a line.
pub fn render(arguments: &[String]) -> String {
    let escape = |letter: char| {
        let is_special = letter.is_whitespace() || ['\\', '"', '\''].contains(&letter);
        is_special.then_some('\\').into_iter().chain([letter])
    };
    arguments.iter().flat_map(|argument| argument.chars().flat_map(escape).chain(['\n'])).collect()
}

/// Splits at white space, minding quotes and backslashes. Empty arguments are dropped.
pub fn parse(text: &str) -> Vec<String> {
    let (mut arguments, mut word, mut quote) = (Vec::new(), String::new(), None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => word.extend(letters.next()),
            _ if quote == Some(letter) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(letter),
            _ if letter.is_whitespace() && quote.is_none() => arguments.push(std::mem::take(&mut word)),
            _ => word.push(letter),
        }
    }
    arguments.push(word);
    arguments.retain(|argument| !argument.is_empty());
    arguments
}
