; Ways to the runtime's state, and the guards that do not depend on an address space.

!0 = !{}
!1 = !{i64 1048576} ; These pointers are always valid, so loads through them may leave a loop.
!2 = !{!"branch_weights", i32 2000, i32 1}
!9 = !{!"branch_weights", i32 1, i32 2000}

declare align 8 dereferenceable(128) ptr @__clgdb_item() nounwind willreturn speculatable ${no_memory}
declare { ptr, ptr } @__clgdb_access(ptr, ptr, i64, i32, ptr, ptr) nounwind
declare { ptr, ptr } @__clgdb_access_variable(ptr, ptr, i64, i32, i32) nounwind
declare ptr @__clgdb_bad_index(ptr, ptr, i64, i64, i32) nounwind cold
declare void @__clgdb_store_pointer(ptr, ptr, i64) nounwind
declare void @__clgdb_untraced_pointer(ptr, i64) nounwind
declare void @__clgdb_end_variable(ptr, i64) nounwind
declare ptr @__clgdb_load_pointer(ptr, i64) nounwind
declare void @__clgdb_use_unwritten(i64, i32) nounwind cold
declare i8 @__clgdb_divide_by_zero(i32) nounwind cold
declare void @__clgdb_trap_avoided() nounwind cold
declare void @__clgdb_not_finite(double, double, double, double, double, double, double, double, double, i32) nounwind cold
declare void @__clgdb_misuse_image(ptr addrspace(1), i64, i32) nounwind cold
declare void @__clgdb_overflow(i64, i64, i32) nounwind cold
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

