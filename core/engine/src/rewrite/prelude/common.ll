; Ways to the runtime's state, and the guards that do not depend on an address space.

!0 = !{}
!1 = !{i64 1048576} ; These pointers are always valid, so loads through them may leave a loop.
!2 = !{!"branch_weights", i32 2000, i32 1}

declare align 8 dereferenceable(128) ptr @__clgdb_item() nounwind willreturn speculatable ${no_memory}
declare { ptr, ptr } @__clgdb_access(ptr, ptr, i64, i32, ptr, ptr) nounwind
declare { ptr, ptr } @__clgdb_access_variable(ptr, ptr, i64, i32, i32) nounwind
declare ptr @__clgdb_bad_index(ptr, ptr, i64, i64, i32) nounwind cold
declare void @__clgdb_store_pointer(ptr, ptr, i64) nounwind
declare void @__clgdb_untraced_pointer(ptr, i64) nounwind
declare void @__clgdb_end_variable(ptr, i64) nounwind
declare ptr @__clgdb_load_pointer(ptr, i64) nounwind
declare void @__clgdb_use_unwritten(i64, i32) nounwind cold
declare void @__clgdb_divide_by_zero(i32) nounwind cold
declare void @__clgdb_not_finite(double, double, double, double, i32) nounwind cold
declare i64 @llvm.usub.sat.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)
declare i32 @llvm.umin.i32(i32, i32)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare double @llvm.fabs.f64(double)

; Only this module declares the host's function: linking would keep another declaration's attributes.
define ptr @clgdb.item() alwaysinline {
  %item = call ptr @__clgdb_item()
  ret ptr %item
}

define ptr @clgdb.group_field(ptr %item, i64 %offset) alwaysinline {
  %group_field = getelementptr i8, ptr %item, i64 ${Item.group}
  %group = load ptr, ptr %group_field, !invariant.load !0, !dereferenceable !1, !align !{i64 8}
  %field = getelementptr i8, ptr %group, i64 %offset
  ret ptr %field
}

define ptr @clgdb.group_pointer(ptr %item, i64 %offset) alwaysinline {
  %field = call ptr @clgdb.group_field(ptr %item, i64 %offset)
  %pointer = load ptr, ptr %field, !invariant.load !0, !dereferenceable !1, !align !{i64 8}
  ret ptr %pointer
}

define i64 @clgdb.group_word(i64 %offset) alwaysinline {
  %item = call ptr @__clgdb_item()
  %field = call ptr @clgdb.group_field(ptr %item, i64 %offset)
  %word = load i64, ptr %field, !invariant.load !0
  ret i64 %word
}

define ptr @clgdb.passing(ptr %item) alwaysinline {
  %field = call ptr @clgdb.group_field(ptr %item, i64 ${Group.passing})
  ret ptr %field
}

define i64 @clgdb.argument(i32 %index) alwaysinline {
  %item = call ptr @__clgdb_item()
  %words = call ptr @clgdb.group_pointer(ptr %item, i64 ${Group.arguments})
  %place = getelementptr i64, ptr %words, i32 %index
  %word = load i64, ptr %place, !invariant.load !0
  ret i64 %word
}

define void @clgdb.copy_argument(ptr %to, ptr %from, i64 %size) alwaysinline {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret void
}

define ptr @clgdb.descriptor(i32 %index) alwaysinline {
  %item = call ptr @__clgdb_item()
  %objects = call ptr @clgdb.group_pointer(ptr %item, i64 ${Group.objects})
  %object = getelementptr [${Object.bytes} x i8], ptr %objects, i32 %index
  ret ptr %object
}

define ptr @clgdb.private_shadow(ptr %item, ptr %pointer) alwaysinline {
  %field = getelementptr i8, ptr %item, i64 ${Item.shadow_distance}
  %distance = load i64, ptr %field, !invariant.load !0
  %address = ptrtoint ptr %pointer to i64
  %moved = add i64 %address, %distance
  ; Made from an integer, so that the optimiser does not take it for a place in the variable.
  %shadow = inttoptr i64 %moved to ptr
  ret ptr %shadow
}

