//! Response files: `@file` stands for the arguments in the file.

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result};

use crate::bytes::{Bytes, text};
use crate::input::read;

const MAX_DEPTH: usize = 32;
const MAX_ARGUMENTS: usize = 4 << 20;

pub fn expand_response_files(arguments: impl IntoIterator<Item = Bytes>) -> Result<Vec<Bytes>> {
    let mut expanded = Vec::new();
    expand(&mut arguments.into_iter(), 0, &mut expanded, &mut 0)?;
    Ok(expanded)
}

fn expand(
    arguments: &mut dyn Iterator<Item = Bytes>,
    depth: usize,
    into: &mut Vec<Bytes>,
    seen: &mut usize,
) -> Result<()> {
    for argument in arguments {
        // Opening a file costs as much as many plain arguments.
        *seen += if argument.starts_with(b"@") { 1024 } else { 1 };
        let refuse = |cause: &str| Err(Diagnostic::error(&USAGE, format!("`{}` {cause}", text(argument))));
        match argument {
            _ if *seen > MAX_ARGUMENTS => return refuse("is past the limit on arguments and response files"),
            [b'@', ..] if depth == MAX_DEPTH => return refuse("is nested more than 32 response files deep"),
            [b'@', path @ ..] => match split(read(path)?, cfg!(windows)) {
                Ok(inner) => expand(&mut inner.into_iter().map(|word| &*word.leak()), depth + 1, into, seen)?,
                Err(cause) => return refuse(cause),
            },
            _ => into.push(argument),
        }
    }
    Ok(())
}

/// Splits at white space. Quotes of either kind group words, and a backslash protects the next byte.
fn split(file: &[u8], is_windows: bool) -> Result<Vec<Vec<u8>>, &'static str> {
    if file.contains(&0) {
        return Err("holds zero bytes: it is binary, or saved as UTF-16 where UTF-8 is needed");
    }
    let mut rest = barelink_image::text::without_bom(file);
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    // Windows tools write paths with single backslashes, and GNU tools double them.
    let escapes = |next: &u8| !is_windows || b"\\\"' ".contains(next);
    while let Some(&byte) = rest.first() {
        let mut taken = 1;
        match byte {
            b'\\' => {
                taken += usize::from(rest.get(1).is_some_and(escapes));
                word.get_or_insert_default().push(rest[taken - 1]);
            }
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => {
                taken += rest[1..].iter().take_while(|&&next| next > b'\'' && next != b'\\').count();
                word.get_or_insert_default().extend_from_slice(&rest[..taken]);
            }
        }
        rest = &rest[taken..];
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::split;

    #[test]
    fn quotes_line_ends_and_a_byte_order_mark() {
        let words = split(b"\xef\xbb\xbf-o\r\n'a b'.elf \"\" c\\ d\r\n", false).unwrap();
        assert_eq!(words, [&b"-o"[..], b"a b.elf", b"", b"c d"]);
    }

    #[test]
    fn a_windows_path_may_have_single_or_doubled_backslashes() {
        let words = split(br#"obj\main.o "C:\Program Files\libc.a" C:\\My\ Board\\link.ld"#, true).unwrap();
        assert_eq!(words, [&br"obj\main.o"[..], br"C:\Program Files\libc.a", br"C:\My Board\link.ld"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn escaped_words_come_back(words in prop::collection::vec("[ab \\\\\"']{1,6}", 0..5), is_windows: bool) {
            let escape = |word: &String| word.replace('\\', "\\\\").replace(' ', "\\ ").replace('"', "\\\"").replace('\'', "\\'");
            let file = words.iter().map(escape).collect::<Vec<_>>().join("\n");
            prop_assert_eq!(split(file.as_bytes(), is_windows).unwrap(), words.into_iter().map(String::into_bytes).collect::<Vec<_>>());
        }
    }
}
