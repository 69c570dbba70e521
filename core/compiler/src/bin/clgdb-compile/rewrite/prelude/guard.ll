; The guard of one kind of access. It gives the address to use, and those of its shadow's bits and tags.
define { ${pointer}, ptr, ptr } @${name}(ptr %item, ptr %object, ${pointer} %pointer, i64 %size, i64 %mask, i32 %site, ptr %value, ptr %value_shadow, i32 %class) ${guard} {
  %base = load ${pointer}, ptr %object${constancy}
  %limit_field = getelementptr i8, ptr %object, i64 ${limit}
  %limit = load i64, ptr %limit_field${constancy}
  %start = ptrtoint ${pointer} %base to i64
  %address = ptrtoint ${pointer} %pointer to i64
  %offset = sub i64 %address, %start
  %fits = call i1 @clgdb.fits(i64 %offset, i64 %size, i64 %mask, i64 %limit)
  br i1 %fits, label %fast, label %watched${odds}
watched:
  ${ask_sieve}
fast:
  %fast_bits = ${bits}
  %fast_tags = ${tags}
  br label %done
slow:
  %target = call { ${pointer}, ptr } @__clgdb_access(ptr %item, ptr %object, i64 %address, i32 %site, ptr %value, ptr %value_shadow)
  %slow_pointer = extractvalue { ${pointer}, ptr } %target, 0
  %slow_bits = extractvalue { ${pointer}, ptr } %target, 1
  %slow_tags = ${slow_tags}
  br label %done
done:
  %chosen = phi ${pointer} [ %pointer, %fast ], [ %slow_pointer, %slow ]
  %bits = phi ptr [ %fast_bits, %fast ], [ %slow_bits, %slow ]
  %tags = phi ptr [ %fast_tags, %fast ], [ %slow_tags, %slow ]
  %one = insertvalue { ${pointer}, ptr, ptr } undef, ${pointer} %chosen, 0
  %two = insertvalue { ${pointer}, ptr, ptr } %one, ptr %bits, 1
  %all = insertvalue { ${pointer}, ptr, ptr } %two, ptr %tags, 2
  ret { ${pointer}, ptr, ptr } %all
}
