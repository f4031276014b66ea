//! Tunes glibc's heap: first-touch page faults are otherwise a fifth of a tool's time.
//!
//! Each thread gets one long stretch in huge pages. Unless the job is known to be large, the stretch starts in small
//! ones, so that a small job pays for no huge page. Address space is all that is reserved. If any step fails, the
//! heap is as it was.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod glibc {
    use std::hint::black_box;
    use std::sync::atomic::{AtomicBool, Ordering};

    const MIB: usize = 1 << 20;
    const HUGE_PAGE: usize = 2 * MIB;
    const MAIN_STRETCH: usize = 512 * MIB;
    /// glibc gives another thread 64 MiB at a time.
    const THREAD_STRETCH: usize = 60 * MIB;

    static IS_TUNED: AtomicBool = AtomicBool::new(false);
    static IS_LARGE: AtomicBool = AtomicBool::new(false);

    /// The job will fill at least `needed` bytes, which one call maps quicker than faults do.
    pub fn prepare(needed: usize) {
        IS_LARGE.store(needed >= HUGE_PAGE, Ordering::Relaxed);
        // SAFETY: these calls only tune the allocator and give advice about its own pages; no contents change.
        unsafe {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            libc::getrlimit(libc::RLIMIT_AS, &mut limit);
            // Under a limit, the inputs' mappings may need the room.
            if limit.rlim_cur == libc::RLIM_INFINITY {
                IS_TUNED.store(true, Ordering::Relaxed);
                libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
                libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
                libc::mallopt(libc::M_TOP_PAD, MAIN_STRETCH as libc::c_int);
                libc::madvise(start_stretch(MAIN_STRETCH), needed.min(MIB), libc::MADV_POPULATE_WRITE);
            }
        }
    }

    pub fn prepare_thread() {
        if IS_TUNED.load(Ordering::Relaxed) {
            start_stretch(THREAD_STRETCH);
        }
    }

    /// Returns where this thread's next allocations will lie.
    fn start_stretch(length: usize) -> *mut libc::c_void {
        let small = if IS_LARGE.load(Ordering::Relaxed) { 0 } else { MIB };
        // SAFETY: as above.
        unsafe {
            // This makes the heap grow. Its end stays short of the first huge page, which a small one would rule out.
            let top = black_box(libc::malloc(MIB / 2));
            libc::free(top);
            let huge = top.map_addr(|address| (address + MIB).next_multiple_of(HUGE_PAGE));
            libc::madvise(huge, length - 2 * HUGE_PAGE, libc::MADV_HUGEPAGE);
            // A block that is never touched moves the top to its place.
            let start = huge.wrapping_byte_sub(small);
            black_box(libc::malloc(start.addr().wrapping_sub(top.addr())));
            start
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::{prepare, prepare_thread};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare(_: usize) {}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare_thread() {}
