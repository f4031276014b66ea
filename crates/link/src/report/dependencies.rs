//! `--dependency-file`: a Make rule from the output to every file that the link read.

use crate::bytes::Bytes;

/// As in GNU ld, a file that was opened twice is listed twice. Unlike there, names are quoted for Make.
pub fn rule(output: Bytes, inputs: &[Bytes]) -> Vec<u8> {
    let mut rule = Vec::new();
    push_name(&mut rule, output);
    rule.push(b':');
    for input in inputs {
        rule.extend_from_slice(b" \\\n  ");
        push_name(&mut rule, input);
    }
    rule.push(b'\n');
    // An empty rule for each keeps Make going when the file is deleted.
    for input in inputs {
        rule.push(b'\n');
        push_name(&mut rule, input);
        rule.extend_from_slice(b":\n");
    }
    rule
}

fn push_name(rule: &mut Vec<u8>, mut name: &[u8]) {
    while let Some(at) = memchr::memchr3(b' ', b'#', b'$', name) {
        rule.extend_from_slice(&name[..at]);
        rule.extend([if name[at] == b'$' { b'$' } else { b'\\' }, name[at]]);
        name = &name[at + 1..];
    }
    rule.extend_from_slice(name);
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_one_word_to_make() {
        let rule = super::rule(b"fw 1.elf", &[b"$(x)#.o"]);
        assert_eq!(String::from_utf8_lossy(&rule), "fw\\ 1.elf: \\\n  $$(x)\\#.o\n\n$$(x)\\#.o:\n");
    }
}
