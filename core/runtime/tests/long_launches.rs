//! Launches that run beside the host, that never end, or that touch little of their memory.

mod support;

use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use clgdb_model::finding::Kind;
use clgdb_runtime::{Fault, Host};
use support::{Buffer, all_checks, call, program};

#[test]
fn a_fault_is_reported_while_the_launch_runs_and_counted_to_its_end() {
    let source = "kernel void k(global int *flag) {
        for (int turn = 0; turn < 5; turn++) {
            flag[1] = turn;
            if (turn == 2 && flag[0] != 7) while (atomic_or(flag, 0) == 0);
        }
    }";
    let (program, flag) = (program(source, ""), Buffer::of([7]));
    let mut call = call(&program, "k", &[1], &[1]).buffer(&flag);
    call.launch.regions[0].is_shared = true;
    // After a short launch, the engine expects another.
    assert_eq!(call.run(all_checks()).only(Kind::OutOfBounds).count, 5);
    let word = flag.word(0);
    word.store(0, SeqCst);
    let outcome = call.try_run_with(all_checks(), &|| word.store(1, SeqCst)).unwrap();
    assert_eq!((outcome.only(Kind::OutOfBounds).count, &outcome.aborted), (5, &None));
}

#[test]
fn no_group_starts_after_the_deadline() {
    struct Hurried(Instant);
    impl Host for Hurried {
        fn fault(&self, _: Fault) {}
        fn print(&self, _: &[u8]) {}
        fn progress(&self, _: u64, _: u64) {}
        fn deadline(&self) -> Option<Instant> {
            Some(self.0)
        }
    }
    let (program, out) = (program("kernel void k(global int *out) { *out = 1; }", ""), Buffer::of([0]));
    let (call, kernel) = (call(&program, "k", &[64], &[1]).buffer(&out), program.kernel("k", all_checks()));
    // SAFETY: the call borrows its buffer.
    assert!(unsafe { kernel.unwrap().run(&call.launch, &Hurried(Instant::now())) }.is_err());
    assert_eq!(out.word(0).load(SeqCst), 0);
}

#[test]
fn a_launch_that_shares_memory_runs_once_in_spite_of_a_race() {
    let source =
        "kernel void k(global int *count, global int *last) { atomic_inc(count); *last = get_global_id(0); }";
    let (program, count, last) = (program(source, ""), Buffer::of([0]), Buffer::of([0]));
    let mut call = call(&program, "k", &[200_000], &[50]).buffer(&count).buffer(&last);
    call.launch.regions[0].is_shared = true;
    let word = count.word(0);
    std::thread::scope(|scope| {
        let host = scope.spawn(|| {
            let mut highest = 0;
            while highest < 200_000 {
                let seen = word.load(SeqCst);
                assert!(seen >= highest, "the count went back from {highest} to {seen}");
                highest = seen;
            }
        });
        call.run(all_checks()).only(Kind::DataRace);
        host.join().unwrap();
    });
}

#[test]
fn undoing_a_parallel_run_leaves_the_bytes_that_others_wrote() {
    // The first group writes the page, and waits for the host to write beside it. Then its work-items race.
    let source = "kernel void k(global uchar *bytes, global int *words) {
        if (get_group_id(0) != 0) return;
        bytes[5 + get_local_id(0)] += 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(words + 2, 1);
        while (((volatile global int *)words)[4] == 0);
        words[5] = get_local_id(0);
    }";
    let (program, memory) = (program(source, ""), Buffer::of([0u32; 8]));
    let call = call(&program, "k", &[16], &[2]).buffer(&memory).buffer(&memory);
    let (has_written, may_go_on, beside) = (memory.word(2), memory.word(4), memory.word(1));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while has_written.load(SeqCst) == 0 {
                std::thread::yield_now();
            }
            beside.fetch_or(0x7700_0066, SeqCst);
            may_go_on.store(1, SeqCst);
        });
        call.run(all_checks()).only(Kind::DataRace);
    });
    assert_eq!(memory.read::<u32>()[1..5], [0x7701_0166, 1, 0, 1]);
}

#[test]
fn a_loop_whose_step_was_read_out_of_bounds_is_given_up() {
    let source = "kernel void k(global int *steps, global long *out) {
        int step = steps[1];
        for (int i = 0; i < 100; i += step) *out += i;
    }";
    let (program, steps, out) = (program(source, ""), Buffer::of([1]), Buffer::of([0u64]));
    let outcome = call(&program, "k", &[1], &[1]).buffer(&steps).buffer(&out).try_run(all_checks()).unwrap();
    outcome.only(Kind::OutOfBounds);
    assert!(outcome.aborted.unwrap().0.contains("work-item 0 has looped at /src/kernel.cl:3"));
}

#[test]
fn a_finite_loop_of_refused_reads_ends() {
    let source = "kernel void k(global int *list, global int *out) {
        for (int i = 1; i <= 300000; i++) if (list[i] == 0) *out += 1;
    }";
    let (program, list, out) = (program(source, ""), Buffer::of([1]), Buffer::of([0]));
    let outcome = call(&program, "k", &[1], &[1]).buffer(&list).buffer(&out).run(all_checks());
    assert_eq!((outcome.only(Kind::OutOfBounds).count, out.read::<i32>()), (300_000, vec![300_000]));
}

#[test]
fn a_small_launch_is_checked_on_memory_whose_shadow_would_not_fit() {
    const SIZE: usize = 1 << 40;
    let source = "kernel void k(global int *huge) { huge[(get_global_id(0) / 2) << 30] = get_global_id(0); }";
    let (program, small) = (program(source, ""), Buffer::of([0]));
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
    // SAFETY: a new mapping disturbs nothing.
    let huge = unsafe { libc::mmap(std::ptr::null_mut(), SIZE, access, flags, -1, 0) };
    assert_ne!(huge, libc::MAP_FAILED);
    let mut call = call(&program, "k", &[64], &[8]).buffer(&small);
    let region = &mut call.launch.regions[0];
    (region.address, region.size, region.initialized) = (huge as usize, SIZE as u64, None);
    assert_eq!(call.run(all_checks()).only(Kind::DataRace).count, 32);
    call.launch.range.global[0] = 1 << 30;
    assert!(call.try_run(all_checks()).unwrap_err().message.contains("for the data-race check"));
}
