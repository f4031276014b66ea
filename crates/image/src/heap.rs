//! Tunes glibc's heap: first-touch page faults are otherwise a fifth of a tool's time.
//!
//! Each thread gets one long stretch in huge pages. Where little may be needed, the stretch starts in small ones, so
//! that it costs no huge page. Address space is all that is reserved. If any step fails, the heap is as it was.

/// How much of the heap a job is known to fill.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Little,
    /// Most of a megabyte, in one thread. Small pages for it take longer than one huge page does.
    Some,
    /// Megabytes in every thread.
    Much,
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
mod glibc {
    use std::alloc::{GlobalAlloc, Layout, System};
    use std::hint::black_box;
    use std::sync::OnceLock;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use super::Need;

    const PAGE: usize = 4096;
    const MIB: usize = 1 << 20;
    const HUGE_PAGE: usize = 2 * MIB;
    const MAIN_STRETCH: usize = 512 * MIB;
    /// glibc gives another thread this much at a time, at a multiple of it.
    const REGION: usize = 64 * MIB;
    const THREAD_STRETCH: usize = 60 * MIB;
    /// From this size, a block is mapped by itself.
    const OWN_MAPPING: usize = 32 * MIB;

    /// Set once the allocator is tuned.
    static NEED: OnceLock<Need> = OnceLock::new();

    pub fn prepare(need: Need) {
        // SAFETY: these calls only tune the allocator and give advice about its own pages; no contents change.
        unsafe {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            libc::getrlimit(libc::RLIMIT_AS, &mut limit);
            // Under a limit, the inputs' mappings may need the room.
            if limit.rlim_cur == libc::RLIM_INFINITY {
                libc::mallopt(libc::M_MMAP_THRESHOLD, OWN_MAPPING as libc::c_int);
                libc::mallopt(libc::M_TRIM_THRESHOLD, libc::c_int::MAX);
                libc::mallopt(libc::M_TOP_PAD, MAIN_STRETCH as libc::c_int);
                start_stretch(MAIN_STRETCH, *NEED.get_or_init(|| need) == Need::Little);
            }
        }
    }

    pub fn prepare_thread() {
        if let Some(&need) = NEED.get() {
            start_stretch(THREAD_STRETCH, need != Need::Much);
        }
    }

    /// The system's allocator, with huge pages also where the heap has outgrown its stretches.
    pub struct Allocator;

    // SAFETY: each call goes to `System` as it is, and its result comes back as it is.
    unsafe impl GlobalAlloc for Allocator {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            advised(unsafe { System.alloc(layout) }, layout.size())
        }

        unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
            advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
        }

        unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
            advised(unsafe { System.realloc(block, layout, size) }, size)
        }

        unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
            unsafe { System.dealloc(block, layout) }
        }
    }

    #[inline]
    fn advised(block: *mut u8, size: usize) -> *mut u8 {
        if size >= PAGE
            && !block.is_null()
            && NEED.get().is_some()
            && (size >= OWN_MAPPING || !mark_region(block.addr()))
        {
            let (unit, length) = if size >= OWN_MAPPING { (PAGE, size) } else { (REGION, REGION) };
            // SAFETY: this is only advice, which changes no contents.
            unsafe {
                libc::madvise(block.map_addr(|address| address / unit * unit).cast(), length, libc::MADV_HUGEPAGE)
            };
        }
        block
    }

    /// Returns whether the region around `address` was marked before.
    fn mark_region(address: usize) -> bool {
        static IS_MARKED: [AtomicBool; 1024] = [const { AtomicBool::new(false) }; _];
        let is_marked = &IS_MARKED[address / REGION % IS_MARKED.len()];
        is_marked.load(Relaxed) || is_marked.swap(true, Relaxed)
    }

    fn start_stretch(length: usize, starts_small: bool) {
        // SAFETY: as above.
        unsafe {
            // This makes the heap grow. Its end stays short of the first huge page, which a small one would rule out.
            let top = black_box(libc::malloc(MIB / 2));
            libc::free(top);
            mark_region(top.addr());
            mark_region(top.addr() + 2 * HUGE_PAGE);
            let huge = top.map_addr(|address| (address + MIB).next_multiple_of(HUGE_PAGE));
            libc::madvise(huge, length - 2 * HUGE_PAGE, libc::MADV_HUGEPAGE);
            // A block that is never touched moves the top to its place.
            let start = huge.wrapping_byte_sub(if starts_small { MIB } else { 0 });
            black_box(libc::malloc(start.addr().wrapping_sub(top.addr())));
        }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub use glibc::{Allocator, prepare, prepare_thread};

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub use std::alloc::System as Allocator;

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare(_: Need) {}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn prepare_thread() {}
