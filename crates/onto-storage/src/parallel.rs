//! Parallel stages for iterators. Threads last only as long as the work, so a `fork` finds no pool to lose.

use std::collections::VecDeque;
use std::sync::{Arc, LazyLock, mpsc};
use std::thread::{self, JoinHandle};

use onto_model::{Error, Result};

/// How many threads bulk work uses.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Work on a thread of its own. Dropping it waits, so that nothing is written after its caller has given up.
pub(crate) struct Task<T>(Option<JoinHandle<Result<T>>>);

impl<T: Send + 'static> Task<T> {
    pub(crate) fn start(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        Ok(Self(Some(thread::Builder::new().spawn(work)?)))
    }

    pub(crate) fn finish(mut self) -> Result<T> {
        self.0.take().and_then(|handle| handle.join().ok()).unwrap_or_else(|| Err(Error::internal("a thread failed")))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        if let Some(handle) = self.0.take() {
            drop(handle.join());
        }
    }
}

/// Applies `work` to a few items at once and keeps their order. A lone item runs on the calling thread.
pub fn map<I, T, U, F>(items: I, work: F) -> impl Iterator<Item = Result<U>> + use<I, T, U, F>
where
    I: Iterator<Item = Result<T>>,
    T: Send + 'static,
    U: Send + 'static,
    F: Fn(T) -> Result<U> + Send + Sync + 'static,
{
    let (work, mut items) = (Arc::new(work), items.fuse().peekable());
    let mut running: VecDeque<Result<Task<U>>> = VecDeque::new();
    std::iter::from_fn(move || {
        while running.len() < cores()
            && let Some(item) = items.next()
        {
            if running.is_empty() && (item.is_err() || items.peek().is_none()) {
                return Some(item.and_then(|item| work(item)));
            }
            let work = work.clone();
            running.push_back(item.and_then(|item| Task::start(move || work(item))));
        }
        running.pop_front().map(|task| task?.finish())
    })
}

/// Applies `work` to each item, on all cores if that is `worthwhile`, and keeps their order.
pub(crate) fn spread<T: Sync, U: Send>(
    items: &[T],
    worthwhile: bool,
    work: impl Fn(&T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let all = |items: &[T]| items.iter().map(&work).collect::<Result<Vec<U>>>();
    if !worthwhile || items.len() < 2 {
        return all(items);
    }
    let (own, others) = items.split_at(items.len().div_ceil(cores()));
    thread::scope(|scope| {
        let started =
            others.chunks(own.len()).map(|part| thread::Builder::new().spawn_scoped(scope, move || all(part)));
        let started = started.collect::<Result<Vec<_>, _>>()?;
        let mut results = all(own)?;
        for thread in started {
            results.extend(thread.join().map_err(|_| Error::internal("a thread failed"))??);
        }
        Ok(results)
    })
}

/// Produces the items after the second on another thread, a little ahead of their use.
pub fn prefetch<I, T>(items: I) -> impl Iterator<Item = Result<T>> + Send + use<I, T>
where
    I: Iterator<Item = Result<T>> + Send + 'static,
    T: Send + 'static,
{
    let (mut source, mut taken) = (Some(items), 0);
    let mut ahead: Option<(mpsc::Receiver<Result<T>>, Task<()>)> = None;
    std::iter::from_fn(move || {
        taken += 1;
        if taken <= 2 {
            return source.as_mut()?.next();
        }
        if let Some(mut rest) = source.take() {
            let (sender, receiver) = mpsc::sync_channel(1);
            let task = Task::start(move || {
                // A failed send means that the reader has gone.
                drop(rest.try_for_each(|item| sender.send(item)));
                Ok(())
            });
            match task {
                Ok(task) => ahead = Some((receiver, task)),
                Err(error) => return Some(Err(error)),
            }
        }
        // A producer that died must not look like the end of the data.
        ahead.as_ref()?.0.recv().ok().or_else(|| ahead.take()?.1.finish().err().map(Err))
    })
}
