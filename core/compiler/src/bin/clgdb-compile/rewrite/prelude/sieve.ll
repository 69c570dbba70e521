; The sieves' tests, which tell whether an access that is watched may go ahead without the runtime.

declare i32 @memcmp(ptr, ptr, i64) nounwind
declare i64 @llvm.umax.i64(i64, i64)

define i64 @clgdb.word_at(ptr %base, i64 %offset) alwaysinline {
  %field = getelementptr i8, ptr %base, i64 %offset
  %word = load i64, ptr %field
  ret i64 %word
}

define void @clgdb.set_word(ptr %base, i64 %offset, i64 %word) alwaysinline {
  %field = getelementptr i8, ptr %base, i64 %offset
  store i64 %word, ptr %field
  ret void
}

; Whether the object has a sieve, and the access is aligned and stores nothing unwritten.
define i1 @clgdb.is_usual(ptr %item, ptr %sieve, i64 %address, i64 %size, i64 %mask, ptr %shadow) alwaysinline {
start:
  %has_sieve = icmp ne ptr %sieve, null
  %excess = and i64 %address, %mask
  %is_aligned = icmp eq i64 %excess, 0
  %may_pass = and i1 %has_sieve, %is_aligned
  %has_shadow = icmp ne ptr %shadow, null
  br i1 %has_shadow, label %compare, label %done
compare:
  %zeros = call ptr @clgdb.zeros(ptr %item, i64 %size)
  %order = call i32 @memcmp(ptr %shadow, ptr %zeros, i64 %size)
  %is_equal = icmp eq i32 %order, 0
  br label %done
done:
  %is_clean = phi i1 [ true, %start ], [ %is_equal, %compare ]
  %is_usual = and i1 %may_pass, %is_clean
  ret i1 %is_usual
}

define i1 @clgdb.sift.constant(ptr %item, ptr %sieve, i64 %address, i64 %offset, i64 %size, i32 %class) alwaysinline {
  %start = call i64 @clgdb.word_at(ptr %sieve, i64 ${Sieve.settled.start})
  %end = call i64 @clgdb.word_at(ptr %sieve, i64 ${Sieve.settled.end})
  %into = sub i64 %address, %start
  %length = sub i64 %end, %start
  %is_settled = call i1 @clgdb.fits(i64 %into, i64 %size, i64 0, i64 %length)
  %is_read = icmp eq i32 %class, ${Class.read}
  %passes = and i1 %is_settled, %is_read
  ret i1 %passes
}

; Passes an access that goes on where the last ones ended, or that stays within the work-item's own claim.
define i1 @clgdb.sift.global(ptr %item, ptr %sieve, i64 %address, i64 %offset, i64 %size, i32 %class) ${sieve} {
start:
  %is_settled = call i1 @clgdb.sift.constant(ptr %item, ptr %sieve, i64 %address, i64 %offset, i64 %size, i32 %class)
  br i1 %is_settled, label %passed, label %unsettled
unsettled:
  %is_plain = icmp ule i32 %class, ${Class.write}
  br i1 %is_plain, label %plain, label %refused
plain:
  %stretches = getelementptr i8, ptr %sieve, i64 ${Sieve.accessed}
  %accessed = getelementptr [${Stretch.bytes} x i8], ptr %stretches, i32 %class
  %first = call i64 @clgdb.word_at(ptr %accessed, i64 ${Stretch.start})
  %next = call i64 @clgdb.word_at(ptr %accessed, i64 ${Stretch.end})
  %limit = call i64 @clgdb.word_at(ptr %accessed, i64 ${Stretch.limit})
  %claimed = call i64 @clgdb.word_at(ptr %sieve, i64 ${Sieve.claimed.end})
  %owner = call i64 @clgdb.word_at(ptr %sieve, i64 ${Sieve.owner})
  %owned_from = call i64 @clgdb.word_at(ptr %sieve, i64 ${Sieve.owned_from})
  %index = call i64 @clgdb.word_at(ptr %item, i64 ${Item.index})
  %is_owner = icmp eq i64 %owner, %index
  %from = select i1 %is_owner, i64 %owned_from, i64 %claimed
  %lowest = call i64 @llvm.umax.i64(i64 %first, i64 %from)
  %highest = call i64 @llvm.umin.i64(i64 %next, i64 %claimed)
  %end = add i64 %address, %size
  %is_not_below = icmp uge i64 %address, %lowest
  %is_not_above = icmp ule i64 %address, %highest
  %has_room = icmp ule i64 %end, %limit
  %adjoins = and i1 %is_not_below, %is_not_above
  %extends = and i1 %adjoins, %has_room
  br i1 %extends, label %extend, label %refused, !prof !2
extend:
  %new_next = call i64 @llvm.umax.i64(i64 %next, i64 %end)
  %new_claimed = call i64 @llvm.umax.i64(i64 %claimed, i64 %end)
  call void @clgdb.set_word(ptr %accessed, i64 ${Stretch.end}, i64 %new_next)
  call void @clgdb.set_word(ptr %sieve, i64 ${Sieve.claimed.end}, i64 %new_claimed)
  call void @clgdb.set_word(ptr %sieve, i64 ${Sieve.owner}, i64 %index)
  call void @clgdb.set_word(ptr %sieve, i64 ${Sieve.owned_from}, i64 %from)
  br label %passed
passed:
  ret i1 true
refused:
  ret i1 false
}