define i1 @clgdb.fits(i64 %offset, i64 %size, i64 %mask, i64 %limit) alwaysinline {
  %last = sub i64 %size, 1
  %room = call i64 @llvm.usub.sat.i64(i64 %limit, i64 %last)
  %inside = icmp ult i64 %offset, %room
  %excess = and i64 %offset, %mask
  %aligned = icmp eq i64 %excess, 0
  %fits = and i1 %inside, %aligned
  ret i1 %fits
}

; The guard of an access to a private variable that is known while compiling.
define { ptr, ptr } @clgdb.guard_variable(ptr %item, ptr %base, i64 %limit, i32 %variable, ptr %pointer, i64 %size, i64 %mask, i32 %site) ${guard} {
  %start = ptrtoint ptr %base to i64
  %address = ptrtoint ptr %pointer to i64
  %offset = sub i64 %address, %start
  %fits = call i1 @clgdb.fits(i64 %offset, i64 %size, i64 %mask, i64 %limit)
  br i1 %fits, label %fast, label %slow, !prof !2
fast:
  %shadow = call ptr @clgdb.private_shadow(ptr %item, ptr %pointer)
  %half = insertvalue { ptr, ptr } undef, ptr %pointer, 0
  %both = insertvalue { ptr, ptr } %half, ptr %shadow, 1
  ret { ptr, ptr } %both
slow:
  %target = call { ptr, ptr } @__clgdb_access_variable(ptr %item, ptr %base, i64 %address, i32 %site, i32 %variable)
  ret { ptr, ptr } %target
}

; Gives the object to check the access against: one that refuses it, if the index is out of range.
define ptr @clgdb.guard_index(ptr %item, ptr %object, i64 %array, i64 %index, i64 %length, i32 %site) ${guard} {
  %inside = icmp ult i64 %index, %length
  br i1 %inside, label %fast, label %slow, !prof !2
fast:
  ret ptr %object
slow:
  %refusal = call ptr @__clgdb_bad_index(ptr %item, ptr %object, i64 %array, i64 %index, i32 %site)
  ret ptr %refusal
}

; Always inlined: nearly all shadows turn out to be a constant zero.
define void @clgdb.use(i64 %shadow, i32 %site) alwaysinline {
  %clean = icmp eq i64 %shadow, 0
  br i1 %clean, label %done, label %slow, !prof !2
slow:
  call void @__clgdb_use_unwritten(i64 %shadow, i32 %site)
  br label %done
done:
  ret void
}

define void @clgdb.divide(i1 %by_zero, i32 %site) ${guard} {
  br i1 %by_zero, label %slow, label %done
slow:
  call void @__clgdb_divide_by_zero(i32 %site)
  br label %done
done:
  ret void
}

define void @clgdb.watch_float(double %result, double %a, double %b, double %c, i32 %site) ${guard} {
  %size = call double @llvm.fabs.f64(double %result)
  %finite = fcmp ole double %size, 1.7976931348623157e308
  br i1 %finite, label %done, label %slow, !prof !2
slow:
  call void @__clgdb_not_finite(double %result, double %a, double %b, double %c, i32 %site)
  br label %done
done:
  ret void
}

define i64 @__clgdb_image_word(ptr addrspace(1) %image, i32 %index) alwaysinline {
  %place = getelementptr i64, ptr addrspace(1) %image, i32 %index
  %word = load i64, ptr addrspace(1) %place, !invariant.load !0
  ret i64 %word
}

define ptr addrspace(1) @__clgdb_image_data(ptr addrspace(1) %image) alwaysinline {
  %data = load ptr addrspace(1), ptr addrspace(1) %image, !invariant.load !0
  ret ptr addrspace(1) %data
}
