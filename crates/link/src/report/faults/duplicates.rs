//! Symbols with two strong definitions.

use barelink_diag::catalog::link::DUPLICATE_SYMBOL;
use barelink_diag::{Diagnostic, demangle};
use barelink_image::elf::abi;

use super::{EXPLAINED, list_names};
use crate::grouping;
use crate::input::Origin;
use crate::load::{Duplicate, Loaded};
use crate::log::Log;
use crate::report::places::Places;

const REPEATS_SHOWN: usize = 3;

pub fn explain_duplicates(loaded: &Loaded, log: &mut Log) {
    let symbols = grouping::by_key(loaded.duplicates.iter().map(|duplicate| (duplicate.symbol, duplicate)));
    let ((explained, rest), mut places) = (symbols.split_at(symbols.len().min(EXPLAINED)), Places::new(loaded));
    explained.iter().for_each(|repeats| log.add(explain(loaded, repeats, &mut places)));
    if !rest.is_empty() {
        let summary =
            Diagnostic::error(&DUPLICATE_SYMBOL, format!("multiple definition of {} more symbols", rest.len()));
        log.add(list_names(summary, rest.iter().map(|repeats| loaded.symbols[repeats[0].symbol].name)));
    }
}

fn explain(loaded: &Loaded, repeats: &[&Duplicate], places: &mut Places) -> Diagnostic {
    let (second, symbol) = (repeats[0], &loaded.symbols[repeats[0].symbol]);
    let (name, first_file) = (demangle(symbol.name), symbol.file.unwrap_or(second.file));
    let first = places.of_definition(first_file, symbol.own);
    let later = repeats.iter().take(REPEATS_SHOWN).map(|repeat| places.of_definition(repeat.file, repeat.definition));
    let later: Vec<_> = later.collect();
    let error = Diagnostic::error(&DUPLICATE_SYMBOL, format!("multiple definition of `{name}`"));
    let mut error = first.show(error, "first defined", &name);
    error = later.iter().fold(error, |error, place| place.show(error, "defined again", &name));
    error.excerpts.dedup_by(|a, b| (&a.path, a.line) == (&b.path, b.line));
    if repeats.len() > REPEATS_SHOWN {
        error = error.note(format!("it has {} more definitions", repeats.len() - REPEATS_SHOWN));
    }

    let [one, other] = [first_file, second.file].map(|file| &loaded.inputs.files[file]);
    let is_zeroed = |id: Option<_>| id.is_some_and(|id| loaded.inputs.sections[id].kind == abi::SHT_NOBITS);
    let shared_source = first.source.as_ref().filter(|_| first.source == later[0].source).map(|source| &source.0);
    let is_header = shared_source.is_some_and(|path| path.rsplit('.').next().is_some_and(|end| end.starts_with('h')));
    if first_file != second.file && one.data == other.data {
        error.help("the same object is in the link twice: name it once")
    } else if is_header && symbol.own.kind == abi::STT_FUNC {
        error.help("each file that includes this header defines the function: make it `static inline`, or move it to one source file")
    } else if is_header {
        error.help("each file that includes this header defines the variable: declare it `extern` there, and define it in one source file")
    } else if shared_source.is_some() {
        error.help("this source file is compiled twice, or another includes it")
    } else if let Origin::Pulled { symbol, .. } = other.origin {
        let note =
            format!("`{}` was pulled from its archive for `{}`", other.name, demangle(loaded.symbols[symbol].name));
        error.note(note).help("to replace an archive member, define everything of it that the program uses")
    } else if is_zeroed(symbol.own.section()) || is_zeroed(second.definition.section()) {
        error.help("since GCC 10, `int x;` is a definition: make all but one `extern`, or compile with -fcommon")
    } else {
        error.help("remove one definition, or make it `static` or weak")
    }
}