; Passes an access to local memory that no other work-item has conflicted with since the last barrier, and
; that reads only what this group has written.
define i1 @clgdb.sift.local(ptr %item, ptr %sieve, i64 %address, i64 %offset, i64 %size, i32 %class) ${sieve} {
start:
  %bytes = call i64 @clgdb.word_at(ptr %sieve, i64 ${Sieve.stamped_bytes})
  %fits = call i1 @clgdb.fits(i64 %offset, i64 %size, i64 ${grain.mask}, i64 %bytes)
  br i1 %fits, label %inside, label %refused, !prof !2
inside:
  %cells_field = getelementptr i8, ptr %sieve, i64 ${Sieve.cells}
  %cells = load ptr, ptr %cells_field
  %group_time = call i64 @clgdb.word_at(ptr %sieve, i64 ${Sieve.group_time})
  %time = call i64 @clgdb.word_at(ptr %sieve, i64 ${Sieve.time})
  %index = call i64 @clgdb.word_at(ptr %item, i64 ${Item.index})
  %own = or i64 %time, %index
  %several = or i64 %time, ${several}
  %first = lshr i64 %offset, ${grain}
  %count = lshr i64 %size, ${grain}
  br label %cell
cell:
  %turn = phi i64 [ 0, %inside ], [ %next_turn, %stamped ]
  %at = add i64 %first, %turn
  %write_field = getelementptr [2 x i64], ptr %cells, i64 %at, i64 0
  %read_field = getelementptr [2 x i64], ptr %cells, i64 %at, i64 1
  %write = load i64, ptr %write_field
  %read = load i64, ptr %read_field
  %is_written = icmp uge i64 %write, %group_time
  %is_old_write = icmp ult i64 %write, %time
  %is_own_write = icmp eq i64 %write, %own
  %is_after_write = or i1 %is_old_write, %is_own_write
  %is_old_read = icmp ult i64 %read, %time
  %is_own_read = icmp eq i64 %read, %own
  %is_after_reads = or i1 %is_old_read, %is_own_read
  switch i32 %class, label %refused [ i32 ${Class.read}, label %reads  i32 ${Class.write}, label %writes  i32 ${Class.update}, label %updates ]
reads:
  %readers = select i1 %is_after_reads, i64 %own, i64 %several
  %may_read = and i1 %is_written, %is_after_write
  br label %judged
writes:
  %may_write = and i1 %is_after_write, %is_after_reads
  br label %judged
updates:
  %is_updated = icmp eq i64 %write, %several
  %is_settled = and i1 %is_written, %is_old_write
  %has_value = or i1 %is_updated, %is_settled
  %may_update = and i1 %has_value, %is_old_read
  br label %judged
judged:
  %may_pass = phi i1 [ %may_read, %reads ], [ %may_write, %writes ], [ %may_update, %updates ]
  %field = phi ptr [ %read_field, %reads ], [ %write_field, %writes ], [ %write_field, %updates ]
  %stamp = phi i64 [ %readers, %reads ], [ %own, %writes ], [ %several, %updates ]
  br i1 %may_pass, label %stamped, label %refused, !prof !2
stamped:
  store i64 %stamp, ptr %field
  %next_turn = add i64 %turn, 1
  %has_more = icmp ult i64 %next_turn, %count
  br i1 %has_more, label %cell, label %passed
passed:
  ret i1 true
refused:
  ret i1 false
}
