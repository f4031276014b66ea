//! Tunes glibc's heap: first-touch page faults are otherwise a fifth of a link's time.
//!
//! Each thread gets one long stretch. Its start is in small pages, so that a small link pays for no huge one, and the
//! rest in huge pages. Address space is all that is reserved. If any step fails, the heap is as it was.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod glibc {
    use std::hint::black_box;

    const HUGE_PAGE: usize = 2 << 20;
    const SMALL_PAGES: usize = 1 << 20;
    const MAIN_STRETCH: usize = 512 << 20;
    /// glibc gives another thread 64 MiB at a time.
    const THREAD_STRETCH: usize = 60 << 20;
    /// Any link fills this much, and one call maps it quicker than faults do.
    const MAPPED_AHEAD: usize = 512 << 10;

    pub fn prepare() {
        // SAFETY: these calls only tune the allocator and give advice about its own pages; no contents change.
        unsafe {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            libc::getrlimit(libc::RLIMIT_AS, &mut limit);
            // Under a limit, the inputs' mappings may need the room.
            if limit.rlim_cur == libc::RLIM_INFINITY {
                libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
                libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
                libc::mallopt(libc::M_TOP_PAD, MAIN_STRETCH as libc::c_int);
                libc::madvise(start_stretch(MAIN_STRETCH), MAPPED_AHEAD, libc::MADV_POPULATE_WRITE);
            }
        }
    }

    pub fn prepare_thread() {
        start_stretch(THREAD_STRETCH);
    }

    /// Returns where this thread's next allocations will lie.
    fn start_stretch(length: usize) -> *mut libc::c_void {
        // SAFETY: as above.
        unsafe {
            // Its end stays short of the first huge page, which one small page inside it would rule out.
            let top = black_box(libc::malloc(SMALL_PAGES - (64 << 10)));
            libc::free(top);
            // A block that is never touched moves the top to just that far below a huge page.
            let start = top.map_addr(|address| (address + SMALL_PAGES).next_multiple_of(HUGE_PAGE) - SMALL_PAGES);
            black_box(libc::malloc(start.addr() - top.addr()));
            libc::madvise(start.wrapping_byte_add(SMALL_PAGES), length - HUGE_PAGE, libc::MADV_HUGEPAGE);
            start
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::{prepare, prepare_thread};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare() {}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare_thread() {}
