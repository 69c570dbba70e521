//! Launches that may write all of their memory, which gives the race check its compact cells.

mod support;

use std::collections::HashSet;

use clgdb_model::finding::Kind;
use clgdb_runtime::Program;
use support::{Buffer, all_checks, call, program};

const ITEMS: usize = 1 << 18;
const GROUP: usize = 64;

/// Each thread has local memory of its own, so `seats` tells how many made the results.
fn source(ty: &str, body: &str) -> String {
    format!(
        "#define WAIT barrier(CLK_GLOBAL_MEM_FENCE)
        kernel void k(global {ty} *a, global ulong *seats, int stray) {{
            local int seat;
            uint i = get_global_id(0), me = get_local_id(0);
            if (me == 0)
                seats[get_group_id(0)] = (ulong)&seat;
            {body}
            if (i == {ITEMS} - 1 && stray >= 0)
                a[stray] = 7;
        }}"
    )
}

/// With no sieve for `a`, which would spare most of these kernels their cells.
fn unsieved(ty: &str, body: &str) -> Program {
    let program = program(&source(ty, body), "");
    let kernel = program.kernel("k", all_checks()).unwrap();
    kernel.stop_sieving(kernel.manifest().shared_variables);
    program
}

fn seats() -> Buffer {
    Buffer::new(8 * ITEMS / GROUP)
}

fn threads(seats: &Buffer) -> usize {
    seats.read::<u64>().into_iter().collect::<HashSet<_>>().len()
}

const SCATTER: &str = "a[i * (2 * i + 1) % get_global_size(0)] += 1;";

#[test]
fn usual_patterns_keep_their_threads_and_a_stray_write_is_found() {
    let walk = "uint next = a[i] = i;
        WAIT;
        for (int round = 0; round < 32; round++, WAIT)
            next = next * 1664525 + 1013904223 + a[i - me + (next >> 26)];
        a[i] = next | 8;";
    let patterns = [
        ("uchar", "a[i] += 1;"),
        ("uchar", "a[i % 512 * 512 + i / 512] += 1;"),
        ("short", "short sum = a[i ^ 1] + a[i ^ 2]; WAIT; a[i] = sum;"),
        ("int", "if (i >= 1024) a[i] += a[i % 1024];"),
        ("int", "atomic_inc(a + (i * 2654435761u >> 18));"),
        ("int", SCATTER),
        ("int", walk),
    ];
    for (ty, body) in patterns {
        let program = unsieved(ty, body);
        let run = |stray: i32| {
            let (values, seats) = (Buffer::of(vec![0x0101_0101; ITEMS]), seats());
            let call = call(&program, "k", &[ITEMS as u64], &[GROUP as u64]).buffer(&values).buffer(&seats);
            let outcome = call.value(stray).run(all_checks());
            (outcome, threads(&seats))
        };
        // On a busy machine, one thread may take all the groups before another has woken.
        let is_parallel = (0..5).map(|_| run(-1)).any(|(outcome, threads)| {
            assert_eq!(outcome.findings, [], "{body}");
            threads > 1
        });
        assert!(is_parallel, "{body}");
        let (outcome, _) = run(5);
        let message = &outcome.only(Kind::DataRace).message;
        assert!(message.contains(" a[5] while ") && message.contains("work-item 262143"), "{message}");
    }
}

#[test]
fn an_access_like_many_harmless_ones_is_still_a_race() {
    let other_value = "a[i / 2] = i == get_global_size(0) - 1 ? 2 : 1;";
    let other_fence = "a[i] = i;
        barrier(get_group_id(0) == get_num_groups(0) - 1 ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);
        int seen = a[i ^ 1];";
    for (body, words) in [
        (other_value, "work-item 262143 writes a[131071] while work-item 262142 writes it"),
        (other_fence, "work-item 262080 reads a[262081] while work-item 262081 writes it"),
    ] {
        for ty in ["uchar", "int"] {
            let (program, values, seats) = (unsieved(ty, body), Buffer::of(vec![3; ITEMS]), seats());
            let call = call(&program, "k", &[ITEMS as u64], &[GROUP as u64]).buffer(&values).buffer(&seats);
            assert_eq!(call.value(-1).run(all_checks()).only(Kind::DataRace).message, words);
        }
    }
}

#[test]
fn bytes_with_too_many_patterns_run_again_on_one_thread_and_lose_nothing() {
    let program = unsieved("uchar", SCATTER);
    let (bytes, seats) = (Buffer::of(vec![1u8; ITEMS]), seats());
    let run = |stray: i32| {
        let call = call(&program, "k", &[ITEMS as u64], &[GROUP as u64]).buffer(&bytes).buffer(&seats);
        call.value(stray).run(all_checks())
    };
    assert_eq!(run(-1).findings, []);
    assert_eq!(threads(&seats), 1);
    assert!(bytes.read::<u8>().iter().all(|byte| *byte == 2));
    assert_eq!(
        run(10).only(Kind::DataRace).message,
        "work-item 262143 writes a[10] while work-item 2, in another group, writes it"
    );
}
