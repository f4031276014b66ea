//! What the conventional names of sections, regions and symbols say about them.

/// Whether `name` holds one of `words`, in any case.
#[inline]
pub fn mentions(name: &[u8], words: &[&str]) -> bool {
    // Every variable's name comes through here, and few of its letters can begin a word.
    let bit = |letter: u8| 1u32 << (letter % 32);
    let initials = words.iter().filter_map(|word| word.bytes().next()).map(bit).fold(0, |all, one| all | one);
    let begins =
        |rest: &[u8], word: &str| rest.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()));
    (0..name.len()).any(|at| initials & bit(name[at]) != 0 && words.iter().any(|word| begins(&name[at..], word)))
}

/// Whether `name` is one of `families`, alone or with a suffix such as `.data.speed`.
#[inline]
pub fn is_of(name: &[u8], families: &[&str]) -> bool {
    families
        .iter()
        .filter_map(|family| name.strip_prefix(family.as_bytes()))
        .any(|rest| matches!(rest, [] | [b'.', ..]))
}

pub fn is_data(section: &[u8]) -> bool {
    is_of(section, &[".data", ".sdata", ".gnu.linkonce.d", ".gnu.linkonce.s"])
}

/// The input sections that C promises are zero.
pub fn is_zeroed(section: &[u8]) -> bool {
    is_of(section, &[".bss", ".sbss", ".tbss", "COMMON", ".scommon", ".gnu.linkonce.b", ".gnu.linkonce.sb"])
}

/// What a compiler or linker makes, as opposed to a header that someone placed on purpose.
pub fn is_ordinary(section: &[u8]) -> bool {
    is_data(section) || is_of(section, &[".text", ".rodata", ".srodata", ".ARM", ".eh_frame", ".init_array", ".note"])
}

/// Only a thrown exception or a backtrace reads these.
pub fn is_unwind_table(section: &[u8]) -> bool {
    is_of(section, &[".ARM.exidx", ".ARM.extab", ".eh_frame"])
}

pub fn is_constructor_list(section: &[u8]) -> bool {
    is_of(section, &[".init_array", ".preinit_array", ".ctors"])
}

pub fn is_vector_table(section: &[u8]) -> bool {
    !is_ordinary(section) && !is_zeroed(section) && mentions(section, &["vect", "intvec", "isr"])
}

pub fn is_no_init(name: &[u8]) -> bool {
    mentions(name, &["noinit", "no_init", "uninit", "noclear", "no_clear"])
}

pub fn is_stack(name: &[u8]) -> bool {
    mentions(name, &["stack", "stk"])
}

/// Memory whose first contents nobody relies on.
pub fn is_scratch(name: &[u8]) -> bool {
    is_no_init(name) || mentions(name, &["stack", "heap"])
}

/// A processor core's own memory, which a loader or a bitstream fills whatever the script allows: `imem`, `itim`.
pub fn is_core_memory(region: &str) -> bool {
    mentions(region.as_bytes(), &["mem", "tim", "ilm"])
}

/// The bounds that the ABI gives to its own lists. They often share an address with a label of more interest.
pub fn is_list_bound(label: &[u8]) -> bool {
    mentions(label, &["__exidx_", "init_array_", "fini_array_"])
}

/// Whether a file, named as in `/usr/lib/libc.a(strlen.o)`, is one of the toolchain's start files.
pub fn is_start_file(file: &str) -> bool {
    let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    ["crtbegin.o", "crtend.o", "crti.o", "crtn.o"].contains(&name)
        || name.ends_with("-crt0.o")
        || name.starts_with("crt0") && file.contains("/lib")
}
