//! The clocks that the standard library does not offer.

use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

#[inline]
fn read(clock: ClockId) -> Duration {
    let time = clock_gettime(clock);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// A time that never runs backwards, and that all processes of the machine share.
#[inline]
pub fn monotonic() -> Duration {
    read(ClockId::Monotonic)
}

/// How long the calling thread has run on a processor.
pub fn thread_cpu_time() -> Duration {
    read(ClockId::ThreadCPUTime)
}

/// A time since 1970 that lies between the stamps of files written before and after this call.
pub fn between_file_stamps() -> Duration {
    let now = read(ClockId::Realtime);
    // Stamps may come from the coarse clock, which lags by a few milliseconds.
    for _ in (0..20).take_while(|_| read(ClockId::RealtimeCoarse) < now) {
        std::thread::sleep(Duration::from_millis(1));
    }
    now
}