; The work-item's frame, in a kernel that runs in rounds.
define ptr @clgdb.frame(i64 %size) alwaysinline {
  %item = call ptr @__clgdb_item()
  %field = getelementptr i8, ptr %item, i64 ${Item.frames}
  %frames = load ptr, ptr %field, !invariant.load !0
  %index = call i64 @_Z19get_local_linear_idv()
  %offset = mul i64 %index, %size
  %frame = getelementptr i8, ptr %frames, i64 %offset
  ret ptr %frame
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

; From a byte of the stack to its unwritten bits, and from those to its tag.
define ptr @clgdb.private_shadow(ptr %item, ptr %pointer) alwaysinline {
  %field = getelementptr i8, ptr %item, i64 ${Item.shadow_distance}
  %distance = load i64, ptr %field, !invariant.load !0
  %address = ptrtoint ptr %pointer to i64
  %moved = add i64 %address, %distance
  ; Made from an integer, so that the optimiser does not take it for a place in the variable.
  %shadow = inttoptr i64 %moved to ptr
  ret ptr %shadow
}

; The tags for the bits that the runtime has given. Except on the stack, they follow the bits.
define ptr @clgdb.tags(ptr %item, i64 %address, ptr %bits, i64 %size) alwaysinline {
  %pointer = inttoptr i64 %address to ptr
  %stack_bits = call ptr @clgdb.private_shadow(ptr %item, ptr %pointer)
  %is_on_stack = icmp eq ptr %bits, %stack_bits
  %apart = call ptr @clgdb.private_shadow(ptr %item, ptr %bits)
  %next = getelementptr i8, ptr %bits, i64 %size
  %tags = select i1 %is_on_stack, ptr %apart, ptr %next
  ret ptr %tags
}

; The shadow of written memory. The optimiser can see through the constant, which is enough for any vector.
@clgdb.clean = internal constant [256 x i8] zeroinitializer

define ptr @clgdb.zeros(ptr %item, i64 %size) alwaysinline {
  %is_small = icmp ule i64 %size, 128
  %many = call ptr @clgdb.group_pointer(ptr %item, i64 ${Group.zeros})
  %zeros = select i1 %is_small, ptr @clgdb.clean, ptr %many
  ret ptr %zeros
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
define { ptr, ptr, ptr } @clgdb.guard_variable(ptr %item, ptr %base, i64 %limit, i32 %variable, ptr %pointer, i64 %size, i64 %mask, i32 %site) ${guard} {
  %start = ptrtoint ptr %base to i64
  %address = ptrtoint ptr %pointer to i64
  %offset = sub i64 %address, %start
  %fits = call i1 @clgdb.fits(i64 %offset, i64 %size, i64 %mask, i64 %limit)
  br i1 %fits, label %fast, label %slow, !prof !2
fast:
  %fast_bits = call ptr @clgdb.private_shadow(ptr %item, ptr %pointer)
  %fast_tags = call ptr @clgdb.private_shadow(ptr %item, ptr %fast_bits)
  br label %done
slow:
  %target = call { ptr, ptr } @__clgdb_access_variable(ptr %item, ptr %base, i64 %address, i32 %site, i32 %variable)
  %slow_pointer = extractvalue { ptr, ptr } %target, 0
  %slow_bits = extractvalue { ptr, ptr } %target, 1
  %slow_tags = call ptr @clgdb.tags(ptr %item, i64 %address, ptr %slow_bits, i64 %size)
  br label %done
done:
  %chosen = phi ptr [ %pointer, %fast ], [ %slow_pointer, %slow ]
  %bits = phi ptr [ %fast_bits, %fast ], [ %slow_bits, %slow ]
  %tags = phi ptr [ %fast_tags, %fast ], [ %slow_tags, %slow ]
  %one = insertvalue { ptr, ptr, ptr } undef, ptr %chosen, 0
  %two = insertvalue { ptr, ptr, ptr } %one, ptr %bits, 1
  %all = insertvalue { ptr, ptr, ptr } %two, ptr %tags, 2
  ret { ptr, ptr, ptr } %all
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
define void @clgdb.use(i1 %is_unwritten, i64 %tags, i32 %site) alwaysinline {
  br i1 %is_unwritten, label %slow, label %done, !prof !9
slow:
  call void @__clgdb_use_unwritten(i64 %tags, i32 %site)
  br label %done
done:
  ret void
}

; Always inlined: the optimiser proves that most counters and indices cannot overflow.
define void @clgdb.overflow(i1 %overflows, i1 %is_unwritten, i64 %left, i64 %right, i32 %site) alwaysinline {
  br i1 %overflows, label %rare, label %done, !prof !9
rare:
  br i1 %is_unwritten, label %done, label %slow
slow:
  call void @__clgdb_overflow(i64 %left, i64 %right, i32 %site)
  br label %done
done:
  ret void
}

; Gives the tag for the quotient.
define i8 @clgdb.divide(i1 %by_zero, i32 %site) ${guard} {
  br i1 %by_zero, label %slow, label %fast, !prof !9
slow:
  %tag = call i8 @__clgdb_divide_by_zero(i32 %site)
  ret i8 %tag
fast:
  ret i8 0
}

; For a division that would trap on a processor.
define void @clgdb.watch_trap(i1 %traps) ${guard} {
  br i1 %traps, label %slow, label %done, !prof !9
slow:
  call void @__clgdb_trap_avoided()
  br label %done
done:
  ret void
}

define void @clgdb.watch_float(double %result, double %a, double %b, double %c, double %d, double %e, double %f, double %g, double %h, i32 %site) ${guard} {
  %size = call double @llvm.fabs.f64(double %result)
  %finite = fcmp ole double %size, 1.7976931348623157e308
  br i1 %finite, label %done, label %slow, !prof !2
slow:
  call void @__clgdb_not_finite(double %result, double %a, double %b, double %c, double %d, double %e, double %f, double %g, double %h, i32 %site)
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

; `bad_samplers` has a bit for each value of a sampler. The last word of an `ImageDescriptor` is its colour.
define void @clgdb.watch_image(ptr addrspace(1) %image, i64 %color, i64 %sampler, i64 %bad_samplers, i32 %site) ${guard} {
  %own_color = call i64 @__clgdb_image_word(ptr addrspace(1) %image, i32 11)
  %is_bad_format = icmp ne i64 %own_color, %color
  %modes = and i64 %sampler, 63
  %shifted = lshr i64 %bad_samplers, %modes
  %is_bad_sampler = trunc i64 %shifted to i1
  %is_bad = or i1 %is_bad_format, %is_bad_sampler
  br i1 %is_bad, label %slow, label %done, !prof !9
slow:
  call void @__clgdb_misuse_image(ptr addrspace(1) %image, i64 %sampler, i32 %site)
  br label %done
done:
  ret void
}
