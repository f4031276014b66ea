//! What the analysis asks of the image: where functions end, what is data, and what constants hold.
//!
//! A *place* is an address with the Thumb bit.

use std::ops::Range;

use barelink_diag::catalog::stack::UNKNOWN_FUNCTION;
use barelink_diag::{Diagnostic, Result, demangle};
use barelink_image::elf::abi;
use barelink_image::{Firmware, RunAddress, Section, Symbol};

use crate::memory_map::run_range;
use crate::program::Program;
use crate::wording::hex;

/// The code around an address in which a branch is no call.
pub struct Extent<'a> {
    pub range: Range<u64>,
    pub bytes: &'a [u8],
    /// Whether a function's symbol gave the end. Otherwise the range runs to the next symbol.
    pub is_sized: bool,
}

pub struct Image<'a> {
    pub firmware: &'a Firmware<'a>,
    pub is_riscv: bool,
    is_cortex_m: bool,
    /// By address, the longest of each set of aliases.
    pub functions: Vec<&'a Symbol<'a>>,
    /// Their addresses, which are searched without a look at each symbol.
    starts: Vec<u64>,
    /// Sorted: the addresses of functions, variables and global labels.
    boundaries: Vec<u64>,
    /// ARM's mapping symbols, sorted: an address, and `a`, `t` or `d`.
    marks: Vec<(u64, u8)>,
    /// The sections with contents, sorted.
    sections: Vec<&'a Section<'a>>,
    /// Where the lists of constructors are.
    lists: Vec<Range<u64>>,
    pub word_size: u8,
}

impl<'a> Image<'a> {
    /// The error is why the image cannot be analysed.
    pub fn new(program: &Program<'a>) -> Result<Self, &'static str> {
        let (header, symbols) = (&program.firmware.header, program.symbols());
        if symbols.iter().all(|symbol| !symbol.is_program_name()) {
            return Err("it has been stripped of its symbols");
        } else if header.has_big_endian_code() {
            return Err("its instructions are big-endian");
        }
        let placed = || symbols.iter().filter(|it| it.section_index().is_some() && it.is_program_name());
        let in_code =
            |symbol: &&Symbol| symbol.section_index().is_some_and(|at| program.firmware.sections[at].is_code());
        let mut functions: Vec<_> = placed().filter(|it| it.is_function()).filter(in_code).collect();
        functions.sort_by_key(|it| (it.address(), std::cmp::Reverse(it.size), it.is_weak(), it.is_local()));
        functions.dedup_by_key(|it| it.address());
        let mut boundaries: Vec<_> =
            placed().filter(|it| it.kind != abi::STT_NOTYPE || !it.is_local()).map(|it| it.address().0).collect();
        boundaries.sort_unstable();
        let marked = symbols.iter().filter(|_| !program.is_riscv()).filter(in_code);
        let mut marks: Vec<_> = marked.filter_map(|it| Some((it.value, it.mapping()?))).collect();
        marks.sort_by_key(|&(address, kind)| (address, kind != b'd'));
        let mut sections: Vec<_> = program.loaded_sections().filter(|it| it.size > 0).collect();
        sections.sort_by_key(|it| it.run_address);

        let holds_variable = |address| placed().any(|it| it.kind == abi::STT_OBJECT && it.value == address);
        let mut lists: Vec<_> = ["preinit_array", "init_array", "fini_array", "bothinit_array"]
            .into_iter()
            .filter_map(|it| program.list_bounds(it))
            .collect();
        // An empty list shares its address with whatever follows.
        let occupied = lists.clone();
        lists.retain(|it| {
            !it.is_empty() || !holds_variable(it.start) || occupied.iter().any(|list| list.contains(&it.start))
        });
        let (firmware, is_riscv, is_cortex_m) = (program.firmware, program.is_riscv(), program.is_cortex_m());
        Ok(Self {
            firmware,
            is_riscv,
            is_cortex_m,
            starts: functions.iter().map(|it| it.address().0).collect(),
            functions,
            boundaries,
            marks,
            sections,
            lists,
            word_size: header.encoding.word_size() as u8,
        })
    }

    /// Cuts a number to the width of an address.
    pub fn wrap(&self, number: u64) -> u64 {
        number & self.firmware.header.encoding.address_mask()
    }

    fn section_at(&self, address: u64) -> Option<&'a Section<'a>> {
        let before = self.sections.partition_point(|it| it.run_address.0 <= address);
        self.sections[..before].last().copied().filter(|it| run_range(it).contains(&address))
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.section_at(address).is_some_and(Section::is_code)
    }

    pub fn size(&self) -> u64 {
        self.sections.iter().map(|section| section.data.len() as u64).sum()
    }

    /// The function that starts at `place`.
    pub fn function_at(&self, place: u64) -> Option<&'a Symbol<'a>> {
        Some(self.functions[self.starts.binary_search(&(place & !1)).ok()?])
    }

    /// The last function to start at or before `address`.
    fn function_before(&self, address: u64) -> Option<&'a Symbol<'a>> {
        self.functions[..self.starts.partition_point(|&start| start <= address)].last().copied()
    }

    /// `None` if the image has no code at `address`.
    pub fn extent(&self, address: u64) -> Option<Extent<'a>> {
        let section = self.section_at(address)?;
        let whole = run_range(section);
        let function = self.function_before(address);
        let sized = function
            .map(|it| it.address().0..it.address().0.saturating_add(it.size))
            .filter(|it| it.contains(&address));
        let next = self.boundaries.partition_point(|&it| it <= address);
        let between =
            self.boundaries[..next].last().map_or(0, |&it| it)..self.boundaries.get(next).map_or(u64::MAX, |&it| it);
        let range = sized.clone().unwrap_or(between);
        let range = range.start.max(whole.start)..range.end.min(whole.end);
        let bytes = section.data.get((range.start - whole.start) as usize..(range.end - whole.start) as usize)?;
        Some(Extent { range, bytes, is_sized: sized.is_some() })
    }

