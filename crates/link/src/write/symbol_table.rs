//! `.symtab` and `.strtab`. They are built in chunks, on several threads for a large link, and joined in order.

use barelink_diag::Result;
use barelink_image::Encoding;
use barelink_image::elf::Symbol;
use barelink_image::elf::abi;
use barelink_image::elf::write::Encoder;

use super::Appendix;
use super::file_layout::FileLayout;
use super::symbol_selection::{Builder, Job};
use crate::bytes::{Bytes, Map};
use crate::input::{read, word_at};
use crate::parallel;
use crate::symbols::Reference;
use crate::target::Target;
use crate::view::View;

const FILES_IN_CHUNK: usize = 64;
const GLOBALS_IN_CHUNK: usize = 4096;

pub struct Chunk {
    symbols: Encoder,
    /// Name offsets count from one byte before this, until the chunks are joined.
    names: Vec<u8>,
    pub count: u32,
    /// Kept only where relocations will need it.
    pub origins: Vec<(Reference, u32)>,
    /// How often each local name was seen, under `-z unique-symbol`.
    pub namesakes: Map<Bytes, u32>,
}

pub struct SymbolTable {
    chunks: Vec<Chunk>,
    first_global: u32,
    indexes: Map<Reference, u32>,
}

impl SymbolTable {
    pub fn build(view: &View, target: &dyn Target, file: &FileLayout, threads: bool) -> Result<Self> {
        let listed = view.options.retained_symbols.map(read).transpose()?;
        let builder =
            Builder { view, file, retained: listed.map(|list| list.split(u8::is_ascii_whitespace).collect()) };
        let globals = view.loaded.symbols.all.len();
        let mut jobs = vec![Job::Sections];
        jobs.extend(
            view.loaded
                .inputs
                .order
                .chunks(if view.options.unique_locals { usize::MAX } else { FILES_IN_CHUNK })
                .map(Job::Locals),
        );
        jobs.push(Job::Made);
        let local_chunks = jobs.len();
        jobs.extend(
            (0..globals)
                .step_by(GLOBALS_IN_CHUNK)
                .map(|start| Job::Globals(start..globals.min(start + GLOBALS_IN_CHUNK))),
        );
        let chunks = parallel::map(&jobs, threads, |job| builder.run(job, target));

        let first_global = chunks[..local_chunks].iter().map(|chunk| chunk.count).sum();
        let (mut indexes, mut base) = (Map::default(), 0);
        for chunk in &chunks {
            indexes.extend(chunk.origins.iter().map(|&(origin, index)| (origin, base + index)));
            base += chunk.count;
        }
        Ok(Self { chunks, first_global, indexes })
    }

    pub fn index(&self, origin: Reference) -> Option<u32> {
        self.indexes.get(&origin).copied()
    }

    /// `index` is the section index that `.symtab` will have.
    pub fn into_appendices(self, encoding: Encoding, index: u32) -> [Appendix; 2] {
        let (mut tables, mut names, mut base) = (Vec::new(), vec![vec![0]], 0);
        for mut chunk in self.chunks {
            for symbol in chunk.symbols.bytes.chunks_exact_mut(encoding.symbol_size() as usize).take_while(|_| base > 0)
            {
                let own = word_at(symbol, 0, encoding.big_endian);
                encoding.store(&mut symbol[..4], if own == 0 { 0 } else { own + base }.into());
            }
            base += chunk.names.len() as u32;
            tables.push(chunk.symbols.bytes);
            names.push(chunk.names);
        }
        let mut table = Appendix::new(b".symtab", abi::SHT_SYMTAB, encoding.word_size() as u64, tables);
        (table.header.link, table.header.info, table.header.entry_size) =
            (index + 1, self.first_global, encoding.symbol_size());
        [table, Appendix::new(b".strtab", abi::SHT_STRTAB, 1, names)]
    }
}

impl Chunk {
    pub fn new(encoding: Encoding) -> Self {
        let symbols = Encoder::new(encoding);
        Self { symbols, names: Vec::new(), count: 0, origins: Vec::new(), namesakes: Map::default() }
    }

    #[inline]
    pub fn add(&mut self, symbol: &Symbol) {
        let name = if symbol.name.is_empty() { 0 } else { self.names.len() as u32 + 1 };
        if name != 0 {
            self.names.extend_from_slice(symbol.name);
            self.names.push(0);
        }
        self.symbols.symbol(name, symbol);
        self.count += 1;
    }
}
