//! Huge pages for the heap of a large link, where first-touch page faults are a quarter of the time.

/// Below this many input files, the rounding to 2 MiB would cost more memory than the time is worth.
pub const MANY_FILES: usize = 100;

/// Makes glibc serve every allocation from one long stretch, and asks the kernel to back that with huge pages.
/// Address space is all that is reserved. If any step fails, the heap is simply as it was.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub fn use_huge_pages() {
    const STRETCH: libc::c_int = 512 << 20;
    const PAGE: usize = 4096;
    // SAFETY: these calls only tune the allocator and give advice about its own pages; no contents change.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
        libc::mallopt(libc::M_TOP_PAD, STRETCH);
        let start = libc::sbrk(0).map_addr(|address| address.next_multiple_of(PAGE));
        libc::free(std::hint::black_box(libc::malloc(16 << 20)));
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
        libc::madvise(start, libc::sbrk(0).addr().saturating_sub(start.addr()), libc::MADV_HUGEPAGE);
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn use_huge_pages() {}
