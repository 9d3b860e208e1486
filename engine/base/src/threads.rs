//! Two pieces of work at once, also on a machine that will not give another thread.

use std::{panic, thread};

/// As much as a main thread has, since the work may as well be done on that.
const STACK_BYTES: usize = 8 << 20;

/// Does `aside` on a thread while `here` runs, or afterwards if no thread starts.
pub fn side_by_side<A: Send, H>(
    mut aside: impl FnMut() -> A + Send,
    here: impl FnOnce() -> H,
) -> (A, H) {
    let (joined, own) = thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, &mut aside);
        let own = here();
        (thread.map(|it| it.join().unwrap_or_else(|cause| panic::resume_unwind(cause))), own)
    });
    (joined.unwrap_or_else(|_| aside()), own)
}
