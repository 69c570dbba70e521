; The guard of one kind of access. It gives the address to use, and that of its shadow.
define { ${pointer}, ptr } @${name}(ptr %item, ptr %object, ${pointer} %pointer, i64 %size, i64 %mask, i32 %site, ptr %value, ptr %value_shadow) ${guard} {
  %base = load ${pointer}, ptr %object${constancy}
  %limit_field = getelementptr i8, ptr %object, i64 ${limit}
  %limit = load i64, ptr %limit_field${constancy}
  %start = ptrtoint ${pointer} %base to i64
  %address = ptrtoint ${pointer} %pointer to i64
  %offset = sub i64 %address, %start
  %fits = call i1 @clgdb.fits(i64 %offset, i64 %size, i64 %mask, i64 %limit)
  br i1 %fits, label %fast, label %slow, !prof !2
fast:
  %fast_shadow = ${shadow}
  br label %done
slow:
  %target = call { ${pointer}, ptr } @__clgdb_access(ptr %item, ptr %object, i64 %address, i32 %site, ptr %value, ptr %value_shadow)
  %slow_pointer = extractvalue { ${pointer}, ptr } %target, 0
  %slow_shadow = extractvalue { ${pointer}, ptr } %target, 1
  br label %done
done:
  %chosen = phi ${pointer} [ %pointer, %fast ], [ %slow_pointer, %slow ]
  %shadow = phi ptr [ %fast_shadow, %fast ], [ %slow_shadow, %slow ]
  %half = insertvalue { ${pointer}, ptr } undef, ${pointer} %chosen, 0
  %both = insertvalue { ${pointer}, ptr } %half, ptr %shadow, 1
  ret { ${pointer}, ptr } %both
}
