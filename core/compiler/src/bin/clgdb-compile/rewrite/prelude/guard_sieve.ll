; The part of a guard that asks a sieve, before the runtime.
  %sieve_field = getelementptr i8, ptr %object, i64 ${Object.sieve}
  %sieve = load ptr, ptr %sieve_field${constancy}
  %is_usual = call i1 @clgdb.is_usual(ptr %item, ptr %sieve, i64 %address, i64 %size, i64 %mask, ptr %value_shadow)
  br i1 %is_usual, label %sift, label %slow, !prof !2
sift:
  %passes = call i1 @clgdb.sift.${space}(ptr %item, ptr %sieve, i64 %address, i64 %offset, i64 %size, i32 %class)
  br i1 %passes, label %fast, label %slow, !prof !2
