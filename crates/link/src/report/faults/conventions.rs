//! Symbols that C libraries, compilers and Rust's embedded crates leave for the program to define.

/// The names, then what to do. A name that ends in `*` is a prefix. One text, so that it needs no relocations.
const ADVICE: &str = "\
_write _read _sbrk _close _lseek _fstat _isatty _exit _kill _getpid _open _stat _link _unlink _fork _execve _wait \
_times _gettimeofday _getentropy _swiopen
newlib leaves this system call to the program: define a stub (as in a syscalls.c), or link with --specs=nosys.specs, \
or with --specs=rdimon.specs for semihosting
stdin stdout stderr
picolibc leaves its streams to the program: define them with FDEV_SETUP_STREAM, or link with --oslib=semihost
end _end __end__ __heap_start __heap_end __bss_start __bss_start__ __bss_end__ __bss_end _edata _etext _sidata _sdata \
_sbss _ebss _estack __stack __StackTop __StackLimit __exidx_start __exidx_end __init_array_* __fini_array_* \
__preinit_array_* __global_pointer$
the linker script is expected to define this symbol, as in `PROVIDE(NAME = .);`. Is the right script given with -T?
__dso_handle _init _fini
it comes from the start files, which -nostartfiles leaves out: define it yourself, or link crti.o and crtbegin.o
_ZTVN10__cxxabiv1* _Znw* _Zna* _Zdl* _Zda* _ZSt* _ZNSt* __cxa_pure_virtual __cxa_guard_* __cxa_throw \
__cxa_allocate_exception __cxa_begin_catch __cxa_end_c* __gxx_personality_v0
it is in the C++ library: link with g++, or add -lstdc++
_ZTV* _ZTI*
a class's vtable and type information are emitted with its first virtual function that is not inline or pure: define \
that function, and build every file with the same -frtti setting
__atomic_* __sync_*
this core has no instruction for the atomic operation: define the function, usually by masking interrupts
__stack_chk_guard __stack_chk_fail
-fstack-protector needs the program to define it
__real_*
it stands for the original function only when the link has --wrap for that function
__wrap_*
--wrap sends calls here: define the wrapper, in C++ with extern \"C\"
_critical_section_1_0_*
choose a critical-section implementation, such as the cortex-m crate's feature `critical-section-single-core`
_defmt_acquire _defmt_release _defmt_write _defmt_flush
defmt needs a global logger: add one, as in `use defmt_rtt as _;`
_defmt_panic _defmt_timestamp
defmt's script supplies it: pass `-C link-arg=-Tdefmt.x`";

/// The functions of `math.h`, without their `f` or `l`.
const MATHEMATICAL: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 \
    fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb lrint \
    lround modf nearbyint nextafter pow remainder remquo rint round scalbn sin sincos sinh sqrt tan tanh tgamma trunc";

pub fn advice(name: &str) -> Option<&'static str> {
    let matches = |known: &str| known.strip_suffix('*').map_or(known == name, |prefix| name.starts_with(prefix));
    let mut lines = ADVICE.lines();
    std::iter::from_fn(|| lines.next().zip(lines.next()))
        .find(|entry| entry.0.split(' ').any(matches))
        .map(|entry| entry.1)
}

pub fn is_mathematical(name: &str) -> bool {
    MATHEMATICAL.split(' ').any(|known| matches!(name.strip_prefix(known), Some("" | "f" | "l")))
}

#[cfg(test)]
mod tests {
    use super::{advice, is_mathematical};

    #[test]
    fn names_and_advice_stay_paired() {
        assert!(advice("_sbrk").unwrap().starts_with("newlib"));
        assert!(advice("_ZTV5Motor").unwrap().contains("first virtual function"));
        assert!(advice("_defmt_timestamp").unwrap().contains("defmt.x"));
        assert_eq!(advice("newlib"), None);
        assert!(is_mathematical("sqrtf") && is_mathematical("ceil") && !is_mathematical("login"));
    }
}
