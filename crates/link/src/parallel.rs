//! Threads, for the links that are large enough to repay starting them.

use std::sync::OnceLock;

use rayon::prelude::*;

/// Whether the pool runs, starting it if the caller has `worthwhile` work. The calling thread is one of its workers.
fn engaged(worthwhile: bool) -> bool {
    static POOL: OnceLock<bool> = OnceLock::new();
    let start = || rayon::ThreadPoolBuilder::new().use_current_thread().build_global().is_ok();
    if worthwhile { *POOL.get_or_init(start) } else { POOL.get() == Some(&true) }
}

pub fn map<T: Sync, R: Send>(items: &[T], worthwhile: bool, work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    if items.len() > 1 && engaged(worthwhile) {
        items.par_iter().map(work).collect()
    } else {
        items.iter().map(work).collect()
    }
}

pub fn map_mut<T: Send, R: Send>(
    items: &mut [T],
    worthwhile: bool,
    work: impl Fn(&mut T) -> R + Sync + Send,
) -> Vec<R> {
    if items.len() > 1 && engaged(worthwhile) {
        items.par_iter_mut().map(work).collect()
    } else {
        items.iter_mut().map(work).collect()
    }
}

pub fn join<A: Send, B: Send>(worthwhile: bool, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    if engaged(worthwhile) { rayon::join(a, b) } else { (a(), b()) }
}
