//! Threads, for the jobs that are large enough to repay starting them.
//!
//! Under `make -j`, each thread past the first takes a job slot that is free at that moment; it never waits for one.
//! A job that starts no threads does not look for a jobserver. One that may have must end with [`release`].

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, PoisonError, TryLockError};

use jobserver::{Acquired, Client, FromEnvErrorKind};
use rayon::prelude::*;

static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static JOB_SLOTS: Mutex<Vec<Acquired>> = Mutex::new(Vec::new());

/// Whether the pool runs, starting it if the caller has `worthwhile` work. The calling thread is one of its workers.
fn engaged(worthwhile: bool) -> bool {
    static START: Once = Once::new();
    if worthwhile {
        START.call_once(|| {
            let threads = granted(wanted());
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).use_current_thread();
            let pool = pool.start_handler(|_| crate::heap::prepare_thread());
            IS_RUNNING.store(threads > 1 && pool.build_global().is_ok(), Ordering::Relaxed);
        });
    }
    IS_RUNNING.load(Ordering::Relaxed)
}

/// Even with the pool running, waking a thread costs more than a few small items do.
fn is_worth_sharing(items: usize, worthwhile: bool) -> bool {
    items > (if worthwhile { 1 } else { 3 }) && engaged(worthwhile)
}

/// Rayon's own shares are so long that a thread which comes late, or ends early, finds nothing to take.
fn longest_share(items: usize) -> usize {
    items.div_ceil(16 * rayon::current_num_threads())
}

fn wanted() -> usize {
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|count| count.parse().ok()).filter(|&count| count > 0);
    asked.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
}

#[allow(unsafe_code)]
fn granted(wanted: usize) -> usize {
    // SAFETY: the descriptors that the environment names are only duplicated, and only if they are pipes. Make may have
    // closed them, but then the files that took their numbers are ours and regular.
    match unsafe { Client::from_env_ext(true) }.client {
        Ok(client) => {
            let mut slots = JOB_SLOTS.lock().unwrap_or_else(PoisonError::into_inner);
            slots.extend((1..wanted).map_while(|_| client.try_acquire().ok().flatten()));
            1 + slots.len()
        }
        Err(error) if matches!(error.kind(), FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver) => wanted,
        // There is a jobserver, but this command may not use it.
        Err(_) => 1,
    }
}

/// How many threads there are to share work that is `worthwhile`.
pub fn threads(worthwhile: bool) -> usize {
    if engaged(worthwhile) { rayon::current_num_threads() } else { 1 }
}

/// Gives the job slots back. Whatever follows runs on one thread.
pub fn release() {
    IS_RUNNING.store(false, Ordering::Relaxed);
    JOB_SLOTS.lock().unwrap_or_else(PoisonError::into_inner).clear();
}

pub fn map<T: Sync, R: Send>(items: &[T], worthwhile: bool, work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    if is_worth_sharing(items.len(), worthwhile) {
        items.par_iter().with_max_len(longest_share(items.len())).map(work).collect()
    } else {
        items.iter().map(work).collect()
    }
}

pub fn map_mut<T: Send, R: Send>(
    items: &mut [T],
    worthwhile: bool,
    work: impl Fn(&mut T) -> R + Sync + Send,
) -> Vec<R> {
    if is_worth_sharing(items.len(), worthwhile) {
        let longest = longest_share(items.len());
        items.par_iter_mut().with_max_len(longest).map(work).collect()
    } else {
        items.iter_mut().map(work).collect()
    }
}

pub fn join<A: Send, B: Send>(worthwhile: bool, a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    if engaged(worthwhile) { rayon::join(a, b) } else { (a(), b()) }
}

/// Work that nothing waits for.
pub fn spawn(work: impl FnOnce() + Send + 'static) {
    if engaged(true) { rayon::spawn(work) } else { work() }
}

/// Work that another thread may do before its result is needed.
pub struct Ahead<T>(Arc<Mutex<Stage<T>>>);

struct Stage<T> {
    work: Option<Box<dyn FnOnce() -> T + Send>>,
    result: Option<T>,
}

impl<T> Stage<T> {
    fn run(&mut self) -> &mut Option<T> {
        if let Some(work) = self.work.take() {
            self.result = Some(work());
        }
        &mut self.result
    }
}

impl<T: Send + 'static> Ahead<T> {
    /// Threads take such work in the order in which it was started.
    pub fn start(worthwhile: bool, work: impl FnOnce() -> T + Send + 'static) -> Self {
        let stage = Arc::new(Mutex::new(Stage { work: Some(Box::new(work)), result: None }));
        if engaged(worthwhile) {
            let stage = stage.clone();
            rayon::spawn_fifo(move || _ = stage.try_lock().map(|mut stage| _ = stage.run()));
        }
        Self(stage)
    }

    /// Does the work if no thread has begun it. While one is at it, this thread does later work, since waking from a
    /// sleep takes longer than most work does. It sleeps only for what is slow, such as a pipe.
    pub fn finish(self) -> T {
        const PATIENCE: usize = 200;
        let mut idle = 0;
        while idle < PATIENCE && matches!(self.0.try_lock(), Err(TryLockError::WouldBlock)) {
            if rayon::yield_now() != Some(rayon::Yield::Executed) {
                idle += 1;
                std::thread::yield_now();
            }
        }
        self.0.lock().ok().and_then(|mut stage| stage.run().take()).expect("the work did not panic")
    }
}

/// The results of `work` in order, from threads that stay up to a window ahead of the caller.
pub fn stream<A: Send + 'static, T: Send + 'static>(
    items: impl IntoIterator<Item = A>,
    worthwhile: bool,
    work: fn(A) -> T,
) -> impl Iterator<Item = T> {
    const WINDOW: usize = 128;
    let (mut later, mut started) = (items.into_iter(), VecDeque::new());
    std::iter::from_fn(move || {
        let room = WINDOW - started.len();
        started.extend(later.by_ref().take(room).map(|item| Ahead::start(worthwhile, move || work(item))));
        started.pop_front().map(Ahead::finish)
    })
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;

    use super::*;

    #[test]
    fn a_stream_does_each_item_once_and_keeps_their_order() {
        static CALLS: AtomicUsize = AtomicUsize::new(0);
        let square = |number: usize| {
            CALLS.fetch_add(1, Ordering::Relaxed);
            number * number
        };
        assert!(stream(0..5000, true, square).eq((0..5000).map(|number| number * number)));
        assert_eq!(CALLS.load(Ordering::Relaxed), 5000);
    }
}