    /// The start of the first function after `address`.
    pub fn next_function(&self, address: u64) -> Option<u64> {
        self.starts.get(self.starts.partition_point(|&start| start <= address)).copied()
    }

    /// Whether code can be told from data: RISC-V functions hold none, and ARM's is marked.
    pub fn marks_data(&self) -> bool {
        self.is_riscv || !self.marks.is_empty()
    }

    fn mark_at(&self, address: u64) -> Option<u8> {
        self.marks[..self.marks.partition_point(|it| it.0 <= address)].last().map(|it| it.1)
    }

    pub fn is_data(&self, address: u64) -> bool {
        self.mark_at(address) == Some(b'd')
    }

    /// From `address` up to the next mark; empty if it is data.
    pub fn code_from(&self, address: u64) -> Range<u64> {
        let (before, after) = self.marks.split_at(self.marks.partition_point(|it| it.0 <= address));
        let is_data = before.last().is_some_and(|it| it.1 == b'd');
        address..if is_data { address } else { after.first().map_or(u64::MAX, |it| it.0) }
    }

    /// The place of the code at `address`.
    pub fn place(&self, address: u64) -> u64 {
        address | u64::from(self.is_cortex_m || self.mark_at(address) == Some(b't'))
    }

    pub fn stored(&self, address: u64, size: u8) -> Option<u64> {
        let section = self.section_at(address)?;
        Some(
            self.firmware
                .header
                .encoding
                .number(section.data.get((address - section.run_address.0) as usize..)?.get(..size.into())?),
        )
    }

    /// What is at `address`, if the program cannot change it. In RAM, that leaves only the pools among the code.
    pub fn constant(&self, address: u64, size: u8, reader: &Extent) -> Option<u64> {
        let is_fixed = !self.section_at(address)?.is_writable() || reader.is_sized && reader.range.contains(&address);
        self.stored(address, size).filter(|_| is_fixed || self.is_pool(address, reader))
    }

    fn is_pool(&self, address: u64, reader: &Extent) -> bool {
        self.is_data(address) && reader.range.contains(&address)
    }

    /// Whether a loop over a list of constructors can have this pointer. It may be one step outside.
    pub fn is_in_list(&self, address: u64) -> bool {
        self.lists.iter().any(|it| (it.start.saturating_sub(self.word_size.into())..=it.end).contains(&address))
    }

    /// Whether `address` is an entry of such a list, or an empty list.
    pub fn is_list_entry(&self, address: u64) -> bool {
        self.lists.iter().any(|it| it.contains(&address) || it.start == address)
    }

    /// The functions of each list that touches `address`.
    pub fn listed_functions(&self, address: u64) -> impl Iterator<Item = u64> {
        let lists = self.lists.iter().filter(move |it| (it.start..=it.end).contains(&address));
        lists.flat_map(|it| it.clone().step_by(self.word_size.into()).map_while(|at| self.stored(at, self.word_size)))
    }

    /// All that the C library's loop over the constructors can call, however it was compiled.
    pub fn constructors_called_by(&self, function: u64) -> Option<Vec<u64>> {
        self.function_at(function).filter(|it| it.name == b"__libc_init_array")?;
        self.firmware.symbol("__init_array_start").or_else(|| self.firmware.symbol("__bothinit_array_start"))?;
        Some(self.lists.iter().flat_map(|it| self.listed_functions(it.start)).collect())
    }

    /// The place of every function or code label with this name, or the place that a number gives.
    pub fn named(&self, name: &str) -> Result<Vec<u64>> {
        if let Some(address) = name.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok()) {
            return Ok(vec![self.place(address & !1) | address & 1]);
        }
        let is_code = |it: &&Symbol| it.is_function() || it.kind == abi::STT_NOTYPE && self.is_code(it.value);
        let code = || self.firmware.symbols().unwrap_or_default().iter().filter(|it| it.is_defined()).filter(is_code);
        let mut found: Vec<_> = code().filter(|it| it.name == name.as_bytes()).collect();
        if found.is_empty() {
            // C++ may leave out the parameters, and GCC's specialised copies (`f.part.0`) count as the function.
            let is_named = |full: &str| {
                full.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['(', '.']))
            };
            found.extend(code().filter(|it| is_named(&demangle(it.name))));
        }
        if found.is_empty() {
            let message = format!("`{}` has no function `{name}`", self.firmware.name);
            return Err(Diagnostic::error(&UNKNOWN_FUNCTION, message)
                .help("use a name from the report: the compiler may have inlined this one"));
        }
        Ok(found.into_iter().map(|it| self.place_of(it)).collect())
    }

    pub fn place_of(&self, symbol: &Symbol) -> u64 {
        if symbol.is_function() { symbol.address().0 | u64::from(symbol.is_thumb) } else { self.place(symbol.value) }
    }

    pub fn symbol_at(&self, place: u64) -> Option<&'a Symbol<'a>> {
        let own = self.function_before(place & !1).filter(|it| (place & !1) - it.address().0 < it.size.max(1));
        own.or_else(|| self.firmware.symbol_at(RunAddress(place & !1)))
    }

    pub fn name(&self, place: u64) -> String {
        match self.symbol_at(place).map(|symbol| (demangle(symbol.name), (place & !1) - symbol.address().0)) {
            Some((name, 0)) => name.into_owned(),
            Some((name, offset)) => format!("{name}+{offset:#x}"),
            None => hex(place & !1),
        }
    }
}
